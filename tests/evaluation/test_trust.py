"""A score is right, or it is refused, and it stands beside published ones only when it is comparable."""

import json
from pathlib import Path

import numpy as np
import pytest

from gaitjax import UserError
from tests.running import gaitjax
from tests.trees import write

SCORES = Path(__file__).parents[1] / "inputs/scores"
CASIA_TYPES = [*(f"nm-0{run}" for run in range(1, 7)), "bg-01", "bg-02", "cl-01", "cl-02"]
CASIA_B = [
    (f"{s:03}", kind, f"{v:03}") for s in range(75, 125) for kind in CASIA_TYPES for v in range(0, 181, 18)
]


@pytest.fixture
def score(tmp_path, capsys):
    """Scores a file, or labels with made-up embeddings. Returns the results and what was printed."""

    def run(source, protocol, *flags, **arrays):
        if not isinstance(source, Path):
            columns = dict(zip(("subjects", "types", "views"), np.array(source).T, strict=True))
            rng = np.random.default_rng(0)
            centres = np.unique(columns["subjects"], return_inverse=True)[1]
            embeddings = rng.normal(size=(len(source), 2, 16))[centres] + rng.normal(
                size=(len(source), 2, 16)
            )
            np.savez(source := tmp_path / "e.npz", **{"embeddings": embeddings, **columns, **arrays})
        gaitjax("score", source, "--protocol", protocol, "--out", tmp_path / "out.json", *flags)
        return json.loads((tmp_path / "out.json").read_text()), capsys.readouterr().out

    return run


def test_a_few_subjects_get_no_published_rows_and_no_headline(score):
    results, printed = score(SCORES / "three_of_fifty.npz", "casia_b")
    assert "(published)" not in printed and "3 of the 50 test subjects" in printed
    assert results["nm/rank1"] == 66.67 and "rank1" not in results and not results["run"]["comparable"]
    assert results["run"]["coverage"] == {
        "subjects": 3,
        "sequences": 12,
        "benchmark_subjects": 50,
        "benchmark_sequences": 5485,
    }


def test_the_whole_test_set_gets_the_published_rows(score):
    results, printed = score(CASIA_B[15:], "casia_b")
    assert results["run"]["comparable"] and "Origins-T (published)" in printed
    assert results["rank1"] == pytest.approx(np.mean([results[f"{key}/rank1"] for key in ("nm", "bg", "cl")]))


@pytest.mark.parametrize(
    ("labels", "obstacle"),
    [
        (CASIA_B[110:], "49 of the 50"),
        ([item for item in CASIA_B if item[2] != "180"], "5,000 of about 5,485"),
        ([item for item in CASIA_B if item[1] != "cl-02"], "4,950 of about 5,485"),
    ],
)
def test_any_other_test_set_does_not(labels, obstacle, score):
    results, printed = score(labels, "casia_b")
    assert obstacle in printed and "(published)" not in printed and not results["run"]["comparable"]


def test_a_list_of_probes_that_is_not_the_benchmarks_is_not_comparable(score, tmp_path):
    labels = [(f"{index % 1000:04}", "cam", f"seq{index}") for index in range(6369)]
    lists = {
        "TRAIN_SET": [],
        "TEST_SET": [item[0] for item in labels[:1000]],
        "PROBE_SET": list(map("-".join, labels[:1000])),
    }
    results, _ = score(labels, "gait3d", "--partition", write(tmp_path / "p.json", json.dumps(lists)))
    assert results["run"]["obstacles"] == ["the split is not the benchmark's"]


@pytest.mark.parametrize("protocol", ["casia_b", "folder"])
def test_one_subject_is_refused(protocol, score):
    with pytest.raises(UserError, match="at least two subjects"):
        score(SCORES / "one_subject.npz", protocol)


