"""Older formats, brought up to date on reading, so that a stored model keeps its embeddings."""

import copy
from typing import Any


def model(description: dict[str, Any], version: int) -> dict[str, Any]:
    """The description in a `model.npz` or a checkpoint of that format version."""
    description = copy.deepcopy(description)
    skeletons = description["model"].get("gaitstr")
    if version < 2 and skeletons:
        skeletons["offset_scale"] = 1.0
        # Format 1 applied the stride only in a fourth ST-GCN block, and ignored it where there was none.
        if skeletons["encoder"] != "stgcn" or len(skeletons["encoder_widths"]) < 3:
            skeletons["encoder_stride"] = 1
    return description


def config(stored: dict[str, Any]) -> dict[str, Any]:
    """A run's config, with the values that its model really had. A config carries no version of its own."""
    return model(stored, 2 if "schedule" in stored["optimizer"] else 1)
