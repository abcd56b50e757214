"""Huge pages for the commands' memory.

On a CPU, XLA takes fresh memory for every step, and faulting that in 4 KB at a time costs a fifth of the
step. glibc reads the setting only as a process starts.
"""

import os
import sys

TUNABLES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}


def restart_with_huge_pages() -> None:
    """Only when this process is one of our commands, and the user has set no tunables."""
    started = sys.orig_argv[1:3]
    is_command = started in (["-m", "gaitjax.main"], ["-m", "gaitjax.cli"]) or (
        bool(started) and os.path.basename(started[0]) == "gaitjax"
    )
    if is_command and sys.platform == "linux" and "GLIBC_TUNABLES" not in os.environ:
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | TUNABLES)
