"""From a whole pose sequence to the clip that a model sees, alike in training, evaluation and `embed`."""

import numpy as np

from gaitjax.common.errors import UserError
from gaitjax.data.masks import require_length
from gaitjax.data.skeletons import COCO_IN_OPENPOSE

OPENPOSE_IN_BODY_25 = [*range(8), *range(9, 19)]
MAX_COORDINATE = 1e6


def as_poses(values: np.ndarray, name: str) -> np.ndarray:
    """[T, V, 2 or 3] or [2 or 3, T, V] -> float32 [T, 17 or 18, 3], with a missing joint as three zeros."""
    if values.ndim == 3 and len(values) in (2, 3) and values.shape[-1] in (17, 18):
        values = np.moveaxis(values, 0, -1)
    if values.ndim != 3 or values.shape[1] not in (17, 18, 25) or values.shape[2] not in (2, 3):
        raise UserError(
            f"{name} has shape {values.shape}, but poses are [T, V, 2] or [T, V, 3] with V = 17 (COCO), "
            "18 (OpenPose) or 25 (BODY_25)."
        )
    if values.dtype.kind not in "iuf":
        raise UserError(f"{name} is of type {values.dtype}, but poses are numbers.")
    require_length(len(values), name)
    if values.shape[1] == 25:
        values = values[:, OPENPOSE_IN_BODY_25]
    if values.shape[2] == 2:
        values = np.concatenate([values, np.any(values != 0, axis=-1, keepdims=True)], axis=-1)
    found = (np.abs(values) < MAX_COORDINATE).all(axis=-1, keepdims=True) & (values[..., 2:] > 0)
    return np.where(found, values, 0).astype(np.float32)


def pose_clip(poses: np.ndarray, joints: int, frames: int, normalize: bool) -> np.ndarray:
    """[T, V, 3] -> float32 [frames, joints, 2]: the central frames, or a short sequence repeated."""
    clip = _with_joint_count(_fill_missing(poses), joints)[clip_frames(len(poses), frames)]
    return (normalized(clip) if normalize else clip).astype(np.float32)


def clip_frames(length: int, frames: int) -> np.ndarray:
    return (max(length - frames, 0) // 2 + np.arange(frames)) % length


def normalized(joints: np.ndarray) -> np.ndarray:
    """[T, V, 2], with each frame's bounding box centred on the origin and 2 high."""
    low, high = joints.min(axis=1, keepdims=True), joints.max(axis=1, keepdims=True)
    height = (high - low)[..., 1:]
    # A flattened skeleton is a failed detection, and its own height would blow it up.
    largest = float((high - low).max()) or 1.0
    height = np.where(height > 0.02 * largest, height, largest)
    return (joints - (low + high) / 2) * (2 / height)


def _fill_missing(poses: np.ndarray) -> np.ndarray:
    """[T, V, 3] -> [T, V, 2]. A missing joint is interpolated in time; one never seen sits amid the rest."""
    points, found = poses[..., :2], poses[..., 2] > 0
    if found.all() or not found.any():
        return points
    points, time, seen = points.copy(), np.arange(len(poses)), found.any(axis=0)
    for joint in np.flatnonzero(seen & ~found.all(axis=0)):
        known = found[:, joint]
        for axis in range(2):
            points[:, joint, axis] = np.interp(time, time[known], points[known, joint, axis])
    points[:, ~seen] = points[:, seen].mean(axis=1, keepdims=True)
    return points


def _with_joint_count(points: np.ndarray, joints: int) -> np.ndarray:
    if points.shape[1] == joints:
        return points
    if joints == 17:
        return points[:, COCO_IN_OPENPOSE]
    converted = np.empty((len(points), 18, 2), points.dtype)
    converted[:, COCO_IN_OPENPOSE] = points
    converted[:, 1] = points[:, 5:7].mean(axis=1)  # The neck is midway between the shoulders.
    return converted
