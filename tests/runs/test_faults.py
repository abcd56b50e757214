"""The real command, when it is signalled, killed, starved or misused."""

import contextlib
import hashlib
import os
import random
import shutil
import signal
import time

import numpy as np
import pytest

from gaitjax import UserError
from tests.running import finish, gaitjax, logged, results, same_weights, start, train, wait_for, weights
from tests.trees import write

KILLS = int(os.environ.get("GAITJAX_TEST_KILLS", "3"))
LONG = (
    f"--config.train.steps={max(60, 20 * KILLS)}",
    "--config.train.milestones=3,30",
    "--config.train.save_every=4",
    "--config.data.validation_subjects=2",
    "--config.eval.every=3",
)
ENDLESS = ("--config.train.steps=100000", "--config.train.save_every=100000")
NO_CACHE_WRITES = {"PYTHONDONTWRITEBYTECODE": "1", "JAX_ENABLE_COMPILATION_CACHE": "0"}


@pytest.fixture
def finished(origins_run, tmp_path):
    return shutil.copytree(origins_run, tmp_path / "run")


def limited(limit):
    """`ulimit`, in KiB."""
    return ["bash", "-c", f'ulimit {limit} && exec "$@"', "bash"]


def contents(folder):
    return {path: hashlib.sha256(path.read_bytes()).digest() for path in folder.rglob("*") if path.is_file()}


def steps_saved(workdir):
    return sorted(int(path.name) for path in workdir.glob("checkpoints/*") if path.name.isdecimal())


def without_times(workdir):
    return [line | {"step_seconds": None} for line in logged(workdir)]


def test_a_run_killed_at_random_moments_ends_as_if_it_never_was(walkers, tmp_path):
    whole, killed, rng = tmp_path / "whole", tmp_path / "killed", random.Random(0)
    finish(start(whole, *LONG))
    for kill in range(KILLS):
        process, reached, began = start(killed, *LONG), max([0, *steps_saved(killed)]), time.time()

        def saving(began=began):
            with contextlib.suppress(FileNotFoundError):
                return any(path.stat().st_mtime > began for path in killed.glob("checkpoints/*tmp*"))

        if kill % 3 == 0:
            wait_for(saving, process)
        elif kill % 3 == 1:
            target = reached + rng.randint(2, 12)
            wait_for(
                lambda began=began, target=target: (
                    len(logged(killed)) >= target and (killed / "config.json").stat().st_mtime > began
                ),
                process,
            )
        else:
            time.sleep(rng.uniform(0, 4))
        time.sleep(rng.uniform(0, 0.03))
        process.kill()
        process.communicate()
    finish(start(killed, *LONG))
    assert same_weights(weights(killed / "model.npz"), weights(whole / "model.npz"))
    assert (killed / "best.npz").read_bytes() == (whole / "best.npz").read_bytes()
    assert without_times(killed) == without_times(whole)
    assert not list(killed.glob("checkpoints/*damaged*"))


def test_a_live_workdir_is_refused_and_sigterm_saves(walkers, tmp_path):
    process = start(tmp_path, *ENDLESS)
    try:
        wait_for(lambda: logged(tmp_path), process)
        assert "Another run is using" in finish(start(tmp_path, *ENDLESS), status=2)
    finally:
        process.send_signal(signal.SIGTERM)
    assert "Stopped and saved" in finish(process, status=143)
    (step,) = steps_saved(tmp_path)
    train(tmp_path, f"--config.train.steps={step + 2}")
    assert [line["step"] for line in logged(tmp_path)] == list(range(1, step + 3))


def test_a_finished_run_started_again_changes_nothing(finished):
    before = contents(finished)
    assert "This run finished at step 4" in finish(start(finished, "--config.eval.enabled=True"))
    assert contents(finished) == before


def test_another_run_is_refused_with_the_difference_but_a_longer_one_goes_on(finished, tmp_path):
    before = contents(finished)
    gaitjax("prepare", "synthetic", "--train_subjects=2", "--test_subjects=1", f"--data_dir={tmp_path}")
    output = finish(start(finished, "--config.model.head.dim=6", f"--config.data.dir={tmp_path}"), status=2)
    assert "model.head.dim: 8 then, 6 now" in output and "the dataset's fingerprint" in output
    assert contents(finished) == before
    with pytest.raises(UserError, match=r"its rate fell at \(3,\), but train.milestones has \(\)"):
        train(finished, "--config.train.steps=6", "--config.train.milestones=5")
    train(finished, "--config.train.steps=6", "--config.train.milestones=3,5")
    assert [line["learning_rate"] for line in logged(finished)][3:] == pytest.approx([0.01, 0.01, 0.001])
    assert results(finished / "eval/step-4")["run"]["step"] == 4 and not (finished / "results.json").exists()


