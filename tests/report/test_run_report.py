import html
import json
import logging
import re
import subprocess
import sys

import matplotlib
import numpy as np
import pytest
from etils import epath

from gaitjax.common import storage
from gaitjax.report import canvas, charts, run_record
from gaitjax.workdir import files, outputs
from tests.report.made_up import BODY, CONDITION, attention, example, report, showing, workdir

pytestmark = pytest.mark.filterwarnings("error")
SYNTHETIC = "All data on this page is synthetic"
LOG = [
    {"step": step, "active_triplets": 0.5, "loss": 9 / step, "validation/rank1": score}
    for step, score in [(10, 50.0), (20, 80.0), (30, 80.0), (40, 60.0)]
]


def titles(page):
    return re.findall("<h2>(.*?)</h2>", page)


@pytest.fixture
def drawn(monkeypatch):
    """The lines of each chart, in the page's order."""
    found = []
    monkeypatch.setattr(charts, "lines", lambda series, *_: found.append(series) or "chart")
    return found


def test_a_page_is_whole_and_the_same_whatever_the_callers_style(tmp_path):
    shown = showing("attention", example(value=attention(peak=3)))
    run = workdir(tmp_path / "run", LOG, shown, conditions={"nm": CONDITION})
    page = report(run)
    assert titles(page) == [
        "Results",
        "Accuracy over training",
        "Training",
        "CMC curves",
        "View by view",
        "A plot",
    ]
    assert "://" not in page and "<script" not in page and len(page) < 100_000
    assert outputs.REPORT.recognises(epath.Path(run / files.REPORT))
    with matplotlib.rc_context({"text.usetex": True, "axes.facecolor": "black", "font.size": 30}):
        before = dict(matplotlib.rcParams.copy().find_all("^(?!backend)"))
        assert report(run) == page
        assert dict(matplotlib.rcParams.copy().find_all("^(?!backend)")) == before


def test_the_first_best_validation_step_is_marked_and_a_test_score_never(tmp_path, drawn):
    page = report(workdir(tmp_path / "a", LOG))
    assert "validation subjects: 20, with 80.0%" in page and drawn[0][0].starred == (20, 80)
    assert page.index(">loss<") < page.index(">active_triplets<")
    drawn.clear()
    page = report(workdir(tmp_path / "b", [{"step": 1, "test/nm/rank1": 5, "test/bg/rank1": 4}]))
    assert "star" not in page.split("</style>")[1] and "Training" not in titles(page)
    assert [line.starred for line in drawn[0]] == [None, None]


def test_gaps_in_a_log_are_skipped(tmp_path):
    log = [
        {"step": 1, "loss": None, "validation/rank1": None, "never": float("nan"), "word": "x", "zero": 0},
        {"step": 2, "loss": float("inf"), "validation/rank1": 0.0, "wide": 1e-30},
        {"loss": 1.0},
        {"step": 3, "loss": 2.0, "wide": 1e30},
    ]
    page = report(workdir(tmp_path / "run", log, rank1=None))
    assert re.findall("<figcaption>(.+?)<", page.replace("<figcaption></", "")) == ["loss", "zero", "wide"]
    assert "run has not been evaluated" in page and "subjects: 2, with 0.0%" in page


def test_a_probe_views_mean_leaves_out_its_own_view_and_empty_cells():
    table = charts.view_matrix(CONDITION["views"], CONDITION["matrix"])
    assert re.findall("<th>([^<]*)</th></tr>", table) == ["mean", "37.5", "80.0", "-"]


def test_seeds_share_a_colour_and_only_the_best_settings_get_one(tmp_path, drawn):
    runs = [
        workdir(
            tmp_path / f"rate{rate}/seed{seed}", LOG, None, "synthetic", seed, rate, rate, {"nm": CONDITION}
        )
        for rate in range(12)
        for seed in range(2)
    ]
    page = report(*runs)
    colours = [line.colour for line in drawn[0]]
    assert colours[::2] == colours[1::2] == [*canvas.COLOURS, *[canvas.FAINT] * 3]
    entries = re.findall("</i>(.*?)</span>", page)[:10]
    assert entries[:9] == [f"rate{rate}" for rate in range(11, 2, -1)] and "the other 3" in entries[9]
    assert re.findall("Inside (.*?)<", page) == [f"rate{rate}/seed0" for rate in (11, 10, 9, 8)]


def test_names_stay_text(tmp_path, caplog):
    name = "_步态 $x_$ <img src=x>"
    shown = showing("attention", example(subject=name, value=attention()), title=name)
    conditions = {name: CONDITION | {"views": [name, "b", "c"]}}
    log = [{"step": 1, name: 1.0, f"test/{name}/rank1": 3.0}]
    runs = [workdir(tmp_path / f"{name}{n}", log, shown, rate=n, conditions=conditions) for n in range(2)]
    with caplog.at_level(logging.WARNING):
        for page in (report(runs[0]), report(*runs)):
            assert name not in page and f"</i>{html.escape(name)}" in page
            assert f"A is {html.escape(name)}" in page
    assert not caplog.records


@pytest.mark.parametrize("rank1", [None, 50.0])
@pytest.mark.parametrize(
    ("data", "expected"), [("synthetic", True), ("synthetic, made", True), ("synthetic,casia_b", False)]
)
def test_a_page_is_synthetic_only_if_all_its_data_is(tmp_path, monkeypatch, data, expected, rank1):
    monkeypatch.setattr(run_record, "GENERATED", ("synthetic", "made"))
    page = report(workdir(tmp_path / "run", data=data, rank1=rank1))
    assert (SYNTHETIC in page, "biometric" in page) == (expected, not expected)


def test_a_relative_path_keeps_its_name(tmp_path, monkeypatch):
    page = report(workdir(tmp_path / "run"))
    monkeypatch.chdir(tmp_path)
    assert "<h1>run</h1>" in page and report("run") == page


def test_a_workdir_of_the_first_version_gives_a_whole_report(tmp_path):
    run = workdir(tmp_path / "run", [{"step": 1, "loss": 1.0}])
    results = json.loads((run / files.RESULTS).read_text())
    del results["run"]["conditions"]
    (run / files.RESULTS).write_text(json.dumps(results))
    details = {
        "curves": {"nm": CONDITION["cmc"]},
        "matrices": {"nm": {"views": CONDITION["views"], "rank1": CONDITION["matrix"]}},
        "misses": [{"rank": 7, "labels": [["1", "a", "0"], ["1", "b", "0"]], "distances": [0.5]}],
        "example": ["1", "a", "0"],
    }
    arrays = example(attention=attention(), joints=BODY[None], refined_joints=BODY[None] + 1).arrays
    arrays |= {"details": np.array(json.dumps(details)), "miss0": arrays["silhouettes"][:2]}
    storage.write_arrays(epath.Path(run / files.EVIDENCE), arrays)
    storage.write_arrays(epath.Path(run / files.BATCH), {"batch": arrays["silhouettes"][None]})
    page = report(run)
    assert titles(page)[2:] == [
        "CMC curves",
        "View by view",
        "Attention over the frames",
        "Raw and refined skeletons",
        "An augmented training batch",
        "The worst probes",
    ]
    assert "cannot be drawn" not in page and "its match ranks 7" in page and 'class="walk right"' in page


def test_matplotlib_is_loaded_only_to_draw_and_pyplot_never():
    code = """if True:
        import sys
        from gaitjax.report import charts, dataset_report, run_report
        assert "matplotlib" not in sys.modules
        charts.histogram([3], "frames")
        assert "matplotlib" in sys.modules and "matplotlib.pyplot" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", code], check=True)
