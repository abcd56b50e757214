"""One run at a time in a workdir."""

import contextlib
import os
import sys
import threading
import time
import uuid
from collections.abc import Iterator

from etils import epath

from gaitjax.common import storage
from gaitjax.common.errors import USER_ERROR, UserError

LEASE_SECONDS = float(os.environ.get("GAITJAX_LEASE_SECONDS", "60"))


@contextlib.contextmanager
def exclusive(workdir: epath.Path) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        try:
            if storage.is_remote(workdir):
                stack.enter_context(_lease(workdir / "lease"))
            else:
                workdir.mkdir(parents=True, exist_ok=True)
                stack.enter_context(storage.local_lock(workdir / ".lock", wait=False))
        except BlockingIOError:
            raise UserError(
                f"Another run is using {workdir}. Stop it, or choose another --workdir."
            ) from None
        yield


@contextlib.contextmanager
def _lease(file: epath.Path) -> Iterator[None]:
    """A bucket has no locks. The holder keeps rewriting a file; one that stays unchanged has expired."""

    def read() -> str:
        try:
            return file.read_text()
        except FileNotFoundError:
            return ""

    if found := read():
        print(f"Waiting up to {LEASE_SECONDS:.0f} s for the last run's lease, {file}, to expire.", flush=True)
        for _ in range(12):
            time.sleep(LEASE_SECONDS / 12)
            if not (current := read()):
                break
            if current != found:
                raise BlockingIOError
    owner, released = uuid.uuid4().hex, threading.Event()
    file.write_text(owner)
    time.sleep(LEASE_SECONDS / 30)  # Of two runs that start together, the later writer wins.
    if read() != owner:
        raise BlockingIOError

    def renew() -> None:
        while not released.wait(LEASE_SECONDS / 6):
            try:
                current = read()
                if current and not current.startswith(owner):
                    print(
                        f"error: another run has taken over {file.parent}, so this one stops.",
                        file=sys.stderr,
                    )
                    os._exit(USER_ERROR)
                file.write_text(f"{owner} {time.time()}")
            except Exception as error:  # A passing fault of the network; the next renewal may succeed.
                print(f"warning: could not renew {file}: {error}", file=sys.stderr)

    renewer = threading.Thread(target=renew, daemon=True)
    renewer.start()
    try:
        yield
    finally:
        released.set()
        renewer.join()
        file.unlink(missing_ok=True)
