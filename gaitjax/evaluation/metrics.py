"""Where the true matches rank, which is all that any metric needs."""

from typing import NamedTuple

import numpy as np

from gaitjax.evaluation.distances import distance_chunks
from gaitjax.evaluation.verification import Pairs


class Items(NamedTuple):
    embeddings: np.ndarray  # [N, P, dim]
    subjects: np.ndarray  # [N] integers
    views: np.ndarray  # [N] integers

    def at(self, rows: np.ndarray) -> "Items":
        return Items(*(values[rows] for values in self))


class Ranks(NamedTuple):
    """Per probe. One with no true match in the gallery has an infinite rank."""

    first: np.ndarray  # The rank of the nearest true match, from 1.
    average_precision: np.ndarray
    inverse_negative_penalty: np.ndarray


def rank_matches(
    probes: Items,
    gallery: Items,
    precision: bool,
    exclude_own_view: bool = False,
    pairs: Pairs | None = None,
    paired: np.ndarray | None = None,
) -> Ranks:
    """A tie ranks the impostor first, so that collapsed embeddings score nothing.

    `precision` also asks for AP and INP. `exclude_own_view` ignores matches from the probe's own view.
    `pairs` is given the distances of every probe, or of those where `paired` [N] is true.
    """
    ranks = Ranks(np.full(len(probes.subjects), np.inf), *np.zeros((2, len(probes.subjects))))
    for rows, distances in distance_chunks(probes.embeddings, gallery.embeddings):
        probe, item = np.nonzero(probes.subjects[rows, None] == gallery.subjects)
        matches = distances[probe, item]
        counted = ~(exclude_own_view & (probes.views[rows][probe] == gallery.views[item]))
        if pairs is not None:
            wanted = np.ones(len(distances), bool) if paired is None else paired[rows]
            genuine, ignored = matches[wanted[probe] & counted], matches[wanted[probe] & ~counted]
            pairs.add(distances if wanted.all() else distances[wanted], genuine, ignored)
        distances[probe, item] = np.inf  # Only impostors remain.
        probe, matches = probe[counted], matches[counted]
        best = np.full(len(distances), np.inf, np.float32)
        np.minimum.at(best, probe, matches)
        ahead = np.count_nonzero(distances <= best[:, None], axis=1)
        ranks.first[rows] = np.where(np.isfinite(best), ahead + 1, np.inf)
        if precision and len(probe):
            distances.sort(axis=1)
            matched, starts = np.unique(probe, return_index=True)
            for row, own in zip(matched, np.split(matches, starts[1:]), strict=True):
                found = np.arange(1, len(own) + 1)
                precisions = found / (found + distances[row].searchsorted(np.sort(own), side="right"))
                ranks.average_precision[rows.start + row] = precisions.mean()
                ranks.inverse_negative_penalty[rows.start + row] = precisions[-1]
    return ranks
