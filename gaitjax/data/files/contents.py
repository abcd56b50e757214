"""Which of a folder's files are frames, and which hold a whole walk."""

import collections
import os
from collections.abc import Sequence
from typing import NamedTuple

from gaitjax.data.files import array_files, frame_files, videos
from gaitjax.data.frame_arrays import MOST_CHANNELS
from gaitjax.data.names import has_number

_MAY_HAVE_PAGES = (".gif", ".tif", ".tiff", ".webp", ".png", ".apng")
WALK_SUFFIXES = (*_MAY_HAVE_PAGES, *videos.SUFFIXES, *array_files.SUFFIXES)


class Contents(NamedTuple):
    frames: list[str]
    walks: list[str]  # Without pickles, whose names alone say what they hold.


def contents(folder: str, files: Sequence[str]) -> Contents:
    """Only the first image of each format is opened, so that a large tree is listed quickly."""
    by_suffix = collections.defaultdict(list)
    for file in files:
        if not frame_files.is_energy_image(file):
            by_suffix["." + file.rpartition(".")[2].lower()].append(file)
    images: list[str] = []
    arrays: list[str] = []
    walks: list[str] = []
    for suffix, group in by_suffix.items():
        first = os.path.join(folder, group[0])
        if suffix in videos.SUFFIXES or (suffix in _MAY_HAVE_PAGES and frame_files.has_pages(first)):
            walks += group
        elif suffix == ".npy" and len(group) > 1 and _is_one_frame(first):
            arrays += filter(has_number, group)
        elif suffix in (".npy", ".npz"):
            walks += [file for file in group if _may_hold_masks(os.path.join(folder, file))]
        else:
            images += filter(frame_files.is_frame, group)
    return Contents(sorted(images or arrays), sorted(walks))


def _is_one_frame(file: str) -> bool:
    try:
        sides = [side for side in array_files.shapes(file)[""] if side > 1]
    except OSError:
        return False
    return len(sides) == 2 and min(sides) > MOST_CHANNELS


def _may_hold_masks(file: str) -> bool:
    try:
        return bool(array_files.mask_keys(array_files.shapes(file)))
    except OSError:
        return True  # Reading it will say what is wrong.
