"""Print a config's parameters, FLOPs and memory, without data or an accelerator."""

from gaitjax import config as configs
from gaitjax.commands import shared
from gaitjax.commands.shared import Flags, Parser


def add_flags(parser: Parser) -> None:
    flag = parser.add_argument
    shared.add_config(parser)
    flag("--devices", type=int, default=1, help="how many accelerators (default: 1)")
    flag("--classes", type=int, help="the number of training subjects, for a dataset of your own")
    flag(
        "--gpu_spec",
        metavar="FILE",
        help="XLA's description of a GPU, to compile for it instead of estimating memory",
    )


def run(flags: Flags) -> None:
    config = configs.load(flags.config, flags.overrides)
    import jax

    from gaitjax.runs.plan import plan

    jax.config.update("jax_platforms", "cpu")  # Leave any accelerator to the run that is using it.
    print(plan(config, flags.devices, flags.classes, flags.gpu_spec))
