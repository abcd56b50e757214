"""What a run leaves behind, and what can be done with it afterwards."""

import json
import shutil

import numpy as np
import pytest

import gaitjax as package
from gaitjax import UserError, main
from gaitjax.runs.start import fine_tune
from gaitjax.runs.stored import open_model
from tests.running import ROOT, as_flags, gaitjax, logged, results, train, training_flags, weights
from tests.trees import masks, write_frames, write_tree

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.mark.smoke
def test_the_workdir(origins_run):
    assert {"config.json", "checkpoints", "model.npz", "report.html"} <= {
        path.name for path in origins_run.iterdir()
    }
    assert b"cross_entropy" in next(origins_run.glob("events.out.tfevents.*")).read_bytes()
    lines = logged(origins_run)
    assert [line["step"] for line in lines] == [1, 2, 3, 4]
    assert [line["learning_rate"] for line in lines] == pytest.approx([0.1, 0.1, 0.1, 0.01])
    assert all(line["step_seconds"] > 0 and line["loss"] > 0 for line in lines)
    run = results(origins_run)["run"]
    assert (
        run["synthetic"]
        and run["config"] == json.loads((origins_run / "config.json").read_text())
        and "jax" in run["versions"]
    )


@pytest.mark.slow
def test_a_narrow_origins_learns_to_beat_both_references(tmp_path, capsys):
    gaitjax(
        "prepare",
        "synthetic",
        "--train_subjects=16",
        "--test_subjects=5",
        f"--data_dir={tmp_path}",
        as_process=True,
    )
    sizes = {
        "data.identities": 8,
        "model.encoder.widths": (8, 16),
        "model.parts": 16,
        "model.head.dim": 16,
        "train.steps": 150,
    }
    flags = {
        "train.milestones": (110,),
        "train.save_every": 150,
        "eval.enabled": True,
        "eval.references": True,
        "data.dir": tmp_path,
    }
    train(tmp_path / "run", *as_flags(sizes | flags))
    scores, printed = results(tmp_path / "run"), capsys.readouterr().out
    assert scores["rank1"] > 15 + max(
        scores[f"reference/{name}/rank1"] for name in ("untrained", "mean_silhouette")
    )
    assert all(words in printed for words in ("untrained network", "mean silhouette", "synthetic data"))


def test_another_dataset_is_scored_beside_the_runs_own_results_and_names_stay_text(origins_run, tmp_path):
    tree = write_tree(
        tmp_path / "in",
        subjects=("1", "2", "3", f"z{MARKUP}"),
        types=("a", f"b{MARKUP}"),
        views=("0", MARKUP),
    )
    gaitjax(
        "prepare",
        "folder",
        "--name=own",
        f"--manual_dir={tree}",
        "--train_subjects=0",
        f"--data_dir={tmp_path}",
    )
    workdir = shutil.copytree(origins_run, tmp_path / "run")
    main.run(
        training_flags(workdir, "--mode=eval", "--config.data.name=own", f"--config.data.dir={tmp_path}")
    )
    assert results(workdir) == results(origins_run)
    assert results(workdir / "eval/own")["run"]["sequences"] == 16
    gaitjax("inspect", "own", f"--data_dir={tmp_path}", "--out", tmp_path / "own.html")
    for page in (workdir / "eval/own/report.html", tmp_path / "own.html"):
        text = page.read_text()
        assert MARKUP not in text and "&lt;img src=x" in text and "biometric" in text


def test_reports_are_rebuilt_and_compared_without_the_data(origins_run, gaitstr_run, tmp_path, capsys):
    gaitjax("report", origins_run, "--out", tmp_path / "one.html")
    assert (tmp_path / "one.html").read_text() == (origins_run / "report.html").read_text()
    gaitjax("report", origins_run, gaitstr_run, "--out", tmp_path / "both.html")
    page = (tmp_path / "both.html").read_text()
    sections = (
        "Results",
        "Training",
        "CMC curves",
        "View by view",
        "An augmented",
        "The worst",
        "The template&#x27;s attention",
        "Raw and refined",
    )
    assert all(f"<h2>{title}" in page for title in sections)
    assert "://" not in page
    assert capsys.readouterr().out.count("step 4 of 4") == 3
    with pytest.raises(UserError, match="not a workdir"):
        gaitjax("report", tmp_path)


