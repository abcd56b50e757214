"""`--mode=eval`: scoring a workdir's checkpoints, or a model file."""

import copy
import dataclasses
import re
from collections.abc import Iterator

from etils import epath

from gaitjax.common import plugins, storage
from gaitjax.common.errors import UserError
from gaitjax.config import Config
from gaitjax.config.defaults import restore
from gaitjax.config.loading import Overrides, differences
from gaitjax.config.overrides import override
from gaitjax.data.selection import Selection
from gaitjax.inference.embedder import Embedder
from gaitjax.report import run_report
from gaitjax.report.tables import results_text
from gaitjax.runs import preflight
from gaitjax.runs.evaluate import Examiner
from gaitjax.runs.stored import open_model, shared_from_leader
from gaitjax.runtime import cluster
from gaitjax.workdir import files, results
from gaitjax.workdir.checkpoints import Checkpoints
from gaitjax.workdir.logs import best_validation
from gaitjax.workdir.model_file import StoredModel

FREE_LUNCH = (
    "model.head.free_lunch"  # It changes the descriptor and not the weights, so any model may try it.
)


def evaluate_stored(
    given: Config, overrides: Overrides, workdir: epath.Path, file: str | None, step: int | str | None
) -> None:
    """`step` is a checkpoint's, `all`, `best`, or None for the newest."""
    source = storage.path(file or workdir)

    def look_around() -> tuple[dict | None, list]:
        files.require_free_or_ours(workdir)
        if step == "best":
            if not (source.is_dir() and (best := best_validation(source))):
                raise UserError(
                    f"{source} has no best step. Only a run with data.validation_subjects chooses one."
                )
            return files.stored_config(workdir), [best[0]]
        every = Checkpoints(source).steps() if step == "all" and source.is_dir() else []
        return files.stored_config(workdir), every or [0 if step == "all" else step]

    stored, steps = cluster.from_leader(look_around)
    examiners: list[Examiner] = []
    for model in _models(source, steps, given, overrides):
        if not examiners:
            config = _runs_own(stored, model, given, overrides)
            embedder = Embedder(model.architecture, None, config.precision)
            for dataset in preflight.open_datasets(config):
                preflight.require_size(model.architecture, dataset)
                walks = Selection.usable(dataset, "test", needs_poses=bool(model.architecture.joints))
                examiners.append(Examiner(walks, config, model, embedder))
        for examiner in examiners:
            folder = workdir
            if cluster.is_leader():
                folder = _folder(
                    workdir, stored, examiner, model, own_weights=not file, by_step=step is not None
                )
            examiner.write_results(model, folder)
            if cluster.is_leader():
                run_report.write([folder], folder / files.REPORT)
                print(
                    f"{results_text(storage.read_json(folder / files.RESULTS))}\nResults: "
                    f"{folder / files.RESULTS}"
                )


def _runs_own(stored: dict | None, model: StoredModel, given: Config, overrides: Overrides) -> Config:
    """The run's data and settings, unless an override, or a config of another name, says otherwise."""
    config = copy.deepcopy(given)
    if stored and given.name in (stored["name"], stored["recipe"]):
        config = restore(stored)
        if not storage.path(config.data.dir).exists():  # The workdir came from another machine.
            config.data.dir = given.data.dir
    elif given.name == model.provenance["config"]:
        config.data.name = model.provenance.get("dataset", given.data.name)
    for key, value in overrides.items():
        if re.fullmatch(r"data\.(name|dir)|eval\..*|precision", key):
            override(config, key, value)
    if config.data.name != given.data.name:
        cluster.say(
            f"Scoring on {config.data.name}, as the run did. --config.data.name names another dataset."
        )
    return config


def _models(
    source: epath.Path, steps: list[int | None], given: Config, overrides: Overrides
) -> Iterator[StoredModel]:
    plugin = ",".join(plugins.references(given.model.to_dict()))
    for step in steps:
        model = shared_from_leader(lambda step=step: open_model(source, step).with_plugin(plugin))  # type: ignore[misc]
        own = restore({"model": model.architecture.model})
        for key, (stored, asked) in differences(own, given).items():
            if key in overrides and key.startswith("model.") and key != FREE_LUNCH:
                raise UserError(
                    f"{key} is {stored!r} in the trained model, so it cannot be scored as {asked!r}."
                )
        if own.model.head.name == "cosine" and (FREE_LUNCH in overrides or given.model.head.free_lunch):
            own.model.head.free_lunch = given.model.head.free_lunch
        yield dataclasses.replace(
            model, architecture=dataclasses.replace(model.architecture, model=own.model.to_dict())
        )


def _folder(
    workdir: epath.Path,
    stored: dict | None,
    examiner: Examiner,
    model: StoredModel,
    own_weights: bool,
    by_step: bool,
) -> epath.Path:
    """The workdir itself, unless its results belong, or will belong, to other weights, data or settings."""
    evaluation, dataset = examiner.evaluation(model), examiner.walks.dataset
    trained_on = [model.provenance.get(key, "").split(",")[0].strip() for key in ("dataset", "fingerprint")]
    own_data = own_weights and trained_on == [dataset.name, dataset.fingerprint]
    evaluations = workdir / files.EVALUATIONS
    if by_step:
        return evaluation.free_folder(
            results.step_folder(evaluations if own_data else evaluations / dataset.name, evaluation.step)
        )
    if stored and own_data and results.settings(stored) == evaluation.settings:
        results.set_aside(workdir, workdir, keep=evaluation)
        return workdir
    if not stored and evaluation.free_folder(workdir) == workdir:
        return workdir
    return evaluation.free_folder(evaluations / dataset.name)
