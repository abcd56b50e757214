"""`gaitjax.load`, and the commands around it."""

import json
import subprocess
import sys

import numpy as np
import pytest

import gaitjax as package
from gaitjax import UserError
from gaitjax.data.align import align
from gaitjax.data.inputs import side_cut
from gaitjax.inference.model import Model
from gaitjax.workdir import model_file
from tests.golden.cases import relative_error
from tests.running import gaitjax, results, same_weights, weights
from tests.tiny_models import random_model, tiny_config
from tests.trees import masks, poses, write, write_frames, write_tree

MASKS = masks("1/nm-01/000")
ALIGNED = np.stack([align(mask) for mask in MASKS])


@pytest.fixture(scope="module")
def model(origins_run):
    return package.load(origins_run / "model.npz")


def test_every_form_of_a_walk_gives_one_embedding(model, tmp_path):
    write_frames(tmp_path, MASKS)
    expected = model.embed(ALIGNED, align=False)
    assert (expected.shape, expected.dtype) == ((4, 8), np.float32)
    raw_forms = (
        MASKS,
        MASKS > 0,
        MASKS / 255,
        np.int64(MASKS),
        MASKS // 255,
        list(MASKS),
        MASKS[..., None].repeat(3, -1),
        tmp_path,
    )
    for frames in raw_forms:
        np.testing.assert_array_equal(model.embed(frames), expected)
    np.testing.assert_array_equal(model.embed(side_cut(ALIGNED), align=False), expected)
    np.testing.assert_array_equal(model.embed_many([MASKS[:5], MASKS])[1], expected)
    with pytest.warns(UserWarning, match=r"1 frames dropped as blank: frames\[6\]"):
        np.testing.assert_array_equal(model.embed([*MASKS, 0 * MASKS[0]]), expected)


def test_the_files_alignment_is_the_one_used():
    stored = random_model(tiny_config("origins_ccpg"))
    model = Model(model_file.StoredModel(stored.architecture, stored.variables, "area", {}))
    as_trained = np.stack([align(mask, "area") for mask in MASKS])
    np.testing.assert_array_equal(model.embed(MASKS), model.embed(as_trained, align=False))


@pytest.mark.parametrize(
    ("frames", "options", "message"),
    [
        (MASKS[0], {}, r"\[S, H, W\], but frames\[0\] has shape \(60,\)"),
        (np.dstack([MASKS[0]] * 3), {}, r"shape \(60, 3\)"),
        (MASKS[:0], {}, "no usable frame"),
        (0 * MASKS, {}, "no usable frame.*blank"),
        (255 - MASKS, {}, "inverted"),
        (MASKS / 127.5 - 1, {}, "valued from -1.0"),
        (MASKS * 4.0, {}, "to 1020"),
        (np.where(MASKS, np.nan, 0), {}, "nan"),
        (MASKS.astype(str), {}, "not numbers"),
        (MASKS, {"align": False}, r"\[S, 64, 64\] or \[S, 64, 44\]"),
        (np.broadcast_to(MASKS[:1], (10_001, 80, 60)), {}, "limit is 10,000"),
        ("nowhere", {}, "not a folder"),
    ],
)
def test_wrong_frames_are_named(frames, options, message, model):
    with pytest.raises(UserError, match=message):
        model.embed(frames, **options)


def test_distances_and_nearest(model):
    gallery = model.embed_many([masks(name) for name in "abcd"])
    assert model.distances(gallery[0], gallery[1]) == pytest.approx(
        np.linalg.norm(gallery[0] - gallery[1], axis=-1).mean(), rel=1e-4
    )
    assert model.distances(gallery[:3], gallery).shape == (3, 4)
    matches = model.nearest(gallery[[2, 0]], gallery, k=9)
    assert (
        matches.indices[:, 0].tolist() == [2, 0]
        and matches.indices.shape == (2, 4)
        and not matches.distances[:, 0].any()
    )
    with pytest.raises(UserError, match="one model"):
        model.distances(gallery, gallery[:, :2])


def test_embed_and_match_from_the_shell(model, origins_run, tmp_path, capsys):
    tree = write_tree(tmp_path / "in")
    gaitjax("embed", origins_run / "model.npz", tree, "--out", tmp_path / "e.npz")
    stored = np.load(tmp_path / "e.npz", allow_pickle=False)
    assert [stored[key][-1] for key in ("subjects", "types", "views")] == ["10", "nm-02", "090"]
    np.testing.assert_array_equal(stored["embeddings"][0], model.embed(MASKS))
    gaitjax("match", origins_run, "--gallery", tree, "--probes", tree / "3/nm-02/090", "--top", "2")
    assert capsys.readouterr().out.splitlines()[-2].split() == ["090", "1", "3/nm-02/090", "0.0000"]


