"""The protocols against their golden values, and the metrics against their definitions."""

import json

import numpy as np
import pytest

from gaitjax import UserError
from gaitjax.data.walk import Labels
from gaitjax.evaluation import distances, embeddings_file, metrics, protocols
from gaitjax.evaluation.scoring import score
from gaitjax.evaluation.submission import submission_zip
from tests.golden.cases import GOLDEN
from tests.miniatures import BENCHMARKS
from tests.running import gaitjax, results
from tests.trees import write


@pytest.mark.parametrize("name", BENCHMARKS)
def test_golden_protocols(name, tmp_path, capsys):
    case = np.load(GOLDEN / "protocols" / f"{name}.npz")
    np.savez(tmp_path / "e.npz", **{key: case[key] for key in ("embeddings", "subjects", "types", "views")})
    lists = {key.upper(): case[key].tolist() for key in ("probe_set", "gallery_set") if key in case}
    partition = write(
        tmp_path / "p.json", json.dumps({"TRAIN_SET": [], "TEST_SET": sorted(set(case["subjects"])), **lists})
    )
    gaitjax(
        "score",
        tmp_path / "e.npz",
        "--protocol",
        name,
        "--out",
        tmp_path / "results.json",
        *["--partition", partition] * bool(lists),
    )
    scores, expected = results(tmp_path), json.loads(str(case["expected"]))
    assert {key: scores[key] for key in expected} == pytest.approx(expected, abs=0.01)
    headline = {"ccpg": "gait/", "sustech1k": "overall/"}.get(name, "")
    conditions = [
        value for key, value in expected.items() if key.startswith(headline) and key.endswith("rank1")
    ]
    assert scores["rank1"] == pytest.approx(np.mean(conditions), abs=0.01)
    assert "(published)" not in capsys.readouterr().out  # These cases have only a few of the subjects.
    if name == "ou_mvlp":
        assert scores["nm_matched/rank1"] > scores["nm/rank1"]


@pytest.mark.parametrize("seed", range(20))
def test_ranks_equal_a_sort_of_every_row_in_any_chunks(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(distances, "PAIRS_PER_CHUNK", int(rng.integers(1, 300)))
    probes, gallery = (
        metrics.Items(
            np.float32(rng.normal(size=(n, 3, 4)) + 50), rng.integers(7, size=n), rng.integers(3, size=n)
        )
        for n in rng.integers(1, 30, size=2)
    )
    exclude = bool(seed % 2)
    ranks = metrics.rank_matches(probes, gallery, precision=True, exclude_own_view=exclude)
    exact = np.linalg.norm(np.float64(probes.embeddings)[:, None] - gallery.embeddings, axis=-1).mean(axis=-1)
    np.testing.assert_allclose(distances.distances(probes.embeddings, gallery.embeddings), exact, rtol=1e-4)
    np.testing.assert_array_equal(
        distances.nearest(probes.embeddings, gallery.embeddings, 5)[0], exact.argsort()[:, :5]
    )
    for row, order in enumerate(exact.argsort()):
        match = gallery.subjects[order] == probes.subjects[row]
        match = match[~(match & exclude & (gallery.views[order] == probes.views[row]))]
        found = np.flatnonzero(match) + 1
        expected = (
            (found[0], np.mean(np.arange(1, len(found) + 1) / found), len(found) / found[-1])
            if len(found)
            else (np.inf, 0, 0)
        )
        assert [values[row] for values in ranks] == pytest.approx(expected)


def test_an_items_distance_to_itself_is_zero():
    embeddings = np.float32(np.random.default_rng(0).normal(size=(20, 16, 256)))
    assert not np.diag(distances.distances(embeddings, embeddings)).any()


def walks(types=("nm-01", "nm-05"), views=("000", "090", "180")):
    labels = [Labels(subject, kind, view) for subject in "123" for kind in types for view in views]
    return np.float32([[[int(item.subject), 0]] for item in labels]), labels


def test_collapsed_embeddings_score_nothing():
    embeddings, labels = walks()
    assert score(embeddings, labels, protocols.FIXED["casia_b"]).metrics["nm/rank1"] == 100
    assert score(0 * embeddings, labels, protocols.FIXED["casia_b"]).metrics["nm/rank1"] == 0


def test_an_empty_cell_is_reported_and_left_out():
    embeddings, labels = walks()
    rows = [row for row, item in enumerate(labels) if item[1:] != ("nm-05", "090")]
    scores = score(embeddings[rows], [labels[row] for row in rows], protocols.FIXED["casia_b"])
    assert scores.metrics["nm/rank1"] == 100
    assert "nm: 2 empty view cells are left out of the mean: 090→000, 090→180." in scores.notes
    assert any(note.startswith("bg has no score") for note in scores.notes)


def test_the_folder_protocol_follows_the_data():
    embeddings, labels = walks(types=("w10", "w2", "x1"), views=("",))
    protocol = protocols.build({"name": "folder"}, labels)
    assert {labels[row].type for row in protocol.conditions[0].gallery.rows(labels)} == {"w2"}
    assert score(embeddings, labels, protocol).columns == [
        "rank1",
        "rank5",
        "rank10",
        "map",
        "minp",
        "w/rank1",
        "x/rank1",
    ]
    embeddings, labels = walks()
    assert (
        "matrix"
        in score(embeddings, labels, protocols.build({"name": "folder"}, labels)).conditions["overall"]
    )


def test_a_name_cannot_become_a_formula_in_the_submission():
    labels = [Labels("00001", "01", "a"), Labels("probe", "03", "=1+1")]
    with pytest.raises(UserError, match="not named like"):
        submission_zip(np.ones((2, 1, 2), np.float32), labels, protocols.FIXED["grew"])


@pytest.mark.parametrize(
    ("change", "protocol", "message"),
    [
        ({"embeddings": np.ones((18, 2))}, "casia_b", r"\[N, parts, dim\]"),
        ({"embeddings": np.full((18, 1, 2), np.nan)}, "casia_b", "not finite"),
        ({"views": np.array(["0"])}, "casia_b", "18 embeddings"),
        ({"views": np.array([None] * 18)}, "casia_b", "plain arrays"),
        ({}, "ccpg", "no test subject"),
        ({}, "gait3d", "--partition"),
        ({}, "casia", "no protocol"),
    ],
)
def test_what_cannot_be_scored_is_named(change, protocol, message, tmp_path):
    embeddings, labels = walks()
    arrays = dict(zip(("subjects", "types", "views"), np.array(labels).T, strict=True))
    np.savez(tmp_path / "e.npz", **{"embeddings": embeddings, **arrays, **change})
    with pytest.raises(UserError, match=message):
        gaitjax("score", tmp_path / "e.npz", "--protocol", protocol)


def test_score_leaves_out_training_subjects_and_guards_its_input(tmp_path, capsys):
    labels = [(s, t, v) for s in ("001", "075", "076") for t in ("nm-01", "nm-05") for v in ("000", "090")]
    file = tmp_path / "e.npz"
    embeddings_file.write(file, np.float32([int(item[0]) for item in labels]).reshape(-1, 1, 1), labels)
    gaitjax("score", file, "--protocol=casia_b")
    assert "4 sequences of subjects outside the test split" in capsys.readouterr().out
    with pytest.raises(UserError, match="--gallery names nm-1"):
        gaitjax("score", file, "--protocol=folder", "--gallery=nm-01,nm-1")
    with pytest.raises(UserError, match="--out would replace"):
        gaitjax("score", file, "--protocol=folder", "--out", file)
