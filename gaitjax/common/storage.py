"""Files that may be local or on `gs://`."""

import contextlib
import fcntl
import io
import json
import os
import shutil
import uuid
import zipfile
from collections.abc import Iterator
from typing import Any

import numpy as np
from etils import epath

from gaitjax.common.errors import UserError

PathLike = str | os.PathLike[str]

os.environ.setdefault("EPATH_USE_TF", "0")  # Or epath imports TensorFlow wherever it is installed.


def path(location: PathLike) -> epath.Path:
    if is_remote(location):
        import fsspec

        # Other processes write to the bucket too, so a remembered listing would be stale.
        fsspec.config.conf.setdefault("gcs", {}).setdefault("cache_timeout", 0)
        return epath.Path(location)
    return epath.Path(os.path.abspath(os.path.expanduser(location)))


def is_remote(location: PathLike) -> bool:
    return "://" in os.fspath(location)


def real(location: PathLike) -> epath.Path:
    """With links followed, so that two names of one file are equal."""
    return path(location if is_remote(location) else os.path.realpath(path(location)))


def cache_dir() -> epath.Path:
    return path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "gaitjax"


def write(location: PathLike, content: bytes | str) -> None:
    """Write a file whole or not at all."""
    target = path(location)
    data = content.encode() if isinstance(content, str) else content
    if is_remote(target):  # An object appears only once it is complete.
        target.write_bytes(data)
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{target.name}.{uuid.uuid4().hex}")
    try:
        with open(partial, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(partial, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(target)) from error
    finally:
        partial.unlink(missing_ok=True)


def write_json(location: PathLike, value: Any) -> None:
    write(location, json.dumps(value, indent=2, allow_nan=False) + "\n")


def read_json(location: PathLike) -> Any:
    try:
        return json.loads(path(location).read_bytes())
    except ValueError as error:
        raise UserError(f"{location} is not valid JSON: {error}.") from error


def write_arrays(location: PathLike, arrays: dict[str, Any]) -> None:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    write(location, buffer.getvalue())


def read_arrays(location: PathLike) -> dict[str, np.ndarray]:
    with path(location).open("rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                return dict(archive)
        except (ValueError, EOFError, zipfile.BadZipFile) as error:
            raise UserError(f"{location} is not a whole .npz file of plain arrays: {error}.") from error


def copy_folder(source: epath.Path, target: epath.Path, last: str = "") -> None:
    """Copy a folder's files, ending with the one whose presence will say that all are there."""
    if not is_remote(target):
        target.mkdir(parents=True, exist_ok=True)
    for file in sorted(source.iterdir(), key=lambda file: file.name == last):
        if file.is_dir():
            copy_folder(file, target / file.name)
            continue
        with file.open("rb") as reading, (target / file.name).open("wb") as writing:
            shutil.copyfileobj(reading, writing, 2**24)


@contextlib.contextmanager
def local_lock(location: epath.Path, wait: bool) -> Iterator[None]:
    """A lock that dies with its process. Without `wait`, raises BlockingIOError if it is held."""
    with open(location, "a") as file:
        fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield


def require_version(found: Any, supported: int, what: PathLike) -> None:
    if found not in range(1, supported + 1):
        raise UserError(
            f"{what} has format version {found}, but this gaitjax reads up to {supported}. Upgrade gaitjax."
        )
