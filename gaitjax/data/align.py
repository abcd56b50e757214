"""Silhouette alignment, pixel for pixel as OpenGait does it, since published weights depend on that."""

from collections.abc import Iterable

import cv2
import numpy as np

from gaitjax.data.inputs import Inputs, undo_side_cut

MIN_PIXEL_SUM = 10_000
_SIZE = Inputs().size


def align(mask: np.ndarray, method: str = "bicubic", size: int = _SIZE) -> np.ndarray | None:
    """uint8 [H, W] -> uint8 [size, size] with the body full height and centred, or None for a blank frame.

    `bicubic` is the standard. `area` is CCPG's, which keeps faint frames too. `resize` is for frames that
    their owner has aligned, and keeps every one.
    """
    if method == "resize":
        is_cut = mask.shape[1] * size == Inputs(size).width * len(mask)  # Then it must not be stretched.
        width = Inputs(size).width if is_cut else size
        return undo_side_cut(cv2.resize(mask, (width, size), interpolation=cv2.INTER_CUBIC)[None])[0]
    _, top, _, height = cv2.boundingRect(mask)
    body = mask[top : top + height]
    if height == 0 or (method == "bicubic" and cv2.sumElems(body)[0] <= MIN_PIXEL_SUM):
        return None
    width = max(1, int(size * (mask.shape[1] / height)))
    body = cv2.resize(
        body, (width, size), interpolation=cv2.INTER_AREA if method == "area" else cv2.INTER_CUBIC
    )
    running = body.sum(axis=0, dtype=np.int32).cumsum()
    if running[-1] == 0:
        return None
    left = int(running.searchsorted(running[-1] // 2, side="right")) - size // 2
    columns = body[:, max(left, 0) : left + size]
    aligned = np.zeros((size, size), np.uint8)
    aligned[:, max(-left, 0) :][:, : columns.shape[1]] = columns
    return aligned


def has_aligned_shape(shape: tuple[int, ...], size: int) -> bool:
    """Whether a frame [H, W] is a square, or one with its sides cut, at `size` or a multiple of it."""
    if len(shape) != 2 or shape[0] < size or shape[0] % size:
        return False
    return shape[1] in (shape[0], Inputs(shape[0]).width)


def looks_aligned(mask: np.ndarray, size: int) -> bool:
    """Whether a frame [H, W] is as `align` leaves it: of that shape, full height and centred."""
    if not has_aligned_shape(mask.shape, size):
        return False
    slack = len(mask) // size  # Resizing can empty an end row, and the side cut can shift the median.
    if not (mask[: slack + 1].any() and mask[-slack - 1 :].any()):
        return False
    running = mask.sum(axis=0, dtype=np.int64).cumsum()
    return abs(int(running.searchsorted(running[-1] // 2, side="right")) - mask.shape[1] // 2) <= slack


def stack(frames: Iterable[np.ndarray], size: int = _SIZE) -> np.ndarray:
    """uint8 [S, size, size], even of no frames."""
    return np.array(list(frames), np.uint8).reshape(-1, size, size)
