"""Pose files in all their forms, and the clip that a model sees of them."""

import json

import numpy as np
import pytest

from gaitjax import UserError
from gaitjax.data.files import pose_files, pose_tables
from gaitjax.data.files.pose_files import Person, person_on_silhouette
from gaitjax.data.pose import as_poses, clip_frames, pose_clip
from tests.trees import (
    alphapose,
    masks,
    openpose,
    pose_text,
    poses,
    read_tree,
    write,
    write_frames,
    write_pickle,
)

POSES = poses("walk", frames=12)
TEXT_FORMS = {
    "plain": lambda text: text,
    "BOM": lambda text: "\ufeff" + text,
    "CRLF and blank lines": lambda text: "\r\n" + text.replace("\n", "\r\n\r\n") + "\r\n\r\n",
    "trailing separator": lambda text: text.replace("\n", ",\n") + ",",
    "spaces": lambda text: text.replace(",", ", "),
}


def read(tmp_path):
    write_frames(tmp_path / "in/1/nm/0", masks("walk"))
    walks, notes = read_tree(tmp_path / "in", tmp_path / "poses")
    return walks["1/nm/0"], notes


@pytest.mark.parametrize("form", TEXT_FORMS)
def test_text_and_tables(form, tmp_path):
    for number, frame in enumerate(POSES, 1):
        write(tmp_path / f"poses/1/nm/0/f{number}.txt", TEXT_FORMS[form](pose_text(frame)))
    np.testing.assert_array_equal(read(tmp_path)[0].poses, POSES)

    rows = [
        f"./001-nm-01-000/{number:06}.jpg," + pose_text(frame).split(",", 2)[2]
        for number, frame in enumerate(POSES, 1)
    ]
    table = write(
        tmp_path / "pose.csv", TEXT_FORMS[form]("\n".join(["image_name,nose_x", *rows, rows[0][:60]]))
    )
    ((name, span),) = pose_tables.index_csv(str(table))
    notes = []
    values, numbers = pose_files.read_poses([span], None, notes)
    np.testing.assert_array_equal(values, POSES)
    assert (name, numbers.tolist(), len(notes)) == ("001-nm-01-000", list(range(1, 13)), 1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", ["1/nm/0.json", "1/nm/0/alphapose-results.json"])
def test_alphapose_keeps_the_best_of_a_repeated_frame(name, encoding, tmp_path):
    records = json.loads(alphapose(POSES, first=20))[::-1]
    records.insert(0, {**records[3], "keypoints": [1] * 51, "score": 0.4})
    write(tmp_path / "poses" / name, json.dumps(records).encode(encoding))
    walk, _ = read(tmp_path)
    np.testing.assert_array_equal(walk.poses, POSES)
    assert walk.pose_frames.tolist() == list(range(20, 32))


def test_openpose_keeps_the_person_on_the_silhouette(tmp_path):
    rows, columns = np.nonzero(masks("walk")[0])
    walker = np.float32(np.stack([columns[:18], rows[:18], np.full(18, 0.5)], axis=-1))
    bystander, outside = np.float32(np.full((18, 3), 0.9)), walker + np.float32([0, 500, 0.4])
    write(tmp_path / "poses/1/nm/0/v_001_keypoints.json", openpose(outside, bystander, walker))
    write(tmp_path / "poses/1/nm/0/v_002_keypoints.json", openpose())
    write(tmp_path / "poses/1/nm/0/v_003_keypoints.json", openpose(walker)[:50])
    walk, notes = read(tmp_path)
    np.testing.assert_array_equal(walk.poses, walker[None])
    assert len(notes) == 1 and "v_003" in notes[0].where


def test_arrays_in_either_order(tmp_path):
    (tmp_path / "poses/1/nm").mkdir(parents=True)
    for array in (POSES, np.float64(POSES[..., :2]), POSES.transpose(2, 0, 1)):
        np.save(tmp_path / "poses/1/nm/0.npy", array)
        np.testing.assert_array_equal(read(tmp_path)[0].poses[..., :2], POSES[..., :2])
    np.save(tmp_path / "poses/1/nm/0.npy", POSES[:, :15])
    with pytest.raises(UserError, match=r"0.npy has shape \(12, 15, 3\)"):
        read(tmp_path)


def test_poses_that_belong_to_nothing_are_refused(tmp_path):
    write(tmp_path / "poses/2/nm/0.json", alphapose(POSES))
    with pytest.raises(UserError, match=r"No poses .* such as 1/nm/0"):
        read(tmp_path)


def test_the_clip_is_central_or_repeated():
    assert clip_frames(11, 4).tolist() == [3, 4, 5, 6]
    assert clip_frames(3, 7).tolist() == [0, 1, 2, 0, 1, 2, 0]


def test_normalisation_removes_position_and_scale():
    clip = pose_clip(POSES, 17, 12, normalize=True)
    np.testing.assert_allclose(
        [clip[..., 1].min(axis=1), clip[..., 1].max(axis=1)], [[-1] * 12, [1] * 12], atol=1e-6
    )
    np.testing.assert_allclose(pose_clip(POSES * [7, 7, 1] + [900, 40, 0], 17, 12, True), clip, atol=1e-5)
    np.testing.assert_array_equal(pose_clip(POSES, 17, 12, normalize=False), POSES[..., :2])


def test_a_missing_joint_is_interpolated():
    gappy = POSES.copy()
    gappy[4, 9] = 0
    np.testing.assert_allclose(
        pose_clip(gappy, 17, 12, False)[4, 9], POSES[[3, 5], 9, :2].mean(axis=0), rtol=1e-6
    )


def test_the_skeletons_convert_into_each_other():
    openpose_clip = pose_clip(POSES, 18, 12, False)
    np.testing.assert_array_equal(openpose_clip[:, 2], POSES[:, 6, :2])  # The right shoulder.
    np.testing.assert_array_equal(pose_clip(as_poses(openpose_clip, "poses"), 17, 12, False), POSES[..., :2])
    body_25 = np.insert(np.pad(openpose_clip, [(0, 0), (0, 6), (0, 0)]), 8, 1, axis=1)
    np.testing.assert_array_equal(as_poses(body_25, "poses")[..., :2], openpose_clip)


@pytest.mark.parametrize("seed", range(30))
def test_no_damage_yields_a_nan_or_a_giant(seed):
    rng = np.random.default_rng(seed)
    values = poses(seed, frames=int(rng.integers(1, 9)))
    values[rng.random(len(values)) < 0.3, :, 1] = 7  # No height.
    values[rng.random(len(values)) < 0.2] = 3  # A single point.
    values[rng.random(values.shape[:2]) < rng.random()] = rng.choice([0, np.nan, np.inf, -1, 1e30])
    assert np.abs(pose_clip(as_poses(values, "poses"), 17, 10, normalize=True)).max() <= 50


def test_one_walk_takes_its_pose_file_and_never_mixes_two(tmp_path):
    write_frames(tmp_path / "walk", masks("a"))
    for name in ("000", "090"):
        write(tmp_path / f"poses/{name}.json", alphapose(poses(name)))
    walks, _ = read_tree(tmp_path / "walk", tmp_path / "poses/090.json", pattern="{subject}/{type}")
    np.testing.assert_array_equal(walks["walk"].poses, poses("090"))
    with pytest.raises(UserError, match="each hold a whole walk"):
        read_tree(tmp_path / "walk", tmp_path / "poses")


def test_a_pickle_named_after_its_walk(tmp_path):
    write_frames(tmp_path / "walks/1/a", masks("a"))
    write_pickle(tmp_path / "poses/1/a.pkl", poses("a"))
    np.testing.assert_array_equal(
        read_tree(tmp_path / "walks", tmp_path / "poses")[0]["1/a"].poses, poses("a")
    )


def test_a_foot_outside_the_frame_loses_the_walker_only_by_ou_mvlps_rule():
    mask = np.uint8(255 * (np.arange(10) < 5) * np.ones((10, 1)))
    walker, bystander = Person(np.array([[2, 2, 1], [2, 10.5, 1]]), 1), Person(np.array([[8, 2, 1]] * 2), 1)
    assert person_on_silhouette([bystander, walker], mask, wholly_inside=False) is walker
    assert person_on_silhouette([walker, bystander], mask, wholly_inside=True) is bystander
