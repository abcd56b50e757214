"""One device, four devices, and two processes of two give the same run."""

import math
import os
import re
import shutil
import signal
import subprocess
import sys

import pytest

from gaitjax.runtime import cluster
from tests.running import ROOT, finish, free_port, logged, results, start, train, wait_for

FOUR = {"JAX_NUM_CPU_DEVICES": "4"}


def two_processes(workdir, *flags, **options):
    address = f"--coordinator=127.0.0.1:{free_port()}"
    env = {"JAX_NUM_CPU_DEVICES": "2"}
    # The second is given a folder of its own, to show that it neither reads nor writes there.
    return [
        start(folder, *flags, address, "--processes=2", f"--process_id={index}", env=env, **options)
        for index, folder in enumerate((workdir, workdir.with_name("unused")))
    ]


def finish_all(processes, status=0):
    try:
        return [finish(process, status) for process in processes]
    finally:
        for process in processes:
            process.kill()


def figures(workdir):
    return {key: value for key, value in results(workdir).items() if key != "run"}


@pytest.mark.parametrize("method", ["origins", "gaitstr"])
@pytest.mark.slow
def test_the_first_step_and_the_evaluation_are_the_same(method, request, tmp_path):
    single, config = request.getfixturevalue(f"{method}_run"), f"{method}_demo"
    finish(start(tmp_path / "four", env=FOUR, config=config))
    outputs = finish_all(two_processes(tmp_path / "two", config=config))
    assert "Training" in outputs[0] and "Training" not in outputs[1] and not (tmp_path / "unused").exists()
    for workdir in (tmp_path / "four", tmp_path / "two"):
        for key in ("loss", "triplet", "cross_entropy", "statistics_norm"):
            assert logged(workdir)[0][key] == pytest.approx(logged(single)[0][key], rel=1e-5)
        assert logged(workdir)[0]["gradient_norm"] == pytest.approx(
            logged(single)[0]["gradient_norm"], rel=1e-2
        )
        assert len(logged(workdir)) == 4

    # 80 sequences do not divide among three devices.
    finish(
        start(
            tmp_path / "three",
            "--mode=eval",
            f"--model={single}",
            env={"JAX_NUM_CPU_DEVICES": "3"},
            config=config,
        )
    )
    finish_all(two_processes(tmp_path / "scored", "--mode=eval", f"--model={single}", config=config))
    assert figures(tmp_path / "three") == figures(tmp_path / "scored") == figures(single)


@pytest.mark.slow
def test_sigterm_to_one_process_stops_both_and_the_checkpoint_moves_between_device_counts(
    origins_run, tmp_path
):
    workdir = shutil.copytree(origins_run, tmp_path / "run")
    processes = two_processes(workdir, "--config.train.steps=100000", "--config.train.save_every=100000")
    try:
        wait_for(lambda: len(logged(workdir)) > 5, *processes)
    finally:
        processes[1].send_signal(signal.SIGTERM)
    assert "Resuming from step 4" in finish_all(processes, status=143)[0]
    step = logged(workdir)[-1]["step"]
    train(workdir, f"--config.train.steps={step + 1}")
    assert [line["step"] for line in logged(workdir)] == list(range(1, step + 2))

    alone = shutil.copytree(origins_run, tmp_path / "alone")
    train(alone, "--config.train.steps=5")
    assert logged(workdir)[4]["loss"] == pytest.approx(logged(alone)[4]["loss"], rel=1e-5)


def test_the_leaders_refusal_reaches_every_process(origins_run, tmp_path):
    workdir = shutil.copytree(origins_run, tmp_path / "run")
    assert all(
        "seed: 0 then, 1 now" in output
        for output in finish_all(two_processes(workdir, "--config.seed=1"), status=2)
    )


def test_a_batch_that_does_not_divide_gets_the_nearest_that_do(walkers, tmp_path):
    output = finish(start(tmp_path, "--config.data.identities=3", env=FOUR), status=2)
    assert "identities=2 (2×2) or --config.data.identities=4 (4×2)" in output


COMPILE = """
import sys, jax
from gaitjax.runtime import devices
from gaitjax.runs import plan
from tests.tiny_models import MODELS, tiny_config
name, overrides = MODELS[sys.argv[1]]
config = tiny_config(name, overrides | {"data.identities": 4, "data.frames": 7, "model.pose.frames": 50})
traced = plan.trace(config, plan.assumed_architecture(config, 5), devices.data_mesh(jax.devices()), "cpu")
print(traced.lower().compile().as_text())
"""


@pytest.mark.parametrize("model", ["origins_str", "gaitgl"])
@pytest.mark.slow
def test_no_feature_map_moves_between_devices(model):
    from gaitjax.common.trees import flatten
    from tests.tiny_models import MODELS, random_model, tiny_config

    text = subprocess.run(
        [sys.executable, "-c", COMPILE, model],
        env=os.environ | FOUR,
        cwd=ROOT,
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    variables = flatten(random_model(tiny_config(*MODELS[model])).variables)
    weight_sizes = {value.size for value in variables.values()}
    parts, _, dim = variables["params/head/embed/kernel"].shape
    moved = re.findall(
        r"= (\(.*?\)|\S+) (all-reduce|all-gather|all-to-all|collective-permute|reduce-scatter)(?:-start)?\(",
        text,
    )
    assert {"all-reduce"} <= {kind for _, kind in moved} <= {"all-reduce", "all-gather"}
    for shapes, _ in moved:
        for shape in re.findall(r"\[([\d,]*)\]", shapes):
            dims = [int(size) for size in shape.split(",") if size]
            assert math.prod(dims) in weight_sizes or math.prod(dims) <= 8 * parts * max(dim, 8), shapes
            assert not {44, 22, 50} & set(dims) or math.prod(dims) in weight_sizes, shapes


@pytest.mark.parametrize(
    ("environment", "named"),
    [
        ({}, False),
        ({"SLURM_JOB_ID": "7", "SLURM_NTASKS": "8"}, False),  # A batch script, outside srun.
        ({"SLURM_STEP_NUM_TASKS": "1", "TPU_WORKER_HOSTNAMES": "localhost"}, False),
        ({"SLURM_STEP_NUM_TASKS": "8"}, True),
        ({"OMPI_COMM_WORLD_SIZE": "2"}, True),
        ({"TPU_WORKER_HOSTNAMES": "localhost,localhost"}, True),
    ],
)
def test_what_names_a_cluster(environment, named):
    assert cluster.named_in(environment) == named


def test_a_plain_run_opens_no_socket(walkers, tmp_path):
    import psutil

    process = start(tmp_path, "--config.train.steps=100000")
    try:
        wait_for(lambda: logged(tmp_path), process)
        assert psutil.Process(process.pid).net_connections("inet") == []
    finally:
        process.kill()
        process.communicate()


def test_two_processes_watch_the_validation_subjects_as_one_does(walkers, tmp_path):
    flags = ["--config.data.validation_subjects=2", "--config.eval.every=1", "--config.train.steps=2"]
    train(tmp_path / "one", *flags)
    finish_all(two_processes(tmp_path / "two", *flags))
    one, two = ([line["validation/rank1"] for line in logged(tmp_path / name)] for name in ("one", "two"))
    assert len(two) == 2 and two[0] == one[0] and (tmp_path / "two/best.npz").exists()
