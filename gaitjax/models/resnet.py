"""The residual encoder that Origins, DeepGaitV2 and GaitBase share."""

import math
from collections.abc import Iterator

import flax.linen as nn
from jax import Array

from gaitjax.common.rules import require
from gaitjax.layers.blocks import SPACE, ConvNorm, ResidualBlock, rematerialised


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
        """[n, S, H, W] -> maps [n, S, H', W', widths[-1]] and their mask [n, S]."""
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

    def check(self, size: int, parts: int) -> None:
        """Refuse stages that do not fit together, or whose last map cannot be cut into `parts` strips."""
        require(
            len(self.widths) == len(self.depths) == len(self.strides),
            "model.encoder.widths, model.encoder.depths and model.encoder.strides need one entry per stage, "
            f"but are {self.widths}, {self.depths} and {self.strides}.",
        )
        rows = max(1, size // math.prod(self.strides))
        require(rows % parts == 0, f"model.parts must divide the last map's {rows} rows.")

    def unused_keys(self) -> Iterator[str]:
        if len(self.widths) == 1:
            yield "model.encoder.block"
        if "bottleneck3d" not in (self.first_block, self.block)[: len(self.widths)]:
            yield "model.encoder.bottleneck_ratio"

    def torch_rules(self, gaitbase: bool) -> list[tuple[str, str]]:
        """OpenGait has one class for GaitBase's encoder and another for DeepGaitV2's."""
        root = "Backbone.forward_block." if gaitbase else ""
        stem = ("conv1.conv", "bn1") if gaitbase else ("layer0.forward_block.0", "layer0.forward_block.1")
        rules = [("encoder/stem/conv", root + stem[0]), ("encoder/stem/norm", root + stem[1])]
        for stage in range(1, len(self.depths) + 1):
            kind = self.first_block if stage == 1 else self.block
            block = rf"{root}layer{stage}{'.forward_block' if kind == '2d' and not gaitbase else ''}.\1"
            layers = {"temporal": ("shortcut3d", "sbn"), "shortcut": ("downsample.0", "downsample.1")}
            for layer, number in (("first", 1), ("last", 2)):
                wrapped = (f"conv{number}.forward_block.0", f"conv{number}.forward_block.1")
                layers[layer] = wrapped if kind == "p3d" else (f"conv{number}", f"bn{number}")
            for layer, (conv, norm) in layers.items():
                rules.append((rf"encoder/stage{stage}_(\d+)/{layer}/conv", f"{block}.{conv}"))
                rules.append((rf"encoder/stage{stage}_(\d+)/{layer}/norm", f"{block}.{norm}"))
        return rules
