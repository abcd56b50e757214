"""Train or evaluate: python -m gaitjax.main --config=origins_demo [--config.KEY=VALUE ...]"""

import argparse
import os
import sys
import traceback
from collections.abc import Sequence

from gaitjax import config as configs
from gaitjax.common import storage
from gaitjax.common.errors import STOPPED, USER_ERROR, UserError, exit_on_user_error
from gaitjax.config.overrides import split_overrides
from gaitjax.runtime.huge_pages import restart_with_huge_pages
from gaitjax.runtime.quiet import quieten_orbax


def step(text: str) -> int | str:
    return text if text in ("all", "best") else int(text)


def parser() -> argparse.ArgumentParser:
    flags = argparse.ArgumentParser("python -m gaitjax.main", description=__doc__, allow_abbrev=False)
    flags.add_argument("--config", required=True, help="a config file, or the name of a built-in config")
    flags.add_argument("--workdir", help="a local or gs:// folder (default: runs/CONFIG)")
    flags.add_argument("--mode", choices=("train", "eval"), default="train")
    flags.add_argument("--model", help="a model.npz to evaluate instead of the workdir's checkpoint")
    flags.add_argument(
        "--step", type=step, metavar="N|all|best", help="the checkpoint to evaluate (default: the newest)"
    )
    flags.add_argument(
        "--distributed", action="store_true", help="join the cluster that JAX detects, as on a TPU VM slice"
    )
    flags.add_argument(
        "--coordinator", metavar="HOST:PORT", help="process 0's address, to join a cluster by hand"
    )
    flags.add_argument("--processes", type=int, help="the number of processes, with --coordinator")
    flags.add_argument("--process_id", type=int, help="this process's number from 0, with --coordinator")
    return flags


def run(arguments: Sequence[str]) -> int:
    overrides, others = split_overrides(arguments)
    flags = parser().parse_args(others)
    if flags.model and flags.mode != "eval":
        raise UserError("--model needs --mode=eval. To fine-tune it, pass --config.train.init_from instead.")
    by_hand = (flags.coordinator, flags.processes, flags.process_id)
    if by_hand != (None,) * 3 and (None in by_hand or not 0 <= flags.process_id < flags.processes):
        raise UserError(
            "--coordinator, --processes and --process_id go together, "
            "with the id from 0 to one below the count."
        )
    if flags.step is not None and flags.mode != "eval":
        raise UserError("--step needs --mode=eval. Training always goes on from the newest checkpoint.")
    from gaitjax.runs import preflight

    # What can go wrong without JAX is checked before it is loaded.
    gathered: list[preflight.Material] = []
    first = (lambda config: gathered.append(preflight.gather(config))) if flags.mode == "train" else None
    config = configs.load(flags.config, overrides, check_first=first)
    workdir = storage.path(flags.workdir or f"runs/{config.name}")

    from gaitjax.runtime import cluster, devices

    devices.enable_compilation_cache()
    cluster.join(flags.distributed, *by_hand)
    if flags.mode == "eval":
        from gaitjax.runs.evaluate_stored import evaluate_stored

        evaluate_stored(config, overrides, workdir, flags.model, flags.step)
        return 0

    from gaitjax.runs.train import Run

    return 0 if Run(config, gathered[0], workdir)() else STOPPED


def main() -> None:
    restart_with_huge_pages()
    quieten_orbax()
    try:
        with exit_on_user_error():
            status = run(sys.argv[1:])
    except BaseException as failure:
        jax = sys.modules.get("jax")
        if jax is None or not jax.distributed.is_initialized():
            raise
        # An orderly exit would wait minutes for the other processes, which are waiting for this one.
        if not isinstance(failure, SystemExit):
            traceback.print_exc()
        sys.stdout.flush()
        os._exit(USER_ERROR if isinstance(failure, SystemExit) else 1)
    sys.exit(status)


if __name__ == "__main__":
    main()
