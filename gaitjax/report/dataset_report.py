"""`gaitjax inspect`: counts, lengths and a contact sheet of a prepared dataset."""

import collections

import numpy as np

from gaitjax.common.errors import some
from gaitjax.data.dataset import Dataset
from gaitjax.data.inputs import side_cut
from gaitjax.data.names import natural_key
from gaitjax.data.walk import Walk, paired
from gaitjax.report import canvas, charts, poses
from gaitjax.report.formats import as_text
from gaitjax.report.html import Markup, figure, image, notice, page, row, section, table, tag

SHEET_SEQUENCES, SHEET_FRAMES, SHEET_POSES = 12, 12, 8


def inspect(dataset: Dataset) -> tuple[str, str]:
    """A summary for the terminal, and a page."""
    splits = {name: split for name, split in dataset.splits.items() if split.labels}
    counts = [["split", "subjects", "sequences", "with poses", "frames", "shortest", "median", "longest"]]
    histograms, sheets = [], []
    for name, split in splits.items():
        subjects = len({labels.subject for labels in split.labels})
        lengths = (sum(split.frames), min(split.frames), int(np.median(split.frames)), max(split.frames))
        counts.append(
            [
                name,
                *(
                    f"{n:,}"
                    for n in (subjects, len(split.labels), sum(map(bool, split.pose_frames)), *lengths)
                ),
            ]
        )
        histograms.append(figure(charts.histogram(split.frames, "frames"), f"{name} sequences by length"))
        read = dataset.reader(name)
        for index in np.sort(
            np.random.default_rng(0).permutation(len(split.labels))[:SHEET_SEQUENCES]
        ).tolist():
            walk = read(index)
            sheets.append(
                figure(_strip(walk), f"{name}: {split.labels[index]}, {len(walk.silhouettes)} frames")
            )

    facts = [f"fingerprint: {dataset.fingerprint}"]
    for field in ("type", "view"):
        tally = collections.Counter(
            getattr(labels, field) for split in splits.values() for labels in split.labels
        )
        facts.append(
            f"{field}s: "
            + some([f"{name or 'none'} ({tally[name]:,})" for name in sorted(tally, key=natural_key)], 16)
        )
    every = [count for split in splits.values() for count in split.frames]
    tallies, edges = np.histogram(every, np.unique(np.linspace(min(every), max(every) + 1, 9).astype(int)))
    bars = [
        f"{low:>6}-{high - 1:<6}{tally:>8,} {'#' * round(40 * tally / tallies.max())}"
        for low, high, tally in zip(edges, edges[1:], tallies, strict=False)
    ]
    text = "Sequences drawn at random, after alignment and the side cut."
    if dataset.joints:
        text += f" Beside each frame is its pose, without the joints that are missing. {poses.SIDES}"
    return "\n".join([dataset.title, as_text(counts), *facts, "sequences by length:", *bars]), page(
        dataset.title,
        notice(dataset.synthetic),
        section("Counts", "", table(counts), *(tag("p", fact) for fact in facts)),
        section("Lengths", "", row(histograms, "charts")),
        section("Contact sheet", text, row(sheets)),
    )


def _strip(walk: Walk) -> Markup:
    frames = side_cut(walk.silhouettes)
    shown = np.linspace(0, len(frames) - 1, SHEET_POSES if len(walk.poses) else SHEET_FRAMES).astype(int)
    if not len(walk.poses):
        return image(np.hstack(list(frames[shown])), "a walk")
    nearest = paired(shown, (len(frames), len(walk.poses)), (walk.silhouette_frames, walk.pose_frames))
    return canvas.picture(poses.poses_figure(frames[shown], walk.poses[nearest]), "a walk and its poses")
