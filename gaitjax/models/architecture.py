"""Everything that, together with the weights, determines a model."""

import dataclasses
from typing import Any


@dataclasses.dataclass(frozen=True)
class Architecture:
    model: dict[str, Any]  # The config's `model` section.
    classes: int
    joints: int = 0  # 17 or 18, or 0 for a model that reads no poses.
