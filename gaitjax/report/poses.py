"""Skeletons beside their silhouettes, as in GaitSTR's Figure 4."""

from __future__ import annotations

import string
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from gaitjax.data import skeletons
from gaitjax.report import canvas
from gaitjax.workdir.evidence import Example

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

SIDES = "The left side is blue and the right side orange."
SIDE_COLOURS = {0: canvas.INK, -1: canvas.COLOURS[0], 1: canvas.COLOURS[1]}
MOMENTS = 4
CELL = np.array([0.8, 1.2])  # The room for one skeleton, in body heights.
LEFT, TOP, GAP = 0.3, 0.15, 0.2


def poses_figure(silhouettes: np.ndarray, poses: np.ndarray) -> Figure:
    """uint8 [M, H, W] beside [M, V, 3]. A missing joint is left out, with its bones."""
    joints = np.where(poses[..., 2:] > 0, poses[..., :2], np.nan)
    centre, height = _boxes(joints)
    # A body without its legs must not be stretched to the height of a whole one.
    is_partial = np.isnan(joints).any(axis=(1, 2), keepdims=True)
    height = np.where(is_partial, np.maximum(height, np.median(height)), height)
    return _sheet([silhouettes], [((joints - centre) / height)[:, None]], ())


def refinement_figure(examples: Sequence[Example], key: str = "refined_joints") -> Figure:
    """Each example has `joints` and `key` [T, V, 2], and perhaps `joint_silhouettes` [T, H, W]."""
    silhouettes, bodies = [], []
    for example in examples:
        pairs, frames = _pairs(example, key), example.arrays.get("joint_silhouettes")
        shown = np.linspace(0, len(pairs), MOMENTS, endpoint=False).astype(int)
        silhouettes.append(None if frames is None else frames[shown])
        bodies.append(pairs[shown])
    return _sheet(silhouettes, bodies, ("raw", "refined"))


def refinement_caption(examples: Sequence[Example], key: str) -> str:
    pairs = np.concatenate([_pairs(example, key) for example in examples])
    correction = 100 * np.linalg.norm(pairs[:, 1] - pairs[:, 0], axis=-1).mean()
    text = f"The mean correction of a joint is {correction:,.1f}% of the body's height. {SIDES}"
    if _strays(pairs).all():
        return text + " The refined skeletons do not fit, so they are centred and shrunk as marked."
    return (
        text
        + " The raw skeleton lies in grey under the refined one, unless that had to be fitted to its place."
    )


def _pairs(example: Example, key: str) -> np.ndarray:
    """[T, 2, V, 2]: the raw and the refined joints, in body heights from the raw body's centre."""
    centre, height = _boxes(example.arrays["joints"])
    return np.stack([(example.arrays[name] - centre) / height for name in ("joints", key)], axis=1)


def _boxes(joints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centres [..., 1, 2] and heights [..., 1, 1] of [..., V, 2], whose missing joints are NaN."""
    low, high = (extreme.reduce(joints, axis=-2, keepdims=True) for extreme in (np.fmin, np.fmax))
    # A flattened skeleton is a failed detection, and its own height would blow it up.
    height = np.maximum((high - low)[..., 1:], (high - low)[..., :1] / 2)
    return (low + high) / 2, np.where(height > 0, height, 1)


def _strays(bodies: np.ndarray) -> np.ndarray:
    """bool [...], for [..., K, V, 2]: whether the last skeleton would run into its neighbours."""
    return (np.abs(bodies[..., -1, :, :]) > 0.6 * CELL).any(axis=(-2, -1))


def _sheet(
    silhouettes: Sequence[np.ndarray | None], bodies: Sequence[np.ndarray], titles: Sequence[str]
) -> Figure:
    """A row for each walk, whose `bodies` are [moments, K, V, 2]. With `titles`, the rows get letters."""
    moments, count = bodies[0].shape[:2]
    first = int(any(frames is not None for frames in silhouettes))
    pitch = (first + count) * CELL[0] + GAP
    left, top = (LEFT, TOP) if titles else (0, 0)
    width, height = left + moments * pitch, top + len(bodies) * CELL[1]
    scale = min(canvas.PAGE_WIDTH / width, 120)
    placed, beneath = [], []
    with canvas.drawing(scale * width, scale * height) as figure:
        axes = canvas.place(figure, 0, 0, scale * width, scale * height)
        for row, (frames, walk) in enumerate(zip(silhouettes, bodies, strict=True)):
            y = top + (row + 0.5) * CELL[1]
            if titles:
                axes.text(0.05, y, string.ascii_uppercase[row], va="center", size=12)
            for moment, body in enumerate(walk):
                x = left + moment * pitch
                if frames is not None:
                    tall = min(1.1, CELL[0] * frames.shape[1] / frames.shape[2])
                    wide = tall * frames.shape[2] / frames.shape[1]
                    canvas.show_frames(axes, frames[[moment]], x, y - tall / 2, wide, tall)
                xs = x + (first + 0.5 + np.arange(count)) * CELL[0]
                centres = np.stack([xs, np.full(count, y)], axis=-1)[:, None]
                if _strays(body):
                    centred = body[-1] - _boxes(body[-1])[0]
                    shrink = max(1, np.nanmax(np.abs(centred) / (0.37 * CELL)))
                    body = np.stack([*body[:-1], centred / shrink])
                    axes.text(
                        xs[-1], y + CELL[1] / 2, f"fitted, ÷{shrink:.1f}", ha="center", va="bottom", size=7
                    )
                elif count > 1:
                    beneath.append(body[0] + centres[-1])
                placed += list(body + centres)
                for title, middle in zip(titles if row == 0 else (), xs, strict=False):
                    axes.text(middle, top, title, ha="center", va="bottom", size=9)
        if beneath:
            _draw(axes, np.stack(beneath), dict.fromkeys(SIDE_COLOURS, canvas.FAINT))
        _draw(axes, np.stack(placed), SIDE_COLOURS)
        axes.set(xlim=(0, width), ylim=(height, 0))  # As in an image, y grows downwards.
        axes.set_axis_off()
    return figure


def _draw(axes: Axes, joints: np.ndarray, colours: dict[int, str]) -> None:
    """Skeletons [N, V, 2], as one broken line for each side."""
    count = joints.shape[1]
    sides = np.zeros(count, int)
    sides[skeletons.COCO_IN_OPENPOSE if count == 18 else slice(None)] = [
        name.startswith("right") - name.startswith("left") for name in skeletons.COCO_NAMES
    ]
    edges = np.array(skeletons.BY_JOINT_COUNT[count].edges)
    for side, colour in colours.items():
        bones = joints[:, edges[np.sign(sides[edges].sum(axis=1)) == side]]  # [N, bones, 2 ends, 2]
        broken = np.pad(bones, [(0, 0), (0, 0), (0, 1), (0, 0)], constant_values=np.nan)
        axes.plot(*broken.reshape(-1, 2).T, "o-", color=colour, lw=1.4, ms=1.8)
