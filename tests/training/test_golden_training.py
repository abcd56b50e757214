"""Losses, gradients and updates equal the reference implementations'."""

import dataclasses
import functools
import json

import jax
import numpy as np
import pytest
import torch

from benchmarks import torch_baseline
from gaitjax.common.trees import flatten
from gaitjax.inference import opengait
from gaitjax.models import Batch
from gaitjax.runtime import devices
from gaitjax.training.step import State, TrainStep
from tests.golden.cases import TRAINING_CASES, load_case
from tests.training.test_losses import triplet_by_loops


def set_up(name, dtype):
    case, entries, config = load_case(name)
    stored = opengait.convert(entries, config, {})
    step = dataclasses.replace(
        TrainStep.of(config, stored.architecture, "cpu"),
        augmentation=lambda key, clips: clips.astype(dtype) / 255,
        dtype=dtype,
    )
    batch = {
        key: case[f"train/{key}"] for key in ("silhouettes", "labels", "joints") if f"train/{key}" in case
    }

    @functools.partial(devices.jit, platform="cpu")
    def update(state):
        gradients, batch_stats, metrics = step.gradients(state, batch, jax.random.key(0))
        params, moments = step.optimizer.update(state.params, gradients, state.optimizer, 1)
        return State(params, batch_stats, moments), gradients, (metrics["triplet"], metrics["cross_entropy"])

    return case, stored, step, batch, update, step.initial_state(jax.tree.map(dtype, stored.variables))


@pytest.mark.parametrize("name", TRAINING_CASES)
def test_the_first_update_matches_the_reference(name):
    case, stored, step, batch, update, state = set_up(name, np.float32)
    keys = opengait.torch_keys(stored.architecture, flatten(stored.variables))

    def norms(variables):
        return {keys[name]: np.linalg.norm(np.float64(value)) for name, value in flatten(variables).items()}

    state, gradients, losses = update(state)
    np.testing.assert_allclose(losses, _first_losses(name, case, step, stored, batch), rtol=1e-5)

    expected, actual = json.loads(str(case["train/gradient_norms"])), norms({"params": gradients})
    assert actual.keys() == expected.keys()
    cancelled = {key for key, norm in expected.items() if norm < 1e-9}  # Biases before a BatchNorm.
    assert all(key.endswith("bias") for key in cancelled)
    for key in expected.keys() - cancelled:
        assert actual[key] == pytest.approx(expected[key], rel=0.01), key

    expected = json.loads(str(case["train/norms_after_one_step"]))
    for key, norm in norms({"params": state.params, "batch_stats": state.batch_stats}).items():
        assert norm == pytest.approx(expected[key], rel=1e-4), key


@pytest.mark.parametrize("name", TRAINING_CASES)
@pytest.mark.slow
def test_three_updates_match_in_float64(name):
    """In float32 one flipped ReLU or max moves a later loss by percents, in PyTorch too."""
    with jax.enable_x64():
        case, *_, update, state = set_up(name, np.float64)
        for row in case["train/losses"]:
            state, _, losses = update(state)
            # The golden tolerance is 2%. Only `gaitstr` holds enough of the reference's rounding to need it.
            np.testing.assert_allclose(losses, row, rtol=0.02 if name == "gaitstr" else 1e-4)


def _first_losses(name, case, step, stored, batch):
    """The golden losses, but for one that holds the reference's own rounding.

    The reference takes distances in float32 and leaves an item's distance to itself at about 1e-3, where ours
    is zero. In the `gaitstr` case, whose samples often nearly coincide, that adds 0.025% to the triplet
    loss. So our embeddings must give the golden value by the reference's arithmetic, and our loss must be the
    exact loss of those embeddings.
    """
    triplet, cross_entropy = case["train/losses"][0]
    if name != "gaitstr":
        return triplet, cross_entropy
    with jax.enable_x64():
        inputs = Batch(case["train/silhouettes"] / 255, joints=np.float64(batch["joints"]))
        forward = devices.jit(
            lambda variables, inputs: step.model.apply(variables, inputs, mutable="batch_stats")[0], "cpu"
        )
        embeddings = np.array(forward(jax.tree.map(np.float64, stored.variables), inputs).embeddings)
    as_reference = torch_baseline.triplet_loss(
        torch.tensor(embeddings), torch.tensor(batch["labels"]), margin=0.2
    )
    assert as_reference.item() == pytest.approx(triplet, rel=1e-5)
    return triplet_by_loops(embeddings, batch["labels"], margin=0.2), cross_entropy
