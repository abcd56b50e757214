"""A TPU VM slice, through gcloud. A preempted slice cannot be restarted, so it is made again."""

import argparse
import shlex
import subprocess
import tempfile
import time
from pathlib import Path

from gaitjax.commands.launch.job import Job, make_venv, option, require_program
from gaitjax.common.errors import STOPPED, UserError

POLL_SECONDS = 60.0
CONNECTION_LOST = 255
GONE = ("PREEMPTED", "TERMINATED")
PASSING = ("CREATING", "DELETING", "RESTARTING", "REPAIRING", "STARTING", "STOPPING")
# The TPU images' own Python can be too old.
FETCH_PYTHON = (
    "python3 -m pip install --quiet --upgrade --target uv uv && "
    "uv/bin/uv venv --clear --seed --python 3.12 venv"
)


def add_flags(parser: argparse.ArgumentParser) -> None:
    flag = parser.add_argument
    flag("--zone", required=True)
    flag("--project")
    flag("--accelerator_type", required=True, help="such as v5litepod-16")
    flag("--runtime_version", required=True, help="such as v2-alpha-tpuv5-lite")
    flag("--spot", action="store_true", help="ask for Spot capacity when making the slice")
    flag("--python", help="a Python of 3.11 or later on the workers (default: fetch one with uv)")
    flag("--restarts", type=int, default=20, help="how many preemptions to outlive (default: 20)")


def launch(job: Job, flags: argparse.Namespace) -> None:
    def gcloud(verb: str, *arguments: str) -> list[str]:
        return [
            "gcloud",
            "compute",
            "tpus",
            "tpu-vm",
            verb,
            *arguments,
            f"--zone={flags.zone}",
            *option("project", flags.project),
        ]

    def ssh(script: str) -> list[str]:
        return gcloud("ssh", job.name, "--worker=all", f"--command={script}")

    def state() -> str:
        """Empty if there is no such slice."""
        if job.dry_run:
            return ""
        require_program("gcloud")
        while True:
            described = subprocess.run(
                gcloud("describe", job.name, "--format=value(state)"),
                capture_output=True,
                text=True,
                check=False,
            )
            if described.stdout.strip() not in PASSING:
                return described.stdout.strip()
            time.sleep(POLL_SECONDS)

    def attempt(files: list[str], first: bool) -> int:
        if (found := state()) in GONE:
            job.call(gcloud("delete", job.name, "--quiet"))
        if found in ("", *GONE):
            shape = [f"--accelerator-type={flags.accelerator_type}", f"--version={flags.runtime_version}"]
            if job.call(gcloud("create", job.name, *shape, *["--spot"] * flags.spot), check=first):
                return CONNECTION_LOST  # After a preemption, capacity may take a while to return.
        folder = f"gaitjax-{job.digest}"
        install = job.install_script(make_venv(flags.python) if flags.python else FETCH_PYTHON, "tpu")
        return (
            job.call(ssh(f"mkdir -p {folder}"), check=False)
            or job.call(gcloud("scp", *files, f"{job.name}:{folder}/", "--worker=all"), check=False)
            or job.call(ssh(f"cd {folder} && {install}"), check=False)
            or job.call(ssh(f"cd {folder} && exec {job.train_command('--distributed')}"), check=False)
        )

    with tempfile.TemporaryDirectory() as staging:
        job.write_files(Path(staging))
        for restart in range(flags.restarts + 1):
            status = attempt([str(Path(staging, name)) for name in job.files], first=restart == 0)
            if status == 0:
                print(
                    f"The slice {job.name} is billed until you delete it: "
                    f"{shlex.join(gcloud('delete', job.name))}"
                )
                return
            time.sleep(POLL_SECONDS)  # A preemption takes a moment to show.
            if status not in (STOPPED, CONNECTION_LOST) and state() not in ("", *GONE):
                raise UserError(
                    f"The run failed with status {status}, and the slice {job.name} is still up and billed."
                )
            print("The run was interrupted. It goes on from its last checkpoint.", flush=True)
    raise UserError(
        f"Gave up after {flags.restarts} restarts. The same command goes on from the last checkpoint."
    )
