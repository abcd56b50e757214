"""A walk is recognised by its frames, and different walks are not confused."""

import numpy as np
import pytest

from gaitjax.data.inputs import side_cut, undo_side_cut
from gaitjax.data.sketches import same_walks, sketch
from gaitjax.data.walk import Labels
from gaitjax.data.walkers import TYPES, WalkerSource

WALKS = [WalkerSource(Labels("1", kind, "090")).read([]).silhouettes for kind in TYPES]
SKETCHES = np.array([sketch(walk) for walk in WALKS])


@pytest.mark.parametrize("seed", range(10))
def test_a_cut_reordered_or_lengthened_copy_is_found_and_nothing_else(seed):
    rng, walk = np.random.default_rng(seed), WALKS[seed]
    start, other = rng.integers(8), rng.integers(2, size=(5, 64, 64), dtype=np.uint8) * 255
    forms = [
        walk[start : start + 12],
        rng.permutation(walk),
        undo_side_cut(side_cut(walk)),
        np.concatenate([other, walk]),
    ]
    assert same_walks(np.array([sketch(form) for form in forms]), SKETCHES).tolist() == [
        [row, seed] for row in range(4)
    ]


def test_blank_frames_and_one_shared_frame_prove_nothing():
    first, second = (np.concatenate([0 * walk[:3], WALKS[2][:1], walk[:5]]) for walk in WALKS[:2])
    assert not len(same_walks(sketch(first)[None], sketch(second)[None]))
    assert not len(same_walks(SKETCHES, SKETCHES[:0]))


def test_the_sketch_that_model_files_store_does_not_change():
    frames = np.uint8(255 * (np.arange(2 * 64 * 64).reshape(2, 64, 64) % 7 < 3))
    assert sketch(frames)[:3].tolist() == [429805407, 3869552410, 0]
