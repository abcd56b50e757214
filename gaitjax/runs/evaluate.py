"""Scoring a model on a prepared dataset's test split, and leaving the results in a folder."""

import concurrent.futures
import importlib.metadata
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from etils import epath
from tqdm import tqdm

import gaitjax
from gaitjax.common import storage
from gaitjax.config import Config
from gaitjax.data.inputs import side_cut
from gaitjax.data.dataset import Dataset
from gaitjax.common.parallel import map_ahead
from gaitjax.inference.embedder import Clip
from gaitjax.inference.embedder import Embedder
from gaitjax.common.errors import some
from gaitjax.evaluation import protocols
from gaitjax.evaluation import submission
from gaitjax.evaluation.distances import as_embeddings
from gaitjax.evaluation.scoring import score
from gaitjax.workdir.model_file import StoredModel
from gaitjax.models.build import initialise
from gaitjax.workdir import evidence
from gaitjax.runtime import cluster


def evaluate(
    model: StoredModel, dataset: Dataset, config: Config, folder: epath.Path
) -> dict[str, Any] | None:
    """Every process embeds its share. The leader scores, writes and returns the results."""
    split, read = dataset.splits["test"], dataset.reader("test")
    usable = dataset.usable("test", needs_poses=bool(model.architecture.joints))
    labels = [split.labels[index] for index in usable]

    def clip(row: int) -> Clip:
        walk = read(usable[row])
        return Clip(walk.silhouettes[: config.eval.max_frames], walk.poses)

    embedder = Embedder(model.architecture, model.variables, config.precision)
    references = {}
    if config.eval.references:
        embedder.use(initialise(model.architecture, config.seed))
        references["untrained"] = _shared_out(embedder.embed, clip, len(usable), "untrained")
        references["mean_silhouette"] = _shared_out(_mean_silhouettes, clip, len(usable), "mean silhouettes")
        embedder.use(model.variables)
    embeddings = _shared_out(embedder.embed, clip, len(usable), "evaluating")
    if not cluster.is_leader():
        return None

    protocol = protocols.build(dataset.protocol, split.labels)
    scores = score(as_embeddings(embeddings, "The model's output"), labels, protocol)
    results: dict[str, Any] = dict(scores.metrics)
    for name, values in references.items():
        results |= {
            f"reference/{name}/{key}": value for key, value in score(values, labels, protocol).metrics.items()
        }
    if without := sorted(set(split.labels) - set(labels)):
        scores.notes.append(
            f"{len(without):,} test sequences have no poses and are left out: {some(without)}."
        )
    if archive := submission.submission_zip(embeddings, labels, protocol):
        storage.write(folder / submission.FILE, archive)
        scores.notes.append(f"{submission.FILE} is for the owner's server.")
    results["run"] = {
        "model": model.provenance["config"],
        "step": model.provenance["step"],
        "steps": model.provenance.get("steps"),
        "dataset": dataset.name,
        "synthetic": dataset.synthetic,
        "fingerprint": dataset.fingerprint,
        "protocol": protocol.name,
        "sequences": len(labels),
        "notes": scores.notes,
        "config": config.to_dict() | {"model": model.architecture.model},
        "weights": model.provenance | {"digest": model.digest()},
        "devices": f"{jax.device_count()} × {jax.devices()[0].device_kind}",
        "versions": {"gaitjax": gaitjax.__version__}
        | {name: importlib.metadata.version(name) for name in ("jax", "jaxlib", "flax", "optax", "numpy")},
    }
    evidence.save(folder, scores, embeddings, labels, clip, embedder)
    storage.write_json(folder / "results.json", results)
    return results


def _mean_silhouettes(clips: Any) -> np.ndarray:
    return np.array(
        [side_cut(clip.silhouettes).mean(axis=0).reshape(1, -1) / 255 for clip in clips], np.float32
    )


def _shared_out(
    embed: Callable[[Any], np.ndarray], clip: Callable[[int], Clip], count: int, title: str
) -> np.ndarray:
    # Every process takes as many rows as any other, repeating the last, so that their results stack.
    processes = jax.process_count()
    rows: Sequence[int] = [min(row + jax.process_index(), count - 1) for row in range(0, count, processes)]
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        clips = map_ahead(pool, clip, rows)
        own = embed(
            tqdm(
                clips,
                title,
                len(rows),
                unit=" sequences",
                leave=False,
                disable=not cluster.is_leader() or None,
            )
        )
    return cluster.interleave(own)[:count]
