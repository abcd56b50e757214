"""Gait3D, from the owner's frames and poses, or its pickles or OpenGait's."""

from typing import ClassVar

from gaitjax.data.layout import Layout, ending_in
from gaitjax.data_builders.listed import ListedBuilder


class Gait3d(ListedBuilder):
    """Gait3D: 4,000 subjects filmed in a supermarket."""

    LAYOUT = Layout(
        "2D_Silhouettes/0000/camid0_videoid2/seq0/human_crop_f17279.png",
        ending_in(r"(?P<subject>\d{4})/(?P<type>camid\d+_videoid\d+)/(?P<view>seq\d+)"),
        skip="(?i)^(3D_SMPLs|2D_Parsings?)$",
        benchmark=True,
    )
    PUBLISHED_SEQUENCES: ClassVar = {"train": 18_940, "test": 6369}
    PARTITION_FILE = ("Gait3D", 101667, "886e278b25a2b9ba886fd3bd57c32d1698c1a6c3d419eb76e4aeec864e572abe")
