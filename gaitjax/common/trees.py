"""Nested dictionaries, such as configs and weights, and their flat form."""

import math
from typing import Any

Variables = dict[str, Any]  # Flax collections: {"params": {...}, "batch_stats": {...}}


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
    return sum(math.prod(leaf.shape) for leaf in flatten(variables["params"]).values())
