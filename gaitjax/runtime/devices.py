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
from gaitjax.common.rules import PRECISION, apply

CPU_TUNING: dict[str, Any] = {
    "xla_cpu_prefer_vector_width": 512,  # AVX-512 goes unused unless asked for.
    "xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED",  # A third less memory to touch.
    # Eigen's batched products use every core; YNNPACK's do not.
    "xla_cpu_experimental_ynn_fusion_type": "LIBRARY_FUSION_TYPE_REDUCE",
}
GPU_TUNING: dict[str, Any] = {
    "xla_gpu_force_conv_nhwc": True,  # Without this, XLA transposes the maps around 3-D convolutions.
}
TUNING = {"cpu": CPU_TUNING, "gpu": GPU_TUNING, "cuda": GPU_TUNING}

_PLATFORM = jax.make_user_context(None)  # Unlike a global, it is part of the key of JAX's caches.


def data_mesh(devices: Sequence[Any]) -> Mesh:
    """One axis, with each process's devices side by side so that its share of a batch is one slice."""
    return Mesh(np.array(sorted(devices, key=lambda device: (device.process_index, device.id))), ("data",))


def replicated(mesh: Any) -> NamedSharding:
    return NamedSharding(mesh, PartitionSpec())


def split_by_batch(mesh: Any) -> NamedSharding:
    return NamedSharding(mesh, PartitionSpec("data"))


def compute_dtype(precision: str, platform: str) -> DTypeLike:
    apply({"precision": PRECISION}, {"precision": precision})
    return jnp.float32 if precision == "float32" or (precision, platform) == ("auto", "cpu") else jnp.bfloat16


def jit(function: Callable[..., Any], platform: str, **options: Any) -> Any:
    """`jax.jit` with the platform's compiler options and, on a CPU, with the CPU's own convolutions."""

    @functools.wraps(function)
    def traced(*arguments: Any) -> Any:
        with _PLATFORM(platform):
            return function(*arguments)

    return jax.jit(traced, compiler_options=_tuning(platform) or None, **options)


def tracing_for_cpu() -> bool:
    """False outside `jit` above, so that a module that users apply themselves is plain JAX."""
    return _PLATFORM.value == "cpu"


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
