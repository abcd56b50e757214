"""A walk gives the same silhouettes whatever holds it, and nothing in a tree vanishes without a word."""

import cv2
import numpy as np
import pytest
from PIL import Image

from gaitjax import UserError
from gaitjax.data.align import align
from gaitjax.data.inputs import Inputs, side_cut
from gaitjax.data.layout import Layout, ending_in
from gaitjax.inference.walks import WalkReader
from tests.trees import INPUTS, masks, poses, read_tree, write, write_frames, write_pickle

MASKS = masks("walk", frames=7)
ALIGNED = np.stack([align(mask) for mask in MASKS])
READER = WalkReader(Inputs(), "bicubic")


def read(frames, aligning=True):
    notes = []
    return READER.one(frames, None, aligning, True, notes).silhouettes, notes


def store(path, frames):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix in (".avi", ".mkv"):
        codec = cv2.VideoWriter.fourcc(*("MJPG" if path.suffix == ".avi" else "FFV1"))
        video = cv2.VideoWriter(str(path), codec, 25, frames.shape[:0:-1])
        for frame in frames:
            video.write(np.dstack([frame] * 3))
        video.release()
    elif path.suffix in (".gif", ".tif", ".png"):
        first, *others = map(Image.fromarray, frames)
        first.save(path, save_all=True, append_images=others)
    elif path.suffix:
        {".npy": np.save, ".npz": np.savez_compressed, ".pkl": write_pickle}[path.suffix](path, frames)
    else:
        write_frames(path, frames)
    return path


LOSSLESS = ["", ".mkv", ".gif", ".tif", ".png", ".npy", ".npz", ".pkl"]


@pytest.mark.parametrize("place", ["2/nm/090{}", "2/nm/090/masks{}"])
@pytest.mark.parametrize("suffix", [*LOSSLESS[1:], ".avi"])
def test_a_file_is_a_walk_inside_a_tree_of_folders(place, suffix, tmp_path):
    store(tmp_path / "1/nm/090", MASKS)
    store(tmp_path / place.format(suffix), MASKS)
    walks, notes = read_tree(tmp_path)
    assert (list(walks), notes) == (["1/nm/090", "2/nm/090"], [])
    np.testing.assert_array_equal(walks["2/nm/090"].silhouettes, ALIGNED)


@pytest.mark.parametrize(
    ("files", "labels"),
    [
        (["ann.gif", "bob.npy"], ["ann", "bob"]),
        (["ann.pkl", "basil.pkl"], ["ann", "basil"]),
        (["ann/a.pkl", "bob/b.avi"], ["ann/a", "bob/b"]),
        (["ann/a/masks.npz", "bob/b/masks.npz"], ["ann/a", "bob/b"]),
        (["ann/a/1.gif", "ann/a/2.gif", "bob/a/1.gif"], ["ann/a/1", "ann/a/2", "bob/a/1"]),
    ],
)
def test_a_tree_of_files_alone_is_labelled_by_its_depth(files, labels, tmp_path):
    for file in files:
        store(tmp_path / file, MASKS)
    assert list(read_tree(tmp_path)[0]) == labels


def test_whatever_yields_no_walk_is_named(tmp_path):
    store(tmp_path / "1/nm/0", MASKS)
    (tmp_path / "2/empty").mkdir(parents=True)
    others = [
        "readme.md",
        "1/nm/0/background.png",
        "1/nm/0_gei.png",
        "1/nm/0.avi",
        "1/nm/9.mat",
        "3/nm/0.npz",
    ]
    for name in [*others, "3/nm/1.mp4", "1/nm/0/deeper/still/1.png"]:
        write(tmp_path / name, "junk")
    named = {note.where.split(" (")[0] for note in read_tree(tmp_path)[1]}
    assert named == {
        str(tmp_path / name) for name in [*others, "3/nm/1.mp4", "2/empty", "1/nm/0/deeper/still"]
    }


@pytest.mark.parametrize("name", ["clean.gif", "clean.avi", "channel_first.npz"])
def test_one_file_is_a_walk(name):
    expected = read(INPUTS / "masks/clean")[0]
    np.testing.assert_array_equal(read(INPUTS / "masks" / name)[0], expected)
    ((_, path, walk),) = READER.under(INPUTS / "masks" / name, None, None, True, [])
    assert path == str(INPUTS / "masks" / name)
    np.testing.assert_array_equal(walk.silhouettes, expected)


def test_one_picture_is_not_taken_for_the_walk_around_it():
    with pytest.raises(UserError, match="a single picture, not a walk"):
        read(INPUTS / "masks/clean/001.png")


