"""From what a user hands over to the walks that a model reads."""

import concurrent.futures
import dataclasses
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from tqdm import tqdm

from gaitjax.common.errors import UserError
from gaitjax.common.parallel import map_ahead
from gaitjax.data.align import stack
from gaitjax.data.files.contents import contents
from gaitjax.data.files.file_source import FileSource, files_in
from gaitjax.data.frame_arrays import as_array, frames_of, time_first
from gaitjax.data.inputs import Inputs
from gaitjax.data.layout import folder_layout
from gaitjax.data.notes import summarise
from gaitjax.data.placement import Placement
from gaitjax.data.pose import as_poses, require_upright
from gaitjax.data.silhouettes import Treatment, from_aligned, to_walk
from gaitjax.data.walk import Labels, Note, Walk

Location = str | os.PathLike[str]
Frames = ArrayLike | Sequence[np.ndarray] | os.PathLike[str]


class WalkReader:
    """Reads walks as the model's training data was read."""

    def __init__(self, inputs: Inputs, alignment: str) -> None:
        self._size, self._alignment = inputs.size, alignment
        self._needs_silhouettes = "silhouettes" in inputs.modalities
        self._needs_poses = "joints" in inputs.modalities

    def one(
        self, frames: Frames | None, joints: ArrayLike | None, align: bool, clean: bool, notes: list[Note]
    ) -> Walk:
        """From arrays, lists, a folder or one file. What the model does not read is left empty."""
        walk = Walk(stack([], self._size))
        placement = Placement()
        poses = _poses(joints) if self._needs_poses else walk.poses
        if self._needs_silhouettes:
            treatment = Treatment(self._alignment if align else "none", clean, size=self._size)
            walk, placement = _silhouettes(frames, treatment, notes)
            if not walk.silhouettes.any():
                raise UserError(f"The walk has no usable frame. {'; '.join(summarise(notes))}".strip())
        poses = placement.in_pixels(poses)
        require_upright(poses, "joints")
        return dataclasses.replace(walk, poses=poses)

    def under(
        self, folder: Location, poses: Location | None, pattern: str | None, clean: bool, notes: list[Note]
    ) -> Iterator[tuple[Labels, str, Walk]]:
        """The labels, path and content of each usable walk in a tree of masks, or in one file."""
        if self._needs_poses and poses is None:
            raise UserError(
                "This model reads poses too. Name their folder with --poses, or poses= in Python."
            )
        treatment = Treatment(self._alignment, clean, size=self._size)
        pose_root = Path(poses) if poses and self._needs_poses else None
        sources = _sources(Path(folder), pose_root, pattern, treatment, notes)

        def read(source: FileSource) -> tuple[FileSource, Walk, list[Note]]:
            own: list[Note] = []
            return source, source.read(own), own

        usable = 0
        with concurrent.futures.ThreadPoolExecutor() as pool:
            walks = tqdm(map_ahead(pool, read, sources), "embedding", len(sources), leave=False, disable=None)
            for source, walk, own in walks:
                notes += own
                if self._needs_silhouettes and not len(walk.silhouettes):
                    notes.append(Note("sequences dropped for having no usable frame", str(source.labels)))
                elif self._needs_poses and not len(walk.poses):
                    notes.append(Note("sequences dropped for having no poses", str(source.labels)))
                else:
                    usable += 1
                    yield source.labels, source.silhouettes[0], walk
        if not usable:
            raise UserError(f"No sequence in {folder} could be embedded: {'; '.join(summarise(notes))}")


def _sources(
    root: Path, poses: Path | None, pattern: str | None, treatment: Treatment, notes: list[Note]
) -> list[FileSource]:
    found = folder_layout(root, pattern).find(root, poses, notes)
    return [dataclasses.replace(source, treatment=treatment) for source in found]


def _poses(joints: ArrayLike | None) -> np.ndarray:
    if joints is None:
        raise UserError("This model reads poses. Pass joints, as [T, V, 2] or [T, V, 3].")
    poses = as_poses(as_array(joints, "joints"), "joints")
    if not poses.any():
        raise UserError("joints holds no joint that was found: all are zero, NaN or without confidence.")
    return poses


def _silhouettes(frames: Frames | None, treatment: Treatment, notes: list[Note]) -> tuple[Walk, Placement]:
    if frames is None:
        raise UserError("This model reads silhouettes. Pass frames, as [S, H, W], a folder or a file.")
    if isinstance(frames, str | os.PathLike):
        return _walk_at(Path(frames), treatment, notes)
    if treatment.alignment == "none":
        return from_aligned(
            time_first(as_array(frames, "frames")), "frames", treatment.size, notes
        ), Placement()
    return to_walk(frames_of(frames, "frames"), "frames", treatment, notes)


def _walk_at(path: Path, treatment: Treatment, notes: list[Note]) -> tuple[Walk, Placement]:
    if not path.exists():
        raise UserError(f"{path} is not a folder or a file: it does not exist.")
    has_frames = path.is_dir() and bool(contents(os.fspath(path), files_in(os.fspath(path))).frames)
    sources = _sources(path, None, "" if has_frames else None, treatment, notes)
    if len(sources) > 1:
        raise UserError(f"{path} holds {len(sources):,} walks. For a tree of walks, use embed_folder.")
    return sources[0].read_silhouettes(notes)
