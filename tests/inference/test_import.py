"""PyTorch checkpoints come in whole and give the reference's embeddings."""

import argparse
import re

import numpy as np
import pytest
import torch

import gaitjax as package
from benchmarks.torch_baseline import Baseline, Trainer
from gaitjax import UserError
from gaitjax.common.trees import count_parameters, flatten
from gaitjax.data.inputs import undo_side_cut
from gaitjax.inference import opengait
from gaitjax.workdir import model_file
from tests.golden.cases import CASES, TRAINING_CASES, load_case, relative_error
from tests.running import as_flags, gaitjax, logged, results, tiny, train, weights
from tests.tiny_models import random_model, tiny_config, torch_tensors

PARAMETERS = {
    "deepgaitv2_p3d": 25_492_160,
    "gaitbase": 19_290_304,
    "gaitgl": 3_096_673,
    "gaitmix": 3_841_783,
    "gaitref": 8_401_271,
    "gaitstr": 11_482_839,
}


def import_entries(entries, name, tmp_path):
    tensors = {key: torch.from_numpy(np.array(value)) for key, value in entries.items()}
    torch.save({"model": tensors, "optimizer": {"state": {}}, "iteration": 60_000}, tmp_path / "in.pt")
    config, overrides = CASES[name]
    gaitjax(
        "import",
        tmp_path / "in.pt",
        "--config",
        config,
        *as_flags(overrides),
        "--out",
        tmp_path / "model.npz",
    )
    return tmp_path / "model.npz"


@pytest.mark.parametrize("name", CASES)
def test_golden_embeddings_from_gaitjax_and_from_the_benchmarks_baseline(name, tmp_path):
    case, entries, _ = load_case(name)
    file = import_entries(entries, name, tmp_path)
    model, stored = package.load(file), model_file.read(file)
    assert name not in PARAMETERS or count_parameters(stored.variables) == PARAMETERS[name]
    baseline = Baseline(stored.architecture, stored.variables)
    for index in range(2):
        silhouettes, joints, expected = (
            case.get(f"eval/{index}/{key}") for key in ("silhouettes", "joints", "embedding")
        )
        assert relative_error(model.embed(silhouettes, joints, align=False), expected) < 1e-4
        with torch.no_grad():
            inputs = (
                torch.tensor(silhouettes[None]) / 255,
                None if joints is None else torch.tensor(joints[None]),
            )
            assert relative_error(baseline(*inputs)[0][0], expected) < 1e-4


@pytest.mark.parametrize("name", TRAINING_CASES)
def test_the_benchmarks_baseline_trains_like_the_reference(name):
    case, entries, config = load_case(name)
    stored = opengait.convert(entries, config, {})
    batch = {key: case[f"train/{key}"] for key in ("labels", "joints") if f"train/{key}" in case}
    batch["silhouettes"] = np.stack([undo_side_cut(clip) for clip in case["train/silhouettes"]])
    trainer = Trainer(config, stored.architecture, stored.variables, batch)
    losses = np.array([trainer.step(*trainer.load(batch)) for _ in range(2)])
    # The first triplet loss of `gaitstr` holds rounding noise; test_golden_training.py pins it.
    exact = slice(name == "gaitstr", None)
    np.testing.assert_allclose(losses[0, exact], case["train/losses"][0, exact], rtol=1e-5)
    np.testing.assert_allclose(losses, case["train/losses"][:2], rtol=0.02)


@pytest.mark.parametrize(
    ("name", "key", "value", "message"),
    [
        ("deepgaitv2_p3d_small", "layer2.1.sbn.running_var", None, "missing: layer2.1.sbn.running_var"),
        ("deepgaitv2_p3d_small", "layer9.weight", np.ones(3), "not in the model: layer9.weight"),
        (
            "deepgaitv2_p3d_small",
            "FCs.fc_bin",
            np.ones((16, 32, 64)),
            r"misshapen: FCs.fc_bin \(16, 32, 64\)",
        ),
        ("deepgaitv2_p3d_small", "BNNecks.bn1d.bias", np.full(512, np.nan), "not finite: BNNecks.bn1d.bias"),
        ("gaitstr", "bone_network.A", np.ones((1, 18, 18)), "another graph: bone_network.A"),
        ("gaitstr", "combine_denetwork.rev_model1.A", np.ones((3, 17, 17)), "second name of denetwork.A"),
    ],
)
def test_a_key_that_does_not_fit_is_named(name, key, value, message, tmp_path):
    entries = {key: entry for key, entry in (load_case(name)[1] | {key: value}).items() if entry is not None}
    with pytest.raises(UserError, match=message):
        import_entries(entries, name, tmp_path)
    assert not (tmp_path / "model.npz").exists()


