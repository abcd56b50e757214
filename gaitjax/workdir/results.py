"""Where an evaluation's results go. Those of other weights, data or settings are never replaced."""

import hashlib
from typing import Any, NamedTuple

from etils import epath

from gaitjax.common import storage
from gaitjax.workdir import files


class Evaluation(NamedTuple):
    """What decides a score."""

    weights: str
    step: int | None
    test_fingerprint: str | None  # Version 0.1 had none, so its results are never taken as current.
    settings: tuple[Any, ...]

    @classmethod
    def of(cls, run: dict[str, Any]) -> "Evaluation":
        """From the `run` entry of `results.json`."""
        return cls(
            run["weights"]["digest"], run["step"], run.get("test_fingerprint"), settings(run["config"])
        )

    @classmethod
    def found_in(cls, folder: epath.Path) -> "Evaluation | None":
        results = files.stored_results(folder / files.RESULTS)
        return cls.of(results["run"]) if results and "weights" in results["run"] else None

    def free_folder(self, wanted: epath.Path) -> epath.Path:
        """The folder itself, unless it holds something else. Then one beside it."""
        found = Evaluation.found_in(wanted)
        if found == self or not any((wanted / name).exists() for name in files.OF_A_RESULT):
            return wanted
        return wanted.with_name(f"{wanted.name}-{hashlib.sha256(repr(self).encode()).hexdigest()[:8]}")


def settings(config: dict[str, Any]) -> tuple[Any, ...]:
    evaluation = config["eval"]
    free_lunch = config["model"]["head"]["free_lunch"]
    return evaluation["max_frames"], evaluation.get("scoring", "auto"), free_lunch, config["precision"]


def step_folder(parent: epath.Path, step: int | None) -> epath.Path:
    return parent / f"step-{step}"


def set_aside(folder: epath.Path, workdir: epath.Path, keep: Evaluation | None) -> None:
    """Move a folder's results into one named by their step, unless they are those of `keep`."""
    found = Evaluation.found_in(folder)
    if found is None or found == keep:
        return
    parent = workdir / files.EVALUATIONS if folder == workdir else folder
    target = found.free_folder(step_folder(parent, found.step))
    present = [name for name in files.OF_A_RESULT if (folder / name).exists()]
    for name in reversed(present):
        storage.write(target / name, (folder / name).read_bytes())
    for name in present:
        (folder / name).unlink()
