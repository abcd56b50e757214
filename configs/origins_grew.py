"""Origins-L on GREW.

    python -m gaitjax.main --config=origins_grew

Published (Origins paper): rank-1 80.8 on the owner's server.
"""

from gaitjax.config import Config, defaults


def get_config() -> Config:
    config = defaults()
    config.data.update(name="grew", identities=32, sequences=4, frames=30, sampling="consecutive")
    config.augment.update(perspective=0.2, flip=0.2, rotate=0.2, erase=0.0)

    config.model.update(name="origins", parts=16)
    config.model.encoder.update(widths=(64, 128, 256, 512), depths=(3, 4, 6, 3), strides=(1, 2, 2, 1))
    config.model.encoder.update(first_block="bottleneck3d", block="bottleneck3d")
    config.model.origins.update(heads=16, timesteps=16)
    config.model.head.update(name="cosine", dim=256, free_lunch=True)

    config.loss.update(margin=0.2, logit_scale=16.0, label_smoothing=0.1)
    config.optimizer.update(name="sgd", learning_rate=0.1, momentum=0.9, weight_decay=5e-4)
    config.train.update(steps=180_000, milestones=(80_000, 120_000, 150_000))
    return config
