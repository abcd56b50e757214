"""P×K identity-balanced batches. A batch is a function of (seed, step) alone."""

import collections
import dataclasses
from collections.abc import Callable, Sequence

import numpy as np

SPARE_FRAMES = 4


def sample_frames(rng: np.random.Generator, length: int, frames: int, sampling: str) -> np.ndarray:
    """Which `frames` of a sequence of `length` make a clip."""
    if sampling == "unordered":
        return rng.permutation(length)[:frames] if length >= frames else rng.integers(length, size=frames)
    window = frames + (SPARE_FRAMES if sampling == "ordered" else 0)
    repeated = length * -(-window // length)
    return (rng.integers(repeated - window + 1) + np.sort(rng.permutation(window)[:frames])) % length


@dataclasses.dataclass
class Batches:
    """A random-access source of batches, indexed by step."""

    labels: Sequence[int]  # Of every sequence.
    read: Callable[[int], tuple[np.ndarray, np.ndarray | None]]  # uint8 [S, 64, 64], and joints [T, V, 2]
    identities: int
    sequences: int
    frames: int
    sampling: str
    seed: int
    steps: int
    share: tuple[int, int] = (0, 1)  # This process's index, and the number of processes.

    def __post_init__(self) -> None:
        by_label = collections.defaultdict(list)
        for index, label in enumerate(self.labels):
            by_label[label].append(index)
        self._by_identity = [np.array(indices) for indices in by_label.values()]

    def __len__(self) -> int:
        return self.steps

    def choose(self, step: int) -> np.ndarray:
        """The sequences of the global batch."""
        rng = np.random.default_rng([self.seed, step])
        chosen = []
        for identity in rng.choice(len(self._by_identity), self.identities, replace=False):
            own = self._by_identity[identity]
            chosen.append(rng.choice(own, self.sequences, replace=len(own) < self.sequences))
        return rng.permutation(np.concatenate(chosen))

    def __getitem__(self, step: int) -> dict[str, np.ndarray]:
        """This process's rows of the global batch. It reads no others."""
        chosen = self.choose(step)
        rows = np.split(np.arange(len(chosen)), self.share[1])[self.share[0]]
        silhouettes, joints = np.empty((len(rows), self.frames, 64, 64), np.uint8), []
        for clip, row in zip(silhouettes, rows, strict=True):
            whole, skeleton = self.read(int(chosen[row]))
            rng = np.random.default_rng([self.seed, step, row + 1])
            whole.take(
                sample_frames(rng, len(whole), self.frames, self.sampling), axis=0, out=clip, mode="clip"
            )
            if skeleton is not None:
                joints.append(skeleton)
        labels = np.array([self.labels[index] for index in chosen[rows]], np.int32)
        batch: dict[str, np.ndarray] = {"silhouettes": silhouettes, "labels": labels}
        if joints:
            batch["joints"] = np.stack(joints)
        return batch
