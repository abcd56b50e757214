"""The one rule for every command's output: it replaces only its own kind, and never a run's files."""

import zipfile
from collections.abc import Callable, Iterable
from typing import NamedTuple

from etils import epath

from gaitjax.common import storage
from gaitjax.common.errors import UserError
from gaitjax.workdir import files

MATCH_COLUMNS = ("probe", "rank", "gallery", "subject", "distance", "probe_path", "gallery_path", "note")


class Kind(NamedTuple):
    name: str
    suffixes: tuple[str, ...]
    recognises: Callable[[epath.Path], bool]


def _archive_with(*names: str) -> Callable[[epath.Path], bool]:
    def recognises(path: epath.Path) -> bool:
        with path.open("rb") as file:
            return zipfile.is_zipfile(file) and set(names) <= set(zipfile.ZipFile(file).namelist())

    return recognises


def _containing(*marks: bytes) -> Callable[[epath.Path], bool]:
    def recognises(path: epath.Path) -> bool:
        with path.open("rb") as file:
            start = file.read(2**24)
        return all(mark in start for mark in marks)

    return recognises


MODEL = Kind("a model", (".npz",), _archive_with("metadata.npy", "params/head/classifier.npy"))
PROGRAM = Kind("a StableHLO program", (".stablehlo",), _containing(b"StableHLO"))
EMBEDDINGS = Kind("embeddings", (".npz",), _archive_with("embeddings.npy", "subjects.npy", "views.npy"))
RESULTS = Kind("results", (".json",), lambda path: bool(files.stored_results(path)))
SUBMISSION = Kind("a submission", (".zip",), _archive_with("submission.csv"))
REPORT = Kind("a report", (".html", ".htm"), _containing(files.PAGE_MARK, b"<h2>Results</h2>"))
CONTACT_SHEET = Kind(
    "a contact sheet", (".html", ".htm"), _containing(files.PAGE_MARK, b"<h2>Contact sheet</h2>")
)
MATCHES = Kind("a list of matches", (".csv",), _containing(",".join(MATCH_COLUMNS).encode()))


def claim(
    location: storage.PathLike, kind: Kind, overwrite: bool, reads: Iterable[object] = ()
) -> epath.Path:
    """Check an output before the work is done. Not even `overwrite` replaces one of the files in `reads`."""
    path = storage.path(location)
    if path.is_dir():
        raise UserError(f"{location} is a folder. Name the file to write, such as out{kind.suffixes[0]}.")
    for source in filter(None, reads):
        if storage.real(str(source)) == storage.real(path):
            raise UserError(f"--out would replace {source}, which this command reads. Choose another name.")
    if path.suffix.lower() not in ("", *kind.suffixes):
        raise UserError(
            f"This command writes {kind.name} as {kind.suffixes[0]}, and cannot write {path.suffix}. "
            f"Name it {path.with_suffix(kind.suffixes[0]).name}."
        )
    remedy = "Choose another --out, or pass --overwrite."
    if not overwrite and (run := _owner(storage.real(path))):
        raise UserError(f"{location} is one of the files of the run in {run}. {remedy}")
    if not overwrite and path.exists() and path.stat().length and not kind.recognises(path):
        raise UserError(f"{location} exists, and is not {kind.name} from gaitjax. {remedy}")
    return path


def _owner(path: epath.Path) -> epath.Path | None:
    for part in (path, *path.parents):
        if part.name in files.OF_A_RUN and files.holds_a_run(part.parent):
            return part.parent
    return None
