"""`embeddings.npz`: writing one, and scoring anybody's."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import gaitjax
from gaitjax.common import storage
from gaitjax.common.errors import UserError, some
from gaitjax.data.partition import BY_RULE, Partition
from gaitjax.data.walk import Labels
from gaitjax.evaluation import protocols, submission
from gaitjax.evaluation.distances import as_embeddings
from gaitjax.evaluation.scoring import score

LABEL_KEYS = ("subjects", "types", "views")


def write(location: storage.PathLike, embeddings: np.ndarray, labels: Sequence[Labels]) -> None:
    columns = dict(zip(LABEL_KEYS, np.array(labels).T, strict=True))
    storage.write_arrays(location, {"embeddings": embeddings, **columns})


def score_file(
    location: str, protocol_name: str, partition: str | None, gallery: Sequence[str], out: str | None
) -> dict[str, Any]:
    """The results, which also go to `out`. GREW's submission goes beside `out` or the embeddings."""
    arrays = storage.read_arrays(location)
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
    if gallery and protocol_name != "folder":
        raise UserError(
            f"--gallery belongs to the folder protocol; {protocol_name} has a gallery of its own."
        )
    labels = list(map(Labels, *(arrays[key].astype(str).tolist() for key in LABEL_KEYS)))
    description = {"name": protocol_name, "gallery": gallery}
    description |= {
        key: arrays[key].astype(str).tolist() for key in protocols.LISTED.values() if key in arrays
    }
    notes, rows = [], list(range(len(labels)))
    if partition:
        split = Partition.read(partition)
        description |= split.lists
        rows = [row for row in rows if labels[row].subject in split.test]
    elif protocol_name in BY_RULE:
        train = BY_RULE[protocol_name]().train
        rows = [row for row in rows if labels[row].subject not in train]
    if not rows:
        raise UserError(
            f"{location} holds no test subject of {protocol_name}. Check the names and --partition."
        )
    if len(rows) < len(labels):
        notes.append(
            f"{len(labels) - len(rows):,} sequences of subjects outside the test split are left out."
        )
        embeddings, labels = embeddings[rows], [labels[row] for row in rows]
    notes.append(f"{len({item.subject for item in labels}):,} subjects are scored.")
    protocols.require_types(gallery, labels)

    protocol = protocols.build(description, labels)
    scores = score(embeddings, labels, protocol)
    if archive := submission.submission_zip(embeddings, labels, protocol):
        target = storage.path(out or location).parent / submission.FILE
        storage.write(target, archive)
        notes.append(f"The submission for the owner's server is {target}.")
    run = {"model": storage.path(location).name, "protocol": protocol.name, "sequences": len(labels)}
    results = {
        **scores.metrics,
        "run": run | {"notes": notes + scores.notes, "versions": {"gaitjax": gaitjax.__version__}},
    }
    if out:
        storage.write_json(out, results)
    return results
