"""The embedding function with its weights, as a program that runs without gaitjax."""

import contextlib
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from gaitjax.inference.embedder import inference_variables, scaled
from gaitjax.models import Batch
from gaitjax.models.build import build
from gaitjax.workdir.model_file import StoredModel

PLATFORMS = ("cpu", "cuda", "tpu")


def serialise(model: StoredModel) -> bytes:
    """uint8 silhouettes [n, S, 64, 44], int32 lengths [n] and perhaps joints [n, T, V, 2] -> [n, P, dim]."""
    architecture = model.architecture
    network, variables = build(architecture), inference_variables(architecture, model.variables)

    def embed(*inputs: Any) -> jax.Array:
        outputs: Any = network.apply(variables, scaled(Batch(*inputs), np.float32))
        return outputs.embeddings

    n, frames = jax.export.symbolic_shape("n, frames")
    inputs = [jax.ShapeDtypeStruct((n, frames, 64, 44), np.uint8), jax.ShapeDtypeStruct((n,), np.int32)]
    if architecture.joints:
        inputs.append(
            jax.ShapeDtypeStruct(
                (n, architecture.model["pose"]["frames"], architecture.joints, 2), np.float32
            )
        )
    # Tracebacks would put this machine's paths into the file.
    with _without_tracebacks():
        return bytes(jax.export.export(jax.jit(embed), platforms=PLATFORMS)(*inputs).serialize())


@contextlib.contextmanager
def _without_tracebacks() -> Iterator[None]:
    limit = jax.config.values["jax_traceback_in_locations_limit"]
    jax.config.update("jax_traceback_in_locations_limit", 0)
    try:
        yield
    finally:
        jax.config.update("jax_traceback_in_locations_limit", limit)
