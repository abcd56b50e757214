"""CASIA-B, from the owner's frames, OpenGait's pickles or the GaitSTR authors' CASIA-B-mix."""

from typing import ClassVar

from gaitjax.data.layout import Layout, ending_in
from gaitjax.data_builders.base import GaitBuilder


class CasiaB(GaitBuilder):
    """CASIA-B: 124 subjects seen from 11 views, walking normally, with a bag and in a coat."""

    LAYOUT = Layout(
        "001/bg-01/000/001-bg-01-000-001.png",
        # The hyphenated form names a sequence in GaitGraph's pose tables.
        ending_in(r"(?P<subject>\d{3})[/-](?P<type>(?:nm|bg|cl)-\d\d)[/-](?P<view>\d{3})"),
        benchmark=True,
    )
    PUBLISHED_SEQUENCES: ClassVar = {"test": 5485}
