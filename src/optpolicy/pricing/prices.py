"""The prices that may be posted."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from optpolicy.common.arrays import FloatArray


@dataclass(frozen=True, eq=False)
class Prices:
    """The interval from `low` to `high`, or only the sorted, distinct prices `listed` in it."""

    low: float
    high: float
    listed: FloatArray | None = None

    def around(self, points: FloatArray) -> FloatArray:
        """Return the allowed prices nearest to `points` [..., n] from below and from above."""
        if self.listed is None:
            return points
        above = np.searchsorted(self.listed, points)
        return self.listed.take(np.concatenate([above - 1, above], axis=-1), mode="clip")

    def neighbours(self, price: float) -> FloatArray:
        """Return `price` with the listed prices on either side of it."""
        if self.listed is None:
            return np.array([price])
        position = np.searchsorted(self.listed, price)
        return self.listed.take(position + np.arange(-1, 2), mode="clip")

    def grid(self, size: int, within: tuple[float, float] | None = None) -> FloatArray:
        """Return at most `size` allowed prices, evenly spaced or, in a list, evenly ranked."""
        low, high = within or (self.low, self.high)
        if self.listed is None:
            return np.linspace(low, high, size)
        first = np.searchsorted(self.listed, low)
        count = int(np.searchsorted(self.listed, high, side="right") - first)
        ranks = np.linspace(0, count - 1, min(size, count)).round().astype(int)
        return self.listed[first + ranks]

    def spanning(self, breaks: FloatArray, size: int = 33) -> FloatArray:
        """Return a grid of `size` on each piece, which determines any curve of a lower degree."""
        return np.unique(np.concatenate([self.grid(size, piece) for piece in pairwise(breaks)]))
