"""Pose files: AlphaPose, OpenPose and MediaPipe JSON, the benchmarks' text, and arrays."""

import collections
import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gaitjax.common.errors import UserError
from gaitjax.common.limits import MAX_POSE_FILE_BYTES
from gaitjax.data.cleaning.shapes import Shape
from gaitjax.data.files import array_files
from gaitjax.data.files.pose_tables import Rows, read_rows
from gaitjax.data.frame_arrays import as_array
from gaitjax.data.masks import require_length
from gaitjax.data.names import frame_numbers, has_number
from gaitjax.data.pose import MEDIAPIPE, SKELETONS, as_poses, is_joints_shape, with_confidence
from gaitjax.data.walk import Note


class Person(NamedTuple):
    joints: np.ndarray  # [V, 3]
    score: float


Chooser = Callable[[int, list[Person]], Person]
_DAMAGED = (ValueError, KeyError, TypeError, EOFError, RecursionError)


def path_of(place: str | Rows) -> str:
    return place.path if isinstance(place, Rows) else place


def read_poses(
    files: Sequence[str | Rows], choose: Chooser, notes: list[Note]
) -> tuple[np.ndarray, np.ndarray] | None:
    """Poses [T, V, 3] and their frame numbers, or None if the files hold nobody."""
    name = path_of(files[0])
    require_length(len(files), os.path.dirname(name))
    if any(isinstance(file, str) and file.lower().endswith(array_files.SUFFIXES) for file in files):
        if len(files) > 1:
            raise UserError(
                f"{name} and {path_of(files[1])} both hold the poses of one sequence. Remove one."
            )
        poses, numbers = _read_array(name, notes), np.zeros(0, np.int32)
    else:
        people: dict[int, list[Person]] = collections.defaultdict(list)
        for number, person in _read_people(files, notes):
            people[number].append(person)
        if len({person.joints.shape for found in people.values() for person in found}) > 1:
            raise UserError(
                f"The poses at {name} differ in their number of joints. Use one skeleton throughout."
            )
        numbers = np.array(sorted(people), np.int32)
        chosen = [people[n][0] if len(people[n]) == 1 else choose(n, people[n]) for n in numbers.tolist()]
        poses = as_poses(np.stack([person.joints for person in chosen]), name) if chosen else None
    return (poses, numbers) if poses is not None and poses.any() else None


def person_on_silhouette(people: list[Person], mask: np.ndarray, wholly_inside: bool) -> Person:
    """Whose joints cover most of the mask; in a tie, the first. `wholly_inside` is OpenGait's rule."""

    def covered(person: Person) -> float:
        x, y = np.trunc(person.joints[:, :2].T)
        inside = (x >= 0) & (x < mask.shape[1]) & (y >= 0) & (y < mask.shape[0])
        if wholly_inside and not inside.all():
            return -np.inf
        return float(mask[y[inside].astype(int), x[inside].astype(int)].sum())

    return max(people, key=covered)


def person_in_box(people: list[Person], walker: Shape) -> Person:
    """Whose joints best fill the walker's box; if nobody's are in it, the first."""

    def overlap(person: Person) -> float:
        points = person.joints[person.joints[:, 2] > 0, :2]
        if not len(points):
            return 0
        (left, top), (right, bottom) = points.min(axis=0), points.max(axis=0) + 1
        box = Shape(left, top, right, bottom, 0)
        return box.share_in(walker) * walker.share_in(box)

    return max(people, key=overlap)


def _read_array(file: str, notes: list[Note]) -> np.ndarray | None:
    try:
        values = as_array(array_files.load_poses(file), file)
    except OSError as error:
        notes.append(Note("pose files dropped as unreadable", f"{file} ({error})"))
        return None
    if values.ndim == 2 and values.shape[1] == 56:  # CCGR puts five other numbers first.
        values = values[:, 5:].reshape(-1, 17, 3)
    return as_poses(values, file)


