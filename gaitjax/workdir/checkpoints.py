"""A workdir's checkpoints. Only the leader touches them, and none is ever deleted."""

import concurrent.futures
import contextlib
import functools
import logging
import sys
import tempfile
import uuid
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import numpy as np
import orbax.checkpoint
from etils import epath
from orbax.checkpoint import v1 as ocp

from gaitjax.common import storage
from gaitjax.common.errors import UserError, some
from gaitjax.common.trees import flatten
from gaitjax.workdir.model_file import StoredModel

FORMAT_VERSION = 1
COMMIT_FILE = "commit_success.txt"


class Checkpoint(NamedTuple):
    step: int
    state: dict[str, Any]  # NumPy `params`, `batch_stats` and `optimizer`, which suit any number of devices.
    metadata: dict[str, Any]  # The `config`, and the `model` as model.npz describes it.

    def model(self) -> StoredModel:
        variables = {name: self.state[name] for name in ("params", "batch_stats")}
        return StoredModel.described(self.metadata["model"], variables)


class DamagedCheckpoint(UserError):
    pass


class Checkpoints:
    """Orbax works on a local folder. A bucket gets a copy of it, which ends with Orbax's commit file."""

    def __init__(self, workdir: epath.Path) -> None:
        _quieten_orbax()
        self.folder = workdir / "checkpoints"
        self._remote = storage.is_remote(workdir)
        self._saving: tuple[int, concurrent.futures.Future[None]] | None = None

    def steps(self) -> list[int]:
        folders = self.folder.iterdir() if self.folder.exists() else ()
        return sorted(
            int(folder.name)
            for folder in folders
            if folder.name.isdecimal() and (not self._remote or (folder / COMMIT_FILE).exists())
        )

    def save(self, checkpoint: Checkpoint) -> None:
        """Returns while the files are still being written."""
        self.wait()
        metadata = {
            "format_version": FORMAT_VERSION,
            "checksum": _checksum(checkpoint.state),
            **checkpoint.metadata,
        }
        target = self.folder / str(checkpoint.step)
        local = epath.Path(tempfile.mkdtemp()) / "checkpoint" if self._remote else target
        # The v1 API reads what this writes. Its own save waits for every process, whichever are active.
        alone = orbax.checkpoint.options.MultiprocessingOptions(active_processes={0})
        saver = orbax.checkpoint.StandardCheckpointer(multiprocessing_options=alone)
        with self._writing(checkpoint.step):
            saver.save(local, checkpoint.state, custom_metadata=metadata)

        def finish() -> None:
            saver.close()
            if self._remote:
                if target.exists():  # Half of an upload.
                    target.rmtree()
                storage.copy_folder(local, target, last=COMMIT_FILE)
                local.parent.rmtree()

        pool = concurrent.futures.ThreadPoolExecutor(1)
        self._saving = checkpoint.step, pool.submit(finish)
        pool.shutdown(wait=False)

    def wait(self) -> None:
        if self._saving:
            (step, response), self._saving = self._saving, None
            with self._writing(step):
                response.result()

    def load(self, step: int) -> Checkpoint:
        path = local = self.folder / str(step)
        with tempfile.TemporaryDirectory() as scratch:
            if self._remote:
                storage.copy_folder(path, local := epath.Path(scratch) / "checkpoint")
            try:
                with _alone():
                    stored = ocp.metadata(local)
                    metadata = dict(stored.custom_metadata)
                    storage.require_version(metadata["format_version"], FORMAT_VERSION, path)
                    state = ocp.load(
                        local, jax.tree.map(lambda leaf: np.empty(leaf.shape, leaf.dtype), stored.metadata)
                    )
                if _checksum(state) != metadata["checksum"]:
                    raise ValueError("its checksum differs")
            except (UserError, MemoryError, PermissionError):
                raise
            except Exception as error:  # Orbax and TensorStore have many types for a damaged file.
                raise DamagedCheckpoint(f"The checkpoint {path} is damaged ({_brief(error)}).") from error
        return Checkpoint(step, state, metadata)

    def newest(self) -> Checkpoint | None:
        """The newest whole checkpoint. Damaged ones on the way to it are reported."""
        steps = self.steps()
        for step in reversed(steps):
            try:
                return self.load(step)
            except DamagedCheckpoint as damage:
                print(f"warning: {damage}", file=sys.stderr)
        if steps:
            raise UserError(f"No checkpoint in {self.folder} is whole. Restore one, or use a new --workdir.")
        return None

    def set_aside_after(self, step: int) -> None:
        """Free the names of the damaged checkpoints that a resumed run will write again."""
        for later in self.steps():
            if later > step:
                (self.folder / str(later)).rename(self.folder / f"{later}.damaged-{uuid.uuid4().hex[:6]}")

    @contextlib.contextmanager
    def _writing(self, step: int) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            raise UserError(
                f"Step {step} could not be saved in {self.folder} ({_brief(error)}). "
                "Earlier checkpoints are whole: "
                "free some space or mend the folder, and run the same command again."
            ) from error


def read_model(workdir: epath.Path, step: int | None) -> StoredModel:
    checkpoints = Checkpoints(workdir)
    if not (steps := checkpoints.steps()):
        raise UserError(f"{workdir} has no checkpoints. Give the workdir of a run, or a model.npz.")
    if step is not None and step not in steps:
        raise UserError(f"{workdir} has no checkpoint at step {step}; it has {some(steps, 20)}.")
    checkpoint = checkpoints.newest() if step is None else checkpoints.load(step)
    assert checkpoint is not None
    return checkpoint.model()


def _alone() -> Any:
    """The state is replicated, so the leader has all of it and the others need no access to the folder."""
    context = ocp.Context()
    context.multiprocessing.active_processes = {0}
    return context


@functools.cache
def _quieten_orbax() -> None:
    """It logs what it also raises, and after a failure each array still in flight prints a traceback."""
    logging.getLogger("absl").setLevel(logging.CRITICAL)
    logging.getLogger("asyncio").addFilter(lambda record: "tensorstore" not in record.getMessage())
    report = sys.unraisablehook

    def unless_abandoned(unraisable: Any) -> None:
        if str(unraisable.exc_value) != "Event loop is closed":
            report(unraisable)

    sys.unraisablehook = unless_abandoned


def _checksum(state: dict[str, Any]) -> int:
    checksum = 0
    for name, value in sorted(flatten(state).items()):
        checksum = zlib.crc32(np.ascontiguousarray(value).data, zlib.crc32(name.encode(), checksum))
    return checksum


def _brief(error: BaseException) -> str:
    while error.__cause__ is not None:
        error = error.__cause__
    first_line = str(error).partition(" [source locations")[0].strip().partition("\n")[0]
    return first_line[:300] or type(error).__name__
