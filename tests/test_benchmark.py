"""The benchmark's sides run and do the same work. Nothing here looks at a time."""

import dataclasses
import re

import numpy as np
import pytest

from benchmarks import host_work, model_work, run, worker
from benchmarks.cases import SUITES, Case
from tests.golden.cases import relative_error
from tests.running import as_flags, tiny


@pytest.mark.slow
def test_the_command_compares_both_sides_without_tfds_or_grain(tmp_path, monkeypatch, capsys):
    for name in ("tensorflow_datasets", "grain"):
        (tmp_path / f"{name}.py").write_text("raise ImportError")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    run.main(["cpu", "--only=step deepgaitv2", "--rounds=1", *as_flags(tiny("deepgaitv2_gait3d"))])
    assert re.search(r"2×2×3, on .*\n  ours .* peak .*\n  baseline .* ÷ ours = \d", capsys.readouterr().out)


@pytest.mark.slow
def test_both_sides_embed_alike(tmp_path):
    case = Case("embed_command", "gaitstr_demo", tiny("gaitstr_demo"), lengths=(5, 8))
    worker.write_inputs(case, tmp_path)
    for side in case.sides:
        model_work.embed_command(case, side, tmp_path)()
    ours, theirs = (np.load(tmp_path / f"{name}.npz")["embeddings"] for name in ("embeddings", "baseline"))
    assert relative_error(ours, theirs) < 1e-4
    ours, theirs = (model_work.embed_cold(case, side, tmp_path)() for side in case.sides)
    assert relative_error(ours, theirs) < 1e-4
    assert relative_error(model_work.embed(case, "ours", tmp_path)(), theirs) < 1e-4


def test_both_sides_supply_a_whole_batch(tmp_path):
    case = Case("batches", "deepgaitv2_gait3d")
    assert host_work.batches(case, "ours", tmp_path)()["silhouettes"].shape == (128, 30, 64, 64)
    assert host_work.batches(case, "baseline", tmp_path)().shape == (128, 30, 64, 44)


@pytest.mark.parametrize(
    "case",
    [
        Case("loop", "origins_demo", tiny("origins_demo")),
        Case("prepare", lengths=(5,) * 12),
        Case("config_error"),
    ],
    ids=lambda case: case.work,
)
@pytest.mark.slow
def test_the_other_work_runs_on_both_sides(case, tmp_path):
    worker.write_inputs(case, tmp_path)
    for side in case.sides:
        assert len(worker.measure(dataclasses.replace(case, repeats=0), side, tmp_path)["seconds"]) == 1


def test_a_baseline_out_of_memory_is_reported_and_the_batch_halved(monkeypatch):
    def in_worker(case, side, *_):
        if side == "baseline" and case.load_config().data.identities > 16:
            raise MemoryError(side)
        return {"first": 9, "seconds": [1, 2, 6] if side == "ours" else [5], "peak": 0, "hardware": "a card"}

    monkeypatch.setattr(run, "in_worker", in_worker)
    text = run.compare(SUITES["gpu"][0], rounds=2, on_gpu=True)
    assert "32×4×30\n  baseline ran out of memory.\nstep origins_gait3d 16×4×30" in text
    assert "2.000 s (1.000 to 6.000)" in text and "baseline ÷ ours = 2.50" in text
