"""The examples that a report shows, kept so that it can be rebuilt without the model or the data."""

import dataclasses
import json
from typing import Any

import numpy as np
from etils import epath

from gaitjax.common import storage
from gaitjax.common.trees import flatten, nest
from gaitjax.data.walk import Labels
from gaitjax.models import Plot
from gaitjax.workdir import files


@dataclasses.dataclass
class Miss:
    """One of the worst probes, and then its nearest gallery walks."""

    rank: int  # Of its true match.
    labels: list[Labels]
    distances: list[float]  # From the probe to each of the others.
    portraits: np.ndarray  # uint8 [walks, H, 2 W]: the middle frame beside the mean one.


@dataclasses.dataclass
class Example:
    """One walk, with what the model made of it.

    `arrays` has uint8 `silhouettes` [S, H, W], and a value for each of the model's plots. For a model that
    reads poses it has the clip `joints` [T, V, 2], and `joint_silhouettes` [T, H, W] to go with its
    frames, which older runs lack. Synthetic data may add `spoilt`, bool [S].
    """

    labels: Labels
    arrays: dict[str, np.ndarray]


@dataclasses.dataclass
class Evidence:
    misses: list[Miss] = dataclasses.field(default_factory=list)
    examples: list[Example] = dataclasses.field(default_factory=list)  # Of different subjects.
    plots: dict[str, Plot] = dataclasses.field(default_factory=dict)
    # Each condition's `cmc`, and its `views` and `matrix` if it has them. Only older runs have these here.
    conditions: dict[str, dict[str, Any]] = dataclasses.field(default_factory=dict)


def save(folder: epath.Path, evidence: Evidence) -> None:
    details = {
        "misses": [
            {"rank": miss.rank, "labels": miss.labels, "distances": miss.distances}
            for miss in evidence.misses
        ],
        "examples": [example.labels for example in evidence.examples],
        "plots": evidence.plots,
    }
    arrays = {f"miss{index}": miss.portraits for index, miss in enumerate(evidence.misses)}
    arrays |= flatten({f"example{index}": example.arrays for index, example in enumerate(evidence.examples)})
    storage.write_arrays(folder / files.EVIDENCE, {"details": np.array(json.dumps(details)), **arrays})


def load(folder: epath.Path) -> Evidence:
    if not (folder / files.EVIDENCE).exists():
        return Evidence()
    arrays = nest(storage.read_arrays(folder / files.EVIDENCE))
    details = json.loads(str(arrays.pop("details")))
    misses = [
        Miss(
            miss["rank"],
            [Labels(*item) for item in miss["labels"]],
            miss["distances"],
            arrays.pop(f"miss{index}"),
        )
        for index, miss in enumerate(details["misses"])
    ]
    if "example" in details:
        return _first_format(details, arrays, misses)
    examples = [
        Example(Labels(*labels), arrays[f"example{index}"])
        for index, labels in enumerate(details["examples"])
    ]
    return Evidence(misses, examples, {key: Plot(*plot) for key, plot in details["plots"].items()})


def load_batch(folder: epath.Path) -> np.ndarray:
    """uint8 [clips, frames, H, W] of an augmented batch, or nothing."""
    return (
        storage.read_arrays(folder / files.BATCH)["batch"] if (folder / files.BATCH).exists() else np.zeros(0)
    )


def _first_format(details: dict[str, Any], arrays: dict[str, np.ndarray], misses: list[Miss]) -> Evidence:
    """Version 0.1 kept one example, and the curves that are now in `results.json`."""
    plots = {
        "attention": Plot("attention", "Attention over the frames"),
        "gates": Plot("gates", "Generation gates"),
        "refined_joints": Plot("skeleton", "Raw and refined skeletons"),
    }
    conditions = {name: {"cmc": curve} for name, curve in details["curves"].items()}
    for name, matrix in details["matrices"].items():
        conditions[name] |= {"views": matrix["views"], "matrix": matrix["rank1"]}
    example = Example(Labels(*details["example"]), arrays)
    return Evidence(
        misses, [example], {key: plot for key, plot in plots.items() if key in arrays}, conditions
    )
