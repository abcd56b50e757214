"""`gaitjax sweep`: train each row of an ablation table, and compare them."""

import statistics
import subprocess
import sys
from collections.abc import Sequence
from typing import Any

from gaitjax import config as configs
from gaitjax.common import storage
from gaitjax.common.errors import UserError, some
from gaitjax.config import ablations
from gaitjax.report import run_report, tables


def sweep(
    config_name: str,
    overrides: dict[str, str],
    table: str,
    rows: Sequence[str],
    seeds: Sequence[int],
    workdir: str | None,
) -> str:
    """Finished runs are not trained again, so the same command continues an interrupted sweep."""
    base = configs.load(config_name, overrides)
    variants = _variants(base, table, rows)
    for variant in variants.values():  # A mistake should not wait for its turn.
        for seed in seeds:
            configs.load(config_name, {**overrides, **variant, "seed": seed})
    root = storage.path(workdir or f"runs/{base.name}-sweep")

    runs = {row: [root / f"{row}-seed{seed}" for seed in seeds or [base.seed]] for row in variants}
    for row, folders in runs.items():
        for seed, folder in zip(seeds or [base.seed], folders, strict=True):
            settings = {**overrides, **variants[row], "seed": seed, "eval.enabled": True}
            flags = [f"--config.{key}={value}" for key, value in settings.items()]
            print(f"== {row}, seed {seed}", flush=True)
            command = [
                sys.executable,
                "-m",
                "gaitjax.main",
                f"--config={config_name}",
                f"--workdir={folder}",
                *flags,
            ]
            if subprocess.run(command, check=False).returncode:
                raise UserError(f"The run in {folder} did not finish. The same command goes on from there.")

    run_report.write([folder for folders in runs.values() for folder in folders], root / run_report.FILE)
    results = {
        row: [storage.read_json(folder / "results.json") for folder in folders]
        for row, folders in runs.items()
    }
    text = _comparison(results)
    storage.write(root / f"{table}.txt", text + "\n")
    return f"{text}\nReport: {root / run_report.FILE}"


def _variants(base: configs.Config, table: str, rows: Sequence[str]) -> dict[str, dict[str, Any]]:
    if table not in ablations.TABLES:
        raise UserError(f"There is no table {table!r}. Choose one of {', '.join(ablations.TABLES)}.")
    if not table.startswith(f"{base.model.name}_"):
        raise UserError(f"{table} varies another model than {base.name}'s, which is {base.model.name}.")
    if unknown := [row for row in rows if row not in ablations.TABLES[table]]:
        raise UserError(
            f"{table} has no row {some(unknown)}. Its rows are {', '.join(ablations.TABLES[table])}."
        )
    silhouette_model = base.model.gaitstr.silhouette
    return {
        row: ablations.resolved(ablations.TABLES[table][row], silhouette_model)
        for row in rows or ablations.TABLES[table]
    }


def _comparison(results: dict[str, list[dict[str, Any]]]) -> str:
    first = next(iter(results.values()))
    keys = list(tables.own_figures(first[0]))

    def cell(values: list[float]) -> str:
        return f"{statistics.mean(values):.1f}" + (
            f" ± {statistics.stdev(values):.1f}" if len(values) > 1 else ""
        )

    body = [[row, *(cell([run[key] for run in runs]) for key in keys)] for row, runs in results.items()]
    header = tables.cells({"": tables.own_figures(first[0])})[0]
    spread = f" Mean ± standard deviation of {len(first)} seeds." * (len(first) > 1)
    return f"{tables.heading(first[0]['run'])}{spread}\n{tables.as_text([header, *body])}"
