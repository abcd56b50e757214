"""Arrays in `.npy`, `.npz` and pickle files. Nothing in them is ever run."""

import contextlib
import math
import os
import pickle
import re
import tokenize
import zipfile
import zlib
from collections.abc import Iterator

import numpy as np

from gaitjax.common.errors import UserError
from gaitjax.common.limits import MAX_ARRAY_BYTES
from gaitjax.data import masks
from gaitjax.data.files import pickles
from gaitjax.data.frame_arrays import MOST_CHANNELS
from gaitjax.data.names import natural_key
from gaitjax.data.pose import is_pose_shape

SUFFIXES = (".npy", ".npz", ".pkl", ".pickle")
PICKLES = SUFFIXES[2:]
_DAMAGED = (ValueError, KeyError, EOFError, tokenize.TokenError, zipfile.BadZipFile, zlib.error)


def shapes(file: str) -> dict[str, tuple[int, ...]]:
    """The arrays of an `.npy` or `.npz` file by name, from their headers alone."""
    with _damage_as_os_error():
        if file.lower().endswith(".npy"):
            return {"": np.lib.format.open_memmap(file, "r").shape}
        found = {}
        with zipfile.ZipFile(file) as archive:
            for member in archive.namelist():
                with archive.open(member) as stream:
                    np.lib.format.read_magic(stream)
                    found[member.removesuffix(".npy")] = np.lib.format.read_array_header_1_0(stream)[0]
        return found


def mask_keys(found: dict[str, tuple[int, ...]]) -> list[str]:
    """The arrays that could be a whole walk's masks, or else those that could be one frame each."""
    long_sides = {
        key: sum(side > MOST_CHANNELS for side in shape)
        for key, shape in found.items()
        if not is_pose_shape(shape)
    }
    walks = [key for key, count in long_sides.items() if count > 2 or (count == 2 and _is_short(found[key]))]
    frames = [key for key, count in long_sides.items() if count == 2 and re.search(r"\d", key)]
    if len(frames) > 1 and set(walks) <= set(frames):
        return sorted(frames, key=natural_key)
    return [key for key in walks if re.search("(?i)mask|sil|seg", key)] or walks


def load_masks(file: str) -> np.ndarray | list[np.ndarray]:
    """One array, or a list of frames. Raises OSError for a damaged file."""
    if not file.lower().endswith(".npz"):
        return _load(file)
    found = shapes(file)
    keys = mask_keys(found)
    if len(keys) > 1 and all(sum(side > MOST_CHANNELS for side in found[key]) == 2 for key in keys):
        masks.require_length(len(keys), file)
        return _members(file, keys, found)
    key = _only(keys, "masks [S, H, W]", file, found)
    masks.require_length(max(found[key]), file)
    return _members(file, [key], found)[0]


def load_poses(file: str) -> np.ndarray | list[np.ndarray]:
    """Raises OSError for a damaged file."""
    if not file.lower().endswith(".npz"):
        return _load(file)
    found = shapes(file)
    keys = [key for key, shape in found.items() if is_pose_shape(shape)]
    return _members(file, [_only(keys, "poses [T, V, 2 or 3]", file, found)], found)[0]


def _is_short(shape: tuple[int, ...]) -> bool:
    """Whether the only two long axes are those of a few frames, and not those of poses."""
    return len(shape) > 2 and shape[0] <= MOST_CHANNELS


def _only(keys: list[str], what: str, file: str, found: dict[str, tuple[int, ...]]) -> str:
    if len(keys) != 1:
        held = ", ".join(f"{key} {shape}" for key, shape in list(found.items())[:8])
        raise UserError(f"{file} must hold one array of {what}, but it holds {held or 'none'}.")
    return keys[0]


def _members(file: str, keys: list[str], found: dict[str, tuple[int, ...]]) -> list[np.ndarray]:
    _require_fits(sum(math.prod(found[key]) for key in keys), file)
    with _damage_as_os_error(), np.load(file, allow_pickle=False) as archive:
        _require_fits(sum(archive.zip.getinfo(f"{key}.npy").file_size for key in keys), file)
        return [archive[key] for key in keys]


def _load(file: str) -> np.ndarray | list[np.ndarray]:
    with _damage_as_os_error():
        if not file.lower().endswith(PICKLES):
            return np.lib.format.open_memmap(file, "r")
        _require_fits(os.path.getsize(file), file)
        return pickles.load_array(file)


def _require_fits(size: int, file: str) -> None:
    if size > MAX_ARRAY_BYTES:
        raise UserError(
            f"{file} holds over {MAX_ARRAY_BYTES >> 30} GiB, which would have to be in memory at once. "
            "Save it as .npy, which is read a frame at a time."
        )


@contextlib.contextmanager
def _damage_as_os_error() -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except (*_DAMAGED, pickle.UnpicklingError) as error:
        raise OSError(str(error)) from error
