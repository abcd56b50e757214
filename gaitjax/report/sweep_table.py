"""A sweep's table, as text, CSV and LaTeX."""

import re
import statistics
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from etils import epath

from gaitjax.common import storage
from gaitjax.report import comparison, formats, tables
from gaitjax.workdir import files
from gaitjax.workdir.logs import best_validation


class Entry(NamedTuple):
    """One setting."""

    values: Mapping[str, str]  # Of the varied keys.
    folders: list[epath.Path]  # One for each seed.


def write(entries: Mapping[str, Entry], root: epath.Path) -> str:
    """`entries` are by title. Returns the text."""
    rows, every = [], []
    for title, entry in entries.items():
        seeds = [storage.read_json(folder / files.RESULTS) for folder in entry.folders]
        rows.append(tables.Row.of(title, seeds))
        if chosen := [best[1] for folder in entry.folders if (best := best_validation(folder))]:
            rows[-1].figures["best_validation/rank1"] = chosen
        every += seeds
    sentences = list(dict.fromkeys(tables.heading(results["run"]) for results in every))
    sentences.append("Test figures are of the last step, as the mean ± standard deviation over seeds.")
    if len(set(map(comparison.test_of, every))) > 1:
        sentences.append("The rows were not all scored on the same walks in the same way.")
    heading, cells = " ".join(sentences), tables.cells(rows, sizes=True)
    remarks = dict.fromkeys(note for results in every for note in tables.remarks(results["run"]))
    text = "\n".join([heading, *remarks, formats.as_text(cells), ""])

    forms = (
        text,
        formats.as_csv(_numbers(list(entries.values()), rows)),
        formats.as_latex(_for_print(cells), heading),
    )
    for name, content in zip(files.TABLES, forms, strict=True):
        storage.write(root / name, content)
    return text


def _for_print(cells: list[list[str]]) -> list[list[str]]:
    """Each varied key keeps only its last name, unless the rows would then be confused."""
    short = [re.sub(r"(^|(?<=, ))(\w+\.)+(?=\w+=)", "", row[0]) for row in cells]
    keys = [re.findall(r"(\w+)=", title) for title in short]
    if any(len(set(names)) < len(names) for names in keys):
        return cells
    return [[title, *row[1:]] for title, row in zip(short, cells, strict=True)]


def _numbers(entries: Sequence[Entry], rows: Sequence[tables.Row]) -> list[list[object]]:
    keys, varied = tables.columns(rows), list(entries[0].values)
    figures = [f"{key}_{part}" for key in keys for part in ("mean", "sd")]
    table: list[list[object]] = [["setting", *varied, "parameters", "seeds", *figures]]
    for entry, row in zip(entries, rows, strict=True):
        table.append([row.title, *(entry.values[key] for key in varied), row.parameters, row.seeds])
        for values in (row.figures.get(key, []) for key in keys):
            table[-1] += [
                round(statistics.mean(values), 4) if values else "",
                round(statistics.stdev(values), 4) if len(values) > 1 else "",
            ]
    return table
