"""Results in the shape of the papers' tables: a row for each method, a column for each figure."""

import collections
import dataclasses
import statistics
from collections.abc import Sequence
from typing import Any

from gaitjax.common.errors import some
from gaitjax.evaluation.verification import FALSE_ACCEPT_PERCENTS
from gaitjax.report.formats import as_text
from gaitjax.report.published import published

REFERENCES = {"untrained": "untrained network", "mean_silhouette": "mean silhouette"}
Results = dict[str, Any]  # What results.json holds.


@dataclasses.dataclass
class Row:
    title: str
    figures: dict[str, list[float]]  # Each with a value for every seed.
    parameters: int | None = None

    @classmethod
    def of(cls, title: str, seeds: Sequence[Results]) -> "Row":
        figures = collections.defaultdict(list)
        for results in seeds:
            # Version 0.1 stored only the figures that it showed.
            plain = [key for key in results if key != "run" and not key.startswith("reference/")]
            for key in results["run"].get("columns", plain):
                figures[key].append(results[key])
        return cls(title, dict(figures), seeds[0]["run"].get("parameters"))

    @property
    def seeds(self) -> int:
        return max(map(len, self.figures.values()))


def context_rows(runs: Sequence[Results]) -> list[Row]:
    """What figures are read against: the first run's references, and published ones if every run may be."""
    rows = {
        title: {key.removeprefix(prefix): value for key, value in runs[0].items() if key.startswith(prefix)}
        for name, title in REFERENCES.items()
        for prefix in [f"reference/{name}/"]
    }
    if all(results["run"].get("comparable") for results in runs):
        rows |= published(runs[0]["run"]["protocol"])
    return [Row(title, {key: [value] for key, value in row.items()}) for title, row in rows.items() if row]


def columns(rows: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys(key for row in rows for key in row.figures))


def cells(rows: Sequence[Row], sizes: bool = False) -> list[list[str]]:
    """With `sizes`, also each row's parameters and seeds."""

    def cell(values: list[float] | None) -> str:
        if not values:
            return "-"
        return f"{statistics.mean(values):.1f}" + (
            f" ± {statistics.stdev(values):.1f}" if len(values) > 1 else ""
        )

    keys, names = columns(rows), {"map": "mAP", "minp": "mINP"}
    header = [
        "/".join(names.get(part, part) for part in key.removesuffix("/rank1").split("/")) for key in keys
    ]
    table = [["%", *["parameters", "seeds"] * sizes, *header]]
    for row in rows:
        size = [f"{row.parameters:,}", str(row.seeds)] if row.parameters else ["-", "-"]
        table.append([row.title, *size * sizes, *(cell(row.figures.get(key)) for key in keys)])
    return table


def heading(run: dict[str, Any]) -> str:
    data = f" on {run['dataset']}" + " (synthetic data)" * run["synthetic"] if "dataset" in run else ""
    return (
        f"Measured{data} by the {run['protocol']} protocol. A column named by its condition alone is rank-1."
    )


def remarks(run: dict[str, Any]) -> list[str]:
    """What was compared with what, why there are no published rows, and what was left out."""
    lines = []
    if main := [found for found in run.get("conditions", {}).values() if found["headline"]]:
        types = list(dict.fromkeys(kind for found in main for kind in found["gallery_types"]))
        sizes = sorted({found["gallery"] for found in main})
        lines.append(
            f"{main[0]['method'].capitalize()}, "
            f"with {sum(found['probes'] for found in main):,} probes counted. "
            f"Gallery: {' or '.join(f'{size:,}' for size in sizes)} walks of "
            f"{max(found['gallery_subjects'] for found in main):,} subjects, of types {some(types)}."
        )
    if run.get("obstacles"):
        lines.append(f"This is not comparable with the papers' figures: {'; '.join(run['obstacles'])}.")
    return lines + run["notes"]


def verification(results: Results) -> list[str]:
    if "verification/eer" not in results:
        return []
    parts = [f"Verification: equal error rate {results['verification/eer']:.2f}%"]
    for percent in FALSE_ACCEPT_PERCENTS:
        if (rate := results.get(f"verification/tar_at_far_{percent}")) is not None:
            distance = results[f"verification/distance_at_far_{percent}"]
            parts.append(f"{rate:.1f}% true accepts at {percent}% false, up to distance {distance:.4g}")
    return ["; ".join(parts) + "."]


def row_title(run: dict[str, Any]) -> str:
    step = f", step {run['step']:,}" if run.get("step") is not None else ""
    return run["model"] + step + (f" of {run['steps']:,}" if run.get("steps") else "")


def results_text(results: Results) -> str:
    run = results["run"]
    rows = [Row.of(row_title(run), [results]), *context_rows([results])]
    return "\n".join([heading(run), as_text(cells(rows)), *verification(results), *remarks(run)])
