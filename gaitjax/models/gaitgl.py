"""GaitGL (Lin et al., ICCV 2021), which is GaitSTR's silhouette encoder on CASIA-B."""

from collections.abc import Collection

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from gaitjax.common.rules import require
from gaitjax.layers.blocks import SPACE_TIME, TIME, rematerialised
from gaitjax.layers.conv import Conv
from gaitjax.layers.linear import at_least_float32
from gaitjax.layers.maxima import at_least
from gaitjax.layers.pooling import frame_mask, max_over_frames
from gaitjax.models.interface import Batch, Features, TorchForm

STRIPS = 8


class GlobalLocalConv(nn.Module):
    """One convolution of the whole map, and one of each horizontal strip by itself."""

    width: int
    stacked: bool = False

    @nn.compact
    def __call__(self, x: Array, mask: Array | None) -> Array:
        """[n, S, H, W, C] -> [n, S, H, W, width], or twice as high when `stacked`."""
        n, frames, height, width, channels = x.shape
        whole = Conv(self.width, SPACE_TIME, name="global")(x, mask)
        strips = x.reshape(n, frames, STRIPS, height // STRIPS, width, channels).swapaxes(1, 2)
        strips = strips.reshape(n * STRIPS, *strips.shape[2:])
        strip_mask = None if mask is None else jnp.repeat(mask, STRIPS, axis=0)
        local = Conv(self.width, SPACE_TIME, name="local")(strips, strip_mask)
        local = local.reshape(n, STRIPS, *local.shape[1:]).swapaxes(1, 2).reshape(whole.shape)
        whole, local = nn.leaky_relu(whole), nn.leaky_relu(local)
        return jnp.concatenate([whole, local], axis=2) if self.stacked else whole + local


class LocalTemporalAggregation(nn.Module):
    """The stem, then three frames merged into one."""

    width: int

    @nn.compact
    def __call__(self, silhouettes: Array, mask: Array | None) -> Array:
        """[n, S, H, W] -> [n, S // 3, H, W, width]."""
        x = nn.leaky_relu(Conv(self.width, SPACE_TIME, name="spatial")(silhouettes[..., None], mask))
        return nn.leaky_relu(Conv(self.width, TIME, (3, 1, 1), padded=False, name="temporal")(x))


class GaitGLEncoder(nn.Module):
    widths: tuple[int, ...]
    remat: bool = False

    @property
    def reach(self) -> int:
        """One frame for the stem and three for each later layer, rounded up to the temporal stride."""
        return 12

    @nn.compact
    def __call__(self, silhouettes: Array, mask: Array | None) -> tuple[Array, Array | None]:
        """[n, S, H, W] -> maps [n, S // 3, H, W / 2, widths[2]] and their mask."""
        x = rematerialised(LocalTemporalAggregation, self.remat)(self.widths[0], name="stem")(
            silhouettes, mask
        )
        if mask is not None:
            mask = mask[:, : 3 * x.shape[1]].reshape(*x.shape[:2], 3).all(axis=-1)
        layer = rematerialised(GlobalLocalConv, self.remat)
        x = layer(self.widths[1], name="A0")(x, mask)
        n, frames, height, width, channels = x.shape
        x = first_max(first_max(x.reshape(n, frames, height // 2, 2, width // 2, 2, channels), 5), 3)
        x = layer(self.widths[2], name="A1")(x, mask)
        return layer(self.widths[2], stacked=True, name="B2")(x, mask), mask


def first_max(x: Array, axis: int) -> Array:
    """The larger of a pair. A tie sends the gradient to the first, as PyTorch's max-pool does."""
    first, second = jnp.unstack(x, axis=axis)
    return jnp.where(first >= second, first, second)


def repeat_short_clips(silhouettes: Array, lengths: Array) -> tuple[Array, Array]:
    """One frame is played three times and two frames twice, so that the stride of 3 leaves something."""
    frames = jnp.arange(jax.core.max_dim(silhouettes.shape[1], 4)) % lengths[:, None]
    repeated = jax.vmap(lambda clip, order: clip[order])(silhouettes, frames)
    return repeated, jnp.where(lengths < 3, lengths + 2, lengths)


class GaitGL(nn.Module):
    stage_widths: tuple[int, ...]
    remat: bool

    @nn.compact
    def __call__(self, batch: Batch) -> Features:
        silhouettes, lengths = batch.silhouettes, batch.lengths
        if lengths is None and silhouettes.shape[1] < 3:
            lengths = jnp.full(len(silhouettes), silhouettes.shape[1])
        if lengths is not None:
            silhouettes, lengths = repeat_short_clips(silhouettes, lengths)
        encoder = GaitGLEncoder(self.stage_widths, self.remat, name="encoder")
        maps = at_least_float32(max_over_frames(encoder, silhouettes, frame_mask(silhouettes, lengths)))
        # Generalised mean over the width, taken in logarithms so that no power under- or overflows.
        power = self.param("gem_power", nn.initializers.constant(6.5), (1,))
        log_mean = nn.logsumexp(power * jnp.log(at_least(maps, 1e-6)), axis=2) - jnp.log(maps.shape[2])
        return Features(jnp.exp(log_mean / power))

    def check(self) -> None:
        require(len(self.stage_widths) == 3, "model.encoder.widths needs three entries for GaitGL.")

    def torch_form(self, keys: Collection[str]) -> TorchForm:
        return TorchForm([
            ("encoder/stem/spatial", "conv3d.0.conv3d"),
            ("encoder/stem/temporal", "LTA.0.conv3d"),
            (r"encoder/([AB]\d)/(global|local)", r"GLConv\1.\2_conv3d.conv3d"),
            ("gem_power", "HPP.p"),
        ])  # fmt: skip
