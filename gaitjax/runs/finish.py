"""The end of a run: its model file, its results and its report."""

import functools
from collections.abc import Sequence

from etils import epath

from gaitjax.common import storage
from gaitjax.config import Config
from gaitjax.report import run_report
from gaitjax.report.tables import results_text
from gaitjax.runs.evaluate import Examiner
from gaitjax.runtime import cluster
from gaitjax.workdir import files, model_file, results
from gaitjax.workdir.logs import best_validation
from gaitjax.workdir.model_file import StoredModel


def finish(model: StoredModel, tests: Sequence[Examiner], config: Config, workdir: epath.Path) -> None:
    """Write whatever is missing or out of date, so that a finished run started again changes nothing."""
    changed = cluster.from_leader(lambda: _export(model, workdir, scored_again=bool(tests)))
    folders = [workdir, *(workdir / files.EVALUATIONS / test.walks.dataset.name for test in tests[1:])]
    for test, folder in zip(tests, folders, strict=False):
        if cluster.from_leader(
            functools.partial(_make_room, folder, workdir, test.evaluation(model), config)
        ):
            test.write_results(model, folder)
            changed = True
    if not cluster.is_leader():
        return

    if changed or not (workdir / files.REPORT).exists():
        storage.write_json(workdir / files.CONFIG, config.to_dict())
        for folder in folders:
            run_report.write([folder], folder / files.REPORT)
    else:
        step = model.provenance["step"]
        print(f"This run finished at step {step:,}. Raise --config.train.steps to train it further.")
    for folder in folders if tests else ():
        print(results_text(storage.read_json(folder / files.RESULTS)))
    if best := best_validation(workdir):
        print(
            f"Best on the validation subjects: step {best[0]:,}, with rank-1 {best[1]:.1f}, in "
            f"{workdir / files.BEST}. --mode=eval --step best scores it on the test set."
        )
    print(f"Model: {workdir / files.MODEL}\nReport: {workdir / files.REPORT}")


def _export(model: StoredModel, workdir: epath.Path, scored_again: bool) -> bool:
    """Whether the model file had to be written. An earlier step's results must not be taken for its own."""
    file = workdir / files.MODEL
    if file.exists() and model_file.read(file).digest() == model.digest():
        return False
    if not scored_again:
        results.set_aside(workdir, workdir, keep=None)
    model_file.write(file, model)
    return True


def _make_room(folder: epath.Path, workdir: epath.Path, wanted: results.Evaluation, config: Config) -> bool:
    """Whether the folder needs new results. Those of other weights or settings are moved away."""
    results.set_aside(folder, workdir, keep=wanted)
    found = files.stored_results(folder / files.RESULTS)
    if found is None:
        return True
    return config.eval.references and not any(key.startswith("reference/") for key in found)
