"""A workdir's checkpoints. Only the leader touches them, and none is ever deleted."""

import concurrent.futures
import contextlib
import sys
import tempfile
import uuid
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import numpy as np
import orbax.checkpoint as ocp
from etils import epath
from orbax.checkpoint import v1

from gaitjax.common import storage
from gaitjax.common.errors import UserError, some
from gaitjax.common.trees import flatten
from gaitjax.workdir import files, migrations
from gaitjax.workdir.model_file import StoredModel

FORMAT_VERSION = 2
COMMIT_FILE = "commit_success.txt"
ITEM = "state"


class Checkpoint(NamedTuple):
    step: int
    model: StoredModel  # With its optimiser's state, as NumPy arrays, which suit any number of devices.
    config: dict[str, Any]


class DamagedCheckpoint(UserError):
    pass


class Checkpoints:
    """Orbax's manager works on a local folder. A bucket gets a copy, which ends with Orbax's commit file."""

    def __init__(self, workdir: epath.Path) -> None:
        self.folder = workdir / files.CHECKPOINTS
        self._remote = storage.is_remote(workdir)
        self._saving: tuple[int, concurrent.futures.Future[None]] | None = None

    def steps(self) -> list[int]:
        """Of the checkpoints that were committed."""
        if not self.folder.exists():
            return []
        if self._remote:  # Orbax would list a bucket through a client of its own, apart from gcsfs.
            folders = [folder for folder in self.folder.iterdir() if (folder / COMMIT_FILE).exists()]
            return sorted(int(folder.name) for folder in folders if folder.name.isdecimal())
        return sorted(found.step for found in ocp.step.standard_name_format().find_all(self.folder))

    def save(self, checkpoint: Checkpoint) -> None:
        """Returns while the files are still being written."""
        self.wait()
        step, arrays = checkpoint.step, checkpoint.model.arrays()
        metadata = {
            "format_version": FORMAT_VERSION,
            "checksum": _checksum(arrays),
            "config": checkpoint.config,
            "model": checkpoint.model.description(),
        }
        local = epath.Path(tempfile.mkdtemp()) if self._remote else self.folder
        with self._writing(step):
            manager = _manager(local)
            manager.save(
                step,
                args=ocp.args.Composite(**{ITEM: ocp.args.StandardSave(arrays)}),
                custom_metadata=metadata,
                force=True,
            )

        def finish() -> None:
            manager.close()
            if self._remote:
                if (target := self.folder / str(step)).exists():  # Half of an upload.
                    target.rmtree()
                storage.copy_folder(local / str(step), target, last=COMMIT_FILE)
                local.rmtree()

        pool = concurrent.futures.ThreadPoolExecutor(1)
        self._saving = step, pool.submit(finish)
        pool.shutdown(wait=False)

    def wait(self) -> None:
        if self._saving:
            (step, response), self._saving = self._saving, None
            with self._writing(step):
                response.result()

    def load(self, step: int) -> Checkpoint:
        path = local = self.folder / str(step)
        if step not in (steps := self.steps()):
            raise UserError(
                f"{self.folder.parent} has no checkpoint at step {step}; it has {some(steps, 20)}."
            )
        with tempfile.TemporaryDirectory() as scratch:
            if self._remote:
                storage.copy_folder(path, local := epath.Path(scratch) / "checkpoint")
            try:
                metadata, arrays = _read(local, path)
                if _checksum(arrays) != metadata["checksum"]:
                    raise ValueError("its checksum differs")
            except (UserError, MemoryError, PermissionError):
                raise
            except Exception as error:  # Orbax and TensorStore have many types for a damaged file.
                raise DamagedCheckpoint(f"The checkpoint {path} is damaged ({_brief(error)}).") from error
        description = migrations.model(metadata["model"], metadata["format_version"])
        return Checkpoint(step, StoredModel.described(description, arrays), metadata["config"])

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
                f"Step {step} could not be saved in {self.folder} ({_brief(error)}). Earlier checkpoints are "
                "whole: free some space or mend the folder, and run the same command again."
            ) from error


def _manager(folder: epath.Path) -> Any:
    """The state is replicated, so the leader has all of it and the others need no access to the folder."""
    folder.mkdir(parents=True, exist_ok=True)
    options = ocp.CheckpointManagerOptions(
        multiprocessing_options=ocp.options.MultiprocessingOptions(active_processes={0}),
        create=False,
        cleanup_tmp_directories=True,  # What a kill left of a save.
        save_root_metadata=False,
        lightweight_initialize=True,
    )
    return ocp.CheckpointManager(folder, options=options)


def _read(folder: epath.Path, name: epath.Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """Orbax's v1 reader takes both the manager's layout and format 1's, which had the arrays at the top."""
    alone = v1.Context()
    alone.multiprocessing.active_processes = {0}
    item = ITEM if (folder / ITEM).exists() else None
    with alone:
        stored = v1.metadata(folder, checkpointable_name=item)
        metadata = dict(stored.custom_metadata)
        storage.require_version(metadata["format_version"], FORMAT_VERSION, name)
        shapes = jax.tree.map(lambda leaf: np.empty(leaf.shape, leaf.dtype), stored.metadata)
        return metadata, v1.load(folder, shapes, checkpointable_name=item)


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
