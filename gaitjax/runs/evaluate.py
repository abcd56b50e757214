"""Scoring a model on some of a prepared dataset's walks, and leaving the results in a folder."""

import concurrent.futures
import importlib.metadata
from collections.abc import Callable, Iterable
from typing import Any

import jax
import numpy as np
from etils import epath
from tqdm import tqdm

from gaitjax.common import storage
from gaitjax.common.errors import UserError, some
from gaitjax.common.parallel import map_ahead
from gaitjax.common.trees import count_parameters
from gaitjax.config import Config
from gaitjax.data import sketches
from gaitjax.data.inputs import side_cut
from gaitjax.data.selection import Selection
from gaitjax.evaluation import submission
from gaitjax.evaluation.comparability import Circumstances
from gaitjax.evaluation.exam import Exam
from gaitjax.inference.embedder import Clip, Embedder
from gaitjax.models.build import initialise
from gaitjax.runs import examples
from gaitjax.runs.preflight import protocol_of
from gaitjax.runtime import cluster
from gaitjax.workdir import evidence, files, results
from gaitjax.workdir.model_file import StoredModel


class Examiner:
    """Every process embeds its share of the walks. The leader alone scores and writes."""

    def __init__(self, walks: Selection, config: Config, model: StoredModel, embedder: Embedder) -> None:
        self.walks, self._config, self._embedder = walks, config, embedder
        self._last: tuple[str, np.ndarray] | None = None
        cluster.from_leader(lambda: self._screen(model))

    def evaluation(self, model: StoredModel) -> results.Evaluation:
        return results.Evaluation.of(self._about(model))

    def rank1(self, model: StoredModel) -> dict[str, float]:
        """The headline figure, or each condition's if there is none. The other processes get nothing."""
        embeddings = self._embeddings(model)
        if not cluster.is_leader():
            return {}
        scores = self._exam.score(embeddings)
        keys = (
            ["rank1"]
            if "rank1" in scores.metrics
            else [key for key in scores.columns if key.endswith("rank1")]
        )
        return {key: scores.metrics[key] for key in keys}

    def write_results(self, model: StoredModel, folder: epath.Path) -> None:
        embeddings, references = self._embeddings(model), {}
        if self._config.eval.references:
            self._embedder.use(initialise(model.architecture, self._config.seed))
            references["untrained"] = self._shared_out(self._embedder.embed, "untrained")
            references["mean_silhouette"] = self._shared_out(_mean_silhouettes, "mean silhouettes")
        if not cluster.is_leader():
            return
        exam, dataset, limit = self._exam, self.walks.dataset, self._config.eval.max_frames
        scores = exam.score(embeddings)
        cut = int((self.walks.frames > limit).sum()) * model.architecture.reads_silhouettes
        other_data = set(model.datasets) - {dataset.name, exam.protocol.name}
        found = exam.results(scores, Circumstances(dataset.synthetic, other_data, limit if cut else None))
        run = found.pop("run")
        for name, values in references.items():
            metrics = exam.score(values).metrics
            found |= {f"reference/{name}/{key}": metrics[key] for key in scores.columns}

        if cut:
            run["notes"].append(f"{cut:,} walks are cut to their first {limit:,} frames by eval.max_frames.")
        if without := sorted(set(dataset.splits[self.walks.split].labels) - set(self.walks.labels)):
            run["notes"].append(
                f"{len(without):,} test sequences have no poses and are left out: {some(without)}."
            )
        if model.alignment != dataset.alignment:
            run["notes"].append(
                f"The model's data had {model.alignment} alignment, and this has {dataset.alignment}."
            )
        if not model.knows_its_walks:
            run["notes"].append(
                "The model has no whole record of its training walks, so a leak could go unseen."
            )
        if archive := submission.submission_zip(embeddings, exam.labels, exam.protocol):
            storage.write(folder / files.SUBMISSION, archive)
            run["notes"].append(f"{files.SUBMISSION} is for the owner's server.")
        run["versions"] |= {
            name: importlib.metadata.version(name) for name in ("jax", "jaxlib", "flax", "optax", "numpy")
        }
        self._embedder.use(model.variables)
        evidence.save(
            folder, examples.gather(self.walks, scores, embeddings, self._embedder, model.architecture)
        )
        storage.write_json(folder / files.RESULTS, found | {"run": self._about(model) | run})

    def _screen(self, model: StoredModel) -> None:
        own = self.walks.sketches
        trained = model.was_trained_on(own)
        try:
            protocol = protocol_of(self.walks, self._config)
            self._exam = Exam(protocol, self.walks.labels, trained, sketches.same_walks(own, own))
        except UserError as error:
            if self.walks.split == "test":
                raise
            raise UserError(
                "The validation subjects cannot be scored. They must be new to the model, "
                "so hold out those that "
                f"train.init_from held out, or none. {error}"
            ) from None

    def _about(self, model: StoredModel) -> dict[str, Any]:
        return {
            "model": model.provenance["config"],
            "step": model.provenance["step"],
            "steps": model.provenance.get("steps"),
            "parameters": count_parameters(model.variables),
            "dataset": self.walks.dataset.name,
            "synthetic": self.walks.dataset.synthetic,
            "fingerprint": self.walks.dataset.fingerprint,
            "test_fingerprint": self.walks.dataset.test_fingerprint,
            "config": self._config.to_dict() | {"model": model.architecture.model},
            "weights": model.provenance | {"digest": model.digest()},
            "devices": f"{jax.device_count()} × {jax.devices()[0].device_kind}",
        }

    def _embeddings(self, model: StoredModel) -> np.ndarray:
        """A run's last step is scored for its log and for its results, and embedded once."""
        digest = model.digest()
        if self._last is None or self._last[0] != digest:
            self._last = None
            self._embedder.use(model.variables)
            self._last = digest, self._shared_out(self._embedder.embed, "evaluating")
        return self._last[1]

    def _shared_out(self, embed: Callable[[Iterable[Clip]], np.ndarray], title: str) -> np.ndarray:
        def clip(row: int) -> Clip:
            walk = self.walks.read(row)
            return Clip(walk.silhouettes[: self._config.eval.max_frames], walk.poses)

        # Every process takes as many rows as any other, repeating the last, so that their results stack.
        count = len(self.walks)
        rows = [min(row + jax.process_index(), count - 1) for row in range(0, count, jax.process_count())]
        hidden = not cluster.is_leader() or None
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            own = embed(
                tqdm(
                    map_ahead(pool, clip, rows),
                    title,
                    len(rows),
                    unit=" sequences",
                    leave=False,
                    disable=hidden,
                )
            )
        return cluster.interleave(own)[:count]


def _mean_silhouettes(clips: Iterable[Clip]) -> np.ndarray:
    return np.array(
        [side_cut(clip.silhouettes).mean(axis=0).reshape(1, -1) / 255 for clip in clips], np.float32
    )
