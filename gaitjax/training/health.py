"""Noticing that training has gone wrong."""

import collections
import math
from collections.abc import Mapping

from gaitjax.common.errors import UserError
from gaitjax.training.objective import MEASURES

PATIENCE = 10  # Consecutive steps.
COLLAPSED_DISTANCE = 2e-3
INERT_PATIENCE = 2000  # Consecutive steps. A module starts out inert, and needs time to learn.


class Health:
    def __init__(self, inert_below: Mapping[str, tuple[float, str]]) -> None:
        """`inert_below` gives some of the model's measures a floor, and what it means to lie under it."""
        self._inert_below, self._inert = inert_below, collections.Counter[str]()
        self.failing = 0  # Consecutive steps whose update was skipped.
        self._cause = ""
        self._collapsed = 0

    def observe(self, step: int, metrics: dict[str, float]) -> list[str]:
        """Returns warnings, and raises once non-finite steps persist."""
        warnings = []
        broken = [name for name, value in metrics.items() if not math.isfinite(value)]
        self.failing = self.failing + 1 if broken else 0
        if self.failing == 1:
            terms = [name for name in broken if name not in MEASURES] or broken
            self._cause = f"step {step}, in {' and '.join(terms)}"
            warnings.append(f"warning: a non-finite value at {self._cause}. That update is skipped.")
        if self.failing >= PATIENCE:
            raise self.failure()
        self._collapsed = self._collapsed + 1 if metrics["mean_distance"] < COLLAPSED_DISTANCE else 0
        if self._collapsed == PATIENCE:
            warnings.append(
                "warning: the embeddings have collapsed: "
                f"their mean distance is {metrics['mean_distance']:.1e} at "
                f"step {step}. Check the data with `gaitjax inspect`, or lower optimizer.learning_rate."
            )
        for name, (floor, meaning) in self._inert_below.items():
            self._inert[name] = self._inert[name] + 1 if metrics.get(name, floor) < floor else 0
            if self._inert[name] == INERT_PATIENCE:
                warnings.append(
                    f"warning: at step {step:,}, {name} has been under {floor} for {INERT_PATIENCE:,} steps: "
                    f"{meaning}."
                )
        return warnings

    def failure(self) -> UserError:
        return UserError(
            f"Training stopped: values have been non-finite since {self._cause}. "
            "None reached the weights or a "
            "checkpoint. Lower optimizer.learning_rate, or check the data with `gaitjax inspect`."
        )
