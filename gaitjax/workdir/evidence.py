"""What a report shows beyond the scores, kept with them so that it can be rebuilt without model or data."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from etils import epath

from gaitjax.common import storage
from gaitjax.data.inputs import side_cut
from gaitjax.data.walk import Labels
from gaitjax.evaluation.distances import nearest
from gaitjax.evaluation.scoring import Scores

if TYPE_CHECKING:
    from gaitjax.inference.embedder import Clip, Embedder

EVALUATION_FILE = "evidence.npz"
BATCH_FILE = "batch.npz"
NEIGHBOURS = 4
EXAMPLE_FRAMES = 60


def save(
    folder: epath.Path,
    scores: Scores,
    embeddings: np.ndarray,
    labels: Sequence[Labels],
    clip: Callable[[int], Clip],
    embedder: Embedder,
) -> None:
    arrays = {}
    misses: list[dict[str, Any]] = []
    for miss in scores.worst:
        order, distances = (
            values[0] for values in nearest(embeddings[[miss.probe]], embeddings[miss.gallery], NEIGHBOURS)
        )
        rows = [miss.probe, *miss.gallery[order].tolist()]
        arrays[f"miss{len(misses)}"] = np.stack([_portrait(clip(row).silhouettes) for row in rows])
        misses.append(
            {"rank": miss.rank, "labels": [labels[row] for row in rows], "distances": distances.tolist()}
        )

    row = len(labels) // 2
    example = clip(row)._replace(silhouettes=clip(row).silhouettes[:EXAMPLE_FRAMES])
    arrays |= {"silhouettes": side_cut(example.silhouettes), **embedder.intermediates(example)}
    if "refined_joints" in arrays:
        arrays["joints"] = embedder.joints(example)
    details = {"curves": scores.curves, "matrices": scores.matrices, "misses": misses, "example": labels[row]}
    storage.write_arrays(folder / EVALUATION_FILE, {"details": np.array(json.dumps(details)), **arrays})


def load(folder: epath.Path) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    arrays: dict[str, np.ndarray] = {}
    for name in (EVALUATION_FILE, BATCH_FILE):
        if (folder / name).exists():
            arrays |= storage.read_arrays(folder / name)
    return json.loads(str(arrays.pop("details", "{}"))), arrays


def _portrait(silhouettes: np.ndarray) -> np.ndarray:
    """The middle frame beside the mean one."""
    frames = side_cut(silhouettes)
    return np.hstack([frames[len(frames) // 2], frames.mean(axis=0).astype(np.uint8)])
