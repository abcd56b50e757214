"""Which subjects train and which test, in the form of OpenGait's partition files."""

import dataclasses
import re
from collections.abc import Callable, Collection, Iterable

from gaitjax.common import storage
from gaitjax.common.errors import UserError, some
from gaitjax.data.names import clean, natural_key, require_distinct

KEYS = ("TRAIN_SET", "TEST_SET", "VAL_SET", "PROBE_SET", "GALLERY_SET")


@dataclasses.dataclass(frozen=True)
class Partition:
    train: frozenset[str]
    test: frozenset[str]
    lists: dict[str, list[str]] = dataclasses.field(default_factory=dict)  # probe_set or gallery_set
    validation: frozenset[str] = frozenset()  # Those of `train` that are held out of training.

    @classmethod
    def of(cls, train: Iterable[str], test: Iterable[str]) -> "Partition":
        return cls(frozenset(train), frozenset(test))

    @classmethod
    def read(cls, location: storage.PathLike) -> "Partition":
        content = storage.read_json(location)
        for key in ("TRAIN_SET", "TEST_SET"):
            if not isinstance(content, dict) or key not in content:
                raise UserError(f"{location} is not a partition file: it has no {key} list.")
        lists = {}
        for key, listed in content.items():
            if key in KEYS:
                if not isinstance(listed, list) or not all(isinstance(name, str) for name in listed):
                    raise UserError(
                        f'{key} in {location} must be a list of names in quotes, like ["001", "002"].'
                    )
                lists[key.lower()] = list(map(clean, listed))
            elif re.fullmatch(r"(?i)\s*(val(id(ation)?)?|dev)([\W_]?set)?\s*", key):
                raise UserError(f"{location} has the key {key!r}. Spell it VAL_SET.")
        train, test, validation = (frozenset(lists.pop(key.lower(), ())) for key in KEYS[:3])
        require_distinct(train | test | validation, f"subjects in {location}")
        for key, subjects in (("TRAIN_SET", train), ("VAL_SET", validation)):
            if subjects & test:
                raise UserError(
                    f"{location} has {some(sorted(subjects & test))} in both {key} and TEST_SET. Choose one."
                )
        return cls(train | validation, test, lists, validation)

    @classmethod
    def first(cls, subjects: Collection[str], train_subjects: int | None) -> "Partition":
        """The first subjects in natural order train: 60% unless a number is given."""
        count = len(subjects) * 3 // 5 if train_subjects is None else train_subjects
        if not 0 <= count <= len(subjects):
            raise UserError(
                f"--train_subjects must be from 0 to the {len(subjects)} subjects found, not {count}."
            )
        ordered = sorted(subjects, key=natural_key)
        return cls.of(ordered[:count], ordered[count:])


def numbered(form: str, numbers: Iterable[int]) -> list[str]:
    return [form.format(number) for number in numbers]


# The benchmarks whose split follows a rule.
BY_RULE: dict[str, Callable[[], Partition]] = {
    "casia_b": lambda: Partition.of(numbered("{:03}", range(1, 75)), numbered("{:03}", range(75, 125))),
    "ou_mvlp": lambda: Partition.of(
        numbered("{:05}", range(1, 10306, 2)), numbered("{:05}", [*range(2, 10307, 2), 10307])
    ),
    "grew": lambda: Partition.of(
        numbered("{:05}train", range(1, 20_001)), [*numbered("{:05}", range(1, 6001)), "probe"]
    ),
    "ccpg": lambda: Partition.of(numbered("{:03}", range(100)), numbered("{:03}", range(100, 200))),
}
