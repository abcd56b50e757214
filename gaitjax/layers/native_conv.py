"""XLA's own convolution, which accelerators use throughout."""

from typing import NamedTuple

from jax import Array, lax

from gaitjax.layers.linear import precision_for


class Window(NamedTuple):
    """Strides and zero padding along (time, height, width)."""

    strides: tuple[int, ...]
    padding: tuple[int, ...]


def native(x: Array, kernel: Array, window: Window) -> Array:
    """XLA's convolution, in two dimensions where it can be: it picks slow kernels for some 3-D shapes."""
    n, frames, height, width, channels = x.shape
    strides, padding = window.strides, [(pad, pad) for pad in window.padding]

    def conv(x: Array, kernel: Array, axes: slice, letters: str) -> Array:
        numbers = (f"N{letters}C", f"{letters}IO", f"N{letters}C")
        return lax.conv_general_dilated(
            x, kernel, strides[axes], padding[axes], dimension_numbers=numbers, precision=precision_for(x)
        )

    if kernel.shape[0] == strides[0] == 1:
        y = conv(x.reshape(n * frames, height, width, channels), kernel[0], slice(1, 3), "HW")
        return y.reshape(n, frames, *y.shape[1:])
    if kernel.shape[1:3] == strides[1:] == (1, 1):
        y = conv(x.reshape(n, frames, height * width, channels), kernel[:, 0], slice(0, 2), "HW")
        return y.reshape(n, y.shape[1], height, width, y.shape[-1])
    return conv(x, kernel, slice(0, 3), "DHW")
