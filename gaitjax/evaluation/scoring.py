"""Running a protocol on embeddings."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from gaitjax.common.errors import UserError, some
from gaitjax.data.names import natural_key
from gaitjax.data.walk import Labels
from gaitjax.evaluation.metrics import Items, rank_matches
from gaitjax.evaluation.protocols import Condition, Protocol
from gaitjax.evaluation.verification import Pairs

CURVE = np.arange(1, 21)
RANKS = (1, 5, 10, 20)
WORST = 6
NO_COPIES = np.zeros((0, 2), int)


class Miss(NamedTuple):
    rank: int
    probe: int
    gallery: np.ndarray  # The rows that it was compared with.


@dataclasses.dataclass
class Scores:
    metrics: dict[str, float] = dataclasses.field(default_factory=dict)  # In percent.
    columns: list[str] = dataclasses.field(default_factory=list)  # The metrics that the papers tabulate.
    conditions: dict[str, dict[str, Any]] = dataclasses.field(default_factory=dict)  # How each was scored.
    rows: set[int] = dataclasses.field(default_factory=set)  # The walks that took part.
    whole: bool = True  # Whether every condition has a score, with every view in it.
    notes: list[str] = dataclasses.field(default_factory=list)
    worst: list[Miss] = dataclasses.field(default_factory=list)


class _Comparison(NamedTuple):
    condition: Condition
    items: Items
    probes: np.ndarray
    gallery: np.ndarray
    pairs: Pairs | None  # Where to count its distances for verification.


class _Sides(NamedTuple):
    condition: Condition
    probes: np.ndarray
    gallery: np.ndarray
    copied: np.ndarray  # The probes that were taken out, as copies of gallery walks.
    scorable: bool


def require_scorable(
    protocol: Protocol, labels: Sequence[Labels], left_out: np.ndarray | None, copies: np.ndarray
) -> list[_Sides]:
    every = list(_sides(protocol, labels, left_out, copies))
    if any(sides.scorable and sides.condition.headline for sides in every):
        return every
    if copied := {row for sides in every for row in sides.copied.tolist()}:
        raise UserError(f"{len(copied):,} probes are copies of gallery walks, and no others can be scored.")
    kept = [item for row, item in enumerate(labels) if left_out is None or not left_out[row]]
    raise UserError(
        f"The {protocol.name} protocol needs at least two subjects in the gallery, "
        "and a probe of one of them. "
        f"There are {len({item.subject for item in kept}):,} subjects and {len(kept):,} sequences, of types: "
        f"{some(sorted({item.type for item in kept}), 8) or 'none'}. Check the split and the gallery."
    )


def score(
    embeddings: np.ndarray,
    labels: Sequence[Labels],
    protocol: Protocol,
    left_out: np.ndarray | None = None,
    copies: np.ndarray = NO_COPIES,
) -> Scores:
    """`embeddings` is float32 [N, parts, dim], `left_out` bool [N], and `copies` rows [pairs, 2]."""
    every = require_scorable(protocol, labels, left_out, copies)
    cameras = protocol.cameras(labels)
    views = sorted(set(cameras), key=natural_key)
    view_index = {view: index for index, view in enumerate(views)}
    subjects = np.unique([item.subject for item in labels], return_inverse=True)[1]
    items = Items(embeddings, subjects, np.array([view_index[camera] for camera in cameras]))

    scores, pairs, headline = Scores(notes=[protocol.caveat] * bool(protocol.caveat)), Pairs(), []
    for condition, probes, gallery, _, scorable in every:
        comparison, found = (
            _Comparison(condition, items, probes, gallery, pairs if condition.headline else None),
            None,
        )
        if scorable:
            found = (
                _across_views(comparison, views, scores)
                if condition.across_views
                else _retrieval(comparison, scores)
            )
        headline += [found] * condition.headline
        if found is None:
            scores.whole = False
            scores.notes.append(
                f"{condition.name} has no score: it lacks probes, or a gallery to compare with."
            )
            continue
        scores.rows.update(probes.tolist(), gallery.tolist())
        figures = {f"rank{rank}": found["cmc"][rank - 1] for rank in RANKS} | found.pop("figures")
        scores.metrics |= {condition.metric(key): value for key, value in figures.items()}
        shown = [f"rank{rank}" for rank in condition.ranks] + ["map", "minp"] * condition.precision
        scores.columns += map(condition.metric, shown)
        types = sorted({labels[row].type for row in gallery}, key=natural_key)
        scores.conditions[condition.name] = {
            "method": "view matrix" if condition.across_views else "retrieval",
            "headline": condition.headline,
            "gallery": len(gallery),
            "gallery_subjects": len(set(subjects[gallery])),
            "gallery_types": types,
            **found,
        }
    if not any(headline):
        raise UserError(f"Nothing could be scored by the {protocol.name} protocol: {' '.join(scores.notes)}")
    if all(headline):
        curve = np.mean([found["cmc"] for found in headline if found], axis=0)
        scores.metrics |= {f"rank{rank}": float(curve[rank - 1]) for rank in RANKS}
        scores.metrics |= {f"verification/{key}": value for key, value in pairs.figures().items()}
        scores.columns += ["rank1"] * ("rank1" not in scores.columns)
    else:
        scores.notes.append("There is no overall score, since that is the mean of all the conditions.")
    if copied := sorted({row for sides in every for row in sides.copied.tolist()}):
        names = some([labels[row] for row in copied])
        scores.notes.append(f"{len(copied):,} probes are copies of gallery walks, and are left out: {names}.")
    worst = {miss.probe: miss for miss in sorted(scores.worst, key=lambda miss: miss.rank)}
    scores.worst = sorted(worst.values(), key=lambda miss: -miss.rank)[:WORST]
    return scores


def _sides(
    protocol: Protocol, labels: Sequence[Labels], left_out: np.ndarray | None, copies: np.ndarray
) -> Iterator[_Sides]:
    for condition in protocol.conditions:
        probes, gallery = (np.array(side.rows(labels), int) for side in (condition.probes, condition.gallery))
        if condition.optional and not len(probes):
            continue
        if left_out is not None:
            probes, gallery = probes[~left_out[probes]], gallery[~left_out[gallery]]
        copied = np.isin(probes, copies[np.isin(copies[:, 1], gallery), 0])
        known = {labels[row].subject for row in gallery}
        # Among one subject, any embeddings at all would score 100.
        scorable = len(known) > 1 and any(labels[row].subject in known for row in probes[~copied])
        yield _Sides(condition, probes[~copied], gallery, probes[copied], scorable)


def _retrieval(comparison: _Comparison, scores: Scores) -> dict[str, Any] | None:
    condition, items, probes, gallery, pairs = comparison
    ranks = rank_matches(
        items.at(probes), items.at(gallery), condition.precision, condition.exclude_own_view, pairs
    )
    matched = np.isfinite(ranks.first)
    if not matched.all():
        fate = "left out" if condition.skip_unmatched else "counted as misses"
        scores.notes.append(
            f"{condition.name}: {np.sum(~matched):,} of {len(probes):,} probes have no match in the gallery "
            f"and are {fate}."
        )
    counted = matched | (not condition.skip_unmatched)
    if not counted.any():
        return None
    scores.worst += _misses(condition, ranks.first, probes, gallery)
    figures = {
        "map": 100 * float(ranks.average_precision[counted].mean()),
        "minp": 100 * float(ranks.inverse_negative_penalty[counted].mean()),
    }
    curve = 100 * np.mean(ranks.first[counted, None] <= CURVE, axis=0)
    return {
        "probes": int(counted.sum()),
        "cmc": curve.tolist(),
        "figures": figures if condition.precision else {},
    }


def _across_views(comparison: _Comparison, views: list[str], scores: Scores) -> dict[str, Any] | None:
    condition, items, probes, gallery, pairs = comparison
    probe_items = items.at(probes)
    cells = np.full((len(views), len(views), len(CURVE)), np.nan)
    unmatched, ever_counted = 0, np.zeros(len(probes), bool)
    for column in np.unique(items.views[gallery]):
        seen, across = gallery[items.views[gallery] == column], probe_items.views != column
        if len(set(items.subjects[seen])) < 2:
            continue
        first = rank_matches(probe_items, items.at(seen), False, pairs=pairs, paired=across).first
        counted = np.isfinite(first) | (not condition.skip_unmatched)
        unmatched += np.sum(counted & np.isinf(first) & across)
        ever_counted |= counted & across
        for row in np.unique(probe_items.views[counted]):
            hits = first[counted & (probe_items.views == row), None] <= CURVE
            cells[row, column] = np.round(100 * hits.mean(axis=0), 2)
        scores.worst += _misses(condition, np.where(across, first, 1), probes, seen)

    different, filled = ~np.eye(len(views), dtype=bool), ~np.isnan(cells[..., 0])
    means = {
        views[row]: cells[row, columns].mean(axis=0)
        for row, columns in enumerate(different & filled)
        if columns.any()
    }
    if not means:
        return None
    if empty := [f"{views[row]}→{views[column]}" for row, column in np.argwhere(different & ~filled)]:
        scores.notes.append(
            f"{condition.name}: {len(empty):,} empty view cells are left out of the mean: {some(empty)}."
        )
    if unmatched:
        scores.notes.append(
            f"{condition.name}: {unmatched:,} times a probe's subject is absent from a gallery view, "
            "which is a miss."
        )
    scores.whole &= len(means) >= condition.least_views and not (empty and condition.least_views)
    return {
        "probes": int(ever_counted.sum()),
        "cmc": np.mean(list(means.values()), axis=0).tolist(),
        "views": views,
        "matrix": [[None if np.isnan(cell) else cell for cell in row] for row in cells[..., 0].tolist()],
        "by_probe_view": {view: float(curve[0]) for view, curve in means.items()},
        "figures": {},
    }


def _misses(condition: Condition, first: np.ndarray, probes: np.ndarray, gallery: np.ndarray) -> list[Miss]:
    ranks = np.where(np.isfinite(first), first, 0)
    worst = np.argsort(-ranks, kind="stable")[:WORST]
    return [
        Miss(int(ranks[row]), int(probes[row]), gallery)
        for row in worst
        if ranks[row] > 1 and condition.headline
    ]
