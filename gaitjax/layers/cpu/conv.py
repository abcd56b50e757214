"""The CPU's convolution, with gradients of its own, run on each device's share of the batch."""

import functools
from collections.abc import Callable
from typing import Any

import jax
from jax import Array
from jax.sharding import PartitionSpec

from gaitjax.layers.cpu import products
from gaitjax.layers.native_conv import Window


@functools.partial(jax.custom_vjp, nondiff_argnums=(2,))
def convolve(x: Array, kernel: Array, window: Window) -> Array:
    """[n, S, H, W, C] * [t, h, w, C, K] -> [n, S', H', W', K]."""
    return _forward(x, kernel, window)


@functools.partial(jax.jit, static_argnames="window")
def _forward(x: Array, kernel: Array, window: Window) -> Array:
    return _per_device(lambda kernel, x: products.forward(x, kernel, window))(kernel, x)


@functools.partial(jax.jit, static_argnums=0)
def _backward(window: Window, inputs: tuple[Array, Array], gradient: Array) -> tuple[Array, Array]:
    def gradients(kernel: Array, maps: tuple[Array, Array]) -> tuple[Array, Array]:
        x_gradient, kernel_gradient = products.gradients(maps[0], kernel, maps[1], window)
        return x_gradient, kernel_gradient[None]

    x, kernel = inputs
    x_gradient, kernel_gradient_by_device = _per_device(gradients)(kernel, (x, gradient))
    return x_gradient, kernel_gradient_by_device.sum(0)


convolve.defvjp(lambda x, kernel, window: (_forward(x, kernel, window), (x, kernel)), _backward)


def _per_device(function: Callable[[Array, Any], Any]) -> Callable[[Array, Any], Any]:
    """Run `function(kernel, maps)` on each device's share. A loop across devices would gather the batch."""
    mesh = jax.sharding.get_abstract_mesh()
    if mesh.size <= 1:
        return function
    whole, by_batch = PartitionSpec(), PartitionSpec(mesh.axis_names)
    return jax.shard_map(function, in_specs=(whole, by_batch), out_specs=by_batch, check_vma=False)