@pytest.mark.parametrize("kind", [np.int64, np.float32, "U3", "S3"])
def test_labels_saved_as_numbers_score_like_padded_ones(kind, score, tmp_path):
    arrays = dict(np.load(SCORES / "integer_labels.npz"))
    arrays |= {key: arrays[key].astype(int).astype(kind) for key in ("subjects", "views")}
    np.savez(tmp_path / "numbers.npz", **arrays)
    assert score(tmp_path / "numbers.npz", "casia_b")[0]["nm/rank1"] == 52
    assert score(SCORES / "padded_labels.npz", "casia_b")[0]["nm/rank1"] == 52


@pytest.mark.parametrize("name", ["one_view", "one_view_misspelt", "view_per_clip"])
def test_the_names_of_views_do_not_switch_the_protocol(name, score):
    results, printed = score(SCORES / f"{name}.npz", "folder")
    assert results["rank1"] == 65
    assert "folder protocol" in printed and "Retrieval, with 40 probes counted. Gallery: 20 walks" in printed


def test_a_stray_view_among_real_cameras_is_refused_with_the_remedy(score):
    labels = [(subject, kind, view) for subject in "abcdef" for kind in "12" for view in ("front", "side")]
    expected = score(labels, "folder")[0]["rank1"]
    assert score([("a", "1", "Front "), *labels[1:]], "folder")[0]["rank1"] == expected
    labels[0] = ("a", "1", "fornt")
    with pytest.raises(UserError, match=r"'fornt'.*--scoring"):
        score(labels, "folder")
    assert score(labels, "folder", "--scoring=retrieval")[0]["run"]["conditions"]["overall"]["probes"] == 12


def test_two_spellings_of_a_subject_are_refused(score):
    with pytest.raises(UserError, match="'Bob' and 'bob'"):
        score([(subject, kind, "") for subject in ("Bob", "bob", "eve") for kind in "ab"], "folder")


def test_a_probe_with_a_gallery_walks_very_embedding_does_not_count(score, tmp_path):
    labels = [(subject, kind, "") for subject in "abcd" for kind in "123"]
    embeddings = np.random.default_rng(1).normal(size=(12, 2, 16))
    honest = score(
        [item for item in labels if item[1] != "3"],
        "folder",
        embeddings=np.delete(embeddings, np.s_[2::3], 0),
    )[0]
    embeddings[2::3] = embeddings[::3]
    results, printed = score(labels, "folder", embeddings=embeddings)
    assert results["map"] == honest["map"] < 100 and "4 probes are copies" in printed


def test_every_condition_has_four_ranks_and_its_matrix(score):
    results, _ = score(CASIA_B, "casia_b")
    for key in ("nm", "bg", "cl"):
        found, ranks = results["run"]["conditions"][key], [results[f"{key}/rank{k}"] for k in (1, 5, 10, 20)]
        assert ranks == sorted(set(ranks)) and ranks[2] == found["cmc"][9]
        means = (np.sum(found["matrix"], axis=1) - np.diag(found["matrix"])) / 10
        assert found["by_probe_view"] == pytest.approx(dict(zip(found["views"], means, strict=True)))
        assert ranks[0] == pytest.approx(means.mean())


def test_psymos_other_conditions_get_columns_where_it_has_them(score):
    kinds = ("nm_0", "nm_1", "bg_0", "txt_0", "wsf_0")
    results, _ = score(
        [(subject, kind, view) for subject in "123" for kind in kinds for view in ("0_0", "90_0")], "psymo"
    )
    assert results["run"]["columns"] == [
        *(f"{key}/rank1" for key in ("nm", "bg", "txt", "wsf", "overall")),
        "rank1",
    ]


@pytest.mark.parametrize("form", ["s{:03}".format, lambda number: f"{number}.0", lambda number: number - 1])
def test_subjects_that_the_benchmark_does_not_have_are_refused(form, score, tmp_path):
    arrays = dict(np.load(SCORES / "integer_labels.npz"))
    np.savez(tmp_path / "other.npz", **arrays | {"subjects": list(map(form, arrays["subjects"]))})
    with pytest.raises(UserError, match="Name them like 075"):
        score(tmp_path / "other.npz", "casia_b")
