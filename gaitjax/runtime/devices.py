"""The data mesh, the compute precision and the compiler's settings."""

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jax.typing import DTypeLike

from gaitjax.common import storage
from gaitjax.common.errors import UserError
from gaitjax.config.validation import PRECISIONS

CPU_TUNING: dict[str, Any] = {
    "xla_cpu_prefer_vector_width": 512,  # AVX-512 goes unused unless asked for.
    "xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED",  # A third less memory to touch.
    # Eigen's batched products use every core; YNNPACK's do not.
    "xla_cpu_experimental_ynn_fusion_type": "LIBRARY_FUSION_TYPE_REDUCE",
}
GPU_TUNING: dict[str, Any] = {
    "xla_gpu_force_conv_nhwc": True,  # Or XLA transposes the maps around every 3-D convolution.
}
TUNING = {"cpu": CPU_TUNING, "gpu": GPU_TUNING, "cuda": GPU_TUNING}


def data_mesh(devices: Sequence[Any]) -> Mesh:
    """One axis, with each process's devices side by side so that its share of a batch is one slice."""
    return Mesh(np.array(sorted(devices, key=lambda device: (device.process_index, device.id))), ("data",))


def replicated(mesh: Any) -> NamedSharding:
    return NamedSharding(mesh, PartitionSpec())


def split_by_batch(mesh: Any) -> NamedSharding:
    return NamedSharding(mesh, PartitionSpec("data"))


def compute_dtype(precision: str, platform: str) -> DTypeLike:
    if precision not in PRECISIONS:
        raise UserError(f"precision must be one of {', '.join(PRECISIONS)}, not {precision!r}.")
    return jnp.float32 if precision == "float32" or (precision, platform) == ("auto", "cpu") else jnp.bfloat16


def jit(function: Callable[..., Any], platform: str, **options: Any) -> Any:
    return jax.jit(function, compiler_options=_tuning(platform) or None, **options)


@functools.cache
def _tuning(platform: str) -> dict[str, Any]:
    """The options that the installed XLA knows: they come and go between releases."""
    known = {}
    for name, value in TUNING.get(platform, {}).items():
        with contextlib.suppress(jax.errors.JaxRuntimeError), jax.set_mesh(None):
            jax.jit(lambda: 0).lower().compile({name: value})
            known[name] = value
    return known


def enable_compilation_cache() -> None:
    """Keep compiled programs between runs, unless the user has chosen a folder for that."""
    if jax.config.values["jax_compilation_cache_dir"] is None:
        jax.config.update("jax_compilation_cache_dir", str(storage.cache_dir() / "xla"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
