"""What a report reads of a workdir."""

import collections
import dataclasses
import functools
import math
import os
from collections.abc import Sequence
from typing import Any

from etils import epath

from gaitjax.common import storage
from gaitjax.common.errors import UserError
from gaitjax.data.dataset import GENERATED
from gaitjax.report.comparison import by_setting
from gaitjax.workdir import evidence, files
from gaitjax.workdir.logs import read_metrics

Curves = dict[str, list[tuple[float, float]]]


@dataclasses.dataclass
class RunRecord:
    name: str
    folder: epath.Path
    results: dict[str, Any] | None
    config: dict[str, Any] | None

    @property
    def synthetic(self) -> bool:
        """A page shows the training data as well as the test data, so both count."""
        trained_on = self.config["data"]["name"].split(",") if self.config else []
        tested = not self.results or self.results["run"].get("synthetic", False)
        return tested and all(name.strip() in GENERATED for name in trained_on)

    @functools.cached_property
    def evidence(self) -> evidence.Evidence:
        return evidence.load(self.folder)

    @property
    def conditions(self) -> dict[str, dict[str, Any]]:
        return (self.results["run"].get("conditions") or self.evidence.conditions) if self.results else {}

    @functools.cached_property
    def logged(self) -> Curves:
        """Each key's steps and values, without those that are missing or not finite."""
        curves = collections.defaultdict(list)
        for line in read_metrics(self.folder):
            step = line.pop("step", None)
            for key, value in line.items():
                if all(isinstance(number, int | float) and math.isfinite(number) for number in (step, value)):
                    curves[key].append((step, value))
        return dict(curves)


def read(folders: Sequence[epath.Path]) -> list[RunRecord]:
    """Each run is named by the part of its path that the others do not share."""
    paths = [
        (os.fspath(folder) if storage.is_remote(folder) else os.path.abspath(folder)).split("/")
        for folder in folders
    ]
    shared = len(os.path.commonprefix([path[:-1] for path in paths]))  # noqa: RUF071  By folder.
    runs = []
    for folder, path in zip(folders, paths, strict=True):
        results, config = (
            storage.read_json(folder / file) if (folder / file).exists() else None
            for file in (files.RESULTS, files.CONFIG)
        )
        if not results and not config:
            raise UserError(f"{folder} is not a workdir: it has neither {files.CONFIG} nor {files.RESULTS}.")
        runs.append(RunRecord("/".join(path[shared:]), folder, results, config))
    return runs


def settings(runs: Sequence[RunRecord]) -> dict[str, list[RunRecord]]:
    """The seeds of each setting, with the highest mean rank-1 first."""
    named = {run.name: run for run in runs}
    groups = by_setting({run.name: run.results or {"run": {"config": run.config}} for run in runs})

    def score(title: str) -> float:
        return sum((named[name].results or {}).get("rank1", 0) for name in groups[title]) / len(groups[title])

    return {
        title: [named[name] for name in groups[title]] for title in sorted(groups, key=score, reverse=True)
    }
