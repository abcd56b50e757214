"""Following each figure from frame to frame."""

import bisect
from collections.abc import Sequence

from gaitjax.data.cleaning.shapes import Shape

PATIENCE = 30  # For how many frames a figure may be hidden.
ESTABLISHED = 3  # A figure seen in fewer frames may be a flicker.
FARTHEST = 0.9  # The largest `Shape.distance` between where a figure was expected and where it is.
_STRIDE = 8  # A figure's speed is measured over this many frames, to even out its swinging limbs.


class Track:
    def __init__(self, time: int, figure: Shape) -> None:
        self.times, self.figures = [time], [figure]  # Where it was seen on its own.
        self.shared: dict[int, Shape] = {}  # Where it made one figure with another track.

    def nearest(self, time: int) -> int:
        """The index of the sighting that is closest in time."""
        after = bisect.bisect_left(self.times, time)
        if after == len(self.times) or (after and time - self.times[after - 1] <= self.times[after] - time):
            return after - 1
        return after

    def expected(self, time: int) -> Shape:
        """The nearest sighting, moved on at the figure's speed."""
        index = self.nearest(time)
        first, last = max(index - _STRIDE, 0), min(index + _STRIDE, len(self.times) - 1)
        travel = self.figures[last].middle - self.figures[first].middle
        shift = (time - self.times[index]) * travel / max(self.times[last] - self.times[first], ESTABLISHED)
        left, top, right, bottom, area, *_ = self.figures[index]
        return Shape(left + shift, top, right + shift, bottom, area)


def follow(frames: Sequence[Sequence[Shape]]) -> list[Track]:
    """Every figure of every frame lands in a track."""
    tracks: list[Track] = []
    active: list[Track] = []
    for time, figures in enumerate(frames):
        # A flicker is forgotten at once, or random specks would link up into tracks.
        active = [
            track
            for track in active
            if time - track.times[-1] <= (PATIENCE if len(track.times) >= ESTABLISHED else 2)
        ]
        expected = {track: track.expected(time) for track in active}
        owners = _owners(expected, figures)
        lost = [track for track in active if track not in owners.values() and len(track.times) >= ESTABLISHED]
        for index, figure in enumerate(figures):
            owner = owners.get(index)
            inside = [track for track in lost if _is_within(expected[track], figure)]
            if owner and not is_swollen(figure, expected[owner]):
                inside = []
            if len(inside) + bool(owner) > 1:
                # Neither learns from a merged figure, so each comes out of a crossing on its own course.
                for track in filter(None, [*inside, owner]):
                    track.shared[time] = figure
            elif owner:
                owner.times.append(time)
                owner.figures.append(figure)
            else:
                tracks.append(Track(time, figure))
                active.append(tracks[-1])
    return tracks


def is_swollen(figure: Shape, usual: Shape) -> bool:
    """Whether a figure has gained more than a stride explains."""
    return figure.area > 1.12 * usual.area or figure.height > 1.05 * usual.height


def _is_within(expected: Shape, figure: Shape) -> bool:
    return expected.area > 0.05 * figure.area and expected.share_in(figure) > 0.5


def _owners(expected: dict[Track, Shape], figures: Sequence[Shape]) -> dict[int, Track]:
    """The track of each figure that has one. The closest pairs are made first, and flickers come last."""
    pairs = [
        (distance + 0.2 * (len(track.times) < ESTABLISHED), index, track)
        for track, shape in expected.items()
        for index, figure in enumerate(figures)
        if (distance := shape.distance(figure)) < FARTHEST
    ]
    owners: dict[int, Track] = {}
    for _, index, track in sorted(pairs, key=lambda pair: pair[0]):
        if index not in owners and track not in owners.values():
            owners[index] = track
    return owners
