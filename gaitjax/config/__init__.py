"""Configs: their defaults, loading and validation. The papers' recipes are in the top-level `configs/`."""

from gaitjax.config.defaults import Config, defaults
from gaitjax.config.loading import load

__all__ = ["Config", "defaults", "load"]
