"""The package's version, and the folders that a wheel holds inside it and a clone beside it."""

from pathlib import Path

VERSION = "0.2.0"
ROOT = Path(__file__).resolve().parents[1]
_OUTER = ROOT if (ROOT / "configs").is_dir() else ROOT.parent
CONFIG_DIR = _OUTER / "configs"
BUILDER_DIR = _OUTER / "data_builders"
