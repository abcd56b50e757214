"""Convolutions as matrix products, for the shapes at which that beats XLA's own on a CPU."""

import math

import jax
import jax.numpy as jnp
from jax import Array, lax

from gaitjax.layers.cpu import winograd
from gaitjax.layers.native_conv import Window, native


def beats_xla(x: Array, kernel: Array, window: Window) -> bool:
    """XLA is slow with one input channel, and at the gradients of strided, 3-D and pointwise kernels."""
    in_time, in_space = kernel.shape[0] > 1, kernel.shape[1] > 1
    if x.shape[-1] == 1 or max(window.strides) > 1 or in_time == in_space:
        return True
    return x.shape[-1] >= 64 and _suits_winograd(x, kernel, window)


def forward(x: Array, kernel: Array, window: Window) -> Array:
    """[n, S, H, W, C] * [t, h, w, C, K] -> [n, S', H', W', K]."""
    if _suits_winograd(x, kernel, window):
        return winograd.forward(x, kernel)
    return (_direct if x.shape[-1] == 1 else native)(x, kernel, window)


def gradients(x: Array, kernel: Array, gradient: Array, window: Window) -> tuple[Array, Array]:
    """The gradients of `x` and `kernel`, given that of the output."""
    if _suits_winograd(x, kernel, window):
        return winograd.gradients(x, kernel, gradient)
    return jax.vjp(lambda x, kernel: _direct(x, kernel, window), x, kernel)[1](gradient)


def _suits_winograd(x: Array, kernel: Array, window: Window) -> bool:
    return (
        kernel.shape[1:3] == (3, 3)
        and window == Window((1, 1, 1), (kernel.shape[0] // 2, 1, 1))
        and x.shape[-1] > 1
        and math.prod(x.shape[:-1]) >= 512  # Fewer pixels do not repay transforming the kernel.
        and x.dtype.itemsize >= 4  # The transforms amplify rounding.
    )


def _direct(x: Array, kernel: Array, window: Window) -> Array:
    patches, positions = _patches(x, kernel.shape[:3], window)
    return (patches @ kernel.reshape(-1, kernel.shape[-1])).reshape(*positions, -1)


def _patches(x: Array, sizes: tuple[int, ...], window: Window) -> tuple[Array, tuple[int, ...]]:
    """What each output position sees, [positions, t·h·w·C], and the positions' shape (n, S', H', W')."""
    taps = [x]
    for axis, (size, stride, pad) in enumerate(zip(sizes, *window, strict=True), start=1):
        taps = [shifted for tap in taps for shifted in _shifts(tap, axis, size, stride, pad)]
    if x.shape[-1] == 1:  # Interleaving single values is slow.
        return jnp.stack([tap.reshape(-1) for tap in taps]).T, taps[0].shape[:-1]
    return jnp.concatenate(taps, axis=-1).reshape(-1, len(taps) * x.shape[-1]), taps[0].shape[:-1]


def _shifts(x: Array, axis: int, size: int, stride: int, pad: int) -> list[Array]:
    """What each of a kernel's `size` taps sees along one axis. Strided slices would have slow gradients."""
    outputs = (x.shape[axis] + 2 * pad - size) // stride + 1
    groups = outputs + (size - 1) // stride
    padding = [(0, 0, 0)] * x.ndim
    padding[axis] = (pad, groups * stride - x.shape[axis] - pad, 0)
    grouped = lax.pad(x, x.dtype.type(0), padding).reshape(
        *x.shape[:axis], groups, stride, *x.shape[axis + 1 :]
    )
    phases = jnp.unstack(grouped, axis=axis + 1)
    return [
        lax.slice_in_dim(phases[tap % stride], tap // stride, tap // stride + outputs, axis=axis)
        for tap in range(size)
    ]
