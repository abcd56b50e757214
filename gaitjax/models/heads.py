"""Recognition heads: part features [n, P, C] -> embeddings [n, P, dim] and logits [n, P, classes]."""

from typing import ClassVar

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jax import Array

from gaitjax.layers.linear import PartLinear, exact_einsum, per_part_init
from gaitjax.layers.maxima import at_least
from gaitjax.layers.norm import BatchNorm
from gaitjax.models.interface import TorchForm


def unit(x: Array, axis: int) -> Array:
    """x / max(‖x‖, 1e-12), with a finite gradient at zero."""
    return x / jnp.sqrt(at_least(jnp.square(x).sum(axis, keepdims=True), 1e-24))


class CosineHead(nn.Module):
    """SeparateFCs and SeparateBNNecks. The embedding is taken before the neck, and logits are cosines."""

    dim: int
    classes: int

    torch_form: ClassVar = TorchForm(
        [
            ("head/embed/weight", "FCs.fc_bin"),
            ("head/classifier", "BNNecks.fc_bin"),
            ("head/norm", "BNNecks.bn1d"),
        ]
    )

    @nn.compact
    def __call__(self, parts: Array) -> tuple[Array, Array]:
        embeddings = PartLinear(self.dim, name="embed")(parts)
        direction = unit(BatchNorm(feature_axes=2, name="norm")(embeddings), axis=-1)
        classifier = self.param("classifier", per_part_init, (parts.shape[1], self.dim, self.classes))
        logits = exact_einsum("npd,pdk->npk", direction, unit(classifier, axis=1))
        if self.has_variable("free_lunch", "basis"):
            embeddings = exact_einsum("npd,pde->npe", direction, self.get_variable("free_lunch", "basis"))
        return embeddings, logits


def free_lunch_basis(classifier: np.ndarray) -> np.ndarray:
    """[P, dim, classes] -> [P, dim, dim]: the square root of W·Wᵀ, for unit class weights W.

    Free Lunch describes a walk by its logits. This projection gives the same distances with `dim`
    numbers per part instead of one per class.
    """
    roots = []
    for weights in classifier:
        weights = weights / np.maximum(np.linalg.norm(weights.astype(np.float64), axis=0), 1e-12)
        values, vectors = np.linalg.eigh(weights @ weights.T)
        roots.append(vectors * np.sqrt(np.maximum(values, 0)) @ vectors.T)
    return np.stack(roots).astype(np.float32)


class LinearHead(nn.Module):
    """GaitGL's head. The embedding is taken after one norm that all parts share."""

    dim: int
    classes: int

    torch_form: ClassVar = TorchForm(
        [("head/embed/weight", "Head0.fc_bin"), ("head/classifier", "Head1.fc_bin"), ("head/norm", "Bn")]
    )

    @nn.compact
    def __call__(self, parts: Array) -> tuple[Array, Array]:
        embeddings = BatchNorm(name="norm")(PartLinear(self.dim, name="embed")(parts))
        classifier = self.param("classifier", per_part_init, (parts.shape[1], self.dim, self.classes))
        return embeddings, exact_einsum("npd,pdk->npk", embeddings, classifier)


HEADS: dict[str, type[CosineHead | LinearHead]] = {"cosine": CosineHead, "linear": LinearHead}
