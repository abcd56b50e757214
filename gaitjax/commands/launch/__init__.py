"""`gaitjax launch`: the same training command on a TPU VM slice, on GKE or under Slurm."""

import argparse
import importlib


def launch(flags: argparse.Namespace) -> None:
    from gaitjax.commands.launch.job import Job

    importlib.import_module(f"gaitjax.commands.launch.{flags.target}").launch(Job.of(flags), flags)
