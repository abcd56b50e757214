"""GaitGraph's CSV files, which hold a row of COCO-17 joints for each frame of many walks."""

import csv
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gaitjax.common.errors import UserError, some
from gaitjax.data.names import frame_numbers
from gaitjax.data.skeletons import COCO_NAMES
from gaitjax.data.walk import Note

_IMAGE = re.compile(r"([\w-]+)[/\\]+([^/\\]*\d\.[A-Za-z]\w*)$")  # A walk's folder and a frame's file.
_VALUES = {"x": "x", "y": "y", "conf": "c|conf|confidence|score|visibility"}


class Header(NamedTuple):
    separator: str
    width: int = 0  # How many columns it names, or 0 if the 51 numbers simply follow the image's name.
    values: tuple[int | None, ...] = ()  # The column of each joint's x, y and confidence.
    image: int | None = None


class Rows(NamedTuple):
    """The bytes of a CSV file that hold one sequence's frames."""

    path: str
    start: int
    stop: int
    header: Header


def index_csv(path: str) -> Iterator[tuple[str, Rows]]:
    """Each run of rows in a file, with its sequence's name."""
    name, start, position = "", 0, 0
    header = Header(",")
    with open(path, encoding="utf-8", errors="surrogateescape", newline="") as file:
        for raw in file:
            line = raw.removeprefix("\ufeff")
            if not name and not header.width:
                header = _header(line, path)
            found = _image(_cells(line, header.separator), header)
            if found and found[1] != name:
                if name:
                    yield name, Rows(path, start, position, header)
                name, start = found[1], position
            position += len(raw.encode(errors="surrogateescape"))
    if name:
        yield name, Rows(path, start, position, header)


def read_rows(rows: Rows, notes: list[Note]) -> Iterator[tuple[int, np.ndarray]]:
    """Each row's frame number and joints [17, 3]."""
    with open(rows.path, "rb") as file:
        file.seek(rows.start)
        lines = file.read(rows.stop - rows.start).decode("utf-8-sig", errors="replace").splitlines()
    for line in lines:
        cells = _cells(line, rows.header.separator)
        image = _image(cells, rows.header)
        try:
            if any(cells):
                joints = _joints(cells, rows.header)
                yield frame_numbers([image[2] if image else ""])[0], joints
        except (ValueError, IndexError):
            where = f"{rows.path} ({image[0] if image else line[:40]})"
            notes.append(Note("pose rows dropped for not holding 51 numbers", where))


def _joints(cells: list[str], header: Header) -> np.ndarray:
    if not header.width:
        values = list(filter(None, cells[1:]))
    elif len(cells) < header.width or any(cells[header.width :]):
        raise ValueError("The row does not fit its header.")
    else:
        values = ["1" if column is None else cells[column] for column in header.values]
    missing = ("", "na", "n/a", "#n/a", "null", "none", "-")
    numbers = [np.nan if value.lower() in missing else float(value.replace(",", ".")) for value in values]
    return np.reshape(numbers, (len(COCO_NAMES), 3))


def _header(line: str, path: str) -> Header:
    separator = max(
        "\t;|, ", key=lambda mark: line.count(mark) * (0.1 if mark == " " else 0.3 if mark == "," else 1)
    )
    names = [re.sub(r"[\W_]", "", cell).lower() for cell in _cells(line, separator)]
    while names and not names[-1]:
        names.pop()

    def column(pattern: str) -> int | None:
        found = [index for index, name in enumerate(names) if re.fullmatch(pattern, name)]
        if len(found) > 1:
            raise UserError(f"{path} has {len(found)} columns named {names[found[0]]}. Keep one.")
        return found[0] if found else None

    columns = {
        f"{joint}_{value}": column(f"{joint.replace('_', '')}({spellings})")
        for joint in COCO_NAMES
        for value, spellings in _VALUES.items()
    }
    missing = [name for name, index in columns.items() if index is None]
    if len(columns) - len(missing) < 2:
        return Header(separator)
    if missing and missing != [name for name in columns if name.endswith("_conf")]:
        raise UserError(f"The header of {path} lacks the columns {some(missing)}. Add or rename them.")
    return Header(separator, len(names), tuple(columns.values()), column("imagename"))


def _cells(line: str, separator: str) -> list[str]:
    if '"' not in line:
        return [cell.strip() for cell in line.split(separator)]
    row = next(csv.reader([" ".join(line.splitlines())], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in row]


def _image(cells: list[str], header: Header) -> re.Match[str] | None:
    candidates = cells if header.image is None else cells[header.image : header.image + 1]
    return next(filter(None, map(_IMAGE.search, candidates)), None)
