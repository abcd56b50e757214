"""Arrays of masks in any usual order of axes, as a walk's frames."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from gaitjax.common.errors import UserError
from gaitjax.data import masks
from gaitjax.data.silhouettes import Frame

MOST_CHANNELS = 4


def as_array(values: Any, name: str) -> np.ndarray:
    try:
        return np.asarray(values)
    except ValueError as error:
        raise UserError(f"{name} is not one array: its rows differ in shape.") from error


def frames_of(values: Any, name: str) -> list[Frame]:
    """From one array, or from a list of masks that may differ in size."""
    if not isinstance(values, Sequence):
        values = time_first(np.atleast_1d(values))
    masks.require_length(len(values), name)

    def decode(index: int) -> tuple[np.ndarray, bool]:
        return as_picture(values[index], f"{name}[{index}]"), False

    return [
        Frame(index, f"{name}[{index}]", functools.partial(decode, index)) for index in range(len(values))
    ]


def time_first(values: np.ndarray) -> np.ndarray:
    """[S, ...] without axes of one element, from [1, S, ...], [3, S, H, W], [H, W, S] and the like."""
    while values.ndim > 3 and 1 in values.shape:
        values = values.squeeze(values.shape.index(1))
    if values.ndim == 4 and min(values.shape[1], values.shape[3]) > MOST_CHANNELS:
        if len(values) == 3:
            return np.moveaxis(values, 0, -1)
        if values.shape[2] == 3:
            return np.moveaxis(values, -1, 0)
    return np.moveaxis(values, -1, 0) if values.ndim == 3 and _is_time_last(values) else values


def as_picture(values: Any, name: str) -> np.ndarray:
    """One frame as [H, W] or [H, W, 3 or 4], wherever its channels were."""
    given = as_array(values, name)
    picture = given.squeeze() if given.ndim > 2 else given
    if picture.ndim == 3 and len(picture) in (3, 4):
        picture = np.moveaxis(picture, 0, -1)
    if (
        picture.ndim < 2
        or picture.shape[2:] not in ((), (3,), (4,))
        or min(picture.shape[:2]) <= MOST_CHANNELS
    ):
        raise UserError(f"A walk must be masks [S, H, W], but {name} has shape {given.shape}.")
    masks.require_size(picture.shape[0], picture.shape[1], name)
    return picture


def _is_time_last(values: np.ndarray) -> bool:
    """A body's area hardly changes with time, whereas it changes much from row to row."""
    if min(values.shape) <= MOST_CHANNELS or values.dtype.kind not in "biuf":
        return False
    sample = np.float32(values[:: -(-len(values) // 48), :: -(-values.shape[1] // 256)])
    lit = np.asarray(sample > (sample.min() + sample.max()) / 2)
    present = np.asarray(lit.any(axis=1))  # [first axis, last axis]
    if not present.any() or present[present.any(axis=1)].mean() < 0.7:
        return False
    first, last = (areas[areas > 0] for areas in (lit.sum(axis=(1, 2)), lit.sum(axis=(0, 1))))
    return bool(last.std() / last.mean() < min(0.25, 0.5 * first.std() / first.mean()))
