"""The one place that decides whether a result may stand beside published ones."""

import hashlib
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from gaitjax.common.errors import some
from gaitjax.data.partition import BY_RULE
from gaitjax.data.walk import Labels
from gaitjax.evaluation import protocols
from gaitjax.evaluation.scoring import Scores

PUBLISHED_MAX_FRAMES = 720


class Benchmark(NamedTuple):
    """A benchmark's test set."""

    subjects: int
    sequences: int
    least_share: float = 0.99  # Copies of a benchmark differ by a few walks that had no usable frame.
    lists: tuple[str, ...] = ()  # Digests of a listed split's test subjects, and of its probes or gallery.


BENCHMARKS = {
    "casia_b": Benchmark(50, 5485),
    "ou_mvlp": Benchmark(5154, 5154 * 14 * 2, 0.85),  # A nominal count: many subjects lack some views.
    "gait3d": Benchmark(1000, 6369, lists=("0aa6b87d59fe", "815e97c7b090")),
    "grew": Benchmark(6000, 12_000),
    "ccpg": Benchmark(100, 8095),
    # The published count is of a split with 850 subjects, of whom OpenGait's list has 800.
    "sustech1k": Benchmark(800, 19_228 * 800 // 850, 0.9, ("d14feea37218",)),
    "ccgr_mini": Benchmark(400, 20_377, lists=("65d61e313b93", "d57b74fcd9bb")),
}


class Circumstances(NamedTuple):
    """What is known of how the embeddings came about. Nothing is known of somebody else's file."""

    synthetic: bool = False
    other_data: Collection[str] = ()  # The other datasets that the model was trained on.
    cut_to: int | None = None  # How many frames were kept of the walks that were cut.


def verdict(
    description: dict[str, Any], labels: Sequence[Labels], scores: Scores, circumstances: Circumstances
) -> dict[str, Any]:
    """The `coverage`, whether the result is `comparable`, and for a benchmark the `obstacles` to that."""
    coverage = {"subjects": len({labels[row].subject for row in scores.rows}), "sequences": len(scores.rows)}
    benchmark = BENCHMARKS.get(description["name"])
    if benchmark is None:
        return {"coverage": coverage, "comparable": False, "obstacles": []}
    coverage |= {"benchmark_subjects": benchmark.subjects, "benchmark_sequences": benchmark.sequences}
    obstacles = [*_of_the_test(description, labels, scores), *_of_the_model(circumstances)]
    return {"coverage": coverage, "comparable": not obstacles, "obstacles": obstacles}


def _of_the_test(description: dict[str, Any], labels: Sequence[Labels], scores: Scores) -> Iterator[str]:
    name = description["name"]
    benchmark, subjects = BENCHMARKS[name], {labels[row].subject for row in scores.rows}
    if len(subjects) < benchmark.subjects:
        yield f"{len(subjects):,} of the {benchmark.subjects:,} test subjects are scored"
    if len(scores.rows) < benchmark.least_share * benchmark.sequences:
        yield f"{len(scores.rows):,} of about {benchmark.sequences:,} test sequences are scored"
    if name in BY_RULE:
        standard = subjects <= BY_RULE[name]().test
    else:
        lists = [subjects, *([description[protocols.LISTED[name]]] if name in protocols.LISTED else [])]
        standard = len(subjects) < benchmark.subjects or tuple(map(_digest, lists)) == benchmark.lists
    if not standard:
        yield "the split is not the benchmark's"
    if not scores.whole:
        yield "some conditions or pairs of views have no score"
    if name in protocols.FIXED and protocols.FIXED[name].submission:
        yield "those come from the owner's server"


def _of_the_model(circumstances: Circumstances) -> Iterator[str]:
    if circumstances.synthetic:
        yield "the data is synthetic"
    if circumstances.other_data:
        yield f"the model was trained on {some(sorted(circumstances.other_data))}"
    if circumstances.cut_to and circumstances.cut_to < PUBLISHED_MAX_FRAMES:
        yield f"walks were cut to {circumstances.cut_to} frames"


def _digest(names: Collection[str]) -> str:
    return hashlib.sha256("\n".join(sorted(set(names))).encode()).hexdigest()[:12]
