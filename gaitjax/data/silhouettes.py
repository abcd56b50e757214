"""From a walk's frames to its aligned silhouettes, whatever held the frames."""

import collections
import dataclasses
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from gaitjax.common.errors import UserError
from gaitjax.common.limits import MAX_UNPACKED_BYTES
from gaitjax.data import masks
from gaitjax.data.align import align, looks_aligned, stack
from gaitjax.data.cleaning import background, walker
from gaitjax.data.cleaning.scene import Scene
from gaitjax.data.cleaning.shapes import Shape
from gaitjax.data.inputs import Inputs, undo_side_cut
from gaitjax.data.placement import Placement
from gaitjax.data.walk import Note, Walk

SCALED = "walks scaled down from larger aligned frames"


class Frame(NamedTuple):
    number: int
    name: str
    decode: Callable[[], tuple[np.ndarray, bool]]  # Its pixels, and whether compression has altered them.


class _Id(NamedTuple):
    """A frame without its `decode`, which may hold on to the pixels."""

    number: int
    name: str
    removed: set[str]  # The kinds of noise that were in it.


@dataclasses.dataclass(frozen=True, slots=True)
class Treatment:
    alignment: str = "bicubic"  # A method of `align`, or `none` for frames that must be aligned already.
    clean: bool = True
    benchmark: bool = False  # Do exactly as OpenGait does, since published figures depend on it.
    size: int = Inputs().size

    @property
    def cleans(self) -> bool:
        return self.clean and not self.benchmark and self.alignment != "none"


def to_walk(
    frames: Iterable[Frame], name: str, treatment: Treatment, notes: list[Note]
) -> tuple[Walk, Placement]:
    """The usable frames, and where the walker was in them."""
    placement = Placement()
    usable = _masks(frames, treatment.cleans, notes)
    if treatment.cleans:
        usable = _cleaned(usable, name, placement.walkers, notes)
    kept, scaled, size = {}, 0, treatment.size
    for frame, mask in usable:
        is_ready = not treatment.benchmark and looks_aligned(mask, size)
        scaled += len(mask) > size and (is_ready or treatment.alignment == "none")
        if treatment.alignment == "none":
            kept[frame.number] = masks.as_aligned(mask[None], frame.name, size)[0]
        elif is_ready and len(mask) == size:  # Aligning again would blur it.
            kept[frame.number] = undo_side_cut(mask[None])[0]
        elif (aligned := align(mask, treatment.alignment, size)) is not None:
            kept[frame.number] = aligned
        else:
            notes.append(Note("frames dropped as blank", frame.name))
        if frame.number in kept and not treatment.benchmark:
            placement.add(mask)
    if 2 * scaled > len(kept):
        notes.append(Note(SCALED, name))
    numbers = sorted(kept)
    return Walk(stack((kept[number] for number in numbers), size), np.array(numbers, np.int32)), placement


def from_aligned(frames: np.ndarray, name: str, size: int, notes: list[Note]) -> Walk:
    """A walk whose frames [S, H, W] are known to be aligned, so that every one is kept."""
    walk = Walk(masks.as_aligned(frames, name, size))
    if frames.shape[1] > size:
        notes.append(Note(SCALED, name))
    return walk


def _masks(frames: Iterable[Frame], clean: bool, notes: list[Note]) -> Iterator[tuple[_Id, np.ndarray]]:
    refused: list[tuple[str, masks.NotAMask]] = []
    good = empty = 0
    for frame in frames:
        removed: set[str] = set()
        try:
            mask = masks.as_mask(*frame.decode(), removed if clean else None)
        except masks.BadValues as problem:
            raise UserError(f"{frame.name} is {problem}.") from None
        except masks.NotAMask as problem:
            refused.append((frame.name, problem.with_traceback(None)))
            empty += isinstance(problem, masks.Featureless)
            if len(refused) - empty > 100 + 10 * good:  # The rest of a long video would be no better.
                break
        except OSError:
            notes.append(Note("frames dropped as truncated or unreadable", frame.name))
        else:
            good += 1
            yield _Id(frame.number, frame.name, removed), mask
    # A few may be failures of the segmenter, but most are a mistake.
    if len(refused) - empty > good or (refused and not good):
        raise UserError("{} is {}.".format(*refused[-1]))
    notes += [Note(f"frames dropped as {problem}", name) for name, problem in refused]


def _cleaned(
    usable: Iterable[tuple[_Id, np.ndarray]], name: str, places: dict[int, Shape], notes: list[Note]
) -> Iterator[tuple[_Id, np.ndarray]]:
    """Each mask with only the walker in it. Fills `places`."""
    frames, scenes, held = [], [], 0
    for frame, mask in usable:
        levelled = background.on_black(mask)
        if levelled is not mask:
            frame.removed.add("a background that was not black")
        scene = Scene(levelled)
        if not scene.piece_count:
            yield frame, levelled
            continue
        held += scene.pixels.size
        if held > MAX_UNPACKED_BYTES:
            scene.pack()
        frames.append(frame)
        scenes.append(scene)
    choice = walker.choose(scenes)
    for index, (frame, scene) in enumerate(zip(frames, scenes, strict=True)):
        if figure := choice.figures.get(index):
            mask, removed = scene.only(figure)
            people = scene.pieces_of_other_people(figure)
            if people:
                frame.removed.add("other figures")
            if removed > people:
                frame.removed.add("specks or overlays")
            places[frame.number] = figure
            yield frame, masks.to_bytes(mask) if removed else mask
        elif index in choice.touching:
            notes.append(Note("frames dropped as the walker touches someone or something", frame.name))
        else:
            notes.append(Note("frames dropped as the walker is not in them", frame.name))
    counts = collections.Counter(what for frame in frames for what in sorted(frame.removed))
    notes += [
        Note(f"walks cleaned of {what}", f"{name} (in {n:,} of {len(frames):,} frames)")
        for what, n in counts.items()
    ]
    if choice.doubt:
        notes.append(Note("walks in which it is unclear who the walker is", f"{name} ({choice.doubt})"))
