"""What the trainer and the embedder know of any model."""

from collections.abc import Mapping
from typing import NamedTuple

import flax.linen as nn
from jax import Array


class Batch(NamedTuple):
    silhouettes: Array  # [n, S, 64, 44] in 0..1. Its dtype is the one that encoders compute in.
    lengths: Array | None = None  # [n] real frames in each row; None when no row is padded.
    joints: Array | None = None  # float32 [n, T, V, 2]


class Features(NamedTuple):
    parts: Array  # float32 [n, P, C]
    losses: Mapping[str, Array] = {}  # The backbone's own terms, added to the training loss.


class Outputs(NamedTuple):
    embeddings: Array  # [n, P, dim]
    logits: Array  # [n, P, classes]
    losses: Mapping[str, Array]


class Recognizer(nn.Module):
    """A backbone under a head. It trains when applied with `mutable="batch_stats"` and a `noise` key."""

    backbone: nn.Module
    head: nn.Module

    def __call__(self, batch: Batch) -> Outputs:
        features = self.backbone(batch)
        embeddings, logits = self.head(features.parts)
        return Outputs(embeddings, logits, features.losses)
