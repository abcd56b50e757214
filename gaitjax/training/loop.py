"""The training loop. It needs batches and a state, and knows nothing of datasets or files."""

import collections
import contextlib
import math
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import jax
import numpy as np
from tqdm import tqdm

from gaitjax.common.errors import UserError
from gaitjax.config import Config
from gaitjax.runtime import cluster, devices
from gaitjax.training.health import Health
from gaitjax.training.step import State, TrainStep

STEPS_IN_FLIGHT = 2  # The host reads a step's metrics this much later, so the device never waits for it.


def require_divisible(config: Config, device_count: int) -> None:
    identities, sequences = config.data.identities, config.data.sequences
    if identities * sequences % device_count == 0:
        return
    stride = device_count // math.gcd(device_count, sequences)
    below = identities // stride * stride
    nearest = [
        f"--config.data.identities={count} ({count}×{sequences})"
        for count in (below, below + stride)
        if count > 1
    ]
    raise UserError(
        f"The batch of {identities}×{sequences} = {identities * sequences} sequences does not divide among "
        f"{device_count} devices. The nearest that do: {' or '.join(nearest)}."
    )


class Hooks(NamedTuple):
    """What the loop calls with a step's number. The state that they get is a copy on the host."""

    log: Callable[[int, dict[str, float]], None]
    save: Callable[[int, State], None]
    # Gives values to log, and whether the step deserves a checkpoint. It is called every `eval.every` steps.
    evaluate: Callable[[int, State], tuple[dict[str, float], bool]] | None = None


def train(
    config: Config,
    step_function: TrainStep,
    host_state: State,
    batches: Iterable[dict[str, np.ndarray]],
    start: int,
    hooks: Hooks,
) -> tuple[int, State]:
    """Train from `start` finished steps until the end or a signal. Returns the last step and its state."""
    mesh, steps = devices.data_mesh(jax.devices()), config.train.steps
    update = step_function.jit(mesh, jax.default_backend())
    monitor, step = _Monitor(config, start, hooks.log, Health(step_function.inert_below)), start
    try:
        with cluster.stop_requests() as should_stop, monitor.progress:
            state = _on_devices(host_state, devices.replicated(mesh))
            for step, host_batch in enumerate(batches, start + 1):
                batch = _on_devices(host_batch, devices.split_by_batch(mesh))
                arguments = (state, batch, np.uint32(config.seed), np.uint32(step))
                if step == start + 1:
                    with jax.set_mesh(mesh), monitor.off_the_clock():
                        update = update.lower(*arguments).compile()
                state, metrics = update(*arguments)
                monitor.add(step, metrics)

                last = should_stop(step) or step == steps
                saving = last or step % config.train.save_every == 0
                evaluating = hooks.evaluate and (step == steps or step % (config.eval.every or steps) == 0)
                if saving or evaluating:
                    host_state = jax.tree.map(lambda leaf: np.array(leaf.addressable_data(0)), state)
                    monitor.catch_up(leave=1)
                    with monitor.off_the_clock():
                        scores, is_best = (
                            hooks.evaluate(step, host_state) if hooks.evaluate and evaluating else ({}, False)
                        )
                    monitor.catch_up(leave=0, scores=scores)
                    if step == steps and monitor.health.failing >= min(2, step):
                        raise monitor.health.failure()
                    if saving or is_best:
                        hooks.save(step, host_state)
                if last:
                    break
    except jax.errors.JaxRuntimeError as error:
        if "RESOURCE_EXHAUSTED" not in str(error) and "out of memory" not in str(error).lower():
            raise
        remedy = (
            "Use more devices"
            if config.train.remat
            else "Pass --config.train.remat=True, or use more devices"
        )
        raise UserError(
            f"A device ran out of memory. {remedy}; `gaitjax plan` shows what a config needs."
        ) from error
    return step, host_state


def _on_devices(tree: Any, sharding: Any) -> Any:
    return jax.tree.map(lambda leaf: jax.make_array_from_process_local_data(sharding, np.asarray(leaf)), tree)


class _Monitor:
    """Passes the metrics of finished steps to the log, the progress bar and the health checks."""

    def __init__(
        self, config: Config, start: int, log: Callable[[int, dict[str, float]], None], health: Health
    ) -> None:
        self._train, self._log = config.train, log
        self._running: collections.deque[tuple[int, Any]] = collections.deque()
        self._logged = start, time.perf_counter()
        self.health = health
        self.progress = tqdm(
            desc="training",
            initial=start,
            total=config.train.steps,
            unit="step",
            mininterval=0.5 if sys.stderr.isatty() else 30,
            disable=not cluster.is_leader(),
        )

    @contextlib.contextmanager
    def off_the_clock(self) -> Iterator[None]:
        began = time.perf_counter()
        yield
        paused = time.perf_counter() - began
        self._logged = self._logged[0], self._logged[1] + paused
        if not self.progress.disable:
            self.progress.start_t += paused
            self.progress.last_print_t += paused

    def add(self, step: int, metrics: Any) -> None:
        self._running.append((step, metrics))
        self.catch_up(STEPS_IN_FLIGHT)

    def catch_up(self, leave: int, scores: dict[str, float] | None = None) -> None:
        while len(self._running) > leave:
            step, on_device = self._running.popleft()
            metrics = {name: float(value) for name, value in jax.device_get(on_device).items()}
            if scores or step % self._train.log_every == 0 or step == self._train.steps:
                (previous, then), now = self._logged, time.perf_counter()
                self._log(step, metrics | {"step_seconds": (now - then) / (step - previous)} | (scores or {}))
                self._logged = step, now
            self.progress.set_postfix_str(f"loss {metrics['loss']:.3f}", refresh=False)
            self.progress.update()
            for warning in self.health.observe(step, metrics):
                cluster.say(warning)
