"""Where a walker was in its frames before alignment, which ties its poses to its masks."""

import dataclasses

import cv2
import numpy as np

from gaitjax.data.cleaning.shapes import Shape


@dataclasses.dataclass
class Placement:
    walkers: dict[int, Shape] = dataclasses.field(default_factory=dict)  # By frame number, once cleaned.
    sizes: set[tuple[int, ...]] = dataclasses.field(default_factory=set)
    boxes: list[tuple[int, ...]] = dataclasses.field(default_factory=list)  # x, y, width and height

    def add(self, mask: np.ndarray) -> None:
        self.sizes.add(mask.shape)
        self.boxes.append(tuple(cv2.boundingRect(mask)))

    def in_pixels(self, poses: np.ndarray) -> np.ndarray:
        """Poses [T, V, 3] that are shares of the frame, as MediaPipe's are, would distort the body."""
        found = poses[..., 2] > 0
        if len(self.sizes) != 1 or not found.any() or np.abs(poses[..., :2]).max() > 3:
            return poses
        ((height, width),) = self.sizes
        scaled = poses * np.array([width, height, 1], np.float32)
        bodies = [frame[seen, :2] for frame, seen in zip(scaled, found, strict=True) if seen.any()]
        edges = np.median(
            [(body[:, 0].mean(), body[:, 1].min(), body[:, 1].max()) for body in bodies], axis=0
        )
        left, top, across, down = np.median(self.boxes, axis=0)
        # Small numbers may be another normalisation, so they are scaled only if they then lie on the walker.
        fits = np.abs(edges - [left + across / 2, top, top + down]) < np.array([1, 0.25, 0.25]) * down
        return scaled if fits.all() else poses
