"""Every row of the papers' ablation tables trains, and each switch changes what it should."""

import dataclasses
import functools

import jax
import numpy as np
import pytest
import torch

from benchmarks.torch_baseline import Baseline
from gaitjax.common.trees import flatten
from gaitjax.config import ablations
from gaitjax.data import skeletons
from gaitjax.data.augment import Augmentation
from gaitjax.data.inputs import side_cut
from gaitjax.models import Batch
from gaitjax.models.build import build, initialise
from gaitjax.models.gaitstr import SMOOTHING_WINDOWS, smooth
from gaitjax.models.origins import UnifiedTemplate
from gaitjax.runtime import devices
from gaitjax.training.step import TrainStep
from tests.golden.cases import relative_error
from tests.tiny_models import random_batch, random_model, tiny_config

ROWS = {
    (table.split("_")[0], row): overrides
    for table, rows in ablations.TABLES.items()
    for row, overrides in rows.items()
}
# One stage of silhouette encoder is enough here. 32 channels divide among 32 heads.
SMALLEST = {"model.encoder.depths": (1,), "model.encoder.strides": (2,), "data.frames": 30}
WIDTHS = {"origins": (32,), "gaitstr": (4,)}


def row_config(method, row, **more):
    overrides = (
        SMALLEST
        | {"model.encoder.widths": WIDTHS[method]}
        | ablations.resolved(ROWS[method, row], tiny_config("gaitstr_demo"))
    )
    return tiny_config(f"{method}_demo", overrides | more)


