"""A section for each plot that a model declares."""

import string
from collections.abc import Sequence

import numpy as np

from gaitjax.data import skeletons
from gaitjax.models import Plot
from gaitjax.report import canvas, heads, poses
from gaitjax.report.html import Markup, figure, section, tag
from gaitjax.workdir.evidence import Evidence, Example

KINDS = {
    "attention": (heads.attention_figure, heads.attention_caption),
    "gates": (heads.gates_figure, heads.gates_caption),
    "skeleton": (poses.refinement_figure, poses.refinement_caption),
}
TOLERANCE = 0.05  # Enough for bfloat16.


def sections(evidence: Evidence) -> list[Markup]:
    return [
        _section(key, plot, evidence.examples) for key, plot in evidence.plots.items() if evidence.examples
    ]


def _section(key: str, plot: Plot, examples: Sequence[Example]) -> Markup:
    for example in examples:
        if fault := _fault(plot.kind, key, example.arrays):
            return section(plot.title, "", tag("p", f"{key} cannot be drawn as {plot.kind}: {fault}."))
    draw, describe = KINDS[plot.kind]
    walks = "; ".join(
        f"{letter} is {example.labels}"
        for letter, example in zip(string.ascii_uppercase, examples, strict=False)
    )
    text = describe(examples, key) + ("" if plot.kind == "skeleton" else f" {heads.note(examples)}")
    return section(plot.title, text, figure(canvas.picture(draw(examples, key), plot.title), f"{walks}."))


def _fault(kind: str, key: str, arrays: dict[str, np.ndarray]) -> str | None:
    """A plugin may record anything, and that must not cost a finished run its report."""
    value = arrays.get(key)
    if kind not in KINDS:
        return f"the kinds of plot are {', '.join(KINDS)}"
    if not isinstance(value, np.ndarray) or value.dtype.kind not in "biuf":
        return "it was not recorded as an array of numbers"
    if not np.isfinite(value).all():
        return "some of its values are not finite"
    if kind == "skeleton":
        if "joints" not in arrays or arrays["joints"].shape[1] not in skeletons.BY_JOINT_COUNT:
            return "the model reads no poses to compare it with"
        wanted = list(arrays["joints"].shape)
        return None if list(value.shape) == wanted else f"a walk's shape is {list(value.shape)}, not {wanted}"
    frames = len(arrays["silhouettes"])
    if value.ndim != 3 or len(value) != frames or not value.size:
        return f"a walk's shape is {list(value.shape)}, not [{frames} frames, parts, heads]"
    if value.min() < 0 or value.max() > 1 + TOLERANCE:
        return f"its values run from {value.min():.3g} to {value.max():.3g}, not from 0 to 1"
    if kind == "attention" and np.abs(value.sum(axis=0) - 1).max() > TOLERANCE:
        return "it does not sum to one over the frames"
    return None
