"""`report.html`, of one run or of several side by side."""

from collections.abc import Sequence

import numpy as np
from etils import epath

from gaitjax.common import storage
from gaitjax.report import charts, curves, model_plots, run_record
from gaitjax.report.comparison import Comparison, compare
from gaitjax.report.html import Markup, figure, image, notice, page, row, section, table, tag
from gaitjax.report.run_record import RunRecord
from gaitjax.workdir import evidence, files

MOST_OPENED = 4


def write(folders: Sequence[epath.Path], target: epath.Path) -> list[Comparison]:
    runs = run_record.read(folders)
    settings = run_record.settings(runs)
    comparisons = compare({run.name: run.results for run in runs if run.results})
    body = [notice(all(run.synthetic for run in runs)), _results(runs, comparisons)]
    body += [curves.accuracy(settings), curves.training(settings), curves.cmc(settings)]
    if len(runs) == 1:
        body += _inside(runs[0])
    else:
        # Every run's pictures would make a sweep's page slow and huge.
        opened = runs if len(runs) <= MOST_OPENED else [seeds[0] for seeds in settings.values()][:MOST_OPENED]
        insides = {run.name: _inside(run) for run in opened}
        folded = [
            tag("details", tag("summary", f"Inside {name}"), *parts)
            for name, parts in insides.items()
            if any(parts)
        ]
        text = f"One seed of each leading setting. The others' pictures are in their own {files.REPORT}."
        body.append(section("Run by run", text * (len(opened) < len(runs)), *folded))
    storage.write(target, page(runs[0].name if len(runs) == 1 else f"{len(runs)} runs compared", *body))
    return comparisons


def _results(runs: Sequence[RunRecord], comparisons: Sequence[Comparison]) -> Markup:
    content = []
    for heading, cells, notes in comparisons:
        content += [tag("p", heading), table(cells), *(tag("p", note) for note in notes)]
    content += [tag("p", f"{run.name} has not been evaluated.") for run in runs if not run.results]
    return section("Results", "", *content)


def _inside(run: RunRecord) -> list[Markup]:
    return [_matrices(run), *model_plots.sections(run.evidence), _batch(run), _misses(run)]


def _matrices(run: RunRecord) -> Markup:
    figures = [
        figure(charts.view_matrix(found["views"], found["matrix"]), name)
        for name, found in run.conditions.items()
        if "matrix" in found
    ]
    return section(
        "View by view",
        "Rank-1 for each probe view (row) and gallery view (column). The means leave out identical views.",
        row(figures, "charts"),
    )


def _batch(run: RunRecord) -> Markup:
    clips = [image(np.hstack(list(clip)), "a training clip") for clip in evidence.load_batch(run.folder)]
    return section(
        "An augmented training batch", "The first frames of some clips, as the model sees them.", row(clips)
    )


def _misses(run: RunRecord) -> Markup:
    rows = []
    for miss in run.evidence.misses:
        remarks = [
            f"probe; its match ranks {miss.rank}",
            *(f"distance {value:.3f}" for value in miss.distances),
        ]
        figures = []
        for position, (labels, pixels) in enumerate(zip(miss.labels, miss.portraits, strict=True)):
            right = position > 0 and labels.subject == miss.labels[0].subject
            caption = f"{labels}\n{remarks[position]}"
            figures.append(figure(image(pixels, "a walk", 2), caption, class_="walk" + " right" * right))
        rows.append(row(figures))
    text = "Each probe beside its nearest gallery walks, as a middle frame and a mean. A true match is green."
    return section("The worst probes", text, *rows)
