"""The skeleton encoder and the layers of the correction network, as ST-GCN or MS-G3D."""

from collections.abc import Callable
from typing import NamedTuple

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import DTypeLike

from gaitjax.layers.blocks import rematerialised
from gaitjax.layers.graph import GraphBlock, LinearNorm, Pieces
from gaitjax.layers.linear import at_least_float32
from gaitjax.layers.msg3d import MSG3DStage
from gaitjax.layers.norm import BatchNorm, near_one

TORCH_RULES = [
    ("input_norm", "data_bn"),
    (r"block(\d+)/edge_importance", r"edge_importance.\1"),
    *(
        (rf"block(\d+)/{ours}", rf"st_gcn_networks.\1.{theirs}")
        for ours, theirs in {
            "linear": "gcn.conv",
            "norm": "tcn.0",
            "temporal/conv": "tcn.2",
            "temporal/norm": "tcn.3",
            "shortcut/linear": "residual.0",
            "shortcut/norm": "residual.1",
        }.items()
    ),
]


class Graph(NamedTuple):
    links: np.ndarray  # [V, V]
    adjacency: np.ndarray  # [K, V, V]


class SkeletonEncoder(nn.Module):
    kind: str
    graph: Graph
    hidden_widths: tuple[int, ...]
    width: int
    stride: int  # In ST-GCN's fourth block, or its last if it has fewer; after MS-G3D's first stage.
    dtype: DTypeLike
    remat: bool

    @nn.compact
    def __call__(self, coordinates: Array) -> Array:
        """float32 [n, T, V, 2] -> [n, T / stride, V, width]."""
        x = BatchNorm(feature_axes=2, name="input_norm")(coordinates).astype(self.dtype)
        if self.kind == "msg3d":
            for index, width in enumerate(self.hidden_widths):
                x = rematerialised(MSG3DStage, self.remat)(self.graph.links, width, name=f"stage{index}")(x)
                x = x[:, :: self.stride] if index == 0 else x
            return nn.relu(LinearNorm(self.width, name="output")(x))
        block = rematerialised(GraphBlock, self.remat)
        for index, width in enumerate((*self.hidden_widths, self.width)):
            stride = self.stride if index == min(3, len(self.hidden_widths)) else 1
            x = block(self.graph.adjacency, width, self.dtype, stride, index > 0, name=f"block{index}")(x)
        return x


class SkeletonDecoder(nn.Module):
    """The correction network, one layer at a time so that two streams can exchange features in between."""

    kind: str
    graph: Graph
    hidden_widths: tuple[int, ...]
    signed: bool  # The authors' last ReLU makes every offset positive.
    dtype: DTypeLike
    remat: bool

    @property
    def depth(self) -> int:
        return len(self.hidden_widths) + 1

    @nn.compact
    def __call__(self, index: int, x: Pieces) -> Array:
        """[n, T, V, C] -> layer `index`'s features, or from the last layer float32 offsets [n, T, V, 2]."""
        name = f"block{index}"
        block = rematerialised(GraphBlock, self.remat)
        if index < len(self.hidden_widths):
            width = self.hidden_widths[index]
            if self.kind == "stgcn":
                return block(self.graph.adjacency, width, self.dtype, name=name)(x)
            if index == 0:
                return nn.relu(LinearNorm(width, name=name)(x)).astype(self.dtype)
            return rematerialised(MSG3DStage, self.remat)(self.graph.links, width, name=name)(x)

        # Signed offsets start at zero, so that they do not swamp a skeleton of height 2.
        scale_init: Callable[..., Array] = nn.initializers.zeros if self.signed else near_one
        x = at_least_float32(jnp.asarray(x))
        if self.kind == "stgcn":
            last = block(self.graph.adjacency, 2, x.dtype, 1, False, False, scale_init, name=name)
        else:
            last = LinearNorm(2, scale_init, name=name)
        return last(x) if self.signed else nn.relu(last(x))
