import os
import tempfile
from pathlib import Path

# One compilation cache for every test and every command that a test starts, and none of the user's files.
_SCRATCH = Path(os.environ.setdefault("GAITJAX_TEST_SCRATCH", tempfile.mkdtemp(prefix="gaitjax-tests-")))
os.environ["XDG_CACHE_HOME"] = str(_SCRATCH / "cache")
os.environ["TFDS_DATA_DIR"] = str(_SCRATCH / "data")
if not os.environ.get("GAITJAX_TEST_GPU"):
    os.environ["JAX_PLATFORMS"] = "cpu"

from gaitjax import devices  # noqa: E402

devices.enable_compilation_cache()
