"""Where a run starts: from fresh weights, from another model's, or from its own checkpoint."""

import dataclasses
import hashlib
import re
from typing import Any

import numpy as np

from gaitjax.common import plugin_code, plugins
from gaitjax.common.errors import UserError, some
from gaitjax.common.trees import Variables, flatten, nest
from gaitjax.config import Config
from gaitjax.config.defaults import restore
from gaitjax.config.effects import has_effect
from gaitjax.config.loading import differences
from gaitjax.config.overrides import as_flat, override
from gaitjax.data.selection import joint_labels
from gaitjax.models import registry
from gaitjax.models.build import initialise, variable_shapes
from gaitjax.runs.preflight import Material
from gaitjax.runs.stored import open_model
from gaitjax.runtime import cluster
from gaitjax.workdir import migrations
from gaitjax.workdir.checkpoints import Checkpoint
from gaitjax.workdir.model_file import StoredModel

CLASSIFIER = "params/head/classifier"
# Keys that do not change the weights that a run arrives at.
_BOOKKEEPING = re.compile(r"name|recipe|data\.dir|eval\..*|train\.(save_every|log_every|remat)")
_SCORING = ("eval.max_frames", "eval.scoring")
# Keys that may also differ on resuming, since the steps already taken stand.
_LATER = re.compile(r"precision|train\..*")


def training_differences(old: Config, new: Config, validated: bool = False) -> dict[str, str]:
    """The keys in which two configs train differently, each with its two values. A plugin may have moved.

    In a `validated` run the way of scoring counts too, since the scores choose its best step.
    """
    matters = has_effect(new)
    old, new = (restore(plugins.replaced(config.to_dict(), plugins.name_of)) for config in (old, new))
    return {
        key: f"{key}: {before!r} then, {after!r} now"
        for key, (before, after) in differences(old, new).items()
        if matters(key) and (not _BOOKKEEPING.fullmatch(key) or (validated and key in _SCORING))
    }


def begin(config: Config, material: Material) -> tuple[int, StoredModel]:
    """The first step's number and the first weights of a new run."""
    if not config.train.init_from:
        if config.optimizer.freeze:
            cluster.say(
                "warning: without train.init_from, "
                f"{some(config.optimizer.freeze)} stays at its random start."
            )
        return 0, _described(config, material, initialise(material.architecture, config.seed), None)
    source = open_model(config.train.init_from)
    model = _described(config, material, variable_shapes(material.architecture), source)
    taken, summary = fine_tune(
        model.variables, source, _same_subjects(source, model, material), config.train.init_from
    )
    found = training_differences(restore(config.to_dict() | {"model": source.architecture.model}), config)
    changes = [text for key, text in found.items() if key != "model.head.free_lunch"]
    step = _step_to_carry_on(config, source, model, taken, changes) if config.train.carry_on else 0
    cluster.say(summary + f" The model differs from it in {some(changes)}." * bool(changes))
    variables = nest(flatten(initialise(material.architecture, config.seed)) | taken)
    return step, dataclasses.replace(
        model, variables=variables, optimizer=source.optimizer if config.train.carry_on else {}
    )


def resume(checkpoint: Checkpoint, config: Config, material: Material, workdir: object) -> StoredModel:
    """Refuse what is another run, and give the config the run's own beginning and milestones."""
    stored, began, train = checkpoint.model, restore(migrations.config(checkpoint.config)), config.train
    # Where a default has changed since the run began, its own command still resumes it as it was.
    changed_defaults = stored.provenance.get("changed_defaults") or {
        key: now for key, (now, _) in differences(restore(checkpoint.config), began).items()
    }
    for key in (key for key, now in changed_defaults.items() if as_flat(config)[key] == now):
        override(config, key, as_flat(began)[key])
    found = training_differences(began, config, validated=bool(material.validation))
    changed = [text for key, text in found.items() if not _LATER.fullmatch(key)]
    if (fingerprint := stored.provenance["fingerprint"]) != material.fingerprint:
        changed.append(f"the dataset's fingerprint: {fingerprint} then, {material.fingerprint} now")
    elif not changed and (
        stored.architecture.classes != material.architecture.classes
        or stored.provenance.get("subjects") not in (None, _subjects(material))
    ):
        changed.append("the dataset is split so that other subjects train")
    if train.init_from:
        changed += [found[key] for key in ("train.init_from", "train.carry_on") if key in found]
    if config.optimizer.schedule == "cosine" and "train.steps" in found:
        changed.append(f"{found['train.steps']}, which reshapes the whole of a cosine schedule")
    for reference in plugins.references(config.to_dict()) if "plugins" in stored.provenance else ():
        if plugin_code.digest(reference) not in stored.provenance["plugins"]:
            changed.append(f"the code of {reference} is not the run's, which it keeps in plugins/")
    if changed:
        raise UserError(
            f"{workdir} holds a different run ({'; '.join(changed)}). Choose a new --workdir; "
            "--config.train.init_from starts it from this one's weights."
        )
    if train.steps < checkpoint.step:
        raise UserError(
            f"{workdir} is at step {checkpoint.step}, past train.steps = {train.steps}. "
            "Raise train.steps, or choose a new --workdir."
        )

    passed = [
        [step for step in sorted(run.milestones) if step < checkpoint.step] for run in (began.train, train)
    ]
    if not train.milestones.chosen:
        train.milestones = began.train.milestones
    elif passed[0] != passed[1] and "train.milestones" in found:
        raise UserError(
            f"{workdir} has taken {checkpoint.step:,} steps, in which its rate fell at {tuple(passed[0])}, "
            "but "
            f"train.milestones has {tuple(passed[1])} there. Keep those and change only the later ones, or "
            "start from these weights in a new --workdir with --config.train.init_from."
        )
    train.update(init_from=began.train.init_from, carry_on=began.train.carry_on)

    # The plugins are the same code, but their files may have moved.
    model = stored.with_plugin(",".join(plugins.references(config.model.to_dict())))
    now = _described(config, material, stored.variables, None)
    if not len(stored.trained_walks):  # An older run gains the record, unless it had an unknown start.
        now.provenance["walks_recorded"] = not train.init_from
        model = dataclasses.replace(model, trained_walks=now.trained_walks)
    provenance = now.provenance | stored.provenance | {"config": config.name}
    if changed_defaults:
        provenance["changed_defaults"] = changed_defaults
    return dataclasses.replace(model, provenance=provenance)


