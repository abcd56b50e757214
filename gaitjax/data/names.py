"""What file and folder names say: order, frame numbers and labels."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path

from gaitjax.common.errors import UserError
from gaitjax.data.walk import Labels

_NUMBER = re.compile(r"[0-9]+")
_EPOCH = re.compile(r"(?<![0-9])[0-9]{10}\.[0-9]+")  # Seconds, whose fraction needs padding to sort.
DEFAULT_PATTERNS = {0: "", 1: "{subject}", 2: "{subject}/{type}", 3: "{subject}/{type}/{view}"}


def natural_key(name: str) -> tuple[list[str | int], str]:
    """Sorts 2 before 10."""
    return [int(piece) if odd % 2 else piece for odd, piece in enumerate(re.split(r"([0-9]+)", name))], name


def frame_numbers(files: Sequence[str]) -> list[int]:
    """The number in each file's name that tells the frames apart, whatever text surrounds it."""
    stems = (_EPOCH.sub(lambda time: time[0].ljust(20, "0"), Path(file).stem) for file in files)
    rows = [tuple(map(int, _NUMBER.findall(stem))) for stem in stems]
    for file, row in zip(files, rows, strict=True):
        if len(row) != len(rows[0]):
            raise UserError(
                f"{file} is not numbered like {Path(files[0]).name}, "
                "so the order of the frames is ambiguous. "
                "Rename or remove one of them."
            )
    if not any(rows):
        return []
    in_order = sorted(set(rows))
    columns = list(zip(*in_order, strict=True))
    varying = [index for index, column in enumerate(columns) if len(set(column)) > 1] or [len(columns) - 1]
    # Of the numbers that tell the frames apart, the densest is the likeliest to count them.
    for index in sorted(varying, key=lambda index: max(columns[index]) - min(columns[index])):
        column = columns[index]
        if len(set(column)) < len(column) or max(column) >= 2**31:
            continue
        # Out of order, it is a counter after a coordinate, or else the fraction after a clock's seconds.
        is_counter = 0.8 * (max(column) - min(column)) < len(column)
        after_clock = 2 * len(set(columns[varying[0]])) <= len(column)
        if list(column) == sorted(column) or (is_counter and not after_clock):
            return [row[index] for row in rows]
        if is_counter == after_clock:
            raise UserError(
                f"The numbers in names like {files[0]} order the frames in two ways. Number them 1, 2, 3."
            )
    ranks = {row: rank for rank, row in enumerate(in_order)}
    return [ranks[row] for row in rows]


def has_number(name: str) -> bool:
    return bool(_NUMBER.search(name.rpartition(".")[0]))


def undoubled(parts: Sequence[str]) -> tuple[str, ...]:
    """`001/001/nm-01` is what extracting `001.tar.gz` into a folder of its name leaves."""
    return tuple(part for index, part in enumerate(parts) if index == 0 or part != parts[index - 1])


def clean(name: str) -> str:
    """macOS stores accents decomposed, and a name that is not UTF-8 cannot be stored as it is."""
    return unicodedata.normalize("NFC", name.encode(errors="backslashreplace").decode())


def canonical(name: str) -> str:
    """What is left of a name without its case, leading zeros, spare blanks and Unicode form."""
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold())
    visible = "".join(character for character in folded if unicodedata.category(character) != "Cf")
    return re.sub(r"(?<![0-9])0+(?=[0-9])", "", " ".join(visible.split()))


def require_distinct(names: Iterable[str], what: str) -> None:
    """Refuses two spellings of one name, which would count as two people. `what` is a plural noun."""
    seen: dict[str, str] = {}
    for name in sorted(set(map(str, names))):
        if (twin := seen.setdefault(canonical(name), name)) != name:
            show = ascii if clean(twin) == clean(name) else repr
            raise UserError(
                f"Among the {what}, {show(twin)} and {show(name)} look like one name. "
                "Spell them alike if they are one person, or rename one if they are two."
            )


class Pattern:
    """Such as `{subject}/{view}_{type}`. `*` skips text, and a repeated field is joined with `_`."""

    def __init__(self, text: str) -> None:
        self.text = text.strip("/")
        self.depth = len(self.text.split("/")) if self.text else 0
        self._fields = re.findall(r"\{(.*?)\}", self.text)
        if self.text and ("subject" not in self._fields or not set(self._fields) <= set(Labels._fields)):
            raise UserError(f"--pattern {text!r} needs {{subject}}, and may have {{type}} and {{view}}.")
        shortest = re.sub(r"\\\{\w+\\\}", "([^/]+?)", re.escape(self.text)).replace(r"\*", "[^/]*?")
        self._readings = re.compile(shortest), re.compile(shortest.replace("+?", "+").replace("*?", "*"))

    def __call__(self, parts: Sequence[str]) -> Labels | None:
        if len(parts) > self.depth:
            doubled = len(parts) == self.depth + 1 and parts[:1] == parts[1:2]
            parts = parts[1:] if doubled else undoubled(parts)
        path = "/".join(parts)
        first, second = (reading.fullmatch(path) for reading in self._readings)
        if not first or not second:
            return None
        if first.groups() != second.groups():
            raise UserError(
                f"{path} fits --pattern {self.text!r} in two ways: {first.groups()} and {second.groups()}. "
                "Give a field for each piece, repeating one if needed, as in {view}_{type}_{type}."
            )
        values = list(zip(self._fields, first.groups(), strict=True))
        return Labels(
            *("_".join(value for field, value in values if field == name) for name in Labels._fields)
        )
