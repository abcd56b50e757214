"""GaitSTR: "Gait Recognition with Sequential Two-stream Refinement" (T-BIOM 2024), section 3.

GaitRef is this module without bones, and GaitMix is GaitRef without refinement.
"""

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import DTypeLike

from gaitjax.data.skeletons import Skeleton
from gaitjax.layers.graph import CrossModalAdapter, Pieces
from gaitjax.layers.linear import at_least_float32
from gaitjax.models.interface import Batch, Features
from gaitjax.models.skeleton_networks import Graph, SkeletonDecoder, SkeletonEncoder

SMOOTHING_WINDOWS = {"average": (1 / 3, 1 / 3, 1 / 3), "gaussian": (1 / 4, 1 / 2, 1 / 4)}
EXCHANGES = {
    "none": (),
    "bone_to_joint": (("bone", "joint"),),
    "joint_to_bone": (("joint", "bone"),),
    "both": (("joint", "bone"), ("bone", "joint")),
}


def smooth(joints: Array, window: tuple[float, float, float]) -> Array:
    """[n, T, V, 2], averaged over three frames with the ends repeated."""
    padded = jnp.concatenate([joints[:, :1], joints, joints[:, -1:]], axis=1)
    return window[0] * padded[:, :-2] + window[1] * joints + window[2] * padded[:, 2:]


def bones_of(joints: Array, skeleton: Skeleton) -> Array:
    """[n, T, V, 2] -> [n, T, B, 2]."""
    start, end = np.transpose(skeleton.edges)
    return joints[:, :, end] - joints[:, :, start]


def pool(features: Array) -> Array:
    """[n, T, V, C] -> float32 [n, 1, C]."""
    return at_least_float32(features).mean(axis=(1, 2))[:, None]


class GaitSTR(nn.Module):
    silhouette: nn.Module  # Any backbone.
    skeleton: Skeleton
    bones: bool = True
    refine: bool = True
    adapters: str = "both"
    fusion: str = "concat"
    smoothing: str = "none"
    encoder: str = "stgcn"
    decoder: str = "stgcn"
    encoder_widths: tuple[int, ...] = (64, 64, 64, 128, 128)
    decoder_widths: tuple[int, ...] = (128, 64, 64)
    msg3d_widths: tuple[int, ...] = (96, 192)
    encoder_stride: int = 1
    decoder_inputs: tuple[str, ...] = ("skeleton", "silhouette", "coordinates")
    signed_offsets: bool = True
    remat: bool = False

    @nn.compact
    def __call__(self, batch: Batch) -> Features:
        assert batch.joints is not None
        dtype = batch.silhouettes.dtype
        parts, losses = self.silhouette(batch)  # F_S

        raw = {"joint": batch.joints}
        if self.smoothing != "none":
            raw["joint"] = smooth(batch.joints, SMOOTHING_WINDOWS[self.smoothing])
        if self.bones:
            raw["bone"] = bones_of(raw["joint"], self.skeleton)
        encoders = {stream: self.make_encoder(stream, parts.shape[-1], dtype) for stream in raw}
        encoded = {stream: encoders[stream](raw[stream]) for stream in raw}  # F_J and F_B

        if self.refine:
            offsets = self.correct(raw, encoded, parts, dtype)
            refined = {stream: raw[stream] + offsets[stream] for stream in raw}  # Equations 1 and 2
            for stream in raw:
                self.sow("intermediates", f"refined_{stream}s", refined[stream])
            vectors = [pool(encoded["joint"]), *(pool(encoders[stream](refined[stream])) for stream in raw)]
        else:
            vectors = [pool(encoded[stream]) for stream in raw]

        if self.fusion == "padding":
            return Features(jnp.concatenate(jnp.broadcast_arrays(parts, *vectors), axis=-1), losses)
        return Features(jnp.concatenate([parts, *vectors], axis=1), losses)

    @nn.nowrap
    def correct(
        self, raw: dict[str, Array], encoded: dict[str, Array], parts: Array, dtype: DTypeLike
    ) -> dict[str, Array]:
        """The skeleton correction networks of Figure 3: offsets [n, T, V, 2] for each stream."""
        # One vector per sequence, which the first layer projects once and only then spreads over the nodes.
        silhouette = parts.reshape(parts.shape[0], 1, 1, parts.shape[1] * parts.shape[2]).astype(dtype)
        inputs: dict[str, Pieces] = {}
        for stream in raw:
            pieces = {"skeleton": encoded[stream], "silhouette": silhouette, "coordinates": raw[stream]}
            inputs[stream] = [piece for name, piece in pieces.items() if name in self.decoder_inputs]
        decoders = {stream: self.make_decoder(stream, dtype) for stream in raw}
        last = decoders["joint"].depth - 1
        for layer in range(last):
            hidden = {stream: decoders[stream](layer, inputs[stream]) for stream in raw}
            inputs = dict(hidden)
            for source, target in EXCHANGES[self.adapters] if self.bones else ():  # Equation 3
                adapter = CrossModalAdapter(raw[target].shape[2], name=f"{source}_to_{target}{layer}")
                inputs[target] = hidden[target] + adapter(hidden[source])
        return {stream: decoders[stream](last, inputs[stream]) for stream in raw}

    @nn.nowrap
    def graph(self, stream: str) -> Graph:
        if stream == "joint":
            return Graph(self.skeleton.joint_links(), self.skeleton.joint_adjacency())
        return Graph(self.skeleton.bone_links(), self.skeleton.bone_adjacency())

    @nn.nowrap
    def make_encoder(self, stream: str, width: int, dtype: DTypeLike) -> SkeletonEncoder:
        hidden = self.encoder_widths if self.encoder == "stgcn" else self.msg3d_widths
        graph, name = self.graph(stream), f"{stream}_encoder"
        return SkeletonEncoder(
            self.encoder, graph, hidden, width, self.encoder_stride, dtype, self.remat, name=name
        )

    @nn.nowrap
    def make_decoder(self, stream: str, dtype: DTypeLike) -> SkeletonDecoder:
        hidden = self.decoder_widths if self.decoder == "stgcn" else self.msg3d_widths[:1] * 2
        graph, name = self.graph(stream), f"{stream}_decoder"
        return SkeletonDecoder(self.decoder, graph, hidden, self.signed_offsets, dtype, self.remat, name=name)
