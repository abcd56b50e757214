"""What the files in `configs/` share: each dataset's batch and schedule, and each model's shape."""

from gaitjax.config.defaults import Config, defaults

# Identities, sequences of each, milestones and total steps (both in thousands).
SCHEDULES = {
    "casia_b": (8, 16, (20, 40, 50), 60),
    "ccpg": (8, 16, (20, 40, 50), 60),
    "sustech1k": (8, 8, (20, 30, 40), 50),
    "gait3d": (32, 4, (20, 40, 50), 60),
    "grew": (32, 4, (80, 120, 150), 180),
    "ccgr_mini": (8, 16, (30, 55, 65), 80),
    "ou_mvlp": (32, 8, (60, 80, 100), 120),
}
NO_AUGMENTATION = {"perspective": 0.0, "flip": 0.0, "rotate": 0.0, "erase": 0.0}
_BOTTLENECKS = {"block": "bottleneck3d", "first_block": "bottleneck3d"}
ORIGINS_ENCODERS = {
    "T": {**_BOTTLENECKS, "widths": (64, 128, 256), "depths": (1, 1, 1), "strides": (1, 2, 1)},
    "S": {**_BOTTLENECKS, "depths": (1, 1, 1, 1)},
    "M": {},
    "L": {**_BOTTLENECKS, "depths": (3, 4, 6, 3)},
}


def on_dataset(dataset: str) -> Config:
    config = defaults()
    config.data.name = dataset
    config.data.identities, config.data.sequences, milestones, steps = SCHEDULES[dataset]
    config.train.milestones = tuple(1000 * milestone for milestone in milestones)
    config.train.steps = 1000 * steps
    return config


def origins(size: str, dataset: str) -> Config:
    config = on_dataset(dataset)
    config.data.sampling = "consecutive"
    config.model.encoder.update(ORIGINS_ENCODERS[size])
    config.model.parts = 32 if size == "T" else 16
    return config


def deepgaitv2(dataset: str, depths: tuple[int, ...] = (1, 1, 1, 1)) -> Config:
    config = on_dataset(dataset)
    config.model.name = "baseline"
    config.model.encoder.depths = depths
    return config


def gaitbase(dataset: str) -> Config:
    config = deepgaitv2(dataset)
    config.model.encoder.block = "2d"
    config.data.sampling = "unordered"
    return config


def gaitgl() -> Config:
    config = on_dataset("casia_b")
    config.data.update(identities=8, sequences=8, sampling="consecutive")
    config.augment.update(NO_AUGMENTATION)
    config.model.name = "gaitgl"
    config.model.encoder.widths = (32, 64, 128)
    config.model.head.update(name="linear", dim=128)
    config.loss.update(logit_scale=1.0, label_smoothing=0.0)
    config.optimizer.update(name="adam", learning_rate=1e-4)
    config.train.update(steps=80_000, milestones=(70_000,))
    return config


def with_skeletons(config: Config) -> Config:
    """Put a silhouette model under GaitSTR."""
    config.model.gaitstr.silhouette = config.model.name
    config.model.name = "gaitstr"
    return config


def gaitstr_as_released() -> Config:
    """GaitSTR on CASIA-B as its authors' checkpoints need it: raw pixels in, positive offsets out."""
    config = with_skeletons(gaitgl())
    config.model.gaitstr.signed_offsets = False
    config.model.pose.normalize = False
    return config


def demo() -> Config:
    """A narrow Origins that trains in minutes on a CPU."""
    config = defaults()
    config.data.update(identities=8, sequences=2, frames=8, sampling="ordered")
    config.model.encoder.update(widths=(8, 32, 64), depths=(1, 1, 1), strides=(2, 2, 1))
    config.model.origins.heads = 4
    config.model.head.dim = 64
    config.model.gaitstr.update(encoder_widths=(16, 32), decoder_widths=(32, 16), msg3d_widths=(12, 24))
    config.model.pose.frames = 24
    config.train.update(steps=600, milestones=(400, 520), save_every=200, log_every=20)
    config.eval.references = True
    return config
