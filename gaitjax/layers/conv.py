"""The one convolution layer. It owns every platform-specific path."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from gaitjax.layers.cpu import products
from gaitjax.layers.cpu.conv import convolve
from gaitjax.layers.native_conv import Window, native
from gaitjax.runtime import devices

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
        tuned = devices.tracing_for_cpu() and not shapes_only and products.beats_xla(x, kernel, window)
        y = (convolve if tuned else native)(x, kernel, window)
        if self.use_bias:
            y += self.param("bias", nn.initializers.zeros, (self.features,)).astype(y.dtype)
        return y
