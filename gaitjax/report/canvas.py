"""The door to matplotlib, which is loaded only when something is drawn."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from gaitjax.report import html

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

PAGE_WIDTH = 1100  # Sizes are in the page's pixels, a hundred to the inch.
SHARPNESS = 1.5
INK, FAINT = "#505a6b", "#c5cbd6"
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a51a3", "#222222", "#8c510a")
_STYLE = {
    "font.size": 8,
    "figure.dpi": 100 * SHARPNESS,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e6e9ef",
    **dict.fromkeys(("text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"), INK),
}


def _styled() -> contextlib.AbstractContextManager[None]:
    """The caller's own settings neither reach our figures nor are changed by them."""
    import matplotlib.style

    return matplotlib.style.context(["default", _STYLE])


@contextlib.contextmanager
def drawing(width: float, height: float) -> Iterator[Figure]:
    """Keep users' names out of a figure: its font lacks most scripts, so they belong in the caption."""
    from matplotlib.figure import Figure

    with _styled():
        yield Figure((width / 100, height / 100))


def place(figure: Figure, left: float, bottom: float, width: float, height: float) -> Axes:
    """Fixed places take a fraction of the time that a layout engine does."""
    across, up = 100 * figure.get_size_inches()
    return figure.add_axes((left / across, bottom / up, width / across, height / up))


def show_frames(axes: Axes, frames: np.ndarray, left: float, top: float, width: float, height: float) -> None:
    """uint8 [S, H, W] side by side, on axes whose y grows downwards."""
    extent = (left, left + width, top + height, top)
    axes.imshow(np.hstack(list(frames)), cmap="gray", vmin=0, vmax=255, extent=extent, aspect="auto")


def picture(figure: Figure, description: str) -> html.Markup:
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    with _styled():
        canvas = FigureCanvasAgg(figure)
        canvas.draw()
    pixels = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    # A palette makes the page a third of the size. This method keeps the background pure white.
    return html.image(pixels.quantize(method=Image.Quantize.MAXCOVERAGE), description, 1 / SHARPNESS)
