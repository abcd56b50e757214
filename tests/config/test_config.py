"""Configs load, and a mistake gets one message before JAX or TFDS is loaded."""

import re
import subprocess
import sys

import pytest

from gaitjax import UserError, config
from gaitjax.config.loading import built_in
from gaitjax.config.overrides import split_overrides
from tests.running import ROOT, gaitjax
from tests.trees import write, write_tree

WITHOUT_HEAVY_IMPORTS = """
import runpy, sys
for name in ("jax", "tensorflow_datasets", "grain", "orbax"):
    sys.modules[name] = None
runpy.run_module(sys.argv.pop(1), run_name="__main__")
"""


def run_light(module, *arguments):
    command = [sys.executable, "-c", WITHOUT_HEAVY_IMPORTS, module, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("name", built_in())
def test_a_config_names_its_command_and_its_score(name):
    text = built_in()[name].read_text()
    assert f"python -m gaitjax.main --config={name}\n" in text and "ublished" in text
    assert config.load(name).to_dict() == config.load(str(built_in()[name])).to_dict()


def test_overrides_in_their_usual_spellings():
    flags = ["--config.seed", "3", "--config.train.remat", "--x", "--config.optimizer.learning_rate=1"]
    flags += [
        "--config.model.encoder.widths=(8, 16,32,64)",
        "--config.model.gaitstr.decoder_inputs=('skeleton',)",
    ]
    overrides, others = split_overrides(flags)
    loaded = config.load("gaitstr_gait3d", overrides)
    assert (loaded.seed, loaded.train.remat, loaded.optimizer.learning_rate, others) == (
        3,
        True,
        1.0,
        ["--x"],
    )
    assert (loaded.model.encoder.widths, loaded.model.gaitstr.decoder_inputs) == (
        (8, 16, 32, 64),
        ("skeleton",),
    )


@pytest.mark.parametrize(("steps", "milestones"), [(600, (200, 400, 500)), (1, (1, 1, 1))])
def test_milestones_scale_with_the_steps(steps, milestones):
    assert config.load("origins_gait3d", {"train.steps": steps}).train.milestones == milestones


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("train.steps", "0"),
        ("train.steps", "1.5"),
        ("augment.flip", "2"),
        ("optimizer.learning_rate", "nan"),
        ("eval.enabled", "maybe"),
        ("model.name", "gaitset"),
        ("model.parts", "5"),
        ("model.origins.heads", "7"),
        ("model.encoder.widths", "8,16"),
        ("data.frames", "20000"),
    ],
)
def test_an_impossible_value_names_its_key(key, value):
    with pytest.raises(UserError, match=key):
        config.load("origins_gait3d", {key: value})


def test_a_typo_in_a_config_file_is_refused(tmp_path):
    text = "from gaitjax import config\ndef get_config():\n    config.defaults().train.step = 3"
    with pytest.raises(UserError, match=r"typo.py.*step"):
        config.load(str(write(tmp_path / "typo.py", text)))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--config=origins_gait3"], "Did you mean origins_gait3d?"),
        (["--config=origins_demo", "--config.train.stepz=3"], "Did you mean train.steps?"),
        (["--config=origins_demo", "--config.data.frames=-1"], "data.frames must be"),
        (["--config=configs/origins_gait3d.py"], "Run: gaitjax prepare gait3d --manual_dir DIR --data_dir /"),
        (["--config=origins_demo"], "only 4 training subjects. Pass --config.data.identities=4"),
    ],
)
def test_a_mistake_is_one_line_and_waits_for_nothing(flags, message, walkers):
    done = run_light("gaitjax.main", *flags)
    assert done.returncode == 2
    assert message in done.stderr and done.stderr.count("\n") == 1


def test_a_pose_model_on_data_without_poses_gets_the_remedy(tmp_path):
    gaitjax(
        "prepare",
        "folder",
        "--name=own",
        f"--manual_dir={write_tree(tmp_path / 'in')}",
        f"--data_dir={tmp_path}",
    )
    done = run_light(
        "gaitjax.main", "--config=gaitstr_demo", "--config.data.name=own", f"--config.data.dir={tmp_path}"
    )
    assert "gaitjax prepare folder --name own --manual_dir DIR --poses DIR" in done.stderr


