"""Joining other processes, and the little that they must agree on outside the step."""

import contextlib
import json
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

import jax
import numpy as np
from jax.experimental import multihost_utils
from tqdm import tqdm

from gaitjax.common.errors import UserError

GATHER_ROWS = 1024
T = TypeVar("T")


def named_in(environment: Mapping[str, str]) -> bool:
    """Whether this process is one of several that Slurm, Open MPI or a TPU slice on GKE started."""
    counts = (environment.get(name, "1") for name in ("SLURM_STEP_NUM_TASKS", "OMPI_COMM_WORLD_SIZE"))
    hosts = (environment.get(name, "") for name in ("TPU_WORKER_HOSTNAMES", "TPU_PROCESS_ADDRESSES"))
    return any(count != "1" for count in counts) or any("," in names for names in hosts)


def join(distributed: bool, coordinator: str | None, processes: int | None, process_id: int | None) -> None:
    """Opens no socket unless the flags or the environment ask for a cluster."""
    if coordinator is not None:
        local = coordinator.startswith(("127.", "localhost:"))
        jax.distributed.initialize(
            coordinator,
            processes,
            process_id,
            cluster_detection_method="deactivate",
            coordinator_bind_address=coordinator if local else None,
        )
    elif distributed or named_in(os.environ):
        try:
            jax.distributed.initialize()
        except ValueError as error:
            raise UserError(
                f"JAX found no cluster ({error}) Pass --coordinator, --processes and --process_id."
            ) from error
    elif jax.process_count() > 1:
        raise UserError("This TPU slice has several hosts. Pass --distributed on each.")


def is_leader() -> bool:
    return jax.process_index() == 0


def say(message: str) -> None:
    if is_leader():
        tqdm.write(message)
        sys.stdout.flush()


def from_leader(function: Callable[[], Any]) -> Any:
    """Run on the leader alone, and give every process its JSON result, or its refusal."""
    if jax.process_count() == 1:
        return function()
    outcome = {}
    if is_leader():
        try:
            outcome["result"] = function()
        except (UserError, OSError) as error:
            outcome["error"] = str(error)
    text = np.frombuffer(json.dumps(outcome).encode(), np.uint8)
    size = int(multihost_utils.broadcast_one_to_all(np.int32(len(text))))
    outcome = json.loads(
        np.asarray(multihost_utils.broadcast_one_to_all(np.resize(text, size)), np.uint8).tobytes()
    )
    if "error" in outcome:
        raise UserError(outcome["error"])
    return outcome["result"]


def on_leader(function: Callable[[], T]) -> T | None:
    """Like `from_leader`, but the result may be anything and stays on the leader."""
    kept: list[T] = []
    from_leader(lambda: kept.append(function()))
    return kept[0] if kept else None


def leaders_copy(tree: Any) -> Any:
    """The leader's arrays, on every process."""
    return tree if jax.process_count() == 1 else multihost_utils.broadcast_one_to_all(tree)


def interleave(rows: np.ndarray) -> np.ndarray:
    """Process i's row j becomes the leader's row j · processes + i. The others get nothing."""
    if jax.process_count() == 1:
        return rows
    chunks = [rows[:0]]
    for start in range(0, len(rows), GATHER_ROWS):
        gathered = multihost_utils.process_allgather(rows[start : start + GATHER_ROWS])
        if is_leader():
            chunks.append(gathered.swapaxes(0, 1).reshape(-1, *rows.shape[1:]))
    return np.concatenate(chunks)


@contextlib.contextmanager
def stop_requests() -> Iterator[Callable[[int], bool]]:
    """Yields whether to stop after a step. After a SIGTERM to any process, all say yes at the same step."""
    if jax.process_count() > 1:
        yield multihost_utils.reached_preemption_sync_point
        return
    if threading.current_thread() is not threading.main_thread():  # Only the main thread gets signals.
        yield lambda step: False
        return
    received: list[int] = []

    def note(number: int, _: Any) -> None:
        received.append(number)
        signal.signal(signal.SIGINT, previous[signal.SIGINT])  # A second Ctrl-C does not wait.

    previous = {number: signal.signal(number, note) for number in (signal.SIGTERM, signal.SIGINT)}
    try:
        yield lambda step: bool(received)
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
