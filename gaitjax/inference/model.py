"""A trained model, as `gaitjax.load` returns it."""

import os
import warnings
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import flax.linen as nn
import numpy as np
from numpy.typing import ArrayLike

from gaitjax.common.errors import UserError
from gaitjax.common.trees import Variables
from gaitjax.data.frame_arrays import as_array
from gaitjax.data.inputs import side_cut
from gaitjax.data.notes import summarise
from gaitjax.data.sketches import sketch
from gaitjax.data.walk import Labels, Note, Walk
from gaitjax.evaluation import distances
from gaitjax.inference.embedder import Clip, Embedder, inference_variables, scaled
from gaitjax.inference.walks import Frames, Location, WalkReader
from gaitjax.models import Batch
from gaitjax.models.build import build
from gaitjax.workdir.model_file import StoredModel

STRIDE_FRAMES = 15  # A stride takes about a second, and few cameras are slower than this.


class EmbeddedFolder(NamedTuple):
    embeddings: np.ndarray  # float32 [N, parts, dim]
    labels: list[Labels]  # Each row's subject, type and view.
    notes: list[Note]  # What was left out, and why.


class EmbeddedTree(NamedTuple):
    embeddings: np.ndarray
    labels: list[Labels]
    notes: list[Note]
    paths: list[str]
    short: list[bool]  # Whether a walk is too short to hold a stride.
    sketches: np.ndarray
    trained: np.ndarray  # bool [N]: whether the model was trained on a walk.


class Matches(NamedTuple):
    indices: np.ndarray  # [N, k] rows of the gallery, nearest first.
    distances: np.ndarray  # [N, k]


class Skeletons(NamedTuple):
    raw: np.ndarray  # [T, V, 2]: the clip that the model saw, after its clip rule and normalisation.
    refined: np.ndarray  # [T, V, 2], in the same coordinates.


