"""Each benchmark, from a miniature of its download to its table."""

import functools
import hashlib
import http.server
import threading
import zipfile

import numpy as np
import pytest
import tensorflow_datasets as tfds
from gaitjax.data_builders.gait3d import Gait3d

from gaitjax import UserError
from gaitjax.data.dataset import Dataset
from gaitjax.data.inputs import side_cut
from gaitjax.data_builders import listed
from gaitjax.runs.prepare import builder_class
from tests import miniatures
from tests.running import gaitjax, results, train
from tests.trees import read_prepared, write, write_pickle

CONFIGS = {
    "casia_b": (
        "gaitstr_casiab",
        "--config.model.encoder.widths=2,2,4",
        "--config.model.gaitstr.bones=False",
    ),
    "ou_mvlp": ("gaitstr_oumvlp",),
    "gait3d": ("origins_gait3d",),
    "grew": ("origins_grew",),
    "ccpg": ("origins_ccpg",),
    "sustech1k": ("origins_sustech1k",),
    "ccgr_mini": ("origins_ccgrmini",),
}
KEYS = {
    "casia_b": "cl/rank1",
    "ou_mvlp": "nm_matched/rank1",
    "gait3d": "minp",
    "grew": "local/rank20",
    "ccpg": "reid/bg/map",
    "sustech1k": "umbrella/rank1",
    "ccgr_mini": "map",
}


@pytest.mark.parametrize("dataset", miniatures.BENCHMARKS)
def test_the_owners_files_and_opengaits_pickles_give_one_dataset_that_trains(dataset, tmp_path, capsys):
    forms = {
        "owner": miniatures.write_owners(dataset, tmp_path / "owner"),
        "pickles": miniatures.write_pickles(dataset, tmp_path / "pickles"),
        "cut": miniatures.write_pickles(dataset, tmp_path / "cut", cut=True),
    }
    for form, flags in forms.items():
        gaitjax("prepare", dataset, *flags, f"--data_dir={tmp_path / 'data' / form}")
        walks = read_prepared(dataset, tmp_path / "data" / form)
        assert sorted(labels for _, labels in walks) == sorted(miniatures.labels_of(dataset))
        training_subjects = list(dict.fromkeys(labels[0] for labels in miniatures.labels_of(dataset)))[:2]
        for (split, labels), walk in walks.items():
            seen = side_cut if form == "cut" else np.asarray
            np.testing.assert_array_equal(
                seen(walk.silhouettes), seen(miniatures.aligned(dataset, tuple(labels)))
            )
            np.testing.assert_array_equal(walk.poses, miniatures.joints(dataset, tuple(labels)))
            assert (split == "train") == (labels.subject in training_subjects)
    assert "are missing" in capsys.readouterr().out or dataset == "sustech1k"
    fingerprints = {Dataset(dataset, tmp_path / "data" / form).fingerprint for form in ("owner", "pickles")}
    assert len(fingerprints) == 1

    config, *flags = CONFIGS[dataset]
    train(
        tmp_path / "run",
        f"--config.data.dir={tmp_path / 'data/owner'}",
        "--config.eval.enabled=True",
        *flags,
        config=config,
    )
    scores, printed = results(tmp_path / "run"), capsys.readouterr().out
    assert 0 <= scores[KEYS[dataset]] <= 100
    assert (scores["run"]["step"], {scores["run"]["fingerprint"]}) == (4, fingerprints)
    assert "(published)" not in printed and "test subjects are scored" in printed
    assert f"Departs from the {config} recipe: data.frames = 3 (recipe: 30)" in printed
    if dataset == "grew":
        rows = zipfile.ZipFile(tmp_path / "run/submission.zip").read("submission.csv").decode().splitlines()
        assert rows[0] == "videoId," + ",".join(f"rank{rank}" for rank in range(1, 21))
        assert [row.split(",")[0] for row in rows[1:]] == ["01DdvEHX", "zz3kq0aa"]
        assert sorted(rows[1].split(",")[1:5]) == ["1", "1", "2", "2"]
        assert "not comparable" in printed


