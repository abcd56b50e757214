"""Alignment equals OpenGait's, but for its crashes and the frames that it drops by mistake."""

import numpy as np
import pytest

from gaitjax.data.align import align
from gaitjax.data.masks import as_mask
from tests.golden.cases import GOLDEN


@pytest.mark.parametrize("case", range(5))
def test_golden_frames(case):
    golden = np.load(GOLDEN / "alignment.npz")
    kept = [frame for raw in golden[f"{case}/raw"] if (frame := align(as_mask(raw))) is not None]
    assert len(kept) == len(golden[f"{case}/aligned"])
    assert np.abs(np.int16(kept) - golden[f"{case}/aligned"]).max() <= 1


def test_39_white_pixels_are_blank_and_40_are_not():
    mask = np.zeros((50, 50), np.uint8)
    mask[:39, 20] = 255
    assert align(mask) is None and align(mask, "area") is not None
    mask[39, 20] = 255
    assert align(mask) is not None


def test_a_body_in_the_first_column_and_a_sliver_are_kept():
    edge = np.zeros((64, 40), np.uint8)
    edge[:, 0] = 255
    for mask in (edge, np.full((400, 3), 255, np.uint8)):
        assert np.flatnonzero(align(mask).all(axis=0)).tolist() == [32]


@pytest.mark.parametrize("seed", range(40))
def test_any_blob_comes_out_full_height_and_centred_wherever_it_was(seed):
    rng = np.random.default_rng(seed)
    height = int(rng.integers(40, 200))
    mask = np.zeros((height, 3 * height), np.uint8)
    left = int(rng.integers(height))
    for row in mask:
        row[left + rng.integers(height // 8) : left + height // 4 + rng.integers(height // 8)] = 255
    frame = align(mask)
    columns = frame.sum(axis=0, dtype=int)
    assert frame.any(axis=1).all()
    assert columns[:32].sum() <= columns.sum() / 2 < columns[:33].sum()
    np.testing.assert_array_equal(align(np.pad(mask, [rng.integers(30, size=2), (0, 0)])), frame)
