"""Whether pixels are a mask, and the 8-bit grey form of one however it was stored."""

import cv2
import numpy as np

from gaitjax.common.errors import UserError
from gaitjax.common.limits import MAX_FRAME_SIDE, MAX_FRAMES
from gaitjax.data.align import align, has_aligned_shape, stack
from gaitjax.data.cleaning.background import without_borders
from gaitjax.data.inputs import Inputs, undo_side_cut


class NotAMask(UserError):
    """The message completes "the frame is ..."."""


class BadValues(NotAMask):
    """No segmenter fails like this, so a single such frame is a mistake."""


class Featureless(NotAMask):
    """A segmenter may give this whenever nobody is in view, so a walk may have many such frames."""


def require_size(height: int, width: int, name: str) -> None:
    if not 0 < min(height, width) <= max(height, width) <= MAX_FRAME_SIDE:
        raise UserError(
            f"{name} is {height}×{width} pixels, but a side must be 1 to {MAX_FRAME_SIDE:,}. Resize it."
        )


def require_length(frames: int, name: str) -> None:
    if frames > MAX_FRAMES:
        raise UserError(
            f"{name} has {frames:,} frames, but the limit is {MAX_FRAMES:,}. Split it into shorter walks."
        )


def as_mask(pixels: np.ndarray, lossy: bool = False, removed: set[str] | None = None) -> np.ndarray:
    """[H, W] or [H, W, 3 or 4] -> uint8 [H, W], white on black.

    With `removed`, the mask is to be cleaned: haze is admitted, and what is taken off here is added to it.
    """
    clean = removed is not None
    grey = to_bytes(pixels) if pixels.ndim == 2 else _from_colour(pixels, removed)
    if removed is not None and (bare := without_borders(grey)) is not grey:
        removed.add("borders")
        grey = bare
    # Every pixel of a photograph or an inverted mask is lit, so most masks need no closer look.
    if 3 * cv2.countNonZero(grey) > grey.size:
        _require_white_on_black(grey, 1 if clean and _has_two_tones(grey) else 0.3)
    if lossy:  # Compression noise in the background would move the crop.
        return np.where(grey > max(int(grey.max()) // 2, 31), np.uint8(255), np.uint8(0))
    _require_bright(grey)
    return grey


def as_aligned(frames: np.ndarray, name: str, size: int) -> np.ndarray:
    """Frames that are already aligned, [S, H, W] -> uint8 [S, size, size]. Larger ones are scaled down."""
    if not has_aligned_shape(frames.shape[1:], size):
        raise UserError(
            f"{name} has shape {frames.shape}, but aligned silhouettes are [S, {size}, {size}] or "
            f"[S, {size}, {Inputs(size).width}], or a multiple of that size."
        )
    require_length(len(frames), name)
    try:
        frames = to_bytes(frames)
        if frames.size:
            _require_bright(frames)
            _require_white_on_black(
                np.sort(frames[:: -(-len(frames) // 5)], axis=0)[min(len(frames), 5) // 3], 0.6
            )
    except NotAMask as problem:
        raise UserError(f"{name} is {problem}.") from None
    if frames.shape[1] > size:
        return stack((np.asarray(align(frame, "resize", size)) for frame in frames), size)
    return undo_side_cut(frames)


def to_bytes(values: np.ndarray) -> np.ndarray:
    """Booleans, 0..1, 0..255 or 16-bit values as uint8 0..255. A figure of one value becomes white."""
    if values.dtype.kind not in "biuf":
        raise BadValues(f"of type {values.dtype}, not numbers")
    peak = values.max(initial=0)
    if values.dtype == np.uint8 and peak == 255:
        return np.ascontiguousarray(values)
    white = 1 if peak < 1.001 else 65535 if peak > 255 and values.dtype.str[1:] == "u2" else 255
    if not (values.min(initial=0) >= 0 and peak < white + 0.001):
        raise BadValues(f"valued from {values.min()} to {peak}, not within 0..1 or 0..255")
    if peak and np.count_nonzero(values) == np.count_nonzero(values == peak):
        white = peak
    return np.ascontiguousarray(np.rint(values * np.float32(255 / float(white))), np.uint8)


def _from_colour(pixels: np.ndarray, removed: set[str] | None) -> np.ndarray:
    red, green, blue = cv2.split(to_bytes(pixels[..., :3]))
    grey = cv2.max(cv2.max(red, green), blue)
    if pixels.shape[-1] == 4 and pixels[..., 3].min() < pixels[..., 3].max():
        alpha = to_bytes(pixels[..., 3])
        visible = np.minimum(grey, alpha)
        grey = visible if visible.any() else alpha  # A black figure on a transparent ground.
    coloured = (grey > 32) & (cv2.subtract(grey, cv2.min(cv2.min(red, green), blue)) > 32)
    if not coloured.any():
        return grey
    is_overlay = np.sum(~coloured & (grey > 200)) > np.sum(coloured) / 2 and np.median(grey) <= 32
    if removed is not None and is_overlay:
        removed.add("specks or overlays")
        return np.where(coloured, grey.min(), grey)  # A white figure under a coloured overlay.
    figure = grey > grey.max() // 2
    if max(channel[grey > 32].std() for channel in (red, green, blue)) > 20 or figure.all():
        raise NotAMask("a colour picture, not a mask; segment the walker first")
    return np.where(figure, np.uint8(255), np.uint8(0))  # One flat colour, as segmentation tools paint.


def _has_two_tones(grey: np.ndarray) -> bool:
    """Whether a bright figure stands clear of its background, however hazy that is."""
    peak = int(grey.max())
    return bool(4 * np.sum((grey > 0.45 * peak) & (grey <= 0.7 * peak)) < np.sum(grey > 0.7 * peak))


def _require_bright(grey: np.ndarray) -> None:
    if 0 < grey.max() < 32:
        raise Featureless("too dim for a mask; if its values are labels, make the walker's white")


def _require_white_on_black(grey: np.ndarray, most_grey: float = 0.3) -> None:
    peak = int(grey.max())
    if peak < 32:
        return
    if np.mean((grey > 0.15 * peak) & (grey < 0.85 * peak)) > most_grey:
        kind = Featureless if peak < 128 else NotAMask
        raise kind("a photograph or a soft map, not a mask; segment the walker first")
    if np.mean(np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]]) > peak / 2) > 0.75:
        kind = Featureless if grey.min() == peak else NotAMask
        raise kind("inverted or filled; a mask is a white figure on black")
