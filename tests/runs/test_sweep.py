"""A sweep compares like runs only, and its table is never stale or cut down."""

import csv
import re
import shutil
import subprocess

import numpy as np
import pytest

from gaitjax import UserError, main
from gaitjax.report import formats
from gaitjax.runs import sweep as sweeping
from tests.running import ROOT, as_flags, gaitjax, results, tiny


@pytest.fixture
def sweep(walkers, tmp_path, monkeypatch):
    """The runs train in this process, to save each its start-up."""
    monkeypatch.setattr(
        sweeping.subprocess,
        "run",
        lambda command, check: subprocess.CompletedProcess(command, main.run(command[3:])),
    )

    def run(*flags, config="origins_demo", **changes):
        gaitjax(
            "sweep", f"--config={config}", *as_flags(tiny(config) | changes), f"--workdir={tmp_path}", *flags
        )
        with open(tmp_path / "table.csv", newline="") as file:
            return list(csv.DictReader(file))

    return run


def test_a_plugins_key_over_seeds_ends_in_text_csv_and_latex(sweep, tmp_path, capsys):
    key = "model.options.mean_share"
    rows = sweep(f"--vary={key}=0.25,1", "--seeds=0,1", config=ROOT / "examples/own_model.py")
    assert [(row[key], row["seeds"]) for row in rows] == [("0.25", "2"), ("1", "2")]
    runs = [results(tmp_path / f"{key}=1-seed{seed}") for seed in (0, 1)]
    assert runs[1]["run"]["config"]["model"]["options"] == {"mean_share": 1}
    mean, spread = np.mean(scores := [run["rank1"] for run in runs]), np.std(scores, ddof=1)
    assert [float(rows[1][name]) for name in ("rank1_mean", "rank1_sd")] == pytest.approx(
        [mean, spread], abs=1e-3
    )
    arrays = np.load(tmp_path / f"{key}=1-seed0/model.npz")
    assert int(rows[1]["parameters"]) == sum(
        arrays[name].size for name in arrays if name.startswith("params/")
    )
    assert re.search(
        rf"mean\\_share=1 &.* {mean:.1f} \$\\pm\$ {spread:.1f} ", (tmp_path / "table.tex").read_text()
    )
    assert f"{mean:.1f} ± {spread:.1f}\n" in capsys.readouterr().out

    assert sweep(f"--vary={key}=0.250,1.0", "--seeds=1", config=ROOT / "examples/own_model.py") == rows
    capsys.readouterr()
    gaitjax("report", tmp_path, "--out", tmp_path / "all.html")
    assert f"{mean:.1f} ± {spread:.1f}\n" in capsys.readouterr().out


def test_run_again_it_keeps_its_rows_scores_stale_ones_again_and_refuses_unlike_runs(sweep, tmp_path):
    first = sweep("--table=origins_9", "--rows=full,baseline")
    assert sweep("--table=origins_9", "--rows=baseline") == first
    assert [
        row["setting"] for row in sweep("--table=origins_9", "--rows=baseline", **{"eval.max_frames": 1})
    ] == ["full", "baseline"]
    assert results(tmp_path / "full-seed0")["run"]["config"]["eval"]["max_frames"] == 1
    assert results(tmp_path / "full-seed0/eval/step-4")["rank1"] == pytest.approx(
        float(first[0]["rank1_mean"]), abs=1e-3
    )
    for change in ({"train.steps": 6}, {"loss.margin": 0.3}, {"precision": "bfloat16"}):
        with pytest.raises(UserError, match="trained with other settings"):
            sweep("--table=origins_9", "--rows=timesteps_8", **change)
    assert not (tmp_path / "timesteps_8-seed0").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--table=origins_9", "--rows=best"], "no row best"),
        (["--table=gaitstr_5"], "varies another model"),
        (["--vary=loss.margin=0.1,-1"], "loss.margin must be"),
        (["--vary=model.gaitstr.bones=True,False"], "would have no effect"),
        (["--vary=optimizer.freeze=(head/embed,head/norm),(neck,)"], "names 'neck'"),
        (["--vary=loss.margin"], "should be KEY=A,B"),
        (["--vary=seed=1,2"], "--seeds"),
    ],
)
def test_a_mistake_does_not_wait_for_its_turn(flags, message, sweep, tmp_path):
    with pytest.raises(UserError, match=message):
        sweep(*flags)
    assert not list(tmp_path.iterdir())


def test_names_stay_text_in_a_spreadsheet_and_in_latex():
    assert formats.as_csv([["=1+1", " @a", "-0.5", -2, "a,b"]]) == "'=1+1,' @a,-0.5,-2,\"a,b\"\r\n"
    latex = formats.as_latex([["%", "a_b"], ["[1]\\input{x}", "$~&#步é"]], "one\ntwo")
    assert latex.splitlines()[0] == "% one two"
    assert r"{[}1]\textbackslash{}input\{x\} & \$\textasciitilde{}\&\#U+6B65é \\" in latex


def test_seeds_that_began_from_other_weights_share_no_row(sweep, origins_run, tmp_path):
    start = {"train.init_from": shutil.copy(origins_run / "model.npz", tmp_path / "start.npz")}
    sweep("--seeds=0", **start)
    gaitjax("export", origins_run, "--step=2", "--out", tmp_path / "start.npz")
    with pytest.raises(UserError, match="held other weights then"):
        sweep("--seeds=0,1", **start)


def test_a_wide_latex_table_continues_below_with_every_column():
    table = [["%", *(f"c{index}" for index in range(12))], ["row", *["99.9 ± 0.1"] * 12]]
    latex = formats.as_latex(table, "")
    assert latex.count(r"\begin{tabular}") == latex.count("row &") == 2 and latex.count("99.9") == 12
