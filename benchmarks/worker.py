"""One side of one case in a process of its own, so that no side inherits another's memory or threads."""

import json
import platform
import re
import resource
import sys
import time
from pathlib import Path
from typing import Any

from benchmarks import host_work, inputs, model_work
from benchmarks.cases import Case

OUT_OF_MEMORY = 3


def write_inputs(case: Case, folder: Path) -> None:
    if hasattr(model_work, case.work):
        model_work.write_model(case, folder)
    if case.work in ("prepare", "embed_command"):
        inputs.write_tree(folder, case.lengths)
    if case.protocol:
        inputs.write_embeddings(folder / "embeddings.npz", case.protocol)


def measure(case: Case, side: str, folder: Path) -> dict[str, Any]:
    run = getattr(model_work if hasattr(model_work, case.work) else host_work, case.work)(case, side, folder)
    seconds = []
    for _ in range(1 + case.repeats):
        start = time.perf_counter()
        own_clock = run()
        seconds.append(own_clock if isinstance(own_clock, float) else time.perf_counter() - start)
    return {"first": seconds[0], "seconds": seconds[1:] or seconds, **_memory_and_hardware()}


def _memory_and_hardware() -> dict[str, Any]:
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        return {"peak": torch.cuda.max_memory_allocated(), "hardware": torch.cuda.get_device_name()}
    if (jax := sys.modules.get("jax")) and not torch and jax.default_backend() != "cpu":
        device = jax.devices()[0]
        return {"peak": device.memory_stats()["peak_bytes_in_use"], "hardware": device.device_kind}
    peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    if sys.platform != "linux":
        return {"peak": peak, "hardware": platform.processor()}
    names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or [platform.machine()]
    return {"peak": 1024 * peak, "hardware": f"{len(names)} × {names[0]}"}


if __name__ == "__main__":
    description, side, folder = json.loads(sys.argv[1]), sys.argv[2], Path(sys.argv[3])
    case = Case(**description | {"lengths": tuple(description["lengths"])})
    case.overrides.update(
        {key: tuple(value) for key, value in case.overrides.items() if isinstance(value, list)}
    )
    try:
        print(json.dumps(write_inputs(case, folder) if side == "inputs" else measure(case, side, folder)))
    except RuntimeError as error:
        if not re.search("(?i)out of memory|RESOURCE_EXHAUSTED|can't allocate memory", str(error)):
            raise
        sys.exit(OUT_OF_MEMORY)
