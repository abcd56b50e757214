"""GaitGL on CASIA-B.

    python -m gaitjax.main --config=gaitgl_casiab

Published (GaitSTR paper): rank-1 97.3 NM, 94.4 BG, 83.5 CL.
"""

from gaitjax.config import Config, defaults


def get_config() -> Config:
    config = defaults()
    config.data.update(name="casia_b", identities=8, sequences=8, frames=30, sampling="consecutive")
    config.augment.update(perspective=0.0, flip=0.0, rotate=0.0, erase=0.0)

    config.model.name = "gaitgl"
    config.model.encoder.widths = (32, 64, 128)
    config.model.head.update(name="linear", dim=128)

    config.loss.update(margin=0.2, logit_scale=1.0, label_smoothing=0.0)
    config.optimizer.update(name="adam", learning_rate=1e-4, weight_decay=5e-4)
    config.train.update(steps=80_000, milestones=(70_000,))
    return config
