"""Checking a config against its data, and choosing the walks that train, before JAX is loaded."""

import dataclasses
from typing import Any

import numpy as np

from gaitjax.common import plugins
from gaitjax.common.errors import UserError
from gaitjax.config import Config
from gaitjax.config.validation import dataset_names
from gaitjax.data import dataset
from gaitjax.data.dataset import Dataset
from gaitjax.data.names import natural_key
from gaitjax.data.selection import Selection
from gaitjax.evaluation import protocols
from gaitjax.evaluation.exam import Exam
from gaitjax.models import registry
from gaitjax.models.architecture import Architecture


@dataclasses.dataclass(frozen=True)
class Material:
    """What a run learns from and is scored on. The first dataset gives the inputs and the validation."""

    datasets: list[Dataset]
    training: list[Selection]
    validation: Selection | None
    tests: list[Selection]
    architecture: Architecture

    @property
    def fingerprint(self) -> str:
        return ",".join(data.fingerprint for data in self.datasets)


def open_dataset(name: str, data_dir: str) -> Dataset:
    """Synthetic walkers are made on first use."""
    if name in dataset.GENERATED and not (dataset.location_of(name, data_dir) / dataset.INDEX_FILE).exists():
        print(f"Generating the synthetic walkers in {data_dir}", flush=True)
        from gaitjax.data_builders.base import Options
        from gaitjax.runs.prepare import prepare

        print(prepare(name, Options(), data_dir), flush=True)
    return Dataset(name, data_dir)


def open_datasets(config: Config) -> list[Dataset]:
    return [open_dataset(name, config.data.dir) for name in dataset_names(config)]


def gather(config: Config) -> Material:
    datasets, model = open_datasets(config), config.model.to_dict()
    needs_poses = "joints" in registry.modalities(model)
    training = [Selection.usable(data, "train", needs_poses) for data in datasets]
    validation = None
    if held_out := _validation_subjects(config, training[0]):
        validation = training[0].of_subjects(held_out)
        training[0] = training[0].of_subjects(training[0].subjects - held_out)

    classes = sum(len(part.subjects) for part in training)
    if classes < (2 if plugins.is_reference(config.data.sampler) else config.data.identities):
        remedy = (
            f"Pass --config.data.identities={classes} or fewer." if classes > 1 else "Training needs two."
        )
        which = " with poses" * needs_poses + " beside those for validation" * bool(held_out)
        raise UserError(
            f"data.identities is {config.data.identities}, "
            f"but {config.data.name} has only {classes} training "
            f"subjects{which}. {remedy}"
        )
    architecture = Architecture.on(datasets[0].inputs, model, classes)
    for data in datasets:
        require_size(architecture, data)

    tests = [Selection.usable(data, "test", needs_poses) for data in datasets if config.eval.enabled]
    tests = [test for test in tests if test is tests[0] or len(test)]
    for walks in [*filter(None, [validation]), *tests]:
        try:
            Exam(protocol_of(walks, config), walks.labels, np.zeros(0), np.zeros((0, 2), int))
        except UserError as error:
            if walks is validation:
                raise UserError(f"The validation subjects cannot be scored. {error}") from None
            raise UserError(
                f"{error} To train without evaluating, pass --config.eval.enabled=False."
            ) from None
    return Material(datasets, training, validation, tests, architecture)


def protocol_of(walks: Selection, config: Config) -> dict[str, Any]:
    description = walks.dataset.protocol | {"scoring": config.eval.scoring}
    return description if walks.split == "test" else protocols.for_validation(description, walks.labels)


def require_size(architecture: Architecture, data: Dataset) -> None:
    if architecture.reads_silhouettes and architecture.inputs.size != data.inputs.size:
        raise UserError(
            f"The model reads frames {architecture.inputs.size} pixels high, but those of {data.name} are "
            f"{data.inputs.size}."
        )


def _validation_subjects(config: Config, training: Selection) -> set[str]:
    """The partition's, or else the last in natural order, so that every seed holds out the same people."""
    count, listed = config.data.validation_subjects, set(training.dataset.validation)
    if listed and count not in (0, len(listed)):
        raise UserError(
            f"{training.dataset.name} has a VAL_SET of {len(listed)} subjects, which is always held out. "
            "Leave data.validation_subjects at 0."
        )
    if count >= len(training.subjects) > 0:
        raise UserError(
            f"data.validation_subjects is {count}, but {training.dataset.name} has only "
            f"{len(training.subjects)} training subjects."
        )
    return listed or set(sorted(training.subjects, key=natural_key)[len(training.subjects) - count :])
