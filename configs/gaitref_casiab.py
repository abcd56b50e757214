"""GaitRef on CASIA-B.

    python -m gaitjax.main --config=gaitref_casiab

Published (GaitSTR paper): rank-1 98.1 NM, 95.9 BG, 88.0 CL.
"""

from gaitjax.config import Config, defaults


def get_config() -> Config:
    config = defaults()
    config.data.update(name="casia_b", identities=8, sequences=8, frames=30, sampling="consecutive")
    config.augment.update(perspective=0.0, flip=0.0, rotate=0.0, erase=0.0)

    config.model.name = "gaitstr"
    config.model.encoder.widths = (32, 64, 128)
    config.model.gaitstr.update(silhouette="gaitgl", bones=False, refine=True, signed_offsets=False)
    config.model.gaitstr.update(encoder_widths=(64, 64, 64, 128, 128), decoder_widths=(128, 64, 64))
    config.model.pose.update(frames=60, normalize=False)
    config.model.head.update(name="linear", dim=128)

    config.loss.update(margin=0.2, logit_scale=1.0, label_smoothing=0.0)
    config.optimizer.update(name="adam", learning_rate=1e-4, weight_decay=5e-4)
    config.train.update(steps=80_000, milestones=(70_000,))
    return config
