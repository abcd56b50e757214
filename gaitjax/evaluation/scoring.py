"""Running a protocol on embeddings."""

import dataclasses
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gaitjax.common.errors import UserError, some
from gaitjax.data.names import natural_key
from gaitjax.data.walk import Labels
from gaitjax.evaluation.metrics import Items, rank_matches
from gaitjax.evaluation.protocols import Condition, Protocol

CURVE = np.arange(1, 21)
WORST = 6


class Miss(NamedTuple):
    rank: int
    probe: int
    gallery: np.ndarray  # The rows that it was compared with.


@dataclasses.dataclass
class Scores:
    metrics: dict[str, float] = dataclasses.field(default_factory=dict)  # In percent.
    notes: list[str] = dataclasses.field(default_factory=list)
    curves: dict[str, list[float]] = dataclasses.field(default_factory=dict)  # Ranks 1 to 20, by condition.
    matrices: dict[str, dict[str, Any]] = dataclasses.field(default_factory=dict)  # Rank-1, view by view.
    worst: list[Miss] = dataclasses.field(default_factory=list)


def require_scorable(protocol: Protocol, labels: Sequence[Labels]) -> None:
    for condition in protocol.conditions:
        probes, gallery = condition.probes.rows(labels), condition.gallery.rows(labels)
        if condition.headline and {labels[row].subject for row in probes} & {
            labels[row].subject for row in gallery
        }:
            return
    types = sorted({item.type for item in labels})
    raise UserError(
        f"No test subject has both a probe and a gallery sequence under the {protocol.name} protocol "
        f"({len(labels):,} test sequences, of types: {some(types, 8) or 'none'}). "
        "Check the split and the gallery."
    )


def score(embeddings: np.ndarray, labels: Sequence[Labels], protocol: Protocol) -> Scores:
    """`embeddings` is float32 [N, parts, dim]."""
    require_scorable(protocol, labels)
    cameras = [re.findall(protocol.view_of, item.view, re.DOTALL)[0] for item in labels]
    views = sorted(set(cameras), key=natural_key)
    view_index = {view: index for index, view in enumerate(views)}
    subjects = np.unique([item.subject for item in labels], return_inverse=True)[1]
    items = Items(embeddings, subjects, np.array([view_index[camera] for camera in cameras]))

    scores, headline = Scores(notes=[protocol.caveat] * bool(protocol.caveat)), []
    for condition in protocol.conditions:
        name = condition.key or "overall"
        probes, gallery = (np.array(side.rows(labels), int) for side in (condition.probes, condition.gallery))
        figures = None
        if len(probes) and len(gallery):
            run = _across_views if condition.across_views else _retrieval
            figures = run(_Comparison(name, condition, items, probes, gallery, views), scores)
        if figures is None:
            scores.notes.append(f"{name} has no score: it has no probes that can be compared with a gallery.")
            continue
        figures = {f"rank{rank}": scores.curves[name][rank - 1] for rank in condition.ranks} | figures
        scores.metrics |= {f"{condition.key}/{key}".lstrip("/"): value for key, value in figures.items()}
        headline += [figures["rank1"]] * condition.headline
    if not headline:
        raise UserError(f"Nothing could be scored by the {protocol.name} protocol: {' '.join(scores.notes)}")
    scores.metrics["rank1"] = float(np.mean(headline))
    worst = {miss.probe: miss for miss in sorted(scores.worst, key=lambda miss: miss.rank)}
    scores.worst = sorted(worst.values(), key=lambda miss: -miss.rank)[:WORST]
    return scores


class _Comparison(NamedTuple):
    name: str
    condition: Condition
    items: Items
    probes: np.ndarray
    gallery: np.ndarray
    views: list[str]


def _retrieval(comparison: _Comparison, scores: Scores) -> dict[str, float] | None:
    name, condition, items, probes, gallery, _ = comparison
    ranks = rank_matches(items.at(probes), items.at(gallery), condition.precision, condition.exclude_own_view)
    matched = np.isfinite(ranks.first)
    if not matched.all():
        fate = "left out" if condition.skip_unmatched else "counted as misses"
        scores.notes.append(
            f"{name}: {np.sum(~matched):,} of {len(probes):,} probes have no match in the gallery and are "
            f"{fate}."
        )
    counted = matched | (not condition.skip_unmatched)
    if not counted.any():
        return None
    scores.curves[name] = (100 * np.mean(ranks.first[counted, None] <= CURVE, axis=0)).tolist()
    scores.worst += _misses(condition, ranks.first, probes, gallery)
    if not condition.precision:
        return {}
    return {
        "map": 100 * float(ranks.average_precision[counted].mean()),
        "minp": 100 * float(ranks.inverse_negative_penalty[counted].mean()),
    }


def _across_views(comparison: _Comparison, scores: Scores) -> dict[str, float] | None:
    name, condition, items, probes, gallery, views = comparison
    probe_items = items.at(probes)
    cells = np.full((len(views), len(views), len(CURVE)), np.nan)
    unmatched = 0
    for column in np.unique(items.views[gallery]):
        seen = gallery[items.views[gallery] == column]
        first = rank_matches(probe_items, items.at(seen), precision=False).first
        counted = np.isfinite(first) | (not condition.skip_unmatched)
        unmatched += np.sum(counted & np.isinf(first) & (probe_items.views != column))
        for row in np.unique(probe_items.views[counted]):
            hits = first[counted & (probe_items.views == row), None] <= CURVE
            cells[row, column] = np.round(100 * hits.mean(axis=0), 2)
        scores.worst += _misses(condition, np.where(probe_items.views == column, 1, first), probes, seen)

    different, filled = ~np.eye(len(views), dtype=bool), ~np.isnan(cells[..., 0])
    rows = [
        cells[row, columns].mean(axis=0) for row, columns in enumerate(different & filled) if columns.any()
    ]
    if not rows:
        return None
    if empty := [f"{views[row]}→{views[column]}" for row, column in np.argwhere(different & ~filled)]:
        scores.notes.append(
            f"{name}: {len(empty):,} empty view cells are left out of the mean: {some(empty)}."
        )
    if unmatched:
        scores.notes.append(
            f"{name}: {unmatched:,} times a probe's subject is absent from a gallery view, which is a miss."
        )
    scores.curves[name] = np.mean(rows, axis=0).tolist()
    rank1 = [[None if np.isnan(cell) else cell for cell in row] for row in cells[..., 0].tolist()]
    scores.matrices[name] = {"views": views, "rank1": rank1}
    return {}


def _misses(condition: Condition, first: np.ndarray, probes: np.ndarray, gallery: np.ndarray) -> list[Miss]:
    ranks = np.where(np.isfinite(first), first, 0)
    worst = np.argsort(-ranks, kind="stable")[:WORST]
    return [
        Miss(int(ranks[row]), int(probes[row]), gallery)
        for row in worst
        if ranks[row] > 1 and condition.headline
    ]
