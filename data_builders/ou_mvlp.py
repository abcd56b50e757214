"""OU-MVLP, from the owner's frames and poses or OpenGait's pickles."""

from gaitjax.data.layout import Layout, ending_in
from gaitjax.data_builders.base import GaitBuilder


class OuMvlp(GaitBuilder):
    """OU-MVLP: 10,307 subjects, each walking twice past 14 cameras."""

    LAYOUT = Layout(
        "Silhouette_000-00/00001/0001.png",
        ending_in(
            r"Silhouette_(?P<view>\d{3})-(?P<type>\d\d)/(?P<subject>\d{5})",
            r"(?P<subject>\d{5})/(?P<type>\d\d)/(?P<view>\d{3})",
            r"(?P<subject>\d{5})/(?P<view>\d{3})_(?P<type>\d\d)",
        ),
        ou_mvlp_rule=True,
        benchmark=True,
    )
