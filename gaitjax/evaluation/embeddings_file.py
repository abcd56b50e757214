"""`embeddings.npz`: writing one, and scoring anybody's."""

import collections
import dataclasses
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from gaitjax.common import storage
from gaitjax.common.errors import UserError, some
from gaitjax.data import names, sketches
from gaitjax.data.partition import BY_RULE, Partition
from gaitjax.data.walk import Labels
from gaitjax.evaluation import protocols
from gaitjax.evaluation.comparability import Circumstances
from gaitjax.evaluation.distances import as_embeddings
from gaitjax.evaluation.exam import Exam

LABEL_KEYS = ("subjects", "types", "views")
# The digits of the subjects, types and views that a benchmark numbers, for labels that were saved as numbers.
DIGITS = {
    "casia_b": (3, 0, 3),
    "synthetic": (3, 0, 3),
    "ou_mvlp": (5, 2, 3),
    "gait3d": (4, 0, 0),
    "grew": (5, 2, 0),
    "ccpg": (3, 0, 0),
    "sustech1k": (4, 0, 3),
}
TELLING_VALUES = 16  # An embedding with this many distinct values equals another only if its input did.


def write(location: storage.PathLike, embeddings: np.ndarray, labels: Sequence[Labels], **more: Any) -> None:
    columns = dict(zip(LABEL_KEYS, np.array(labels).T, strict=True))
    storage.write_arrays(
        location,
        {"embeddings": embeddings, **columns, **{key: np.asarray(value) for key, value in more.items()}},
    )


@dataclasses.dataclass
class Scored:
    results: dict[str, Any]
    embeddings: np.ndarray
    exam: Exam


def score_file(location: str, description: dict[str, Any], partition: str | None) -> Scored:
    """`description` has the protocol's `name`, and for `folder` its `gallery` and `scoring`."""
    arrays, name = storage.read_arrays(location), description["name"]
    if missing := [key for key in ("embeddings", *LABEL_KEYS) if key not in arrays]:
        raise UserError(
            f"{location} lacks {some(missing)}. It needs embeddings [N, parts, dim], subjects, "
            "types and views."
        )
    embeddings = as_embeddings(arrays["embeddings"], f"`embeddings` in {location}")
    for key in LABEL_KEYS:
        if arrays[key].shape != (len(embeddings),):
            raise UserError(
                f"`{key}` in {location} has shape {arrays[key].shape}, "
                f"but there are {len(embeddings)} embeddings."
            )
    split = Partition.read(partition) if partition else BY_RULE[name]() if name in BY_RULE else None
    labels = _labels(arrays, name, split.train | split.test if split else ())
    lists = {key: arrays[key].astype(str).tolist() for key in protocols.LISTED.values() if key in arrays}
    description = description | lists | (split.lists if split else {})

    if (
        split
        and not partition
        and (unknown := sorted({item.subject for item in labels} - split.train - split.test))
    ):
        raise UserError(
            f"{location} has subjects that {name} does not ({some(unknown)}), "
            "so it is unknown which are for testing. "
            f"Name them like {min(split.test)}, or list the test subjects in a --partition file."
        )
    rows = [row for row, item in enumerate(labels) if not split or item.subject in split.test]
    if not rows:
        raise UserError(f"{location} holds no test subject of {name}. Check the names and --partition.")
    outside = len(labels) - len(rows)
    if outside:
        embeddings, labels = embeddings[rows], [labels[row] for row in rows]
    protocols.require_types(description.get("gallery", ()), labels)
    if "sketches" in arrays:
        copies = sketches.same_walks(arrays["sketches"][rows], arrays["sketches"][rows])
    else:
        copies = _equal_embeddings(embeddings, labels)

    exam = Exam(description, labels, arrays["trained"][rows] if "trained" in arrays else np.zeros(0), copies)
    if outside:
        exam.notes.append(f"{outside:,} sequences of subjects outside the test split are left out.")
    other_data = set(arrays.get("trained_on", np.zeros(0)).tolist()) - {name}
    results = exam.results(exam.score(embeddings), Circumstances(other_data=other_data))
    results["run"]["model"] = storage.path(location).name
    return Scored(results, embeddings, exam)


def _labels(arrays: dict[str, np.ndarray], protocol: str, subjects: Collection[str]) -> list[Labels]:
    """The labels as the benchmark or the partition spells them, however they were saved."""
    columns = []
    for key, digits in zip(LABEL_KEYS, DIGITS.get(protocol, (0, 0, 0)), strict=True):
        values = arrays[key]
        if values.dtype.kind == "f" and (values == np.rint(values)).all():
            values = values.astype(np.int64)
        texts = (np.strings.decode(values, errors="replace") if values.dtype.kind == "S" else values).astype(
            str
        )
        spelt = {text: text.zfill(digits) if text.isdecimal() else text for text in set(texts.tolist())}
        if key == "subjects" or protocol != "folder":
            names.require_distinct(spelt, key)
        if key == "subjects":
            listed = {names.canonical(subject): subject for subject in subjects}
            spelt = {text: listed.get(names.canonical(text), padded) for text, padded in spelt.items()}
        columns.append([spelt[text] for text in texts.tolist()])
    return list(map(Labels, *columns))


def _equal_embeddings(embeddings: np.ndarray, labels: Sequence[Labels]) -> np.ndarray:
    """Rows [pairs, 2] of a subject's walks that can only be copies. Equal rows of several are a collapse."""
    groups = collections.defaultdict(list)
    for row, embedding in enumerate(embeddings):
        groups[hash(embedding.tobytes())].append(row)
    pairs = [
        (first, second)
        for rows in groups.values()
        if len(rows) > 1
        and len({labels[row].subject for row in rows}) == 1
        and len(np.unique(embeddings[rows[0]])) >= TELLING_VALUES
        for first in rows
        for second in rows
    ]
    return np.array(pairs, int).reshape(-1, 2)
