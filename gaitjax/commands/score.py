"""Score anybody's embeddings by a benchmark's protocol."""

from gaitjax.commands import shared
from gaitjax.commands.shared import Flags, Parser
from gaitjax.common import storage
from gaitjax.workdir import files, outputs


def add_flags(parser: Parser) -> None:
    flag = parser.add_argument
    flag("embeddings", help="an embeddings.npz")
    flag("--protocol", required=True, help="a dataset's name, or folder")
    flag("--partition", help="the partition file, which gait3d and ccgr_mini need")
    flag("--gallery", type=shared.names, default=(), metavar="TYPE,TYPE", help="folder: the gallery's types")
    flag(
        "--scoring",
        choices=("auto", "matrix", "retrieval"),
        default="auto",
        help="folder: across views, or ignoring them (default: by the data)",
    )
    shared.add_out(parser, "the results.json to write")


def run(flags: Flags) -> None:
    from gaitjax.evaluation import embeddings_file, submission
    from gaitjax.report.tables import results_text

    out = flags.out and outputs.claim(
        flags.out, outputs.RESULTS, flags.overwrite, [flags.embeddings, flags.partition]
    )
    description = {"name": flags.protocol, "gallery": flags.gallery, "scoring": flags.scoring}
    scored = embeddings_file.score_file(flags.embeddings, description, flags.partition)
    if archive := submission.submission_zip(scored.embeddings, scored.exam.labels, scored.exam.protocol):
        target = storage.path(out or flags.embeddings).parent / files.SUBMISSION
        storage.write(outputs.claim(target, outputs.SUBMISSION, flags.overwrite), archive)
        scored.results["run"]["notes"].append(f"The submission for the owner's server is {target}.")
    if out:
        storage.write_json(out, scored.results)
    print(results_text(scored.results))
