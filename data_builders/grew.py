"""GREW, from the owner's frames and poses or OpenGait's pickles."""

import collections
import dataclasses
import re
from collections.abc import Sequence
from typing import ClassVar

from gaitjax.data.layout import Layout, ending_in
from gaitjax.data.names import undoubled
from gaitjax.data.walk import Labels, Source
from gaitjax.data_builders.base import GaitBuilder

_OWNERS = re.compile(r"(?:^|/)(?:(train|gallery)/(\d{5})|probe)/([^/]+)$")
_OPENGAITS = ending_in(r"(?P<subject>\d{5}(?:train)?|probe)/(?P<type>0[0-3])/(?P<view>[^/]+)")


def _label(parts: Sequence[str]) -> Labels | None:
    """OpenGait's names, since training and test subjects both count from 00001."""
    if found := _OWNERS.search("/".join(parts)) or _OWNERS.search("/".join(undoubled(parts))):
        role, subject, sequence = found.groups()
        if role == "train":
            return Labels(f"{subject}train", "00", sequence)
        return Labels(subject, "gallery", sequence) if role else Labels("probe", "03", sequence)
    labels = _OPENGAITS(parts)
    return labels._replace(type="gallery") if labels and labels.type in ("01", "02") else labels


class Grew(GaitBuilder):
    """GREW: 26,000 labelled subjects filmed in the wild, with frames that the owner has aligned."""

    LAYOUT = Layout(
        "train/00001/4XPn5Z28/00001.png",
        _label,
        alignment="resize",
        skip="^(flow|distractor)$",
        benchmark=True,
    )
    PUBLISHED_SEQUENCES: ClassVar = {"train": 102_887, "test": 24_000}

    def sources(self) -> Sequence[Source]:
        """A subject's gallery walks become 01 and 02 by name; OpenGait's order varies between machines."""
        sources = self.LAYOUT.find(self.manual_dir, self.options.poses, self.notes)
        seen: collections.Counter[str] = collections.Counter()
        for index, source in enumerate(sources):
            if source.labels.type == "gallery":
                seen[source.labels.subject] += 1
                kind = "01" if seen[source.labels.subject] == 1 else "02"
                sources[index] = dataclasses.replace(source, labels=source.labels._replace(type=kind))
        return sources
