"""Small charts, as inline SVG and HTML."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from gaitjax.data import skeletons
from gaitjax.report.html import Markup, image, tag

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a51a3", "#555555", "#a6761d")
WIDTH, HEIGHT, LEFT, BOTTOM, MARGIN = 350, 210, 46, 34, 14
MOST_POINTS = 600
Points = Sequence[tuple[float, float]]


def lines(series: Mapping[str, Points], x_title: str, y_range: tuple[float, float] | None = None) -> Markup:
    """With a legend when there are several series."""
    xs, ys = np.concatenate([np.array(points, float) for points in series.values()]).T
    axes = _Axes((xs.min(), xs.max()), y_range or (ys.min(), ys.max()))
    shapes = axes.draw(x_title)
    for index, (name, points) in enumerate(series.items()):
        colour = COLOURS[index % len(COLOURS)]
        thinned = [*points[:: math.ceil(len(points) / MOST_POINTS)], points[-1]]
        path = " ".join(f"{axes.x(x):.1f},{axes.y(y):.1f}" for x, y in thinned)
        dashes = "4 3" if index >= len(COLOURS) else "none"
        width = 1.6 if len(points) > 1 else 5
        style = {
            "stroke": colour,
            "stroke_width": width,
            "stroke_dasharray": dashes,
            "stroke_linecap": "round",
        }
        shapes.append(tag("polyline", tag("title", name), points=path, fill="none", **style))
        if len(series) > 1:
            y = HEIGHT + 10 + 14 * index
            shapes += [
                tag("line", x1=LEFT, x2=LEFT + 16, y1=y - 4, y2=y - 4, **style),
                tag("text", name, x=LEFT + 22, y=y),
            ]
    return _svg(shapes, WIDTH, HEIGHT + 14 * len(series) * (len(series) > 1))


def histogram(values: Sequence[int], x_title: str) -> Markup:
    width = math.ceil((max(values) - min(values) + 1) / 30)
    counts, edges = np.histogram(values, np.arange(min(values), max(values) + width + 1, width) - 0.5)
    axes = _Axes((edges[0], edges[-1]), (0, counts.max()))
    bars = [
        tag(
            "rect",
            x=axes.x(left),
            y=axes.y(count),
            width=axes.x(left + 0.9 * width) - axes.x(left),
            height=axes.y(0) - axes.y(count),
            fill=COLOURS[0],
        )
        for left, count in zip(edges, counts, strict=False)
    ]
    return _svg(axes.draw(x_title) + bars, WIDTH, HEIGHT)


def view_matrix(views: Sequence[str], cells: Sequence[Sequence[float | None]]) -> Markup:
    rows = [tag("tr", tag("th"), *(tag("th", view) for view in views))]
    for row, (view, values) in enumerate(zip(views, cells, strict=True)):
        line = []
        for column, value in enumerate(values):
            if value is None or row == column:
                line.append(tag("td", "empty" if value is None else f"{value:.0f}", style="color:#98a1b0"))
            else:
                red, green, blue = _blues(np.array(value / 100))
                style = f"background:rgb({red},{green},{blue});color:{'#fff' if value > 60 else '#000'}"
                line.append(tag("td", f"{value:.0f}", style=style))
        rows.append(tag("tr", tag("th", view), *line))
    return tag("table", *rows, class_="cells")


def under_frames(frames: np.ndarray, values: np.ndarray, description: str) -> Markup:
    """Silhouettes [S, 64, 44] above a heat map of `values` [S, rows] in 0..1."""
    heat = _blues(values.T).repeat(10, axis=0).repeat(frames.shape[-1], axis=1)
    return image(np.vstack([np.hstack(list(frames))[..., None].repeat(3, axis=-1), heat]), description)


def skeleton_pairs(raw: np.ndarray, refined: np.ndarray, count: int = 8) -> Markup:
    """Some frames of two clips [T, V, 2], drawn over each other."""
    edges = np.array(skeletons.BY_JOINT_COUNT[raw.shape[1]].edges)
    pairs = np.stack([raw, refined], axis=1)[np.linspace(0, len(raw) - 1, count).astype(int)]
    pairs = pairs - (pairs.max(axis=(1, 2), keepdims=True) + pairs.min(axis=(1, 2), keepdims=True)) / 2
    pairs = pairs * 85 / (np.abs(pairs).max() or 1)
    shapes = []
    for index, pair in enumerate(pairs):
        for joints, colour in zip(
            pair + np.array([65 + 130 * index, 95]), ("#98a1b0", COLOURS[1]), strict=True
        ):
            path = "".join(f"M{a[0]:.1f} {a[1]:.1f}L{b[0]:.1f} {b[1]:.1f}" for a, b in joints[edges])
            shapes.append(tag("path", d=path, stroke=colour, stroke_width=2, fill="none"))
    return _svg(shapes, 130 * count, 190)


def _blues(values: np.ndarray) -> np.ndarray:
    return np.rint(np.array([247, 251, 255]) + values[..., None] * np.array([-239, -182, -107])).astype(
        np.uint8
    )


def _svg(shapes: Sequence[Markup], width: int, height: int) -> Markup:
    return tag("svg", *shapes, viewBox=f"0 0 {width} {height}", width=width, height=height, role="img")


class _Axes:
    def __init__(self, x_range: tuple[float, float], y_range: tuple[float, float]) -> None:
        self._x, self._y = (
            (low, high) if high > low else (low - 1, high + 1) for low, high in (x_range, y_range)
        )

    def x(self, value: float) -> float:
        return float(np.interp(value, self._x, (LEFT, WIDTH - MARGIN)))

    def y(self, value: float) -> float:
        return float(np.interp(value, self._y, (HEIGHT - BOTTOM, MARGIN)))

    def draw(self, x_title: str) -> list[Markup]:
        shapes = [tag("text", x_title, x=(LEFT + WIDTH) / 2, y=HEIGHT - 4, text_anchor="middle")]
        for tick in _ticks(*self._y):
            shapes.append(
                tag("line", x1=LEFT, x2=WIDTH - MARGIN, y1=self.y(tick), y2=self.y(tick), stroke="#e6e9ef")
            )
            shapes.append(tag("text", f"{tick:g}", x=LEFT - 5, y=self.y(tick) + 4, text_anchor="end"))
        for tick in _ticks(*self._x):
            shapes.append(
                tag("text", f"{tick:g}", x=self.x(tick), y=HEIGHT - BOTTOM + 15, text_anchor="middle")
            )
        return shapes


def _ticks(low: float, high: float) -> list[float]:
    unit = 10.0 ** math.floor(math.log10((high - low) / 5))
    step = next(unit * factor for factor in (1, 2, 5, 10) if (high - low) / (unit * factor) <= 5)
    return [step * index for index in range(math.ceil(low / step), math.floor(high / step) + 1)]
