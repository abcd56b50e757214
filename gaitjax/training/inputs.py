"""A prepared dataset's training split, as a stream of batches through Grain."""

import contextlib
from collections.abc import Iterator
from typing import Any

import grain
import jax
import numpy as np
import psutil

from gaitjax.config import Config
from gaitjax.data.batches import Batches
from gaitjax.data.dataset import Dataset
from gaitjax.data.pose import pose_clip
from gaitjax.models.architecture import Architecture

READING_THREADS = 8
MEMORY_SHARE = 0.25  # Of the free memory, for decoded sequences.


def training_batches(config: Config, dataset: Dataset, architecture: Architecture) -> Batches:
    usable = dataset.usable("train", needs_poses=bool(architecture.joints))
    subjects = [dataset.splits["train"].labels[index].subject for index in usable]
    read_walk = dataset.reader("train")
    cache: dict[int, tuple[np.ndarray, np.ndarray | None]] = {}
    # Processes that each drive one accelerator may share their host with seven others.
    sharing = min(jax.process_count(), max(1, 8 // jax.local_device_count()))
    room = MEMORY_SHARE * psutil.virtual_memory().available / sharing

    def read(row: int) -> tuple[np.ndarray, np.ndarray | None]:
        nonlocal room
        if row in cache:
            return cache[row]
        walk = read_walk(usable[row])
        joints = (
            pose_clip(walk.poses, architecture.joints, **architecture.model["pose"])
            if architecture.joints
            else None
        )
        if room > walk.silhouettes.nbytes:
            room -= walk.silhouettes.nbytes
            cache[row] = walk.silhouettes, joints
        return walk.silhouettes, joints

    data = config.data
    return Batches(
        np.unique(subjects, return_inverse=True)[1].tolist(),
        read,
        data.identities,
        data.sequences,
        data.frames,
        data.sampling,
        config.seed,
        config.train.steps,
        (jax.process_index(), jax.process_count()),
    )


@contextlib.contextmanager
def stream(batches: Batches, start: int) -> Iterator[Any]:
    options = grain.ReadOptions(num_threads=READING_THREADS, prefetch_buffer_size=READING_THREADS)
    with contextlib.closing(
        iter(grain.MapDataset.source(batches)[start:].to_iter_dataset(options))
    ) as iterator:
        yield iterator
