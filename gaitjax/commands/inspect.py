"""Show a prepared dataset's counts and lengths, and write a page with a contact sheet."""

from gaitjax.commands import shared
from gaitjax.commands.shared import Flags, Parser
from gaitjax.common import storage
from gaitjax.workdir import outputs


def add_flags(parser: Parser) -> None:
    parser.add_argument("dataset", help="a prepared dataset's name")
    shared.add_data_dir(parser)
    shared.add_out(parser, "the page (default: DATASET.html)")


def run(flags: Flags) -> None:
    from gaitjax.report import dataset_report
    from gaitjax.runs import preflight

    dataset = preflight.open_dataset(flags.dataset, flags.data_dir)
    out = outputs.claim(flags.out or f"{flags.dataset}.html", outputs.CONTACT_SHEET, flags.overwrite)
    text, page = dataset_report.inspect(dataset)
    storage.write(out, page)
    print(f"{text}\nContact sheet: {out}")
