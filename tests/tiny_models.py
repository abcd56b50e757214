"""Tiny models with weights that make every layer matter."""

import numpy as np

from gaitjax.common.trees import flatten, nest
from gaitjax.config.loading import as_written, overridden
from gaitjax.inference import opengait
from gaitjax.models.build import variable_shapes
from gaitjax.runs.plan import assumed_architecture
from gaitjax.workdir.model_file import StoredModel
from tests.running import TINY

GAITGL = {"model.encoder.widths": (2, 4, 6)}
MODELS = {
    "origins": ("origins_gait3d", {}),
    "origins with bottlenecks and Free Lunch": ("origins_grew", {}),
    "deepgaitv2 3d": ("deepgaitv2_gait3d", {"model.encoder.block": "3d"}),
    "gaitbase": ("gaitbase_gait3d", {}),
    "gaitgl": ("gaitgl_casiab", GAITGL),
    "gaitmix": ("gaitmix_casiab", GAITGL | {"model.gaitstr.encoder_widths": (4, 4, 4)}),
    "gaitref": ("gaitref_casiab", GAITGL),
    "gaitstr": ("gaitstr_oumvlp", {}),
    "origins_str": ("origins_str_gait3d", {}),
}


def tiny_config(name, overrides=None):
    return overridden(as_written(name)[0], TINY | (overrides or {}))


def random_model(config, classes=5):
    """An array depends on its name and shape alone, so variants share whatever layers they share."""
    architecture = assumed_architecture(config, classes)
    variables = {}
    for name, leaf in flatten(variable_shapes(architecture)).items():
        rng = np.random.default_rng(list(name.encode()))
        if name.endswith(("scale", "variance", "edge_importance", "gem_power")):
            variables[name] = np.float32(rng.uniform(0.7, 1.3, leaf.shape))
        else:
            spread = 0.2 if leaf.ndim < 2 or "norm" in name else (leaf.size / leaf.shape[-1]) ** -0.5 * 1.5
            variables[name] = np.float32(rng.normal(0, spread, leaf.shape))
    provenance = {"config": config.name, "step": 0}
    return StoredModel(architecture, nest(variables), "bicubic", provenance)


def random_batch(stored, size=4, frames=3):
    rng = np.random.default_rng(0)
    batch = {
        "silhouettes": rng.integers(256, size=(size, frames, 64, 64), dtype=np.uint8),
        "labels": np.arange(size, dtype=np.int32) % 2,
    }
    if joints := stored.architecture.joints:
        batch["joints"] = np.float32(
            rng.normal(size=(size, stored.architecture.model["pose"]["frames"], joints, 2))
        )
    return batch


def torch_tensors(stored):
    """A DeepGaitV2's weights under OpenGait's keys and in PyTorch's layouts."""
    import torch

    arrays, tensors = flatten(stored.variables), {}
    for name, key in opengait.torch_keys(stored.architecture, arrays).items():
        value = np.moveaxis(arrays[name], (-1, -2), (0, 1)) if arrays[name].ndim == 5 else arrays[name]
        tensors[key] = torch.tensor(value.T.ravel() if "bn1d" in key else value)
    return tensors
