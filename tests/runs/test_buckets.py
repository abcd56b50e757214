"""Data and workdir on `gs://`, against a stand-in."""

import pytest

import gaitjax as package
from tests.running import finish, gaitjax, logged, results, same_weights, start, wait_for, weights
from tests.trees import masks

FLAGS = ("--config.data.dir=gs://b/data", "--config.eval.enabled=True")


@pytest.mark.slow
def test_a_run_in_a_bucket_outlives_a_kill_and_keeps_others_out(buckets, origins_run):
    gaitjax(
        "prepare",
        "synthetic",
        "--train_subjects=4",
        "--test_subjects=2",
        "--data_dir=gs://b/data",
        as_process=True,
    )
    stored = buckets / "b/run"
    first = start("gs://b/run", *FLAGS, "--config.train.steps=100000", "--config.train.save_every=50")
    try:
        wait_for((stored / "checkpoints/50/commit_success.txt").exists, first)
        assert "Another run is using gs://b/run" in finish(start("gs://b/run", *FLAGS), status=2)
    finally:
        first.kill()
        first.communicate()
    step = max(int(file.parent.name) for file in stored.glob("checkpoints/*/commit_success.txt"))
    (stored / f"checkpoints/{step + 2}").mkdir()  # Half of an upload.
    (stored / f"checkpoints/{step + 2}/_CHECKPOINT_METADATA").write_text("{")

    output = finish(start("gs://b/run", *FLAGS, f"--config.train.steps={step + 2}"))
    assert "lease" in output and f"Resuming from step {step:,}" in output and "damaged" not in output
    assert [line["step"] for line in logged(stored)] == list(range(1, step + 3))
    assert [line["loss"] for line in logged(stored)[:4]] == [line["loss"] for line in logged(origins_run)]
    assert results(stored)["run"]["step"] == step + 2 and not (stored / "lease").exists()
    assert list(stored.glob("events.*")) and (stored / "report.html").exists()
    assert same_weights(weights("gs://b/run"), weights("gs://b/run/model.npz"))
    assert package.load("gs://b/run/model.npz").embed(masks("walk")).shape == (4, 8)
