"""Train several settings over seeds, and compare them as text, CSV and LaTeX."""

import re

from gaitjax.commands import shared
from gaitjax.commands.shared import Flags, Parser
from gaitjax.common.errors import UserError
from gaitjax.config.ablations import TABLES


def add_flags(parser: Parser) -> None:
    flag = parser.add_argument
    shared.add_config(parser)
    flag(
        "--vary",
        action="append",
        default=[],
        metavar="KEY=A,B",
        help="a key and its values, with tuples in brackets; repeat it for every combination",
    )
    flag("--table", help=f"one of the papers' ablation tables: {', '.join(TABLES)}")
    flag("--rows", type=shared.names, default=(), metavar="ROW,ROW", help="only these rows of the table")
    flag(
        "--seeds", type=seeds, default=(), metavar="0,1,2", help="a run for each (default: the config's seed)"
    )
    flag("--workdir", help="the folder of all the runs (default: runs/CONFIG-sweep)")


def seeds(text: str) -> tuple[int, ...]:
    return tuple(dict.fromkeys(map(int, shared.names(text))))


def run(flags: Flags) -> None:
    varied: dict[str, list[str]] = {}
    for text in flags.vary:
        key, equals, listed = text.removeprefix("config.").partition("=")
        # A comma inside brackets belongs to a tuple.
        values = [value.strip() for value in re.split(r",(?![^(\[]*[)\]])", listed)]
        if not equals or key in varied or len(set(values)) < len(values):
            raise UserError(f"--vary {text!r} should be KEY=A,B, with each key and each value once.")
        varied[key] = values
    if not (varied or flags.table or flags.seeds):
        raise UserError("Say what to sweep, with --vary KEY=A,B, --table or --seeds.")
    from gaitjax.runs.sweep import Sweep

    print(Sweep(flags.config, flags.overrides, flags.table, varied)(flags.rows, flags.seeds, flags.workdir))
