"""`gaitjax prepare`: what it builds, says and refuses."""

import json
import os
import signal
import subprocess
import sys

import numpy as np
import pytest

from gaitjax import UserError
from gaitjax.data.dataset import Dataset
from gaitjax.data.walk import Labels
from gaitjax.data.walkers import WalkerSource
from tests.running import gaitjax, train, wait_for
from tests.trees import masks, read_prepared, write, write_frames, write_tree


def prepare(tmp_path, *flags, **options):
    return gaitjax(
        "prepare",
        "folder",
        "--name=own",
        f"--manual_dir={tmp_path / 'in'}",
        f"--data_dir={tmp_path}",
        *flags,
        **options,
    )


def test_subjects_split_in_natural_order_and_the_summary_names_what_was_dropped(tmp_path, capsys):
    write_tree(tmp_path / "in", pose_root=tmp_path / "poses")
    write_frames(tmp_path / "in/1/nm-01/000", np.zeros((1, 80, 60), np.uint8), first=7)
    write_frames(tmp_path / "in/2/nm-03/000", np.zeros((2, 80, 60), np.uint8))
    write_frames(tmp_path / "in/10/nm-03/000", masks("1/nm-02/000"))
    prepare(tmp_path, f"--poses={tmp_path / 'poses'}")
    dataset, printed = Dataset("own", tmp_path), capsys.readouterr().out
    assert [{labels.subject for labels in split.labels} for split in dataset.splits.values()] == [
        {"1", "2"},
        {"3", "10"},
    ]
    assert f"3 frames dropped as blank: {tmp_path}/in/1/nm-01/000/007.png" in printed
    assert "1 sequences dropped for having no usable frame: 2/nm-03/000" in printed
    assert "1 sequences kept without poses: 10/nm-03/000" in printed
    assert "10/nm-03/000 = 1/nm-02/000" in printed
    assert len((dataset.location / "notes.txt").read_text().splitlines()) == 6


@pytest.mark.parametrize("change", ["frame", "--train_subjects=3", "--gallery=nm-02"])
def test_a_change_is_never_answered_with_the_old_build(change, tmp_path, capsys):
    write_tree(tmp_path / "in")
    prepare(tmp_path)
    before = (Dataset("own", tmp_path).location / "metadata.json").read_text()
    prepare(tmp_path)
    assert "already prepared" in capsys.readouterr().out
    flags = [change] * change.startswith("--")
    if not flags:
        write_frames(tmp_path / "in/3/nm-01/000", masks("other", 1))
    with pytest.raises(UserError, match="--overwrite"):
        prepare(tmp_path, *flags)
    assert (Dataset("own", tmp_path).location / "metadata.json").read_text() == before
    prepare(tmp_path, *flags, "--overwrite")
    assert (Dataset("own", tmp_path).location / "metadata.json").read_text() != before


def test_a_failed_overwrite_keeps_the_old_build(tmp_path):
    write_tree(tmp_path / "in")
    prepare(tmp_path)
    write_frames(tmp_path / "in/3/nm-01/000", 255 - masks("other"))
    output = prepare(tmp_path, "--overwrite", as_process=True, status=2)
    assert output.count("\n") == 1 and "3/nm-01/000" in output and "inverted" in output
    assert len(Dataset("own", tmp_path).reader("test")(0).silhouettes) == 6


def test_a_killed_build_leaves_nothing_that_looks_complete(tmp_path):
    flags = ["prepare", "synthetic", f"--data_dir={tmp_path}"]
    process = subprocess.Popen([sys.executable, "-m", "gaitjax.cli", *flags], stdout=subprocess.PIPE)
    wait_for(lambda: list(tmp_path.glob(".synthetic.building/synthetic/*")), process)
    process.send_signal(signal.SIGKILL)
    process.communicate()
    with pytest.raises(UserError, match="not prepared"):
        Dataset("synthetic", tmp_path)
    gaitjax(*flags, "--train_subjects=1", "--test_subjects=1")
    assert len(Dataset("synthetic", tmp_path).splits["train"].labels) == 40
    assert not (tmp_path / ".synthetic.building").exists()


