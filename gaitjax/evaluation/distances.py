"""The distance between walks: Euclidean per part, averaged over the parts."""

from collections.abc import Iterator

import numpy as np

from gaitjax.common.errors import UserError

PAIRS_PER_CHUNK = 2**22


def as_embeddings(values: np.ndarray, name: str) -> np.ndarray:
    """float32 [N, parts, dim]."""
    values = np.asarray(values)
    if values.ndim != 3 or values.dtype.kind not in "iuf" or not values.size:
        raise UserError(
            f"{name} must be numbers of shape [N, parts, dim], not {values.dtype} {values.shape}."
        )
    values = values.astype(np.float32, copy=False)
    if not np.isfinite([values.min(), values.max()]).all():
        row = np.flatnonzero(~np.isfinite(values).all(axis=(1, 2)))[0]
        raise UserError(f"{name} holds values that are not finite, first in row {row}.")
    return values


def distance_chunks(probes: np.ndarray, gallery: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """Rows of the [probes, gallery] distance matrix, a bounded number at a time."""
    centre = gallery.mean(axis=0)  # The same distances, with less cancellation.
    right = _extended(gallery, centre, norm_column=-1)
    rows = max(1, PAIRS_PER_CHUNK // len(gallery))
    for start in range(0, len(probes), rows):
        chunk = probes[start : start + rows]
        left = _extended(chunk, centre, norm_column=-2)
        left[..., :-2] *= -2
        total, squared = np.zeros((2, len(chunk), len(gallery)), np.float32)
        for part in range(len(left)):
            np.matmul(left[part], right[part].T, out=squared)  # ‖a‖² − 2a·b + ‖b‖²
            total += np.sqrt(np.abs(squared, out=squared), out=squared)
        total /= len(left)
        # The product cannot resolve what is nearly equal, and an item's distance to itself must be zero.
        unresolved = 0.01 * np.sqrt(left[..., -2]).mean(axis=0)
        for row in np.flatnonzero(total.min(axis=1) < unresolved):
            near = total[row] < unresolved[row]
            total[row, near] = np.linalg.norm(gallery[near] - chunk[row], axis=-1).mean(axis=-1)
        yield slice(start, start + len(chunk)), total


def distances(probes: np.ndarray, gallery: np.ndarray) -> np.ndarray:
    """[N, P, dim] and [G, P, dim] -> [N, G]."""
    return np.concatenate([chunk for _, chunk in distance_chunks(probes, gallery)])


def nearest(probes: np.ndarray, gallery: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each probe's nearest gallery rows, nearest first: their indices and distances, both [N, count]."""
    count = min(count, len(gallery))
    indices, values = np.empty((len(probes), count), np.int64), np.empty((len(probes), count), np.float32)
    for rows, chunk in distance_chunks(probes, gallery):
        best = np.sort(np.argpartition(chunk, count - 1, axis=1)[:, :count], axis=1)
        order = np.take_along_axis(chunk, best, axis=1).argsort(axis=1, kind="stable")
        indices[rows] = np.take_along_axis(best, order, axis=1)
        values[rows] = np.take_along_axis(chunk, indices[rows], axis=1)
    return indices, values


def _extended(embeddings: np.ndarray, centre: np.ndarray, norm_column: int) -> np.ndarray:
    """[N, P, dim] -> [P, N, dim + 2]: centred, then the squared norm and a one."""
    count, parts, dim = embeddings.shape
    extended = np.ones((parts, count, dim + 2), np.float32)
    centred = np.subtract(embeddings.swapaxes(0, 1), centre[:, None], out=extended[..., :dim])
    extended[..., norm_column] = np.einsum("pnd,pnd->pn", centred, centred)
    return extended
