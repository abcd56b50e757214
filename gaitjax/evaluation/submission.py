"""The zip that GREW's server scores."""

import csv
import io
import re
import zipfile
from collections.abc import Sequence

import numpy as np

from gaitjax.common.errors import UserError
from gaitjax.data.walk import Labels
from gaitjax.evaluation.distances import nearest
from gaitjax.evaluation.protocols import Protocol

RANKS = 20
FILE = "submission.zip"


def submission_zip(embeddings: np.ndarray, labels: Sequence[Labels], protocol: Protocol) -> bytes | None:
    """None if the protocol has no submission, or the sequences have no unlabelled probes."""
    if protocol.submission is None:
        return None
    probes, gallery = (side.rows(labels) for side in protocol.submission)
    if not probes or not gallery:
        return None
    for row in probes:
        if not re.fullmatch(r"\w[\w-]*", labels[row].view):  # A spreadsheet would run a name such as =1+1.
            raise UserError(
                f"The probe {labels[row].view!r} is not named like GREW's, with letters and digits."
            )
    for row in gallery:
        if not labels[row].subject.isdecimal():
            raise UserError(f"The gallery subject {labels[row].subject!r} is not a number, as GREW's are.")
    subjects = np.array([int(labels[row].subject) for row in gallery])
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["videoId", *(f"rank{rank + 1}" for rank in range(RANKS))])
    for row, found in zip(probes, nearest(embeddings[probes], embeddings[gallery], RANKS)[0], strict=True):
        writer.writerow([labels[row].view, *subjects[found].tolist(), *[""] * (RANKS - len(found))])
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("submission.csv", text.getvalue())
    return archive.getvalue()
