"""A video, as a walk's frames."""

import functools
import itertools
import os
from collections.abc import Iterator

import cv2
import numpy as np

from gaitjax.data import masks
from gaitjax.data.silhouettes import Frame
from gaitjax.data.walk import Note

SUFFIXES = (".avi", ".mp4", ".m4v", ".mov", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv")
_LOSSLESS = (b"ffv1", b"hfyu", b"ffvh", b"mpng", b"png ", b"y800", b"\0\0\0\0")


def frames(file: str, notes: list[Note]) -> Iterator[Frame]:
    """Decodes one frame at a time. Raises OSError for a file that is not a video."""
    video = cv2.VideoCapture(os.path.abspath(file), cv2.CAP_FFMPEG)
    try:
        if not video.isOpened():
            raise OSError("it is not a video that OpenCV can decode")
        masks.require_size(
            int(video.get(cv2.CAP_PROP_FRAME_HEIGHT)), int(video.get(cv2.CAP_PROP_FRAME_WIDTH)), file
        )
        promised = int(video.get(cv2.CAP_PROP_FRAME_COUNT))
        masks.require_length(promised, file)
        lossy = (int(video.get(cv2.CAP_PROP_FOURCC)) % 2**32).to_bytes(4, "little").lower() not in _LOSSLESS
        for index in itertools.count():
            found, pixels = video.read()
            if not found:
                break
            masks.require_length(index + 1, file)
            yield Frame(index, f"{file}[{index}]", functools.partial(_decoded, pixels, lossy))
        if index < promised - 1:  # Some containers only estimate their length.
            notes.append(Note("videos that end early", f"{file} ({index:,} of {promised:,} frames)"))
    finally:
        video.release()


def _decoded(pixels: np.ndarray, lossy: bool) -> tuple[np.ndarray, bool]:
    return pixels[..., ::-1], lossy