def test_a_runs_scores_follow_from_its_exported_models_embeddings(model, origins_run, walkers, tmp_path):
    read, labels = walkers.reader("test"), walkers.splits["test"].labels
    embeddings = model.embed_many((read(index).silhouettes[:8] for index in range(len(labels))), align=False)
    np.savez(
        tmp_path / "e.npz",
        embeddings=embeddings,
        **dict(zip(("subjects", "types", "views"), np.array(labels).T, strict=True)),
    )
    gaitjax("score", tmp_path / "e.npz", "--protocol=synthetic", "--out", tmp_path / "results.json")
    assert results(tmp_path) | {"run": None} == results(origins_run) | {"run": None}


def test_a_pose_model(gaitstr_run, tmp_path):
    model, joints = package.load(gaitstr_run), poses("1/nm-01/000")
    found = model.embed_folder(write_tree(tmp_path / "in", pose_root=tmp_path / "poses"), tmp_path / "poses")
    np.testing.assert_array_equal(found.embeddings[0], model.embed(MASKS, joints))
    raw, refined = model.refine(MASKS, joints)
    assert raw.shape == refined.shape == (6, 17, 2) and np.abs(refined - raw).max() > 0
    for joints, message in (
        (None, "Pass joints"),
        (np.ones((6, 34)), r"shape \(6, 34\)"),
        (np.full((6, 17, 2), np.nan), "no joint"),
    ):
        with pytest.raises(UserError, match=message):
            model.embed(MASKS, joints)


@pytest.mark.smoke
def test_export_writes_any_step_and_a_program_that_needs_no_gaitjax(origins_run, tmp_path):
    gaitjax("export", origins_run, "--step", "2", "--out", tmp_path / "m.npz")
    assert same_weights(weights(tmp_path / "m.npz"), weights(origins_run, 2))
    assert not same_weights(weights(tmp_path / "m.npz"), weights(origins_run))
    np.save(tmp_path / "in.npy", side_cut(ALIGNED))
    code = """
import sys; sys.modules["gaitjax"] = sys.modules["flax"] = None
import jax, numpy as np
program = jax.export.deserialize(open("m.stablehlo", "rb").read())
np.save("out.npy", program.call(np.load("in.npy")[None], np.int32([6]))[0])
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert relative_error(np.load(tmp_path / "out.npy"), package.load(tmp_path / "m.npz").embed(MASKS)) < 1e-5
    assert b"gaitjax/layers" not in (tmp_path / "m.stablehlo").read_bytes()
    with pytest.raises(UserError, match="it has 2, 4"):
        gaitjax("export", origins_run, "--step", "3", "--out", tmp_path / "m.npz")


def test_files_that_are_not_models_are_named(origins_run, tmp_path):
    arrays = dict(np.load(origins_run / "model.npz", allow_pickle=False))
    metadata = json.loads(str(arrays["metadata"]))
    marker = tmp_path / "ran"
    write(tmp_path / "code.py", f"open({str(marker)!r}, 'w')")
    np.savez(
        tmp_path / "later.npz",
        **arrays | {"metadata": json.dumps(metadata | {"format_version": model_file.FORMAT_VERSION + 1})},
    )
    np.savez(
        tmp_path / "foreign.npz",
        **arrays | {"metadata": json.dumps(metadata | {"model": {"name": f"{tmp_path}/code.py:x"}})},
    )
    np.savez(tmp_path / "other.npz", embeddings=np.ones(3))
    write(tmp_path / "cut.npz", (origins_run / "model.npz").read_bytes()[:3000])
    messages = {
        "later": "Upgrade",
        "foreign": "never runs code",
        "other": "not a gaitjax model",
        "cut": "not a whole",
        "none": "does not exist",
    }
    for name, message in messages.items():
        with pytest.raises(UserError, match=message):
            package.load(tmp_path / f"{name}.npz")
    assert not marker.exists()


def test_a_folder_is_taken_for_what_it_is(model, tmp_path):
    write_frames(tmp_path / "raw", MASKS)
    write_frames(tmp_path / "cut", side_cut(ALIGNED))
    np.testing.assert_array_equal(model.embed(tmp_path / "cut", align=False), model.embed(MASKS))
    with pytest.raises(UserError, match="aligned silhouettes are"):
        model.embed(tmp_path / "raw", align=False)
    for call in (model.embed, model.embed_many):
        with pytest.raises(UserError, match="use embed_folder"):
            call(tmp_path)


@pytest.mark.parametrize(
    ("key", "value"),
    [("params/head/embed/kernel", np.nan), ("batch_stats/backbone/encoder/stem/norm/variance", -1)],
)
def test_a_model_that_would_give_nan_is_refused(key, value, origins_run, tmp_path):
    arrays = dict(np.load(origins_run / "model.npz"))
    arrays[key].flat[0] = value
    np.savez(tmp_path / "broken.npz", **arrays)
    with pytest.raises(UserError, match="not finite"):
        gaitjax("embed", tmp_path / "broken.npz", write_tree(tmp_path / "in"), "--out", tmp_path / "e.npz")
    assert not (tmp_path / "e.npz").exists()
