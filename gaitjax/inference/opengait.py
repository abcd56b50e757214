"""Checkpoints of OpenGait, GaitRef and GaitSTR in, gaitjax's variables out."""

import hashlib
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from gaitjax.common.errors import UserError, some
from gaitjax.common.trees import flatten, nest
from gaitjax.config import Config
from gaitjax.data import skeletons
from gaitjax.inference.torch_file import Entries, other_architecture, read_checkpoint
from gaitjax.models.architecture import Architecture
from gaitjax.models.build import variable_shapes
from gaitjax.workdir.model_file import StoredModel, silhouette_model

LEAVES = {
    "kernel": "weight",
    "scale": "weight",
    "bias": "bias",
    "mean": "running_mean",
    "variance": "running_var",
}
NETWORKS = {
    "joint_encoder": "network",
    "bone_encoder": "bone_network",
    "joint_decoder": "denetwork",
    "bone_decoder": "bone_denetwork",
}
ALIASES = {"combine_denetwork.rev_model1.": "denetwork.", "combine_denetwork.rev_model2.": "bone_denetwork."}
CLASSIFIERS = {"cosine": "BNNecks.fc_bin", "linear": "Head1.fc_bin"}


def import_checkpoint(path: Path, config: Config) -> StoredModel:
    entries, iteration = read_checkpoint(path)
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    return convert(
        entries, config, {"config": config.name, "step": iteration, "imported": path.name, "sha256": digest}
    )


def convert(entries: Entries, config: Config, provenance: dict[str, Any]) -> StoredModel:
    """Every entry must find its place in the config's model, and every place its entry."""
    entries = _without_aliases({key: value for key, value in entries.items() if "num_batches" not in key})
    if other := other_architecture(entries):
        raise UserError(
            f"The checkpoint holds {other}, which gaitjax does not have, so no --config fits it. "
            "Import reads DeepGaitV2, GaitBase, the three-stage GaitGL, GaitMix, GaitRef and GaitSTR."
        )
    model = config.model.to_dict()
    if silhouette_model(model) not in ("baseline", "gaitgl"):
        raise UserError(
            f"{config.name} has no PyTorch form. Import reads DeepGaitV2, GaitBase and the GaitGL family."
        )
    classifier = entries.get(CLASSIFIERS[model["head"]["name"]], np.zeros(1))
    joints = entries.get("network.A", np.zeros(17)).shape[-1] if model["name"] == "gaitstr" else 0
    architecture = Architecture(model, classifier.shape[-1], joints if joints in (0, 18) else 17)

    shapes = flatten(variable_shapes(architecture))
    keys = torch_keys(architecture, shapes, gaitbase=any(key.startswith("Backbone.") for key in entries))
    graphs = {
        key: graph
        for key, graph in _graphs(architecture).items()
        if any(k.startswith(key[:-1]) for k in keys.values())
    }
    arrays = {
        name: _rearrange(entries[key], key, shapes[name].shape)
        for name, key in keys.items()
        if key in entries
    }
    expected = {*keys.values(), *graphs}
    problems = {
        "missing": sorted(expected - entries.keys()),
        "not in the model": sorted(entries.keys() - expected),
        "misshapen": [
            f"{keys[name]} {entries[keys[name]].shape}"
            for name, array in arrays.items()
            if array.shape != shapes[name].shape
        ],
        "another graph": [
            key
            for key, graph in graphs.items()
            if key in entries and (entries[key].shape != graph.shape or not np.allclose(entries[key], graph))
        ],
        "not finite": [key for key, value in entries.items() if not np.isfinite(value).all()],
    }
    if any(problems.values()):
        found = "; ".join(f"{problem}: {some(names, 8)}" for problem, names in problems.items() if names)
        raise UserError(
            f"The checkpoint does not fit {config.name} ({found}). "
            "Name the --config that it was trained with, "
            "with --config.model.* overrides if its sizes differ."
        )
    alignment = "area" if config.data.name == "ccpg" else "bicubic"
    return StoredModel(architecture, nest(arrays), alignment, provenance)


def torch_keys(architecture: Architecture, names: Mapping[str, Any], gaitbase: bool) -> dict[str, str]:
    """The checkpoint key of each flat variable name."""
    rules = _rules(architecture.model, gaitbase)
    keys = {}
    for name in names:
        key = re.sub(r"^\w+/(backbone/(silhouette/)?)?", "", name)
        key = re.sub(r"(kernel|scale|bias|mean|variance)$", lambda leaf: LEAVES[leaf[1]], key)
        for pattern, replacement in rules:
            key = re.sub(pattern, replacement, key)
        keys[name] = key.replace("/", ".")
    return keys


