"""What `prepare` does to keep a user's own dataset right."""

import json
import os
import unicodedata

import numpy as np
import pytest

from gaitjax import UserError
from gaitjax.data.align import align
from gaitjax.data.dataset import Dataset
from gaitjax.data.names import canonical
from gaitjax.runs.prepare import builder_class
from tests import miniatures
from tests.running import ROOT, gaitjax
from tests.trees import masks, read_prepared, write, write_frames, write_tree


def prepare(root, data_dir, *flags, kind="folder"):
    gaitjax("prepare", kind, "--name=own", f"--manual_dir={root}", f"--data_dir={data_dir}", *flags)
    return json.loads((Dataset("own", data_dir).location / "metadata.json").read_text())


def partition(tmp_path, **lists):
    return f"--partition={write(tmp_path / 'split.json', json.dumps(lists))}"


@pytest.mark.parametrize("kind", ["folder", f"{ROOT}/examples/own_dataset.py:Corridor"])
def test_masks_are_cleaned_unless_asked_and_the_choice_is_part_of_the_build(kind, tmp_path, capsys):
    speckled = masks("walk")
    speckled[:, 0, 0] = 255
    for subject in "12":
        write_frames(tmp_path / f"in/p{subject}_run1_cam1", speckled)
    for flags, frames in (([], masks("walk")), (["--no_clean", "--overwrite"], speckled)):
        prepare(tmp_path / "in", tmp_path, *flags, kind=kind)
        for walk in read_prepared("own", tmp_path).values():
            np.testing.assert_array_equal(walk.silhouettes, [align(mask) for mask in frames])
        assert ("2 walks cleaned of specks" in capsys.readouterr().out) == (not flags)
    with pytest.raises(UserError, match="other sources or options"):
        prepare(tmp_path / "in", tmp_path, kind=kind)


@pytest.mark.parametrize("name", [*miniatures.BENCHMARKS, "psymo"])
def test_a_benchmark_is_never_cleaned(name):
    assert builder_class(name).LAYOUT.benchmark


@pytest.mark.parametrize("views", [("",), ("000", "090")])
@pytest.mark.parametrize("named", ["", "walks/2"])
def test_a_folder_one_level_off_is_refused_with_the_right_one(named, views, tmp_path):
    write_tree(tmp_path / "in/walks", views=views)
    with pytest.raises(UserError, match=rf"{tmp_path}/in/walks(?![/\w])"):
        prepare(tmp_path / "in" / named, tmp_path)


def test_a_folder_of_splits_is_refused_and_a_copy_beside_the_tree_is_not(tmp_path):
    for split in ("train", "test"):
        write_tree(tmp_path / "in" / split, views=("",))
    with pytest.raises(UserError, match="groups, not subjects"):
        prepare(tmp_path / "in", tmp_path)
    prepare(tmp_path / "in/train", tmp_path)


@pytest.mark.parametrize(
    "twins", [("Alice", "alice"), ("1", "01"), ("bob", "bob "), ("p7", "P007"), ("Zoé", "Zoe\u0301")]
)
def test_look_alike_subjects_are_refused_by_both_names(twins, tmp_path):
    write_tree(tmp_path / "in", subjects=[*twins, "x"])
    with pytest.raises(UserError, match="look like one name") as refusal:
        prepare(tmp_path / "in", tmp_path)
    assert all(repr(name) in str(refusal.value) or ascii(name) in str(refusal.value) for name in twins)
    write_tree(tmp_path / "other", subjects=[twins[0], "x"])
    is_one_text = unicodedata.normalize("NFC", twins[1]) == twins[0]
    with pytest.raises(UserError, match="in both" if is_one_text else "look like one name"):
        prepare(tmp_path / "other", tmp_path, partition(tmp_path, TRAIN_SET=twins[:1], TEST_SET=twins[1:]))


def test_names_that_differ_stay_apart():
    names = ["1", "10", "100", "0", "1_01", "11", "ann", "anne", "00001train"]
    assert len(set(map(canonical, names))) == len(names)


@pytest.mark.parametrize("option", ["manual_dir", "poses", "partition", "link"])
def test_an_input_inside_the_target_is_refused_and_survives(option, tmp_path):
    target = tmp_path / "data/own/1.0.0"
    write_tree(target / "manual_dir", pose_root=target / "poses")
    write(target / "partition", json.dumps({"TRAIN_SET": ["1"], "TEST_SET": ["2"]}))
    root = write_tree(tmp_path / "in")
    if option == "link":
        os.symlink(target / "manual_dir/1", root / "7")
    flags = [f"--{option}={target / option}"] * (option != "link")
    with pytest.raises(UserError, match="which preparing the dataset would replace"):
        prepare(root, tmp_path / "data", *flags, "--overwrite")
    assert len(list(target.iterdir())) == 3


def test_validation_subjects_are_stored_in_the_train_split_and_listed(tmp_path, capsys):
    root = write_tree(tmp_path / "in", pose_root=tmp_path / "poses")
    plain = prepare(root, tmp_path, partition(root, TRAIN_SET=["1", "2", "3"], TEST_SET=["10"]))
    assert (plain["validation"], plain["inputs"]["modalities"]) == ([], ["silhouettes"])
    assert "Nothing was dropped" in capsys.readouterr().out
    flag = partition(root, TRAIN_SET=["1"], VAL_SET=["3", "2"], TEST_SET=["10"])
    with pytest.raises(UserError, match="changed: split"):
        prepare(root, tmp_path, flag)
    index = prepare(root, tmp_path, flag, "--overwrite")
    assert index["validation"] == ["2", "3"]
    assert (index["splits"], index["fingerprint"]) == (plain["splits"], plain["fingerprint"])
    index = prepare(root, tmp_path, f"--poses={tmp_path / 'poses'}", "--overwrite")
    assert index["inputs"] == {"size": 64, "modalities": ["silhouettes", "joints"], "joints": 17}
    with pytest.raises(UserError, match="10 in both VAL_SET and TEST_SET"):
        prepare(root, tmp_path, partition(root, TRAIN_SET=["1"], VAL_SET=["10"], TEST_SET=["10"]))
