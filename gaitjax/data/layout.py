"""Finding the sequences in a tree of files."""

import collections
import dataclasses
import itertools
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from gaitjax.common.errors import UserError, some
from gaitjax.data import levels, names
from gaitjax.data.files.array_files import PICKLES
from gaitjax.data.files.contents import WALK_SUFFIXES, contents
from gaitjax.data.files.file_source import FileSource, poses_among
from gaitjax.data.files.pose_files import path_of
from gaitjax.data.files.pose_tables import Rows, index_csv
from gaitjax.data.silhouettes import Treatment
from gaitjax.data.tree import ARCHIVE, Folder, scan, unused_notes
from gaitjax.data.walk import Labels, Note

Labeller = Callable[[Sequence[str]], Labels | None]
# A whole word, so that a subject called Basil is no modality. CCGR joins the word to `.avi`.
_MODALITY = re.compile("(?i)(^|[^a-z]|avi)(sil(h|houette)?|pose|par(sing)?|smpl|rgb|ratio|pcd)s?(?![a-z])")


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
    label: Labeller  # Of a folder, or of a file without its suffix.
    alignment: str = "bicubic"
    silhouette_pickle: str = "sil"  # Picks among pickles that are not named after their folder.
    pose_pickle: str = "pose"
    poses_beside_silhouettes: bool = True  # Whether to look for them when no folder of poses is named.
    ou_mvlp_rule: bool = False
    skip: str = "$^"  # Folders that hold other modalities.
    benchmark: bool = False  # Whether published figures depend on OpenGait's pixels, so nothing is cleaned.

    def find(self, root: Path, poses: Path | None, notes: list[Note]) -> list[FileSource]:
        """Every sequence that has silhouettes, in natural order. All else that was there is noted."""
        search = _Search(self, notes)
        for folder in scan(root, notes, self.skip):
            used = search.add_silhouettes(folder, is_one_file=root.is_file())
            if poses is None and self.poses_beside_silhouettes:
                used |= search.add_poses(folder, own_tree=False)
            search.account_for(folder, used)
        silhouettes = search.silhouettes()
        if not silhouettes:
            message = f"No silhouettes laid out like {self.example} are in {root}."
            raise UserError(_nothing_found(message + search.better_root(root), notes))
        names.require_distinct({labels.subject for labels in silhouettes}, f"subjects in {root}")
        if poses is not None:
            search.add_pose_tree(poses, own_tree=not (poses.exists() and poses.samefile(root)))
        notes += search.leftovers()
        treatment = Treatment(self.alignment, benchmark=self.benchmark)
        return [
            FileSource(
                labels,
                _one_sequence(labels, silhouettes[labels]),
                _one_sequence(labels, search.skeletons.get(labels, [])),
                treatment,
                self.ou_mvlp_rule,
            )
            for labels in sorted(silhouettes, key=lambda labels: names.natural_key("\0".join(labels)))
        ]