def test_any_usual_order_of_axes(tmp_path):
    colour, last = MASKS[..., None].repeat(3, -1), MASKS.transpose(1, 2, 0)
    orders = [MASKS[:, None], MASKS[None, ..., None], last, last[:, :, None], list(MASKS[:, None])]
    for frames in (*orders, *(np.moveaxis(colour, -1, axis) for axis in (0, 1)), np.moveaxis(colour, 0, -1)):
        np.testing.assert_array_equal(read(frames)[0], ALIGNED)
        np.testing.assert_array_equal(read(write_pickle(tmp_path / "walk.pkl", frames))[0], ALIGNED)


def test_arrays_beside_others_or_one_for_each_frame(tmp_path):
    np.savez(tmp_path / "both.npz", masks=MASKS, joints=poses("walk"), fps=25)
    np.savez(tmp_path / "each.npz", *MASKS)
    write_pickle(tmp_path / "ragged.pkl", [np.pad(mask, [(n, 0), (0, 0)]) for n, mask in enumerate(MASKS)])
    (tmp_path / "frames").mkdir()
    for number, mask in enumerate(MASKS):
        np.save(tmp_path / f"frames/{number}.npy", mask)
    for name in ("both.npz", "each.npz", "ragged.pkl", "frames"):
        np.testing.assert_array_equal(read(tmp_path / name)[0], ALIGNED)
    np.savez(tmp_path / "two.npz", a=MASKS, b=MASKS)
    with pytest.raises(UserError, match=r"one array of masks .* a \(7, 80, 60\), b"):
        read(tmp_path / "two.npz")


@pytest.mark.parametrize("suffix", LOSSLESS)
def test_aligned_frames_are_kept_and_raw_ones_of_their_size_are_aligned(suffix, tmp_path):
    raw = np.stack([cv2.resize(np.pad(mask, [(30, 0), (0, 50)]), (64, 64)) for mask in MASKS])
    cases = {
        "square": (ALIGNED, ALIGNED),
        "cut": (side_cut(ALIGNED), ALIGNED),
        "raw": (raw, np.stack([align(mask) for mask in raw])),
    }
    for name, (frames, expected) in cases.items():
        found, notes = read(store(tmp_path / f"{name}{suffix}", frames))
        np.testing.assert_array_equal(found, expected)
        assert notes == []


@pytest.mark.parametrize("aligning", [True, False])
def test_larger_aligned_frames_are_scaled_down_and_that_is_said(aligning, tmp_path):
    large = np.stack([align(mask, size=128) for mask in MASKS])
    for frames in (large, side_cut(large), store(tmp_path / "walk.pkl", side_cut(large))):
        found, notes = read(frames, aligning)
        assert np.abs(found - large.reshape(-1, 64, 2, 64, 2).mean(axis=(2, 4))).mean() < 1.5
        assert [note.reason for note in notes] == ["walks scaled down from larger aligned frames"]
    found, notes = read(INPUTS / "masks/aligned_128.pkl", aligning)
    assert found.shape == (4, 64, 64) and "scaled down" in notes[0].reason


def test_a_benchmarks_pickles_keep_their_pixels(tmp_path):
    odd = np.roll(ALIGNED, 5, axis=2)
    odd[:, 0, 0] = 255
    store(tmp_path / "1/1.pkl", odd)
    (source,) = Layout("1/1.pkl", ending_in(r"(?P<subject>\d)"), benchmark=True).find(tmp_path, None, [])
    np.testing.assert_array_equal(source.read([]).silhouettes, odd)


def test_a_model_of_another_size_gets_frames_of_that_size():
    walk = WalkReader(Inputs(128), "bicubic").one(MASKS, None, True, True, [])
    np.testing.assert_array_equal(walk.silhouettes, [align(mask, size=128) for mask in MASKS])


def test_a_model_of_joints_alone_needs_no_frames():
    walk = WalkReader(Inputs(64, ("joints",), 17), "bicubic").one(None, poses("walk"), True, True, [])
    assert walk.silhouettes.shape == (0, 64, 64)
    np.testing.assert_array_equal(walk.poses, poses("walk"))


@pytest.mark.parametrize("suffix", [".npy", ".npz", ".pkl"])
def test_an_overlong_array_is_refused(suffix, tmp_path):
    with pytest.raises(UserError, match="10,001 frames"):
        read(store(tmp_path / f"long{suffix}", np.zeros((10_001, 8, 8), np.uint8)))
