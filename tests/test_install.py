"""The wheel and an install from git work from an empty folder."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.running import ROOT, as_flags, logged, tiny

PIP = [sys.executable, "-m", "pip", "--quiet"]
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index"]


@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.slow
def test_the_demo_runs_from_an_install(source, origins_run, tmp_path):
    clone, site, empty = tmp_path / "clone", tmp_path / "site", tmp_path / "empty"
    shutil.copytree(ROOT, clone, ignore=shutil.ignore_patterns(".*", "tests", "__pycache__"))
    if source == "wheel":
        subprocess.run([*PIP, "wheel", *OFFLINE, f"--wheel-dir={tmp_path}", clone], check=True)
        (requirement,) = tmp_path.glob("*.whl")
        top = {name.partition("/")[0] for name in zipfile.ZipFile(requirement).namelist()}
        assert {name for name in top if not name.endswith(".dist-info")} == {"gaitjax"}
    else:
        git = ["git", "-C", clone, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        for command in (["init", "--quiet"], ["add", "."], ["commit", "--quiet", "--message=test"]):
            subprocess.run([*git, *command], check=True)
        requirement = f"git+{clone.as_uri()}"
    subprocess.run([*PIP, "install", *OFFLINE, f"--target={site}", requirement], check=True)
    shutil.rmtree(clone)
    empty.mkdir()

    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(site)}
        return subprocess.check_output([sys.executable, *arguments], cwd=empty, env=environment, text=True)

    found = python("-c", "from gaitjax.config import loading; print(loading.find('gaitbase_grew'))")
    assert found.startswith(str(site))
    assert "prepare" in python(site / "bin/gaitjax", "--help")
    python("-m", "gaitjax.main", "--config=origins_demo", *as_flags(tiny("origins_demo")))
    assert logged(empty / "runs/origins_demo")[0]["loss"] == logged(origins_run)[0]["loss"]
