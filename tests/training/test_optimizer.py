"""The optimisers and schedules against PyTorch's, and their stored form."""

import jax
import numpy as np
import pytest
import torch

from gaitjax import config as configs
from gaitjax.common.trees import flatten
from gaitjax.training.optimizer import Optimizer, from_stored, learning_rate, to_stored

TORCH = {
    "sgd": lambda groups: torch.optim.SGD(groups, momentum=0.9, weight_decay=0.1),
    "adam": lambda groups: torch.optim.Adam(groups, weight_decay=0.1),
    "adamw": lambda groups: torch.optim.AdamW(groups, weight_decay=0.1),
}


def config(**changes):
    overrides = {f"optimizer.{key}": value for key, value in changes.items()}
    return configs.load("origins_demo", {"train.steps": 6, **overrides})


@pytest.mark.parametrize("name", TORCH)
def test_clipping_groups_and_decay_are_pytorchs_and_the_state_survives_storage(name):
    rng = np.random.default_rng(0)
    options = {
        "weight_decay": 0.1,
        "clip_norm": 1.5,
        "rate_factors": ("a:0.5", "a/b:0.1"),
        "schedule": "cosine",
    }
    optimizer = Optimizer.of(config(name=name, **options))
    params = {"a": {"b": np.float32([1, 2]), "bb": np.float32([3])}, "c": np.float32([-1, 1])}
    tensors = [torch.tensor(value, requires_grad=True) for value in flatten(params).values()]
    theirs = TORCH[name](
        [
            {"params": [tensor], "lr": 0.1 * factor}
            for tensor, factor in zip(tensors, (0.1, 0.5, 1), strict=True)
        ]
    )
    schedule, state = torch.optim.lr_scheduler.CosineAnnealingLR(theirs, 6), optimizer.chain.init(params)
    for step in range(1, 7):
        gradients = jax.tree.map(lambda value: np.float32(rng.normal(size=value.shape)), params)
        params, state = optimizer.update(params, gradients, state, step)
        state = from_stored(optimizer.chain.init(params), to_stored(state))
        for tensor, gradient in zip(tensors, flatten(gradients).values(), strict=True):
            tensor.grad = torch.tensor(gradient)
        torch.nn.utils.clip_grad_norm_(tensors, 1.5)
        theirs.step()
        schedule.step()
    for tensor, value in zip(tensors, flatten(params).values(), strict=True):
        np.testing.assert_allclose(value, tensor.detach(), rtol=1e-4)


def test_the_schedules():
    def rates(loaded):
        return [float(learning_rate(loaded)(taken)) for taken in range(6)]

    assert rates(config(warmup_steps=2)) == pytest.approx([0.05, 0.1, 0.1, 0.1, 0.01, 0.001])
    cosine = [0.05 * (1 + np.cos(np.pi * taken / 4)) for taken in range(4)]
    assert rates(config(warmup_steps=2, schedule="cosine")) == pytest.approx([0.05, 0.1, *cosine])
    twice = configs.load("origins_demo", {"train.milestones": (2, 4, 4)})
    assert rates(twice)[:5] == pytest.approx([0.1, 0.1, 0.01, 0.01, 1e-4])


def test_the_rate_follows_the_steps_number_and_not_the_updates_made():
    optimizer, params = Optimizer.of(config(momentum=0.0, weight_decay=0.0)), {"w": np.float32(0)}
    moved, _ = optimizer.update(params, {"w": np.float32(1)}, optimizer.chain.init(params), 5)
    assert moved["w"] == pytest.approx(-0.01)
