"""Recognising a walk by its content, whatever its name and even if it was cut shorter.

A walk's sketch is the smallest few hashes of its frames (Broder's min-hash). Two walks that overlap have the
same frames among their smallest, so their sketches share entries.
"""

import functools
import hashlib

import numpy as np

from gaitjax.data.inputs import side_cut

SIZE = 16
EVIDENCE = 2  # Shared entries that make two walks the same. One may be chance, or a segmenter's failure.
MOST_OWNERS = 8  # Of one entry that are followed, so that a common frame cannot make the search quadratic.


def sketch(silhouettes: np.ndarray) -> np.ndarray:
    """Aligned uint8 [S, size, size] -> uint32 [SIZE], filled up with zeros."""
    if not len(silhouettes):
        return np.zeros(SIZE, np.uint32)
    bits = np.packbits(side_cut(silhouettes) > 127).reshape(len(silhouettes), -1).view("<u8")
    mixed = bits[bits.any(axis=1)] + _salts(bits.shape[1])
    for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):  # SplitMix64's multipliers.
        mixed = (mixed ^ (mixed >> 31)) * np.uint64(factor)
    # The high bits choose the frames, so only the low bits are still uniform among those chosen.
    smallest = np.unique((mixed ^ (mixed >> 31)).sum(axis=1))[:SIZE].astype(np.uint32)
    return np.pad(smallest, (0, SIZE - len(smallest)))


def same_walks(these: np.ndarray, those: np.ndarray) -> np.ndarray:
    """Sketches [N, SIZE] and [M, SIZE] -> the rows [pairs, 2] of the walks that share their content."""
    order = np.argsort(those, axis=None, kind="stable")
    entries, (rows, columns) = those.ravel()[order], np.nonzero(these)
    first, last = (entries.searchsorted(these[rows, columns], side) for side in ("left", "right"))
    hits = [
        rows[found] * len(those) + order[first[found] + offset] // SIZE
        for offset in range(MOST_OWNERS)
        for found in [first + offset < last]
    ]
    codes, shared = np.unique(np.concatenate(hits), return_counts=True)
    pairs = np.stack(np.divmod(codes, max(len(those), 1)), axis=1)
    longer = np.maximum(
        np.count_nonzero(these[pairs[:, 0]], axis=1), np.count_nonzero(those[pairs[:, 1]], axis=1)
    )
    return pairs[shared >= np.minimum(EVIDENCE, longer)]


@functools.cache
def _salts(count: int) -> np.ndarray:
    """Model files store sketches, so these must not depend on a library's random generator."""
    return np.frombuffer(hashlib.shake_128(b"gaitjax").digest(8 * count), "<u8")
