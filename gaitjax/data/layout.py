"""Finding the sequences in a tree of files."""

import collections
import dataclasses
import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from gaitjax.common.errors import UserError, some
from gaitjax.data import names
from gaitjax.data.files.file_source import POSE_FILES, FileSource, is_hidden
from gaitjax.data.files.frame_files import is_frame
from gaitjax.data.files.pose_files import Rows, index_csv
from gaitjax.data.walk import Labels, Note

ARCHIVE = re.compile(r"(?i)\.(zip|7z|rar|tar|tgz|tar\.(gz|xz|bz2)|z\d\d|(zip|7z)\.\d+)$")
Labeller = Callable[[Sequence[str]], Labels | None]


class Folder(NamedTuple):
    path: str
    parts: tuple[str, ...]  # Below the root.
    files: list[str]


def scan(root: Path, notes: list[Note], skip: str = "$^") -> Iterator[Folder]:
    """Every folder that holds files, following links but not in circles."""
    if root.is_file():
        raise UserError(
            f"{root} is "
            + ("an archive. Extract it first." if ARCHIVE.search(root.name) else "a file, not a folder.")
        )
    if not root.is_dir():
        raise UserError(f"The folder {root} does not exist.")

    def visit(path: str, parts: tuple[str, ...], ancestors: frozenset[tuple[int, int]]) -> Iterator[Folder]:
        stat = os.stat(path)
        if (stat.st_dev, stat.st_ino) in ancestors:
            return
        files: list[str] = []
        folders: list[str] = []
        with os.scandir(path) as entries:
            for entry in entries:
                if not is_hidden(entry.name):
                    (folders if entry.is_dir() else files).append(entry.name)
                    if entry.is_symlink() and not os.path.exists(entry.path):
                        notes.append(Note("links that lead nowhere", entry.path))
        for file in files:
            if (archive := ARCHIVE.search(file)) and file[: archive.start()] not in folders:
                notes.append(Note("archives that may not be extracted yet", os.path.join(path, file)))
        if files:
            yield Folder(path, parts, sorted(files))
        for folder in sorted(folders):
            if not re.search(skip, folder):
                inside = ancestors | {(stat.st_dev, stat.st_ino)}
                yield from visit(os.path.join(path, folder), (*parts, names.clean(folder)), inside)

    return visit(os.path.abspath(root), (), frozenset())


def ending_in(*patterns: str) -> Labeller:
    """Labels from the end of a folder's path, so that wrapping and doubled folders do not matter."""
    compiled = [re.compile(f"(?:^|/){pattern}$") for pattern in patterns]

    def label(parts: Sequence[str]) -> Labels | None:
        for path in ("/".join(parts), "/".join(names.undoubled(parts))):
            for pattern in compiled:
                if found := pattern.search(path):
                    return Labels(**{"subject": "", "type": "", "view": "", **found.groupdict()})
        return None

    return label


@dataclasses.dataclass(frozen=True)
class Layout:
    example: str  # A path that shows the user what is expected.
    label: Labeller  # Of a folder, or of a pose file without its suffix.
    alignment: str = "bicubic"
    silhouette_pickle: str = "sil"  # Picks among pickles that are not named after their folder.
    pose_pickle: str = "pose"
    poses_beside_silhouettes: bool = True  # Whether to look for them when no folder of poses is named.
    ou_mvlp_rule: bool = False
    skip: str = "$^"  # Folders that hold other modalities.

    def find(self, root: Path, poses: Path | None, notes: list[Note]) -> list[FileSource]:
        """Every sequence that has silhouettes, in natural order."""
        silhouettes: dict[Labels, list[str]] = collections.defaultdict(list)
        skeletons: dict[Labels, list[str | Rows]] = collections.defaultdict(list)
        for folder in scan(root, notes, self.skip):
            for place in self._silhouettes_in(folder):
                if labels := self.label(folder.parts):
                    silhouettes[labels].append(place)
                else:
                    notes.append(Note(f"folders skipped as not laid out like {self.example}", folder.path))
            if poses is None and self.poses_beside_silhouettes:
                self._add_poses(folder, skeletons, own_tree=False)
        if not silhouettes:
            raise UserError(
                _nothing_found(f"No silhouettes laid out like {self.example} are in {root}.", notes)
            )
        if poses is not None and poses.is_file() and len(silhouettes) == 1 and not ARCHIVE.search(poses.name):
            skeletons[next(iter(silhouettes))].append(os.fspath(poses))
        elif poses is not None:
            pose_notes: list[Note] = []
            for folder in scan(poses, pose_notes, self.skip):
                self._add_poses(folder, skeletons, own_tree=not poses.samefile(root))
            if not skeletons.keys() & silhouettes.keys():
                example = next(iter(silhouettes))
                raise UserError(
                    _nothing_found(f"No poses in {poses} belong to a sequence such as {example}.", pose_notes)
                )
            notes += pose_notes
        notes += [
            Note("poses skipped for lack of silhouettes", str(key))
            for key in skeletons
            if key not in silhouettes
        ]
        return [
            FileSource(
                labels,
                _one_sequence(labels, silhouettes[labels]),
                _one_sequence(labels, skeletons.get(labels, [])),
                self.alignment,
                self.ou_mvlp_rule,
            )
            for labels in sorted(silhouettes, key=lambda labels: names.natural_key("\0".join(labels)))
        ]

    def _silhouettes_in(self, folder: Folder) -> list[str]:
        frames = [folder.path] if any(map(is_frame, folder.files)) else []
        return frames + _pickles(folder, self.silhouette_pickle, own_tree=True)

    def _add_poses(self, folder: Folder, found: dict[Labels, list[str | Rows]], own_tree: bool) -> None:
        files = [file for file in folder.files if POSE_FILES.search(file)]
        if labels := self.label(folder.parts):
            if places := [folder.path] * bool(files) + _pickles(folder, self.pose_pickle, own_tree):
                found[labels] += places
            return
        for file in files + [file for file in folder.files if own_tree and file.lower().endswith(".pkl")]:
            if labels := self.label((*folder.parts, names.clean(file.rpartition(".")[0]))):
                found[labels].append(os.path.join(folder.path, file))
        for file in folder.files:
            if re.search(r"(?i)pose.*\.csv$", file):
                for sequence, rows in index_csv(os.path.join(folder.path, file)):
                    if labels := self.label([sequence]):
                        found[labels].append(rows)


