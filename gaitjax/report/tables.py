"""Results in the shape of the papers' tables: a row for each method, a column for each figure."""

from collections.abc import Sequence
from typing import Any

from gaitjax.report.published import published

REFERENCES = {"untrained": "untrained network", "mean_silhouette": "mean silhouette"}
Rows = dict[str, dict[str, float]]


def own_figures(results: dict[str, Any]) -> dict[str, float]:
    return {key: value for key, value in results.items() if key != "run" and not key.startswith("reference/")}


def context_rows(results: dict[str, Any]) -> Rows:
    """What a run's figures are read against: its references, and the published ones."""
    rows = {
        title: {key.removeprefix(prefix): value for key, value in results.items() if key.startswith(prefix)}
        for name, title in REFERENCES.items()
        for prefix in [f"reference/{name}/"]
    }
    return {title: row for title, row in rows.items() if row} | published(results["run"]["protocol"])


def cells(rows: Rows) -> list[list[str]]:
    keys = list(dict.fromkeys(key for row in rows.values() for key in row))
    header = [key.removesuffix("/rank1").replace("map", "mAP").replace("minp", "mINP") for key in keys]
    body = [
        [title, *(f"{row[key]:.1f}" if key in row else "-" for key in keys)] for title, row in rows.items()
    ]
    return [["%", *header], *body]


def as_text(table: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = [[row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])] for row in table]
    return "\n".join("  ".join(line) for line in lines)


def heading(run: dict[str, Any]) -> str:
    data = run.get("dataset", f"the {run['protocol']} protocol") + " (synthetic data)" * run.get(
        "synthetic", False
    )
    return f"Measured on {data}. A column named by its condition alone is rank-1."


def row_title(run: dict[str, Any]) -> str:
    step = f", step {run['step']:,}" if run.get("step") is not None else ""
    return run["model"] + step + (f" of {run['steps']:,}" if run.get("steps") else "")


def results_text(results: dict[str, Any]) -> str:
    run = results["run"]
    rows = {row_title(run): own_figures(results)} | context_rows(results)
    return "\n".join([heading(run), as_text(cells(rows)), *run["notes"]])
