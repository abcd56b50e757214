"""Listing a tree of files, and accounting for those that nothing used."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from gaitjax.common.errors import UserError
from gaitjax.data import names
from gaitjax.data.files.file_source import is_litter
from gaitjax.data.files.frame_files import is_energy_image
from gaitjax.data.walk import Note

ARCHIVE = re.compile(r"(?i)\.(zip|7z|rar|tar|tgz|tar\.(gz|xz|bz2)|z\d\d|(zip|7z)\.\d+)$")
UNUSED = "files not used"
_MOST_NAMED = 10  # Past this many unused files in a folder, the folder is named instead.


class Folder(NamedTuple):
    path: str
    parts: tuple[str, ...]  # Below the root.
    files: list[str]

    def parts_of(self, file: str) -> tuple[str, ...]:
        """A file that holds a whole walk stands where a folder of the same name would."""
        return (*self.parts, names.clean(file.rpartition(".")[0]))


def scan(root: Path, notes: list[Note], skip: str = "$^") -> Iterator[Folder]:
    """Every folder that holds files, following links but not in circles. The root may be one file."""
    if root.is_file():
        if ARCHIVE.search(root.name):
            raise UserError(f"{root} is an archive. Extract it first.")
        return iter([Folder(os.path.dirname(os.path.abspath(root)), (), [root.name])])
    if not root.is_dir():
        raise UserError(f"The folder {root} does not exist.")

    def visit(path: str, parts: tuple[str, ...], ancestors: frozenset[tuple[int, int]]) -> Iterator[Folder]:
        stat = os.stat(path)
        if (stat.st_dev, stat.st_ino) in ancestors:
            return
        files, folders = _entries(path, notes)
        if files:
            yield Folder(path, parts, files)
        spellings: dict[str, str] = {}
        for folder in folders:
            name = names.clean(folder)
            if spellings.setdefault(name, folder) != folder:
                names.require_distinct([spellings[name], folder], f"folders in {path}")
            if re.search(skip, folder):
                notes.append(Note("folders not used, as they hold other data", os.path.join(path, folder)))
            else:
                inside = ancestors | {(stat.st_dev, stat.st_ino)}
                yield from visit(os.path.join(path, folder), (*parts, name), inside)

    return visit(os.path.abspath(root), (), frozenset())


def unused_notes(folder: str, files: Iterable[str]) -> list[Note]:
    paths = [os.path.join(folder, file) for file in sorted(files)]
    notes = [Note("gait energy images not used", path) for path in paths if is_energy_image(path)]
    others = [path for path in paths if not is_energy_image(path)]
    if len(others) > _MOST_NAMED:
        where = f"{folder} ({len(others):,} files such as {os.path.basename(others[0])})"
        return [*notes, Note(f"folders with many {UNUSED}", where)]
    return notes + [Note(UNUSED, path) for path in others]


def _entries(path: str, notes: list[Note]) -> tuple[list[str], list[str]]:
    """A folder's files and folders, in order, without those that are noted here."""
    files: list[str] = []
    folders: list[str] = []
    with os.scandir(path) as listing:
        entries = [entry for entry in listing if not is_litter(entry.name)]
    if not entries:
        notes.append(Note("empty folders", path))
    for entry in entries:
        if entry.is_dir() or entry.is_file():
            (folders if entry.is_dir() else files).append(entry.name)
        else:
            notes.append(Note("links that lead nowhere" if entry.is_symlink() else UNUSED, entry.path))
    packed = {file for file in files if (end := ARCHIVE.search(file)) and file[: end.start()] not in folders}
    notes += [
        Note("archives that may not be extracted yet", os.path.join(path, file)) for file in sorted(packed)
    ]
    return sorted(set(files) - packed), sorted(folders)
