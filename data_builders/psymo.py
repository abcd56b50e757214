"""PsyMo's silhouettes and AlphaPose skeletons."""

import re
from collections.abc import Sequence

from gaitjax.data.layout import Layout
from gaitjax.data.walk import Labels
from gaitjax.data_builders.base import GaitBuilder

_NAME = re.compile(r"(\d+)_(\d+_\d)_(\d)_([a-z]+)")


def _label(parts: Sequence[str]) -> Labels | None:
    found = _NAME.fullmatch(parts[-1]) if parts else None
    return Labels(found[1], f"{found[4]}_{found[3]}", found[2]) if found else None


class Psymo(GaitBuilder):
    """PsyMo (Cosma and Radoi). A view is an angle and a direction; a type is a variation and a run."""

    LAYOUT = Layout("semantic_data/silhouettes/3/003_90_0_1_nm/1.png", _label, benchmark=True)
    OPTIONS = (*GaitBuilder.OPTIONS, "train_subjects")
