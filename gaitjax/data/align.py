"""Silhouette alignment, pixel for pixel as OpenGait does it, since published weights depend on that."""

import cv2
import numpy as np

from gaitjax.data.inputs import undo_side_cut

SIZE = 64
CUT = 10
MIN_PIXEL_SUM = 10_000


def align(mask: np.ndarray, method: str = "bicubic") -> np.ndarray | None:
    """uint8 [H, W] -> uint8 [64, 64] with the body full height and centred, or None for a blank frame.

    `bicubic` is the standard. `area` is CCPG's, which keeps faint frames too. `resize` is for frames that
    their owner has aligned, and keeps every one.
    """
    if method == "resize":
        if 16 * mask.shape[1] == 11 * mask.shape[0]:  # Already cut, so it must not be stretched.
            return undo_side_cut(
                cv2.resize(mask, (SIZE - 2 * CUT, SIZE), interpolation=cv2.INTER_CUBIC)[None]
            )[0]
        return cv2.resize(mask, (SIZE, SIZE), interpolation=cv2.INTER_CUBIC)
    _, top, _, height = cv2.boundingRect(mask)
    body = mask[top : top + height]
    if height == 0 or (method == "bicubic" and cv2.sumElems(body)[0] <= MIN_PIXEL_SUM):
        return None
    width = max(1, int(SIZE * (mask.shape[1] / height)))
    body = cv2.resize(
        body, (width, SIZE), interpolation=cv2.INTER_AREA if method == "area" else cv2.INTER_CUBIC
    )
    running = body.sum(axis=0, dtype=np.int32).cumsum()
    if running[-1] == 0:
        return None
    left = int(running.searchsorted(running[-1] // 2, side="right")) - SIZE // 2
    columns = body[:, max(left, 0) : left + SIZE]
    aligned = np.zeros((SIZE, SIZE), np.uint8)
    aligned[:, max(-left, 0) :][:, : columns.shape[1]] = columns
    return aligned
