"""CCGR-MINI, from the owner's pickles or OpenGait's."""

from typing import ClassVar

from gaitjax.data.layout import Layout, ending_in
from gaitjax.data_builders.listed import ListedBuilder


class CcgrMini(ListedBuilder):
    """CCGR-MINI: 970 subjects under 53 covariates."""

    LAYOUT = Layout(
        "601/BGCRCLSU1/45_1.avi/45_1.avi-sil.pkl",
        ending_in(r"(?P<subject>\d+)/(?P<type>[^/]+)/(?P<view>[^/]+\.avi)"),
        silhouette_pickle=r"^002-|^(?!00\d-).*sil",
        pose_pickle=r"^004-|^(?!00\d-).*pose",
        benchmark=True,
    )
    PUBLISHED_SEQUENCES: ClassVar = {"train": 27_507, "test": 20_377}
    PARTITION_FILE = ("CCGR-MINI", 33277, "8524781f0a597fef4be940b19de612e881f4301c43b536580b073c90f3017e83")
