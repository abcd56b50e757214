"""Flags and steps that several commands have."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from gaitjax.config.defaults import default_data_dir

if TYPE_CHECKING:
    from gaitjax.inference.model import EmbeddedTree, Model

Parser = argparse.ArgumentParser
Flags = argparse.Namespace


def names(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(",") if name.strip())


def local_path(text: str) -> Path:
    if "://" in text:
        raise argparse.ArgumentTypeError(f"{text} must be local: copy it here, or mount the bucket")
    return Path(text).expanduser()


def add_config(parser: Parser) -> None:
    text = "a config file or built-in name; --config.KEY=VALUE overrides a key"
    parser.add_argument("--config", required=True, help=text)


def add_data_dir(parser: Parser) -> None:
    text = "a local or gs:// folder of prepared datasets (default: %(default)s)"
    parser.add_argument("--data_dir", default=default_data_dir(), help=text)


def add_out(parser: Parser, text: str, required: bool = False) -> None:
    parser.add_argument("--out", required=required, help=text)
    parser.add_argument(
        "--overwrite", action="store_true", help="also replace a file of another kind, or a run's"
    )


def add_plugin(parser: Parser) -> None:
    parser.add_argument(
        "--plugin", metavar="FILE.py:NAME", help="the code of a model defined outside gaitjax"
    )


def add_reading(parser: Parser) -> None:
    """The flags of every command that reads a user's own tree of walks."""
    text = "where the labels are in a path, such as {subject}/{view}_{type} (default: by depth)"
    parser.add_argument("--pattern", help=text)
    text = "align the masks as they are, without removing haze, specks and other people"
    parser.add_argument("--no_clean", action="store_true", help=text)


def add_model(parser: Parser) -> None:
    parser.add_argument("model", help="a model.npz or a workdir")
    parser.add_argument("--precision", default="auto", help="auto, float32 or bfloat16")
    add_plugin(parser)
    add_reading(parser)


def load_model(flags: Flags) -> "Model":
    from gaitjax.inference.model import Model
    from gaitjax.runs.stored import open_model
    from gaitjax.runtime import devices

    devices.enable_compilation_cache()
    return Model(open_model(flags.model).with_plugin(flags.plugin), flags.precision)


def embed_tree(
    model: "Model", folder: Path, poses: Path | None, pattern: str | None, flags: Flags
) -> "EmbeddedTree":
    from gaitjax.data.notes import summarise

    found = model.embed_tree(folder, poses, pattern, clean=not flags.no_clean)
    for line in summarise(found.notes):
        print(line, file=sys.stderr)
    return found
