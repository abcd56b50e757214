"""Every config key with its default, which is Origins-M's recipe on the synthetic walkers."""

import os
from pathlib import Path
from typing import Any, TypeAlias

from ml_collections import ConfigDict

Config: TypeAlias = ConfigDict


def default_data_dir() -> str:
    return os.environ.get("TFDS_DATA_DIR") or str(Path.home() / "tensorflow_datasets")


def defaults() -> Config:
    values: dict[str, Any] = {
        "name": "custom",  # Set from the file's name.
        "recipe": "",  # The built-in config that this one started from.
        "seed": 0,
        "data": {
            "name": "synthetic",
            "dir": default_data_dir(),
            "identities": 32,  # P
            "sequences": 4,  # K
            "frames": 30,
            "sampling": "ordered",  # ordered, consecutive or unordered
        },
        "augment": {"perspective": 0.2, "flip": 0.2, "rotate": 0.2, "erase": 0.0},  # Probabilities.
        "model": {
            "name": "origins",  # origins, baseline, gaitgl, gaitstr or FILE.py:NAME
            "encoder": {
                "widths": (64, 128, 256, 512),
                "depths": (1, 4, 4, 1),
                "strides": (1, 2, 2, 1),
                "block": "p3d",  # 2d, 3d, p3d or bottleneck3d
                "first_block": "2d",  # The first stage's block.
                "bottleneck_ratio": 1.0,  # Inner width ÷ output width.
            },
            "parts": 16,
            "origins": {
                "heads": 16,
                "timesteps": 16,
                "diffuse": True,
                "transfer": True,
                "tied": False,  # One set of projections for both attentions.
                "scaled": False,  # Divide attention scores by √d.
            },
            "gaitstr": {
                "silhouette": "baseline",  # Any other model.name.
                "bones": True,
                "refine": True,
                "adapters": "both",  # both, bone_to_joint, joint_to_bone or none
                "fusion": "concat",  # concat or padding
                "smoothing": "none",  # none, average or gaussian
                "encoder": "stgcn",  # stgcn or msg3d
                "decoder": "stgcn",
                "encoder_widths": (64, 64, 64, 128, 128),  # A last block has the silhouette feature's width.
                "decoder_widths": (128, 64, 64),
                "msg3d_widths": (96, 192),
                "encoder_stride": 1,  # In time, in the fourth block.
                "decoder_inputs": ("skeleton", "silhouette", "coordinates"),  # F_J, F_S and J
                "signed_offsets": True,
            },
            "pose": {"frames": 60, "normalize": True},
            "head": {"name": "cosine", "dim": 256, "free_lunch": False},  # cosine or linear
            "options": {},  # Keyword arguments for a model of your own.
        },
        "loss": {
            "triplet_weight": 1.0,
            "cross_entropy_weight": 1.0,
            "mse_weight": 1.0,
            "margin": 0.2,
            "logit_scale": 16.0,
            "label_smoothing": 0.1,
            "extra": (),  # FILE.py:NAME of each loss of your own.
        },
        "optimizer": {"name": "sgd", "learning_rate": 0.1, "momentum": 0.9, "weight_decay": 5e-4},
        "train": {
            "steps": 60_000,
            "milestones": (20_000, 40_000, 50_000),  # The learning rate falls tenfold at each.
            "save_every": 5_000,
            "log_every": 100,
            "init_from": "",  # A workdir or model.npz to fine-tune.
            "remat": False,
        },
        "eval": {
            "enabled": True,
            "max_frames": 720,
            "references": False,  # Also score the untrained network and mean silhouettes.
        },
        "precision": "auto",  # auto, float32 or bfloat16
    }
    return ConfigDict(values).lock()
