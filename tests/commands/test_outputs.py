"""No command loses a file."""

import csv
import shutil
import subprocess

import pytest

from gaitjax import UserError
from tests.running import gaitjax, same_weights, train, weights
from tests.trees import masks, write, write_frames, write_tree


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    return write_tree(tmp_path_factory.mktemp("walks"))


@pytest.fixture(scope="module")
def embeddings(origins_run, tree, tmp_path_factory):
    gaitjax(
        "embed", origins_run / "model.npz", tree, "--out", file := tmp_path_factory.mktemp("made") / "e.npz"
    )
    return file


@pytest.fixture
def commands(origins_run, tree, embeddings):
    model = origins_run / "model.npz"
    return {
        "embed": ("embed", model, tree, ".npz"),
        "export": ("export", model, ".npz"),
        "score": ("score", embeddings, "--protocol=folder", ".json"),
        "report": ("report", origins_run, ".html"),
        "inspect": ("inspect", "synthetic", ".html"),
        "match": ("match", model, "--gallery", tree, "--probes", tree / "1/nm-01/000", ".csv"),
    }


@pytest.mark.parametrize("name", ["embed", "export", "score", "report", "inspect", "match"])
def test_a_command_replaces_its_own_output_and_anything_else_only_when_told(name, commands, tmp_path):
    *command, suffix = commands[name]
    out = write(tmp_path / f"out{suffix}", "somebody's work")
    with pytest.raises(UserError, match=r"exists, and is not .* --overwrite"):
        gaitjax(*command, "--out", out)
    with pytest.raises(UserError, match=r"cannot write \.xyz"):
        gaitjax(*command, "--out", tmp_path / "out.xyz")
    assert out.read_text() == "somebody's work" and list(tmp_path.iterdir()) == [out]
    gaitjax(*command, "--out", out, "--overwrite")
    gaitjax(*command, "--out", out)


def test_one_kind_of_output_does_not_replace_another(commands, origins_run, embeddings, tmp_path):
    for name, victim in (
        ("embed", origins_run / "model.npz"),
        ("export", embeddings),
        ("inspect", origins_run / "report.html"),
    ):
        out = shutil.copy(victim, tmp_path / victim.name)
        with pytest.raises(UserError, match="exists, and is not"):
            gaitjax(*commands[name][:-1], "--out", out)
        assert out.read_bytes() == victim.read_bytes()
    write(tmp_path / "m.stablehlo", "notes")
    with pytest.raises(UserError, match=r"m\.stablehlo exists"):
        gaitjax(*commands["export"][:-1], "--out", tmp_path / "m.npz")


def test_a_runs_files_are_never_replaced(commands, origins_run, tmp_path):
    run = shutil.copytree(origins_run, tmp_path / "run")
    (tmp_path / "link").symlink_to(run)
    for command, out in (
        (("export", run, "--step=2"), run / "model.npz"),
        (("export", run, "--step=2"), tmp_path / "link/best.npz"),
        (commands["score"][:-1], run / "results.json"),
        (commands["score"][:-1], run / "config.json"),
        (commands["report"][:-1], run / "report.html"),
        (commands["embed"][:-1], run / "checkpoints/4/e.npz"),
    ):
        with pytest.raises(UserError, match="files of the run"):
            gaitjax(*command, "--out", out)
    assert same_weights(weights(run / "model.npz"), weights(origins_run))
    gaitjax(*commands["score"][:-1], "--out", run / "mine.json")


@pytest.mark.parametrize("name", ["config.json", "report.html", "metrics.jsonl", "best.npz", "plugins/a.py"])
@pytest.mark.parametrize("mode", ["train", "eval"])
def test_somebody_elses_folder_is_no_workdir(name, mode, origins_run, tmp_path):
    theirs = write(tmp_path / name, '{"step": 1}')
    with pytest.raises(UserError, match="not a gaitjax run"):
        train(tmp_path, *["--mode=eval", f"--model={origins_run}"] * (mode == "eval"))
    assert theirs.read_text() == '{"step": 1}' and len(list(tmp_path.iterdir())) == 1


def test_a_workdirs_name_cannot_end_the_slurm_script(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gaitjax("launch", "slurm", "--config=origins_demo", "--workdir=a\nEND\ntouch made\nEND_\n", "--dry_run")
    printed = capsys.readouterr().out
    script = "sbatch() { cat > submitted; }\n" + printed[printed.index("sbatch --requeue") :]
    subprocess.run(["bash", "-c", script], check=True)
    assert "END\ntouch made" in (tmp_path / "submitted").read_text() and not (tmp_path / "made").exists()


def test_match_writes_paths_says_nobody_and_flags_a_short_walk(origins_run, tree, tmp_path, capsys):
    write_frames(tmp_path / "probes/=known", masks("3/nm-02/090"))
    write_frames(tmp_path / "probes/stranger", masks("stranger", frames=16))
    flags = ["--gallery", tree, "--probes", tmp_path / "probes", "--out", tmp_path / "m.csv"]
    gaitjax("match", origins_run / "model.npz", *flags, "--threshold=1e-5")
    with open(tmp_path / "m.csv", newline="") as file:
        known, stranger = csv.DictReader(file)
    assert (known["probe"], known["subject"], known["gallery_path"]) == (
        "'=known",
        "3",
        str(tree / "3/nm-02/090"),
    )
    assert (stranger["gallery"], stranger["probe_path"]) == ("nobody", str(tmp_path / "probes/stranger"))
    assert float(stranger["distance"]) > 0 and (known["note"], stranger["note"]) == (
        "too short to hold a stride",
        "",
    )
    assert "nobody" in capsys.readouterr().out