def test_the_gaitstr_authors_bundle(tmp_path):
    for labels in miniatures.labels_of("casia_b"):
        folder = tmp_path.joinpath("CASIA-B-mix", *labels)
        write_pickle(folder / f"{labels[2]}.pkl", miniatures.aligned("casia_b", labels))
        np.save(folder / f"{labels[2]}.npy", miniatures.joints("casia_b", labels)[..., :2].transpose(2, 0, 1))
        np.save(folder / f"{labels[2]}_orientation.npy", np.zeros((2, 6, 18)))
    gaitjax("prepare", "casia_b", f"--manual_dir={tmp_path}", f"--data_dir={tmp_path / 'data'}")
    for (_, labels), walk in read_prepared("casia_b", tmp_path / "data").items():
        np.testing.assert_array_equal(
            walk.poses[..., :2], miniatures.joints("casia_b", tuple(labels))[..., :2]
        )


def test_psymo_and_tfds_data_source(tmp_path):
    gaitjax(
        "prepare",
        "psymo",
        f"--manual_dir={miniatures.write_psymo(tmp_path / 'psymo')}",
        f"--data_dir={tmp_path}",
    )
    records = tfds.data_source("psymo", data_dir=tmp_path, split="test", download=False)
    assert len(records) == 16
    first = records[0]
    assert (first["subject"], first["type"], first["view"]) == (b"009", b"bg_0", b"00_0")
    assert first["silhouettes"].shape == (6, 64, 64)
    assert (first["silhouette_frames"].tolist(), first["pose_frames"].tolist()) == (
        [*range(7, 13)],
        [*range(1, 7)],
    )


@pytest.mark.parametrize(
    ("dataset", "counts"),
    [("casia_b", (74, 50)), ("ou_mvlp", (5153, 5154)), ("grew", (20_000, 6001)), ("ccpg", (100, 100))],
)
def test_the_split_rules_give_the_published_counts(dataset, counts, tmp_path):
    partition = builder_class(dataset)(data_dir=tmp_path).partition(())
    assert (len(partition.train), len(partition.test)) == counts
    assert not partition.train & partition.test


@pytest.fixture
def list_server(tmp_path, monkeypatch):
    """Stands in for OpenGait's repository, on loopback."""
    file = miniatures.write_partition("gait3d", tmp_path / "served/datasets/Gait3D/Gait3D.json")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setattr(listed, "OPENGAIT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield file
        server.shutdown()


@pytest.mark.parametrize("genuine", [True, False])
def test_a_missing_list_is_downloaded_and_must_match_its_checksum(
    genuine, list_server, tmp_path, monkeypatch
):
    content = list_server.read_bytes()
    if genuine:
        monkeypatch.setattr(
            Gait3d, "PARTITION_FILE", ("Gait3D", len(content), hashlib.sha256(content).hexdigest())
        )
    flags = miniatures.write_pickles("gait3d", tmp_path)[:1]
    if genuine:
        gaitjax("prepare", "gait3d", *flags, f"--data_dir={tmp_path}")
        assert len(Dataset("gait3d", tmp_path).protocol["probe_set"]) == 2
    else:
        with pytest.raises(UserError, match="--partition FILE"):
            gaitjax("prepare", "gait3d", *flags, f"--data_dir={tmp_path}")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"TRAIN_SET": ["0001"], "TEST_SET": ["0001"]}', "in both"),
        ('{"TRAIN_SET": [1], "TEST_SET": [2]}', "names in quotes"),
        ('{"TEST_SET": []}', "no TRAIN_SET"),
        ('{"TRAIN_SET": ["1"], "TEST_SET": ["2"]}', "None of the subjects"),
        ('{"TRAIN_SET": ["0001"], "TEST_SET": ["0002"]}', "PROBE_SET"),
        ('{"TRAIN_SET": ["0001"', "not valid JSON"),
    ],
)
def test_a_wrong_partition_is_named(content, message, tmp_path):
    source = miniatures.write_pickles("gait3d", tmp_path)[0]
    with pytest.raises(UserError, match=message):
        gaitjax(
            "prepare",
            "gait3d",
            source,
            f"--partition={write(tmp_path / 'p.json', content)}",
            f"--data_dir={tmp_path}",
        )
