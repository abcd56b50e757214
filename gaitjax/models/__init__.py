"""The papers' models. Each backbone maps a `Batch` to `Features`, and a `Recognizer` adds the head."""

from gaitjax.models.interface import Batch, Features, Outputs, Recognizer

__all__ = ["Batch", "Features", "Outputs", "Recognizer"]
