"""From an architecture's description to its module and first weights."""

import functools
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp

from gaitjax.common import plugins
from gaitjax.common.trees import Variables
from gaitjax.data import skeletons
from gaitjax.layers.heads import CosineHead, LinearHead
from gaitjax.models.architecture import Architecture
from gaitjax.models.gaitgl import GaitGL, GaitGLEncoder
from gaitjax.models.gaitstr import GaitSTR
from gaitjax.models.interface import Batch, Recognizer
from gaitjax.models.origins import Origins, UnifiedTemplate
from gaitjax.models.resnet import Baseline, ResNet


def build(architecture: Architecture, remat: bool = False) -> Recognizer:
    head = architecture.model["head"]
    return Recognizer(
        _backbone(architecture.model["name"], architecture, remat),
        {"cosine": CosineHead, "linear": LinearHead}[head["name"]](head["dim"], architecture.classes),
    )


def _backbone(name: str, architecture: Architecture, remat: bool) -> nn.Module:
    model = architecture.model
    if name == "gaitstr":
        options: dict[str, Any] = dict(model["gaitstr"])
        silhouette = _backbone(options.pop("silhouette"), architecture, remat)
        return GaitSTR(silhouette, skeletons.BY_JOINT_COUNT[architecture.joints], remat=remat, **options)
    if name == "gaitgl":
        return GaitGL(GaitGLEncoder(model["encoder"]["widths"], remat))
    encoder = ResNet(**model["encoder"], remat=remat)
    if name == "origins":
        return Origins(encoder, model["parts"], UnifiedTemplate(**model["origins"]))
    if name == "baseline":
        return Baseline(encoder, model["parts"])
    return plugins.resolve(name)(encoder=encoder, parts=model["parts"], **model["options"])


def _init(architecture: Architecture, seed: Any) -> Variables:
    joints = jnp.zeros((2, architecture.model["pose"]["frames"], architecture.joints, 2))
    batch = Batch(jnp.zeros((2, 3, 64, 44)), joints=joints if architecture.joints else None)
    keys = {"params": jax.random.key(seed), "noise": jax.random.key(0)}
    return dict(build(architecture).init(keys, batch, mutable=["params", "batch_stats"]))


def initialise(architecture: Architecture, seed: int) -> Variables:
    """Fresh `params` and `batch_stats`, as NumPy arrays."""
    # This program runs once, so optimising it would take longer than it saves.
    init = jax.jit(
        functools.partial(_init, architecture), compiler_options={"xla_backend_optimization_level": 0}
    )
    return jax.device_get(init(seed))


def variable_shapes(architecture: Architecture) -> Variables:
    return jax.eval_shape(functools.partial(_init, architecture), 0)
