"""A narrow Origins on synthetic walkers with spoilt frames, in minutes on a CPU.

    python -m gaitjax.main --config=origins_wild

The data is synthetic, so there is no published score.
"""

from gaitjax.config import Config, defaults


def get_config() -> Config:
    config = defaults()
    config.data.update(name="synthetic_wild", identities=8, sequences=2, frames=8, sampling="ordered")
    config.augment.update(perspective=0.2, flip=0.2, rotate=0.2, erase=0.0)

    config.model.update(name="origins", parts=8)
    config.model.encoder.update(widths=(8, 32, 64), depths=(1, 1, 1), strides=(2, 2, 2))
    config.model.encoder.update(first_block="2d", block="p3d")
    config.model.origins.update(heads=4, timesteps=16)
    config.model.head.update(name="cosine", dim=64)

    config.loss.update(margin=0.2, logit_scale=16.0, label_smoothing=0.1)
    config.optimizer.update(name="sgd", learning_rate=0.1, momentum=0.9, weight_decay=5e-4)
    config.train.update(steps=2400, milestones=(1600, 2080), save_every=800, log_every=40)
    config.eval.every = 400
    return config
