"""Changing the recipe: plugins, freezing, carrying on, and resuming under all of them."""

import shutil
import subprocess
import sys

import jax
import numpy as np
import pytest

import gaitjax as package
from gaitjax import UserError
from gaitjax import config as configs
from gaitjax.common import plugin_code
from gaitjax.common.trees import flatten
from gaitjax.runs import preflight
from gaitjax.training.inputs import training_batches
from gaitjax.training.step import TrainStep
from tests.running import ROOT, gaitjax, logged, results, same_weights, tiny, train, weights
from tests.trees import write

LOSSES = """
import jax.numpy as jnp
SCALE = 1.0

def pull(outputs, labels):
    return SCALE * jnp.square(outputs.embeddings).mean()

triplet = loss = mse = accuracy = pull
"""


def test_frozen_weights_and_statistics_stay_bit_for_bit_and_the_classifier_is_kept(
    origins_run, tmp_path, capsys
):
    flags = [
        f"--config.train.init_from={origins_run}",
        "--config.optimizer.freeze=backbone/encoder,head/classifier",
        "--config.optimizer.name=adamw",
        "--config.optimizer.schedule=cosine",
        "--config.optimizer.warmup_steps=1",
    ]
    train(tmp_path, *flags)
    assert "Left fresh: nothing." in capsys.readouterr().out
    before, after = weights(origins_run), weights(tmp_path)
    kept = {name for name in before if before[name].tobytes() == after[name].tobytes()}
    assert kept == {name for name in before if "backbone/encoder" in name or "classifier" in name}
    with pytest.raises(UserError, match="reshapes the whole of a cosine"):
        train(tmp_path, *flags, "--config.train.steps=6")


def test_a_run_of_plugins_resumes_exactly(walkers, tmp_path):
    flags = [
        "--config.optimizer.freeze=backbone/encoder/stem",
        "--config.optimizer.clip_norm=1",
        "--config.loss.options.ring.weight=0.5",
    ]
    example = ROOT / "examples/own_recipe.py"
    train(tmp_path / "whole", *flags, config=example)
    shutil.copytree(tmp_path / "whole", tmp_path / "cut")
    shutil.rmtree(tmp_path / "cut/checkpoints/4")
    train(tmp_path / "cut", *flags, config=example)
    assert same_weights(weights(tmp_path / "cut", 4), weights(tmp_path / "whole", 4))
    first = logged(tmp_path / "whole")[0]
    assert first["loss"] == pytest.approx(
        first["triplet"] + first["cross_entropy"] + first["mse"] + 0.5 * first["ring"]
    )
    assert (tmp_path / "whole/plugins/own_recipe.py").read_text() == example.read_text()


def test_an_augmentation_and_a_sampler_of_ones_own_decide_the_batch(walkers, tmp_path):
    code = "def first(rng, labels, identities, sequences, skip):\n    return [skip, 1, 40, 41]\n"
    sampler = f"{write(tmp_path / 'own.py', code)}:first"
    changes = {"data.sampler": sampler, "augment.options.blank_frames.probability": 1}
    config = configs.load(
        ROOT / "examples/own_recipe.py", tiny("origins_demo", changes | {"data.options.skip": 80})
    )
    material = preflight.gather(config)
    batch = training_batches(config, material.training, material.architecture)[7]
    assert batch["labels"].tolist() == [2, 0, 1, 1] and batch["silhouettes"].any()
    assert (
        not TrainStep.of(config, material.architecture, "cpu")
        .inputs(batch, jax.random.key(0))
        .silhouettes.any()
    )


def test_a_run_is_carried_on_from_another_as_if_it_had_never_stopped(origins_run, tmp_path):
    early = shutil.copytree(origins_run, tmp_path / "early")
    shutil.rmtree(early / "checkpoints/4")
    train(tmp_path / "on", f"--config.train.init_from={early}", "--config.train.carry_on=True")
    assert [line["step"] for line in logged(tmp_path / "on")] == [3, 4]
    assert same_weights(weights(tmp_path / "on"), weights(origins_run))
    flags = [f"--config.train.init_from={early}", "--config.train.carry_on=True"]
    with pytest.raises(UserError, match=r"model\.origins\.scaled: False then"):
        train(tmp_path / "other", *flags, "--config.model.origins.scaled=True")
    with pytest.raises(UserError, match="lacks them"):
        train(
            tmp_path / "not",
            f"--config.train.init_from={early / 'model.npz'}",
            "--config.train.carry_on=True",
        )


