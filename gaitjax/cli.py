"""The `gaitjax` command. Each of its commands is a file in `commands/`."""

import argparse
import sys
from collections.abc import Sequence

from gaitjax.commands import (
    embed,
    export,
    import_,
    inspect,
    launch,
    match,
    plan,
    prepare,
    report,
    score,
    sweep,
)
from gaitjax.common.errors import UserError, exit_on_user_error
from gaitjax.common.package import VERSION
from gaitjax.config.overrides import split_overrides
from gaitjax.runtime.huge_pages import restart_with_huge_pages
from gaitjax.runtime.quiet import quieten_orbax

COMMANDS = (prepare, inspect, export, import_, embed, match, score, report, sweep, plan, launch)


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser(
        "gaitjax",
        description="Gait recognition in JAX. To train, run: python -m gaitjax.main --config=origins_demo",
    )
    root.add_argument("--version", action="version", version=f"gaitjax {VERSION}")
    commands = root.add_subparsers(required=True, metavar="COMMAND")
    for command in COMMANDS:
        name, text = command.__name__.rpartition(".")[2].rstrip("_"), command.__doc__
        subparser = commands.add_parser(name, help=text, description=text, allow_abbrev=False)
        subparser.set_defaults(run=command.run)
        command.add_flags(subparser)
    return root


def run(arguments: Sequence[str]) -> None:
    overrides, others = split_overrides(arguments)
    flags = parser().parse_args(others, argparse.Namespace(overrides=overrides))
    if overrides and "config" not in flags:
        raise UserError(f"--config.{next(iter(overrides))} belongs to a command that takes --config.")
    flags.run(flags)


def main() -> None:
    if sys.argv[1:2] in (["embed"], ["match"]):
        restart_with_huge_pages()
    quieten_orbax()
    with exit_on_user_error():
        run(sys.argv[1:])


if __name__ == "__main__":
    main()
