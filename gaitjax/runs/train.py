"""A run from start to finish: resume or begin, train, then export, evaluate and report."""

import contextlib
from typing import Any

import flax.serialization
import jax
import numpy as np
from etils import epath

from gaitjax.workdir import model_file
from gaitjax.common import storage
from gaitjax.models.architecture import Architecture
from gaitjax.common.trees import count_parameters
from gaitjax.config import Config
from gaitjax.data.augment import Augmentation
from gaitjax.data.batches import Batches
from gaitjax.data.dataset import Dataset
from gaitjax.common.errors import UserError
from gaitjax.common.errors import some
from gaitjax.runs.evaluate import evaluate
from gaitjax.report.tables import results_text
from gaitjax.workdir.model_file import StoredModel
from gaitjax.models.build import initialise
from gaitjax.models.build import variable_shapes
from gaitjax.workdir import evidence
from gaitjax.report import run_report
from gaitjax.runtime import cluster
from gaitjax.training import inputs
from gaitjax.workdir import lock
from gaitjax.training import loop
from gaitjax.runs import start
from gaitjax.workdir.checkpoints import Checkpoint
from gaitjax.workdir.checkpoints import Checkpoints
from gaitjax.workdir.logs import Logs
from gaitjax.training.step import State
from gaitjax.training.step import TrainStep


