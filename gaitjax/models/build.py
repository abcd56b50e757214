"""From an architecture to its module and first weights. Built-in models and plugins take the same path."""

import functools
from collections.abc import Iterator
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp

from gaitjax.common import plugins, rules
from gaitjax.common.trees import Variables
from gaitjax.data import skeletons
from gaitjax.models import registry
from gaitjax.models.architecture import Architecture
from gaitjax.models.heads import HEADS
from gaitjax.models.interface import Batch, Features, Outputs
from gaitjax.models.resnet import ResNet

# The fields that a model is given if it has them, each with the config key that it comes from.
GIVEN = {
    "encoder": "model.encoder",
    "stage_widths": "model.encoder.widths",
    "parts": "model.parts",
    "skeleton": "model.pose",
    "normalized_poses": "model.pose.normalize",
    "remat": "train.remat",
}


class Recognizer(nn.Module):
    """A model under a head. It trains when applied with `mutable="batch_stats"` and its random keys."""

    backbone: nn.Module
    head: nn.Module

    def __call__(self, batch: Batch) -> Outputs:
        features = self.backbone(batch)
        rules.require(
            isinstance(features, Features) and features.parts.ndim == 3,
            f"{type(self.backbone).__name__} must return Features, with parts of shape [n, parts, channels].",
        )
        embeddings, logits = self.head(features.parts)
        return Outputs(embeddings, logits, features.losses)


def build(architecture: Architecture, remat: bool = False) -> Recognizer:
    head = architecture.model["head"]
    backbone = _backbone(architecture.model["name"], architecture, remat)
    return Recognizer(backbone, HEADS[head["name"]](head["dim"], architecture.classes))


def random_keys(key: jax.Array) -> dict[str, jax.Array]:
    """The keys that exist in training, and only then."""
    return {"noise": key, "dropout": jax.random.fold_in(key, 1)}


def initialise(architecture: Architecture, seed: int) -> Variables:
    """Fresh `params` and `batch_stats`, as NumPy arrays."""
    # This program runs once, so optimising it would take longer than it saves.
    init = jax.jit(
        functools.partial(_init, architecture), compiler_options={"xla_backend_optimization_level": 0}
    )
    return jax.device_get(init(seed))


def variable_shapes(architecture: Architecture) -> Variables:
    return jax.eval_shape(functools.partial(_init, architecture), 0)


def gathered(architecture: Architecture, attribute: str) -> dict[str, Any]:
    """A dictionary that models may declare, such as `plots`, joined over the model and its branches."""
    return {
        key: value
        for _, module in _members(architecture)
        for key, value in getattr(module, attribute, {}).items()
    }


def keys_in_use(architecture: Architecture) -> dict[str, bool]:
    """Whether each config key, or section of keys, has an effect. The longest name that fits decides."""
    used = {"model": False, "model.name": True, "model.head": True, "model.pose": bool(architecture.joints)}
    for name, module in _members(architecture):
        section = registry.section_of(name)
        given = _given(name, architecture.model)
        used |= {f"model.{section}": True} | {GIVEN[field]: True for field in given}
        used |= {f"loss.{term}_weight": True for term in registry.declared(name, "losses")}
        for part in (
            module,
            *([module.encoder] if isinstance(getattr(module, "encoder", 0), ResNet) else []),
        ):
            used |= dict.fromkeys(part.unused_keys() if hasattr(part, "unused_keys") else (), False)
    return used


def _members(architecture: Architecture) -> Iterator[tuple[str, Any]]:
    return ((name, _backbone(name, architecture, False)) for name in registry.members(architecture.model))


def _given(name: str, model: dict[str, Any]) -> list[str]:
    options = model.get(registry.section_of(name), {})
    # A function that takes any keyword gets only what every plugin may expect.
    takes_any = plugins.parameters(registry.model_class(name), ["*"])
    offered = [field for field in (("encoder", "parts") if takes_any else GIVEN) if field not in options]
    return plugins.parameters(registry.model_class(name), offered)


def _backbone(name: str, architecture: Architecture, remat: bool) -> nn.Module:
    model, kind, section = architecture.model, registry.model_class(name), registry.section_of(name)
    available: dict[str, Any] = {
        "encoder": ResNet(**model["encoder"], remat=remat),
        "stage_widths": model["encoder"]["widths"],
        "parts": model["parts"],
        "skeleton": skeletons.BY_JOINT_COUNT.get(architecture.joints),
        "normalized_poses": model["pose"]["normalize"],
        "remat": remat,
    }
    fields = {field: available[field] for field in _given(name, model)}
    if "encoder" in fields:
        fields["encoder"].check(architecture.inputs.size, fields.get("parts", 1))
    options = model.get(section, {})
    rules.apply(getattr(kind, "ranges", {}), options, prefix=f"model.{section}.")
    inner = {
        field: _backbone(held, architecture, remat) for field, held in registry.branches(model, name).items()
    }
    plugins.require_fit(kind, 0, fields | options | inner, f"model.{section}")
    module = kind(**fields | options | inner)
    if hasattr(module, "check"):
        module.check()
    return module


def _init(architecture: Architecture, seed: Any) -> Variables:
    inputs = architecture.inputs
    silhouettes = jnp.zeros((2, 3, inputs.size, inputs.width)) if architecture.reads_silhouettes else None
    joints = jnp.zeros((2, architecture.model["pose"]["frames"], inputs.joints, 2)) if inputs.joints else None
    keys = {"params": jax.random.key(seed), **random_keys(jax.random.key(0))}
    return dict(
        build(architecture).init(keys, Batch(silhouettes, None, joints), mutable=["params", "batch_stats"])
    )
