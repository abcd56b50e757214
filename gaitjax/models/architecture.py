"""Everything that, together with the weights, determines a model."""

import dataclasses
from typing import Any

from gaitjax.data.inputs import Inputs
from gaitjax.models import registry


@dataclasses.dataclass(frozen=True)
class Architecture:
    model: dict[str, Any]  # The config's `model` section.
    classes: int
    inputs: Inputs

    @classmethod
    def on(cls, offered: Inputs, model: dict[str, Any], classes: int) -> "Architecture":
        """The model with those of a dataset's inputs that it reads."""
        reads = registry.modalities(model)
        joints = offered.joints if "joints" in reads else 0
        return cls(model, classes, dataclasses.replace(offered, modalities=reads, joints=joints))

    @property
    def joints(self) -> int:
        return self.inputs.joints

    @property
    def reads_silhouettes(self) -> bool:
        return "silhouettes" in self.inputs.modalities
