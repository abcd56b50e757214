"""Stands in for gcloud, kubectl and Slurm. A worker's commands really run, in $STAND_IN_HOME."""

import base64
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

HOME = Path(os.environ["STAND_IN_HOME"])
WORKER = HOME / "worker"
program, *arguments = sys.argv[1:]
with open(HOME / "calls.jsonl", "a") as calls:
    print(json.dumps([program, *arguments]), file=calls)


def flag(name):
    return next(argument.partition("=")[2] for argument in arguments if argument.startswith(f"--{name}="))


def task(index, count):
    """Slurm's variables on loopback. They also give `--distributed` a cluster to find."""
    return os.environ | {
        "SLURM_JOB_ID": "7",
        "SLURM_STEP_NODELIST": "127.0.0.1",
        "SLURM_NTASKS": str(count),
        "SLURM_STEP_NUM_TASKS": str(count),
        "SLURM_PROCID": str(index),
        "SLURM_LOCALID": str(index),
        "JAX_COORDINATOR_PORT": os.environ["STAND_IN_PORT"],
        "JAX_COORDINATOR_BIND_ADDRESS": f"127.0.0.1:{os.environ['STAND_IN_PORT']}",
    }


def once(name):
    first = not (HOME / name).exists()
    (HOME / name).touch()
    return first


def gcloud():
    state, verb = HOME / "state", arguments[3]
    if verb == "describe":
        return print(state.read_text()) if state.exists() else 1
    if verb == "create":
        WORKER.mkdir()
        state.write_text("READY")
    elif verb == "delete":
        shutil.rmtree(WORKER)
        state.unlink()
    elif verb == "scp":
        *files, target = (argument for argument in arguments[4:] if not argument.startswith("--"))
        for file in files:
            shutil.copy(file, WORKER / target.partition(":")[2])
    elif "pip install" in flag("command") and once("preempted"):
        state.write_text("PREEMPTED")
        return 255
    else:
        return subprocess.call(["bash", "-c", flag("command")], cwd=WORKER, env=task(0, 1))


def kubectl():
    code, jobset = json.load(sys.stdin)["items"]
    (HOME / "jobset.json").write_text(json.dumps(jobset))
    (WORKER / "code").mkdir(parents=True)
    for name, content in code["binaryData"].items():
        assert re.fullmatch(r"[-._a-zA-Z0-9]+", name)
        (WORKER / "code" / name).write_bytes(base64.b64decode(content))
    (container,) = jobset["spec"]["replicatedJobs"][0]["template"]["spec"]["template"]["spec"]["containers"]
    command = [
        re.sub(r"\$(\$|\(\w+\))", lambda found: "$" * (found[1] == "$"), word)
        for word in container["command"]
    ]
    return subprocess.call(command, cwd=WORKER, env=task(0, 1))


def sbatch():
    script, env = (
        sys.stdin.read(),
        os.environ | {"SLURM_JOB_ID": "7", "STAND_IN_TASKS": flag("ntasks-per-node")},
    )
    status = subprocess.call(["bash", "-c", script], env=env)
    return subprocess.call(["bash", "-c", script], env=env) if (HOME / "requeued").exists() else status


def srun():
    if once("timed out"):
        return 143
    count = int(os.environ["STAND_IN_TASKS"])
    tasks = [subprocess.Popen(arguments[1:], env=task(index, count)) for index in range(count)]
    return max(process.wait() for process in tasks)


def scontrol():
    once("requeued")


sys.exit(globals()[program]())
