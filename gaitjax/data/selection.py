"""Some of a prepared dataset's walks: those that train, validate or test a model."""

import dataclasses
import functools
from collections.abc import Collection, Sequence

import numpy as np

from gaitjax.data.dataset import Dataset
from gaitjax.data.walk import Labels, Walk


@dataclasses.dataclass(frozen=True)
class Selection:
    dataset: Dataset
    split: str
    rows: list[int]

    @classmethod
    def usable(cls, dataset: Dataset, split: str, needs_poses: bool) -> "Selection":
        return cls(dataset, split, dataset.usable(split, needs_poses))

    def __len__(self) -> int:
        return len(self.rows)

    @functools.cached_property
    def labels(self) -> list[Labels]:
        return [self.dataset.splits[self.split].labels[row] for row in self.rows]

    @functools.cached_property
    def subjects(self) -> set[str]:
        return {labels.subject for labels in self.labels}

    @property
    def frames(self) -> np.ndarray:
        return np.array(self.dataset.splits[self.split].frames, int)[self.rows]

    @property
    def sketches(self) -> np.ndarray:
        return self.dataset.sketches(self.split)[self.rows]

    def of_subjects(self, subjects: Collection[str]) -> "Selection":
        rows = [row for row, labels in zip(self.rows, self.labels, strict=True) if labels.subject in subjects]
        return dataclasses.replace(self, rows=rows)

    def read(self, index: int) -> Walk:
        return self.dataset.reader(self.split)(self.rows[index])


def joint_labels(parts: Sequence[Selection]) -> list[Labels]:
    """With several datasets, a subject is named `DATASET/SUBJECT`, so that equal names stay apart."""
    if len(parts) == 1:
        return parts[0].labels
    return [
        item._replace(subject=f"{part.dataset.name}/{item.subject}") for part in parts for item in part.labels
    ]
