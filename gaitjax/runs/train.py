"""A run from start to finish: resume or begin, train, then export, evaluate and report."""

import contextlib
import dataclasses
from typing import Any

import jax
import numpy as np
from etils import epath

from gaitjax.common import storage
from gaitjax.common.errors import UserError, some
from gaitjax.common.trees import count_parameters
from gaitjax.config import Config
from gaitjax.config.loading import departures
from gaitjax.data.batches import Batches
from gaitjax.inference.embedder import Embedder
from gaitjax.runs import start
from gaitjax.runs.evaluate import Examiner
from gaitjax.runs.finish import finish
from gaitjax.runs.preflight import Material
from gaitjax.runs.stored import shared_from_leader
from gaitjax.runs.watch import Watch
from gaitjax.runtime import cluster
from gaitjax.training import inputs, loop, optimizer
from gaitjax.training.step import State, TrainStep
from gaitjax.workdir import files, lock
from gaitjax.workdir.checkpoints import Checkpoint, Checkpoints
from gaitjax.workdir.logs import Logs
from gaitjax.workdir.model_file import StoredModel


class Run:
    """Only the leader reads and writes the workdir."""

    def __init__(self, config: Config, material: Material, workdir: epath.Path) -> None:
        self.config, self.material, self.workdir = config, material, workdir
        self.checkpoints = Checkpoints(workdir)

    def __call__(self) -> StoredModel | None:
        """The trained model, or None if a signal stopped the run."""
        config, material = self.config, self.material
        loop.require_divisible(config, jax.device_count())
        TrainStep.of(config, material.architecture, jax.default_backend())  # Checks the plugins and prefixes.
        batches = inputs.training_batches(config, material.training, material.architecture)
        for walks in filter(None, [*material.training, *material.tests]):
            walks.dataset.reader(walks.split)  # From here on, preparing the data again cannot reach this run.

        with contextlib.ExitStack() as stack:
            model = shared_from_leader(lambda: self._claim(stack))
            config.train.milestones = tuple(cluster.from_leader(lambda: config.train.milestones))
            embedder = Embedder(model.architecture, None, config.precision)
            tests = [Examiner(walks, config, model, embedder) for walks in material.tests]
            watched = tests[0] if tests and config.eval.every else None
            if material.validation:
                watched = Examiner(material.validation, config, model, embedder)
            watch = (
                Watch(watched, self.workdir, self.checkpoints, model.provenance["step"]) if watched else None
            )

            if model.provenance["step"] < config.train.steps:
                model = self._train(model, batches, watch)
            if (step := model.provenance["step"]) < config.train.steps:
                cluster.say(f"Stopped and saved at step {step:,}. The same command goes on from there.")
                return None
            model = dataclasses.replace(model, optimizer={})
            finish(model, tests, config, self.workdir)
        return model

    def _claim(self, stack: contextlib.ExitStack) -> StoredModel:
        """Lock the workdir, and find the weights to start from."""
        files.require_free_or_ours(self.workdir)
        stack.enter_context(lock.exclusive(self.workdir))
        train = self.config.train
        if checkpoint := self.checkpoints.newest():
            step, model = checkpoint.step, start.resume(checkpoint, self.config, self.material, self.workdir)
            self.checkpoints.set_aside_after(step)
            if step < train.steps:
                has_milestones = self.config.optimizer.schedule == "piecewise"
                falls = f", with milestones {tuple(train.milestones)}" * has_milestones
                cluster.say(f"Resuming from step {step:,}{falls}.")
        else:
            for name in (files.MODEL, files.RESULTS, files.SWEEP):
                if (self.workdir / name).exists():
                    raise UserError(
                        f"{self.workdir} holds a {name} that a new run would replace. Choose a new --workdir."
                    )
            step, model = start.begin(self.config, self.material)
        for departure in departures(self.config):
            cluster.say(f"Departs from the {self.config.recipe} recipe: {departure}")
        return dataclasses.replace(model, provenance=model.provenance | {"step": step, "steps": train.steps})

    def _train(self, first: StoredModel, batches: Batches, watch: Watch | None) -> StoredModel:
        config, leader, first_step = self.config, cluster.is_leader(), first.provenance["step"]
        step_function = TrainStep.of(config, first.architecture, jax.default_backend())
        state = _first_state(step_function, first)
        self._introduce(first, batches, step_function)

        def model_at(step: int, state: State) -> StoredModel:
            return dataclasses.replace(
                first,
                variables={"params": state.params, "batch_stats": state.batch_stats},
                provenance=first.provenance | {"step": step},
                optimizer=optimizer.to_stored(state.optimizer),
            )

        def log(step: int, values: dict[str, float]) -> None:
            if leader:
                logs.write(step, values)

        def save(step: int, state: State) -> None:
            if leader:
                logs.sync()
                self.checkpoints.save(Checkpoint(step, model_at(step, state), config.to_dict()))
                if watch:
                    watch.saved(model_at(step, state))

        with contextlib.ExitStack() as stack:
            if leader:
                storage.write_json(self.workdir / files.CONFIG, config.to_dict())
                files.keep_plugins(self.workdir, config.to_dict())
                self._keep_example(step_function, batches)
                logs = stack.enter_context(contextlib.closing(Logs(self.workdir, first_step)))
                stack.callback(self.checkpoints.wait)
            evaluate = (lambda step, state: watch.evaluate(model_at(step, state))) if watch else None
            stream = stack.enter_context(inputs.stream(batches, first_step))
            return model_at(
                *loop.train(config, step_function, state, stream, first_step, loop.Hooks(log, save, evaluate))
            )

    def _introduce(self, model: StoredModel, batches: Batches, step_function: TrainStep) -> None:
        data, material = self.config.data, self.material
        frames = data.frames if model.architecture.reads_silhouettes else self.config.model.pose.frames
        cluster.say(
            f"Training {self.config.name} ({count_parameters(model.variables):,} parameters) on "
            f"{' and '.join(dataset.title for dataset in material.datasets)}: "
            f"{model.architecture.classes:,} subjects, {len(batches.labels):,} sequences, batches of "
            f"{data.identities}×{data.sequences}×{frames} frames, {jax.device_count()} × "
            f"{jax.devices()[0].device_kind} in {np.dtype(step_function.dtype).name}."
        )
        if self.config.optimizer.name.startswith("adam") and self.config.optimizer.learning_rate >= 0.1:
            cluster.say("warning: optimizer.learning_rate is one for SGD. Adam usually needs about 0.001.")
        if material.validation:
            held_out = sorted(material.validation.subjects)
            cluster.say(f"{len(held_out):,} subjects are held out for validation: {some(held_out)}.")
        for split in (dataset.splits["train"] for dataset in material.datasets if model.architecture.joints):
            if without := [
                labels for labels, count in zip(split.labels, split.pose_frames, strict=True) if not count
            ]:
                cluster.say(
                    f"{len(without):,} training sequences have no poses and are left out: {some(without)}."
                )

    def _keep_example(self, step_function: TrainStep, batches: Batches) -> None:
        if not self.material.architecture.reads_silhouettes or (self.workdir / files.BATCH).exists():
            return
        batch: Any = {name: values[:16] for name, values in batches[0].items()}
        clips = jax.jit(step_function.inputs)(batch, jax.random.key(self.config.seed)).silhouettes
        pixels = np.rint(255 * np.asarray(clips, np.float32)[:, :4].clip(0, 1)).astype(np.uint8)
        storage.write_arrays(self.workdir / files.BATCH, {"batch": pixels})


def _first_state(step_function: TrainStep, model: StoredModel) -> State:
    """Only the leader's model has the optimiser's stored state."""
    params, rule = model.variables["params"], step_function.optimizer
    fresh = jax.device_get(jax.jit(rule.chain.init)(rule.split(params)[0]))
    stored = cluster.on_leader(
        lambda: optimizer.from_stored(fresh, model.optimizer) if model.optimizer else None
    )
    return State(params, model.variables["batch_stats"], cluster.leaders_copy(stored or fresh))
