"""Choosing the walks that a report shows."""

import numpy as np

from gaitjax.data.inputs import side_cut
from gaitjax.data.pose import clip_frames
from gaitjax.data.selection import Selection
from gaitjax.data.walk import Walk, paired
from gaitjax.evaluation.distances import nearest
from gaitjax.evaluation.scoring import Scores
from gaitjax.inference.embedder import Clip, Embedder
from gaitjax.models.architecture import Architecture
from gaitjax.models.build import gathered
from gaitjax.workdir.evidence import Evidence, Example, Miss

NEIGHBOURS = 4
SUBJECTS = 4
FRAMES = 40


def gather(
    walks: Selection, scores: Scores, embeddings: np.ndarray, embedder: Embedder, architecture: Architecture
) -> Evidence:
    evidence = Evidence()
    for miss in scores.worst:
        order, distances = nearest(embeddings[[miss.probe]], embeddings[miss.gallery], NEIGHBOURS)
        rows = [miss.probe, *miss.gallery[order[0]].tolist()]
        portraits = np.stack([_portrait(walks.read(row).silhouettes) for row in rows])
        evidence.misses.append(
            Miss(miss.rank, [walks.labels[row] for row in rows], distances[0].tolist(), portraits)
        )

    declared = gathered(architecture, "plots")
    shuffled = np.random.default_rng(0).permutation(len(walks)).tolist() if declared else []
    for row in list({walks.labels[row].subject: row for row in shuffled}.values())[:SUBJECTS]:
        walk = walks.read(row)
        clip = Clip(walk.silhouettes[:FRAMES], walk.poses)
        recorded = {name: value for name, value in embedder.intermediates(clip).items() if name in declared}
        evidence.plots |= {name: plot for name, plot in declared.items() if name in recorded}
        arrays = {"silhouettes": side_cut(clip.silhouettes), **recorded}
        if len(walk.spoilt_frames):
            arrays["spoilt"] = np.isin(walk.silhouette_frames[:FRAMES], walk.spoilt_frames)
        if architecture.joints:
            arrays["joints"] = embedder.joints(clip)
            arrays["joint_silhouettes"] = side_cut(
                walk.silhouettes[_beside_poses(walk, len(arrays["joints"]))]
            )
        evidence.examples.append(Example(walks.labels[row], arrays))
    return evidence


def _beside_poses(walk: Walk, frames: int) -> np.ndarray:
    """The silhouette that goes with each frame of the pose clip."""
    counts = len(walk.poses), len(walk.silhouettes)
    return paired(clip_frames(counts[0], frames), counts, (walk.pose_frames, walk.silhouette_frames))


def _portrait(silhouettes: np.ndarray) -> np.ndarray:
    frames = side_cut(silhouettes)
    return np.hstack([frames[len(frames) // 2], frames.mean(axis=0).astype(np.uint8)])