def _rules(model: dict[str, Any], gaitbase: bool) -> list[tuple[str, str]]:
    """Substitutions that, applied in order, turn our names into theirs."""
    cosine = model["head"]["name"] == "cosine"
    rules = [
        ("head/embed/weight", "FCs.fc_bin" if cosine else "Head0.fc_bin"),
        ("head/classifier", CLASSIFIERS[model["head"]["name"]]),
        ("head/norm", "BNNecks.bn1d" if cosine else "Bn"),
        # GaitGL
        ("encoder/stem/spatial", "conv3d.0.conv3d"),
        ("encoder/stem/temporal", "LTA.0.conv3d"),
        (r"encoder/([AB]\d)/(global|local)", r"GLConv\1.\2_conv3d.conv3d"),
        ("gem_power", "HPP.p"),
        # Skeleton networks
        *((f"^{ours}/", f"{theirs}/") for ours, theirs in NETWORKS.items()),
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
    for index, layer in enumerate(["first/linear", "first/norm", "last/linear", "last/norm"]):
        adapter = r"st_gcn_networks.\1.extra_info_residual"
        rules.append((rf"joint_to_bone(\d+)/{layer}", f"denetwork.{adapter}.{index + 1}"))
        rules.append((rf"bone_to_joint(\d+)/{layer}", f"bone_denetwork.{adapter}.{index}"))
    return rules + _resnet_rules(model["encoder"], gaitbase)


def _resnet_rules(encoder: dict[str, Any], gaitbase: bool) -> list[tuple[str, str]]:
    root = "Backbone.forward_block." if gaitbase else ""
    stem = ("conv1.conv", "bn1") if gaitbase else ("layer0.forward_block.0", "layer0.forward_block.1")
    rules = [("encoder/stem/conv", root + stem[0]), ("encoder/stem/norm", root + stem[1])]
    for stage in range(1, len(encoder["depths"]) + 1):
        kind = encoder["first_block"] if stage == 1 else encoder["block"]
        block = rf"{root}layer{stage}{'.forward_block' if kind == '2d' and not gaitbase else ''}.\1"
        layers = {"temporal": ("shortcut3d", "sbn"), "shortcut": ("downsample.0", "downsample.1")}
        for layer, number in (("first", 1), ("last", 2)):
            wrapped = (f"conv{number}.forward_block.0", f"conv{number}.forward_block.1")
            layers[layer] = wrapped if kind == "p3d" else (f"conv{number}", f"bn{number}")
        for layer, (conv, norm) in layers.items():
            rules.append((rf"encoder/stage{stage}_(\d+)/{layer}/conv", f"{block}.{conv}"))
            rules.append((rf"encoder/stage{stage}_(\d+)/{layer}/norm", f"{block}.{norm}"))
    return rules


def _rearrange(value: np.ndarray, key: str, shape: tuple[int, ...]) -> np.ndarray:
    """PyTorch's layout to ours. An array that does not fit comes back in a shape that shows it."""
    if value.ndim == 1 and len(shape) == 2 and value.size == np.prod(shape):
        return value.reshape(shape[::-1]).T if key.startswith("BNNecks") else value.reshape(shape)
    if value.ndim < 4:
        return value
    kernel = np.moveaxis(value, (0, 1), (-1, -2))  # [*window, in, out]
    if len(shape) == 2:
        return kernel.reshape(-1, kernel.shape[-1])
    if kernel.ndim == 4:
        return kernel[:, :, None] if "tcn" in key else kernel[None]
    return kernel


def _graphs(architecture: Architecture) -> Entries:
    if not architecture.joints:
        return {}
    skeleton = skeletons.BY_JOINT_COUNT[architecture.joints]
    return {
        f"{network}.A": skeleton.bone_adjacency() if "bone" in network else skeleton.joint_adjacency()
        for network in NETWORKS.values()
    }


def _without_aliases(entries: Entries) -> Entries:
    kept = dict(entries)
    for alias, original in ALIASES.items():
        for key in [key for key in entries if key.startswith(alias)]:
            twin = original + key.removeprefix(alias)
            if twin in entries and not np.array_equal(entries[key], entries[twin], equal_nan=True):
                raise UserError(f"The checkpoint's {key} should be a second name of {twin}, but they differ.")
            del kept[key]
    return kept
