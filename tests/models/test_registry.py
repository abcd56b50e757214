"""A model is one file, which the registry reads without running it."""

import dataclasses
import shutil
import subprocess
import sys

import pytest

from gaitjax.models import registry
from tests.running import ROOT, logged


def test_the_built_in_models():
    assert list(registry.built_in()) == ["baseline", "gaitgl", "gaitstr", "origins"]


@pytest.mark.parametrize("name", registry.built_in())
def test_what_is_read_from_the_source_is_what_the_class_has(name):
    kind = registry.model_class(name)
    for attribute, default in registry.UNDECLARED.items():
        assert registry.declared(name, attribute) == getattr(kind, attribute, default)
    fields = [field for field in dataclasses.fields(kind) if field.name not in ("name", "parent")]
    defaults = {field.name: field.default for field in fields if field.default is not dataclasses.MISSING}
    assert registry.default_sections().get(name, {}) == defaults | getattr(kind, "branches", {})


@pytest.mark.slow
def test_a_plugins_file_put_among_the_models_is_a_built_in_model(walkers, tmp_path):
    for folder in ("gaitjax", "configs"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copy(ROOT / "examples/own_pose_model.py", tmp_path / "gaitjax/models/pose_convolution.py")
    keys = [
        "model.name=pose_convolution",
        "model.pose_convolution.width=4",
        "data.identities=2",
        "train.steps=2",
    ]
    flags = [
        "--config=gaitstr_demo",
        "--workdir=run",
        *(f"--config.{key}" for key in (*keys, "eval.enabled=False")),
    ]
    subprocess.run([sys.executable, "-m", "gaitjax.main", *flags], cwd=tmp_path, check=True)
    assert logged(tmp_path / "run")[-1]["step"] == 2
