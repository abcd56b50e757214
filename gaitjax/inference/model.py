"""A trained model, as `gaitjax.load` returns it."""

import concurrent.futures
import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from tqdm import tqdm

from gaitjax.common.errors import UserError
from gaitjax.common.parallel import map_ahead
from gaitjax.data import masks
from gaitjax.data.files import frame_files
from gaitjax.data.files.file_source import FileSource
from gaitjax.data.layout import folder_layout
from gaitjax.data.notes import summarise
from gaitjax.data.pose import as_poses
from gaitjax.data.walk import Labels, Note, Walk
from gaitjax.evaluation import distances
from gaitjax.inference.embedder import Clip, Embedder
from gaitjax.workdir.model_file import StoredModel

Frames = ArrayLike | Sequence[np.ndarray] | os.PathLike[str]


class EmbeddedFolder(NamedTuple):
    embeddings: np.ndarray  # float32 [N, parts, dim]
    labels: list[Labels]  # Each row's subject, type and view.
    notes: list[Note]  # What was left out, and why.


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
    """

    def __init__(self, stored: StoredModel, plugin: str | None = None, precision: str = "auto") -> None:
        stored = stored.with_plugin(plugin)
        self.needs_poses: bool = bool(stored.architecture.joints)
        self.description: dict[str, Any] = stored.description()
        self._alignment = stored.alignment
        self._embedder = Embedder(stored.architecture, stored.variables, precision)

    def embed(self, frames: Frames, joints: ArrayLike | None = None, align: bool = True) -> np.ndarray:
        """One walk's embedding, float32 [parts, dim], from all of its frames.

        Args:
            frames: White-on-black masks [S, H, W] (bool, 0..1 or 0..255), a list of masks that may differ
                in size, or a folder of numbered images.
            joints: For a model that reads poses: [T, V, 2], or [T, V, 3] with confidence, in pixels.
            align: False for frames that are already aligned, [S, 64, 64] or [S, 64, 44].
        """
        return self._embedder.embed([self._clip(frames, joints, align)], alone=True)[0]

    def embed_many(
        self, sequences: Iterable[Frames], joints: Iterable[ArrayLike] | None = None, align: bool = True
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
                    yield self._clip(frames, next(poses, None), align)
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
    ) -> EmbeddedFolder:
        """Every walk under a folder that is laid out as for `gaitjax prepare folder`."""
        if self.needs_poses and poses is None:
            raise UserError(
                "This model reads poses too. Name their folder with --poses, or poses= in Python."
            )
        labels: list[Labels] = []
        notes: list[Note] = []
        layout = folder_layout(Path(folder), pattern, self._alignment)
        sources = layout.find(Path(folder), Path(poses) if poses and self.needs_poses else None, notes)

        def read(source: FileSource) -> tuple[Labels, Walk, list[Note]]:
            own: list[Note] = []
            return source.labels, source.read(own), own

        def clips(walks: Iterable[tuple[Labels, Walk, list[Note]]]) -> Iterator[Clip]:
            for name, walk, own in walks:
                notes.extend(own)
                if not len(walk.silhouettes):
                    notes.append(Note("sequences dropped for having no usable frame", str(name)))
                elif self.needs_poses and not len(walk.poses):
                    notes.append(Note("sequences dropped for having no poses", str(name)))
                else:
                    labels.append(name)
                    yield Clip(walk.silhouettes, walk.poses)

        with concurrent.futures.ThreadPoolExecutor() as pool:
            walks = tqdm(map_ahead(pool, read, sources), "embedding", len(sources), leave=False, disable=None)
            embeddings = self._embedder.embed(clips(walks))
        if not labels:
            raise UserError(f"No sequence in {folder} could be embedded: {'; '.join(summarise(notes))}")
        return EmbeddedFolder(embeddings, labels, notes)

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

    def refine(self, frames: Frames, joints: ArrayLike, align: bool = True) -> Skeletons:
        """The skeletons before and after GaitSTR's or GaitRef's correction."""
        if not (self.needs_poses and self.description["model"]["gaitstr"]["refine"]):
            raise UserError("This model does not refine skeletons. GaitSTR and GaitRef do.")
        clip = self._clip(frames, joints, align)
        return Skeletons(self._embedder.joints(clip), self._embedder.intermediates(clip)["refined_joints"])

    def intermediates(
        self, frames: Frames, joints: ArrayLike | None = None, align: bool = True
    ) -> dict[str, np.ndarray]:
        """Origins' `gates` and `attention` [S, parts, heads]; GaitSTR's `refined_joints` and `_bones`."""
        return self._embedder.intermediates(self._clip(frames, joints, align))

    def _clip(self, frames: Frames, joints: ArrayLike | None, align: bool) -> Clip:
        poses = None
        if self.needs_poses:
            if joints is None:
                raise UserError("This model reads poses too. Pass joints, as [T, V, 2] or [T, V, 3].")
            poses = as_poses(_array(joints, "joints"), "joints")
            if not poses.any():
                raise UserError(
                    "joints holds no joint that was found: all are zero, NaN or without confidence."
                )
        notes: list[Note] = []
        if isinstance(frames, str | os.PathLike):
            if not os.path.isdir(frames) or not any(map(frame_files.is_frame, os.listdir(frames))):
                raise UserError(f"{frames} is not a folder of frames. For a tree of walks, use embed_folder.")
            alignment = self._alignment if align else "none"
            silhouettes = (
                FileSource(Labels("", "", ""), (os.fspath(frames),), (), alignment).read(notes).silhouettes
            )
        elif align:
            silhouettes = _aligned(frames, self._alignment, notes)
        else:
            silhouettes = masks.as_aligned(_array(frames, "frames"), "frames")
        if not silhouettes.any():
            raise UserError(f"The walk has no usable frame. {'; '.join(summarise(notes))}".strip())
        for line in summarise(notes):
            warnings.warn(line, stacklevel=3)
        return Clip(silhouettes, poses)


def _array(values: Any, name: str) -> np.ndarray:
    try:
        return np.asarray(values)
    except ValueError as error:
        raise UserError(f"{name} is not one array: its rows differ in shape.") from error


def _aligned(frames: Any, alignment: str, notes: list[Note]) -> np.ndarray:
    frames = frames if isinstance(frames, Sequence) else np.atleast_1d(frames)
    masks.require_length(len(frames), "frames")

    def read(index: int) -> np.ndarray:
        frame = _array(frames[index], f"frames[{index}]")
        frame = frame[..., 0] if frame.shape[2:] == (1,) else frame
        if frame.ndim < 2 or frame.shape[2:] not in ((), (3,), (4,)) or min(frame.shape[:2]) <= 4:
            raise UserError(f"frames must be masks [S, H, W], but frames[{index}] has shape {frame.shape}.")
        masks.require_size(frame.shape[0], frame.shape[1], f"frames[{index}]")
        return masks.as_mask(frame)

    names = {index: f"frames[{index}]" for index in range(len(frames))}
    return frame_files.align_frames(names, read, alignment, notes).silhouettes


def _comparable(probes: ArrayLike, gallery: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    left, right = (
        distances.as_embeddings(values[None] if values.ndim == 2 else values, name)
        for name, values in (("probes", _array(probes, "probes")), ("gallery", _array(gallery, "gallery")))
    )
    if left.shape[1:] != right.shape[1:]:
        raise UserError(
            f"Probes are {left.shape[1:]} but the gallery is {right.shape[1:]}. Embed both with one model."
        )
    return left, right
