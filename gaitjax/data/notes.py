"""Summarising what was left out while reading, and why."""

import collections
from collections.abc import Iterable

from gaitjax.common.errors import some
from gaitjax.data.names import clean
from gaitjax.data.walk import Note


def summarise(notes: Iterable[Note]) -> list[str]:
    """A line for each reason, with its count and the first few names."""
    places = collections.defaultdict(list)
    for note in dict.fromkeys(notes):
        places[note.reason].append(clean(note.where))
    return [f"{len(found):,} {reason}: {some(found)}" for reason, found in places.items()]
