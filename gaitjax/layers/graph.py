"""ST-GCN blocks and the cross-modal adapter, over skeleton features [n, T, V, C]."""

from collections.abc import Callable, Sequence

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import DTypeLike

from gaitjax.layers.conv import Conv
from gaitjax.layers.linear import Linear, precision_for
from gaitjax.layers.norm import BatchNorm, near_one

Pieces = Array | Sequence[Array]  # An array, or the pieces of a concatenation as `Linear` takes them.


class LinearNorm(nn.Module):
    features: int
    scale_init: Callable[..., Array] = near_one

    @nn.compact
    def __call__(self, x: Pieces) -> Array:
        return BatchNorm(scale_init=self.scale_init, name="norm")(Linear(self.features, name="linear")(x))


class TemporalConvNorm(nn.Module):
    features: int
    size: int
    stride: int = 1
    scale_init: Callable[..., Array] = near_one

    @nn.compact
    def __call__(self, x: Array) -> Array:
        conv = Conv(self.features, (self.size, 1, 1), (self.stride, 1, 1), use_bias=True, name="conv")
        return BatchNorm(scale_init=self.scale_init, name="norm")(conv(x[:, :, :, None])[:, :, :, 0])


class GraphBlock(nn.Module):
    """A graph convolution over `adjacency` [K, V, V], then a temporal one over 9 frames."""

    adjacency: np.ndarray
    width: int
    dtype: DTypeLike
    stride: int = 1
    shortcut: bool = True
    activation: bool = True
    scale_init: Callable[..., Array] = near_one

    @nn.compact
    def __call__(self, x: Pieces) -> Array:
        """[n, T, V, C] -> [n, T / stride, V, width]."""
        importance = self.param("edge_importance", nn.initializers.ones, self.adjacency.shape)
        y = Linear(len(self.adjacency) * self.width, name="linear")(x)
        y = y.reshape(*y.shape[:-1], len(self.adjacency), self.width)
        edges = (self.adjacency * importance).astype(y.dtype)
        y = jnp.einsum("ntvkc,kvw->ntwc", y, edges, precision=precision_for(y))
        y = nn.relu(BatchNorm(name="norm")(y)).astype(self.dtype)
        y = TemporalConvNorm(self.width, 9, self.stride, self.scale_init, name="temporal")(y)
        if self.shortcut:
            if isinstance(x, Sequence):
                x = LinearNorm(self.width, name="shortcut")(x)
            elif self.stride > 1 or x.shape[-1] != self.width:
                x = LinearNorm(self.width, name="shortcut")(x[:, :: self.stride])
            y += x.astype(y.dtype)
        return nn.relu(y) if self.activation else y


class CrossModalAdapter(nn.Module):
    """Carries features to a stream with one node more or fewer. Nodes pair by index, not by anatomy."""

    nodes: int

    @nn.compact
    def __call__(self, x: Array) -> Array:
        """[n, T, nodes ± 1, C] -> [n, T, nodes, C]."""
        width = x.shape[-1]
        if x.shape[2] < self.nodes:
            pieces = [jnp.pad(x, [(0, 0), (0, 0), (0, 1), (0, 0)])]
        else:
            pieces = [x[:, :, :-1], x[:, :, 1:]]
        return LinearNorm(width, name="last")(LinearNorm(max(1, width // 2), name="first")(pieces))
