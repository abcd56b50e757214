"""The verification figures against scikit-learn's."""

import tracemalloc

import numpy as np
import pytest
from sklearn.metrics import roc_curve

from gaitjax.data.walk import Labels
from gaitjax.evaluation import distances, protocols
from gaitjax.evaluation.scoring import score


def walks(subjects, views, seed=0, scale=1.0):
    rng = np.random.default_rng(seed)
    labels = [
        Labels(f"s{subject}", kind, view) for subject in range(subjects) for kind in "abc" for view in views
    ]
    centres = rng.normal(size=(subjects, 2, 6)).repeat(3 * len(views), axis=0)
    return np.float32(scale * (centres + 0.7 * rng.normal(size=centres.shape))), labels


def figures(embeddings, labels):
    return score(embeddings, labels, protocols.build({"name": "folder"}, labels)).metrics


@pytest.mark.parametrize(("views", "scale"), [(["0"], 1), (["0"], 1e-4), (["0", "1", "2"], 300)])
def test_the_figures_are_scikit_learns(views, scale, monkeypatch):
    monkeypatch.setattr(distances, "PAIRS_PER_CHUNK", 3000)
    embeddings, labels = walks(120, views, scale=scale)
    subjects, types, cameras = np.array(labels).T
    counted = (types != "a")[:, None] & (types == "a") & ((cameras[:, None] != cameras) | (len(views) == 1))
    apart = np.linalg.norm(np.float64(embeddings)[:, None] - embeddings, axis=-1).mean(axis=-1)[counted]
    same = (subjects[:, None] == subjects)[counted]
    false, true, thresholds = roc_curve(same, -apart, drop_intermediate=False)

    found = figures(embeddings, labels)
    assert found["verification/eer"] == pytest.approx(100 * np.interp(1, false + true, false), abs=0.01)
    for percent in (1, 0.1):
        last = np.flatnonzero(false <= percent / 100)[-1]
        threshold = found[f"verification/distance_at_far_{percent}"]
        assert found[f"verification/tar_at_far_{percent}"] == pytest.approx(100 * true[last], abs=0.1)
        assert threshold == pytest.approx(-thresholds[last + 1], rel=1e-4)
        assert np.mean(apart[~same] <= threshold) <= percent / 100


def test_a_rate_needs_enough_pairs():
    assert [key for key in figures(*walks(4, ["0"])) if "verification" in key] == []
    assert [key for key in figures(*walks(10, ["0"])) if "verification" in key] == ["verification/eer"]
    assert [key for key in figures(*walks(30, ["0"])) if "tar_" in key] == ["verification/tar_at_far_1"]


def test_memory_does_not_grow_with_the_pairs(monkeypatch):
    monkeypatch.setattr(distances, "PAIRS_PER_CHUNK", 2**16)

    def peak(subjects):
        data = walks(subjects, ["0"])
        tracemalloc.start()
        figures(*data)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(2000) < 1.5 * peak(500)  # Sixteen times the pairs.
