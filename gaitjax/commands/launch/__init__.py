"""Start a run on a TPU VM slice, on TPUs in GKE, or under Slurm."""

from gaitjax.commands import shared
from gaitjax.commands.launch import gke, slurm, tpu
from gaitjax.commands.launch.job import Job
from gaitjax.commands.shared import Flags, Parser

TARGETS = {"tpu": tpu, "gke": gke, "slurm": slurm}


def add_flags(parser: Parser) -> None:
    targets = parser.add_subparsers(required=True, dest="target")
    for name, target in TARGETS.items():
        own = targets.add_parser(name, help=target.__doc__, description=target.__doc__, allow_abbrev=False)
        shared.add_config(own)
        own.add_argument("--workdir", required=True, help="a folder that outlives the workers")
        own.add_argument("--name", help="the job's name (default: from the config's)")
        own.add_argument("--dry_run", action="store_true", help="print what would be run, and run nothing")
        target.add_flags(own)


def run(flags: Flags) -> None:
    TARGETS[flags.target].launch(Job.of(flags), flags)
