"""Generated walkers, laid out and scored like CASIA-B."""

from collections.abc import Collection, Sequence

from gaitjax.common.errors import UserError
from gaitjax.data import walkers
from gaitjax.data.partition import Partition, numbered
from gaitjax.data.walk import Labels, Source
from gaitjax.data_builders.base import GaitBuilder


class Synthetic(GaitBuilder):
    """Synthetic data: generated 3-D walkers. No real person is in it."""

    MANUAL_DOWNLOAD_INSTRUCTIONS = None
    SYNTHETIC = True
    SUBJECTS = (48, 16)  # That train and that test.
    OPTIONS = ("train_subjects", "test_subjects")

    def sources(self) -> Sequence[Source]:
        partition = self.partition(())
        return [
            walkers.WalkerSource(Labels(subject, kind, view))
            for subject in sorted(partition.train | partition.test, key=int)
            for kind in walkers.TYPES
            for view in walkers.VIEWS
        ]

    def partition(self, subjects: Collection[str]) -> Partition:
        train = self.SUBJECTS[0] if self.options.train_subjects is None else self.options.train_subjects
        test = self.SUBJECTS[1] if self.options.test_subjects is None else self.options.test_subjects
        if min(train, test) < 1:
            raise UserError("--train_subjects and --test_subjects must be at least 1.")
        subjects = numbered("{:03}", range(1, train + test + 1))
        return Partition.of(subjects[:train], subjects[train:])
