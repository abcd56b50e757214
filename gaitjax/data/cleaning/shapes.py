"""A piece of a mask, or a figure made of several, as its box and its area."""

import math
from collections.abc import Sequence
from typing import NamedTuple


class Shape(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float
    area: float
    label: int = 0  # A piece's number among the frame's connected components.
    pieces: tuple["Shape", ...] = ()  # A figure's pieces, with the largest first.

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def middle(self) -> float:
        return (self.left + self.right) / 2

    def gaps(self, other: "Shape") -> tuple[float, float]:
        """The space between two boxes, across and down. It is negative where they overlap."""
        return (
            max(self.left, other.left) - min(self.right, other.right),
            max(self.top, other.top) - min(self.bottom, other.bottom),
        )

    def share_in(self, other: "Shape") -> float:
        """How much of this box lies inside the other, from 0 to 1."""
        across, down = self.gaps(other)
        return min(across, 0) * min(down, 0) / (self.width * self.height)

    def distance(self, other: "Shape") -> float:
        """How unlike two shapes are in place and size. A step of one body height counts as 1."""
        apart = abs(self.middle - other.middle) + abs(self.top - other.top) + abs(self.bottom - other.bottom)
        return apart / max(self.height, other.height) + abs(math.log(self.area / other.area)) / 2


def figure_of(pieces: Sequence[Shape]) -> Shape:
    lefts, tops, rights, bottoms, areas, *_ = zip(*pieces, strict=True)
    return Shape(min(lefts), min(tops), max(rights), max(bottoms), sum(areas), 0, tuple(pieces))
