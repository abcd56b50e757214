"""A folder of frames, as aligned silhouettes."""

import filecmp
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from PIL import Image

from gaitjax.common.errors import UserError
from gaitjax.data import masks
from gaitjax.data.align import align
from gaitjax.data.names import frame_numbers, has_number
from gaitjax.data.walk import Note, Walk

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".gif", ".pgm", ".pbm", ".ppm")
_FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "WEBP", "GIF", "PPM")


def is_frame(name: str) -> bool:
    name = name.lower()
    return name.endswith(IMAGE_SUFFIXES) and not name.rpartition(".")[0].endswith("gei") and has_number(name)


def by_frame_number(files: Sequence[str]) -> dict[int, str]:
    """In order. Two files may share a number only if they are copies."""
    numbered: dict[int, str] = {}
    for number, file in sorted(zip(frame_numbers(files), files, strict=True)):
        if numbered.setdefault(number, file) != file and not filecmp.cmp(
            numbered[number], file, shallow=False
        ):
            raise UserError(f"{numbered[number]} and {file} are both frame {number}, but differ. Remove one.")
    return numbered


def read_mask(file: str) -> np.ndarray:
    """uint8 [H, W]. Raises OSError for a file that cannot be decoded."""
    try:
        with Image.open(file, formats=_FORMATS) as image:
            masks.require_size(image.height, image.width, file)
            if getattr(image, "is_animated", False):
                raise UserError(f"{file} holds several pictures. Save each frame as a file of its own.")
            plain = image.mode in ("1", "L", "I", "I;16", "I;16B", "F", "RGB", "RGBA")
            pixels, lossy = (
                np.asarray(image if plain else image.convert("RGBA")),
                image.format in ("JPEG", "WEBP"),
            )
    except UserError:
        raise
    except Image.DecompressionBombError as error:
        raise UserError(f"{file} is far too large for a frame. Resize it.") from error
    except (SyntaxError, ValueError) as error:  # Pillow's other words for a damaged file.
        raise OSError(str(error)) from error
    return masks.as_mask(pixels.astype(np.uint16) if pixels.dtype == np.int32 else pixels, lossy)


def align_frames(
    names: dict[int, str], read: Callable[[int], np.ndarray], alignment: str, notes: list[Note]
) -> Walk:
    """The usable frames of one sequence, whether they come from files or from an array."""
    kept, refused = {}, []
    for number, name in names.items():
        try:
            mask = read(number)
            frame = masks.as_aligned(mask[None], name)[0] if alignment == "none" else align(mask, alignment)
        except masks.NotAMask as problem:
            refused.append(Note(f"frames dropped as {problem}", name))
            # A few may be failures of the segmenter, but most are a mistake.
            if 2 * len(refused) > len(names) or isinstance(problem, masks.BadValues):
                raise UserError(f"{name} is {problem}.") from None
        except OSError:
            notes.append(Note("frames dropped as truncated or unreadable", name))
        else:
            if frame is None:
                notes.append(Note("frames dropped as blank", name))
            else:
                kept[number] = frame
    notes += refused
    return Walk(stack(kept.values()), np.array(list(kept), np.int32))


def stack(frames: Iterable[np.ndarray]) -> np.ndarray:
    return np.array(list(frames), np.uint8).reshape(-1, 64, 64)
