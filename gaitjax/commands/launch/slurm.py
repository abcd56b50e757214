"""Slurm, with one task for each GPU. The job is requeued after a preemption and at its time limit."""

import argparse
import shlex
from pathlib import Path

from gaitjax.commands.launch.job import Job, make_venv, option, require_program
from gaitjax.common.errors import STOPPED


def add_flags(parser: argparse.ArgumentParser) -> None:
    flag = parser.add_argument
    flag("--nodes", type=int, default=1)
    flag("--gpus_per_node", type=int, default=8)
    flag("--cpus_per_task", type=int, default=8)
    flag("--time", default="24:00:00", help="the limit of one attempt")
    flag("--partition")
    flag("--account")
    flag("--python", default="python3", help="a Python of 3.11 or later on the nodes")
    flag("--extra", default="cuda", choices=("cuda", "cuda12"), help="which JAX to install")


def launch(job: Job, flags: argparse.Namespace) -> None:
    if not job.dry_run:
        require_program("sbatch")
    # Installed here, since compute nodes often have no internet. They must see this folder.
    folder = Path.cwd() / ".gaitjax-launch" / job.digest
    enter = f"cd {shlex.quote(str(folder))}"
    job.write_files(folder)
    job.call(["bash", "-c", f"{enter} && {job.install_script(make_venv(flags.python), flags.extra)}"])
    script = f"""#!/bin/bash
{enter} || exit
srun --cpus-per-task={flags.cpus_per_task} {job.train_command()}
status=$?
if [ "$status" -eq {STOPPED} ]; then scontrol requeue "$SLURM_JOB_ID"; fi
exit "$status\""""
    options = {
        "job-name": job.name,
        "nodes": flags.nodes,
        "ntasks-per-node": flags.gpus_per_node,
        "gpus-per-node": flags.gpus_per_node,
        "cpus-per-task": flags.cpus_per_task,
        "time": flags.time,
        "partition": flags.partition,
        "account": flags.account,
        "signal": "TERM@120",
        "open-mode": "append",
    }
    job.call(
        ["sbatch", "--requeue", *(flag for name, value in options.items() for flag in option(name, value))],
        script,
    )
