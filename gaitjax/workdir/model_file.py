"""`model.npz`: a model's weights with a description of everything needed to run them."""

import dataclasses
import hashlib
import json
from typing import Any

import numpy as np

from gaitjax.common import plugin_code, plugins, storage
from gaitjax.common.errors import UserError, some
from gaitjax.common.trees import Variables, flatten, nest
from gaitjax.config.defaults import restore
from gaitjax.data import sketches
from gaitjax.data.inputs import Inputs
from gaitjax.models.architecture import Architecture
from gaitjax.workdir import migrations

FORMAT_VERSION = 2


def _no_walks() -> np.ndarray:
    return np.zeros((0, sketches.SIZE), np.uint32)


@dataclasses.dataclass(frozen=True)
class StoredModel:
    architecture: Architecture
    variables: Variables
    alignment: str  # How training aligned raw masks: "bicubic" or "area".
    provenance: dict[str, Any]  # Where the weights came from.
    # The sketches of the walks that it was trained on. Imported and older models have none.
    trained_walks: np.ndarray = dataclasses.field(default_factory=_no_walks)
    optimizer: dict[str, Any] = dataclasses.field(default_factory=dict)  # For carrying its training on.

    @classmethod
    def described(cls, description: dict[str, Any], arrays: dict[str, Any]) -> "StoredModel":
        """`arrays` has the variables' collections, and may have `trained_walks` and `optimizer`."""
        model = restore({"model": description["model"]}).model.to_dict()
        architecture = Architecture(model, description["classes"], Inputs.described(description))
        others = {name: arrays[name] for name in ("trained_walks", "optimizer") if name in arrays}
        variables = {name: value for name, value in arrays.items() if name not in others}
        return cls(architecture, variables, description["alignment"], description["provenance"], **others)

    def description(self) -> dict[str, Any]:
        return {
            "model": self.architecture.model,
            "classes": self.architecture.classes,
            **self.architecture.inputs.description(),
            "alignment": self.alignment,
            "provenance": self.provenance,
        }

    def arrays(self) -> dict[str, Any]:
        others: dict[str, Any] = {"trained_walks": self.trained_walks, "optimizer": self.optimizer}
        return self.variables | {name: value for name, value in others.items() if len(value)}

    @property
    def datasets(self) -> list[str]:
        """The names of all the data that it was trained on, through fine-tuning too."""
        return self.provenance.get("datasets") or [*filter(None, [self.provenance.get("dataset")])]

    @property
    def knows_its_walks(self) -> bool:
        return self.provenance.get("walks_recorded", False)

    def was_trained_on(self, walks: np.ndarray) -> np.ndarray:
        """Sketches [N, SIZE] -> bool [N]."""
        return np.isin(np.arange(len(walks)), sketches.same_walks(walks, self.trained_walks)[:, 0])

    def digest(self) -> str:
        """Tells these weights from any others."""
        digest = hashlib.sha256()
        for _, value in sorted(flatten(self.variables).items()):
            digest.update(np.ascontiguousarray(value).data)
        return digest.hexdigest()[:16]

    def with_plugin(self, plugin: str | None) -> "StoredModel":
        """Point a model defined outside the package at code that the caller, not the file, names."""
        needed = plugins.references(self.architecture.model)
        if not needed:
            return self
        given = [name for name in (plugin or "").replace(".py:", "\0").split(",") if "\0" in name]
        if len(given) != len(needed):
            raise UserError(
                f"This model was defined in {some(needed)}, and a model file never runs code by itself. Name "
                "that code with --plugin FILE.py:NAME, with plugin= in Python, "
                "or in the config to evaluate it."
            )
        code = {old: new.replace("\0", ".py:") for old, new in zip(needed, given, strict=True)}
        for reference in code.values() if "plugins" in self.provenance else ():
            if plugin_code.digest(reference) not in self.provenance["plugins"]:
                raise UserError(
                    f"{reference} is not the code that this model was trained with. The run's workdir keeps "
                    "that code in plugins/. To train these weights under new code, use train.init_from."
                )
        model = plugins.replaced(self.architecture.model, code.__getitem__)
        return dataclasses.replace(self, architecture=dataclasses.replace(self.architecture, model=model))


def write(location: storage.PathLike, model: StoredModel) -> None:
    metadata = json.dumps({"format_version": FORMAT_VERSION, **model.description()}, sort_keys=True)
    storage.write_arrays(
        location, {"metadata": np.array(metadata), **dict(sorted(flatten(model.arrays()).items()))}
    )


def read(location: storage.PathLike) -> StoredModel:
    path = storage.path(location)
    if path.suffix in (".pt", ".pth"):
        raise UserError(f"{location} is a PyTorch checkpoint. Convert it with `gaitjax import` first.")
    arrays = storage.read_arrays(path)
    if "metadata" not in arrays:
        raise UserError(
            f"{location} is not a gaitjax model. `gaitjax export` and `gaitjax import` write those."
        )
    description = json.loads(str(arrays.pop("metadata")))
    storage.require_version(description.get("format_version"), FORMAT_VERSION, location)
    return StoredModel.described(migrations.model(description, description["format_version"]), nest(arrays))
