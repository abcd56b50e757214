"""`model.npz`: a model's weights with a description of everything needed to run them."""

import dataclasses
import hashlib
import json
from typing import Any

import numpy as np

from gaitjax.common import plugins, storage
from gaitjax.common.errors import UserError
from gaitjax.common.trees import Variables, flatten, nest
from gaitjax.config.loading import restore
from gaitjax.models.architecture import Architecture

FORMAT_VERSION = 1


@dataclasses.dataclass(frozen=True)
class StoredModel:
    architecture: Architecture
    variables: Variables
    alignment: str  # How training aligned raw masks: "bicubic" or "area".
    provenance: dict[str, Any]  # Where the weights came from.

    @classmethod
    def described(cls, description: dict[str, Any], variables: Variables) -> "StoredModel":
        model = restore({"model": description["model"]}).model.to_dict()
        architecture = Architecture(model, description["classes"], description["joints"])
        return cls(architecture, variables, description["alignment"], description["provenance"])

    def description(self) -> dict[str, Any]:
        return {
            **dataclasses.asdict(self.architecture),
            "alignment": self.alignment,
            "provenance": self.provenance,
        }

    def digest(self) -> str:
        """Tells these weights from any others."""
        digest = hashlib.sha256()
        for _, value in sorted(flatten(self.variables).items()):
            digest.update(np.ascontiguousarray(value).data)
        return digest.hexdigest()[:16]

    def with_plugin(self, plugin: str | None) -> "StoredModel":
        """Point a model defined outside the package at code that the caller, not the file, names."""
        model = self.architecture.model
        name = silhouette_model(model)
        if not plugins.is_reference(name):
            return self
        if plugin is None or not plugins.is_reference(plugin):
            raise UserError(
                f"This model was defined in {name}, and a model file never runs code by itself. "
                "Name that code with --plugin FILE.py:NAME, or plugin= in Python."
            )
        if model["name"] == "gaitstr":
            model = {**model, "gaitstr": {**model["gaitstr"], "silhouette": plugin}}
        else:
            model = {**model, "name": plugin}
        return dataclasses.replace(self, architecture=dataclasses.replace(self.architecture, model=model))


def silhouette_model(model: dict[str, Any]) -> str:
    return model["gaitstr"]["silhouette"] if model["name"] == "gaitstr" else model["name"]


def write(location: storage.PathLike, model: StoredModel) -> None:
    metadata = json.dumps({"format_version": FORMAT_VERSION, **model.description()})
    storage.write_arrays(location, {"metadata": np.array(metadata), **flatten(model.variables)})


def read(location: storage.PathLike, step: int | None = None) -> StoredModel:
    """A `model.npz`, or a workdir's checkpoint: the newest unless `step` names one."""
    path = storage.path(location)
    if not path.exists():
        raise UserError(f"{location} does not exist. Give a model.npz or a workdir.")
    if path.is_dir():
        from gaitjax.workdir.checkpoints import read_model  # Orbax is slow to import.

        return read_model(path, step)
    if step is not None:
        raise UserError(f"{location} holds one set of weights. To choose a step, give the workdir.")
    if path.suffix in (".pt", ".pth"):
        raise UserError(f"{location} is a PyTorch checkpoint. Convert it with `gaitjax import` first.")
    arrays = storage.read_arrays(path)
    if "metadata" not in arrays:
        raise UserError(
            f"{location} is not a gaitjax model. `gaitjax export` and `gaitjax import` write those."
        )
    description = json.loads(str(arrays.pop("metadata")))
    storage.require_version(description.get("format_version"), FORMAT_VERSION, location)
    return StoredModel.described(description, nest(arrays))
