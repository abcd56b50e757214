"""The losses and the schedule, against their definitions."""

import itertools

import jax
import numpy as np
import pytest

from gaitjax.training import losses


def triplet_by_loops(embeddings, labels, margin):
    per_part = []
    for part in np.float64(embeddings).swapaxes(0, 1):
        hinges = [
            margin + np.linalg.norm(part[a] - part[p]) - np.linalg.norm(part[a] - part[n])
            for a, p, n in itertools.product(range(len(labels)), repeat=3)
            if labels[a] == labels[p] != labels[n]
        ]
        active = [hinge for hinge in hinges if hinge > 0]
        per_part.append(np.mean(active) if active else 0)
    return np.mean(per_part)


@jax.jit
def triplet(embeddings, labels):
    return losses.triplet_loss(losses.pairwise_distances(embeddings), labels, 0.2)[0]


@pytest.mark.parametrize("seed", range(5))
def test_triplet_loss_is_the_mean_active_hinge(seed):
    rng = np.random.default_rng(seed)
    embeddings = (rng.normal(size=(8, 3, 5)) * 0.2 + 10 * seed).astype(np.float32)
    labels = rng.integers(3, size=8)
    assert triplet(embeddings, labels) == pytest.approx(triplet_by_loops(embeddings, labels, 0.2), rel=1e-5)


def test_coinciding_embeddings_have_zero_distance_and_finite_gradients():
    embeddings = np.random.default_rng(0).normal(size=(4, 3, 5)).astype(np.float32).repeat(2, axis=0)
    assert not np.einsum("pii->pi", losses.pairwise_distances(embeddings)).any()
    for batch in (embeddings, np.zeros_like(embeddings)):
        assert np.isfinite(jax.grad(triplet)(batch, np.arange(8) % 2)).all()


def test_no_active_triplet_gives_zero():
    labels = np.arange(8) // 2
    assert triplet(np.float32(np.ones((8, 3, 5)) * labels[:, None, None]), labels) == 0
