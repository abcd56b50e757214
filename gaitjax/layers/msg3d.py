"""One stage of MS-G3D (Liu et al., CVPR 2020), for GaitSTR's Table VII. Features are [n, T, V, C]."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from gaitjax.layers.graph import LinearNorm
from gaitjax.layers.linear import precision_for
from gaitjax.layers.maxima import largest
from gaitjax.layers.norm import BatchNorm

SCALES = 8
WINDOWS = (3, 5)
BRANCHES = 6


def hop_adjacency(links: np.ndarray) -> np.ndarray:
    """[V, V] -> [SCALES, V, V]: scale k links each node to itself and to those exactly k hops away."""
    within = np.stack([np.linalg.matrix_power(links, hops) > 0 for hops in range(SCALES)])
    exactly = np.diff(within, axis=0, prepend=False) | np.eye(len(links), dtype=bool)
    root_degree = np.sqrt(exactly.sum(axis=-1))
    return exactly / root_degree[:, :, None] / root_degree[:, None, :]


def neighbours_in_time(x: Array, size: int, dilation: int = 1) -> list[Array]:
    """`x` shifted to each position of a window centred on every frame."""
    reach = size // 2 * dilation
    padded = jnp.pad(x, [(0, 0), (reach, reach), (0, 0), (0, 0)])
    return [padded[:, start : start + x.shape[1]] for start in range(0, 2 * reach + 1, dilation)]


class MultiScaleGraphConv(nn.Module):
    links: np.ndarray
    width: int

    @nn.compact
    def __call__(self, x: Array) -> Array:
        scales = hop_adjacency(self.links)
        residual = self.param(
            "residual", lambda key: jax.random.uniform(key, scales.shape, jnp.float32, -1e-6, 1e-6)
        )
        y = jnp.einsum("kwv,ntvc->ntwkc", (scales + residual).astype(x.dtype), x, precision=precision_for(x))
        return nn.relu(LinearNorm(self.width)(y.reshape(*x.shape[:-1], SCALES * x.shape[-1])))


class SpaceTimeGraphConv(nn.Module):
    """A graph convolution over all the nodes of a window of frames, collapsed back to one frame."""

    links: np.ndarray
    width: int
    window: int

    @nn.compact
    def __call__(self, x: Array) -> Array:
        nodes = jnp.concatenate(neighbours_in_time(x, self.window), axis=2)
        y = MultiScaleGraphConv(np.tile(self.links, (self.window, self.window)), self.width)(nodes)
        return LinearNorm(self.width)(jnp.split(y, self.window, axis=2))


class MultiScaleTemporalConv(nn.Module):
    """Six branches (dilations 1 to 4, a max-pool and a 1×1) around an identity shortcut."""

    @nn.compact
    def __call__(self, x: Array) -> Array:
        width = x.shape[-1] // BRANCHES
        *dilated, pooled, pointwise = jnp.split(LinearNorm(x.shape[-1])(x), BRANCHES, axis=-1)
        branches = [
            LinearNorm(width)(neighbours_in_time(nn.relu(branch), 3, dilation))
            for dilation, branch in enumerate(dilated, start=1)
        ]
        branches.append(BatchNorm()(largest(jnp.stack(neighbours_in_time(nn.relu(pooled), 3)), 0)))
        return x + jnp.concatenate([*branches, pointwise], axis=-1)


class MSG3DStage(nn.Module):
    links: np.ndarray
    width: int

    @nn.compact
    def __call__(self, x: Array) -> Array:
        """[n, T, V, C] -> [n, T, V, width]."""
        factorised = MultiScaleGraphConv(self.links, self.width)(x)
        factorised = MultiScaleTemporalConv()(nn.relu(MultiScaleTemporalConv()(factorised)))
        unified = sum(SpaceTimeGraphConv(self.links, self.width, window)(x) for window in WINDOWS)
        return nn.relu(MultiScaleTemporalConv()(nn.relu(factorised + unified)))
