"""A file that cannot be imported is called what it is."""

import gzip
import zipfile

import numpy as np
import pytest

from gaitjax import UserError
from gaitjax import config as configs
from gaitjax.inference import opengait
from gaitjax.inference.torch_file import other_architecture, read_checkpoint
from tests.golden.cases import CASES, load_case
from tests.trees import INPUTS, write


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ((INPUTS / "pointer.pt").read_bytes(), "Git LFS pointer.*git lfs pull"),
        (b"\n<!DOCTYPE html><title>Sign in</title>", "a web page"),
        (b"", "is empty"),
        (b"Entry not found", "a text file"),
        (gzip.compress(b"weights", mtime=0), "an archive"),
    ],
)
def test_a_file_that_is_no_checkpoint_is_named_for_what_it_is(content, message, tmp_path):
    with pytest.raises(UserError, match=message):
        read_checkpoint(write(tmp_path / "model.pt", content))


def test_archives_of_other_things_are_told_from_checkpoints(tmp_path):
    np.savez(tmp_path / "model.npz", weights=np.ones(3))
    with zipfile.ZipFile(tmp_path / "release.zip", "w") as archive:
        archive.writestr("GaitBase/GaitBase-60000.pt", "")
    for name, message in (("model.npz", "needs no importing"), ("release.zip", "Extract the .pt file")):
        with pytest.raises(UserError, match=message):
            read_checkpoint(tmp_path / name)


@pytest.mark.parametrize(
    ("key", "name"),
    [
        ("set_block1.forward_block.0.conv.weight", "GaitSet"),
        ("TFA.forward_block.conv1d3x1.0.0.conv.weight", "GaitPart"),
        ("map_layer0.forward_block.0.weight", r"SkeletonGait\+\+"),
        ("GLConvA0.1.global_conv3d.conv3d.weight", "the deeper GaitGL"),
        ("features.0.weight", "an unknown architecture"),
    ],
)
def test_an_architecture_that_gaitjax_lacks_is_named(key, name):
    with pytest.raises(UserError, match=f"holds {name}.*no --config fits"):
        opengait.convert({key: np.ones(1)}, configs.load("gaitgl_casiab"), {})


@pytest.mark.parametrize("name", CASES)
def test_our_own_architectures_are_not_taken_for_others(name):
    assert other_architecture(load_case(name)[1]) is None