def test_a_checkpoint_that_holds_objects_is_not_unpickled(tmp_path):
    torch.save({"model": {}, "flags": argparse.Namespace()}, tmp_path / "in.pt")
    with pytest.raises(UserError, match="more than tensors"):
        gaitjax("import", tmp_path / "in.pt", "--config=gaitgl_casiab", "--out", tmp_path / "model.npz")


def test_an_imported_model_is_scored_on_a_prepared_dataset(walkers, tmp_path):
    from gaitjax import main

    file = import_entries(load_case("deepgaitv2_p3d_small")[1], "deepgaitv2_p3d_small", tmp_path)
    flags = ["--config=deepgaitv2_gait3d", "--config.data.name=synthetic", "--config.eval.max_frames=8"]
    main.run([*flags, "--mode=eval", f"--model={file}", f"--workdir={tmp_path / 'scored'}"])
    run = results(tmp_path / "scored")["run"]
    assert (run["step"], run["sequences"], run["weights"]["imported"]) == (60_000, 80, "in.pt")


@pytest.mark.parametrize(("name", "solver"), [("deepgaitv2_p3d_small", "SGD"), ("gaitstr", "Adam")])
def test_an_optimisers_state_comes_in_with_each_weight(name, solver, tmp_path):
    """Each gradient is its own weight, so that a moment in the wrong place or layout shows."""
    tensors = {key: torch.from_numpy(np.array(value)) for key, value in load_case(name)[1].items()}
    trained = [
        value for key, value in tensors.items() if not re.search(r"running_|num_batches|\.A$|^combine", key)
    ]
    for value in trained:
        value.grad = value.clone()
    optimizer = getattr(torch.optim, solver)(trained, lr=0, **{"momentum": 0.9} if solver == "SGD" else {})
    optimizer.step()
    torch.save({"model": tensors, "optimizer": optimizer.state_dict(), "iteration": 7}, tmp_path / "in.pt")
    config, overrides = CASES[name]
    gaitjax(
        "import", tmp_path / "in.pt", "--config", config, *as_flags(overrides), "--out", tmp_path / "m.npz"
    )
    stored = model_file.read(tmp_path / "m.npz")
    moment, factor = ("trace", 1) if solver == "SGD" else ("mu", 0.1)
    for key, value in flatten(stored.variables["params"]).items():
        np.testing.assert_allclose(flatten(stored.optimizer[moment])[key], factor * value, rtol=1e-5)
    assert stored.provenance["step"] == 7 and stored.optimizer.get("count", 1) == 1


def test_an_imported_run_goes_on_at_its_step_with_its_momentum(walkers, tmp_path):
    changes = {"data.name": "synthetic"}
    stored = random_model(tiny_config("deepgaitv2_gait3d", changes), classes=4)
    tensors = torch_tensors(stored)
    state = [
        {"momentum_buffer": torch.full_like(value, 1e3)}
        for key, value in tensors.items()
        if "running" not in key
    ]
    optimizer = {"state": dict(enumerate(state)), "param_groups": [{"params": list(range(len(state)))}]}
    torch.save({"model": tensors, "optimizer": optimizer, "iteration": 3}, tmp_path / "in.pt")
    flags = as_flags(tiny("deepgaitv2_gait3d", changes))
    gaitjax("import", tmp_path / "in.pt", "--config=deepgaitv2_gait3d", *flags, "--out", tmp_path / "m.npz")
    start = [f"--config.train.init_from={tmp_path / 'm.npz'}", "--config.train.carry_on=True"]
    train(tmp_path / "run", *flags, *start, config="deepgaitv2_gait3d")
    (line,) = logged(tmp_path / "run")
    assert (line["step"], line["learning_rate"]) == (4, pytest.approx(0.01))
    after = weights(tmp_path / "run")
    # The momentum dwarfs the gradient, so every weight moves by the rate times 0.9 of it.
    for name, value in flatten({"params": stored.variables["params"]}).items():
        np.testing.assert_allclose(value - after[name], 9, atol=0.5)
