"""The triplet and cross-entropy losses, each a mean over parts."""

import jax.numpy as jnp
import optax
from jax import Array

from gaitjax.layers.linear import exact_einsum


def pairwise_distances(embeddings: Array) -> Array:
    """[n, P, dim] -> Euclidean [P, n, n], with zero value and gradient between an item and itself."""
    centred = embeddings - embeddings.mean(axis=0)  # The same distances, with less cancellation.
    norms = jnp.square(centred).sum(axis=-1).T
    squared = norms[:, :, None] + norms[:, None, :] - 2 * exact_einsum("apd,bpd->pab", centred, centred)
    together = (squared <= 0) | jnp.eye(len(embeddings), dtype=bool)
    return jnp.where(together, 0, jnp.sqrt(jnp.where(together, 1, squared)))


def triplet_loss(distances: Array, labels: Array, margin: float) -> tuple[Array, Array]:
    """The mean hinge of the triplets that violate the margin, and their share of all triplets.

    As in OpenGait, the anchor counts as its own positive.
    """
    same = labels[:, None] == labels[None, :]
    is_triplet = same[:, :, None] & ~same[:, None, :]  # [anchor, positive, negative]
    hinges = margin + distances[:, :, :, None] - distances[:, :, None, :]
    active = is_triplet & ~(hinges <= 0)  # A NaN stays visible.
    count = active.sum(axis=(1, 2, 3), dtype=distances.dtype)
    loss = jnp.where(active, hinges, 0).sum(axis=(1, 2, 3)) / (count + 1e-9)
    return loss.mean(), count.mean() / jnp.maximum(is_triplet.sum(), 1)


def cross_entropy_loss(logits: Array, labels: Array, scale: float, smoothing: float) -> Array:
    """logits [n, P, classes], labels [n]."""
    one_hot = (labels[:, None, None] == jnp.arange(logits.shape[-1])).astype(logits.dtype)
    return optax.softmax_cross_entropy(scale * logits, optax.smooth_labels(one_hot, smoothing)).mean()
