"""Origins and GaitSTR gait recognition in JAX and Flax."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from gaitjax.common.errors import UserError
from gaitjax.common.package import VERSION

if TYPE_CHECKING:
    from gaitjax.config import Config
    from gaitjax.inference.model import Model

__all__ = ["UserError", "load", "train"]
__version__ = VERSION

# The functions import late, so that `import gaitjax` does not wait for JAX.


def load(
    path: str | os.PathLike[str],
    *,
    step: int | None = None,
    plugin: str | None = None,
    precision: str = "auto",
) -> Model:
    """Open a `model.npz`, or a checkpoint of a workdir.

    Args:
        path: A local or `gs://` path.
        step: The checkpoint's step. The default is the newest.
        plugin: `FILE.py:NAME`, for a model defined outside the package. A model file never runs code by
            itself.
        precision: `float32`, `bfloat16`, or `auto` for bfloat16 on accelerators only.
    """
    from gaitjax.inference.model import Model
    from gaitjax.runs.stored import open_model

    return Model(open_model(path, step).with_plugin(plugin), precision)


def train(config: Config | str | os.PathLike[str], workdir: str | os.PathLike[str] | None = None) -> Model:
    """Do what `python -m gaitjax.main` does, and return the model of the last step.

    A signal saves the run and raises KeyboardInterrupt. The same call then goes on from there.

    Args:
        config: A config, a config file, or the name of a built-in config.
        workdir: A local or `gs://` folder. The default is `runs/CONFIG`.
    """
    from gaitjax.common import storage
    from gaitjax.config import load as load_config
    from gaitjax.inference.model import Model
    from gaitjax.runs import preflight
    from gaitjax.runs.train import Run

    checked = load_config(config)
    model = Run(checked, preflight.gather(checked), storage.path(workdir or f"runs/{checked.name}"))()
    if model is None:
        raise KeyboardInterrupt
    return Model(model, checked.precision)
