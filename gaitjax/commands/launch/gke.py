"""TPUs on GKE, as a JobSet that restarts all its pods together. The code travels in a ConfigMap."""

import argparse
import base64
import json
import math
import re
from typing import Any

from gaitjax.commands.launch.job import Job, make_venv, option
from gaitjax.common.errors import USER_ERROR, UserError


def add_flags(parser: argparse.ArgumentParser) -> None:
    flag = parser.add_argument
    flag("--accelerator", required=True, help="the node label's value, such as tpu-v5-lite-podslice")
    flag("--topology", required=True, help="such as 4x4")
    flag("--chips_per_host", type=int, default=4)
    flag("--namespace")
    flag("--service_account", help="a Kubernetes service account that can reach the bucket")
    flag("--spot", action="store_true", help="run on Spot nodes")
    flag("--image", default="python:3.12", help="an image with Python 3.11 or later")
    flag("--restarts", type=int, default=20, help="how many preemptions to outlive (default: 20)")


def launch(job: Job, flags: argparse.Namespace) -> None:
    # JSON is YAML with nothing to quote. A client-side apply would copy the code into an annotation.
    manifest = json.dumps(
        {"apiVersion": "v1", "kind": "List", "items": [_code(job), _jobset(job, flags)]}, indent=1
    )
    job.call(
        ["kubectl", "apply", "--server-side", *option("namespace", flags.namespace), "--filename=-"], manifest
    )


def _code(job: Job) -> dict[str, Any]:
    return {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": f"{job.name}-{job.digest}"},
        "binaryData": {name: base64.b64encode(content).decode() for name, content in job.files.items()},
    }


def _jobset(job: Job, flags: argparse.Namespace) -> dict[str, Any]:
    if not re.fullmatch(r"[1-9]\d*(x[1-9]\d*){1,2}", flags.topology):
        raise UserError(f"--topology {flags.topology!r} should look like 4x4 or 2x2x4.")
    chips = math.prod(map(int, flags.topology.split("x")))
    per_host = min(chips, flags.chips_per_host)
    if per_host < 1 or chips % per_host:
        raise UserError(f"--chips_per_host must divide the topology's {chips} chips.")
    hosts = chips // per_host
    install = job.install_script(make_venv("python3"), "tpu")
    script = f"cp code/* . && {install} && exec {job.train_command(*['--distributed'] * (hosts > 1))}"
    pod = {
        "restartPolicy": "Never",
        "terminationGracePeriodSeconds": 120,  # Time to save on SIGTERM.
        "nodeSelector": {
            "cloud.google.com/gke-tpu-accelerator": flags.accelerator,
            "cloud.google.com/gke-tpu-topology": flags.topology,
            **({"cloud.google.com/gke-spot": "true"} if flags.spot else {}),
        },
        **({"serviceAccountName": flags.service_account} if flags.service_account else {}),
        "containers": [
            {
                "name": "train",
                "image": flags.image,
                "workingDir": "/gaitjax",
                "command": ["bash", "-c", script.replace("$", "$$")],  # Kubernetes expands $(NAME).
                "ports": [{"containerPort": 8471}],
                "resources": {"limits": {"google.com/tpu": per_host}},
                "volumeMounts": [{"name": "code", "mountPath": "/gaitjax/code"}],
            }
        ],
        "volumes": [{"name": "code", "configMap": {"name": _code(job)["metadata"]["name"]}}],
    }
    # A mistake of the user's would only happen again, so it ends the job.
    mistake = {"action": "FailJob", "onExitCodes": {"operator": "In", "values": [USER_ERROR]}}
    workers = {
        "parallelism": hosts,
        "completions": hosts,
        "backoffLimit": 0,
        "podFailurePolicy": {"rules": [mistake]},
        "template": {"spec": pod},
    }
    return {
        "apiVersion": "jobset.x-k8s.io/v1alpha2",
        "kind": "JobSet",
        "metadata": {
            "name": job.name,
            "annotations": {"alpha.jobset.sigs.k8s.io/exclusive-topology": "cloud.google.com/gke-nodepool"},
        },
        "spec": {
            "failurePolicy": {
                "maxRestarts": flags.restarts,
                "rules": [
                    {"name": "mistake", "action": "FailJobSet", "onJobFailureReasons": ["PodFailurePolicy"]}
                ],
            },
            "replicatedJobs": [{"name": "slice", "replicas": 1, "template": {"spec": workers}}],
        },
    }
