"""The embedding function with its weights, as a program that runs without gaitjax."""

import contextlib
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from gaitjax.inference.embedder import inference_variables, require_finite, scaled
from gaitjax.models import Batch
from gaitjax.models.build import build
from gaitjax.workdir.model_file import StoredModel

PLATFORMS = ("cpu", "cuda", "tpu")


def serialise(model: StoredModel) -> bytes:
    """uint8 silhouettes [n, S, H, W] with int32 lengths [n], joints [n, T, V, 2], or both -> [n, P, dim]."""
    architecture, described = model.architecture, model.architecture.inputs
    require_finite(model.variables)
    network, variables = build(architecture), inference_variables(architecture, model.variables)
    n, frames = jax.export.symbolic_shape("n, frames")
    shapes = {}
    if architecture.reads_silhouettes:
        shapes["silhouettes"] = jax.ShapeDtypeStruct((n, frames, described.size, described.width), np.uint8)
        shapes["lengths"] = jax.ShapeDtypeStruct((n,), np.int32)
    if described.joints:
        clip = architecture.model["pose"]["frames"]
        shapes["joints"] = jax.ShapeDtypeStruct((n, clip, described.joints, 2), np.float32)

    def embed(*inputs: Any) -> jax.Array:
        batch = Batch(None)._replace(**dict(zip(shapes, inputs, strict=True)))
        outputs: Any = network.apply(variables, scaled(batch, np.float32))
        return outputs.embeddings

    # Tracebacks would put this machine's paths into the file.
    with _without_tracebacks():
        return bytes(jax.export.export(jax.jit(embed), platforms=PLATFORMS)(*shapes.values()).serialize())


@contextlib.contextmanager
def _without_tracebacks() -> Iterator[None]:
    limit = jax.config.values["jax_traceback_in_locations_limit"]
    jax.config.update("jax_traceback_in_locations_limit", 0)
    try:
        yield
    finally:
        jax.config.update("jax_traceback_in_locations_limit", limit)