def _read_people(files: Sequence[str | Rows], notes: list[Note]) -> Iterator[tuple[int, Person]]:
    paths = [file for file in files if isinstance(file, str)]
    for rows in files:
        if isinstance(rows, Rows):
            yield from ((number, _person(joints)) for number, joints in read_rows(rows, notes))
    numbered = [path for path in paths if has_number(os.path.basename(path))]
    numbers = dict(zip(numbered, _pose_frame_numbers(numbered), strict=True))
    whole = ""
    for path in paths:
        if os.path.getsize(path) > MAX_POSE_FILE_BYTES:
            raise UserError(
                f"{path} is over {MAX_POSE_FILE_BYTES >> 20} MiB. Give one pose file per sequence."
            )
        try:
            people = _file_people(Path(path), numbers.get(path))
            if len({number for number, _ in people}) > 1 and (whole := whole or path) != path:
                raise UserError(f"{whole} and {path} each hold a whole walk's poses. Give one for a walk.")
            yield from people
        except UserError:
            raise
        except _DAMAGED as error:
            notes.append(Note("pose files dropped as unreadable", f"{path} ({error})"))


def _pose_frame_numbers(paths: Sequence[str]) -> list[int]:
    return frame_numbers([re.sub(r"_2d_pose(?=\.\w+$)", "", path) for path in paths])


def _file_people(path: Path, number: int | None) -> list[tuple[int, Person]]:
    if path.suffix.lower() == ".json":
        content = json.loads(path.read_bytes(), object_hook=_landmark)
        if isinstance(content, dict):  # OpenPose: one frame.
            people = [_person(person["pose_keypoints_2d"]) for person in content["people"]]
        elif content and isinstance(content[0], dict):  # AlphaPose: a sequence.
            numbers = frame_numbers([str(record["image_id"]) for record in content])
            people = [_person(record["keypoints"], record.get("score")) for record in content]
            return list(zip(numbers, people, strict=True))
        elif any(isinstance(row, list) and row and isinstance(row[0], list) for row in content):
            if len(content) > 1 or number is None:  # A list of frames.
                return [(index, _person(frame)) for index, frame in enumerate(content) if frame]
            people = [_person(content[0])]
        else:  # A bare array: one frame.
            people = [_person(content)] if content else []
    elif path.suffix.lower() == ".csv":
        raise ValueError("no row names a frame as GaitGraph's tables do, such as ./001-nm-01-090/000001.jpg")
    else:
        values = _numbers(path.read_text(encoding="utf-8-sig"))
        people = [_person(values[2:] if len(values) == 53 else values)]  # The image's size may come first.
    if number is None and people:
        raise ValueError("it holds one frame, but its name has no frame number")
    return [(number or 0, person) for person in people]


def _landmark(record: dict[str, Any]) -> Any:
    """MediaPipe names each joint's values."""
    return [record["x"], record["y"], record.get("visibility", 1)] if {"x", "y"} <= record.keys() else record


def _fields(text: str) -> list[str]:
    return (
        [field.strip('"') for field in re.split(r"\s*[,;]\s*|\s+", text.strip(",; \t\r\n"))]
        if text.strip(",; \t\r\n")
        else []
    )


def _numbers(text: str) -> np.ndarray:
    return np.array(_fields(text), np.float64)


def _person(values: Any, score: Any = None) -> Person:
    joints = np.array(values, np.float64)
    if not is_joints_shape(joints.shape):
        shape = (MEDIAPIPE, 4) if joints.size == 4 * MEDIAPIPE else (joints.size // 3, 3)
        if joints.size % 3 or not is_joints_shape(shape):
            raise ValueError(f"{joints.size} numbers are not x, y and confidence of {SKELETONS} joints")
        joints = joints.reshape(shape)
    joints = with_confidence(joints)
    return Person(joints, float(np.nan_to_num(joints[:, 2]).mean() if score is None else score))
