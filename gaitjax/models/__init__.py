"""The papers' models. Each maps a `Batch` to `Features`, and `build` puts it under a head."""

from gaitjax.models.interface import Batch, Features, Outputs, Plot

__all__ = ["Batch", "Features", "Outputs", "Plot"]
