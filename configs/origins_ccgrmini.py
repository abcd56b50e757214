"""Origins-M on CCGR-MINI.

    python -m gaitjax.main --config=origins_ccgrmini

Published (Origins paper): rank-1 41.45, mAP 38.31, mINP 24.71.
"""

from gaitjax.config import Config, defaults


def get_config() -> Config:
    config = defaults()
    config.data.update(name="ccgr_mini", identities=8, sequences=16, frames=30, sampling="consecutive")
    config.augment.update(perspective=0.2, flip=0.2, rotate=0.2, erase=0.0)

    config.model.update(name="origins", parts=16)
    config.model.encoder.update(widths=(64, 128, 256, 512), depths=(1, 4, 4, 1), strides=(1, 2, 2, 1))
    config.model.encoder.update(first_block="2d", block="p3d")
    config.model.origins.update(heads=16, timesteps=16)
    config.model.head.update(name="cosine", dim=256)

    config.loss.update(margin=0.2, logit_scale=16.0, label_smoothing=0.1)
    config.optimizer.update(name="sgd", learning_rate=0.1, momentum=0.9, weight_decay=5e-4)
    config.train.update(steps=80_000, milestones=(30_000, 55_000, 65_000))
    return config
