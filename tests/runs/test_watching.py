"""Evaluation during training, the best checkpoint, and evaluating any step."""

import json
import logging

import jax
import numpy as np
import pytest

import gaitjax as package
from gaitjax import UserError
from gaitjax.data.walk import Labels
from gaitjax.evaluation import protocols
from gaitjax.runs.stored import open_model
from tests.running import gaitjax, logged, results, same_weights, train, weights
from tests.trees import masks, write, write_tree

VALIDATED = ("--config.data.validation_subjects=2", "--config.eval.every=1", "--config.eval.enabled=True")


def test_watching_the_test_set_changes_no_weight_chooses_nothing_and_compiles_once(
    origins_run, tmp_path, caplog
):
    with jax.log_compiles(), caplog.at_level(logging.WARNING):
        train(tmp_path, "--config.eval.every=1", "--config.eval.enabled=True", "--config.train.log_every=3")
    assert same_weights(weights(tmp_path), weights(origins_run)) and not (tmp_path / "best.npz").exists()
    curve = [line["test/rank1"] for line in logged(tmp_path)]
    assert len(curve) == 4 and curve[-1] == results(origins_run)["rank1"]
    compiled = [
        record.getMessage() for record in caplog.records if record.getMessage().startswith("Compiling")
    ]
    assert [sum(name in text for text in compiled) for name in ("_embeddings", "__call__")] == [1, 1]

    train(tmp_path, "--mode=eval", "--step=all")
    assert [results(tmp_path / f"eval/step-{step}")["rank1"] for step in (2, 4)] == curve[1::2]
    with pytest.raises(UserError, match="it has 2, 4"):
        train(tmp_path, "--mode=eval", "--step=3")


def test_validation_subjects_are_not_trained_on_and_choose_the_best_step(walkers, tmp_path):
    train(tmp_path, *VALIDATED)
    curve = [line["validation/rank1"] for line in logged(tmp_path)]
    assert not any("test/rank1" in line for line in logged(tmp_path))
    best = 1 + int(np.argmax(curve))
    assert same_weights(weights(tmp_path / "best.npz"), weights(tmp_path, best))
    chosen = package.load(tmp_path / "best.npz")
    np.testing.assert_array_equal(
        chosen.embed(masks("a")), package.load(tmp_path, step=best).embed(masks("a"))
    )
    trained = open_model(tmp_path).was_trained_on(walkers.sketches("train"))
    assert trained.tolist() == [labels.subject in ("001", "002") for labels in walkers.splits["train"].labels]

    train(tmp_path, "--mode=eval", "--step=best")
    assert results(tmp_path / f"eval/step-{best}")["run"]["step"] == best
    with pytest.raises(UserError, match=r"eval\.max_frames: 8 then"):
        train(tmp_path, *VALIDATED, "--config.eval.max_frames=4")

    (tmp_path / "best.npz").unlink()  # As after a kill between the checkpoint and the file.
    train(tmp_path, *VALIDATED)
    assert same_weights(weights(tmp_path / "best.npz"), weights(tmp_path, best))


def test_a_partitions_validation_set_is_held_out(tmp_path, capsys):
    lists = {"TRAIN_SET": ["3", "4"], "VAL_SET": ["1", "2"], "TEST_SET": ["5", "6"]}
    flags = [f"--manual_dir={write_tree(tmp_path / 'in', '123456')}", f"--data_dir={tmp_path}"]
    gaitjax(
        "prepare",
        "folder",
        "--name=own",
        *flags,
        "--partition",
        write(tmp_path / "p.json", json.dumps(lists)),
    )
    train(tmp_path / "run", "--config.data.name=own", f"--config.data.dir={tmp_path}")
    assert "held out for validation: 1, 2." in capsys.readouterr().out
    assert "validation/rank1" in logged(tmp_path / "run")[-1] and (tmp_path / "run/best.npz").exists()


def test_training_subjects_outside_a_listed_protocol_validate_by_retrieval():
    labels = [Labels(subject, "00", walk) for subject in "12" for walk in "abc"]
    for description in ({"name": "grew"}, {"name": "gait3d", "probe_set": []}):
        (condition,) = protocols.build(protocols.for_validation(description, labels), labels).conditions
        assert (condition.gallery.rows(labels), condition.probes.rows(labels)) == ([0, 3], [1, 2, 4, 5])


@pytest.mark.parametrize(
    ("count", "message"), [(1, "0, or at least 2"), (3, "only 1 training"), (4, "only 4")]
)
def test_too_few_or_too_many_validation_subjects_are_refused(count, message, walkers, tmp_path):
    with pytest.raises(UserError, match=message):
        train(tmp_path, f"--config.data.validation_subjects={count}")
