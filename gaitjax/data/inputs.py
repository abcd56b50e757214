"""The one description of a model's input, which is stored with every dataset and every model."""

import dataclasses
from typing import Any

import numpy as np

MODALITIES = ("silhouettes", "joints")


@dataclasses.dataclass(frozen=True)
class Inputs:
    """What a dataset holds, or what a model reads.

    Aligned frames are stored as squares of `size` pixels. A model sees them after the side cut, which
    takes `margin` columns from each side and leaves `width`.
    """

    size: int = 64
    modalities: tuple[str, ...] = ("silhouettes",)
    joints: int = 0  # 17 for COCO, 18 for OpenPose, or 0 without poses.

    @classmethod
    def described(cls, description: dict[str, Any]) -> "Inputs":
        """From a dataset's or a model's metadata. The first format had only `joints`."""
        joints = description["joints"]
        stored = description.get("inputs", {"modalities": MODALITIES[: 1 + bool(joints)], "joints": joints})
        return cls(**stored | {"modalities": tuple(stored["modalities"])})

    def description(self) -> dict[str, Any]:
        return {"joints": self.joints, "inputs": dataclasses.asdict(self)}

    @property
    def margin(self) -> int:
        return self.size * 5 // 32

    @property
    def width(self) -> int:
        return self.size - 2 * self.margin


def side_cut(frames: Any) -> Any:
    """[..., size, size] -> [..., size, width]."""
    margin = Inputs(frames.shape[-1]).margin
    return frames[..., margin:-margin]


def undo_side_cut(frames: np.ndarray) -> np.ndarray:
    """[S, size, size or width] -> [S, size, size], so that the one side cut restores frames already cut."""
    margin = (frames.shape[-2] - frames.shape[-1]) // 2
    return np.pad(frames, [(0, 0), (0, 0), (margin, margin)]) if margin else frames
