"""Residual blocks over silhouette maps [n, S, H, W, C]."""

from typing import Any

import flax.linen as nn
from jax import Array

from gaitjax.layers.conv import Conv, Triple
from gaitjax.layers.norm import BatchNorm

POINT, SPACE, TIME, SPACE_TIME = (1, 1, 1), (1, 3, 3), (3, 1, 1), (3, 3, 3)


def rematerialised(module: type[nn.Module], enabled: bool) -> Any:
    """The same module, recomputed in the backward pass instead of stored."""
    return nn.remat(module) if enabled else module


class ConvNorm(nn.Module):
    features: int
    kernel: Triple
    stride: int = 1

    @nn.compact
    def __call__(self, x: Array, mask: Array | None = None) -> Array:
        x = Conv(self.features, self.kernel, (1, self.stride, self.stride), name="conv")(x, mask)
        return BatchNorm(name="norm")(x)


class ResidualBlock(nn.Module):
    """ReLU(branch + shortcut), with a `2d`, `3d`, `p3d` or `bottleneck3d` branch."""

    kind: str
    width: int
    stride: int
    bottleneck_ratio: float = 1.0

    @nn.compact
    def __call__(self, x: Array, mask: Array | None) -> Array:
        """[n, S, H, W, C] -> [n, S, H / stride, W / stride, width]."""
        if self.kind == "bottleneck3d":
            inner = max(1, round(self.width * self.bottleneck_ratio))
            y = nn.relu(ConvNorm(inner, POINT, name="first")(x))
            y = nn.relu(ConvNorm(inner, SPACE_TIME, self.stride, name="middle")(y, mask))
            y = ConvNorm(self.width, POINT, name="last")(y)
        else:
            kernel = SPACE_TIME if self.kind == "3d" else SPACE
            y = nn.relu(ConvNorm(self.width, kernel, self.stride, name="first")(x, mask))
            if self.kind == "p3d":
                y = nn.relu(y + ConvNorm(self.width, TIME, name="temporal")(y, mask))
            y = ConvNorm(self.width, kernel, name="last")(y, mask)
        if x.shape[2:] != y.shape[2:]:
            x = ConvNorm(self.width, POINT, self.stride, name="shortcut")(x)
        return nn.relu(y + x)
