"""SGD and Adam as PyTorch defines them, and the piecewise schedule."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import optax
from jax import Array


@dataclasses.dataclass(frozen=True)
class Optimizer:
    """Weight decay joins the gradient of every parameter, so Adam here is not AdamW."""

    name: str
    learning_rate: float
    momentum: float
    weight_decay: float

    def rate_after(self, updates: int, milestones: Sequence[int]) -> float:
        return self.learning_rate * 0.1 ** sum(updates >= milestone for milestone in milestones)

    def init(self, params: Any) -> Any:
        return self._direction().init(params)

    def update(self, params: Any, gradients: Any, state: Any, rate: Array) -> tuple[Any, Any]:
        """The rate is an argument, so that one compiled step serves any schedule."""
        decayed = optax.tree.add_scale(gradients, self.weight_decay, params)
        direction, state = self._direction().update(decayed, state)
        return optax.tree.add_scale(params, -rate, direction), state

    def _direction(self) -> optax.GradientTransformation:
        return optax.trace(self.momentum) if self.name == "sgd" else optax.scale_by_adam()
