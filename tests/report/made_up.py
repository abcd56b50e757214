"""Workdirs and evidence that no training went into."""

import json

import numpy as np
from etils import epath

from gaitjax.data.inputs import Inputs
from gaitjax.data.walk import Labels
from gaitjax.models import Plot
from gaitjax.report import run_report
from gaitjax.workdir import evidence, files
from gaitjax.workdir.evidence import Evidence, Example

# COCO's joints in pixels, 100 high, with the left side on the right of the picture.
_HALF = [(2, 0), (5, 2), (12, 16), (16, 34), (18, 50), (8, 52), (10, 76), (12, 100)]
BODY = np.array([(0, 3), *((side * x, y) for x, y in _HALF for side in (1, -1))], float) + 200
CONDITION = {
    "method": "view matrix",
    "headline": True,
    "gallery": 9,
    "gallery_subjects": 3,
    "gallery_types": ["nm"],
    "probes": 9,
    "cmc": np.linspace(60, 100, 20).tolist(),
    "views": ["000", "090", "180"],
    "matrix": [[100, 50, 25], [80, 100, None], [None, None, 100]],
}


def example(frames=10, subject="001", **arrays):
    silhouettes = np.zeros((frames, Inputs().size, Inputs().width), np.uint8)
    silhouettes[:, 4:-4, 15:-15] = 255
    return Example(Labels(subject, "nm", "090"), {"silhouettes": silhouettes, **arrays})


def attention(frames=10, peak=1.0):
    """The first head gives the third frame `peak` times the weight of any other."""
    weights = np.ones((frames, 2, 4))
    weights[2, :, 0] = peak
    return weights / weights.sum(axis=0)


def showing(kind, *examples, title="A plot"):
    return Evidence(examples=list(examples), plots={"value": Plot(kind, title)})


def workdir(folder, log=(), shown=None, data="synthetic", seed=0, rate=0.1, rank1=70.0, conditions=None):
    """With `rank1=None`, the run has not been evaluated."""
    folder.mkdir(parents=True)
    config = {"data": {"name": data}, "seed": seed, "optimizer": {"learning_rate": rate}}
    (folder / files.CONFIG).write_text(json.dumps(config))
    (folder / files.METRICS).write_text("".join(json.dumps(line) + "\n" for line in log))
    run = {"model": "m", "dataset": "d", "synthetic": True, "protocol": "p", "notes": [], "config": config}
    run["conditions"] = conditions or {}
    if rank1 is not None:
        (folder / files.RESULTS).write_text(json.dumps({"rank1": rank1, "run": run}))
    if shown:
        evidence.save(epath.Path(folder), shown)
    return folder


def report(*folders):
    target = epath.Path(folders[0]) / files.REPORT
    run_report.write([epath.Path(folder) for folder in folders], target)
    return target.read_text()
