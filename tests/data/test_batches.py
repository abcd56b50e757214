"""Seeded properties of the sampler, and the augmentation against OpenCV."""

import collections

import cv2
import jax
import numpy as np
import pytest

from gaitjax.data import augment
from gaitjax.data.align import align
from gaitjax.data.batches import Batches, balanced, sample_frames
from gaitjax.data.inputs import side_cut
from tests.trees import masks

FRAMES = np.stack([align(mask) for mask in masks("walk", 3)])


@pytest.mark.parametrize("seed", range(25))
def test_batches_are_balanced_repeatable_and_the_same_in_shares(seed):
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.repeat(np.arange(9), rng.integers(1, 8, size=9))).tolist()
    identities, sequences, step = (
        2 * int(rng.integers(1, 5)),
        int(rng.integers(1, 5)),
        int(rng.integers(10**6)),
    )
    read_by = collections.defaultdict(list)

    def batches(share=(0, 1)):
        def read(index):
            read_by[share].append(index)
            return np.broadcast_to(
                np.uint8(np.arange(5 + index)[:, None, None]), (5 + index, 64, 64)
            ), np.full((2, 17, 2), index)

        return Batches(
            labels, read, balanced(labels, identities, sequences), 6, "ordered", seed, 10**6, share
        )

    whole = batches()[step]
    assert sorted(collections.Counter(whole["labels"]).values()) == [sequences] * identities
    assert whole["labels"].tolist() == [labels[index] for index in whole["joints"][:, 0, 0, 0]]
    for index, count in collections.Counter(read_by[0, 1]).items():
        assert count == 1 or labels.count(labels[index]) < sequences
    shares = [batches((share, 2))[step] for share in range(2)]
    for key, values in whole.items():
        np.testing.assert_array_equal(np.concatenate([share[key] for share in shares]), values)
    assert read_by[0, 2] + read_by[1, 2] == read_by[0, 1]
    assert len({tuple(batches().choose(other)) for other in range(8)}) > 1


@pytest.mark.parametrize("seed", range(40))
def test_frame_sampling(seed):
    rng = np.random.default_rng(seed)
    length, count = int(rng.integers(1, 60)), int(rng.integers(1, 32))
    ordered, consecutive, unordered = (
        sample_frames(rng, length, count, kind) for kind in ("ordered", "consecutive", "unordered")
    )
    assert all(
        len(frames) == count and 0 <= frames.min() <= frames.max() < length
        for frames in (ordered, consecutive, unordered)
    )
    np.testing.assert_array_equal(consecutive, (consecutive[0] + np.arange(count)) % length)
    if length >= count + 4:
        assert (np.diff(ordered) > 0).all() and ordered[-1] - ordered[0] < count + 4
    if length >= count:
        assert len(set(unordered)) == count


def test_sampling_reaches_both_ends():
    rng = np.random.default_rng(0)
    for kind in ("ordered", "consecutive", "unordered"):
        assert set(np.concatenate([sample_frames(rng, 12, 4, kind) for _ in range(200)])) == set(range(12))


def test_the_warps_are_opencvs():
    corners = np.float32([(3, 0), (9, 64), (63 - 7, 0), (63 - 1, 64)])
    stretch = cv2.getPerspectiveTransform(corners, np.float32([(0, 0), (0, 64), (64, 0), (64, 64)]))
    frame, cut = np.float32(FRAMES[0]), np.float32(side_cut(FRAMES[0]))
    ours = augment.warp(frame[..., None], augment.perspective_matrix(np.float32([3, 9, 7, 1]), 64, 64))
    np.testing.assert_allclose(ours[..., 0], cv2.warpPerspective(frame, stretch, (64, 64)), atol=8)
    ours = augment.warp(cut[..., None], augment.rotation_matrix(np.float32(7), 64, 44))
    np.testing.assert_allclose(
        ours[..., 0], cv2.warpAffine(cut, cv2.getRotationMatrix2D((32, 22), 7, 1), (44, 64)), atol=8
    )


@pytest.mark.parametrize("transform", ["perspective", "flip", "rotate", "erase"])
def test_a_transform_has_its_probability_and_one_draw_per_sequence(transform):
    frame = np.uint8(np.random.default_rng(0).integers(1, 256, (64, 64)))
    clips = np.broadcast_to(frame, (400, 2, 64, 64))
    augmented = np.asarray(
        jax.jit(augment.Augmentation(**{transform: 0.3}).__call__)(jax.random.key(0), clips)
    )
    np.testing.assert_array_equal(augmented[:, 0], augmented[:, 1])
    changed = np.abs(augmented[:, 0] - side_cut(frame) / 255).max(axis=(1, 2)) > 1e-6
    assert changed.mean() == pytest.approx(0.3, abs=0.07)
    if transform == "erase":
        shares = (augmented[changed, 0] == 0).mean(axis=(1, 2))
        assert 0.045 < shares.min() < 0.07 and 0.18 < shares.max() < 0.21
