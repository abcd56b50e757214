"""Origins and GaitSTR gait recognition in JAX and Flax."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from gaitjax.common.errors import UserError
from gaitjax.common.package import VERSION

if TYPE_CHECKING:
    from gaitjax.inference.model import Model

__all__ = ["UserError", "load"]
__version__ = VERSION


def load(path: str | os.PathLike[str], *, plugin: str | None = None, precision: str = "auto") -> Model:
    """Open a `model.npz`, or the newest checkpoint of a workdir.

    Args:
        path: A local or `gs://` path.
        plugin: `file.py:function`, for a model defined outside the package. A model file never runs
            code by itself.
        precision: `float32`, `bfloat16`, or `auto` for bfloat16 on accelerators only.
    """
    from gaitjax.inference.model import Model
    from gaitjax.workdir import model_file  # Imported late, so that `import gaitjax` does not wait for JAX.

    return Model(model_file.read(path), plugin=plugin, precision=precision)
