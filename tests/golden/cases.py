"""The golden model cases, each with the config that describes it."""

from pathlib import Path

import numpy as np

from gaitjax import config
from tests.golden.weights import state_dict

GOLDEN = Path(__file__).parent


def _small(block):
    return "deepgaitv2_gait3d", {
        "model.encoder.widths": (8, 16, 32, 64),
        "model.encoder.depths": (1, 2, 1, 1),
        "model.encoder.block": block,
        "model.head.dim": 32,
        "optimizer.learning_rate": 0.001,
    }


CASES = {
    "deepgaitv2_p3d": ("deepgaitv2_gait3d", {}),
    "gaitbase": ("gaitbase_gait3d", {}),
    **{f"deepgaitv2_{block}_small": _small(block) for block in ("2d", "p3d", "3d")},
    **{name: (f"{name}_casiab", {}) for name in ("gaitgl", "gaitmix", "gaitref", "gaitstr")},
}
TRAINING_CASES = [name for name in CASES if name.endswith("small") or name == "gaitstr"]


def load_case(name):
    """The case's arrays, its checkpoint entries and its config."""
    path = GOLDEN / "models" / f"{name}.npz"
    return np.load(path), state_dict(str(path)), config.load(*CASES[name])


def relative_error(actual, expected):
    return np.linalg.norm(np.asarray(actual) - expected) / np.linalg.norm(expected)
