"""Checkpoints of OpenGait, GaitRef and GaitSTR in, gaitjax's variables out, by each model's key rules."""

import dataclasses
import hashlib
import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gaitjax.common.errors import UserError, some
from gaitjax.common.trees import flatten, nest
from gaitjax.config import Config
from gaitjax.data import skeletons
from gaitjax.data.inputs import MODALITIES, Inputs
from gaitjax.inference.torch_file import Entries, other_architecture, read_checkpoint
from gaitjax.models.architecture import Architecture
from gaitjax.models.build import build, variable_shapes
from gaitjax.models.heads import HEADS
from gaitjax.models.interface import TorchForm
from gaitjax.workdir.model_file import StoredModel

LEAVES = {
    "kernel": "weight",
    "scale": "weight",
    "bias": "bias",
    "mean": "running_mean",
    "variance": "running_var",
}
MOMENTS = {"momentum_buffer": "trace", "exp_avg": "mu", "exp_avg_sq": "nu"}  # PyTorch's names, and optax's.


class _Fit(NamedTuple):
    architecture: Architecture
    arrays: dict[str, np.ndarray]
    problems: dict[str, list[str]]


def import_checkpoint(path: Path, config: Config) -> StoredModel:
    entries, iteration, moments = read_checkpoint(path)
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    provenance = {"config": config.name, "step": iteration, "imported": path.name, "sha256": digest}
    model = convert(entries, config, provenance | {"dataset": config.data.name})
    return dataclasses.replace(model, optimizer=_optimizer(model, entries, moments))


def convert(entries: Entries, config: Config, provenance: dict[str, Any]) -> StoredModel:
    """Every entry must find its place in the config's model, and every place its entry."""
    entries = {key: value for key, value in entries.items() if "num_batches" not in key}
    model = config.model.to_dict()
    classifier = entries.get(
        _renamed("params/head/classifier", HEADS[model["head"]["name"]].torch_form), np.zeros(1)
    )
    candidates = {
        architecture.joints: architecture
        for joints in skeletons.BY_JOINT_COUNT
        for architecture in [
            Architecture.on(Inputs(modalities=MODALITIES, joints=joints), model, classifier.shape[-1])
        ]
    }
    other = other_architecture(entries)
    fits = [_fit(entries, each) for each in candidates.values() if torch_form(each, entries)]
    best = min(fits, key=lambda fit: sum(map(len, fit.problems.values())), default=None)
    if other and (best is None or any(best.problems.values())):
        raise UserError(
            f"The checkpoint holds {other}, which gaitjax does not have, so no --config fits it. "
            "Import reads DeepGaitV2, GaitBase, the three-stage GaitGL, GaitMix, GaitRef and GaitSTR."
        )
    if best is None:
        raise UserError(
            f"{config.name} has no PyTorch form. Import reads DeepGaitV2, GaitBase and the GaitGL family."
        )
    if any(best.problems.values()):
        found = "; ".join(f"{problem}: {some(names, 8)}" for problem, names in best.problems.items() if names)
        raise UserError(
            f"The checkpoint does not fit {config.name} ({found}). "
            "Name the --config that it was trained with, "
            "with --config.model.* overrides if its sizes differ."
        )
    alignment = "area" if config.data.name == "ccpg" else "bicubic"
    return StoredModel(best.architecture, nest(best.arrays), alignment, provenance)


def torch_form(architecture: Architecture, keys: Collection[str]) -> TorchForm | None:
    network: Any = build(architecture)
    form = network.backbone.torch_form(keys) if hasattr(network.backbone, "torch_form") else None
    return form and form._replace(rules=[*network.head.torch_form.rules, *form.rules])


def torch_keys(
    architecture: Architecture, names: Iterable[str], keys: Collection[str] = ()
) -> dict[str, str]:
    """The checkpoint key of each flat variable name. `keys` tells apart the forms that a model may have."""
    form = torch_form(architecture, keys)
    assert form
    return {name: _renamed(name, form) for name in names}


