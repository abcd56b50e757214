"""Everything that, together with the weights, determines a model."""

import dataclasses
from typing import Any

import numpy as np

Variables = dict[str, Any]  # Flax collections: {"params": {...}, "batch_stats": {...}}


@dataclasses.dataclass(frozen=True)
class Architecture:
    model: dict[str, Any]  # The config's `model` section.
    classes: int
    joints: int = 0  # 17 or 18, or 0 for a model that reads no poses.


def flatten(tree: dict[str, Any], separator: str = "/") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        if isinstance(value, dict):
            flat |= {f"{key}{separator}{inner}": leaf for inner, leaf in flatten(value, separator).items()}
        else:
            flat[key] = value
    return flat


def nest(flat: dict[str, Any]) -> dict[str, Any]:
    tree: dict[str, Any] = {}
    for key, value in flat.items():
        *parents, name = key.split("/")
        branch = tree
        for parent in parents:
            branch = branch.setdefault(parent, {})
        branch[name] = value
    return tree


def count_parameters(variables: Variables) -> int:
    return sum(int(np.prod(leaf.shape)) for leaf in flatten(variables["params"]).values())
