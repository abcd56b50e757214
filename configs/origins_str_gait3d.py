"""Origins-M as GaitSTR's silhouette branch on Gait3D.

    python -m gaitjax.main --config=origins_str_gait3d

This is our own combination: it is in neither paper and has no published score.
"""

from gaitjax.config import Config, defaults


def get_config() -> Config:
    config = defaults()
    config.data.update(name="gait3d", identities=32, sequences=4, frames=30, sampling="consecutive")
    config.augment.update(perspective=0.2, flip=0.2, rotate=0.2, erase=0.0)

    config.model.update(name="gaitstr", parts=16)
    config.model.encoder.update(widths=(64, 128, 256, 512), depths=(1, 4, 4, 1), strides=(1, 2, 2, 1))
    config.model.encoder.update(first_block="2d", block="p3d")
    config.model.origins.update(heads=16, timesteps=16)
    config.model.gaitstr.update(silhouette="origins", bones=True, refine=True)
    config.model.gaitstr.update(encoder_widths=(64, 64, 64, 128, 128), decoder_widths=(128, 64, 64))
    config.model.pose.update(frames=60, normalize=True)
    config.model.head.update(name="cosine", dim=256)

    config.loss.update(margin=0.2, logit_scale=16.0, label_smoothing=0.1)
    config.optimizer.update(name="sgd", learning_rate=0.1, momentum=0.9, weight_decay=5e-4)
    config.train.update(steps=60_000, milestones=(20_000, 40_000, 50_000))
    return config
