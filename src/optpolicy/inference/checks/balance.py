"""Do the weights do their job? If so, the rows that they reweight look like all rows."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from optpolicy.common.arrays import FloatArray
from optpolicy.inference.scores.basis import Basis
from optpolicy.inference.scores.crossfit import CrossFit
from optpolicy.inference.scores.selection import standouts

FALSE_ALARMS = 0.001  # of each check: a warning that cries wolf gets ignored
_MOST_NAMED = 3  # more would not be read
_ROUNDING = 0.02  # two probabilities typed with two decimals


class Balance:
    """Tests of a fit's weights. `columns` names the covariate behind each of its columns.

    Each test errs with a chance of about its `level`. Those of the covariates return the names of
    the terms that fail, or nothing.
    """

    def __init__(self, fit: CrossFit, columns: Sequence[str]) -> None:
        self.fit, self._columns = fit, columns
        self._chosen = fit.arms == np.arange(fit.scores.arms)[:, None]
        self.all_stated = not fit.overlap.estimated and not np.isnan(fit.probabilities).any()

    def of_arms(self, level: float) -> str:
        """If the probabilities are right, 1{A = a}/p − 1 has mean zero whatever the covariates.

        Where all are stated, 1{A = a} − p takes its place, which stays steady if p is near 0 or 1.
        """
        ratios = self._chosen / self.fit.received - 1
        return self._failing(self._surplus if self.all_stated else ratios, level)

    def of_seen(self, outcome: int, level: float) -> str:
        """Likewise for the weights of the rows in which an outcome was seen."""
        return self._failing(self._chosen * (self.fit.completed[outcome].weights - 1), level)

    def miscalibrated(self, level: float) -> bool:
        """Whether, of two arms, who got the second goes with its stated chance otherwise."""
        chance = self.fit.probabilities[:, 1:]
        if self.fit.scores.arms > 2 or np.ptp(chance) <= _ROUNDING:
            return False
        return bool(self._standouts(Basis.of(chance).linear, self._surplus, level))

    def confounded_by_clusters(self, level: float) -> bool:
        """Whether clusters differ in whom they treat, and that goes with their other rows' results.

        Both statistics multiply only different rows of a cluster, so each has mean zero otherwise.
        """
        scores = self.fit.scores
        if scores.clusters is None or np.isnan(self.fit.probabilities).any():
            return False
        if (
            len(np.unique(scores.clusters * scores.arms + self.fit.arms))
            == scores.clusters.max() + 1
        ):
            return False  # each cluster has one arm
        sizes, surplus = scores.totals(np.ones(scores.rows)), self._surplus

        def across_rows(first: FloatArray, second: FloatArray) -> FloatArray:
            own = scores.totals(scores.weighted(first * second))
            return (scores.totals(first) * scores.totals(second) - own) / sizes

        def statistic(terms: FloatArray) -> float:
            return float(terms.sum() / (np.linalg.norm(terms) or 1))

        uneven = sum(across_rows(own, own) for own in surplus)
        if statistic(np.asarray(uneven)) < -ndtri(max(level, FALSE_ALARMS)):
            return False
        found = [statistic(across_rows(e, d)) for e in surplus for d in self._residuals]
        return bool(np.abs(found).max() > -ndtri(level / (2 * len(found))))

    @cached_property
    def _surplus(self) -> FloatArray:
        """1{A = a} − p for each arm. With two arms, one is the other's negative."""
        surplus = self._chosen - self.fit.probabilities.T
        return surplus[1:] if len(surplus) == 2 else surplus

    @cached_property
    def _residuals(self) -> list[FloatArray]:
        """Each outcome's completed values less their predictions, centred in each arm."""
        fit, weights = self.fit, self.fit.scores.weighted(np.ones(len(self.fit.arms)))
        predicted = fit.predictions[np.arange(len(fit.arms)), fit.arms].T
        found = [own.values - mean for own, mean in zip(fit.completed, predicted, strict=True)]
        masses = np.bincount(fit.arms, weights)
        return [own - (np.bincount(fit.arms, own * weights) / masses)[fit.arms] for own in found]

    @cached_property
    def _basis(self) -> Basis:
        return Basis.of(self.fit.covariates)

    def _standouts(
        self, lines: FloatArray, excess: FloatArray, level: float
    ) -> list[tuple[float, int, int]]:
        scores, level = self.fit.scores, level / len(excess)
        found = (standouts(lines, scores.weighted(own), level, scores.clusters) for own in excess)
        return sorted((each for own in found for each in own), reverse=True)

    def _failing(self, excess: FloatArray, level: float) -> str:
        """Name the covariates, squares and products with which a row of `excess` is correlated."""
        names = [repr(self._columns[source]) for source in self._basis.sources]
        terms = [
            " × ".join(dict.fromkeys(names[line - 1] for line in pair if line))
            for _, *pair in self._standouts(self._basis.linear, excess, level)
        ]
        return " and in ".join(list(dict.fromkeys(terms))[:_MOST_NAMED])
