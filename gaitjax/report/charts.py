"""Line charts and their legend, histograms, and the view matrix."""

import statistics
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from gaitjax.report import canvas
from gaitjax.report.html import Markup, tag

WIDTH, HEIGHT, LEFT, BOTTOM, MARGIN = 356, 210, 66, 38, 16
MOST_MARKERS = 20
LOGARITHMIC_FROM = 100


class Line(NamedTuple):
    points: Sequence[tuple[float, float]]
    colour: str
    starred: tuple[float, float] | None = None


def lines(series: Sequence[Line], x_title: str, percent: bool = False, zoom: float = 1) -> Markup:
    width, height = zoom * WIDTH, zoom * HEIGHT
    xs, ys = np.concatenate([np.array(line.points, float) for line in series]).T
    with canvas.drawing(width, height) as figure:
        axes = canvas.place(figure, LEFT, BOTTOM, width - LEFT - MARGIN, height - BOTTOM - MARGIN)
        for points, colour, starred in series:
            has_markers = len(points) <= (MOST_MARKERS if len(series) <= len(canvas.COLOURS) else 1)
            style: dict[str, Any] = {
                "color": colour,
                "zorder": 2 if colour == canvas.FAINT else 3,
                "clip_on": False,
            }
            axes.plot(*np.array(points).T, "o-" if has_markers else "-", ms=3, lw=1.2, **style)
            if starred:
                axes.plot(*starred, "*", ms=13, mec="white", mew=0.6, color=colour, zorder=4, clip_on=False)
        axes.set_xlabel(x_title)
        axes.locator_params(axis="x", nbins=int(4 * zoom), integer=True, min_n_ticks=1, steps=(1, 2, 5, 10))
        axes.locator_params(axis="y", nbins=5)
        axes.xaxis.set_major_formatter("{x:,.0f}")
        if xs.min() == xs.max():
            axes.set_xticks(xs[:1])
        if percent:
            axes.set(ylabel="%", ylim=(max(0, 10 * np.floor((ys.min() - 1) / 10)), 100))
        elif 0 < LOGARITHMIC_FROM * ys.min() < ys.max():
            axes.set_yscale("log")
            axes.minorticks_off()
        axes.yaxis.set_major_formatter("{x:g}")
        axes.grid(axis="y")
    return canvas.picture(figure, f"a chart by {x_title}")


def legend(colours: Mapping[str, str]) -> Markup:
    entries = [tag("span", tag("i", style=f"background:{colour}"), name) for name, colour in colours.items()]
    return tag("p", *entries, class_="legend")


def histogram(values: Sequence[int], x_title: str) -> Markup:
    width = (max(values) - min(values)) // 30 + 1
    edges = np.arange(min(values), max(values) + width + 1, width) - 0.5
    with canvas.drawing(WIDTH, HEIGHT) as figure:
        axes = canvas.place(figure, LEFT, BOTTOM, WIDTH - LEFT - MARGIN, HEIGHT - BOTTOM - MARGIN)
        axes.hist(values, edges.tolist(), color=canvas.COLOURS[0], rwidth=0.9)
        axes.locator_params(nbins=5, integer=True, min_n_ticks=1)
        axes.set(xlabel=x_title, ylabel="sequences")
    return canvas.picture(figure, f"a histogram of {x_title}")


def view_matrix(views: Sequence[str], cells: Sequence[Sequence[float | None]]) -> Markup:
    """A table and not a picture, so that its figures can be copied."""
    rows = [tag("tr", tag("th"), *(tag("th", view) for view in (*views, "mean")))]
    for row, (view, values) in enumerate(zip(views, cells, strict=True)):
        line, counted = [], []
        for column, value in enumerate(values):
            if value is None or row == column:
                line.append(tag("td", "empty" if value is None else f"{value:.0f}", style="color:#98a1b0"))
            else:
                counted.append(value)
                style = (
                    f"background:rgba(0,114,178,{value / 100:.2f});color:{'#fff' if value > 70 else '#000'}"
                )
                line.append(tag("td", f"{value:.0f}", style=style))
        mean = f"{statistics.mean(counted):.1f}" if counted else "-"
        rows.append(tag("tr", tag("th", view), *line, tag("th", mean)))
    return tag("table", *rows, class_="cells")
