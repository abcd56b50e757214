"""`report.html`, of one run or of several side by side."""

import collections
import dataclasses
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from etils import epath

from gaitjax.common import storage
from gaitjax.common.errors import UserError
from gaitjax.data.walk import Labels
from gaitjax.report import charts
from gaitjax.report.comparison import Comparison, compare
from gaitjax.report.html import Markup, figure, image, page, row, section, table, tag
from gaitjax.workdir.logs import read_metrics

FILE = "report.html"
PRIVACY = "This page shows gait, which is biometric data. Share it only as the dataset's terms allow."
NOT_CHARTED = ("step", "statistics_norm")


@dataclasses.dataclass
class RunRecord:
    name: str
    results: dict[str, Any] | None
    metrics: list[dict[str, Any]]
    details: dict[str, Any]
    arrays: dict[str, np.ndarray]
    synthetic: bool

    @classmethod
    def read(cls, folder: epath.Path, name: str) -> "RunRecord":
        results, config = (
            storage.read_json(folder / file) if (folder / file).exists() else None
            for file in ("results.json", "config.json")
        )
        if results:
            synthetic = results["run"].get("synthetic", False)
        elif config:
            synthetic = config["data"]["name"] == "synthetic"
        else:
            raise UserError(f"{folder} is not a workdir: it has neither config.json nor results.json.")
        return cls(name, results, read_metrics(folder), {}, {}, synthetic)


def write(folders: Sequence[epath.Path], target: epath.Path) -> list[Comparison]:
    paths = [os.fspath(folder) for folder in folders]
    shared = "/".join(os.path.commonprefix([path.split("/")[:-1] for path in paths]))  # noqa: RUF071  By folder.
    runs = [
        RunRecord.read(folder, path[len(shared) + 1 :]) for folder, path in zip(folders, paths, strict=True)
    ]
    body = [
        tag("p", "All data on this page is synthetic." if all(run.synthetic for run in runs) else PRIVACY)
    ]
    body += [_results(runs), _training(runs), _curves(runs)]
    for run in runs:
        parts = [_matrices(run), _batch(run), _misses(run), _origins(run), _skeletons(run)]
        body += parts if len(runs) == 1 else [tag("details", tag("summary", f"Inside {run.name}"), *parts)]
    storage.write(target, page(runs[0].name if len(runs) == 1 else f"{len(runs)} runs compared", *body))
    return comparisons(runs)


def comparisons(runs: Sequence[RunRecord]) -> list[Comparison]:
    return compare({run.name: run.results for run in runs if run.results})


def _results(runs: Sequence[RunRecord]) -> Markup:
    content = []
    for heading, cells, notes in comparisons(runs):
        content += [tag("p", heading), table(cells), *(tag("p", note) for note in notes)]
    content += [tag("p", f"{run.name} has not been evaluated.") for run in runs if not run.results]
    return section("Results", "", *content)


def _training(runs: Sequence[RunRecord]) -> Markup:
    series: dict[str, dict[str, list[tuple[float, float]]]] = {"loss": {}}
    for run in runs:
        for line in run.metrics:
            for key, value in line.items():
                if key not in NOT_CHARTED and value is not None:
                    series.setdefault(key, {}).setdefault(run.name, []).append((line["step"], value))
    text = (
        "The triplet loss averages only the triplets that violate the margin, so it stays near the margin; "
        "active_triplets, their share, shows the progress."
    )
    return section(
        "Training",
        text,
        row([figure(charts.lines(points, "step"), key) for key, points in series.items() if points]),
    )


def _curves(runs: Sequence[RunRecord]) -> Markup:
    by_chart: dict[str, dict[str, charts.Points]] = collections.defaultdict(dict)
    for run in runs:
        for condition, curve in run.details.get("curves", {}).items():
            chart, line = (condition, run.name) if len(runs) > 1 else ("", condition)
            by_chart[chart][line] = list(enumerate(curve, start=1))
    figures = [figure(charts.lines(series, "rank", (0, 100)), chart) for chart, series in by_chart.items()]
    return section(
        "CMC curves",
        "The percentage of probes whose subject is among the nearest gallery sequences.",
        row(figures),
    )


def _matrices(run: RunRecord) -> Markup:
    matrices = run.details.get("matrices", {})
    figures = [
        figure(charts.view_matrix(matrix["views"], matrix["rank1"]), name)
        for name, matrix in matrices.items()
    ]
    return section(
        "View by view",
        "Rank-1 for each probe view (row) and gallery view (column). Identical views do not count.",
        row(figures),
    )


def _batch(run: RunRecord) -> Markup:
    clips = [image(np.hstack(list(clip)), "a training clip") for clip in run.arrays.get("batch", [])]
    return section(
        "An augmented training batch", "The first frames of some clips, as the model sees them.", row(clips)
    )


def _misses(run: RunRecord) -> Markup:
    rows = []
    for index, miss in enumerate(run.details.get("misses", [])):
        labels = [Labels(*item) for item in miss["labels"]]
        remarks = [
            f"probe; its match ranks {miss['rank']}",
            *(f"distance {value:.3f}" for value in miss["distances"]),
        ]
        figures = []
        for position, pixels in enumerate(run.arrays[f"miss{index}"]):
            right = position > 0 and labels[position].subject == labels[0].subject
            caption = f"{labels[position]}\n{remarks[position]}"
            figures.append(
                figure(image(pixels, "a walk", 2), caption, class_="right" * right, style="width:176px")
            )
        rows.append(row(figures))
    text = "Each probe beside its nearest gallery walks, as a middle frame and a mean. A true match is green."
    return section("The worst probes", text, *rows)


def _origins(run: RunRecord) -> Markup:
    figures = []
    if "gates" in run.arrays:
        chart = charts.under_frames(run.arrays["silhouettes"], run.arrays["gates"].mean(axis=1), "gates")
        figures.append(figure(chart, "Generation gates at the middle timestep, from 0 (white) to 1 (dark)."))
    if "attention" in run.arrays:
        attention = run.arrays["attention"].mean(axis=1)
        chart = charts.under_frames(run.arrays["silhouettes"], attention / attention.max(), "attention")
        figures.append(
            figure(chart, f"Attention over the frames, from 0 (white) to {attention.max():.3f} (dark).")
        )
    example = Labels(*run.details.get("example", ("", "", "")))
    return section(
        "Origins' heads", f"For {example}: a row for each head, averaged over the parts.", row(figures)
    )


def _skeletons(run: RunRecord) -> Markup:
    if "refined_joints" not in run.arrays:
        return Markup()
    chart = charts.skeleton_pairs(run.arrays["joints"], run.arrays["refined_joints"])
    return section(
        "Raw and refined skeletons",
        f"For {Labels(*run.details['example'])}: raw in grey, refined in orange.",
        chart,
    )