class _Search:
    """What one call of `find` has met so far."""

    def __init__(self, layout: Layout, notes: list[Note]) -> None:
        self.layout, self.label, self.notes = layout, layout.label, notes
        self.skeletons: dict[Labels, list[str | Rows]] = collections.defaultdict(list)
        self._folders: dict[Labels, list[str]] = collections.defaultdict(list)  # With their pickles.
        self._files: dict[Labels, list[str]] = collections.defaultdict(list)
        self._unused: dict[str, set[str]] = {}  # By folder.
        self._misplaced: list[tuple[str, ...]] = []

    def add_silhouettes(self, folder: Folder, is_one_file: bool) -> set[str]:
        """Returns the files that this accounts for."""
        frames, walks = contents(folder.path, folder.files)
        pickles = _pickles(folder, self.layout.silhouette_pickle, own_tree=True)
        if is_one_file:  # Whatever it seems to be, reading it will say what is wrong with it.
            frames, walks, pickles = [], folder.files, []
        if not (frames or walks or pickles):
            return set()
        if labels := self.label(folder.parts):
            self._folders[labels] += [folder.path] * bool(frames) + _paths(folder, pickles)
            self._files[labels] += _paths(folder, walks)
            return {*frames, *walks, *pickles}
        used = set(frames)
        for file in walks + pickles:
            if labels := self.label(folder.parts_of(file)):
                self._files[labels] += _paths(folder, [file])
                used.add(file)
            else:
                self._misplaced.append(folder.parts_of(file))
        if frames or not used:  # One note stands for all the folder's silhouettes.
            self._misplaced.append(folder.parts)
            self.notes.append(
                Note(f"folders skipped as not laid out like {self.layout.example}", folder.path)
            )
            used = used if used - set(frames) else {*frames, *walks, *pickles}
        return used

    def silhouettes(self) -> dict[Labels, list[str]]:
        """A video or an array beside a folder of the same walk is its source or a preview, and loses."""
        found = {
            labels: self._folders.get(labels) or self._files[labels] for labels in self._folders | self._files
        }
        return {labels: places for labels, places in found.items() if places}

    def add_poses(self, folder: Folder, own_tree: bool) -> set[str]:
        """Returns the files that this accounts for."""
        files, used = poses_among(folder.path, folder.files), set()
        if labels := self.label(folder.parts):
            pickles = _pickles(folder, self.layout.pose_pickle, own_tree)
            if files or pickles:
                self.skeletons[labels] += [folder.path] * bool(files) + _paths(folder, pickles)
                return {*files, *pickles}
        for file in files + [file for file in folder.files if own_tree and file.lower().endswith(PICKLES)]:
            if labels := self.label(folder.parts_of(file)):
                self.skeletons[labels] += _paths(folder, [file])
                used.add(file)
        for file in folder.files:
            if file.lower().endswith(".csv") and (own_tree or "pose" in file.lower()):
                used |= {file} if self._add_table(os.path.join(folder.path, file)) else set()
        return used

    def add_pose_tree(self, root: Path, own_tree: bool) -> None:
        walks = self.silhouettes()
        notes: list[Note] = []
        is_one_walk = root.is_file() and len(walks) == 1
        for folder in scan(root, notes, self.layout.skip):
            is_taken = is_one_walk and self._add_only_walk(next(iter(walks)), os.fspath(root))
            self.account_for(folder, {root.name} if is_taken else self.add_poses(folder, own_tree))
        if not self.skeletons.keys() & walks.keys():
            message = f"No poses in {root} belong to a sequence such as {next(iter(walks))}."
            raise UserError(_nothing_found(message, notes))
        self.notes += notes

    def account_for(self, folder: Folder, used: set[str]) -> None:
        """The two trees may overlap, so a file is unused only if neither has a use for it."""
        before = self._unused.get(folder.path, set(folder.files))
        self._unused[folder.path] = before - used

    def leftovers(self) -> list[Note]:
        walks = self.silhouettes()
        notes = [
            Note("poses skipped for lack of silhouettes", str(key))
            for key in self.skeletons
            if key not in walks
        ]
        notes += [
            Note("files not used, as a folder holds the same walk", file)
            for labels, files in self._files.items()
            if self._folders.get(labels)
            for file in files
        ]
        return notes + [note for path, files in self._unused.items() for note in unused_notes(path, files)]

    def better_root(self, root: Path) -> str:
        """Advice, if the walks would fit the layout from one level up or down."""
        root = Path(os.path.abspath(root))
        for parts in self._misplaced[:20]:
            if len(parts) > 1 and self.label(parts[1:]):
                return f" They are in {root / parts[0]}, so name that folder."
            if self.label((names.clean(root.name), *parts)):
                return f" They are in {root.parent}, so name that folder."
        return ""

    def _add_only_walk(self, labels: Labels, path: str) -> bool:
        """One walk and one file of poses belong together whatever their names, unless it holds several."""
        runs = list(index_csv(path)) if path.lower().endswith(".csv") else []
        if len({name for name, _ in runs}) > 1:
            return False
        self.skeletons[labels] += [rows for _, rows in runs] or [path]
        return True

    def _add_table(self, path: str) -> bool:
        """A table names a walk by one folder, such as `001-nm-01-090`."""
        hyphenated = {"-".join(filter(None, labels)): labels for labels in self.silhouettes()}
        runs = [(hyphenated.get(name) or self.label([name]), name, rows) for name, rows in index_csv(path)]
        for labels, name, rows in runs:
            if labels:
                self.skeletons[labels].append(rows)
            else:
                self.notes.append(Note("poses skipped for lack of silhouettes", name))
        return bool(runs)


