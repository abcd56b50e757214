"""Batch normalisation with PyTorch's conventions."""

from collections.abc import Callable

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array, lax

from gaitjax.layers.linear import at_least_float32
from gaitjax.layers.maxima import at_least

MOMENTUM = 0.9
EPSILON = 1e-5


def near_one(key: Array, shape: tuple[int, ...]) -> Array:
    return 1 + 0.02 * jax.random.normal(key, shape, jnp.float32)


class BatchNorm(nn.Module):
    """Uses the global batch's statistics while `batch_stats` is mutable, and the running ones otherwise.

    A layer that has an entry in the `frozen` collection always uses the running ones. Unlike Flax's layer,
    the running variance takes the unbiased estimate.
    """

    feature_axes: int = 1
    scale_init: Callable[..., Array] = near_one

    @nn.compact
    def __call__(self, x: Array) -> Array:
        """[..., *features] -> the same."""
        shape = x.shape[-self.feature_axes :]
        scale = self.param("scale", self.scale_init, shape)
        bias = self.param("bias", nn.initializers.zeros, shape)
        running_mean = self.variable("batch_stats", "mean", jnp.zeros, shape)
        running_variance = self.variable("batch_stats", "variance", jnp.ones, shape)
        mean, variance = running_mean.value, running_variance.value
        wide = at_least_float32(x)
        frozen = self.has_variable("frozen", "mean")
        if self.is_mutable_collection("batch_stats") and not self.is_initializing() and not frozen:
            axes = tuple(range(x.ndim - self.feature_axes))
            mean = wide.mean(axes)
            if x.ndim >= 4 and self.feature_axes == 1:  # A large map is read once for both moments.
                variance = at_least(jnp.square(wide).mean(axes) - jnp.square(mean), 0)
            else:  # Coordinates and embeddings can lie far from zero, where that form cancels.
                variance = jnp.square(wide - mean).mean(axes)
            count = x.size // scale.size
            unbiased = variance * (count / max(count - 1, 1))
            running_mean.value = MOMENTUM * running_mean.value + (1 - MOMENTUM) * mean
            running_variance.value = MOMENTUM * running_variance.value + (1 - MOMENTUM) * unbiased
        return ((wide - mean) * (scale * lax.rsqrt(variance + EPSILON)) + bias).astype(x.dtype)
