"""Image files, as a walk's frames."""

import contextlib
import filecmp
import functools
from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image

from gaitjax.common.errors import UserError
from gaitjax.data import masks
from gaitjax.data.frame_arrays import as_picture
from gaitjax.data.names import frame_numbers, has_number
from gaitjax.data.silhouettes import Frame

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".gif", ".pgm", ".pbm", ".ppm")
_FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "WEBP", "GIF", "PPM")


def is_energy_image(name: str) -> bool:
    """A gait energy image is a walk's average, which datasets store beside its frames."""
    return name.lower().endswith(IMAGE_SUFFIXES) and name.lower().rpartition(".")[0].endswith("gei")


def is_frame(name: str) -> bool:
    return name.lower().endswith(IMAGE_SUFFIXES) and not is_energy_image(name) and has_number(name)


def numbered_frames(files: Sequence[str]) -> list[Frame]:
    """In order, from a file for each. Two files may share a number only if they are copies."""
    numbered: dict[int, str] = {}
    for number, file in sorted(zip(frame_numbers(files), files, strict=True)):
        if numbered.setdefault(number, file) != file and not filecmp.cmp(
            numbered[number], file, shallow=False
        ):
            raise UserError(f"{numbered[number]} and {file} are both frame {number}, but differ. Remove one.")
    return [Frame(number, file, functools.partial(_decode, file)) for number, file in numbered.items()]


def has_pages(file: str) -> bool:
    with contextlib.suppress(OSError), _opened(file) as image:
        return bool(getattr(image, "is_animated", False))
    return False


def pages(file: str) -> Iterator[Frame]:
    """The frames of a GIF, a TIFF or another image of several pages."""
    with _opened(file) as image:
        count = getattr(image, "n_frames", 1)
        if count == 1:
            raise UserError(f"{file} is a single picture, not a walk. Name the folder of its frames.")
        masks.require_length(count, file)
        for index in range(count):
            yield Frame(index, f"{file}[{index}]", functools.partial(_page, image, index, file))


def _decode(file: str) -> tuple[np.ndarray, bool]:
    if file.lower().endswith(".npy"):
        with _damage_as_os_error(file):
            return as_picture(np.lib.format.open_memmap(file, "r"), file), False
    with _opened(file) as image:
        if getattr(image, "is_animated", False):
            raise UserError(f"{file} holds several pictures, but lies among single frames. Move it away.")
        return _pixels(image, file)


def _page(image: Image.Image, index: int, file: str) -> tuple[np.ndarray, bool]:
    with _damage_as_os_error(file):
        image.seek(index)
        return _pixels(image, file)


def _pixels(image: Image.Image, file: str) -> tuple[np.ndarray, bool]:
    masks.require_size(image.height, image.width, file)
    plain = image.mode in ("1", "L", "I", "I;16", "I;16B", "F", "RGB", "RGBA")
    pixels = np.asarray(image if plain else image.convert("RGBA"))
    return pixels.astype(np.uint16) if pixels.dtype == np.int32 else pixels, image.format in ("JPEG", "WEBP")


@contextlib.contextmanager
def _opened(file: str) -> Iterator[Image.Image]:
    with _damage_as_os_error(file), Image.open(file, formats=_FORMATS) as image:
        yield image


@contextlib.contextmanager
def _damage_as_os_error(file: str) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except Image.DecompressionBombError as error:
        raise UserError(f"{file} is far too large for a frame. Resize it.") from error
    except (SyntaxError, ValueError, EOFError, IndexError, TypeError) as error:  # Pillow's words for damage.
        raise OSError(str(error)) from error