def folder_layout(root: Path, pattern: str | None, alignment: str = "bicubic") -> Layout:
    """The layout of a user's own tree. Without a pattern, its depth says which fields it has."""
    if root.is_dir() and not any(entry.is_dir() and not is_hidden(entry.name) for entry in root.iterdir()):
        pattern = ""  # One walk has no folders for a pattern to name.
    if pattern is None:
        depths: collections.Counter[int] = collections.Counter()
        doubled: collections.Counter[int] = collections.Counter()
        for folder in scan(root, []):
            if any(is_frame(file) or file.lower().endswith(".pkl") for file in folder.files):
                is_doubled = len(folder.parts) > 1 and folder.parts[0] == folder.parts[1]
                (doubled if is_doubled else depths)[len(folder.parts) - is_doubled] += 1
        # A subject may share its name with a type, so doubling decides only when every folder has it.
        depth = max(depths or doubled or {3: 0}, key=lambda depth: (depths[depth] or doubled[depth], depth))
        if depth not in names.DEFAULT_PATTERNS:
            raise UserError(
                f"The frames in {root} lie {depth} folders deep. Name the folder that holds the subjects, "
                "or give a --pattern such as '*/{subject}/{type}/{view}'."
            )
        pattern = names.DEFAULT_PATTERNS[depth]
    parse = names.Pattern(pattern)

    def label(parts: Sequence[str]) -> Labels | None:
        if parse.depth == 0:
            return None if parts else Labels(names.clean(root.resolve().name), "", "")
        return parse(parts)

    return Layout(f"{parse.text}/0001.png".lstrip("/"), label, alignment, poses_beside_silhouettes=False)


def _pickles(folder: Folder, tag: str, own_tree: bool) -> list[str]:
    """A pickle without a modality in its name holds whatever its tree is for."""
    stems = {file: file[:-4] for file in folder.files if file.lower().endswith(".pkl")}
    plain = [
        file
        for file, stem in stems.items()
        if stem == os.path.basename(folder.path) or not re.search("(?i)sil|pose|par|smpl|rgb|ratio|pcd", stem)
    ]
    tagged = [
        file for file, stem in stems.items() if file not in plain and re.search(tag, stem, re.IGNORECASE)
    ]
    return [os.path.join(folder.path, file) for file in tagged or (plain if own_tree else [])]


def _one_sequence(labels: Labels, places: Sequence[str | Rows]) -> tuple:
    """Several places make one sequence only if they are rows of tables, or a folder and its doubled twin."""
    paths = [Path(place) for place in places if isinstance(place, str)]
    rivals = len(paths) > 1 and (
        len({names.undoubled(path.parts) for path in paths}) > 1 or paths[0].is_file()
    )
    if rivals or 0 < len(paths) < len(places):
        first, second = (
            place.path if isinstance(place, Rows) else place for place in (places[0], places[-1])
        )
        raise UserError(f"{first} and {second} both claim to be sequence {labels}. Move one of them away.")
    return tuple(places)


def _nothing_found(message: str, notes: list[Note]) -> str:
    if archives := [note.where for note in notes if note.reason.startswith("archives")]:
        return f"{message} Extract the archives first: {some(archives, 3)}."
    if skipped := [note.where for note in notes if note.reason.startswith("folders skipped")]:
        return f"{message} Frames are in {some(skipped, 2)}; check the folder that you named, or --pattern."
    return f"{message} Check the folder that you named."
