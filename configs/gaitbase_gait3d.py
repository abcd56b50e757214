"""GaitBase on Gait3D.

    python -m gaitjax.main --config=gaitbase_gait3d

Published (Origins paper): rank-1 64.6.
OpenGait draws a clip's length from 10 to 50; we train at the midpoint, 30.
"""

from gaitjax.config import Config, defaults


def get_config() -> Config:
    config = defaults()
    config.data.update(name="gait3d", identities=32, sequences=4, frames=30, sampling="unordered")
    config.augment.update(perspective=0.2, flip=0.2, rotate=0.2, erase=0.0)

    config.model.update(name="baseline", parts=16)
    config.model.encoder.update(widths=(64, 128, 256, 512), depths=(1, 1, 1, 1), strides=(1, 2, 2, 1))
    config.model.encoder.update(first_block="2d", block="2d")
    config.model.head.update(name="cosine", dim=256)

    config.loss.update(margin=0.2, logit_scale=16.0, label_smoothing=0.1)
    config.optimizer.update(name="sgd", learning_rate=0.1, momentum=0.9, weight_decay=5e-4)
    config.train.update(steps=60_000, milestones=(20_000, 40_000, 50_000))
    return config
