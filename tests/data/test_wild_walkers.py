"""The walkers with spoilt frames are frozen, and say truly what is wrong with them."""

import numpy as np

from gaitjax.data.wild_walkers import WildSource, walks_of
from gaitjax.evaluation.protocols import FIXED
from gaitjax.evaluation.scoring import score

WALKS = [WildSource(labels).read([]) for subject in ("241", "242", "243") for labels in walks_of(subject, 4)]


def test_the_set_is_frozen():
    assert list(map(str, walks_of("241", 2))) == ["241/nm-01/224", "241/nm-02/175"]
    lengths = [(len(walk.silhouettes), len(walk.spoilt_frames)) for walk in WALKS[:4]]
    assert lengths == [(34, 12), (34, 12), (16, 8), (33, 5)]


def test_the_detector_is_worse_in_the_frames_marked_as_spoilt():
    errors = {True: [], False: []}
    for walk in WALKS:
        for frame, (found, truth) in enumerate(zip(walk.poses, walk.clean_poses, strict=True)):
            errors[frame in walk.spoilt_frames] += list(np.abs(found - truth)[found[:, 2] > 0, :2].ravel())
    assert np.median(errors[True]) > 3 * np.median(errors[False])
    assert 0.2 < len(errors[True]) / len(errors[False]) < 0.6


def test_each_walk_is_retrieved_from_all_the_others_and_never_from_itself():
    labels = [labels for subject in range(1, 9) for labels in walks_of(str(subject), 2)]
    place = np.float32([int(item.subject) for item in labels])
    place[0] = 100  # It is far from everything, so neither it nor its twin finds a match first.
    metrics = score(place.reshape(-1, 1, 1), labels, FIXED["synthetic_wild"]).metrics
    assert metrics["rank1"] == 100 * 14 / 16 and metrics["verification/eer"] > 0