def fine_tune(
    shapes: Variables, source: StoredModel, same_subjects: bool, name: str
) -> tuple[dict[str, Any], str]:
    """The flat arrays of another model that fit these shapes, and a line that says what was taken."""
    fields = {field for model in registry.built_in() for field in registry.declared(model, "branches")}

    def place(key: str) -> str:  # A model fits the branch of another that holds it, and the other way round.
        return re.sub(rf"^(\w+/backbone/)({'|'.join(fields)})/", r"\1", key)

    offered = {place(key): value for key, value in flatten(source.variables).items()}
    wanted = flatten(shapes)
    taken = {
        key: offered[place(key)]
        for key, leaf in wanted.items()
        if place(key) in offered
        and offered[place(key)].shape == leaf.shape
        and (same_subjects or key != CLASSIFIER)
    }
    body = {key for key in wanted if place(key).startswith("params/backbone/encoder/")}
    body = body or {key for key in wanted if key.startswith("params/backbone/")}
    if not taken or 2 * len(body & taken.keys()) < len(body):
        raise UserError(
            f"train.init_from: the encoder in {name} is not this config's. "
            "Use the config that it was trained with."
        )

    def layers(keys: set[str]) -> str:
        return some(sorted({"/".join(key.split("/")[1:4]) for key in keys}), 12) or "nothing"

    fresh, unused = wanted.keys() - taken.keys(), offered.keys() - set(map(place, wanted))
    return taken, (
        f"Loaded {len(taken)} of {len(wanted)} arrays from {name}. "
        f"Left fresh: {layers(fresh)}. Not used from it: {layers(unused)}."
    )


def _described(
    config: Config, material: Material, variables: Variables, source: StoredModel | None
) -> StoredModel:
    walks = [part.sketches for part in material.training] + ([source.trained_walks] if source else [])
    names = [data.name for data in material.datasets]
    provenance = {
        "config": config.name,
        "dataset": ",".join(names),
        "datasets": sorted({*names, *(source.datasets if source else ())}),
        "fingerprint": material.fingerprint,
        "subjects": _subjects(material),
        "synthetic": all(data.synthetic for data in material.datasets),
        "plugins": [plugin_code.digest(reference) for reference in plugins.references(config.to_dict())],
        "start": source and source.digest(),
        "walks_recorded": source is None or source.knows_its_walks,
    }
    alignment = material.datasets[0].alignment
    return StoredModel(
        material.architecture, variables, alignment, provenance, np.unique(np.concatenate(walks), axis=0)
    )


def _subjects(material: Material) -> str:
    """A digest of the classes' names."""
    names = sorted({item.subject for item in joint_labels(material.training)})
    return hashlib.sha256(repr(names).encode()).hexdigest()[:16]


def _same_subjects(source: StoredModel, model: StoredModel, material: Material) -> bool:
    """Two datasets often number different people alike, so equal names are not enough."""
    if source.architecture.classes != model.architecture.classes:
        return False
    theirs, ours = source.provenance, model.provenance
    if (
        "subjects" not in theirs
    ):  # An imported model knows only its dataset's name, and an older one its content.
        key = "fingerprint" if "fingerprint" in theirs else "dataset"
        return theirs.get(key) == ours[key]
    known = np.concatenate([source.was_trained_on(part.sketches) for part in material.training])
    subjects = np.array([item.subject for item in joint_labels(material.training)])
    return theirs["subjects"] == ours["subjects"] and set(subjects[known]) == set(subjects)


def _step_to_carry_on(
    config: Config, source: StoredModel, model: StoredModel, taken: dict[str, Any], changes: list[str]
) -> int:
    step, name = source.provenance.get("step"), config.train.init_from
    if not source.optimizer or step is None:
        raise UserError(
            f"train.carry_on needs a step and an optimiser's state, and {name} lacks them. Give a workdir, "
            "or "
            "import a PyTorch checkpoint that has its `optimizer` and `iteration`."
        )
    if changes:
        raise UserError(f"train.carry_on needs the same model as {name}, but it differs in {some(changes)}.")
    if missing := sorted(flatten(model.variables).keys() - taken.keys()):
        raise UserError(
            f"train.carry_on needs the same training subjects, but {name} has no fitting "
            f"{some(missing, 3)}. Without train.carry_on, the rest is fine-tuned."
        )
    if step >= config.train.steps:
        raise UserError(f"{name} is at step {step:,}, so train.steps must be above that to carry it on.")
    return step
