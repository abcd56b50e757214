"""Labelled walks under a protocol, without those that would flatter a score, and the results on them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gaitjax.common.errors import UserError, some
from gaitjax.common.package import VERSION
from gaitjax.data.walk import Labels
from gaitjax.evaluation import comparability, protocols
from gaitjax.evaluation.scoring import Scores, require_scorable, score


class Exam:
    """Made before anything is embedded, so that a test that cannot be scored is refused before training.

    Args:
        description: The protocol, as `protocols.build` takes it.
        labels: Of every walk.
        trained: bool [N], whether the model was trained on each walk.
        copies: The rows [pairs, 2] of walks with the same content.
    """

    def __init__(
        self, description: dict[str, Any], labels: Sequence[Labels], trained: np.ndarray, copies: np.ndarray
    ) -> None:
        self.description, self.labels, self.notes = description, labels, []
        self.protocol = protocols.build(description, labels)
        # A model that was trained on one walk of a person knows that person.
        known = {labels[row].subject for row in np.flatnonzero(trained).tolist()}
        self.left_out = np.array([item.subject in known for item in labels], bool)
        self.copies = copies[copies[:, 0] != copies[:, 1]]
        if known:
            self.notes.append(
                f"The model was trained on {trained.sum():,} of these walks, as their content shows. Their "
                f"{len(known):,} subjects are left out: {some(sorted(known))}."
            )
        try:
            require_scorable(self.protocol, labels, self.left_out, self.copies)
        except UserError as error:
            raise UserError(" ".join([*self.notes, str(error)])) from None

    def score(self, embeddings: np.ndarray) -> Scores:
        return score(embeddings, self.labels, self.protocol, self.left_out, self.copies)

    def results(self, scores: Scores, circumstances: comparability.Circumstances) -> dict[str, Any]:
        """What `results.json` holds, but for the description of the model."""
        about = {
            "protocol": self.protocol.name,
            "sequences": len(self.labels),
            "left_out": int(self.left_out.sum()),
            **comparability.verdict(self.description, self.labels, scores, circumstances),
            "columns": scores.columns,
            "conditions": scores.conditions,
            "notes": self.notes + scores.notes,
            "versions": {"gaitjax": VERSION},
        }
        return {**scores.metrics, "run": about}
