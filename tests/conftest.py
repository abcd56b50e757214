import os
import shutil
import tempfile
from pathlib import Path

import pytest

# One compilation cache for every test and every command that a test starts, and none of the user's files.
if "GAITJAX_TEST_SCRATCH" not in os.environ:
    os.environ["GAITJAX_TEST_SCRATCH"] = tempfile.mkdtemp(prefix="gaitjax-tests-")
_SCRATCH = Path(os.environ["GAITJAX_TEST_SCRATCH"])
os.environ["XDG_CACHE_HOME"] = str(_SCRATCH / "cache")
os.environ["TFDS_DATA_DIR"] = str(_SCRATCH / "data")
if not os.environ.get("GAITJAX_TEST_GPU"):
    os.environ["JAX_PLATFORMS"] = "cpu"
    os.environ["XLA_FLAGS"] = "--xla_backend_optimization_level=0"  # Compiles faster, and rounds differently.

from gaitjax.data.dataset import Dataset  # noqa: E402
from gaitjax.runtime import devices  # noqa: E402
from tests.running import gaitjax, train  # noqa: E402
from tests.stand_ins import bucket  # noqa: E402

bucket.install()
devices.enable_compilation_cache()


@pytest.fixture(scope="session")
def walkers():
    """A few synthetic walkers, prepared where a run looks for them by default."""
    gaitjax("prepare", "synthetic", "--train_subjects=4", "--test_subjects=2", as_process=True)
    return Dataset("synthetic", os.environ["TFDS_DATA_DIR"])


@pytest.fixture(scope="session")
def origins_run(walkers, tmp_path_factory):
    """A finished run. Tests that would change it work on a copy."""
    workdir = tmp_path_factory.mktemp("origins") / "run"
    train(workdir, "--config.eval.enabled=True")
    return workdir


@pytest.fixture(scope="session")
def gaitstr_run(walkers, tmp_path_factory):
    workdir = tmp_path_factory.mktemp("gaitstr") / "run"
    train(workdir, "--config.eval.enabled=True", config="gaitstr_demo")
    return workdir


@pytest.fixture
def buckets(tmp_path, monkeypatch):
    """The folder behind `gs://`, for this process and those that it starts."""
    monkeypatch.setenv("STAND_IN_BUCKETS", str(tmp_path / "buckets"))
    monkeypatch.setenv("GAITJAX_LEASE_SECONDS", "3")
    monkeypatch.setenv("PYTHONPATH", str(Path(bucket.__file__).parent), prepend=os.pathsep)
    return tmp_path / "buckets"


def pytest_unconfigure(config):
    if not hasattr(config, "workerinput"):
        shutil.rmtree(_SCRATCH, ignore_errors=True)
