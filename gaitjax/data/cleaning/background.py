"""Making a mask's background black."""

import cv2
import numpy as np


def without_borders(grey: np.ndarray) -> np.ndarray:
    """uint8 [H, W] without white bars along its edges or across it, which may touch the walker."""
    if max(grey[:, 0].max(), grey[:, -1].max()) < 128:
        return grey
    lit = grey > 127
    rows, columns = np.asarray(lit.all(axis=1)), np.asarray(lit.all(axis=0))
    # A body can fill a row or a column of a tight crop, but not two opposite edges.
    if grey.shape[1] < 1.2 * len(grey) and not (rows[[0, -1]].all() or columns[[0, -1]].all()):
        return grey
    columns = _at_the_ends(columns)
    inside = lit[~rows][:, ~columns]
    # An inverted mask has white edges too, but its white goes on past them.
    if inside.size in (0, lit.size) or max(inside.mean(), inside[:, [0, -1]].mean()) > 0.5:
        return grey
    return np.where(rows[:, None] | columns, grey.min(), grey)


def on_black(grey: np.ndarray) -> np.ndarray:
    """uint8 [H, W] without haze or ringing. A clean mask comes back itself, soft edges and all."""
    if not cv2.countNonZero(cv2.inRange(grey, 1, 254)):  # type: ignore[call-overload]
        return grey
    ground, white = _levels(grey)
    if white - ground < 32:
        return grey
    figure = cv2.threshold(grey, (ground + white) // 2, 255, cv2.THRESH_BINARY)[1]
    if ground:
        stretched = np.clip((np.arange(256) - ground) * 255 / (white - ground), 0, 255)
        grey = cv2.LUT(grey, np.rint(stretched).astype(np.uint8))
    return figure if _is_noisy(grey, figure, hazy=ground > 0) else grey


def _is_noisy(grey: np.ndarray, figure: np.ndarray, hazy: bool) -> bool:
    """Whether the greys are more than a soft edge, which rises steadily from black to the figure."""
    extent = np.sqrt(cv2.countNonZero(figure))
    few = extent / 4  # In proportion to the length of the figure's outline.

    apart = spread(figure, 1) == 0
    strays = np.count_nonzero(apart & (grey > 0))
    if hazy:
        return bool(strays > few)
    if strays > few + 4 * np.count_nonzero((grey > 31) & (grey < 224)):  # The edge itself is hard.
        return True
    ripples = apart & (cv2.morphologyEx(grey, cv2.MORPH_TOPHAT, np.ones((3, 3), np.uint8)) > 14)
    if np.count_nonzero(ripples) > few + np.count_nonzero((grey > 95) & (grey < 160)):  # Heavy compression.
        return True
    peaks = apart & (grey > 2) & (grey == spread(grey, max(3, round(extent / 12))))
    return bool(np.count_nonzero(peaks) > few)


def spread(pixels: np.ndarray, reach: int) -> np.ndarray:
    """Each pixel becomes the brightest within `reach` pixels of it."""
    return cv2.dilate(pixels, np.ones((2 * reach + 1, 2 * reach + 1), np.uint8))


def _levels(grey: np.ndarray) -> tuple[int, int]:
    """The usual values of the background and of the figure."""
    split = int(cv2.threshold(grey, 0, 255, cv2.THRESH_OTSU)[0])
    below = np.cumsum(cv2.calcHist([grey], [0], None, [256], [0, 256]), dtype=np.float64)
    ground, white = below.searchsorted([below[split] / 2, (below[split] + 3 * below[-1]) / 4])
    return int(ground), int(white)


def _at_the_ends(filled: np.ndarray) -> np.ndarray:
    return np.logical_and.accumulate(filled) | np.logical_and.accumulate(filled[::-1])[::-1]
