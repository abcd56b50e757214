"""`--mode=eval`: scoring stored weights on the config's dataset."""

import dataclasses
import hashlib
from typing import Any

import jax
import numpy as np
from etils import epath

from gaitjax.workdir import model_file
from gaitjax.runs import preflight
from gaitjax.common import storage
from gaitjax.config import Config
from gaitjax.data.dataset import Dataset
from gaitjax.runs.evaluate import evaluate
from gaitjax.report.tables import results_text
from gaitjax.workdir.model_file import StoredModel
from gaitjax.models.build import variable_shapes
from gaitjax.report import run_report
from gaitjax.runtime import cluster


def evaluate_stored(config: Config, dataset: Dataset, workdir: epath.Path, file: str | None) -> None:
    model = _read_on_leader(file or workdir).with_plugin(model_file.silhouette_model(config.model.to_dict()))
    if not cluster.is_leader():
        zeros = jax.tree.map(
            lambda leaf: np.zeros(leaf.shape, leaf.dtype), variable_shapes(model.architecture)
        )
        model = dataclasses.replace(model, variables=zeros)
    model = dataclasses.replace(model, variables=cluster.leaders_copy(model.variables))
    if config.model.head.free_lunch and model.architecture.model["head"]["name"] == "cosine":
        model.architecture.model["head"]["free_lunch"] = True  # It changes the descriptor, not the weights.
    preflight.require_test_split(dataset, needs_poses=bool(model.architecture.joints))
    if model.alignment != dataset.alignment:
        cluster.say(
            f"note: the model was trained on {model.alignment} alignment, "
            f"and {dataset.name} has {dataset.alignment}."
        )

    folder = _results_folder(workdir, model, dataset, config, not file) if cluster.is_leader() else workdir
    if results := evaluate(model, dataset, config, folder):
        run_report.write([folder], folder / run_report.FILE)
        print(f"{results_text(results)}\nResults: {folder / 'results.json'}")


def _read_on_leader(location: storage.PathLike) -> StoredModel:
    variables = {}

    def read() -> dict:
        model = model_file.read(location)
        variables.update(model.variables)
        return model.description()

    return StoredModel.described(cluster.from_leader(read), variables)


def _results_folder(
    workdir: epath.Path, model: StoredModel, dataset: Dataset, config: Config, own_weights: bool
) -> epath.Path:
    """The workdir, unless its results belong, or will belong, to other weights, data or settings."""

    def settings(config: dict[str, Any]) -> tuple[Any, ...]:
        return config["eval"]["max_frames"], config["model"]["head"]["free_lunch"], config["precision"]

    wanted = settings(config.to_dict() | {"model": model.architecture.model})
    evaluation = model.digest(), dataset.fingerprint, wanted

    def is_free(folder: epath.Path) -> bool:
        if not (folder / "results.json").exists():
            return True
        run = storage.read_json(folder / "results.json")["run"]
        return "weights" in run and evaluation == (
            run["weights"]["digest"],
            run["fingerprint"],
            settings(run["config"]),
        )

    if (workdir / "config.json").exists():
        own_data = model.provenance.get("fingerprint") == dataset.fingerprint
        if own_weights and own_data and settings(storage.read_json(workdir / "config.json")) == wanted:
            return workdir
    elif is_free(workdir):
        return workdir
    if own_weights and is_free(workdir / "eval" / dataset.name):
        return workdir / "eval" / dataset.name
    return workdir / "eval" / f"{dataset.name}-{hashlib.sha256(repr(evaluation).encode()).hexdigest()[:8]}"
