"""The launchers against stand-in programs, which install the code and really train."""

import json
import os
import shlex
import sys
import sysconfig

import pytest

from gaitjax import UserError
from gaitjax.commands.launch import tpu
from tests.running import ROOT, as_flags, free_port, gaitjax, logged, tiny
from tests.trees import write

AWKWARD = "a b'c\"$(HOME);`x`&$HOME"
TPU = [
    "tpu",
    "--zone=z",
    "--accelerator_type=v5litepod-16",
    "--runtime_version=v2-alpha-tpuv5-lite",
    "--spot",
]
GKE = ["gke", "--accelerator=tpu-v5-lite-podslice", "--topology=4x4"]


@pytest.fixture
def vendor(tmp_path, monkeypatch, buckets, walkers):
    """Returns the calls made so far."""
    for program in ("gcloud", "kubectl", "sbatch", "srun", "scontrol"):
        command = shlex.join([sys.executable, str(ROOT / "tests/stand_ins/vendor.py"), program])
        write(tmp_path / "bin" / program, f'#!/bin/sh\nexec {command} "$@"\n').chmod(0o755)
    # A worker's environment borrows pip and the dependencies from this one, and so needs no network.
    write(
        tmp_path / "bin/python3", f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@" --without-pip\n'
    ).chmod(0o755)
    monkeypatch.setenv(
        "PYTHONPATH",
        os.pathsep.join([os.environ["PYTHONPATH"].split(os.pathsep)[0], sysconfig.get_path("purelib")]),
    )
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    for name in ("PIP_NO_DEPS", "PIP_NO_INDEX", "PIP_IGNORE_INSTALLED", "PIP_DISABLE_PIP_VERSION_CHECK"):
        monkeypatch.setenv(name, "1")
    monkeypatch.setenv("STAND_IN_HOME", str(tmp_path))
    monkeypatch.setenv("STAND_IN_PORT", str(free_port()))
    monkeypatch.setattr(tpu, "POLL_SECONDS", 0)
    monkeypatch.chdir(tmp_path)
    calls = write(tmp_path / "calls.jsonl", "")
    return lambda: [json.loads(line) for line in calls.read_text().splitlines()]


def launch(*flags, config="origins_demo"):
    gaitjax("launch", *flags, f"--config={config}", *as_flags(tiny(config)))


@pytest.mark.slow
def test_a_tpu_slice_is_made_again_after_a_preemption(vendor, buckets, origins_run):
    launch(*TPU, "--python=python3", f"--workdir=gs://b/{AWKWARD}")
    verbs = [call[4] for call in vendor() if call[4] not in ("ssh", "describe")]
    assert verbs == ["create", "scp", "delete", "create", "scp"]
    assert all("--worker=all" in call for call in vendor() if call[4] in ("ssh", "scp"))
    assert logged(buckets / "b" / AWKWARD)[0]["loss"] == logged(origins_run)[0]["loss"]


@pytest.mark.slow
def test_a_jobset_carries_the_code_and_the_users_plugin(vendor, buckets, tmp_path):
    launch(*GKE, f"--workdir=gs://b/{AWKWARD}", config=ROOT / "examples/own_loss.py")
    assert logged(buckets / "b" / AWKWARD)[-1]["compactness"] > 0
    assert list(tmp_path.glob("worker/venv/lib/*/site-packages/gaitjax/configs/origins_demo.py"))
    jobset = json.loads((tmp_path / "jobset.json").read_text())["spec"]
    assert (
        jobset["failurePolicy"]["maxRestarts"],
        jobset["replicatedJobs"][0]["template"]["spec"]["parallelism"],
    ) == (20, 4)


@pytest.mark.slow
def test_a_slurm_job_is_requeued_and_its_tasks_find_each_other(vendor, tmp_path, origins_run, capfd):
    launch("slurm", "--gpus_per_node=2", f"--workdir={AWKWARD}", f"--account={AWKWARD}")
    assert [call[0] for call in vendor()] == ["sbatch", "srun", "scontrol", "srun"]
    assert {"--requeue", f"--account={AWKWARD}"} <= set(vendor()[0])
    assert "2 × cpu" in capfd.readouterr().out
    assert logged(tmp_path / AWKWARD)[0]["loss"] == pytest.approx(logged(origins_run)[0]["loss"], rel=1e-5)


@pytest.mark.parametrize("target", [TPU, GKE, ["slurm"]])
def test_a_dry_run_prints_and_does_nothing(target, vendor, tmp_path, capsys):
    before = set(tmp_path.iterdir())
    launch(*target, "--workdir=gs://b/run", "--dry_run")
    assert "-m gaitjax.main --config=config.json --workdir=gs://b/run" in capsys.readouterr().out
    assert (vendor(), set(tmp_path.iterdir())) == ([], before)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([*TPU, "--workdir=runs/x"], "--workdir must be a gs:// path"),
        ([*TPU, "--workdir=gs://b/x", "--config.data.name=gait3d"], "data.dir must be a gs:// path"),
        ([*GKE, "--workdir=gs://b/x", "--name=--all"], "lower-case letters"),
        ([*GKE, "--workdir=gs://b/x", "--topology=16"], "like 4x4"),
    ],
)
def test_mistakes_are_caught_before_anything_is_rented(flags, message, vendor):
    with pytest.raises(UserError, match=message):
        launch(*flags)
    assert vendor() == []
