"""How deep a user's walks lie, and whether the folder that they named is the one that holds the subjects."""

import collections
import os
import re
from collections.abc import Collection, Iterable
from pathlib import Path

from gaitjax.common.errors import UserError, some
from gaitjax.data import names
from gaitjax.data.files.file_source import is_litter
from gaitjax.data.tree import Folder

_WALK = re.compile(
    r"(?i)(nm|bg|cl|f[nsqb]|normal|bag|coat|fast|slow|walk|run|take|trial|seq|session|day|clip|cam|view"
    r"|front|side|back|left|right|(mon|tues|wednes|thurs|fri|satur|sun)day)[\W_]*\d*"
)
_GROUP = re.compile(
    r"(?i)(train|test|val|valid|validation|gallery|probe|query|mask|silhouette)(s|ing|[\W_]?set)?"
)


def usual_depth(root: Path, found: Iterable[tuple[Folder, bool, list[str]]]) -> int:
    """How many names label most walks, given for each folder whether it has frames, and its walk files."""
    depths: collections.Counter[int] = collections.Counter()
    doubled: collections.Counter[int] = collections.Counter()
    lone: list[tuple[Folder, str]] = []
    tops = set()

    def vote(parts: tuple[str, ...], weight: int = 1) -> None:
        is_doubled = len(parts) > 1 and parts[0] == parts[1]
        (doubled if is_doubled else depths)[len(parts) - is_doubled] += weight
        tops.add(parts[:1])

    for folder, has_frames, walks in found:
        if has_frames:
            vote(folder.parts)
        elif len(walks) == 1:
            lone.append((folder, walks[0]))
        else:
            for file in walks:
                vote(folder.parts_of(file))
    # A file alone in its folder may be `090/masks.npy` or `nm-01/090.npy`. It follows the other walks.
    settled = set(depths or doubled)
    all_alike = len(lone) > 1 and len({folder.parts_of(file)[-1] for folder, file in lone}) == 1
    for folder, file in lone:
        depth = len(folder.parts)
        names_nothing = all_alike or depth >= 3 or os.path.basename(folder.path) in file
        is_named = depth + 1 in settled or (depth not in settled and not names_nothing)
        vote(folder.parts_of(file) if is_named else folder.parts)
    # A subject may share its name with a type, so doubling decides only when every folder has it.
    depth = max(depths or doubled or {3: 0}, key=lambda depth: (depths[depth] or doubled[depth], depth))
    if depth not in names.DEFAULT_PATTERNS:
        advice = some([root.joinpath(*top) for top in sorted(tops)], 3)
        raise UserError(
            f"The frames in {root} lie {depth} folders deep. Name the folder that holds the subjects, "
            f"which may be {advice}, or give a --pattern such as '*/{{subject}}/{{type}}/{{view}}'."
        )
    return depth


def require_subjects(root: Path, subjects: Collection[str], has_pattern: bool) -> None:
    """Refuses a folder one level above or below the subjects, whose walks would get the wrong labels."""
    root = Path(os.path.abspath(root))
    advice = "If these are the subjects, say so with a --pattern such as '{subject}/{type}'."
    if len(subjects) == 1 and (inner := _first_fork(root / next(iter(subjects)))):
        raise UserError(
            f"{root} holds one subject, {some(list(subjects))}, and a dataset needs several. "
            f"If the subjects are inside it, use --manual_dir {inner}"
        )
    if has_pattern:
        return
    if all(map(_GROUP.fullmatch, subjects)) and all((root / name).is_dir() for name in subjects):
        raise UserError(
            f"The folders in {root} are groups, not subjects. Use --manual_dir {root / min(subjects)} "
            "for one of them, or a --pattern such as '*/{subject}/{type}' for all."
        )
    if not _stems(root) & set(subjects):
        raise UserError(f"{root} is a single walk. Name the folder of all the subjects, above {root.parent}.")
    if all(map(_WALK.fullmatch, subjects)) or root.name.isdigit():
        twins = [
            other
            for other in root.parent.iterdir()
            if other != root and other.name.isdigit() == root.name.isdigit() and _stems(other) & set(subjects)
        ]
        if twins:
            raise UserError(
                f"{root} looks like one subject, since {min(twins)} also holds {some(sorted(subjects), 3)}. "
                f"Use --manual_dir {root.parent} instead. {advice}"
            )


def _stems(folder: Path) -> set[str]:
    if not (folder.is_dir() and os.access(folder, os.R_OK | os.X_OK)):
        return set()
    return {names.clean(entry.name if entry.is_dir() else entry.stem) for entry in folder.iterdir()}


def _first_fork(folder: Path) -> Path | None:
    """The first folder from here down that holds several folders or several kinds of walk."""
    while folder.is_dir():
        entries = [entry for entry in folder.iterdir() if not is_litter(entry.name)]
        if len(entries) != 1:
            return folder if entries else None
        folder = entries[0]
    return None
