"""`gaitjax sweep`: train each of several settings over seeds, and compare them."""

import dataclasses
import hashlib
import itertools
import re
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from etils import epath

from gaitjax.common import storage
from gaitjax.common.errors import USER_ERROR, UserError, some
from gaitjax.common.package import VERSION
from gaitjax.config import Config, ablations
from gaitjax.config.defaults import restore
from gaitjax.config.effects import has_effect, require_effect
from gaitjax.config.loading import Overrides, as_handed_over, as_written, differences, load, overridden
from gaitjax.config.overrides import as_flat
from gaitjax.models import registry
from gaitjax.report import run_report, sweep_table
from gaitjax.runs import preflight
from gaitjax.runs.start import training_differences
from gaitjax.runs.stored import open_model
from gaitjax.training.step import TrainStep
from gaitjax.workdir import files


@dataclasses.dataclass(frozen=True)
class Setting:
    """One row of the table: a row of a paper's ablation table, values of the varied keys, or both."""

    row: str
    values: dict[str, str]

    @property
    def title(self) -> str:
        pairs = [f"{key}={value}" for key, value in self.values.items()]
        return ", ".join(filter(None, [self.row, *pairs])) or "base"

    def folder(self, seed: int) -> str:
        name = re.sub(r"[^\w.=,+-]+", "_", self.title.replace(", ", ","), flags=re.ASCII)
        if name != self.title.replace(", ", ",") or len(name) > 120:
            name = f"{name[:120]}-{hashlib.sha256(self.title.encode()).hexdigest()[:6]}"
        return f"{name}-seed{seed}"


@dataclasses.dataclass
class Sweep:
    """Finished runs are not trained again, so the same command continues an interrupted sweep."""

    config_name: str
    overrides: Overrides
    table: str | None
    varied: Mapping[str, Sequence[str]]

    def __call__(self, rows: Sequence[str], seeds: Sequence[int], workdir: str | None) -> str:
        self._written = as_written(self.config_name)[0]
        self._base = overridden(self._written, self.overrides)
        root = storage.path(workdir or f"runs/{self._base.name}-sweep")
        asked = [(setting, seed) for setting in self._settings(rows) for seed in seeds or [self._base.seed]]
        files.require_free_or_ours(root)
        if files.stored_config(root):
            raise UserError(f"{root} holds a single run. Choose another --workdir for the sweep.")

        runs = self._with_earlier_runs(root, asked)
        configs = [self._config(setting, seed) for setting, seed in runs]
        self._check(configs)
        for (setting, seed), config in zip(runs, configs, strict=True):
            _require_like(root / setting.folder(seed), config)
        self._remember(root, runs)
        for (setting, seed), config in zip(runs, configs, strict=True):
            print(f"== {setting.title}, seed {seed}", flush=True)
            _train(config, root / setting.folder(seed))
        return self._tabulate(root, runs)

    def _settings(self, rows: Sequence[str]) -> list[Setting]:
        known = ablations.TABLES.get(self.table or "", {"": {}})
        if self.table and self.table not in ablations.TABLES:
            raise UserError(f"There is no table {self.table!r}. Choose one of {', '.join(ablations.TABLES)}.")
        if self.table and self.table.partition("_")[0] not in registry.members(self._base.model.to_dict()):
            raise UserError(
                f"{self.table} varies another model than {self._base.name}'s, {self._base.model.name}."
            )
        if rows and not self.table:
            raise UserError("--rows chooses among the rows of a --table.")
        if unknown := [row for row in rows if row not in known]:
            raise UserError(f"{self.table} has no row {some(unknown)}. Its rows are {', '.join(known)}.")
        fixed = {*self.overrides, "seed", *(key for row in rows or known for key in known[row])}
        if clashing := sorted(fixed & self.varied.keys()):
            raise UserError(
                f"--vary names {some(clashing)}, which an override, the table or --seeds already sets."
            )
        grid = [
            dict(zip(self.varied, values, strict=True)) for values in itertools.product(*self.varied.values())
        ]
        return [Setting(row, values) for row in rows or known for values in grid]

    def _config(self, setting: Setting, seed: int) -> Config:
        row = ablations.resolved(ablations.TABLES[self.table][setting.row], self._base) if self.table else {}
        changes = {**self.overrides, **row, **setting.values, "seed": seed, "eval.enabled": True}
        return overridden(self._written, changes)

    def _check(self, configs: Sequence[Config]) -> None:
        """A mistake should not wait for its turn."""
        load(self.config_name)
        changed = differences(self._written, self._base).keys() & self.overrides.keys()
        require_effect(sorted(changed), self._base, *configs)
        require_effect(self.varied, *configs)
        for config in {repr(as_flat(config) | {"seed": 0}): config for config in configs}.values():
            has_effect(config)
            TrainStep.of(config, preflight.gather(config).architecture, "cpu")

    @property
    def _key(self) -> str:
        return " ".join([self.table or "", *sorted(self.varied)]).strip()

    def _with_earlier_runs(
        self, root: epath.Path, asked: list[tuple[Setting, int]]
    ) -> list[tuple[Setting, int]]:
        """Earlier commands' finished runs stay in the table, and are held to this command's settings."""
        earlier = [(Setting(row, values), seed) for row, values, seed in _memory(root).get(self._key, [])]
        finished = [
            run for run in earlier if run in asked or (root / run[0].folder(run[1]) / files.MODEL).exists()
        ]
        runs: list[tuple[Setting, int]] = []
        seen: list[Any] = []
        for setting, seed in finished + asked:
            # Values such as 0.5 and 0.50 are one setting, which keeps its first spelling.
            meaning = setting.row, as_flat(self._config(setting, 0))
            first = next((known for known, theirs in seen if theirs == meaning), setting)
            seen.append((first, meaning))
            if (first, seed) not in runs:
                runs.append((first, seed))
        return runs

    def _remember(self, root: epath.Path, runs: Sequence[tuple[Setting, int]]) -> None:
        own = {self._key: [(setting.row, setting.values, seed) for setting, seed in runs]}
        storage.write_json(root / files.SWEEP, {"gaitjax": VERSION, "runs": _memory(root) | own})

    def _tabulate(self, root: epath.Path, runs: Sequence[tuple[Setting, int]]) -> str:
        entries: dict[str, sweep_table.Entry] = {}
        for setting, seed in runs:
            entry = entries.setdefault(setting.title, sweep_table.Entry(setting.values, []))
            entry.folders.append(root / setting.folder(seed))
        text = sweep_table.write(entries, root)
        if self.table:  # Several of the papers' tables may share a workdir.
            storage.write(root / f"{self.table}.txt", text)
        run_report.write(
            [folder for entry in entries.values() for folder in entry.folders], root / files.REPORT
        )
        return f"{text}Tables: {some([root / name for name in files.TABLES])}\nReport: {root / files.REPORT}"


