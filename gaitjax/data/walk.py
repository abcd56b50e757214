"""The one record that every dataset is made of."""

import dataclasses
from typing import NamedTuple, Protocol

import numpy as np


class Labels(NamedTuple):
    subject: str
    type: str
    view: str

    def __str__(self) -> str:
        return "/".join(filter(None, self))


class Note(NamedTuple):
    """Something that was left out, was changed or looks wrong, and where."""

    reason: str
    where: str


def _no_numbers() -> np.ndarray:
    return np.zeros(0, np.int32)


def _no_poses() -> np.ndarray:
    return np.zeros((0, 17, 3), np.float32)


@dataclasses.dataclass
class Walk:
    """One sequence. Frame numbers are empty where the source has none, and so are poses."""

    silhouettes: np.ndarray  # Aligned uint8 [S, size, size]
    silhouette_frames: np.ndarray = dataclasses.field(default_factory=_no_numbers)  # int32 [S]
    poses: np.ndarray = dataclasses.field(default_factory=_no_poses)  # float32 [T, V, 3]: x, y, confidence
    pose_frames: np.ndarray = dataclasses.field(default_factory=_no_numbers)  # int32 [T]
    clean_poses: np.ndarray = dataclasses.field(default_factory=_no_poses)  # The truth, for synthetic walks.
    spoilt_frames: np.ndarray = dataclasses.field(default_factory=_no_numbers)  # Likewise, by number.


class Source(Protocol):
    """Where one sequence comes from. It is small and picklable, since worker processes read it."""

    @property
    def labels(self) -> Labels: ...

    def read(self, notes: list[Note]) -> Walk: ...

    def stamp(self) -> str:
        """Text that changes whenever `read` would give something else."""


def paired(shown: np.ndarray, counts: tuple[int, int], numbers: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    """The other modality's frame for each one shown: by number if both have them, else in proportion."""
    if all(map(len, numbers)):
        return np.abs(numbers[0][shown, None] - numbers[1]).argmin(axis=1)
    return shown * counts[1] // counts[0]
