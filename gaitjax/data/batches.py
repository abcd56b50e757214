"""P×K identity-balanced batches. A batch is a function of (seed, step) alone."""

import collections
import dataclasses
from collections.abc import Callable, Sequence

import numpy as np

SPARE_FRAMES = 4
Sampler = Callable[[np.random.Generator], np.ndarray]  # Draws the sequences of one global batch.


def sample_frames(rng: np.random.Generator, length: int, frames: int, sampling: str) -> np.ndarray:
    """Which `frames` of a sequence of `length` make a clip."""
    if sampling == "unordered":
        return rng.permutation(length)[:frames] if length >= frames else rng.integers(length, size=frames)
    window = frames + (SPARE_FRAMES if sampling == "ordered" else 0)
    repeated = length * -(-window // length)
    return (rng.integers(repeated - window + 1) + np.sort(rng.permutation(window)[:frames])) % length


def balanced(labels: Sequence[int], identities: int, sequences: int) -> Sampler:
    """P subjects, and K sequences of each. A sequence repeats only if its subject has fewer."""
    by_label = collections.defaultdict(list)
    for index, label in enumerate(labels):
        by_label[label].append(index)
    by_identity = [np.array(indices) for indices in by_label.values()]

    def choose(rng: np.random.Generator) -> np.ndarray:
        chosen = []
        for identity in rng.choice(len(by_identity), identities, replace=False):
            own = by_identity[identity]
            chosen.append(rng.choice(own, sequences, replace=len(own) < sequences))
        return rng.permutation(np.concatenate(chosen))

    return choose


@dataclasses.dataclass
class Batches:
    """A random-access source of batches, indexed by step."""

    labels: Sequence[int]  # Of every sequence.
    # uint8 silhouettes [S, size, size] and joints [T, V, 2]. One that the model does not read is None.
    read: Callable[[int], tuple[np.ndarray | None, np.ndarray | None]]
    sampler: Sampler
    frames: int
    sampling: str
    seed: int
    steps: int
    share: tuple[int, int] = (0, 1)  # This process's index, and the number of processes.

    def __len__(self) -> int:
        return self.steps

    def choose(self, step: int) -> np.ndarray:
        """The sequences of the global batch."""
        return self.sampler(np.random.default_rng([self.seed, step]))

    def __getitem__(self, step: int) -> dict[str, np.ndarray]:
        """This process's rows of the global batch. It reads no others."""
        chosen = self.choose(step)
        rows = np.split(np.arange(len(chosen)), self.share[1])[self.share[0]]
        walks = [self.read(int(index)) for index in chosen[rows]]
        batch: dict[str, np.ndarray] = {"labels": np.array([self.labels[i] for i in chosen[rows]], np.int32)}
        if silhouettes := [whole for whole, _ in walks if whole is not None]:
            batch["silhouettes"] = np.empty((len(rows), self.frames, *silhouettes[0].shape[1:]), np.uint8)
            for clip, whole, row in zip(batch["silhouettes"], silhouettes, rows, strict=True):
                rng = np.random.default_rng([self.seed, step, row + 1])
                whole.take(sample_frames(rng, len(whole), self.frames, self.sampling), 0, clip, mode="clip")
        if joints := [clip for _, clip in walks if clip is not None]:
            batch["joints"] = np.stack(joints)
        return batch
