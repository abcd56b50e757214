"""Synthetic walkers modelled on Gait3D: any view and clothes, and a segmenter and a detector that fail.

The numbers here are frozen. They were settled on the max-over-time baseline alone, before any comparison.
"""

import dataclasses

import cv2
import numpy as np

from gaitjax.data import walkers
from gaitjax.data.align import align, stack
from gaitjax.data.walk import Labels, Note, Walk

CLOTHES = ("nm", "bg", "cl")
LENGTHS = (16, 40)
STRETCH = (3, 9)  # Spoilt frames in a row.
FRAMES_PER_STRETCH = 18
SWAPPED = [0, 2, 1, 4, 3, 6, 5, 8, 7, 10, 9, 12, 11, 14, 13, 16, 15]  # COCO's joints, left for right.
SEED = 1  # Keeps these people apart from the tame walkers of the same numbers.


def walks_of(subject: str, count: int) -> list[Labels]:
    rng = np.random.default_rng([int(subject), 0, 0, SEED])
    views = rng.choice(360, count, replace=False)
    return [
        Labels(subject, f"{rng.choice(CLOTHES)}-{run:02}", f"{view:03}") for run, view in enumerate(views, 1)
    ]


@dataclasses.dataclass(frozen=True, slots=True)
class WildSource:
    labels: Labels

    def stamp(self) -> str:
        return str(self.labels)

    def read(self, notes: list[Note]) -> Walk:
        subject, view = int(self.labels.subject), int(self.labels.view)
        traits = walkers.draw_traits(np.random.default_rng([subject, 0, 1, SEED]))
        rng = np.random.default_rng([subject, view + 1, 0, SEED])
        masks, joints = walkers.film(traits, self.labels.type[:2], view, LENGTHS, rng)

        spoilt = np.zeros(len(masks), bool)
        for _ in range(round(len(masks) / FRAMES_PER_STRETCH)):
            length = int(rng.integers(STRETCH[0], STRETCH[1] + 1))
            stretch = slice(start := int(rng.integers(len(masks) - length + 1)), start + length)
            SPOILERS[rng.integers(len(SPOILERS))](masks[stretch], rng)
            spoilt[stretch] = True

        aligned = [align(mask) for mask in masks]
        kept = np.flatnonzero([frame is not None for frame in aligned]).astype(np.int32)
        silhouettes = stack(frame for frame in aligned if frame is not None)
        truth = np.concatenate([joints, np.ones_like(joints[..., :1])], axis=-1, dtype=np.float32)
        frames = np.arange(len(masks), dtype=np.int32)
        return Walk(silhouettes, kept, _detect(joints, spoilt, rng), frames, truth, frames[spoilt])


def _occlude(masks: np.ndarray, rng: np.random.Generator) -> None:
    """A shelf or a trolley hides the legs."""
    rows = np.flatnonzero(masks.any(axis=(0, 2)))
    masks[:, int(rows[0] + rng.uniform(0.45, 0.7) * len(rows)) :] = 0


def _add_passer_by(masks: np.ndarray, rng: np.random.Generator) -> None:
    other, _ = walkers.film(
        walkers.draw_traits(rng), "nm", rng.uniform(0, 360), (len(masks), len(masks)), rng
    )
    side, speed = rng.choice([-1, 1]), rng.uniform(0, 2)
    for frame, mask in enumerate(masks):
        mask |= np.roll(other[frame], int(side * (16 - speed * frame)), axis=1)


def _segment_badly(masks: np.ndarray, rng: np.random.Generator) -> None:
    """Holes in the figure, and patches of the background that stick to it."""
    for mask in masks:
        rows, columns = np.nonzero(mask)
        for colour in (0, 0, 0, 0, 255, 255):
            at, axes = rng.integers(len(rows)), tuple(rng.integers(4, 13, 2).tolist())
            cv2.ellipse(
                mask, (int(columns[at]), int(rows[at])), axes, rng.uniform(0, 180), 0, 360, colour, -1
            )


SPOILERS = (_occlude, _add_passer_by, _segment_badly)


def _detect(joints: np.ndarray, spoilt: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """True joints [T, 17, 2] -> detected [T, 17, 3]. The detector fails most where the segmenter does."""
    hard = spoilt[:, None, None]
    swapped = rng.random((len(joints), 1, 1)) < np.where(hard, 0.3, 0.05)
    detected = np.where(swapped, joints[:, SWAPPED], joints) + rng.normal(size=joints.shape) * np.where(
        hard, 4.0, 1.0
    )
    confidence = np.broadcast_to(np.where(hard, 0.5, 0.9), (*joints.shape[:2], 1))
    dropped = rng.random(confidence.shape) < np.where(hard, 0.2, 0.02)
    return np.where(dropped, 0, np.concatenate([detected, confidence], axis=-1)).astype(np.float32)