def _memory(root: epath.Path) -> dict[str, list[Any]]:
    return storage.read_json(root / files.SWEEP)["runs"] if (root / files.SWEEP).exists() else {}


def _require_like(folder: epath.Path, config: Config) -> None:
    """Even more steps are refused, since an extended run keeps its schedule and a new one would not."""
    stored = files.stored_config(folder)
    began = stored and (folder / files.CHECKPOINTS).exists()
    validated = (folder / files.BEST).exists()
    changed = training_differences(restore(stored), config, validated) if stored and began else {}
    results = files.stored_results(folder / files.RESULTS)
    start = results and results["run"]["weights"].get("start")
    if start and config.train.init_from and start != open_model(config.train.init_from).digest():
        changed["start"] = f"{config.train.init_from} held other weights then"
    if changed:
        raise UserError(
            f"{folder} was trained with other settings ({'; '.join(changed.values())}), so it cannot share a "
            "table with these runs. Choose a new --workdir."
        )


def _train(config: Config, folder: epath.Path) -> None:
    """In a process of its own, so that no run inherits another's memory."""
    with tempfile.TemporaryDirectory() as scratch:
        storage.write(file := Path(scratch, files.CONFIG), as_handed_over(config.to_dict()))
        command = [sys.executable, "-m", "gaitjax.main", f"--config={file}", f"--workdir={folder}"]
        status = subprocess.run(command, check=False).returncode
        if status == USER_ERROR:
            raise UserError(f"The sweep stops at {folder}, for the reason above.")
        if status:
            raise UserError(f"The run in {folder} did not finish. The same command goes on from there.")