def folder_layout(root: Path, pattern: str | None, alignment: str = "bicubic") -> Layout:
    """The layout of a user's own tree or file. Without a pattern, its depth says which fields it has."""
    if root.is_file():
        if not (root.name.lower().endswith(WALK_SUFFIXES) or ARCHIVE.search(root.name)):
            raise UserError(
                f"{root} is not a walk. Name a folder of frames, or a video, GIF, .npy, .npz or .pkl file."
            )
        only = Labels(names.clean(root.stem), "", "")
        return Layout(root.name, lambda parts: only, alignment, poses_beside_silhouettes=False)

    def listing(folder: Folder) -> tuple[Folder, bool, list[str]]:
        frames, walks = contents(folder.path, folder.files)
        return folder, bool(frames), walks + _pickles(folder, Layout.silhouette_pickle, own_tree=True)

    first = list(itertools.islice(scan(root, []), 2))
    if len(first) == 1 and not first[0].parts and len(listing(first[0])[2]) <= 1:
        pattern = None  # One walk has no folders for a pattern to name.
    if pattern is None:
        pattern = names.DEFAULT_PATTERNS[levels.usual_depth(root, map(listing, scan(root, [])))]
    parse = names.Pattern(pattern)

    def label(parts: Sequence[str]) -> Labels | None:
        if parse.depth == 0:
            return None if parts else Labels(names.clean(root.resolve().name), "", "")
        return parse(parts)

    return Layout(f"{parse.text}/0001.png".lstrip("/"), label, alignment, poses_beside_silhouettes=False)


def _paths(folder: Folder, files: list[str]) -> list[str]:
    return [os.path.join(folder.path, file) for file in files]


def _pickles(folder: Folder, tag: str, own_tree: bool) -> list[str]:
    """A pickle without a modality in its name holds whatever its tree is for."""
    stems = {file: file.rpartition(".")[0] for file in folder.files if file.lower().endswith(PICKLES)}
    plain = [
        file
        for file, stem in stems.items()
        if stem == os.path.basename(folder.path) or not _MODALITY.search(stem)
    ]
    tagged = [
        file for file, stem in stems.items() if file not in plain and re.search(tag, stem, re.IGNORECASE)
    ]
    return tagged or (plain if own_tree else [])


def _one_sequence(labels: Labels, places: Sequence[str | Rows]) -> tuple:
    """Several places make one sequence only if they are rows of tables, or a folder and its doubled twin."""
    paths = [Path(place) for place in places if isinstance(place, str)]
    rivals = len(paths) > 1 and (
        len({names.undoubled(path.parts) for path in paths}) > 1 or paths[0].is_file()
    )
    if rivals or 0 < len(paths) < len(places):
        first, second = path_of(places[0]), path_of(places[-1])
        raise UserError(f"{first} and {second} both claim to be sequence {labels}. Move one of them away.")
    return tuple(places)


def _nothing_found(message: str, notes: list[Note]) -> str:
    if archives := [note.where for note in notes if note.reason.startswith("archives")]:
        return f"{message} Extract the archives first: {some(archives, 3)}."
    if skipped := [note.where for note in notes if note.reason.startswith("folders skipped")]:
        return f"{message} Frames are in {some(skipped, 2)}; check the folder that you named, or --pattern."
    return f"{message} Check the folder that you named."
