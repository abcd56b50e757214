"""The sections of a report that draw every run on the same axes."""

import collections
import itertools
from collections.abc import Callable, Mapping, Sequence

from gaitjax.common.errors import some
from gaitjax.report import canvas, charts
from gaitjax.report.html import Markup, figure, row, section
from gaitjax.report.run_record import Curves, RunRecord

Settings = Mapping[str, Sequence[RunRecord]]
VALIDATION = "validation/rank1"
NOT_CHARTED = ("statistics_norm",)
# These follow the losses, whose names a model or a plugin may add to.
LATER = ("accuracy", "active_triplets", "mean_distance", "gradient_norm", "learning_rate", "step_seconds")
MEANINGS = {
    "triplet": "The triplet loss averages only the triplets that violate the margin, so it need not fall.",
    "active_triplets": "active_triplets is the share of triplets that violate the margin.",
    "accuracy": "accuracy is the classifier's, on the training batch.",
}


def accuracy(settings: Settings) -> Markup:
    runs, keys = _runs(settings), _keys(settings)
    text = "Rank-1 at each evaluation during training."
    if VALIDATION in keys and len(runs) == 1:
        step, score = _best(runs[0].logged[VALIDATION])
        text += f" The star is the best step on the validation subjects: {step:,}, with {score:.1f}%."
    elif VALIDATION in keys:
        text += " A star is a run's best step on the validation subjects."
    if any(key.startswith("test/") for key in keys):
        text += " Scores on the test subjects choose no checkpoint."

    def scores(run: RunRecord) -> Curves:
        return {key: points for key, points in run.logged.items() if _is_score(key)}

    return section("Accuracy over training", text, *_charts(settings, scores, "step", True, 1.5))


def training(settings: Settings) -> Markup:
    def values(run: RunRecord) -> Curves:
        keys = sorted(run.logged, key=lambda key: (key != "loss", key in LATER))
        return {key: run.logged[key] for key in keys if not _is_score(key) and key not in NOT_CHARTED}

    keys = _keys(settings)
    text = " ".join(meaning for key, meaning in MEANINGS.items() if key in keys)
    return section("Training", text, *_charts(settings, values, "step", False))


def cmc(settings: Settings) -> Markup:
    datasets = {run.name: run.results["run"].get("dataset") for run in _runs(settings) if run.results}

    def by_rank(run: RunRecord) -> Curves:
        # Datasets share the names of their conditions, but must not share a chart.
        prefix = f"{datasets.get(run.name)}: " * (len(set(datasets.values())) > 1)
        return {prefix + name: list(enumerate(found["cmc"], 1)) for name, found in run.conditions.items()}

    text = "The percentage of probes whose subject is among the nearest gallery sequences."
    zoom = 1.5 if len(_runs(settings)) == 1 else 1
    return section("CMC curves", text, *_charts(settings, by_rank, "rank", True, zoom))


def _runs(settings: Settings) -> list[RunRecord]:
    return [run for seeds in settings.values() for run in seeds]


def _keys(settings: Settings) -> set[str]:
    return {key for run in _runs(settings) for key in run.logged}


def _is_score(key: str) -> bool:
    return key.startswith(("validation/", "test/")) and key.endswith("/rank1")


def _best(points: Sequence[tuple[float, float]]) -> tuple[float, float]:
    return max(points, key=lambda point: point[1])


def _charts(
    settings: Settings, curves: Callable[[RunRecord], Curves], x_title: str, percent: bool, zoom: float = 1
) -> list[Markup]:
    """A chart for each key and a colour for each setting. A lone run's percentages share one chart."""
    runs = _runs(settings)
    together = percent and len(runs) == 1
    names = list(curves(runs[0]) if together else settings)
    # More colours than these cannot be told apart.
    colours = dict(zip(names, itertools.chain(canvas.COLOURS, itertools.repeat(canvas.FAINT)), strict=False))
    panels, drawn = collections.defaultdict(list), set()
    for title, seeds in settings.items():
        for key, points in (item for run in seeds for item in curves(run).items()):
            panel, name = ("", key) if together else (key, title)
            panels[panel].append(
                charts.Line(points, colours[name], _best(points) if key == VALIDATION else None)
            )
            drawn.add(name)
    entries = {name: colours[name] for name in names if name in drawn and colours[name] != canvas.FAINT}
    if others := [name for name in names if name in drawn and name not in entries]:
        entries[f"the other {len(others):,}: {some(others)}"] = canvas.FAINT
    figures = [figure(charts.lines(lines, x_title, percent, zoom), panel) for panel, lines in panels.items()]
    has_legend = figures and (together or len(runs) > 1)
    return [charts.legend(entries) if has_legend else Markup(), row(figures, "charts")]