def test_help_and_scoring_need_neither_jax_nor_tfds():
    assert "prepare" in run_light("gaitjax.cli", "--help").stdout
    scored = run_light(
        "gaitjax.cli", "score", str(ROOT / "tests/golden/protocols/gait3d.npz"), "--protocol=gait3d"
    )
    assert "41.9" in scored.stdout


def test_the_step_and_the_embedder_import_neither_tfds_nor_grain():
    code = "import sys, gaitjax.training.loop, gaitjax.inference.model; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "jax" in loaded and not {"tensorflow", "tensorflow_datasets", "grain", "torch"} & set(loaded)


@pytest.mark.parametrize(("overrides", "milestones"), [({}, (200, 260)), ({"train.steps": 30}, (20, 26))])
def test_steps_lowered_in_a_file_scale_the_milestones_as_on_the_command_line(overrides, milestones, tmp_path):
    text = "from gaitjax.config import load\ndef get_config():\n x = load('origins_demo')\n {}\n return x"
    short = write(tmp_path / "short.py", text.format("x.train.steps = 300"))
    assert config.load(str(short), overrides).train.milestones == milestones
    explicit = write(
        tmp_path / "explicit.py", text.format("x.train.update(steps=900, milestones=(400, 520))")
    )
    assert config.load(str(explicit)).train.milestones == (400, 520)


@pytest.mark.parametrize(
    ("name", "overrides"),
    [
        ("gaitgl_casiab", {"model.parts": 7}),
        ("gaitgl_casiab", {"model.encoder.depths": (2, 2, 2)}),
        ("gaitgl_casiab", {"optimizer.momentum": 0.5}),
        ("origins_gait3d", {"model.gaitstr.bones": False}),
        ("origins_gait3d", {"model.pose.frames": 9}),
        ("origins_gait3d", {"model.options.width": 9}),
        ("origins_gait3d", {"model.encoder.bottleneck_ratio": 0.5}),
        ("origins_gait3d", {"model.origins.timesteps": 4, "model.origins.diffuse": False}),
        ("origins_gait3d", {"train.milestones": (4,), "optimizer.schedule": "cosine"}),
        ("deepgaitv2_gait3d", {"model.origins.heads": 8}),
        ("deepgaitv2_gait3d", {"loss.mse_weight": 2}),
        ("gaitmix_casiab", {"model.gaitstr.adapters": "none"}),
        ("gaitstr_casiab", {"model.gaitstr.msg3d_widths": (6,)}),
    ],
)
def test_a_change_that_would_do_nothing_is_refused(name, overrides):
    with pytest.raises(UserError, match=f"{next(iter(overrides))} would have no effect"):
        config.load(name, overrides)


def test_so_is_one_made_in_a_file_or_in_python():
    changed = config.load("gaitgl_casiab")
    changed.model.parts = 8
    with pytest.raises(UserError, match=r"model\.parts would have no effect"):
        config.load(changed)


@pytest.mark.parametrize("name", ["origins_demo", "gaitstr_demo", "gaitmix_casiab", "origins_grew"])
def test_a_copy_of_a_recipe_loads_and_its_milestones_follow_its_steps(name, tmp_path):
    text = built_in()[name].read_text()
    assert (
        config.load(write(tmp_path / "same.py", text)).train.milestones == config.load(name).train.milestones
    )
    short = write(tmp_path / "short.py", re.sub(r"\(steps=[\d_]+", "(steps=50", text))
    assert config.load(short).train.milestones == config.load(name, {"train.steps": 50}).train.milestones
    write(short, re.sub(r"\(steps=[\d_]+, milestones=\(", "(steps=50, milestones=(99, ", text))
    with pytest.raises(UserError, match="would never fall"):
        config.load(short)
