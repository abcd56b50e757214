"""Configs load, and a mistake gets one message before JAX or TFDS is loaded."""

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
