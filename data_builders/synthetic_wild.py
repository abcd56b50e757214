"""Generated walkers with a few spoilt walks each, modelled on Gait3D."""

from collections.abc import Sequence

from gaitjax.data_builders.synthetic import Synthetic

from gaitjax.data import wild_walkers
from gaitjax.data.walk import Source

TRAIN_WALKS, TEST_WALKS = 6, 4


class SyntheticWild(Synthetic):
    """Synthetic data: generated walkers with spoilt frames. No real person is in it."""

    SUBJECTS = (240, 160)

    def sources(self) -> Sequence[Source]:
        partition = self.partition(())
        return [
            wild_walkers.WildSource(labels)
            for subject in sorted(partition.train | partition.test, key=int)
            for labels in wild_walkers.walks_of(
                subject, TRAIN_WALKS if subject in partition.train else TEST_WALKS
            )
        ]
