"""GaitSTR over GaitBase on GREW.

    python -m gaitjax.main --config=gaitstr_grew

Published (GaitSTR paper): rank-1 64.0 on the owner's server.
The authors released no code for this variant; docs/gaitstr.md gives our reading of it.
"""

from gaitjax.config import Config, defaults


def get_config() -> Config:
    config = defaults()
    config.data.update(name="grew", identities=32, sequences=4, frames=30, sampling="unordered")
    config.augment.update(perspective=0.2, flip=0.2, rotate=0.2, erase=0.0)

    config.model.update(name="gaitstr", parts=16)
    config.model.encoder.update(widths=(64, 128, 256, 512), depths=(1, 1, 1, 1), strides=(1, 2, 2, 1))
    config.model.encoder.update(first_block="2d", block="2d")
    config.model.gaitstr.update(silhouette="baseline", bones=True, refine=True)
    config.model.gaitstr.update(encoder_widths=(64, 64, 64, 128, 128), decoder_widths=(128, 64, 64))
    config.model.pose.update(frames=60, normalize=True)
    config.model.head.update(name="cosine", dim=256)

    config.loss.update(margin=0.2, logit_scale=16.0, label_smoothing=0.1)
    config.optimizer.update(name="sgd", learning_rate=0.1, momentum=0.9, weight_decay=5e-4)
    config.train.update(steps=180_000, milestones=(80_000, 120_000, 150_000))
    return config
