"""Which figure is the walker, in each frame of a walk."""

import bisect
import collections
import dataclasses
import itertools
import math
import statistics
from collections.abc import Sequence

import numpy as np

from gaitjax.data.cleaning.scene import Scene
from gaitjax.data.cleaning.shapes import Shape, figure_of
from gaitjax.data.cleaning.tracks import ESTABLISHED, PATIENCE, Track, follow, is_swollen

FEWEST_FRAMES = 5  # Frames in which the walker touches something are kept if fewer others would remain.
_NEIGHBOURS = 5  # The walker's usual size is taken from this many frames on each side.


@dataclasses.dataclass
class Choice:
    figures: dict[int, Shape]  # By the frame's index. A frame without the walker is absent.
    touching: set[int] = dataclasses.field(default_factory=set)  # Frames left out as inseparable.
    doubt: str = ""  # Why the choice may be wrong.


def choose(scenes: Sequence[Scene]) -> Choice:
    if _is_plain(scenes):
        return Choice({time: scene.figures[0] for time, scene in enumerate(scenes)})
    tracks = sorted(follow([scene.figures for scene in scenes]), key=_claim, reverse=True)
    if not tracks:
        return Choice({})
    choice, others = _joined(tracks, scenes)
    if others and _claim(others[0]) > 0.85 * _claim(tracks[0]):
        choice.doubt = "another figure is about as tall and stays about as long"
    _separate(choice, [track for track in others if len(track.times) >= ESTABLISHED], scenes)
    for time in range(tracks[0].times[0], tracks[0].times[-1]):  # A larger figure can hide the walker whole.
        if time not in choice.figures and any(map(tracks[0].expected(time).share_in, scenes[time].figures)):
            choice.touching.add(time)
    usual = _usual(choice.figures, list(choice.figures))
    choice.figures = {time: _trimmed(figure, usual[time].height) for time, figure in choice.figures.items()}
    return choice


def _is_plain(scenes: Sequence[Scene]) -> bool:
    """Most walks are one piece that moves smoothly, and need no tracking."""
    return all(scene.piece_count == 1 for scene in scenes) and all(
        before.figures[0].distance(after.figures[0]) < 0.5 for before, after in itertools.pairwise(scenes)
    )


def _claim(track: Track) -> float:
    """The walker stays long, is tall, and moves. Staying counts most, so a closer passer-by does not win."""
    if len(track.times) == 1:
        return (1 + len(track.shared)) * math.sqrt(track.figures[0].height) / 2
    boxes = np.array([figure[:5] for figure in track.figures])
    width, height = np.median(boxes[:, 2:4] - boxes[:, :2], axis=0)
    is_frozen = np.mean(np.all(boxes[1:] == boxes[:-1], axis=1)) > 0.8
    stands = np.ptp(boxes[:, :4], axis=0).max() < 0.08 * height
    doubtful = 0.1 if is_frozen or width > 1.3 * height else 0.7 if stands else 1
    return (len(track.times) + len(track.shared)) * math.sqrt(height) * doubtful


def _joined(tracks: list[Track], scenes: Sequence[Scene]) -> tuple[Choice, list[Track]]:
    """The best track, continued by those that are never seen beside it, and the tracks that are left."""
    choice, others = Choice({}), []
    alone: dict[int, Shape] = {}
    for track in tracks:
        beside = sum(time in alone for time in track.times)
        if beside >= min(ESTABLISHED, len(track.times) / 2):
            others.append(track)
            continue
        if alone:
            known = min(alone, key=lambda time: abs(track.times[track.nearest(time)] - time))
            index = track.nearest(known)
            before, after = alone[known], track.figures[index]
            low, high = sorted([before.height, after.height])
            # Frames of different sizes are crops, whose coordinates cannot be compared.
            if scenes[known].size == scenes[track.times[index]].size and max(before.gaps(after)) > high / 4:
                if high > 1.4 * low:
                    others.append(track)
                    continue
                if len(track.times) >= FEWEST_FRAMES:
                    choice.doubt = "the figure jumps to another place, and may be someone else"
        alone = dict(zip(track.times, track.figures, strict=True)) | alone
        choice.figures |= track.shared
    choice.figures = dict(sorted((choice.figures | alone).items()))
    return choice, others


def _separate(choice: Choice, others: list[Track], scenes: Sequence[Scene]) -> None:
    """Where another track meets the walker, takes its pieces away, or else gives up the frame."""
    met: dict[int, list[Shape]] = collections.defaultdict(list)
    for track in others:
        for time in range(track.times[0] - PATIENCE, track.times[-1] + PATIENCE + 1):
            if figure := choice.figures.get(time):
                other = track.expected(time)
                if other.area > 0.05 * figure.area and max(other.gaps(figure)) < 0.05 * figure.height:
                    met[time].append(other)
    free = [time for time in choice.figures if time not in met]
    touching = set()
    if met:
        usual = _usual(choice.figures, free if len(free) >= FEWEST_FRAMES else list(choice.figures))
    for time, near in met.items():
        figure = choice.figures[time]
        own = [piece for piece in figure.pieces if max(map(piece.share_in, near)) < 0.6]
        fitting = [shape for shape in (figure_of(own or figure.pieces), figure) if _fits(shape, usual[time])]
        if fitting:
            choice.figures[time] = fitting[0]
        else:
            touching.add(time)
    touching |= {time for time, figure in choice.figures.items() if _ends_in_text(figure, scenes[time])}
    if len(choice.figures) - len(touching) >= min(FEWEST_FRAMES, len(choice.figures) / 2):
        choice.touching = touching
        choice.figures = {time: figure for time, figure in choice.figures.items() if time not in touching}
    else:
        choice.doubt = "the walker touches another figure or an overlay in most frames"


def _fits(figure: Shape, usual: Shape) -> bool:
    return (
        not is_swollen(figure, usual)
        and figure.area > 0.8 * usual.area
        and figure.height > 0.93 * usual.height
    )


def _ends_in_text(figure: Shape, scene: Scene) -> bool:
    """Whether letters have merged with the head or the feet, so that they decide the crop."""
    return any(
        figure.gaps(letter)[0] < letter.height
        and min(abs(letter.top - figure.top), abs(letter.bottom - figure.bottom)) <= 1
        for letter in scene.letters
    )


def _usual(figures: dict[int, Shape], trusted: list[int]) -> dict[int, Shape]:
    """For each frame, a shape with the median height and area of the trusted frames around it."""
    usual = {}
    for time in figures:
        index = bisect.bisect_left(trusted, time)
        near = [figures[other] for other in trusted[max(index - _NEIGHBOURS, 0) : index + _NEIGHBOURS + 1]]
        height = statistics.median(figure.height for figure in near)
        usual[time] = Shape(0, 0, 0, height, statistics.median(figure.area for figure in near))
    return usual


def _trimmed(figure: Shape, usual_height: float) -> Shape:
    """Without the pieces above and below it that make it taller than it is in the frames around."""
    for piece in reversed(figure.pieces[1:]):
        if figure.height > usual_height * (1.03 if piece.area < 0.03 * figure.area else 1.15):
            rest = figure_of([other for other in figure.pieces if other != piece])
            if abs(rest.height - usual_height) < figure.height - usual_height:
                figure = rest
    return figure
