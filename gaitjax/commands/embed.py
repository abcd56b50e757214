"""Embed every walk under a folder, or one file that holds a walk."""

from gaitjax.commands import shared
from gaitjax.commands.shared import Flags, Parser
from gaitjax.workdir import outputs


def add_flags(parser: Parser) -> None:
    shared.add_model(parser)
    parser.add_argument("folder", type=shared.local_path, help="the silhouettes")
    parser.add_argument("--poses", type=shared.local_path, help="the poses, for a model that reads them")
    shared.add_out(parser, "the embeddings.npz to write", required=True)


def run(flags: Flags) -> None:
    out = outputs.claim(flags.out, outputs.EMBEDDINGS, flags.overwrite, reads=[flags.model, flags.folder])
    from gaitjax.evaluation import embeddings_file

    model = shared.load_model(flags)
    found = shared.embed_tree(model, flags.folder, flags.poses, flags.pattern, flags)
    more = {"sketches": found.sketches, "trained": found.trained, "trained_on": model.datasets}
    embeddings_file.write(out, found.embeddings, found.labels, **more)
    print(f"Wrote {flags.out}: {len(found.labels):,} embeddings of shape {found.embeddings.shape[1:]}.")
