"""A narrow GaitSTR over DeepGaitV2 on synthetic walkers, in minutes on a CPU.

    python -m gaitjax.main --config=gaitstr_demo

The data is synthetic, so there is no published score.
"""

from gaitjax.config import Config, defaults


def get_config() -> Config:
    config = defaults()
    config.data.update(name="synthetic", identities=8, sequences=2, frames=8, sampling="ordered")
    config.augment.update(perspective=0.2, flip=0.2, rotate=0.2, erase=0.0)

    config.model.update(name="gaitstr", parts=16)
    config.model.encoder.update(widths=(8, 32, 64), depths=(1, 1, 1), strides=(2, 2, 1))
    config.model.encoder.update(first_block="2d", block="p3d")
    # This serves --config.model.gaitstr.silhouette=origins.
    config.model.origins.heads = 4
    config.model.gaitstr.update(silhouette="baseline", bones=True, refine=True)
    config.model.gaitstr.update(encoder_widths=(16, 32), decoder_widths=(32, 16), msg3d_widths=(12, 24))
    config.model.pose.update(frames=24, normalize=True)
    config.model.head.update(name="cosine", dim=64)

    config.loss.update(margin=0.2, logit_scale=16.0, label_smoothing=0.1)
    config.optimizer.update(name="sgd", learning_rate=0.1, momentum=0.9, weight_decay=5e-4)
    config.train.update(steps=200, milestones=(133, 173), save_every=200, log_every=20)
    config.eval.update(every=50, references=True)
    return config
