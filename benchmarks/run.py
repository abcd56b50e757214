"""Time gaitjax and the baseline in turns: python -m benchmarks.run [cpu] [host] [wide] [gpu]"""

import argparse
import dataclasses
import importlib.metadata
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.cases import SUITES, Case
from benchmarks.worker import OUT_OF_MEMORY
from gaitjax.config.overrides import split_overrides
from gaitjax.runtime.huge_pages import TUNABLES

Rounds = dict[str, list[dict[str, Any]]]  # By side.


def in_worker(case: Case, side: str, folder: str, on_gpu: bool) -> Any:
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(
            filter(None, [str(Path(__file__).parents[1]), os.getenv("PYTHONPATH")])
        ),
        "XDG_CACHE_HOME": folder,  # So the first round compiles, and later ones read the cache.
        "TORCHINDUCTOR_CACHE_DIR": folder,
    }
    if not on_gpu or side == "inputs":
        environment |= {"JAX_PLATFORMS": "cpu", "CUDA_VISIBLE_DEVICES": ""}
    if case.work in ("step", "loop", "embed_command"):  # The commands set this; the baseline gets it too.
        environment |= TUNABLES
    command = [sys.executable, "-m", "benchmarks.worker", json.dumps(dataclasses.asdict(case)), side, folder]
    finished = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if finished.returncode == OUT_OF_MEMORY:
        raise MemoryError(side)
    if finished.returncode:
        sys.exit(f"{case}: {side} failed.\n{finished.stderr}")
    return json.loads(finished.stdout.splitlines()[-1])


def compare(case: Case, rounds: int, on_gpu: bool) -> str:
    results: Rounds = {side: [] for side in case.sides}
    try:
        with tempfile.TemporaryDirectory() as folder:
            in_worker(case, "inputs", folder, on_gpu)
            for turn in range(rounds):
                for side in case.sides[:: 1 if turn % 2 else -1]:
                    results[side].append(in_worker(case, side, folder, on_gpu))
    except MemoryError as error:
        smaller = case.halved()
        return f"{case}\n  {error} ran out of memory." + (
            f"\n{compare(smaller, rounds, on_gpu)}" if smaller else ""
        )
    return "\n".join([f"{case}, on {results['ours'][0]['hardware']}", *summary(results)])


def summary(results: Rounds) -> list[str]:
    seconds = {
        side: [value for turn in turns for value in turn["seconds"]] for side, turns in results.items()
    }
    lines = []
    for side, values in seconds.items():
        median, turns = statistics.median(values), results[side]
        lines.append(
            f"  {side:8} {median:8.3f} s ({min(values):.3f} to {max(values):.3f})"
            f"  first call, with compilation {turns[0]['first']:.1f} s"
            f"  peak {max(turn['peak'] for turn in turns) / 1e9:.1f} GB"
            + f"  {side} ÷ ours = {median / statistics.median(seconds['ours']):.2f}"
            * (side != "ours")
        )
    return lines


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.run", description=__doc__, allow_abbrev=False)
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)} (default: cpu host)")
    parser.add_argument("--only", default="", metavar="REGEX", help="the cases whose title matches")
    parser.add_argument("--rounds", type=int, help="turns for each side (default: 3; gpu: 1)")
    parser.epilog = "--config.KEY=VALUE changes every case's config."
    overrides, others = split_overrides(arguments)
    flags = parser.parse_args(others)
    if unknown := set(flags.suites) - set(SUITES):
        parser.error(f"there is no suite {min(unknown)}")
    print(", ".join(f"{name} {importlib.metadata.version(name)}" for name in ("gaitjax", "jax", "torch")))
    for suite in flags.suites or ("cpu", "host"):
        for case in SUITES[suite]:
            if re.search(flags.only, str(case)):
                case = dataclasses.replace(case, overrides=case.overrides | overrides)
                print(compare(case, flags.rounds or (1 if suite == "gpu" else 3), suite == "gpu"), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
