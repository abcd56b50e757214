"""Every config key with its default, which is Origins-M's recipe on the synthetic walkers."""

import os
from pathlib import Path
from typing import Any, TypeAlias

from ml_collections import ConfigDict, FieldReference

from gaitjax.config.milestones import Milestones
from gaitjax.models import registry

Config: TypeAlias = ConfigDict

# These hold the keyword arguments of plugins, so they take any key.
OPEN_SECTIONS = tuple(f"{name}.options." for name in ("data", "augment", "model", "loss", "optimizer"))


def default_data_dir() -> str:
    return os.environ.get("TFDS_DATA_DIR") or str(Path.home() / "tensorflow_datasets")


def defaults() -> Config:
    model_terms = [term for name in registry.built_in() for term in registry.declared(name, "losses")]
    values: dict[str, Any] = {
        "name": "custom",  # Set from the file's name.
        "recipe": "",  # The built-in config that this one started from.
        "seed": 0,
        "data": {
            "name": "synthetic",  # Or several, separated by commas.
            "dir": default_data_dir(),
            "identities": 32,  # P
            "sequences": 4,  # K
            "frames": 30,
            "sampling": "ordered",  # ordered, consecutive or unordered
            "sampler": "balanced",  # Or FILE.py:NAME
            "options": {},
            "validation_subjects": 0,
        },
        "augment": {
            "perspective": 0.2,  # These four are probabilities.
            "flip": 0.2,
            "rotate": 0.2,
            "erase": 0.0,
            "extra": (),  # FILE.py:NAME of each augmentation of your own.
            "options": {},
        },
        "model": {
            "name": "origins",  # A file in gaitjax/models, or FILE.py:NAME
            "encoder": {
                "widths": (64, 128, 256, 512),
                "depths": (1, 4, 4, 1),
                "strides": (1, 2, 2, 1),
                "block": "p3d",  # 2d, 3d, p3d or bottleneck3d
                "first_block": "2d",  # The first stage's block.
                "bottleneck_ratio": 1.0,  # Inner width ÷ output width.
            },
            "parts": 16,
            "pose": {"frames": 60, "normalize": True},
            "head": {"name": "cosine", "dim": 256, "free_lunch": False},  # cosine or linear
            "options": {},
            **registry.default_sections(),
        },
        "loss": {
            **{f"{term}_weight": 1.0 for term in ("triplet", "cross_entropy", *model_terms)},
            "margin": 0.2,
            "logit_scale": 16.0,
            "label_smoothing": 0.1,
            "extra": (),  # FILE.py:NAME of each loss of your own.
            "options": {},
        },
        "optimizer": {
            "name": "sgd",  # sgd, adam, adamw or FILE.py:NAME
            "learning_rate": 0.1,
            "momentum": 0.9,
            "weight_decay": 5e-4,
            "schedule": "piecewise",  # piecewise or cosine
            "warmup_steps": 0,
            "clip_norm": 0.0,  # 0 never clips.
            "freeze": (),  # Prefixes, such as backbone/encoder
            "rate_factors": (),  # PREFIX:FACTOR for each group of weights with a rate of its own.
            "options": {},
        },
        "train": {
            "steps": 60_000,
            # The learning rate falls tenfold at each.
            "milestones": FieldReference(Milestones.of((20_000, 40_000, 50_000), 60_000, False), tuple),
            "save_every": 5_000,
            "log_every": 100,
            "init_from": "",  # A workdir or model.npz to fine-tune.
            "carry_on": False,  # Also take its step and its optimiser's state.
            "remat": False,
        },
        "eval": {
            "enabled": True,
            "every": 0,  # Steps between evaluations during training; 0 is never.
            "max_frames": 720,
            "references": False,  # Also score the untrained network and mean silhouettes.
            "scoring": "auto",  # auto, matrix or retrieval, for the folder protocol.
        },
        "precision": "auto",  # auto, float32 or bfloat16
    }
    return ConfigDict(values).lock()


def restore(stored: dict[str, Any]) -> Config:
    """A config from its JSON. Keys added since it was stored take their defaults."""

    def with_tuples(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: with_tuples(inner) for key, inner in value.items()}
        return tuple(map(with_tuples, value)) if isinstance(value, list) else value

    config = defaults().unlock()
    config.update(with_tuples(stored))
    return config.lock()
