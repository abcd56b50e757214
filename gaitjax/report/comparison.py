"""Several runs in tables: seeds of one setting share a row, and only like evaluations share a table."""

import collections
import os
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from gaitjax.common.trees import flatten
from gaitjax.report import tables
from gaitjax.report.tables import Results, Row

_NOT_A_SETTING = re.compile(
    r"seed|name|data\.dir|eval\.(every|references)|train\.(save_every|log_every|remat)"
)


class Comparison(NamedTuple):
    heading: str
    cells: list[list[str]]
    notes: list[str]


def compare(runs: Mapping[str, Results]) -> list[Comparison]:
    """`runs` holds each run's results by its name."""
    by_test: dict[Any, dict[str, Results]] = collections.defaultdict(dict)
    for name, results in runs.items():
        by_test[test_of(results)][name] = results
    found = []
    for group in by_test.values():
        every, settings = list(group.values()), by_setting(group)
        rows = [
            Row.of(
                tables.row_title(group[names[0]]["run"] | {"model": title}), [group[name] for name in names]
            )
            for title, names in settings.items()
        ]
        notes = tables.verification(every[0]) if len(every) == 1 else []
        notes += dict.fromkeys(note for results in every for note in tables.remarks(results["run"]))
        heading = tables.heading(every[0]["run"]) + " ± is the standard deviation over seeds." * (
            len(rows) < len(every)
        )
        found.append(
            Comparison(heading, tables.cells(rows + tables.context_rows(every), len(runs) > 1), notes)
        )
    return found


def test_of(results: Results) -> tuple[Any, ...]:
    """Results are alike if the same walks were compared in the same way."""
    run = results["run"]
    counted = [(name, found["method"], found["probes"]) for name, found in run.get("conditions", {}).items()]
    max_frames = run.get("config", {}).get("eval", {}).get("max_frames")
    return (
        run.get("test_fingerprint") or run.get("fingerprint"),
        run["protocol"],
        max_frames,
        run.get("left_out"),
        tuple(counted),
    )


def by_setting(runs: Mapping[str, Results]) -> dict[str, list[str]]:
    """The names of the runs that differ only in their seed, under a title for each such group."""
    groups: dict[Any, dict[Any, str]] = collections.defaultdict(dict)
    for name, results in runs.items():
        run = results["run"]
        config, weights = flatten(run.get("config", {}), "."), run.get("weights", {})
        setting = sorted(
            (key, repr(value)) for key, value in config.items() if not _NOT_A_SETTING.fullmatch(key)
        )
        key = repr(
            [setting, run.get("step"), *map(weights.get, ("fingerprint", "plugins", "start", "sha256"))]
        )
        # A seed that is there already is the same run again, or weights that its config does not describe.
        groups[name if config.get("seed") in groups.get(key, ()) else key][config.get("seed")] = name
    titles: dict[str, list[str]] = {}
    for names in (list(group.values()) for group in groups.values()):
        shared = re.sub(r"[-_/ ]*(seed|s)?[-_=]?\d*$", "", os.path.commonprefix(names))  # noqa: RUF071
        titles[
            shared if shared and len(names) > 1 and shared not in (*titles, *runs) else ", ".join(names)
        ] = names
    return titles
