"""Running the commands at a tiny size, in this process or as real ones."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from gaitjax import UserError, cli, main
from gaitjax.common.trees import flatten
from gaitjax.config.effects import has_effect
from gaitjax.config.loading import as_written, overridden
from gaitjax.config.overrides import split_overrides
from gaitjax.runs.stored import open_model

ROOT = Path(__file__).parents[1]

# One size for nearly every run, so that they share their compilations.
TINY = {
    "data.identities": 2,
    "data.sequences": 2,
    "data.frames": 3,
    "model.encoder.widths": (4, 8),
    "model.encoder.depths": (1, 1),
    "model.encoder.strides": (2, 2),
    "model.parts": 4,
    "model.origins.heads": 2,
    "model.head.dim": 8,
    "model.gaitstr.encoder_widths": (4,),
    "model.gaitstr.decoder_widths": (4,),
    "model.gaitstr.msg3d_widths": (6,),
    "model.pose.frames": 6,
    "train.steps": 4,
    "train.milestones": (3,),
    "train.save_every": 2,
    "train.log_every": 1,
    "eval.enabled": False,
    "eval.every": 0,
    "eval.references": False,
    "eval.max_frames": 8,
}


def as_flags(overrides):
    return [f"--config.{key}={value}" for key, value in overrides.items()]


def tiny(config, overrides=None):
    """TINY and the overrides, without the keys of TINY that this config has no use for and would refuse."""
    overrides = overrides or {}
    try:
        matters = has_effect(overridden(as_written(config)[0], TINY | overrides))
    except UserError:  # The command under test will say so.
        return TINY | overrides
    return {key: value for key, value in TINY.items() if matters(key)} | overrides


def training_flags(workdir, *flags, config="origins_demo"):
    overrides, others = split_overrides(list(map(str, flags)))
    return [f"--config={config}", f"--workdir={workdir}", *as_flags(tiny(config, overrides)), *others]


def train(workdir, *flags, config="origins_demo"):
    assert main.run(training_flags(workdir, *flags, config=config)) == 0


def start(workdir, *flags, config="origins_demo", env=None, prefix=(), **options):
    """The real training command, with both its outputs on stdout."""
    command = [*prefix, sys.executable, "-m", "gaitjax.main", *training_flags(workdir, *flags, config=config)]
    environment = os.environ | (env or {})
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=environment, **options
    )


def finish(process, status=0):
    try:
        output = process.communicate(timeout=150)[0]
    finally:
        process.kill()
    assert process.returncode == status, output
    assert "Traceback" not in output, output
    return output


def gaitjax(*arguments, as_process=False, status=0):
    arguments = list(map(str, arguments))
    if not as_process:
        return cli.run(arguments)
    command = [sys.executable, "-m", "gaitjax.cli", *arguments]
    return finish(
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True), status
    )


def wait_for(condition, *processes):
    deadline = time.monotonic() + 150
    while not condition():
        for process in processes:
            assert process.poll() is None or condition(), process.stdout.read()
        assert time.monotonic() < deadline
        time.sleep(0.005)


def logged(workdir):
    file = Path(workdir) / "metrics.jsonl"
    return [json.loads(line) for line in file.read_text().split("\n")[:-1]] if file.exists() else []


def results(folder):
    return json.loads((Path(folder) / "results.json").read_text())


def weights(location, step=None):
    return flatten(open_model(location, step).variables)


def same_weights(first, second):
    return first.keys() == second.keys() and all(np.array_equal(first[key], second[key]) for key in first)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
