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
from gaitjax.common.trees import Variables
from gaitjax.config import Config
from gaitjax.data.augment import Augmentation
from gaitjax.models import Batch, Outputs, Recognizer
from gaitjax.models.architecture import Architecture
from gaitjax.models.build import build
from gaitjax.runtime import devices
from gaitjax.training import losses
from gaitjax.training.optimizer import Optimizer

Metrics = dict[str, Array]


class State(NamedTuple):
    params: Any
    batch_stats: Any
    optimizer: Any


@dataclasses.dataclass(frozen=True)
class Objective:
    triplet_weight: float
    cross_entropy_weight: float
    mse_weight: float
    margin: float
    logit_scale: float
    label_smoothing: float
    extra: dict[str, Callable[[Outputs, Array], Array]]

    def __call__(self, outputs: Outputs, labels: Array) -> tuple[Array, Metrics]:
        distances = losses.pairwise_distances(outputs.embeddings)
        triplet, active_share = losses.triplet_loss(distances, labels, self.margin)
        terms = {
            "triplet": triplet,
            "cross_entropy": losses.cross_entropy_loss(
                outputs.logits, labels, self.logit_scale, self.label_smoothing
            ),
            **outputs.losses,
            **{name: loss(outputs, labels) for name, loss in self.extra.items()},
        }
        weights = {
            "triplet": self.triplet_weight,
            "cross_entropy": self.cross_entropy_weight,
            "mse": self.mse_weight,
        }
        total = jnp.sum(jnp.stack([weights.get(name, 1.0) * term for name, term in terms.items()]))
        return total, {
            "loss": total,
            **terms,
            "active_triplets": active_share,
            "mean_distance": distances.mean(),
            "accuracy": jnp.mean(outputs.logits.argmax(axis=-1) == labels[:, None]),
        }


@dataclasses.dataclass(frozen=True)
class TrainStep:
    model: Recognizer
    augmentation: Augmentation
    objective: Objective
    optimizer: Optimizer
    dtype: DTypeLike

    @classmethod
    def of(cls, config: Config, architecture: Architecture, platform: str) -> "TrainStep":
        extra = {name.rpartition(":")[2]: plugins.resolve(name) for name in config.loss.extra}
        return cls(
            build(architecture, config.train.remat),
            Augmentation(**config.augment),
            Objective(**{**config.loss, "extra": extra}),
            Optimizer(**config.optimizer),
            devices.compute_dtype(config.precision, platform),
        )

    def initial_state(self, variables: Variables) -> State:
        return State(variables["params"], variables["batch_stats"], self.optimizer.init(variables["params"]))

    def gradients(self, state: State, batch: dict[str, Array], key: Array) -> tuple[Any, Any, Metrics]:
        """The parameters' gradients, the new running statistics, and the metrics."""
        augment_key, noise_key = jax.random.split(key)
        silhouettes = self.augmentation(augment_key, batch["silhouettes"]).astype(self.dtype)
        inputs = Batch(silhouettes, joints=batch.get("joints"))

        def loss(params: Any) -> tuple[Array, tuple[Any, Metrics]]:
            variables = {"params": params, "batch_stats": state.batch_stats}
            outputs, updated = self.model.apply(
                variables, inputs, rngs={"noise": noise_key}, mutable="batch_stats"
            )
            total, metrics = self.objective(outputs, batch["labels"])
            return total, (updated["batch_stats"], metrics)

        gradients, (batch_stats, metrics) = jax.grad(loss, has_aux=True)(state.params)
        return gradients, batch_stats, metrics

    def __call__(
        self, state: State, batch: dict[str, Array], seed: Array, step: Array, rate: Array
    ) -> tuple[State, Metrics]:
        """Update on uint8 `silhouettes` [n, S, 64, 64], `labels` [n] and perhaps `joints` [n, T, V, 2]."""
        key = jax.random.fold_in(jax.random.key(seed), step)
        gradients, batch_stats, metrics = self.gradients(state, batch, key)
        metrics["gradient_norm"] = optax.tree.norm(gradients)
        metrics["statistics_norm"] = optax.tree.norm(batch_stats)
        params, optimizer = self.optimizer.update(state.params, gradients, state.optimizer, rate)
        # A step with anything non-finite in it changes nothing.
        finite = jnp.isfinite(jnp.stack([*metrics.values(), rate * metrics["gradient_norm"]])).all()
        return optax.tree.where(finite, State(params, batch_stats, optimizer), state), metrics

    def jit(self, mesh: Any, platform: str) -> Any:
        """The donated step. Trace or call it under `jax.set_mesh(mesh)`."""
        whole, split = devices.replicated(mesh), devices.split_by_batch(mesh)
        shardings = {"in_shardings": (whole, split, whole, whole, whole), "out_shardings": whole}
        return devices.jit(self.__call__, platform, donate_argnums=0, **shardings)
