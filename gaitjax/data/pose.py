"""From a whole pose sequence to the clip that a model sees, alike in training, evaluation and `embed`."""

import numpy as np

from gaitjax.common.errors import UserError
from gaitjax.data.masks import require_length
from gaitjax.data.skeletons import COCO_IN_OPENPOSE

MEDIAPIPE = 33
# By a skeleton's number of joints, those that make up COCO-17 or OpenPose-18.
KEPT_JOINTS = {
    17: [*range(17)],
    18: [*range(18)],
    25: [*range(8), *range(9, 19)],  # BODY_25
    26: [*range(17)],  # Halpe
    MEDIAPIPE: [0, 2, 5, 7, 8, *range(11, 17), *range(23, 29)],
    133: [*range(17)],  # COCO-WholeBody
    136: [*range(17)],  # Halpe with the face and hands
}
SKELETONS = (
    "17 (COCO), 18 (OpenPose), 25 (BODY_25), 26 or 136 (Halpe), 33 (MediaPipe) or 133 (COCO-WholeBody)"
)
MAX_COORDINATE = 1e6


def is_joints_shape(shape: tuple[int, ...]) -> bool:
    """Whether this is one frame's [V, values]. MediaPipe adds depth, and may add presence."""
    return (
        len(shape) == 2 and shape[0] in KEPT_JOINTS and 2 <= shape[1] <= (5 if shape[0] == MEDIAPIPE else 3)
    )


def is_pose_shape(shape: tuple[int, ...]) -> bool:
    return len(shape) == 3 and (is_joints_shape(shape[1:]) or is_joints_shape((shape[2], shape[0])))


def with_confidence(joints: np.ndarray) -> np.ndarray:
    """[..., V, values] -> [..., V, 3]. MediaPipe's visibility is its confidence, and its depth is dropped."""
    if joints.shape[-1] == 2:
        return np.concatenate([joints, np.any(joints != 0, axis=-1, keepdims=True)], axis=-1)
    return joints[..., [0, 1, 3]] if joints.shape[-1] > 3 else joints


def as_poses(values: np.ndarray, name: str) -> np.ndarray:
    """[T, V, values] or [values, T, V] -> float32 [T, 17 or 18, 3], with a missing joint as three zeros."""
    if not is_pose_shape(values.shape):
        raise UserError(
            f"{name} has shape {values.shape}, but poses are [T, V, 2] or [T, V, 3] with V = {SKELETONS}. "
            "MediaPipe's may be [T, 33, 4]."
        )
    if not is_joints_shape(values.shape[1:]):
        values = np.moveaxis(values, 0, -1)
    if values.dtype.kind not in "iuf":
        raise UserError(f"{name} is of type {values.dtype}, but poses are numbers.")
    require_length(len(values), name)
    values = with_confidence(values[:, KEPT_JOINTS[values.shape[1]]])
    _require_confidence(values[..., 2], name)
    found = (np.abs(values) < MAX_COORDINATE).all(axis=-1, keepdims=True) & (values[..., 2:] > 0)
    return np.where(found, values, 0).astype(np.float32)


def require_upright(poses: np.ndarray, name: str) -> None:
    """Refuses poses [T, V, 3] in which a body clearly lies on its side or stands on its head throughout."""
    coco = poses if poses.shape[1] == 17 else poses[:, COCO_IN_OPENPOSE]
    chain = coco[:, [[5, 6], [11, 12], [13, 14], [15, 16]]]  # Shoulders, hips, knees and ankles.
    found = chain[..., 2:] > 0
    seen = np.all(found.sum(axis=2) > 0, axis=(1, 2))
    if seen.sum() < 3:
        return
    points = (chain[seen, ..., :2] * found[seen]).sum(axis=2) / found[seen].sum(axis=2)  # [T, 4, 2]
    steps, (across, down) = np.diff(points, axis=1), (points[:, -1] - points[:, 0]).T
    sideways = (steps[..., 0] * across[:, None] > 0).all(axis=1) & (abs(across) > 1.5 * abs(down))
    if sideways.mean() > 0.8:
        raise UserError(
            f"In {name} the body lies on its side, so x and y seem to be swapped. "
            "Give x first and then y, or turn a rotated video upright."
        )
    if np.mean((steps[..., 1] < 0).all(axis=1) & (-down > abs(across))) > 0.8:
        raise UserError(
            f"In {name} the body is upside down. As in an image, y must grow downwards, so negate it."
        )


def _require_confidence(third: np.ndarray, name: str) -> None:
    """One negative value may mark missing joints, but many different ones are coordinates."""
    third = third[np.abs(third) < MAX_COORDINATE]
    negative = third[third < 0]
    is_signed = len(negative) > 0.1 * len(third) and len(np.unique(negative)) > 3
    if is_signed or (len(third) and np.median(third) > 255):
        raise UserError(
            f"The third value of the joints in {name} runs from {third.min():.3g} to {third.max():.3g}, "
            "so it seems to be depth and not a confidence. Give x and y alone, or x, y and confidence."
        )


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
