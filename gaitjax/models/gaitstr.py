"""GaitSTR: "Gait Recognition with Sequential Two-stream Refinement" (T-BIOM 2024), section 3.

GaitRef is this module without bones, and GaitMix is GaitRef without refinement.
"""

from collections.abc import Collection, Iterator
from typing import ClassVar

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import DTypeLike

from gaitjax.common.rules import POSITIVE, Rule, each, one_of, require, whole
from gaitjax.data.skeletons import Skeleton
from gaitjax.layers.graph import CrossModalAdapter, Pieces
from gaitjax.layers.linear import at_least_float32
from gaitjax.models.interface import Batch, Features, Plot, TorchForm
from gaitjax.models.skeleton_networks import TORCH_RULES, Graph, SkeletonDecoder, SkeletonEncoder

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
    silhouette: nn.Module  # Any other model.
    skeleton: Skeleton
    normalized_poses: bool
    remat: bool
    bones: bool = True
    refine: bool = True
    adapters: str = "both"
    fusion: str = "concat"
    smoothing: str = "none"
    encoder: str = "stgcn"
    decoder: str = "stgcn"
    encoder_widths: tuple[int, ...] = (64, 64, 64, 128, 128)  # A last block has the silhouette's width.
    decoder_widths: tuple[int, ...] = (128, 64, 64)
    msg3d_widths: tuple[int, ...] = (96, 192)
    encoder_stride: int = 1  # In time.
    decoder_inputs: tuple[str, ...] = ("skeleton", "silhouette", "coordinates")  # F_J, F_S and J
    signed_offsets: bool = True
    offset_scale: float = 0.02  # For normalised poses.

    reads: ClassVar = ("silhouettes", "joints")
    branches: ClassVar = {"silhouette": "baseline"}
    plots: ClassVar = {"refined_joints": Plot("skeleton", "Raw and refined skeletons")}
    ranges: ClassVar = {
        "adapters": one_of(*EXCHANGES),
        "fusion": one_of("concat", "padding"),
        "smoothing": one_of("none", *SMOOTHING_WINDOWS),
        "encoder decoder": one_of("stgcn", "msg3d"),
        "encoder_widths decoder_widths": each(whole(1)),
        "msg3d_widths": each(
            Rule(lambda width: whole(1).allows(width) and width % 6 == 0, "a multiple of 6")
        ),
        "encoder_stride": whole(1),
        "offset_scale": POSITIVE,
        "decoder_inputs": each(one_of("skeleton", "silhouette", "coordinates")),
    }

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
            # The authors' offsets are in pixels of a body about 100 high, and a normalised body is 2 high.
            scale = self.offset_scale if self.normalized_poses else 1
            refined = {stream: raw[stream] + scale * offsets[stream] for stream in raw}  # Equations 1 and 2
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

    def check(self) -> None:
        if self.refine:
            require(self.encoder_stride == 1, "model.gaitstr.refine needs model.gaitstr.encoder_stride=1.")
            require(
                set(self.decoder_inputs) != {"silhouette"},
                "model.gaitstr.decoder_inputs needs skeleton or coordinates, to tell the nodes apart.",
            )

    def unused_keys(self) -> Iterator[str]:
        in_use = {
            "decoder decoder_inputs signed_offsets": self.refine,
            "offset_scale": self.refine and self.normalized_poses,
            "adapters": self.refine and self.bones,
            "encoder_widths": self.encoder == "stgcn",
            "decoder_widths": self.refine and self.decoder == "stgcn",
            "msg3d_widths": self.encoder == "msg3d" or (self.refine and self.decoder == "msg3d"),
        }
        return (f"model.gaitstr.{key}" for keys, used in in_use.items() if not used for key in keys.split())

    def torch_form(self, keys: Collection[str]) -> TorchForm | None:
        if not hasattr(self.silhouette, "torch_form"):
            return None
        rules, graphs = [("^silhouette/", ""), *self.silhouette.torch_form(keys).rules], {}
        for stream, prefix in (("joint", ""), ("bone", "bone_"))[: 1 + self.bones]:
            for ours, theirs in (("encoder", "network"), ("decoder", "denetwork"))[: 1 + self.refine]:
                rules.append((f"^{stream}_{ours}/", f"{prefix}{theirs}/"))
                graphs[f"{prefix}{theirs}.A"] = self.graph(stream).adjacency
        for index, layer in enumerate(["first/linear", "first/norm", "last/linear", "last/norm"]):
            adapter = r"st_gcn_networks.\1.extra_info_residual"
            rules.append((rf"joint_to_bone(\d+)/{layer}", f"denetwork.{adapter}.{index + 1}"))
            rules.append((rf"bone_to_joint(\d+)/{layer}", f"bone_denetwork.{adapter}.{index}"))
        aliases = {
            "combine_denetwork.rev_model1.": "denetwork.",
            "combine_denetwork.rev_model2.": "bone_denetwork.",
        }
        return TorchForm([*rules, *TORCH_RULES], graphs, aliases)
