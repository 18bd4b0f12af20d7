"""One outcome's residuals and weights, and what they say of how far each arm can be trusted."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtri

from optpolicy.common.arrays import BoolArray, FloatArray, IntArray
from optpolicy.inference.scores.outcomes.base import UNBOUNDED

CLUSTER_TAIL = 0.125  # of a cluster: normal totals pass its quantile in one arm of eight
SIMILAR = 0.8  # of the largest arm's residuals: arms that are alike differ this much by chance
MOST_SCALED = 3.0  # an arm that is smaller still is of another kind, such as mostly zeros


@dataclass(frozen=True, eq=False)
class Support:
    """What the estimates of one outcome rest on. Arrays have an entry for each arm.

    `steps` is how far an estimate moves if one more row's outcome does by 1, and `units` counts the
    effective rows or clusters. `sizes` are the mean sizes of the residuals, over the largest.
    `tails` says how much further than a normal law the residuals reach, downwards and upwards, and
    `cluster_tails` the same of clusters' totals. `variances` [rows, arms], where overlap is poor,
    are those that the rows' scores have in expectation.
    """

    steps: FloatArray
    units: FloatArray
    sizes: FloatArray
    tails: FloatArray
    cluster_tails: FloatArray
    rows_per_unit: float
    variances: FloatArray | None


@dataclass(frozen=True, eq=False)
class Residuals:
    """Each row's arm, its y − m, and its `leverage`: how far its score moves if y moves by 1.

    Both are 0 where y was not seen. `exposure` [rows, arms], where overlap is poor, is the expected
    square of the leverage. `extremes` are the ends of the outcome's `span`, or else of the values
    seen. A `binary` outcome takes no others. `crowding`, where the arms' probabilities are
    estimated, is each arm's ratio of columns adjusted for to rows.
    """

    arms: IntArray
    values: FloatArray
    leverage: FloatArray
    extremes: tuple[float, float]
    span: tuple[float, float] = UNBOUNDED
    binary: bool = False
    exposure: FloatArray | None = None
    crowding: FloatArray | None = None

    def take(self, rows: IntArray | BoolArray) -> Self:
        """Return some rows."""
        exposure = None if self.exposure is None else self.exposure[rows]
        own = {name: getattr(self, name)[rows] for name in ("arms", "values", "leverage")}
        return replace(self, exposure=exposure, **own)

    def __neg__(self) -> Self:
        extremes, span = ((0 - high, 0 - low) for low, high in (self.extremes, self.span))
        return replace(self, values=-self.values, extremes=extremes, span=span)

    def support(
        self, means: FloatArray, weights: FloatArray | None, clusters: IntArray | None
    ) -> Support:
        """Summarise each arm. `means` are the arms' estimates, and `weights` the rows'."""
        moves = self.leverage if weights is None else self.leverage * weights
        steps, units, sizes, noise = np.zeros((4, len(means)))
        tails, cluster_tails, rows_per_unit = np.zeros((len(means), 2)), np.zeros(2), 1.0
        for arm, mean in enumerate(means):
            rows = np.flatnonzero((self.arms == arm) & (moves > 0))
            if not len(rows):
                steps[arm] = 1
                continue
            own, residuals = moves[rows], self.values[rows]
            steps[arm], units[arm] = own @ own / own.sum() / len(moves), _effective(own)
            sizes[arm] = np.abs(residuals).mean()
            noise[arm] = max(np.mean(residuals**2), np.average(residuals**2, weights=own))
            tails[arm] = self._tails(residuals, mean)
            if clusters is not None:
                inside = np.unique(clusters[rows], return_inverse=True)[1]
                masses, totals = (
                    np.bincount(inside, each).astype(float) for each in (own, own * residuals)
                )
                excess = _cluster_tails(totals, masses) / (steps[arm] * len(moves))
                cluster_tails = np.maximum(cluster_tails, excess)
                rows_per_unit = max(rows_per_unit, units[arm] / _effective(masses))
                units[arm] = _effective(masses)
        variances = None if self.exposure is None else self.exposure * noise
        sizes /= sizes.max() or 1
        pooled = (tails * self._to_largest(sizes)[:, None]).max(axis=0)
        return Support(steps, units, sizes, pooled, cluster_tails, rows_per_unit, variances)

    def _to_largest(self, sizes: FloatArray) -> FloatArray:
        """Return the factors that carry each arm's tail to the scale of the largest arm's."""
        if self.span != UNBOUNDED:
            return np.ones(len(sizes))
        return SIMILAR / sizes.clip(SIMILAR / MOST_SCALED, SIMILAR)

    def _tails(self, residuals: FloatArray, mean: float) -> FloatArray:
        """Return how far the extremes pass those of as many normal values, in quadrature."""
        if self.binary:
            return np.zeros(2)
        ends = residuals if self.span == UNBOUNDED else np.subtract(self.span, mean)
        return _excess(ends, ndtri(1 / (2 * len(residuals))) ** 2 * np.mean(residuals**2))


def _cluster_tails(totals: FloatArray, masses: FloatArray) -> FloatArray:
    """A total's variance may grow with its cluster's mass, or with the square: take the larger."""
    shares = np.maximum(masses / masses.sum(), masses**2 / (masses @ masses))
    return _excess(totals, ndtri(CLUSTER_TAIL / len(totals)) ** 2 * shares * (totals @ totals))


def _excess(values: FloatArray, usual_squares: FloatArray | float) -> FloatArray:
    beyond = np.sign(values) * np.sqrt(np.maximum(values**2 - usual_squares, 0))
    return np.maximum([-beyond.min(), beyond.max()], 0)


def _effective(weights: FloatArray) -> float:
    return float(weights.sum() ** 2 / (weights @ weights))
