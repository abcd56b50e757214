"""`metrics.jsonl` and TensorBoard events."""

import json
import math
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from etils import epath

from gaitjax.common import storage
from gaitjax.workdir import files

UPLOAD_SECONDS = 30


def read_metrics(workdir: epath.Path) -> list[dict[str, Any]]:
    """The whole lines. A kill can leave half of the last one."""
    file = workdir / files.METRICS
    rows = []
    for line in file.read_bytes().splitlines() if file.exists() else []:
        try:
            rows.append(json.loads(line))
        except ValueError:
            continue
    return rows


def best_validation(workdir: epath.Path, last_step: float = math.inf) -> tuple[int, float] | None:
    """The first step with the highest validation score, and that score."""
    rows = [
        row
        for row in read_metrics(workdir)
        if row.get("validation/rank1") is not None and row["step"] <= last_step
    ]
    return max(
        ((row["step"], row["validation/rank1"]) for row in rows), key=lambda pair: pair[1], default=None
    )


def _tensorboard() -> Any:
    """Imported with PyTorch hidden, which it would load for nothing wherever that is installed."""
    modules: dict[str, Any] = sys.modules
    modules.setdefault("torch", None)
    try:
        import tensorboardX
    finally:
        if modules["torch"] is None:
            del modules["torch"]
    return tensorboardX


class Logs:
    """Continues from `step`, dropping the lines of later steps, which are about to be run again."""

    def __init__(self, workdir: epath.Path, step: int) -> None:
        self._workdir, self._remote = workdir, storage.is_remote(workdir)
        # An object in a bucket cannot grow, so the files grow here and are copied.
        self._folder = Path(tempfile.mkdtemp() if self._remote else workdir)
        kept = [row for row in read_metrics(workdir) if row["step"] <= step]
        storage.write(self._folder / files.METRICS, "".join(json.dumps(row) + "\n" for row in kept))
        self._events = _tensorboard().SummaryWriter(
            str(self._folder), purge_step=step + 1, filename_suffix=f".{os.getpid()}", flush_secs=30
        )
        self._synced = time.monotonic()

    def write(self, step: int, values: dict[str, float]) -> None:
        row = {"step": step} | {
            name: value if math.isfinite(value) else None for name, value in values.items()
        }
        with open(self._folder / files.METRICS, "a") as file:
            file.write(json.dumps(row) + "\n")
        for name, value in values.items():
            if math.isfinite(value):
                self._events.add_scalar(name, value, step)
        if time.monotonic() - self._synced > UPLOAD_SECONDS:
            self.sync()

    def sync(self) -> None:
        """Called before each checkpoint, so that no line up to its step can be lost."""
        self._events.flush()
        if self._remote:
            storage.copy_folder(storage.path(self._folder), self._workdir)
        else:
            with open(self._folder / files.METRICS, "a") as file:
                os.fsync(file.fileno())
        self._synced = time.monotonic()

    def close(self) -> None:
        self._events.close()
        if self._remote:
            storage.copy_folder(storage.path(self._folder), self._workdir)
            shutil.rmtree(self._folder)
