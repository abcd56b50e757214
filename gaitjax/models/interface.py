"""What the rest of gaitjax knows of any model. docs/extending.md describes what a model may declare."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    import numpy as np
    from jax import Array


class Batch(NamedTuple):
    """A modality that the model does not read is None."""

    silhouettes: Any  # [n, S, H, W] in 0..1. Its dtype is the one that encoders compute in.
    lengths: Array | None = None  # [n] real frames in each row; None when no row is padded.
    joints: Any = None  # float32 [n, T, V, 2]


class Features(NamedTuple):
    parts: Array  # float32 [n, P, C]
    losses: Mapping[str, Array] = {}  # The model's own terms, added to the training loss.


class Outputs(NamedTuple):
    embeddings: Array  # [n, P, dim]
    logits: Array  # [n, P, classes]
    losses: Mapping[str, Array]


class Plot(NamedTuple):
    """How the report draws a value that the model sows into `intermediates`.

    `attention` is [n, S, parts, heads] and sums to one over the frames. `gates` has that shape, with values
    from 0 to 1. `skeleton` is [n, T, V, 2], in the coordinates of the batch's joints.
    """

    kind: Literal["attention", "gates", "skeleton"]
    title: str


class TorchForm(NamedTuple):
    """How a module's weights are named in the PyTorch checkpoints of its reference code."""

    rules: Sequence[tuple[str, str]]  # Substitutions that, applied in order, turn our names into theirs.
    constants: Mapping[str, np.ndarray] = {}  # Entries that we compute instead of storing.
    aliases: Mapping[str, str] = {}  # Prefixes under which a checkpoint repeats other entries.
