"""The base of the TFDS builders. The builders themselves are in the top-level `data_builders/`."""

from gaitjax.common.package import BUILDER_DIR

__path__ = list(dict.fromkeys([*__path__, str(BUILDER_DIR)]))  # A wheel already has them here.
