"""Silhouettes as people really have them give the same sequences as clean ones."""

import os
import pickle
import shutil
import unicodedata

import numpy as np
import pytest
from PIL import Image

from gaitjax import UserError
from gaitjax.common.limits import MAX_FRAMES
from gaitjax.data.align import align
from gaitjax.data.files import pickles
from gaitjax.data.masks import as_mask
from gaitjax.data.names import frame_numbers
from tests.trees import masks, read_tree, write, write_frames, write_pickle

MASKS = masks("walk", frames=12)
CLEAN = np.stack([align(mask) for mask in MASKS])


def palette(colour):
    def convert(mask):
        image = Image.fromarray(mask // 255)
        image.putpalette([0, 0, 0, *colour])
        return image

    return convert


def channels(*make):
    return lambda mask: Image.fromarray(
        np.dstack([np.broadcast_to(np.uint8(f(mask)), mask.shape) for f in make])
    )


def same(mask):
    return mask


NAMES = [
    "{}.png", "{:06}.PNG", "frame {} mask.png", "cam2_{}_v3.png", "001-nm-01-090-{}.png",
    "{}.bmp", "{}.tif", "{}.TIFF", "{}.gif", "{}.pgm",
]  # fmt: skip
PIXELS = {
    "0 and 1": lambda mask: Image.fromarray(mask // 255),
    "1-bit": lambda mask: Image.fromarray(mask > 0),
    "palette": palette((255, 255, 255)),
    "red palette": palette((128, 0, 0)),
    "RGB": channels(same, same, same),
    "RGB 0 and 1": channels(*[lambda mask: mask // 255] * 3),
    "opaque RGBA": channels(same, same, same, lambda mask: 255),
    "white on transparent": channels(*[lambda mask: 255] * 3, same),
    "black on transparent": channels(*[lambda mask: 0] * 3, same),
    "grey and alpha": channels(same, lambda mask: 255),
    "16-bit": lambda mask: Image.fromarray(np.uint16(mask) * 257),
    "16-bit 0 and 255": lambda mask: Image.fromarray(np.uint16(mask)),
    "16-bit 0 and 1": lambda mask: Image.fromarray(np.uint16(mask // 255)),
}


def only_walk(root, **options):
    walks, notes = read_tree(root, **options)
    assert list(walks) == ["1/nm/0"]
    return walks["1/nm/0"], notes


@pytest.mark.parametrize("name", NAMES)
def test_any_numbering_and_format(name, tmp_path):
    write_frames(tmp_path / "1/nm/0", MASKS, name)
    walk, notes = only_walk(tmp_path)
    np.testing.assert_array_equal(walk.silhouettes, CLEAN)
    assert (walk.silhouette_frames.tolist(), notes) == (list(range(1, 13)), [])


@pytest.mark.parametrize("form", PIXELS)
def test_any_way_of_storing_a_mask(form, tmp_path):
    write_frames(tmp_path / "1/nm/0", MASKS, convert=PIXELS[form])
    np.testing.assert_array_equal(only_walk(tmp_path)[0].silhouettes, CLEAN)


@pytest.mark.parametrize("name", ["{}.jpg", "{}.JPEG", "{}.webp"])
def test_compression_noise_does_not_move_the_crop(name, tmp_path):
    write_frames(tmp_path / "1/nm/0", MASKS, name)
    assert np.abs(only_walk(tmp_path)[0].silhouettes - np.float32(CLEAN)).mean() < 0.2


def test_frames_of_different_sizes(tmp_path):
    write_frames(tmp_path / "1/nm/0", [np.pad(mask, [(n, 2 * n), (0, 0)]) for n, mask in enumerate(MASKS)])
    np.testing.assert_array_equal(only_walk(tmp_path)[0].silhouettes, CLEAN)


def test_litter_is_ignored(tmp_path):
    write_frames(tmp_path / "1/nm/0", MASKS)
    for junk in (
        ".DS_Store",
        "1/nm/0/._001.png",
        "1/nm/0/Thumbs.db",
        "__MACOSX/1/nm/0/001.png",
        "1/desktop.ini",
    ):
        write(tmp_path / junk, b"junk")
    walk, notes = only_walk(tmp_path)
    np.testing.assert_array_equal(walk.silhouettes, CLEAN)
    assert notes == []


def test_doubled_folders(tmp_path):
    write_frames(tmp_path / "all/1/1/nm/0", MASKS)
    np.testing.assert_array_equal(only_walk(tmp_path / "all")[0].silhouettes, CLEAN)

    write_frames(tmp_path / "split/1/nm/0", MASKS[:7])
    write_frames(tmp_path / "split/1/1/nm/0", MASKS[5:], first=6)
    np.testing.assert_array_equal(only_walk(tmp_path / "split")[0].silhouettes, CLEAN)

    for name in ("01/01/0", "02/01/0", "03/03/03/0"):  # A type may be named like its subject.
        write_frames(tmp_path / "alike" / name, MASKS[:1])
    assert list(read_tree(tmp_path / "alike")[0]) == ["01/01/0", "02/01/0", "03/03/0"]


def test_spaces_accents_and_links(tmp_path):
    write_frames(tmp_path / "elsewhere/sac à dos", MASKS)
    (tmp_path / "in").mkdir()
    os.symlink(tmp_path / "elsewhere", tmp_path / "in" / unicodedata.normalize("NFD", "Zoé 步态"))
    os.symlink(tmp_path / "in", tmp_path / "elsewhere/circle")
    os.symlink(tmp_path / "unmounted", tmp_path / "in/gone")
    walks, notes = read_tree(tmp_path / "in")
    np.testing.assert_array_equal(walks.pop("Zoé 步态/sac à dos").silhouettes, CLEAN)
    assert (walks, notes) == ({}, [("links that lead nowhere", str(tmp_path / "in/gone"))])


def test_patterns(tmp_path):
    write_frames(tmp_path / "1/090_nm_01", MASKS[:1])
    assert list(read_tree(tmp_path, pattern="{subject}/{view}_{type}_{type}")[0]) == ["1/nm_01/090"]
    with pytest.raises(UserError, match="two ways"):
        read_tree(tmp_path, pattern="{subject}/{view}_{type}")


@pytest.mark.parametrize("suffix", ["png", "jpg"])
def test_blank_and_truncated_frames_are_dropped_and_named(suffix, tmp_path):
    folder = tmp_path / "1/nm/0"
    write_frames(folder, [*MASKS[:3], 0 * MASKS[0], 0 * MASKS[0] + 255], "{}." + suffix)
    whole = (folder / f"2.{suffix}").read_bytes()
    write(folder / f"2.{suffix}", whole[: 3 * len(whole) // 4])
    write(folder / f"6.{suffix}", b"")
    walk, notes = only_walk(tmp_path)
    assert walk.silhouette_frames.tolist() == [1, 3]
    reasons = {os.path.basename(note.where)[0]: note.reason for note in notes}
    assert reasons.keys() == set("2456")
    assert "truncated" in reasons["2"] and "blank" in reasons["4"] and "filled" in reasons["5"]


@pytest.mark.parametrize(
    ("convert", "message"),
    [
        (lambda mask: 255 - mask, "inverted"),
        (
            lambda mask: np.random.default_rng(0).integers(256, size=(*mask.shape, 3), dtype=np.uint8),
            "colour",
        ),
        (
            lambda mask: (
                np.random.default_rng(0).integers(256, size=(*mask.shape, 3), dtype=np.uint8)
                & mask[..., None]
            ),
            "colour",
        ),
        (lambda mask: np.uint8(mask // 2 + np.arange(60) * 2), "photograph"),
        (lambda mask: np.zeros((5000, 8), np.uint8), "5000×8"),
    ],
)
def test_what_is_not_a_mask_is_refused_by_name(convert, message, tmp_path):
    write_frames(tmp_path / "1/nm/0", [convert(mask) for mask in MASKS[:3]])
    with pytest.raises(UserError, match=rf"1/nm/0/00\d.png is .*{message}"):
        read_tree(tmp_path)


@pytest.mark.parametrize(
    ("rival", "message"), [("1.png", "both frame 1"), ("002 (1).png", "not numbered like")]
)
def test_ambiguous_frames_are_refused(rival, message, tmp_path):
    write_frames(tmp_path / "1/nm/0", MASKS)
    shutil.copy(tmp_path / "1/nm/0/002.png", tmp_path / "1/nm/0" / rival)
    with pytest.raises(UserError, match=message):
        read_tree(tmp_path)


def test_an_overlong_sequence_is_refused_before_any_decoding(tmp_path):
    for number in range(MAX_FRAMES + 1):
        write(tmp_path / f"1/nm/0/{number}.png", b"")
    with pytest.raises(UserError, match="10,001 frames"):
        read_tree(tmp_path)


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_pickled_arrays_of_every_protocol(protocol, tmp_path):
    values = np.arange(24.0).reshape(2, 3, 4)
    for array in (values, np.asfortranarray(values), values.astype(">f4"), values.transpose(1, 0, 2), CLEAN):
        np.testing.assert_array_equal(
            pickles.load_array(write_pickle(tmp_path / "a.pkl", array, protocol)), array
        )
    with_gaps = np.array([CLEAN[0], None, CLEAN[1]], object)
    np.testing.assert_array_equal(
        pickles.load_array(write_pickle(tmp_path / "a.pkl", with_gaps, protocol)), CLEAN[:2]
    )


def test_a_pickle_cannot_run_code(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    for value in (MakesAFolder(), np.array([MakesAFolder()])):
        write_pickle(tmp_path / "1/nm/0/0.pkl", value)
        with pytest.raises(UserError, match="only NumPy arrays"):
            read_tree(tmp_path)
    assert not (tmp_path / "made").exists()


def test_wrong_pickles_are_named(tmp_path):
    write(tmp_path / "1/nm/0/0.pkl", pickle.dumps(CLEAN)[:500])
    assert only_walk(tmp_path)[1][0].reason == "pickles dropped as unreadable"
    for value, message in ((np.zeros((6, 85)), r"shape \(85,\)"), (255 - CLEAN, "inverted")):
        write_pickle(tmp_path / "1/nm/0/0.pkl", value)
        with pytest.raises(UserError, match=message):
            read_tree(tmp_path)
    write_frames(tmp_path / "1/nm/0", MASKS)
    with pytest.raises(UserError, match="both claim"):
        read_tree(tmp_path)


@pytest.mark.parametrize(
    "name",
    [
        lambda n: f"{1700000000 + n / 29.97:.6f}",
        lambda n: str(round(1700000000.5 + n / 8, 3)),
        lambda n: f"20240101_1200{int(n / 29.97):02}_{int(1000 * (n / 29.97 % 1)):03}",
        lambda n: f"x{300 - 3 * n}_f{n}",
        lambda n: f"{n}_x{300 - 3 * n}",
    ],
)
def test_timestamps_and_coordinates_keep_the_order(name):
    numbers = frame_numbers([f"{name(n)}.png" for n in range(60)])
    assert numbers == sorted(set(numbers))


def test_numbers_that_give_two_orders_are_refused():
    with pytest.raises(UserError, match="in two ways"):
        frame_numbers([f"{(n + 12) // 25}_{(n + 12) % 25}.png" for n in range(25)])


@pytest.mark.parametrize(
    "value", [np.uint8(2), np.uint8(15), np.uint8(128), np.uint16(900), np.float32(1.0000001)]
)
def test_a_figure_of_any_one_value_is_white(value):
    mask = masks("walk")[0]
    np.testing.assert_array_equal(as_mask((mask > 0) * value), mask)


def test_label_maps_and_pages_among_single_frames_are_refused(tmp_path):
    write_frames(tmp_path / "labels/1", np.uint8(masks("walk") // 255 * (np.arange(60) % 9)))
    with pytest.raises(UserError, match="too dim"):
        read_tree(tmp_path / "labels")
    first, *others = map(Image.fromarray, masks("walk"))
    write_frames(tmp_path / "pages/1", MASKS[:1], "{}.tif", first=0)
    first.save(write(tmp_path / "pages/1/1.tif", ""), save_all=True, append_images=others)
    with pytest.raises(UserError, match=r"1\.tif holds several pictures"):
        read_tree(tmp_path / "pages")
