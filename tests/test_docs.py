"""Every command and snippet in the manual runs, at a tiny size, and what it says of names is true."""

import functools
import re
import shlex
import shutil
import subprocess
import tomllib

import numpy as np
import pytest
import tensorflow_datasets as tfds
import torch

from benchmarks import run as benchmark
from gaitjax import config as configs
from gaitjax import main
from gaitjax.config import ablations
from gaitjax.config.overrides import as_flat, split_overrides
from gaitjax.evaluation import embeddings_file
from tests import miniatures
from tests.running import ROOT, TINY, as_flags, gaitjax, tiny
from tests.tiny_models import random_model, tiny_config, torch_tensors
from tests.trees import masks, poses, write_tree

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
DOWNLOADS = {
    "casia_b": "CASIA-B",
    "ou_mvlp": "OU-MVLP",
    "gait3d": "Gait3D",
    "grew": "GREW",
    "ccpg": "CCPG",
    "sustech1k": "SUSTech1K",
    "ccgr_mini": "CCGR-MINI",
}


@pytest.fixture(scope="module")
def readers_files(tmp_path_factory):
    """What the manual supposes its reader to have."""
    root = tmp_path_factory.mktemp("reader")
    for dataset, folder in DOWNLOADS.items():
        miniatures.write_owners(dataset, root / "downloads" / folder)
    miniatures.write_psymo(root / "downloads/psymo")
    people = ("alice", "bob", "carol", "dave", "erin", "frank", "grace")
    write_tree(root / "walks", people, ("monday", "tuesday"), ("front", "side"))
    for walk in root.glob("walks/*/*/*"):
        file = (root / "poses" / walk.relative_to(root / "walks")).with_suffix(".npy")
        file.parent.mkdir(parents=True, exist_ok=True)
        np.save(file, poses(walk.relative_to(root)))
    np.save(root / "masks.npy", masks("probe"))
    labels = miniatures.labels_of("gait3d")
    embeddings_file.write(root / "gait3d-embeddings.npz", np.random.default_rng(0).random((16, 2, 3)), labels)
    (root / "examples").symlink_to(ROOT / "examples")

    torch.save(
        {"model": torch_tensors(random_model(tiny_config("deepgaitv2_gait3d")))}, root / "DeepGaitV2-60000.pt"
    )
    return root


def made_small(flags):
    """The command at a tiny size, with the rest of what the page asks for."""
    overrides, others = split_overrides(flags)
    name = re.search(r"--config[= ](\S+)", " ".join(others))[1]
    varied = re.findall(r"--vary[= ]([\w.]+)=", " ".join(others))
    overrides = {key: value for key, value in overrides.items() if key not in TINY} | {"eval.enabled": True}
    overrides |= {key: 2 for key in overrides.keys() & {"data.validation_subjects", "optimizer.warmup_steps"}}
    return [
        *others,
        *as_flags({key: value for key, value in tiny(name, overrides).items() if key not in varied}),
    ]


def run_command(words):
    match words:
        case ["python", "-m", "gaitjax.main", *flags]:
            assert main.run(made_small(flags)) == 0
        case ["python", "-m", "benchmarks.run", *flags]:  # test_benchmark.py runs the cases.
            benchmark.main([*flags, "--only=nothing"])
        case ["gaitjax", "sweep", *flags]:
            gaitjax("sweep", *made_small(flags), "--seeds=0")
        case ["gaitjax", "plan", *flags]:
            gaitjax("plan", *made_small(flags), "--config.data.identities=4")
        case ["gaitjax", *arguments]:
            assert arguments[0] != "launch" or "--dry_run" in arguments
            gaitjax(*(made_small(arguments) if "--config" in arguments else arguments))
        case ["make", target]:  # CI runs `test` and `lint` itself.
            recipe = subprocess.check_output(["make", "-snBC", ROOT, target, "FLAGS="], text=True)
            if target == "demo":
                run_command(shlex.split(recipe.splitlines()[-1].removeprefix(".venv/bin/")))
        case ["pip", "install", *_, requirement]:  # test_install.py installs.
            extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
            assert requirement in [".", *(f".[{extra}]" for extra in extras)]
        case _:
            assert words in ([], ["source", ".venv/bin/activate"])


@pytest.mark.parametrize("page", [page for page in PAGES if "```" in page.read_text()], ids=lambda p: p.name)
@pytest.mark.slow
def test_a_page_runs_from_top_to_bottom(page, readers_files, walkers, tmp_path, monkeypatch):
    for entry in readers_files.iterdir():
        (tmp_path / entry.name).symlink_to(entry)
    shutil.copytree(walkers.location.parent, tmp_path / "data/synthetic")
    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path / "data"))
    # TFDS reads that variable only once.
    monkeypatch.setattr(tfds, "data_source", functools.partial(tfds.data_source, data_dir=tmp_path / "data"))
    monkeypatch.chdir(tmp_path)
    for language, code in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE):
        assert language in ("bash", "python")
        if language == "bash":
            for line in code.replace("\\\n", "").splitlines():
                run_command(shlex.split(line, comments=True))
            continue
        (tmp_path / "snippet.py").write_text(code)
        exec(code, {})
        if "def get_config" in code:
            assert configs.load("snippet.py").name == "snippet"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, _, anchor in (link.partition("#") for link in re.findall(r"\]\((.*?)\)", page.read_text())):
        target = page.parent / (file or page.name)
        assert target.exists(), file
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


def test_every_key_and_table_is_in_the_manual():
    text = "".join(page.read_text() for page in PAGES)
    keys = set(as_flat(configs.defaults())) - {"name", "recipe"}
    assert [name for name in (*keys, *ablations.TABLES) if f"`{name}`" not in text] == []