class Model:
    """Turns walks into embeddings, with exactly the preprocessing that its training had.

    Attributes:
        needs_poses: Whether a walk needs `joints` beside its silhouettes.
        description: The architecture, the preprocessing and where the weights came from.
        datasets: The names of the data that it was trained on.
        module: The Flax module, from a `Batch` to `Outputs`.
        variables: Its weights, for `module.apply`.
    """

    def __init__(self, stored: StoredModel, precision: str = "auto") -> None:
        self.needs_poses: bool = bool(stored.architecture.joints)
        self.description: dict[str, Any] = stored.description()
        self.datasets: list[str] = stored.datasets
        self.module: nn.Module = build(stored.architecture)
        self.variables: Variables = inference_variables(stored.architecture, stored.variables)
        self._stored = stored
        self._reader = WalkReader(stored.architecture.inputs, stored.alignment)
        self._embedder = Embedder(stored.architecture, stored.variables, precision)

    def embed(
        self,
        frames: Frames | None = None,
        joints: ArrayLike | None = None,
        align: bool = True,
        clean: bool = True,
    ) -> np.ndarray:
        """One walk's embedding, float32 [parts, dim], from all of its frames.

        Args:
            frames: White-on-black masks [S, H, W] (bool, 0..1 or 0..255), a list of masks that may differ
                in size, a folder of numbered images, or a video, GIF, .npy, .npz or pickle.
                A model that reads only poses needs none.
            joints: For a model that reads poses: [T, V, 2], or [T, V, 3] with confidence, in pixels.
            align: False for frames that are already aligned, with or without the side cut.
            clean: False to align the masks as they are, with any haze, specks and other people.
        """
        return self._embedder.embed([self._clip(frames, joints, align, clean)], alone=True)[0]

    def embed_many(
        self,
        sequences: Iterable[Frames | None],
        joints: Iterable[ArrayLike] | None = None,
        align: bool = True,
        clean: bool = True,
    ) -> np.ndarray:
        """float32 [N, parts, dim] for walks of any lengths, each given as to `embed`."""
        if isinstance(sequences, str | os.PathLike):
            raise UserError(
                f"embed_many takes a list of walks. For the tree in {sequences}, use embed_folder."
            )

        def clips() -> Iterator[Clip]:
            poses = iter(() if joints is None else joints)
            for index, frames in enumerate(sequences):
                try:
                    yield self._clip(frames, next(poses, None), align, clean)
                except UserError as error:
                    raise UserError(f"Sequence {index}: {error}") from None
            if next(poses, None) is not None:
                raise UserError("There are more joints than sequences. Give one array of joints for each.")

        embeddings = self._embedder.embed(clips())
        if not len(embeddings):
            raise UserError("There are no sequences to embed.")
        return embeddings

    def embed_folder(
        self,
        folder: str | os.PathLike[str],
        poses: str | os.PathLike[str] | None = None,
        pattern: str | None = None,
        clean: bool = True,
    ) -> EmbeddedFolder:
        """Every walk under a folder that is laid out as for `gaitjax prepare folder`."""
        return EmbeddedFolder(*self.embed_tree(folder, poses, pattern, clean)[:3])

    def embed_tree(
        self, folder: Location, poses: Location | None, pattern: str | None, clean: bool
    ) -> EmbeddedTree:
        """`embed_folder`, with what the commands also need to know of each walk."""
        notes: list[Note] = []
        rows = []

        def clips() -> Iterator[Clip]:
            for labels, path, walk in self._reader.under(folder, poses, pattern, clean, notes):
                rows.append(
                    (labels, path, self._is_short(walk, str(labels), notes), sketch(walk.silhouettes))
                )
                yield Clip(walk.silhouettes, walk.poses)

        embeddings = self._embedder.embed(clips())
        labels, paths, short, sketches = map(list, zip(*rows, strict=True))
        trained = self._stored.was_trained_on(np.array(sketches))
        return EmbeddedTree(embeddings, labels, notes, paths, short, np.array(sketches), trained)

    def batch(
        self, frames: Frames | None, joints: ArrayLike | None = None, align: bool = True, clean: bool = True
    ) -> Batch:
        """One walk as `module` takes it: a float32 `Batch` of one row, without padding."""
        clip = self._clip(frames, joints, align, clean)
        silhouettes = (
            side_cut(clip.silhouettes)[None] if self._stored.architecture.reads_silhouettes else None
        )
        return scaled(
            Batch(silhouettes, None, self._embedder.joints(clip)[None] if self.needs_poses else None),
            np.float32,
        )

    def distances(self, probes: ArrayLike, gallery: ArrayLike) -> np.ndarray:
        """[N, G] for embeddings [N, parts, dim] and [G, parts, dim]. A single [parts, dim] has no axis."""
        matrix = distances.distances(*_comparable(probes, gallery))
        return matrix.reshape(np.shape(probes)[:-2] + np.shape(gallery)[:-2])

    def nearest(self, probes: ArrayLike, gallery: ArrayLike, k: int = 5) -> Matches:
        """Each probe's `k` nearest gallery embeddings, or all of them if the gallery is smaller."""
        if k < 1:
            raise UserError(f"The number of matches must be at least 1, not {k}.")
        found = distances.nearest(*_comparable(probes, gallery), k)
        return Matches(*(values.reshape(*np.shape(probes)[:-2], -1) for values in found))

    def refine(self, frames: Frames, joints: ArrayLike, align: bool = True, clean: bool = True) -> Skeletons:
        """The skeletons before and after GaitSTR's or GaitRef's correction."""
        clip = self._clip(frames, joints, align, clean)
        recorded = self._embedder.intermediates(clip)
        if "refined_joints" not in recorded:
            raise UserError("This model does not refine skeletons. GaitSTR and GaitRef do.")
        return Skeletons(self._embedder.joints(clip), recorded["refined_joints"])

    def intermediates(
        self, frames: Frames, joints: ArrayLike | None = None, align: bool = True, clean: bool = True
    ) -> dict[str, np.ndarray]:
        """Origins' `gates` and `attention` [S, parts, heads]; GaitSTR's `refined_joints` and `_bones`."""
        return self._embedder.intermediates(self._clip(frames, joints, align, clean))

    def _clip(self, frames: Frames | None, joints: ArrayLike | None, align: bool, clean: bool) -> Clip:
        notes: list[Note] = []
        walk = self._reader.one(frames, joints, align, clean, notes)
        self._is_short(walk, "the walk given", notes)
        for line in summarise(notes):
            warnings.warn(line, stacklevel=3)
        return Clip(walk.silhouettes, walk.poses if self.needs_poses else None)

    def _is_short(self, walk: Walk, name: str, notes: list[Note]) -> bool:
        frames = len(walk.silhouettes if self._stored.architecture.reads_silhouettes else walk.poses)
        if frames < STRIDE_FRAMES:
            notes.append(Note(f"walks too short to hold a stride, with under {STRIDE_FRAMES} frames", name))
        return frames < STRIDE_FRAMES


def _comparable(probes: ArrayLike, gallery: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    left, right = (
        distances.as_embeddings(values[None] if values.ndim == 2 else values, name)
        for name, values in (
            ("probes", as_array(probes, "probes")),
            ("gallery", as_array(gallery, "gallery")),
        )
    )
    if left.shape[1:] != right.shape[1:]:
        raise UserError(
            f"Probes are {left.shape[1:]} but the gallery is {right.shape[1:]}. Embed both with one model."
        )
    return left, right
