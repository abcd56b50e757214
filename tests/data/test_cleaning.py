"""Noise in a user's masks does not move the crop, and clean masks are left alone."""

import tracemalloc

import cv2
import numpy as np
import pytest

from gaitjax.data.align import align
from gaitjax.data.inputs import Inputs
from gaitjax.data.notes import summarise
from gaitjax.inference.walks import WalkReader
from tests.trees import INPUTS, figure, masks

TIMES = range(40)
WALK = np.stack([figure(time, 40 + 6 * time) for time in TIMES])


def read(frames, clean=True):
    notes = []
    return WalkReader(Inputs(), "bicubic").one(frames, None, True, clean, notes), notes


def aligned(frames):
    return np.stack([align(mask) for mask in frames])


def assert_is_the_walk(frames, walk=WALK, fewest=None):
    found, notes = read(frames)
    assert len(found.silhouettes) >= (fewest or len(walk))
    np.testing.assert_array_equal(found.silhouettes, aligned(walk)[found.silhouette_frames])
    assert len(walk) - len(found.silhouettes) == sum("frames dropped" in note.reason for note in notes)
    return "\n".join(summarise(notes))


def drawn(draw, walk=WALK):
    frames = walk.copy()
    for time, frame in enumerate(frames):
        draw(frame, time)
    return frames


def text(frame, time, y=20, colour=255):
    cv2.putText(frame, f"2024-05-01 12:00:{time:02}", (8, y), cv2.FONT_HERSHEY_SIMPLEX, 0.5, colour)


@pytest.mark.parametrize(
    ("name", "removed"),
    [
        ("stray_pixel", "specks or overlays"),
        ("background_of_1", "a background that was not black"),
        ("probabilities.npz", "a background that was not black"),
        ("was_jpeg", "a background that was not black"),
        ("second_person", "other figures"),
    ],
)
def test_noisy_masks_give_the_clean_walk_and_the_noise_is_counted(name, removed):
    walk, notes = read(INPUTS / "masks" / name)
    np.testing.assert_array_equal(walk.silhouettes, read(INPUTS / "masks/clean", False)[0].silhouettes)
    assert notes == [(f"walks cleaned of {removed}", f"{INPUTS / 'masks' / name} (in 8 of 8 frames)")]


NOISE = {
    "video range": lambda: np.where(WALK, 235, 16).astype(np.uint8),
    "hazy probabilities": lambda: abs(WALK / 255 - np.random.default_rng(0).uniform(0, 0.3, WALK.shape)),
    "faint noise": lambda: WALK | np.uint8(np.random.default_rng(0).random(WALK.shape) < 0.1),
    "timestamp": lambda: drawn(text),
    "timestamp just above the head": lambda: drawn(lambda frame, time: text(frame, time, 46)),
    "red timestamp": lambda: drawn(lambda f, t: text(f, t, 20, (255, 0, 0)), WALK[..., None].repeat(3, -1)),
    "border": lambda: drawn(lambda frame, _: cv2.rectangle(frame, (0, 0), (319, 179), 255, 5)),
    "inset border": lambda: drawn(lambda frame, _: cv2.rectangle(frame, (4, 4), (315, 175), 255, 2)),
    "bar just above the head": lambda: drawn(lambda frame, _: frame[2:45, 5:315].fill(255)),
    "banner": lambda: drawn(lambda frame, _: frame[:25].fill(255)),
    "logo larger than the walker": lambda: drawn(lambda frame, _: frame[2:38, 200:310].fill(255)),
    "dim walker and a white speck": lambda: drawn(
        lambda frame, _: frame[2, 2:4].fill(255), WALK // 255 * 100
    ),
}


@pytest.mark.parametrize("noise", NOISE)
def test_backgrounds_and_overlays_do_not_move_the_crop(noise):
    assert "walks cleaned of" in assert_is_the_walk(NOISE[noise]())


@pytest.mark.parametrize("quality", [15, 40, 75, 98])
def test_the_ringing_of_any_jpeg_quality_is_removed(quality):
    files = (cv2.imencode(".jpg", mask, [cv2.IMWRITE_JPEG_QUALITY, quality])[1] for mask in WALK[:8])
    frames = np.stack([cv2.imdecode(file, cv2.IMREAD_GRAYSCALE) for file in files])
    assert (
        np.abs(np.int16(read(frames)[0].silhouettes) - aligned(np.uint8(255 * (frames > 127)))).mean() < 0.1
    )


