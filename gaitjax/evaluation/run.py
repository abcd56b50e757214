"""`--mode=eval`: scoring stored weights on the config's dataset."""

import dataclasses
import hashlib
import json

import jax
import numpy as np
from etils import epath

from gaitjax import model_file, preflight, storage
from gaitjax.config import Config
from gaitjax.data.dataset import Dataset
from gaitjax.evaluation.evaluate import evaluate
from gaitjax.evaluation.tables import results_text
from gaitjax.model_file import StoredModel
from gaitjax.models.build import variable_shapes
from gaitjax.report import run_report
from gaitjax.training import cluster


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

    folder = (
        _results_folder(workdir, model, dataset, own_weights=file is None) if cluster.is_leader() else workdir
    )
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
    workdir: epath.Path, model: StoredModel, dataset: Dataset, own_weights: bool
) -> epath.Path:
    """The workdir, unless its results belong, or will belong, to other weights or data."""
    results = workdir / "results.json"
    if (workdir / "config.json").exists():
        fits = own_weights and model.provenance.get("fingerprint") == dataset.fingerprint
    elif results.exists():
        run = storage.read_json(results)["run"]
        fits = (run.get("weights"), run.get("fingerprint")) == (model.provenance, dataset.fingerprint)
    else:
        fits = True
    if fits:
        return workdir
    weights = hashlib.sha256(json.dumps(model.provenance, sort_keys=True).encode()).hexdigest()[:8]
    return workdir / "eval" / (dataset.name if own_weights else f"{dataset.name}-{weights}")