@functools.cache
def jitted_step(method, row, remat):
    """With the loss weights as an argument, so that rows which differ in nothing else compile once."""
    config = row_config(method, row, **{"train.remat": remat})
    stored = random_model(config)
    step = dataclasses.replace(TrainStep.of(config, stored.architecture, "cpu"), augmentation=Augmentation())
    batch = random_batch(stored, frames=config.data.frames // 10)

    @functools.partial(devices.jit, platform="cpu")
    def update(state, batch, weights):
        objective = dataclasses.replace(step.objective, weights=weights)
        return dataclasses.replace(step, objective=objective)(state, batch, 0, 1)

    return stored, functools.partial(update, step.initial_state(stored.variables), batch)


@functools.cache
def one_step(method, row, remat=False):
    """The weights before and after, and the metrics."""
    only_weights = all(key.startswith("loss.") for key in ROWS[method, row])
    stored, update = jitted_step(method, "full" if only_weights else row, remat)
    objective = TrainStep.of(row_config(method, row), stored.architecture, "cpu").objective
    state, metrics = update(objective.weights)
    return flatten(stored.variables["params"]), flatten(jax.device_get(state.params)), jax.device_get(metrics)


def shapes(method, row):
    return {
        name.removeprefix("backbone/"): value.shape
        for name, value in flatten(random_model(row_config(method, row)).variables["params"]).items()
    }


def modules(row, method="gaitstr", depth=0):
    return {
        name.split("/")[depth]
        for name in shapes(method, row)
        if not name.startswith(("head", "silhouette", "encoder"))
    }


@pytest.mark.parametrize(("method", "row"), ROWS)
@pytest.mark.slow
def test_a_row_trains_and_differs_from_the_full_model(method, row):
    before, after, metrics = one_step(method, row)
    assert all(np.isfinite(value) for value in metrics.values())
    decayed_only = [
        name for name in before if np.allclose(after[name], before[name] * (1 - 5e-5), rtol=1e-6, atol=0)
    ]
    assert all(name.endswith("bias") for name in decayed_only)  # Those before a norm.
    assert (metrics["loss"] == one_step(method, "full")[2]["loss"]) == (row == "full")
    config = row_config(method, row)
    weighted = (
        config.loss.triplet_weight * metrics["triplet"]
        + config.loss.cross_entropy_weight * metrics["cross_entropy"]
    )
    assert metrics["loss"] == pytest.approx(weighted + metrics.get("mse", 0), rel=1e-5)
    assert ("mse" in metrics) == (method == "origins" and config.model.origins.diffuse)


def test_origins_switches():
    assert modules("full", "origins", 1) == {"template", "mlp", "generating", "transferring"}
    assert modules("no_transferring", "origins", 1) == {"template", "mlp", "generating"}
    assert modules("no_diffusing", "origins", 1) == {"template", "transferring"}
    assert modules("baseline", "origins") == set()
    for row, heads, timesteps in (("heads_8", 8, 16), ("timesteps_8", 2, 8), ("timesteps_32", 2, 32)):
        stored = random_model(row_config("origins", row))
        module = UnifiedTemplate(**stored.architecture.model["origins"])
        variables = {"params": stored.variables["params"]["backbone"]["unified_template"]}
        apply = jax.jit(functools.partial(module.apply, mutable="intermediates"))
        recorded = apply(variables, np.ones((400, 1, 4, 32)), None, rngs={"noise": jax.random.key(0)})[1][
            "intermediates"
        ]
        assert (recorded["attention"][0].shape[-1], set(recorded["timesteps"][0].tolist())) == (
            heads,
            set(range(timesteps)),
        )


def test_gaitstr_switches():
    joint, bone = {"joint_encoder", "joint_decoder"}, {"bone_encoder", "bone_decoder"}
    expected = {
        "silhouettes": (set(), (4, 4)),
        "gaitmix": ({"joint_encoder"}, (5, 4)),
        "gaitmix_bones": ({"joint_encoder", "bone_encoder"}, (6, 4)),
        "gaitref": (joint, (6, 4)),
        "padding": (joint, (4, 12)),
        "gaitref_bones": (joint | bone, (7, 4)),
        "bone_to_joint": (joint | bone | {"bone_to_joint0"}, (7, 4)),
        "full": (joint | bone | {"bone_to_joint0", "joint_to_bone0"}, (7, 4)),
    }
    assert {
        row: (modules(row), shapes("gaitstr", row)["head/embed/kernel"][:2]) for row in expected
    } == expected
    inputs = {
        "gaitref": 4 + 16 + 2,
        "no_skeleton_feature": 16 + 2,
        "no_silhouette_feature": 4 + 2,
        "no_coordinates": 4 + 16,
    }
    assert {row: shapes("gaitstr", row)["joint_decoder/block0/linear/kernel"][0] for row in inputs} == inputs
    for row, owner in (("msg3d_encoder", "joint_encoder"), ("msg3d_decoder", "joint_decoder")):
        assert {name.split("/")[0] for name in shapes("gaitstr", row) if "MultiScale" in name} == {owner}


@pytest.mark.slow
def test_smoothing():
    joints = np.float32([12, 0, 0, 24]).reshape(1, 4, 1, 1)
    assert smooth(joints, SMOOTHING_WINDOWS["average"]).ravel().tolist() == pytest.approx([8, 4, 8, 16])
    assert smooth(joints, SMOOTHING_WINDOWS["gaussian"]).ravel().tolist() == pytest.approx([9, 3, 6, 18])
    assert (
        len({one_step("gaitstr", row)[2]["loss"].item() for row in ("gaitmix", "average", "gaussian")}) == 3
    )


def test_msg3d_equals_its_form_in_pytorch():
    stored = random_model(row_config("gaitstr", "msg3d_encoder"))
    batch = random_batch(stored)
    silhouettes = np.float32(side_cut(batch["silhouettes"]) / 255)
    ours = jax.jit(build(stored.architecture).apply)(
        stored.variables, Batch(silhouettes, joints=batch["joints"])
    ).embeddings
    with torch.no_grad():
        theirs = Baseline(stored.architecture, stored.variables)(
            torch.tensor(silhouettes), torch.tensor(batch["joints"])
        )[0]
    assert relative_error(ours[:, -2:], theirs[:, -2:].numpy()) < 1e-5


def test_signed_offsets_start_at_zero():
    stored = random_model(row_config("gaitstr", "gaitref"))
    batch = random_batch(stored)
    apply = jax.jit(functools.partial(build(stored.architecture).apply, mutable="intermediates"))
    inputs = Batch(np.float32(side_cut(batch["silhouettes"])), joints=batch["joints"])
    recorded = apply(initialise(stored.architecture, 0), inputs)[1]["intermediates"]["backbone"]
    np.testing.assert_array_equal(recorded["refined_joints"][0], batch["joints"])


def test_the_graphs():
    assert (skeletons.COCO.bone_links().sum() - 18) / 2 == 27
    assert np.argwhere(skeletons.COCO.joint_adjacency()[2]).tolist() == [[0, 1], [0, 2], [1, 3], [2, 4]]
    for adjacency in (skeletons.OPENPOSE.joint_adjacency(), skeletons.OPENPOSE.bone_adjacency()):
        np.testing.assert_allclose(adjacency.sum(axis=(0, 1)), 1)


@pytest.mark.parametrize("method", ["origins", "gaitstr"])
@pytest.mark.slow
def test_rematerialisation_keeps_the_mathematics(method):
    (_, plain, metrics), (_, recomputed, same_metrics) = (
        one_step(method, "full"),
        one_step(method, "full", remat=True),
    )
    assert jax.tree.map(float, same_metrics) == pytest.approx(jax.tree.map(float, metrics), rel=1e-5)
    for name, value in plain.items():
        np.testing.assert_allclose(recomputed[name], value, atol=1e-5)


@pytest.mark.parametrize("row", ["gaitmix", "gaitmix_msg3d"])
def test_the_stride_halves_the_frames_in_any_skeleton_encoder(row):
    stored = random_model(row_config("gaitstr", row))
    batch = random_batch(stored)
    inputs = Batch(np.float32(side_cut(batch["silhouettes"])), joints=batch["joints"])
    apply = functools.partial(build(stored.architecture).apply, capture_intermediates=True)
    (encoded,) = jax.eval_shape(apply, stored.variables, inputs)[1]["intermediates"]["backbone"][
        "joint_encoder"
    ]["__call__"]
    assert (batch["joints"].shape[1], encoded.shape[1]) == (6, 3)