@pytest.mark.parametrize(
    ("files", "flags", "message"),
    [
        ([], [], "No silhouettes laid out like"),
        (["GaitDatasetB-silh.zip"], [], "Extract the archives first: .*silh.zip"),
        (["1/a/0/1.png"], ["--name=casia-c"], "lower-case letters"),
        (["1/a/0/1.png"], ["--name=gait3d"], "built-in"),
        (["1/a/0/1.png"], ["--pattern={person}"], "needs {subject}"),
        (["1/a/0/1.png"], ["--train_subjects=2"], "from 0 to the 1 subjects"),
        (["1/a/0/1.png"], ["--gallery=b"], "types are a"),
        (["1/a/0/1.png"], ["--test_subjects=1"], "takes no --test_subjects"),
        (["1/a/0/1.png"], [], "No test sequence has a usable frame"),
    ],
)
def test_mistakes_are_named(files, flags, message, tmp_path):
    (tmp_path / "in").mkdir()
    for file in files:
        write(tmp_path / "in" / file, b"")
    with pytest.raises(UserError, match=message):
        prepare(tmp_path, *flags)
    assert not (tmp_path / "own").exists()


def test_a_pose_model_names_the_sequences_without_poses(tmp_path, capsys):
    write_tree(tmp_path / "in", subjects="123456", pose_root=tmp_path / "poses")
    for name in ("1/nm-01/000.json", "6/nm-02/090.json"):
        os.remove(tmp_path / "poses" / name)
    prepare(tmp_path, f"--poses={tmp_path / 'poses'}", "--train_subjects=4")
    flags = ["--config.data.name=own", f"--config.data.dir={tmp_path}", "--config.eval.enabled=True"]
    train(tmp_path / "run", *flags, config="gaitstr_demo")
    printed = capsys.readouterr().out
    assert "1 training sequences have no poses and are left out: 1/nm-01/000" in printed
    assert "1 test sequences have no poses and are left out: 6/nm-02/090" in printed


def test_a_later_format_is_refused(tmp_path):
    write(tmp_path / "own/1.0.0/metadata.json", json.dumps({"format_version": 2}))
    with pytest.raises(UserError, match="Upgrade gaitjax"):
        Dataset("own", tmp_path)


def test_synthetic_walkers_are_repeatable_and_their_joints_jitter_around_the_clean_ones(walkers):
    labels = walkers.splits["test"].labels[5]
    stored, again = walkers.reader("test")(5), WalkerSource(Labels(*labels)).read([])
    np.testing.assert_array_equal(stored.silhouettes, again.silhouettes)
    assert 0.3 < np.abs(stored.poses - stored.clean_poses)[..., :2].mean() < 2
    heights = stored.clean_poses[..., 1].mean(axis=0)
    assert (
        heights[0] < heights[5] < heights[11] < heights[13] < heights[15]
    )  # Nose, shoulder, hip, knee, ankle.
    assert "synthetic data" in walkers.title


def test_somebody_elses_dataset_is_not_replaced(tmp_path):
    theirs = write(tmp_path / "data/lab/1.0.0/lab-train.tfrecord", "records")
    flags = ["--name=lab", f"--manual_dir={write_tree(tmp_path / 'in')}", f"--data_dir={tmp_path / 'data'}"]
    with pytest.raises(UserError, match="something else"):
        gaitjax("prepare", "folder", *flags)
    assert theirs.read_text() == "records"


def test_a_split_past_the_size_that_tfds_buffers_needs_no_tensorflow(tmp_path, monkeypatch):
    monkeypatch.setattr("tensorflow_datasets.core.shuffle.MAX_MEM_BUFFER_SIZE", 1)
    gaitjax(
        "prepare", "folder", "--name=big", "--manual_dir", write_tree(tmp_path / "in"), "--data_dir", tmp_path
    )
    assert len(read_prepared("big", tmp_path)) == 16
