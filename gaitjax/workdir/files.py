"""The names of a run's files, and telling a run's folder from anybody else's."""

import contextlib
from typing import Any

from etils import epath

from gaitjax.common import plugin_code, plugins, storage
from gaitjax.common.errors import UserError, some
from gaitjax.workdir import migrations

CONFIG = "config.json"
CHECKPOINTS = "checkpoints"
PLUGINS = "plugins"
METRICS = "metrics.jsonl"
MODEL = "model.npz"
BEST = "best.npz"
BATCH = "batch.npz"
RESULTS = "results.json"
EVIDENCE = "evidence.npz"
SUBMISSION = "submission.zip"
REPORT = "report.html"
EVALUATIONS = "eval"
SWEEP = "sweep.json"
TABLES = ("table.txt", "table.csv", "table.tex")
PAGE_MARK = b"img-src data:; style-src &#x27;unsafe-inline&#x27;"  # In the head of each of our pages.
OF_A_RESULT = (EVIDENCE, SUBMISSION, REPORT, RESULTS)
OF_A_RUN = (CONFIG, CHECKPOINTS, PLUGINS, METRICS, MODEL, BEST, BATCH, *OF_A_RESULT, SWEEP, *TABLES)


def stored_config(folder: epath.Path) -> dict[str, Any] | None:
    content = _json_or_none(folder / CONFIG)
    is_ours = (
        isinstance(content, dict) and {"recipe", "augment", "model", "optimizer", "eval"} <= content.keys()
    )
    return migrations.config(content) if is_ours else None


def stored_results(file: epath.Path) -> dict[str, Any] | None:
    content = _json_or_none(file)
    with contextlib.suppress(KeyError, TypeError):
        return content if "gaitjax" in content["run"]["versions"] else None
    return None


def holds_a_run(folder: epath.Path) -> bool:
    """Or a sweep, or a model's evaluation."""
    results, sweep = stored_results(folder / RESULTS), _json_or_none(folder / SWEEP)
    is_sweep = isinstance(sweep, dict) and "gaitjax" in sweep
    return bool(stored_config(folder) or is_sweep or (results and "weights" in results["run"]))


def runs_in(folder: epath.Path) -> list[epath.Path]:
    """A sweep's runs, or else the folder itself."""
    is_sweep = (folder / SWEEP).exists()
    return sorted(run for run in folder.iterdir() if stored_config(run)) if is_sweep else [folder]


def require_free_or_ours(folder: epath.Path) -> None:
    """A run writes only where no file of its names is somebody else's."""
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file, so it cannot be a workdir. Choose another --workdir.")
    taken = [name for name in OF_A_RUN if (folder / name).exists()]
    if taken == [REPORT] and PAGE_MARK in (folder / REPORT).read_bytes():
        return
    if CONFIG in taken:
        foreign = not stored_config(folder)
    else:
        foreign = not holds_a_run(folder) and not any((folder / CHECKPOINTS).glob("*/_CHECKPOINT_METADATA"))
    if taken and foreign:
        raise UserError(
            f"{folder} is not a gaitjax run, and holds {some(taken)}, which a run would replace. "
            "Choose a new --workdir."
        )


def keep_plugins(workdir: epath.Path, config: dict[str, Any]) -> None:
    """Copy the source of the config's plugins, and of the user's modules that they import."""
    sources = {file for reference in plugins.references(config) for file in plugin_code.reached(reference)}
    names = [file.name for file in sources]
    for file in sources:
        name = file.name if names.count(file.name) == 1 else f"{file.parent.name}/{file.name}"
        storage.write(workdir / PLUGINS / name, file.read_bytes())


def _json_or_none(file: epath.Path) -> Any:
    try:
        return storage.read_json(file)
    except (UserError, FileNotFoundError, IsADirectoryError, NotADirectoryError):
        return None
