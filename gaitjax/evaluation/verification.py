"""Verification: how well a threshold on the distance tells a pair of one person from a pair of two."""

import numpy as np

FALSE_ACCEPT_PERCENTS = (1, 0.1)
LEAST_PAIRS = 10  # Of one person, and of the false accepts that a rate allows. Fewer give only noise.
DROPPED_BITS = 8  # A bin holds the float32 values that differ only in these, so it is 0.003% wide.


class Pairs:
    """Counts pairs by their distance, so that memory does not grow with their number."""

    def __init__(self) -> None:
        self._first_bin = 0
        self._counts = np.zeros((2, 0), np.int64)  # Of all pairs, and of the pairs of one person.

    def add(self, distances: np.ndarray, genuine: np.ndarray, ignored: np.ndarray) -> None:
        """float32 distances of any shape; those among them of one person; and those that do not count."""
        for row, sign, values in ((0, 1, distances), (1, 1, genuine), (0, -1, ignored)):
            if values.size:
                # The bits of a float that is not negative are in the same order as its value.
                bins = np.right_shift(values.view(np.int32).ravel(), DROPPED_BITS, dtype=np.intp)
                lowest = int(bins.min())
                counts = np.bincount(np.subtract(bins, lowest, out=bins))
                self._window(lowest, len(counts))[row] += sign * counts

    def figures(self) -> dict[str, float]:
        """Rates in percent. A pair is accepted if its distance is at most the threshold."""
        bins = np.flatnonzero(self._counts[0])
        accepted, true = np.pad(self._counts[:, bins].cumsum(axis=1), [(0, 0), (1, 0)])
        false = accepted - true
        if min(true[-1], false[-1]) < LEAST_PAIRS:
            return {}
        true_rate, false_rate = true / true[-1], false / false[-1]
        figures = {"eer": 100 * float(np.interp(1, false_rate + true_rate, false_rate))}
        for percent in FALSE_ACCEPT_PERCENTS:
            if percent / 100 * false[-1] >= LEAST_PAIRS:
                count = false_rate.searchsorted(percent / 100, side="right") - 1
                first_refused = np.int32((self._first_bin + bins[count]) << DROPPED_BITS).view(np.float32)
                figures[f"tar_at_far_{percent}"] = 100 * float(true_rate[count])
                figures[f"distance_at_far_{percent}"] = float(np.nextafter(first_refused, np.float32(-1)))
        return figures

    def _window(self, first: int, length: int) -> np.ndarray:
        if not self._counts.size:
            self._first_bin = first
        before, after = self._first_bin - first, first + length - self._first_bin - self._counts.shape[1]
        if max(before, after) > 0:
            self._counts = np.pad(self._counts, [(0, 0), (max(before, 0), max(after, 0))])
            self._first_bin = min(first, self._first_bin)
        return self._counts[:, first - self._first_bin :][:, :length]
