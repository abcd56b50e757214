"""Other detectors' skeletons give COCO's, and poses that cannot be right are refused with their cause."""

import json

import numpy as np
import pytest

from gaitjax import UserError
from gaitjax.data.inputs import MODALITIES, Inputs
from gaitjax.data.skeletons import COCO_NAMES
from gaitjax.inference.walks import WalkReader
from tests.trees import INPUTS, alphapose, figure, masks, openpose, poses, read_tree, write, write_frames

RECORDS = json.loads((INPUTS / "poses/coco_17.json").read_text())
COCO = np.float32([record["keypoints"] for record in RECORDS]).reshape(-1, 17, 3)
READER = WalkReader(Inputs(64, MODALITIES, 17), "bicubic")


def from_file(file):
    return read_tree(INPUTS / "masks/clean", file)[0]["clean"].poses


def from_python(joints):
    return READER.one(masks("walk"), joints, True, True, []).poses


def test_alphaposes_whole_body_output_gives_coco():
    np.testing.assert_array_equal(from_file(INPUTS / "poses/halpe_26.json"), COCO)


@pytest.mark.parametrize("count", [26, 33, 133, 136])
def test_larger_skeletons_give_coco_in_every_container(count, tmp_path):
    joints = poses("others", len(COCO), count)
    joints[
        :, [0, 2, 5, 7, 8, 11, 12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28] if count == 33 else range(17)
    ] = COCO
    if count == 33:
        joints = np.insert(joints, 2, -0.3, axis=-1)
        named = [
            [dict(zip(("x", "y", "z", "visibility"), j, strict=True)) for j in f] for f in joints.tolist()
        ]
        write(tmp_path / "landmarks.json", json.dumps(named))
    np.save(tmp_path / "a.npy", joints)
    np.savez(tmp_path / "a.npz", keypoints=joints, fps=25)
    write(tmp_path / "a.json", alphapose(joints))
    for number, frame in enumerate(joints):
        write(tmp_path / f"json/{number}.json", openpose(frame))
        write(tmp_path / f"text/{number}.txt", " ".join(map(repr, frame.ravel().tolist())))
    for file in tmp_path.iterdir():
        np.testing.assert_array_equal(from_file(file), COCO)
    np.testing.assert_array_equal(from_python(joints), COCO)


@pytest.mark.parametrize(
    ("joints", "cause"),
    [
        (np.load(INPUTS / "poses/y_before_x.npy"), "x and y seem to be swapped"),
        (np.load(INPUTS / "poses/depth_as_third.npy"), "depth and not a confidence"),
        (COCO * [1, 1, 4000], "depth and not a confidence"),
        (COCO * [1, -1, 1] + [0, 160, 0], "upside down"),
    ],
)
def test_wrong_axes_are_refused_with_their_cause(joints, cause, tmp_path):
    np.save(tmp_path / "a.npy", joints)
    for file in (tmp_path / "a.npy", write(tmp_path / "a.json", alphapose(joints))):
        with pytest.raises(UserError, match=cause):
            from_file(file)
    with pytest.raises(UserError, match=cause):
        from_python(joints)


def test_shares_of_the_frame_become_pixels_only_if_they_lie_on_the_walker(tmp_path):
    np.save(tmp_path / "shares.npy", COCO / [240, 160, 1])
    np.testing.assert_allclose(from_file(tmp_path / "shares.npy"), COCO, rtol=1e-6)
    walk = READER.one(INPUTS / "masks/clean.gif", COCO / [240, 160, 1], True, False, [])
    np.testing.assert_allclose(walk.poses, COCO, rtol=1e-6)
    centred = np.float32((COCO - [90, 90, 0]) / [50, 50, 1])
    np.testing.assert_array_equal(from_python(centred), centred)


def test_doubtful_poses_are_not_refused():
    stumble, marked = COCO.copy(), COCO.copy()
    stumble[:3] = stumble[:3, :, [1, 0, 2]]
    marked[:, :5] = -1
    for joints in (stumble, marked, COCO * [1, 1, 100], *(poses(seed, 3) for seed in range(50))):
        assert from_python(joints).any()


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_a_table_is_read_by_its_header(separator, tmp_path):
    names = [
        "image_name",
        *(f"{joint}_{value}" for joint in COCO_NAMES for value in ("x", "y", "conf")),
        "id",
    ]
    rows = [[f"./1-nm-0/{n:06}.jpg", *map(repr, frame.ravel().tolist()), "7"] for n, frame in enumerate(COCO)]
    order = np.random.default_rng(0).permutation(len(names))
    table = "\n".join(separator.join(row[column] for column in order) for row in [names, *rows])
    write_frames(tmp_path / "in/1/nm/0", masks("walk"))
    write(tmp_path / "poses/table.csv", table)
    walks, notes = read_tree(tmp_path / "in", tmp_path / "poses")
    np.testing.assert_array_equal(walks["1/nm/0"].poses, COCO)
    assert notes == []
    write(tmp_path / "poses/table.csv", table.replace("left_knee_y", "other"))
    with pytest.raises(UserError, match="lacks the columns left_knee_y"):
        read_tree(tmp_path / "in", tmp_path / "poses")


def test_the_poses_are_the_walkers_and_not_the_passer_bys(tmp_path):
    write_frames(
        tmp_path / "walk", [figure(n, 90) | figure(n, 260, 150, 130) * (n < 4) for n in range(8)], first=0
    )
    for number, frame in enumerate(COCO):
        write(tmp_path / f"poses/{number}.json", openpose(frame + np.float32([168, 0, 0.05]), frame))
    np.testing.assert_array_equal(read_tree(tmp_path / "walk", tmp_path / "poses")[0]["walk"].poses, COCO)