def test_fine_tuning_on_other_subjects_keeps_all_but_the_classifier(
    origins_run, gaitstr_run, tmp_path, capsys
):
    tree = write_tree(
        tmp_path / "in", subjects=("001", "002", "003", "004")
    )  # The same names, of other people.
    gaitjax(
        "prepare",
        "folder",
        "--name=own",
        f"--manual_dir={tree}",
        "--train_subjects=4",
        f"--data_dir={tmp_path}",
    )
    train(
        tmp_path,
        "--config.data.name=own",
        f"--config.data.dir={tmp_path}",
        f"--config.train.init_from={origins_run}",
        "--config.seed=1",
        "--config.optimizer.learning_rate=1e-9",
    )
    assert "Left fresh: head/classifier. Not used from it: nothing." in capsys.readouterr().out
    before, after = weights(origins_run), weights(tmp_path)
    moved = [
        name
        for name in before
        if name.startswith("params") and not np.allclose(before[name], after[name], atol=1e-6)
    ]
    assert moved == ["params/head/classifier"]

    variables, summary = fine_tune(open_model(gaitstr_run).variables, open_model(origins_run), False, "it")
    stem = "encoder/stem/conv/kernel"
    np.testing.assert_array_equal(
        variables[f"params/backbone/silhouette/{stem}"], before[f"params/backbone/{stem}"]
    )
    assert (
        "backbone/joint_encoder" in summary.partition("Not used")[0]
        and "unified_template" in summary.partition("Not used")[2]
    )
    with pytest.raises(UserError, match="not this config's"):
        train(
            tmp_path / "wider",
            f"--config.train.init_from={origins_run}",
            "--config.model.encoder.widths=6,12",
        )


def test_a_model_of_ones_own(walkers, tmp_path):
    example = ROOT / "examples/own_model.py"
    train(
        tmp_path,
        "--config.model.options.mean_share=0.25",
        "--config.optimizer.learning_rate=1e-4",
        config=example,
    )
    assert 0 < np.abs(weights(tmp_path)["params/backbone/share"] - 0.25).max() < 0.02
    with pytest.raises(UserError, match="--plugin"):
        package.load(tmp_path / "model.npz")
    assert package.load(tmp_path / "model.npz", plugin=f"{example}:MeanAndMax").embed(
        masks("walk")
    ).shape == (4, 8)


def test_a_loss_of_ones_own(walkers, tmp_path):
    train(tmp_path, config=ROOT / "examples/own_loss.py")
    first = logged(tmp_path)[0]
    assert first["compactness"] > 0
    assert first["loss"] == pytest.approx(
        sum(first[term] for term in ("triplet", "cross_entropy", "mse", "compactness"))
    )


def test_a_dataset_of_ones_own(tmp_path):
    for name in (
        f"p{subject:02}_run{run}_cam{camera}" for subject in range(8) for run in (1, 2) for camera in (1, 2)
    ):
        write_frames(tmp_path / "in" / name, masks(name))
    example = ROOT / "examples/own_dataset.py"
    gaitjax(
        "prepare",
        f"{example}:Corridor",
        f"--manual_dir={tmp_path / 'in'}",
        f"--data_dir={tmp_path}",
        as_process=True,
    )
    train(tmp_path / "run", f"--config.data.dir={tmp_path}", "--config.eval.enabled=True", config=example)
    run = results(tmp_path / "run")["run"]
    assert (run["dataset"], run["sequences"]) == ("corridor", 16)


def test_results_of_other_weights_or_settings_are_never_replaced_or_taken_for_a_runs_own(
    origins_run, tmp_path
):
    workdir = shutil.copytree(origins_run, tmp_path / "run")
    gaitjax("export", workdir, "--step=2", "--out", tmp_path / "early.npz")
    for flag in ("--config.eval.max_frames=7", "--config.eval.max_frames=6", f"--model={tmp_path}/early.npz"):
        main.run(training_flags(workdir, "--mode=eval", flag))
    assert results(workdir) == results(origins_run) and len(list(workdir.glob("eval/*/results.json"))) == 3

    main.run(training_flags(tmp_path / "scored", "--mode=eval", f"--model={origins_run}"))
    with pytest.raises(UserError, match=r"results\.json that a new run would replace"):
        train(tmp_path / "scored", "--config.seed=1")
