"""Pooling over frames and over horizontal strips."""

from collections.abc import Callable
from typing import cast

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array, lax

from gaitjax.layers.linear import at_least_float32
from gaitjax.layers.maxima import largest

WINDOW = 384  # Frames encoded at once when a sequence is longer than two windows.


def frame_mask(silhouettes: Array, lengths: Array | None) -> Array | None:
    """[n, S]: which frames are real. Training clips are whole and need none."""
    return None if lengths is None else jnp.arange(silhouettes.shape[1]) < lengths[:, None]


def temporal_max(x: Array, mask: Array | None) -> Array:
    """[n, S, ...] -> [n, ...]."""
    if mask is not None:
        x = jnp.where(jnp.expand_dims(mask, range(2, x.ndim)), x, -jnp.inf)
    return largest(x, 1)


def temporal_mean(x: Array, mask: Array | None) -> Array:
    """[n, S, ...] -> [n, ...]."""
    return x.mean(axis=1, where=None if mask is None else jnp.expand_dims(mask, range(2, x.ndim)))


def strip_pool(maps: Array, parts: int) -> Array:
    """Mean + max of each horizontal strip: [..., H, W, C] -> float32 [..., parts, C]."""
    *leading, height, width, channels = maps.shape
    strips = maps.reshape(*leading, parts, height * width // parts, channels)
    return at_least_float32(strips).mean(-2) + at_least_float32(largest(strips, -2))


def max_over_frames(encoder: nn.Module, silhouettes: Array, mask: Array | None) -> Array:
    """[n, S, H, W] -> [n, H', W', C]: the temporal max of the encoder's maps."""
    maxima = encode(encoder, silhouettes, mask, lambda maps, mask: temporal_max(maps, mask)[:, None])
    return largest(maxima, 1)


def encode(
    encoder: nn.Module,
    silhouettes: Array,
    mask: Array | None,
    shrink: Callable[[Array, Array | None], Array],
) -> Array:
    """`shrink(*encoder(silhouettes, mask))`, in bounded memory however long the sequence.

    A long sequence goes through in windows that overlap by `encoder.reach`, the number of frames that
    one output looks ahead and back, and the shrunk windows are joined along time.
    """
    n, frames = silhouettes.shape[:2]
    if mask is None or jax.export.is_symbolic_dim(frames) or frames <= 2 * WINDOW:
        return shrink(*encoder(silhouettes, mask))
    module, variables = encoder.unbind()
    reach = module.reach
    padding = [(0, 0), (reach, reach + -frames % WINDOW)]
    padded = jnp.pad(silhouettes, [*padding, (0, 0), (0, 0)]), jnp.pad(mask, padding)

    def encode_window(start: Array) -> Array:
        window = [lax.dynamic_slice_in_dim(x, start, WINDOW + 2 * reach, axis=1) for x in padded]
        maps, map_mask = cast(tuple[Array, Array], module.apply(variables, *window))
        stride = (WINDOW + 2 * reach) // map_mask.shape[1]
        core = slice(reach // stride, (reach + WINDOW) // stride)
        return shrink(maps[:, core], map_mask[:, core])

    windows = lax.map(encode_window, jnp.arange(0, frames, WINDOW))
    return jnp.moveaxis(windows, 0, 1).reshape(n, -1, *windows.shape[3:])[:, :frames]
