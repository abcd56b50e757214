"""Opening a model, whether it is a file or a workdir's checkpoint."""

import dataclasses
from collections.abc import Callable

import jax
import numpy as np

from gaitjax.common import storage
from gaitjax.common.errors import UserError
from gaitjax.models.build import variable_shapes
from gaitjax.runtime import cluster
from gaitjax.workdir import model_file
from gaitjax.workdir.model_file import StoredModel


def open_model(location: storage.PathLike, step: int | None = None) -> StoredModel:
    """A `model.npz`, or a workdir's checkpoint: the newest unless `step` names one."""
    path = storage.path(location)
    if not path.exists():
        raise UserError(f"{location} does not exist. Give a model.npz or a workdir.")
    if not path.is_dir():
        if step is not None:
            raise UserError(f"{location} holds one set of weights. To choose a step, give the workdir.")
        return model_file.read(path)

    from gaitjax.workdir.checkpoints import Checkpoints  # Orbax is slow to import.

    checkpoints = Checkpoints(path)
    checkpoint = checkpoints.load(step) if step is not None and checkpoints.steps() else checkpoints.newest()
    if checkpoint is None:
        raise UserError(f"{location} has no checkpoints. Give the workdir of a run, or a model.npz.")
    return checkpoint.model


def shared_from_leader(read: Callable[[], StoredModel]) -> StoredModel:
    """The leader reads a model, and every process gets its description and its weights."""
    model = cluster.on_leader(read)
    description = cluster.from_leader(lambda: model and model.description())
    if model is None:
        shapes = variable_shapes(StoredModel.described(description, {}).architecture)
        zeros = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), shapes)
        model = StoredModel.described(description, zeros)
    return dataclasses.replace(model, variables=cluster.leaders_copy(model.variables))
