"""DeepGaitV2-P3D on OU-MVLP.

    python -m gaitjax.main --config=deepgaitv2_oumvlp

Neither paper gives a published score for this recipe.
"""

from gaitjax.config import Config, defaults


def get_config() -> Config:
    config = defaults()
    config.data.update(name="ou_mvlp", identities=32, sequences=8, frames=30, sampling="ordered")
    config.augment.update(perspective=0.2, flip=0.2, rotate=0.2, erase=0.0)

    config.model.update(name="baseline", parts=16)
    config.model.encoder.update(widths=(64, 128, 256, 512), depths=(1, 1, 1, 1), strides=(1, 2, 2, 1))
    config.model.encoder.update(first_block="2d", block="p3d")
    config.model.head.update(name="cosine", dim=256)

    config.loss.update(margin=0.2, logit_scale=16.0, label_smoothing=0.1)
    config.optimizer.update(name="sgd", learning_rate=0.1, momentum=0.9, weight_decay=5e-4)
    config.train.update(steps=120_000, milestones=(60_000, 80_000, 100_000))
    return config