@pytest.mark.parametrize("damage", ["truncated", "one byte"])
def test_a_damaged_checkpoint_is_reported_kept_and_passed_over(damage, finished, origins_run):
    for file in (finished / "checkpoints/4").rglob("d/*"):
        data = bytearray(file.read_bytes())
        data[len(data) // 2] ^= 1
        file.write_bytes(data[:20] if damage == "truncated" else data)
    output = finish(start(finished))
    assert "checkpoints/4 is damaged" in output and "Resuming from step 2" in output
    assert len(list(finished.glob("checkpoints/4.damaged-*"))) == 1
    assert same_weights(weights(finished, 4), weights(origins_run, 4))
    assert without_times(finished) == without_times(origins_run)


def test_a_full_disk_leaves_the_earlier_checkpoints_whole(finished, origins_run):
    process = start(finished, "--config.train.steps=6", prefix=limited("-f 8"), env=NO_CACHE_WRITES)
    assert "Step 6 could not be saved" in finish(process, status=2)
    assert steps_saved(finished) == [2, 4] and same_weights(weights(finished), weights(origins_run))
    train(finished, "--config.train.steps=6")
    assert [line["step"] for line in logged(finished)] == [1, 2, 3, 4, 5, 6]


FAULTY_LOSSES = """
import jax, jax.numpy as jnp, numpy as np

def unlucky(outputs, labels):
    return jnp.where(labels[0] == 0, jnp.nan, 0.0)

def steep(outputs, labels):
    return jnp.sqrt(0 * outputs.embeddings.sum())

def greedy(outputs, labels):
    index = jnp.arange(2**24, dtype=jnp.float32) * outputs.embeddings.sum()  # Squared, a petabyte.
    return jax.lax.stop_gradient(jnp.sort(jnp.outer(index, index))[0, 0])
"""


def with_loss(tmp_path, name):
    return f"--config.loss.extra={write(tmp_path / 'faulty.py', FAULTY_LOSSES)}:{name}"


def test_a_passing_nan_skips_its_update(walkers, tmp_path):
    output = finish(
        start(
            tmp_path, with_loss(tmp_path, "unlucky"), "--config.train.steps=12", "--config.train.save_every=1"
        )
    )
    skipped = [line["step"] for line in logged(tmp_path) if line["loss"] is None]
    assert f"non-finite value at step {skipped[0]}, in unlucky" in output
    for step in range(2, 13):
        assert same_weights(weights(tmp_path, step), weights(tmp_path, step - 1)) == (step in skipped)
    assert all(np.isfinite(value).all() for value in weights(tmp_path).values())


def test_a_lasting_nan_stops_the_run(walkers, tmp_path):
    output = finish(start(tmp_path, with_loss(tmp_path, "steep"), "--config.train.steps=50"), status=2)
    assert "non-finite since step 1, in gradient_norm" in output
    assert len(logged(tmp_path)) == 10 and not (tmp_path / "model.npz").exists()
    assert all(np.isfinite(value).all() for value in weights(tmp_path).values())


def test_collapsed_embeddings_draw_a_warning(origins_run, tmp_path):
    arrays = dict(np.load(origins_run / "model.npz"))
    np.savez(
        tmp_path / "flat.npz", **arrays | {"params/head/embed/kernel": 0 * arrays["params/head/embed/kernel"]}
    )
    flags = [
        f"--config.train.init_from={tmp_path / 'flat.npz'}",
        "--config.optimizer.learning_rate=1e-12",
        "--config.train.steps=10",
    ]
    assert "embeddings have collapsed" in finish(start(tmp_path / "run", *flags))


def test_running_out_of_memory_names_the_remedy(walkers, tmp_path):
    process = start(tmp_path, with_loss(tmp_path, "greedy"))
    assert "--config.train.remat=True" in finish(process, status=2)
