"""Allowances for differences between policies that rest on few rows or few events."""

from dataclasses import dataclass

import numpy as np

from optpolicy.common.arrays import FloatArray
from optpolicy.inference.evidence.catalogue import Catalogue, OutcomeDraws

_LEAST_FLOOR = 1e-8  # keeps the rounding of single-precision draws from being blown up


@dataclass(frozen=True)
class Safeguards:
    """What keeps a difference that is far from normal from deciding a test.

    `floor` is the least variance that a difference is credited with, in the draws' units.
    `skewness` is that of a difference between two arms on a quarter of the rows.
    """

    floor: float
    skewness: float

    @classmethod
    def of(cls, catalogue: Catalogue, scores: FloatArray, draws: OutcomeDraws) -> "Safeguards":
        """Set the floor at two policies that differ on √n of n units, or on 2√m of m events."""
        units, skewness, kurtosis = catalogue.student.degrees + 1, 0.0, 0.0
        columns = np.ascontiguousarray(scores.T)  # far faster to reduce
        for column in columns - columns.mean(axis=0):
            sums = catalogue.scores.deviations(column)
            sums /= np.linalg.norm(sums) or 1
            squares = sums * sums
            skewness = max(skewness, abs(float(squares @ sums)))
            kurtosis = max(kurtosis, float(squares @ squares) - 3 / units)  # excess: about 1/m
        between_arms = 2 * float(draws.rows(slice(scores.shape[1])).var(axis=0, ddof=1).mean())
        floor = between_arms * min(1 / units + 4 * kurtosis, 1) ** 0.5
        # Rare events raise both. The smaller leaves out the sampling noise of the skewness.
        return cls(max(floor, _LEAST_FLOOR), 2 * min(skewness, kurtosis**0.5))
