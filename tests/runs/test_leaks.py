"""A run's scores are of its own data, and of walks that it has never seen."""

import shutil
import signal

import numpy as np
import pytest

from gaitjax import UserError, main
from tests.running import finish, gaitjax, results, start, train, wait_for
from tests.trees import masks, write_frames


def prepare(tmp_path, name, people, train_subjects, *flags):
    """`people` maps each subject's name to the person whose walks it has."""
    tree = tmp_path / "trees" / name
    shutil.rmtree(tree, ignore_errors=True)
    for subject, person in people.items():
        for kind in "abc":
            write_frames(tree / subject / kind, masks(f"{person}{kind}", frames=8))
    flags = [f"--manual_dir={tree}", f"--train_subjects={train_subjects}", f"--data_dir={tmp_path}", *flags]
    gaitjax("prepare", "folder", f"--name={name}", *flags)
    return [f"--config.data.name={name}", f"--config.data.dir={tmp_path}", "--config.eval.enabled=True"]


def named(people):
    return {f"s{index}": person for index, person in enumerate(people)}


def test_trained_walks_are_left_out_under_any_name_and_through_fine_tuning(walkers, tmp_path, capsys):
    train(tmp_path / "first", *prepare(tmp_path, "first", named("ABCDEF"), 4))
    second = prepare(tmp_path, "second", named("GHIJABKL"), 4)
    train(tmp_path / "tuned", *second, f"--config.train.init_from={tmp_path / 'first/model.npz'}")
    run = results(tmp_path / "tuned")["run"]
    assert (run["left_out"], run["coverage"]["subjects"], run["conditions"]["overall"]["probes"]) == (6, 2, 4)
    assert "subjects are left out: s4, s5" in capsys.readouterr().out

    gaitjax("embed", tmp_path / "tuned/model.npz", tmp_path / "trees/second", "--out", tmp_path / "e.npz")
    gaitjax("score", tmp_path / "e.npz", "--protocol=folder", "--out", tmp_path / "results.json")
    assert results(tmp_path)["map"] == results(tmp_path / "tuned")["map"]

    renamed = prepare(tmp_path, "renamed", {"x": "C", "y": "G"}, 0)
    with pytest.raises(UserError, match="trained on 6 of these walks"):
        train(tmp_path / "tuned", "--mode=eval", *renamed)


def test_probes_that_are_copies_of_gallery_walks_are_left_out(origins_run, tmp_path):
    flags = prepare(tmp_path, "own", named("ABC"), 0)
    train(tmp_path / "honest", "--mode=eval", f"--model={origins_run}", *flags)
    for subject, person in named("ABC").items():
        write_frames(tmp_path / f"trees/own/{subject}/d", masks(f"{person}a", frames=8)[2:], "f{}.bmp")
    gaitjax(
        "prepare",
        "folder",
        "--name=own",
        f"--manual_dir={tmp_path / 'trees/own'}",
        "--train_subjects=0",
        f"--data_dir={tmp_path}",
        "--overwrite",
    )
    train(tmp_path / "copied", "--mode=eval", f"--model={origins_run}", *flags)
    assert results(tmp_path / "copied")["map"] == results(tmp_path / "honest")["map"]
    assert "3 probes are copies of gallery walks" in " ".join(results(tmp_path / "copied")["run"]["notes"])


def test_a_run_keeps_its_data_when_that_is_prepared_again(tmp_path):
    flags = [
        *prepare(tmp_path, "own", named("ABCDEFGH"), 4),
        "--config.train.steps=40",
        "--config.train.save_every=40",
    ]
    train(tmp_path / "calm", *flags)
    process = start(tmp_path / "run", *flags)
    try:
        wait_for((tmp_path / "run/config.json").exists, process)
        process.send_signal(signal.SIGSTOP)
        prepare(tmp_path, "own", named("PONMLKJI"), 4, "--overwrite")
    finally:
        process.send_signal(signal.SIGCONT)
    finish(process)
    assert results(tmp_path / "run") == results(tmp_path / "calm")


def test_evaluation_takes_the_runs_own_data_and_counts_the_walks_that_it_cuts(walkers, tmp_path):
    flags = prepare(tmp_path, "own", named("ABCDEF"), 4)
    train(tmp_path / "run", *flags[:2], "--config.eval.max_frames=6")
    assert main.run(["--config=origins_demo", "--mode=eval", f"--workdir={tmp_path / 'run'}"]) == 0
    run = results(tmp_path / "run")["run"]
    assert (run["dataset"], run["notes"]) == (
        "own",
        ["6 walks are cut to their first 6 frames by eval.max_frames."],
    )
    train(tmp_path / "file", "--mode=eval", f"--model={tmp_path / 'run/model.npz'}", flags[1])
    assert results(tmp_path / "file")["run"]["dataset"] == "own"
    with pytest.raises(UserError, match=r"model\.head\.dim is 8 in the trained model"):
        train(tmp_path / "run", "--mode=eval", "--config.model.head.dim=4")


def test_several_datasets_train_together_with_their_subjects_apart(walkers, tmp_path):
    prepare(tmp_path, "b", named("GHIJK"), 2)
    train(tmp_path / "run", *prepare(tmp_path, "a", named("ABCD"), 2), "--config.data.name=a,b")
    assert np.load(tmp_path / "run/model.npz")["params/head/classifier"].shape[-1] == 4
    scored = [results(tmp_path / folder)["run"] for folder in ("run", "run/eval/b")]
    assert [(run["dataset"], run["coverage"]["subjects"]) for run in scored] == [("a", 2), ("b", 3)]


def test_the_same_walks_under_another_gallery_are_another_test(tmp_path):
    flags = prepare(tmp_path, "own", named("ABCDEF"), 2)
    train(run := tmp_path / "run", *flags)
    first = results(run)
    train(run, "--mode=eval", *prepare(tmp_path, "other", named("ABCDEF"), 2, "--gallery=c"))
    assert results(run) == first
    train(run, *prepare(tmp_path, "own", named("ABCDEF"), 2, "--gallery=c", "--overwrite"))
    assert results(run)["map"] == results(run / "eval/other")["map"] != first["map"]
    assert results(run / "eval/step-4") == first
    with pytest.raises(UserError, match="other subjects train"):
        train(run, *prepare(tmp_path, "own", named("ABCDEF"), 3, "--overwrite"))
