"""Write a run's weights as model.npz, and beside it as a StableHLO program."""

import dataclasses

from gaitjax.commands import shared
from gaitjax.commands.shared import Flags, Parser
from gaitjax.common import storage
from gaitjax.workdir import outputs


def add_flags(parser: Parser) -> None:
    parser.add_argument("workdir", help="a workdir, or a model.npz")
    parser.add_argument("--step", type=int, help="a checkpoint's step (default: the newest)")
    shared.add_out(parser, "the model.npz to write", required=True)
    shared.add_plugin(parser)


def run(flags: Flags) -> None:
    out = outputs.claim(flags.out, outputs.MODEL, flags.overwrite)
    program = outputs.claim(out.with_suffix(".stablehlo"), outputs.PROGRAM, flags.overwrite)
    from gaitjax.inference import stablehlo
    from gaitjax.runs.stored import open_model
    from gaitjax.workdir import model_file

    model = open_model(flags.workdir, flags.step)
    serialised = stablehlo.serialise(model.with_plugin(flags.plugin))
    if storage.real(out) != storage.real(flags.workdir):  # Exported to itself, a file only gains its program.
        model_file.write(out, dataclasses.replace(model, optimizer={}))
    storage.write(program, serialised)
    print(f"Wrote {out} and {program}")
