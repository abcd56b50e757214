"""Slurm, with one task for each GPU. The job is requeued after a preemption and at its time limit."""

import argparse
import shlex
from pathlib import Path

from gaitjax.commands.launch.job import Job, make_venv, option, require_program
from gaitjax.common.errors import STOPPED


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