def test_without_cleaning_the_alignment_is_opengaits():
    frames = drawn(text)
    walk, notes = read(frames, clean=False)
    np.testing.assert_array_equal(walk.silhouettes, aligned(frames))
    assert notes == []


def test_frames_that_hold_only_noise_are_dropped():
    walk = WALK * (np.arange(40) < 15)[:, None, None].astype(np.uint8)
    for frames in (drawn(text, walk), np.where(walk, 235, 16).astype(np.uint8)):
        np.testing.assert_array_equal(read(frames)[0].silhouettes, aligned(WALK[:15]))


@pytest.mark.parametrize("rows", [slice(67, 72), slice(134, 140), slice(95, 105)])
def test_a_detached_head_foot_or_half_stays(rows):
    cut = drawn(lambda frame, _: frame[rows].fill(0))
    assert assert_is_the_walk(cut, cut) == ""
    assert_is_the_walk(drawn(text, cut), cut)


@pytest.mark.parametrize(
    ("passer_by", "fewest"),
    [
        (lambda time: figure(time, 300 - 14 * (time - 10), 175, 160) * (10 <= time < 30), 32),
        (lambda time: figure(time + 3, 290 - 6 * time, 140, 70), 32),
        (lambda time: figure(time + 3, 400 - 12 * time), 32),
        (lambda time: figure(0, 160, 160, 120), 28),
    ],
    ids=["larger", "smaller", "alike", "standing"],
)
def test_the_walker_is_followed_through_a_crossing(passer_by, fewest):
    frames = WALK | np.stack([passer_by(time) for time in TIMES])
    walk, notes = read(frames)
    errors = np.abs(np.int16(walk.silhouettes) - aligned(WALK)[walk.silhouette_frames]).mean(axis=(1, 2))
    assert np.sum(errors == 0) >= fewest - 2 and errors.max() < 8
    assert not any("unclear" in note.reason for note in notes)


def test_two_people_who_are_alike_are_reported_and_never_mixed():
    first, second = (np.stack([figure(time + x, x + 2 * time) for time in TIMES]) for x in (40, 190))
    walk, notes = read(first | second)
    assert any(np.array_equal(walk.silhouettes, aligned(one)) for one in (first, second))
    assert "unclear who the walker is" in notes[-1].reason


@pytest.mark.parametrize("seed", range(12))
def test_any_clean_mask_aligns_as_without_cleaning(seed):
    rng = np.random.default_rng(seed)
    scale, method = rng.uniform(0.7, 3), rng.choice([cv2.INTER_AREA, cv2.INTER_LINEAR, cv2.INTER_CUBIC])
    frames = [cv2.resize(mask, None, fx=scale, fy=scale, interpolation=method) for mask in masks(seed)]
    if seed % 2:
        frames = [cv2.GaussianBlur(mask, (0, 0), scale * rng.uniform(0.4, 1)) for mask in frames]
    assert assert_is_the_walk(frames, frames) == ""


@pytest.mark.parametrize("seed", range(12))
def test_any_specks_away_from_the_walker_change_nothing(seed):
    rng = np.random.default_rng(seed)

    def sprinkle(frame, _):
        near = cv2.dilate(frame, np.ones((15, 15), np.uint8))
        for y, x, side in rng.integers([0, 0, 1], [177, 317, 3], (rng.integers(200), 3)):
            if not near[y : y + side, x : x + side].any():
                frame[y : y + side, x : x + side] = 255
                near[max(y - 1, 0) : y + side + 1, max(x - 1, 0) : x + side + 1] = 255

    assert_is_the_walk(drawn(sprinkle, WALK[:10]), WALK[:10])


def test_a_long_walk_of_large_frames_is_not_held_in_memory():
    frame = figure(1, 500, 900, 800, (1000, 1000))
    frame[0, 0] = frame[-1, -1] = 255
    tracemalloc.start()
    walk, _ = read([frame] * 80)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(walk.silhouettes) == 80 and peak < 45e6
    np.testing.assert_array_equal(walk.silhouettes[0], walk.silhouettes[-1])
