"""One training step, for any model and any number of devices."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array
from jax.typing import DTypeLike

from gaitjax.common import plugins
from gaitjax.common.errors import UserError
from gaitjax.common.trees import Variables, flatten, nest
from gaitjax.config import Config
from gaitjax.data.augment import Augmentation
from gaitjax.models import Batch
from gaitjax.models.architecture import Architecture
from gaitjax.models.build import Recognizer, build, gathered, random_keys, variable_shapes
from gaitjax.runtime import devices
from gaitjax.training.objective import Metrics, Objective, require_distinct
from gaitjax.training.optimizer import Optimizer, require_groups


class State(NamedTuple):
    params: Any
    batch_stats: Any
    optimizer: Any


@dataclasses.dataclass(frozen=True)
class TrainStep:
    model: Recognizer
    augmentation: Augmentation
    own_augmentations: tuple[Callable[[Array, Batch], Batch], ...]
    objective: Objective
    optimizer: Optimizer
    dtype: DTypeLike
    inert_below: dict[str, tuple[float, str]]

    @classmethod
    def of(cls, config: Config, architecture: Architecture, platform: str) -> "TrainStep":
        if config.optimizer.freeze or config.optimizer.rate_factors:
            require_groups(config, flatten(variable_shapes(architecture)["params"]))
        probabilities = config.augment.to_dict()
        extra, options = probabilities.pop("extra"), probabilities.pop("options")
        own_augmentations = tuple(
            plugins.with_options(reference, 2, options.get(name, {}), f"augment.options.{name}")
            for reference in extra
            for name in [plugins.name_of(reference)]
        )
        return cls(
            build(architecture, config.train.remat),
            Augmentation(**probabilities),
            own_augmentations,
            Objective.of(config),
            Optimizer.of(config),
            devices.compute_dtype(config.precision, platform),
            gathered(architecture, "inert_below"),
        )

    def initial_state(self, variables: Variables) -> State:
        trained, _ = self.optimizer.split(variables["params"])
        return State(variables["params"], variables["batch_stats"], self.optimizer.chain.init(trained))

    def inputs(self, batch: dict[str, Array], key: Array) -> Batch:
        """What the model sees of a batch, after every augmentation."""
        silhouettes = self.augmentation(key, batch["silhouettes"]) if "silhouettes" in batch else None
        inputs = Batch(silhouettes, joints=batch.get("joints"))
        for index, augment in enumerate(self.own_augmentations):
            inputs = augment(jax.random.fold_in(key, index), inputs)
            if not isinstance(inputs, Batch):
                raise UserError(
                    "Each function in augment.extra must return a Batch, as from batch._replace()."
                )
        return inputs._replace(silhouettes=jax.tree.map(lambda x: x.astype(self.dtype), inputs.silhouettes))

    def gradients(self, state: State, batch: dict[str, Array], key: Array) -> tuple[Any, Any, Metrics]:
        """The gradients of the weights that train, the new running statistics, and the metrics."""
        augment_key, noise_key = jax.random.split(key)
        inputs = self.inputs(batch, augment_key)
        trained, frozen = self.optimizer.split(state.params)
        _, frozen_stats = self.optimizer.split(state.batch_stats)

        def loss(trained: Any) -> tuple[Array, tuple[Any, Metrics]]:
            variables = {
                "params": _joined(trained, frozen),
                "batch_stats": state.batch_stats,
                "frozen": frozen_stats,
            }
            outputs, updated = self.model.apply(
                variables, inputs, rngs=random_keys(noise_key), mutable=["batch_stats", "measures"]
            )
            total, metrics = self.objective(outputs, batch["labels"])
            for path, values in flatten(updated.get("measures", {})).items():
                require_distinct([name := path.rpartition("/")[2]], metrics)
                metrics[name] = jnp.mean(jnp.asarray(values))
            return total, (_joined(updated["batch_stats"], frozen_stats), metrics)

        gradients, (batch_stats, metrics) = jax.grad(loss, has_aux=True)(trained)
        return gradients, batch_stats, metrics

    def __call__(
        self, state: State, batch: dict[str, Array], seed: Array, step: Array
    ) -> tuple[State, Metrics]:
        """Update on `labels` [n], and uint8 `silhouettes` [n, S, H, H], `joints` [n, T, V, 2] or both."""
        key = jax.random.fold_in(jax.random.key(seed), step)
        gradients, batch_stats, metrics = self.gradients(state, batch, key)
        rate = jnp.asarray(self.optimizer.schedule(jnp.asarray(step - 1, jnp.int32)))
        metrics |= {
            "gradient_norm": optax.tree.norm(gradients),
            "statistics_norm": optax.tree.norm(batch_stats),
            "learning_rate": rate,
        }
        trained, frozen = self.optimizer.split(state.params)
        trained, optimizer = self.optimizer.update(trained, gradients, state.optimizer, step)
        # A step with anything non-finite in it changes nothing.
        finite = jnp.isfinite(jnp.stack([*metrics.values(), rate * metrics["gradient_norm"]])).all()
        return optax.tree.where(
            finite, State(_joined(trained, frozen), batch_stats, optimizer), state
        ), metrics

    def jit(self, mesh: Any, platform: str) -> Any:
        """The donated step. Trace or call it under `jax.set_mesh(mesh)`."""
        whole, split = devices.replicated(mesh), devices.split_by_batch(mesh)
        shardings = {"in_shardings": (whole, split, whole, whole), "out_shardings": whole}
        return devices.jit(self.__call__, platform, donate_argnums=0, **shardings)


def _joined(tree: Any, overriding: Any) -> Any:
    return nest(flatten(tree) | flatten(overriding))
