"""Rebuild a run's report.html, or compare several runs in one."""

from gaitjax.commands import shared
from gaitjax.commands.shared import Flags, Parser
from gaitjax.common import storage
from gaitjax.workdir import files, outputs


def add_flags(parser: Parser) -> None:
    parser.add_argument("workdirs", nargs="+", metavar="WORKDIR")
    shared.add_out(parser, "the page (default: WORKDIR/report.html, or comparison.html for several)")


def run(flags: Flags) -> None:
    from gaitjax.report import run_report
    from gaitjax.report.formats import as_text

    folders = list(dict.fromkeys(map(storage.path, flags.workdirs)))
    own = folders[0] / files.REPORT if len(folders) == 1 else None
    out = storage.path(flags.out or own or "comparison.html")
    if out != own or not files.holds_a_run(folders[0]):
        outputs.claim(out, outputs.REPORT, flags.overwrite)
    for heading, cells, notes in run_report.write(
        [run for folder in folders for run in files.runs_in(folder)], out
    ):
        print("\n".join([heading, as_text(cells), *notes]))
    print(f"Report: {out}")
