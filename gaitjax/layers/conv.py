"""The one convolution layer. It owns every platform-specific path."""

import functools
from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.sharding import PartitionSpec

from gaitjax.layers.cpu import products
from gaitjax.layers.native_conv import Window, native

Triple = tuple[int, int, int]


class Conv(nn.Module):
    """A convolution over (time, height, width), zero-padded by (kernel - 1) / 2 on both sides."""

    features: int
    kernel: Triple
    strides: Triple = (1, 1, 1)
    padded: bool = True
    use_bias: bool = False

    @nn.compact
    def __call__(self, x: Array, mask: Array | None = None) -> Array:
        """[n, S, H, W, C] -> [n, S', H', W', features]. Frames outside `mask` [n, S] count as zeros."""
        shape = (*self.kernel, x.shape[-1], self.features)
        kernel = self.param("kernel", nn.initializers.xavier_uniform(), shape).astype(x.dtype)
        if mask is not None and self.kernel[0] > 1:
            x = jnp.where(mask[:, :, None, None, None], x, 0)
        if self.padded and x.shape[1] == 1:  # The other taps in time would see only padding.
            kernel = kernel[(len(kernel) - 1) // 2, None]
        window = Window(self.strides, tuple((size - 1) // 2 * self.padded for size in kernel.shape[:3]))
        shapes_only = self.is_initializing() or any(map(jax.export.is_symbolic_dim, x.shape))
        tuned = not shapes_only and products.beats_xla(x, kernel, window)
        y = (convolve if tuned else native)(x, kernel, window)
        if self.use_bias:
            y += self.param("bias", nn.initializers.zeros, (self.features,)).astype(y.dtype)
        return y


@functools.partial(jax.custom_vjp, nondiff_argnums=(2,))
def convolve(x: Array, kernel: Array, window: Window) -> Array:
    """[n, S, H, W, C] * [t, h, w, C, K], by the fastest route of the platform being lowered for."""
    return _forward(x, kernel, window)


@functools.partial(jax.jit, static_argnames="window")
def _forward(x: Array, kernel: Array, window: Window) -> Array:
    on_cpu = functools.partial(products.forward, window=window)
    return lax.platform_dependent(
        x, kernel, cpu=_per_device(on_cpu, "bw", "b"), default=functools.partial(native, window=window)
    )


@functools.partial(jax.jit, static_argnums=0)
def _backward(window: Window, inputs: tuple[Array, Array], gradient: Array) -> tuple[Array, Array]:
    def on_cpu(x: Array, kernel: Array, gradient: Array) -> tuple[Array, Array]:
        x_gradient, kernel_gradient = products.gradients(x, kernel, gradient, window)
        return x_gradient, kernel_gradient[None]

    def summed_over_devices(x: Array, kernel: Array, gradient: Array) -> tuple[Array, Array]:
        x_gradient, kernel_gradients = _per_device(on_cpu, "bwb", "b")(x, kernel, gradient)
        return x_gradient, kernel_gradients.sum(0)

    def elsewhere(x: Array, kernel: Array, gradient: Array) -> tuple[Array, Array]:
        return jax.vjp(functools.partial(native, window=window), x, kernel)[1](gradient)

    return lax.platform_dependent(*inputs, gradient, cpu=summed_over_devices, default=elsewhere)


convolve.defvjp(lambda x, kernel, window: (_forward(x, kernel, window), (x, kernel)), _backward)


def _per_device(function: Callable[..., Any], inputs: str, outputs: str) -> Callable[..., Any]:
    """Run on each device's own share: a loop across the sharded axis would gather the whole batch.

    A letter says whether an array is split along the `b`atch or is the `w`hole on every device.
    """
    mesh = jax.sharding.get_abstract_mesh()
    if mesh.size <= 1:
        return function
    specs = {"b": PartitionSpec(mesh.axis_names), "w": PartitionSpec()}
    in_specs = tuple(specs[letter] for letter in inputs)
    return jax.shard_map(function, in_specs=in_specs, out_specs=specs[outputs], check_vma=False)
