"""Configs: their defaults, the papers' recipes, loading and validation. Nothing here imports JAX."""

from gaitjax.config.defaults import Config, defaults
from gaitjax.config.loading import load

__all__ = ["Config", "defaults", "load"]