def _renamed(name: str, form: TorchForm) -> str:
    key = re.sub(r"^\w+/(backbone/)?", "", name)
    key = re.sub(r"(kernel|scale|bias|mean|variance)$", lambda leaf: LEAVES[leaf[1]], key)
    for pattern, replacement in form.rules:
        key = re.sub(pattern, replacement, key)
    return key.replace("/", ".")


def _fit(entries: Entries, architecture: Architecture) -> _Fit:
    form = torch_form(architecture, entries)
    assert form
    for key, value in entries.items():
        twin = _original(key, form)
        if twin != key and twin in entries and not np.array_equal(value, entries[twin], equal_nan=True):
            raise UserError(f"The checkpoint's {key} should be a second name of {twin}, but they differ.")
    entries = {key: value for key, value in entries.items() if _original(key, form) == key}
    shapes = flatten(variable_shapes(architecture))
    keys = {name: _renamed(name, form) for name in shapes}
    arrays = {
        name: _rearrange(entries[key], name, shapes[name].shape)
        for name, key in keys.items()
        if key in entries
    }
    expected = {*keys.values(), *form.constants}
    problems = {
        "missing": sorted(expected - entries.keys()),
        "not in the model": sorted(entries.keys() - expected),
        "misshapen": [
            f"{keys[name]} {entries[keys[name]].shape}"
            for name, array in arrays.items()
            if array.shape != shapes[name].shape
        ],
        "another graph": [
            key
            for key, graph in form.constants.items()
            if key in entries and (entries[key].shape != graph.shape or not np.allclose(entries[key], graph))
        ],
        "not finite": [key for key, value in entries.items() if not np.isfinite(value).all()],
    }
    return _Fit(architecture, arrays, problems)


def _optimizer(model: StoredModel, entries: Entries, moments: list[Entries]) -> dict[str, Any]:
    """PyTorch numbers the parameters in the order of the checkpoint's keys. If they do not fit, nothing."""
    form, params = torch_form(model.architecture, entries), flatten(model.variables["params"])
    assert form
    names = {_renamed(f"params/{name}", form): name for name in params}
    order = [key for key in dict.fromkeys(_original(key, form) for key in entries) if key in names]
    stored = {}
    for theirs, ours in MOMENTS.items():
        if len(order) == len(moments) and any(theirs in found for found in moments):
            for key, found in zip(order, moments, strict=True):
                value, name = found.get(theirs, np.zeros_like(entries[key])), names[key]
                if value.shape != entries[key].shape:
                    return {}
                stored[f"{ours}/{name}"] = _rearrange(value, f"params/{name}", params[name].shape)
    if counts := [int(found["step"]) for found in moments if "step" in found and stored]:
        stored["count"] = np.array(max(counts), np.int32)
    return nest(stored)


def _original(key: str, form: TorchForm) -> str:
    for alias, original in form.aliases.items():
        if key.startswith(alias):
            return original + key.removeprefix(alias)
    return key


def _rearrange(value: np.ndarray, name: str, shape: tuple[int, ...]) -> np.ndarray:
    """PyTorch's layout to ours. An array that does not fit comes back in a shape that shows it."""
    if value.ndim == 1 and len(shape) == 2 and value.size == np.prod(shape):
        # A head's norm lists the parts within each channel, and other norms the channels within each node.
        return value.reshape(shape[::-1]).T if name.split("/")[1] == "head" else value.reshape(shape)
    if value.ndim < 4:
        return value
    kernel = np.moveaxis(value, (0, 1), (-1, -2))  # [*window, in, out]
    if len(shape) == 2:
        return kernel.reshape(-1, kernel.shape[-1])
    if kernel.ndim == 4:  # A window over either time or the image.
        return kernel[:, :, None] if shape[0] > 1 and shape[1:3] == (1, 1) else kernel[None]
    return kernel
