"""List the nearest gallery walks of each probe."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from gaitjax.commands import shared
from gaitjax.commands.shared import Flags, Parser
from gaitjax.common import storage
from gaitjax.common.errors import UserError
from gaitjax.report import formats
from gaitjax.workdir import outputs

if TYPE_CHECKING:
    from gaitjax.inference.model import EmbeddedTree, Matches

NOBODY = "nobody"


def add_flags(parser: Parser) -> None:
    flag = parser.add_argument
    shared.add_model(parser)
    flag("--gallery", type=shared.local_path, required=True, help="walks of known people")
    flag("--probes", type=shared.local_path, required=True, help="walks to identify, or one walk")
    flag("--gallery_poses", type=shared.local_path, help="the gallery's poses, for a model that reads them")
    flag("--probe_poses", type=shared.local_path, help="the probes' poses")
    flag("--probe_pattern", help="the probes' pattern, if it is not --pattern")
    flag("--top", type=int, default=5, help="matches per probe (default: 5)")
    flag(
        "--threshold",
        type=float,
        metavar="D",
        help="the largest distance that is a match; results.json suggests one",
    )
    shared.add_out(parser, "a .csv file to write, with the walks' paths")


def run(flags: Flags) -> None:
    if flags.top < 1:
        raise UserError(f"--top must be at least 1, not {flags.top}.")
    if flags.threshold is not None and not 0 <= flags.threshold < math.inf:
        raise UserError(f"--threshold must be a distance of at least 0, not {flags.threshold}.")
    out = flags.out and outputs.claim(flags.out, outputs.MATCHES, flags.overwrite, reads=[flags.model])
    model = shared.load_model(flags)
    if model.needs_poses and not (flags.gallery_poses and flags.probe_poses):
        raise UserError(
            "This model reads poses too. Name their folders with --gallery_poses and --probe_poses."
        )
    gallery = shared.embed_tree(model, flags.gallery, flags.gallery_poses, flags.pattern, flags)
    probes = shared.embed_tree(
        model, flags.probes, flags.probe_poses, flags.probe_pattern or flags.pattern, flags
    )

    matches = model.nearest(probes.embeddings, gallery.embeddings, flags.top)
    rows = list(_rows(probes, gallery, matches, flags.threshold))
    shown = ["probe", "rank", "gallery", "distance"]
    print(formats.as_text([shown, *([str(row.get(key, "-")) for key in shown] for row in rows)]))
    if out:
        table = [[row.get(key, "") for key in outputs.MATCH_COLUMNS] for row in rows]
        storage.write(out, formats.as_csv([outputs.MATCH_COLUMNS, *table]).encode(errors="backslashreplace"))
        print(f"Wrote {flags.out}")


def _rows(
    probes: "EmbeddedTree", gallery: "EmbeddedTree", matches: "Matches", threshold: float | None
) -> Iterator[dict[str, Any]]:
    """The matches within the threshold. A probe with none gets one row, with its nearest distance."""
    for probe, (indices, distances) in enumerate(zip(*matches, strict=True)):
        about = {"probe": str(probes.labels[probe]), "probe_path": probes.paths[probe]}
        about["note"] = "too short to hold a stride" * probes.short[probe]
        if threshold is not None and distances[0] > threshold:
            yield about | {"rank": 1, "gallery": NOBODY, "distance": f"{distances[0]:.4f}"}
        for rank, (index, distance) in enumerate(zip(indices, distances, strict=True), start=1):
            if threshold is None or distance <= threshold:
                labels, path = gallery.labels[index], gallery.paths[index]
                found = {"gallery": str(labels), "subject": labels.subject, "gallery_path": path}
                yield about | found | {"rank": rank, "distance": f"{distance:.4f}"}
