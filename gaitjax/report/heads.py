"""Attention and gates under the frames of several walks, as in Origins' Figure 7."""

from __future__ import annotations

import string
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from gaitjax.report import canvas
from gaitjax.workdir.evidence import Example

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# The colours never span less than this, so that noise stays pale.
LEAST_DOUBLINGS, MOST_DOUBLINGS, LEAST_GATE_REACH = 1, 3, 0.1
FLAT_ATTENTION, FLAT_GATES = 0.1, 0.02
LEFT, RIGHT, GAP, WIDEST_FRAME = 60, 110, 14, 46
SPOILT = "#ffb000"


def attention_figure(examples: Sequence[Example], key: str = "attention") -> Figure:
    """Each example has `silhouettes` [S, H, W], `key` [S, parts, heads], and perhaps bool `spoilt` [S]."""
    doublings = [np.log2(np.maximum(ratio.mean(axis=1), 1e-9)) for ratio in _times_uniform(examples, key)]
    reach = np.clip(np.ceil(max(np.abs(heat).max() for heat in doublings)), LEAST_DOUBLINGS, MOST_DOUBLINGS)
    ticks: dict[float, str] = {
        power: f"{2.0**power:g}×" if power else "uniform" for power in range(-int(reach), int(reach) + 1)
    }
    return _under_frames(examples, doublings, "RdBu_r", (-reach, reach), ticks)


def attention_caption(examples: Sequence[Example], key: str) -> str:
    ratios = _times_uniform(examples, key)
    shown = np.concatenate([ratio.mean(axis=1).ravel() for ratio in ratios])
    text = (
        "Red frames get more than the uniform share, which is one over the number of frames, and blue ones "
        f"less. The rows run from {shown.min():.2f} to {shown.max():.2f} times uniform."
    )
    if max(np.abs(ratio - 1).max() for ratio in ratios) < FLAT_ATTENTION:
        text += " The attention is practically flat: it averages the frames."
    elif np.abs(shown - 1).max() < FLAT_ATTENTION:
        peak = max(ratio.max() for ratio in ratios)
        text += f" The mean is practically flat, though single parts reach {peak:.2f} times uniform."
    spoilt = np.concatenate(
        [ratio[_spoilt(item)].ravel() for ratio, item in zip(ratios, examples, strict=True)]
    )
    return text + (f" Spoilt frames get {spoilt.mean():.2f} times uniform on average." if spoilt.size else "")


def gates_figure(examples: Sequence[Example], key: str = "gates") -> Figure:
    gates = [example.arrays[key].mean(axis=1) for example in examples]
    every = np.concatenate(gates, axis=None)
    mean = float(every.mean())
    reach = max(float(np.abs(every - mean).max()), LEAST_GATE_REACH)
    ticks = {value: f"{value:.2f}" for value in (max(mean - reach, 0), min(mean + reach, 1))}
    return _under_frames(
        examples, gates, "PuOr_r", (mean - reach, mean + reach), ticks | {mean: f"{mean:.2f}"}
    )


def gates_caption(examples: Sequence[Example], key: str) -> str:
    gates = [example.arrays[key].mean(axis=1) for example in examples]
    every = np.concatenate(gates, axis=None)
    text = (
        f"A gate is shut at 0 and open at 1. The rows run from {every.min():.2f} to {every.max():.2f}: "
        f"orange is above their mean of {every.mean():.2f}, and purple below."
    )
    is_flat = max(np.ptp(heat, axis=0).max() for heat in gates) < FLAT_GATES
    return text + " They are practically flat from frame to frame." * bool(is_flat)


def note(examples: Sequence[Example]) -> str:
    marked = any(_spoilt(example).size for example in examples)
    return (
        "Each row is a head, averaged over the parts."
        + " A yellow box marks a spoilt frame, whose mask is known to be damaged." * marked
    )


def _times_uniform(examples: Sequence[Example], key: str) -> list[np.ndarray]:
    return [example.arrays[key] * len(example.arrays[key]) for example in examples]


def _spoilt(example: Example) -> np.ndarray:
    """The numbers of the frames that are known to be damaged."""
    return np.flatnonzero(example.arrays.get("spoilt", []))


def _under_frames(
    examples: Sequence[Example],
    heats: Sequence[np.ndarray],
    colours: str,
    limits: tuple[float, float],
    ticks: Mapping[float, str],
) -> Figure:
    """Each of `heats` is [S, heads]."""
    longest, heads = max(map(len, heats)), heats[0].shape[1]
    rows, columns = examples[0].arrays["silhouettes"].shape[1:]
    step = min(WIDEST_FRAME, (canvas.PAGE_WIDTH - LEFT - RIGHT) / longest)
    tall, band = step * rows / columns, min(13 * heads, 104)
    pitch = tall + 2 + band + GAP
    width, height = step * longest, pitch * len(examples)
    with canvas.drawing(LEFT + width + RIGHT, height) as figure:
        axes = canvas.place(figure, LEFT, 0, width, height)
        for index, (example, heat) in enumerate(zip(examples, heats, strict=True)):
            top, right = GAP / 2 + index * pitch, step * len(heat)
            canvas.show_frames(axes, example.arrays["silhouettes"], 0, top, right, tall)
            below = top + tall + 2
            extent = (0, right, below + band, below)
            image = axes.imshow(heat.T, cmap=colours, clim=limits, extent=extent, interpolation="nearest")
            axes.text(-8, top + tall / 2, string.ascii_uppercase[index], ha="right", va="center", size=12)
            for head in range(0, heads, -(-heads // 8)):
                axes.text(
                    -4, below + band * (head + 0.5) / heads, f"head {head + 1}", ha="right", va="center"
                )
            for frame in _spoilt(example).tolist():
                xs, ys = step * (frame + np.array([0, 1, 1, 0, 0])), top + tall * np.array([0, 0, 1, 1, 0])
                axes.plot(xs, ys, color=SPOILT, lw=2, clip_on=False)
        axes.set(xlim=(0, width), ylim=(height, 0), aspect="auto")
        axes.set_axis_off()
        length = min(height - 2 * GAP, 220)
        bar = figure.colorbar(
            image, canvas.place(figure, LEFT + width + 18, (height - length) / 2, 12, length)
        )
        bar.set_ticks(list(ticks), labels=list(ticks.values()))
        bar.ax.set_ylim(min(ticks), max(ticks))
    return figure