class Run:
    """Only the leader reads and writes the workdir."""

    def __init__(
        self, config: Config, dataset: Dataset, architecture: Architecture, workdir: epath.Path
    ) -> None:
        self.config, self.dataset, self.architecture, self.workdir = config, dataset, architecture, workdir
        self.step_function = TrainStep.of(config, architecture, jax.default_backend())
        self.checkpoints = Checkpoints(workdir)
        self._stored_state: dict[str, Any] = {}

    def __call__(self) -> bool:
        """Returns whether the run is finished, rather than stopped by a signal."""
        loop.require_divisible(self.config, jax.device_count())
        with contextlib.ExitStack() as stack:
            step, milestones = cluster.from_leader(lambda: self._claim(stack))
            self.config.train.milestones = tuple(milestones)
            state = cluster.leaders_copy(self._first_state())
            if step < self.config.train.steps:
                step, state = self._train(step, state)
            if step < self.config.train.steps:
                cluster.say(f"Stopped and saved at step {step:,}. The same command goes on from there.")
                return False
            self._finish(self._model(step, state))
        return True

    def _claim(self, stack: contextlib.ExitStack) -> tuple[int, list[int]]:
        """Lock the workdir and find the weights to start from. Returns their step, and the milestones."""
        stack.enter_context(lock.exclusive(self.workdir))
        train = self.config.train
        if checkpoint := self.checkpoints.newest():
            start.require_same_run(checkpoint, self.config, self.dataset, self.workdir)
            self.checkpoints.set_aside_after(checkpoint.step)
            self._stored_state = checkpoint.state
            began = checkpoint.metadata["config"]["train"]
            train.init_from = began["init_from"]
            if checkpoint.step < train.steps:
                cluster.say(
                    f"Resuming from step {checkpoint.step:,}, "
                    f"with the run's milestones {tuple(began['milestones'])}."
                )
            return checkpoint.step, began["milestones"]
        for name in ("model.npz", "results.json"):
            if (self.workdir / name).exists():
                raise UserError(
                    f"{self.workdir} holds a {name} that a new run would replace. Choose a new --workdir."
                )
        variables = initialise(self.architecture, self.config.seed)
        if train.init_from:
            variables, summary = start.fine_tune(variables, train.init_from)
            cluster.say(summary)
        self._stored_state = variables
        return 0, list(train.milestones)

    def _first_state(self) -> State:
        """The leader's is the real one. The others' only has its shapes."""
        stored, self._stored_state = self._stored_state, {}
        shapes = jax.eval_shape(
            self.step_function.initial_state, stored or variable_shapes(self.architecture)
        )
        zeros = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), shapes)  # As optimisers start.
        return flax.serialization.from_state_dict(zeros, flax.serialization.to_state_dict(zeros) | stored)

    def _train(self, first: int, state: State) -> tuple[int, State]:
        config, leader = self.config, cluster.is_leader()
        batches = inputs.training_batches(config, self.dataset, self.architecture)
        self._introduce(state, batches)
        with contextlib.ExitStack() as stack:
            if leader:
                storage.write_json(self.workdir / "config.json", config.to_dict())
                if not (self.workdir / evidence.BATCH_FILE).exists():
                    self._keep_example(batches)
                logs = stack.enter_context(contextlib.closing(Logs(self.workdir, first)))
                stack.callback(self.checkpoints.wait)

            def log(step: int, values: dict[str, float]) -> None:
                if leader:
                    logs.write(step, values)

            def save(step: int, state: State) -> None:
                if leader:
                    logs.sync()
                    metadata = {"config": config.to_dict(), "model": self._model(step, state).description()}
                    self.checkpoints.save(Checkpoint(step, flax.serialization.to_state_dict(state), metadata))

            stream = stack.enter_context(inputs.stream(batches, first))
            return loop.train(config, self.step_function, state, stream, first, log, save)

    def _introduce(self, state: State, batches: Batches) -> None:
        data, split = self.config.data, self.dataset.splits["train"]
        cluster.say(
            f"Training {self.config.name} ({count_parameters(state._asdict()):,} parameters) on "
            f"{self.dataset.title}: "
            f"{self.architecture.classes:,} subjects, {len(batches.labels):,} sequences, batches of "
            f"{data.identities}×{data.sequences}×{data.frames} frames, {jax.device_count()} × "
            f"{jax.devices()[0].device_kind} in {np.dtype(self.step_function.dtype).name}."
        )
        if len(batches.labels) < len(split.labels):
            without = [
                labels for labels, count in zip(split.labels, split.pose_frames, strict=True) if not count
            ]
            cluster.say(
                f"{len(without):,} training sequences have no poses and are left out: {some(without)}."
            )

    def _keep_example(self, batches: Batches) -> None:
        clips = batches[0]["silhouettes"][:16, :4]
        augmented = jax.jit(Augmentation(**self.config.augment).__call__)(
            jax.random.key(self.config.seed), clips
        )
        storage.write_arrays(
            self.workdir / evidence.BATCH_FILE,
            {"batch": np.rint(255 * np.asarray(augmented)).astype(np.uint8)},
        )

    def _model(self, step: int, state: State) -> StoredModel:
        provenance = {
            "config": self.config.name,
            "step": step,
            "steps": self.config.train.steps,
            "dataset": self.dataset.name,
            "fingerprint": self.dataset.fingerprint,
            "synthetic": self.dataset.synthetic,
        }
        variables = {"params": state.params, "batch_stats": state.batch_stats}
        return StoredModel(self.architecture, variables, self.dataset.alignment, provenance)

    def _finish(self, model: StoredModel) -> None:
        """Write whatever is not there yet, so that a finished run started again changes nothing."""
        export, results, report = (
            self.workdir / name for name in ("model.npz", "results.json", run_report.FILE)
        )
        step = model.provenance["step"]

        def still_to_do() -> tuple[bool, bool]:
            exported = export.exists() and model_file.read(export).provenance["step"] == step
            run = storage.read_json(results)["run"] if results.exists() else {}
            scored = run.get("weights", {}).get("digest") == model.digest() and run["step"] == step
            return not exported, self.config.eval.enabled and not scored

        must_export, must_score = cluster.from_leader(still_to_do)
        if must_export and cluster.is_leader():
            model_file.write(export, model)
        if must_score:
            evaluate(model, self.dataset, self.config, self.workdir)
        if not cluster.is_leader():
            return
        if must_export or must_score or not report.exists():
            run_report.write([self.workdir], report)
        else:
            print(f"This run finished at step {step:,}. Raise --config.train.steps to train it further.")
        if self.config.eval.enabled:
            print(results_text(storage.read_json(results)))
        print(f"Model: {export}\nReport: {report}")
