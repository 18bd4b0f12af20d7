"""Critical values that allow for few independent units, and the interval for one fixed policy."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.common.errors import InputError
from optpolicy.inference.results import Estimate, Interval


@dataclass(frozen=True)
class Student:
    """Moves between the normal scale of the bootstrap and Student's t, at equal tail chances.

    `inflation` is the factor on standard errors that makes up for estimating the mean.
    """

    degrees: float
    inflation: float

    @classmethod
    def of(cls, rows: int, clusters: IntArray | None) -> "Student":
        """Count clusters of unequal sizes n_g as (Σ n_g)² / Σ n_g² equal ones."""
        sizes = np.ones(rows) if clusters is None else np.bincount(clusters).astype(float)
        if np.count_nonzero(sizes) < 2:
            unit = "rows" if clusters is None else "clusters"
            raise InputError(f"An interval needs at least two {unit}.")
        units = float(rows**2 / (sizes @ sizes))
        return cls(max(units - 1, 1.0), (units / (units - 1)) ** 0.5)

    def pointwise(self, level: float) -> float:
        """Return the value that one standardised error exceeds with chance `level`."""
        return float(-stdtrit(self.degrees, level))

    def widen(self, normal: float) -> float:
        """Return the critical value that stands for a normal one."""
        return self.pointwise(ndtr(-normal))

    def narrow(self, statistics: FloatArray) -> FloatArray:
        """Return the normal values that stand for observed statistics."""
        return -ndtri(stdtr(self.degrees, -statistics))

    def supremum(self, copies: NDArray[np.floating], level: float, terms: int) -> float:
        """Return the critical value of a maximum of `terms` standardised errors.

        The bootstrap's quantile is held between the pointwise and the Bonferroni values, where
        the true one lies.
        """
        rank = tail_rank(level, len(copies))
        quantile = float(np.partition(copies, -rank)[-rank]) if rank else np.inf
        return self.widen(float(np.clip(quantile, -ndtri(level), -ndtri(level / terms))))


def tail_rank(level: float, draws: int) -> int:
    """Return the largest k such that a new draw beats the k-th largest with chance ≤ `level`."""
    return int(level * (draws + 1))


def around(value: float, error: float, multiplier: float) -> Estimate:
    """Return the estimate with an interval of so many standard errors on each side."""
    value, margin = float(value), float(multiplier * error)
    return Estimate(value, float(error), Interval(value - margin, value + margin))


def skew_allowance(multiplier: float, skewness: float) -> float:
    """Return how many more standard errors an upper limit needs if the mean is skewed upwards.

    This is the first Cornish–Fisher term for a studentised mean. It never draws a limit in.
    """
    return max(skewness, 0.0) * (2 * multiplier**2 + 1) / 6


def deviations(row_scores: FloatArray, clusters: IntArray | None) -> FloatArray:
    """Return each independent unit's total deviation from the mean."""
    centred = row_scores - row_scores.mean()
    return centred if clusters is None else np.bincount(clusters, centred).astype(float)


def wald(row_scores: FloatArray, clusters: IntArray | None, alpha: float) -> Estimate:
    """Return the 1 − α interval for the mean of one score per row. Clusters are codes from 0."""
    student, rows = Student.of(len(row_scores), clusters), len(row_scores)
    error = student.inflation * float(np.linalg.norm(deviations(row_scores, clusters))) / rows
    return around(row_scores.mean(), error, student.pointwise(alpha / 2))
