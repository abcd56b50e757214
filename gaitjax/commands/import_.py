"""Turn an OpenGait, GaitRef or GaitSTR checkpoint into model.npz."""

from gaitjax import config as configs
from gaitjax.commands import shared
from gaitjax.commands.shared import Flags, Parser
from gaitjax.workdir import outputs


def add_flags(parser: Parser) -> None:
    parser.add_argument("checkpoint", type=shared.local_path, help="a .pt file")
    shared.add_config(parser)
    shared.add_out(parser, "the model.npz to write", required=True)


def run(flags: Flags) -> None:
    out = outputs.claim(flags.out, outputs.MODEL, flags.overwrite, reads=[flags.checkpoint])
    config = configs.load(flags.config, flags.overrides)
    from gaitjax.inference import opengait
    from gaitjax.workdir import model_file

    model = opengait.import_checkpoint(flags.checkpoint, config)
    model_file.write(out, model)
    print(f"Wrote {flags.out}: {config.name} with {model.architecture.classes:,} classes.")
    if model.optimizer and model.provenance["step"] is not None:
        print(
            "It has its optimiser's state, "
            f"so train.carry_on can go on from step {model.provenance['step']:,}."
        )
