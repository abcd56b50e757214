"""CCPG, from the owner's frames or OpenGait's pickles."""

from typing import ClassVar

from gaitjax.data.layout import Layout, ending_in
from gaitjax.data_builders.base import GaitBuilder


class Ccpg(GaitBuilder):
    """CCPG: 200 subjects in changing clothes."""

    LAYOUT = Layout(
        "CCPG_G_SIL/000/U0_D0/01_0/00000001.png",
        ending_in(r"(?P<subject>\d{3})/(?P<type>U\d_D\d(?:_BG)?)/(?P<view>\d+_\d+)"),
        alignment="area",
        silhouette_pickle="aligned-sils",
        skip="^CCPG_[A-F]_",  # The colour editions.
        benchmark=True,
    )
    PUBLISHED_SEQUENCES: ClassVar = {"train": 8187, "test": 8095}
