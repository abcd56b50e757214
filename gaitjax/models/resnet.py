"""The residual encoder that Origins, DeepGaitV2 and GaitBase share, and the latter two's backbone."""

import flax.linen as nn
from jax import Array

from gaitjax.layers.blocks import SPACE, ConvNorm, ResidualBlock, rematerialised
from gaitjax.layers.pooling import frame_mask, max_over_frames, strip_pool
from gaitjax.models.interface import Batch, Features


class ResNet(nn.Module):
    widths: tuple[int, ...]
    depths: tuple[int, ...]
    strides: tuple[int, ...]
    block: str
    first_block: str
    bottleneck_ratio: float = 1.0
    remat: bool = False

    @property
    def reach(self) -> int:
        """How many frames one output looks ahead and back."""
        per_block = {"2d": 0, "p3d": 1, "bottleneck3d": 1, "3d": 2}
        return per_block[self.first_block] * self.depths[0] + per_block[self.block] * sum(self.depths[1:])

    @nn.compact
    def __call__(self, silhouettes: Array, mask: Array | None) -> tuple[Array, Array | None]:
        """[n, S, 64, 44] -> maps [n, S, H, W, widths[-1]] and their mask [n, S]."""
        stem = rematerialised(ConvNorm, self.remat)(self.widths[0], SPACE, name="stem")
        x = nn.relu(stem(silhouettes[..., None]))
        block = rematerialised(ResidualBlock, self.remat)
        for stage, (width, depth) in enumerate(zip(self.widths, self.depths, strict=True)):
            kind = self.block if stage else self.first_block
            for index in range(depth):
                stride = 1 if index else self.strides[stage]
                x = block(kind, width, stride, self.bottleneck_ratio, name=f"stage{stage + 1}_{index}")(
                    x, mask
                )
        return x, mask


class Baseline(nn.Module):
    """DeepGaitV2 and GaitBase: the max over time, then horizontal strips."""

    encoder: nn.Module
    parts: int

    def __call__(self, batch: Batch) -> Features:
        mask = frame_mask(batch.silhouettes, batch.lengths)
        return Features(strip_pool(max_over_frames(self.encoder, batch.silhouettes, mask), self.parts))
