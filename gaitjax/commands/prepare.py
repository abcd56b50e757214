"""Build a dataset from the owner's files, OpenGait's pickles or your own folder."""

from gaitjax.commands import shared
from gaitjax.commands.shared import Flags, Parser
from gaitjax.data.dataset import BUILT_IN


def add_flags(parser: Parser) -> None:
    flag = parser.add_argument
    flag("dataset", help=f"{', '.join(BUILT_IN)} or FILE.py:CLASS")
    flag("--manual_dir", type=shared.local_path, help="the extracted silhouettes")
    flag("--poses", type=shared.local_path, help="the extracted poses, if they are elsewhere")
    flag(
        "--partition", type=shared.local_path, help="a JSON file with TRAIN_SET, TEST_SET and perhaps VAL_SET"
    )
    flag("--name", help="the prepared dataset's name, which folder needs")
    flag(
        "--train_subjects",
        type=int,
        help="folder, psymo, synthetic: how many subjects train (default: 60%%; synthetic: 48)",
    )
    flag("--test_subjects", type=int, help="synthetic: how many subjects test (default: 16)")
    flag(
        "--gallery",
        type=shared.names,
        metavar="TYPE,TYPE",
        help="folder: the gallery's types (default: each subject's first)",
    )
    flag(
        "--overwrite",
        action="store_true",
        help="replace a dataset that was prepared from other files or options",
    )
    shared.add_data_dir(parser)
    shared.add_reading(parser)


def run(flags: Flags) -> None:
    from gaitjax.data_builders.base import Options
    from gaitjax.runs.prepare import prepare

    options = Options(**{name: getattr(flags, name) for name in Options.__dataclass_fields__})
    print(prepare(flags.dataset, options, flags.data_dir, flags.name, flags.overwrite))