def test_edited_code_neither_resumes_nor_scores_but_an_edited_comment_does(walkers, tmp_path):
    plugin = tmp_path / "model.py"
    source = (ROOT / "examples/own_model.py").read_text()
    train(tmp_path / "run", config=write(plugin, source))
    write(plugin, source.replace("# At inference", "# When embedding") + "\n\ndef unused():\n    pass\n")
    train(tmp_path / "run", config=plugin)
    write(plugin, source.replace("(1 - share)", "(2 - share)"))
    with pytest.raises(UserError, match=r"the code of .*MeanAndMax is not the run's"):
        train(tmp_path / "run", "--config.train.steps=6", config=plugin)
    with pytest.raises(UserError, match="not the code that this model was trained with"):
        train(tmp_path / "run", "--mode=eval", config=plugin)
    package.load(tmp_path / "run", plugin=f"{tmp_path / 'run/plugins/model.py'}:MeanAndMax")


def test_a_constant_or_a_module_that_a_plugin_uses_is_part_of_its_code(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    plugin = write(
        tmp_path / "plugin.py",
        "WEIGHT = 1\nSTEPS = 5\ndef term(*a):\n from own_blocks import pull\n return WEIGHT * pull(*a)\n",
    )
    blocks, digests = write(tmp_path / "own_blocks.py", LOSSES), []
    for file, old, new in (
        (plugin, "", ""),
        (plugin, "= 5", "= 6"),
        (plugin, "= 1", "= 2"),
        (blocks, "1.0", "2.0"),
    ):
        write(file, file.read_text().replace(old, new))
        digests.append(plugin_code.digest(f"{plugin}:term"))
    assert digests[0] == digests[1] and len(set(digests)) == 3


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        *(
            ([f"loss.extra=FILE:{name}"], f"named '{name}'")
            for name in ("triplet", "loss", "mse", "accuracy")
        ),
        (["loss.extra=FILE:pull,FILE:pull"], "named 'pull'"),
        (["loss.extra=FILE:pull", "loss.options.pull.power=2"], "unexpected keyword argument 'power'"),
        (["loss.options.pull.weight=2"], "fits no loss"),
        (["optimizer.freeze=backbone/encode"], "The groups are backbone/encoder"),
        (["optimizer.freeze=backbone,head"], "nothing to train"),
        (["optimizer.rate_factors=head"], "PREFIX:FACTOR"),
        (["optimizer.warmup_steps=4"], "below train.steps"),
        (["optimizer.name=FILE:pull"], "cannot be called"),
        (["data.sampler=FILE:pull"], "cannot be called"),
        (["train.carry_on=True"], "needs train.init_from"),
    ],
)
def test_a_bad_value_gets_one_message_before_anything_is_written(flags, message, walkers, tmp_path):
    file = str(write(tmp_path / "losses.py", LOSSES))
    with pytest.raises(UserError, match=message):
        train(tmp_path / "run", *(f"--config.{flag.replace('FILE', file)}" for flag in flags))
    assert not (tmp_path / "run").exists()


def test_a_model_that_reads_only_poses_drops_out_in_training_alone(walkers, tmp_path):
    example = ROOT / "examples/own_pose_model.py"
    plugin = f"{example}:PoseConvolution"
    config = configs.load(
        example, tiny(example, {"model.options.width": 8, "model.options.dropout": 0.5, "eval.enabled": True})
    )
    model = package.train(config, tmp_path / "run")
    assert results(tmp_path / "run")["run"]["sequences"] == 80
    joints = walkers.reader("test")(0).poses
    batch, expected = model.batch(None, joints), model.embed(joints=joints)
    np.testing.assert_allclose(model.module.apply(model.variables, batch).embeddings[0], expected, atol=1e-5)
    dropped = model.module.apply(model.variables, batch, rngs={"dropout": jax.random.key(0)}).embeddings[0]
    assert np.abs(dropped - expected).max() > 1e-3

    gaitjax("export", tmp_path / "run", "--out", tmp_path / "m.npz", "--plugin", plugin)
    program = jax.export.deserialize((tmp_path / "m.stablehlo").read_bytes())
    np.testing.assert_allclose(program.call(batch.joints)[0], expected, atol=1e-5)


def test_training_from_python_is_the_commands_run(origins_run, tmp_path):
    model = package.train(configs.load("origins_demo", tiny("origins_demo")), tmp_path)
    assert same_weights(flatten(model.variables), weights(origins_run))


def test_loading_a_workdir_leaves_the_callers_logging_and_hooks_alone(origins_run):
    code = """
import logging, sys, absl.logging, gaitjax
state = lambda: (sys.unraisablehook, logging.getLogger("absl").level, logging.getLogger("asyncio").filters[:])
before = state()
gaitjax.load(sys.argv[1])
assert state() == before
"""
    subprocess.run([sys.executable, "-c", code, origins_run], check=True)
