"""The walks that train, as a stream of batches through Grain."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import grain
import jax
import numpy as np
import psutil

from gaitjax.common import plugins
from gaitjax.common.errors import UserError
from gaitjax.config import Config
from gaitjax.data.batches import Batches, Sampler, balanced
from gaitjax.data.pose import pose_clip
from gaitjax.data.selection import Selection, joint_labels
from gaitjax.data.walk import Labels
from gaitjax.models.architecture import Architecture

READING_THREADS = 8
MEMORY_SHARE = 0.25  # Of the free memory, for decoded sequences.


def training_batches(config: Config, parts: Sequence[Selection], architecture: Architecture) -> Batches:
    places = [(part, index) for part in parts for index in range(len(part))]
    cache: dict[int, tuple[np.ndarray | None, np.ndarray | None]] = {}
    # Processes that each drive one accelerator may share their host with seven others.
    sharing = min(jax.process_count(), max(1, 8 // jax.local_device_count()))
    room = MEMORY_SHARE * psutil.virtual_memory().available / sharing

    def read(row: int) -> tuple[np.ndarray | None, np.ndarray | None]:
        nonlocal room
        if row in cache:
            return cache[row]
        walk, joints = places[row][0].read(places[row][1]), architecture.joints
        arrays = (
            walk.silhouettes if architecture.reads_silhouettes else None,
            pose_clip(walk.poses, joints, **architecture.model["pose"]) if joints else None,
        )
        if room > (size := sum(array.nbytes for array in arrays if array is not None)):
            room -= size
            cache[row] = arrays
        return arrays

    data, labels = config.data, joint_labels(parts)
    classes = np.unique([item.subject for item in labels], return_inverse=True)[1].tolist()
    own = plugins.is_reference(data.sampler)
    sampler = _own_sampler(data, labels) if own else balanced(classes, data.identities, data.sequences)
    share = jax.process_index(), jax.process_count()
    batches = Batches(
        classes, read, sampler, data.frames, data.sampling, config.seed, config.train.steps, share
    )
    batches.choose(0)  # A sampler's mistake should show before anything is compiled.
    return batches


@contextlib.contextmanager
def stream(batches: Batches, start: int) -> Iterator[Any]:
    options = grain.ReadOptions(num_threads=READING_THREADS, prefetch_buffer_size=READING_THREADS)
    with contextlib.closing(
        iter(grain.MapDataset.source(batches)[start:].to_iter_dataset(options))
    ) as iterator:
        yield iterator


def _own_sampler(data: Config, labels: Sequence[Labels]) -> Sampler:
    sample = plugins.with_options(data.sampler, 4, data.options.to_dict(), "data.options")
    size = data.identities * data.sequences

    def choose(rng: np.random.Generator) -> np.ndarray:
        chosen = np.asarray(sample(rng, labels, data.identities, data.sequences))
        if (
            chosen.shape != (size,)
            or chosen.dtype.kind not in "iu"
            or not 0 <= chosen.min() <= chosen.max() < len(labels)
        ):
            raise UserError(f"{data.sampler} must return {size} whole numbers from 0 to {len(labels) - 1}.")
        return chosen

    return choose
