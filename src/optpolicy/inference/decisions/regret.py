"""A bound on how much any rule of the class loses to the best one, for all rules at once."""

from functools import cached_property

import numpy as np

from optpolicy.common.arrays import BoolArray, FloatArray, IntArray
from optpolicy.inference.evidence.paired import PairedTest, Standings
from optpolicy.inference.evidence.student import tail_rank

_QUANTILES_AT_ONCE = 256  # enough that the first batch nearly always holds the maximum
_MOST_ROUNDS = 40  # each passes over the class; a few are usual


class Regret:
    """R(π) = max over rivals π′ of φ̂_π′ − φ̂_π + min(d_π′, z · s(π′, π)).

    d_π′ is the 1 − α/2 quantile of max e − e_π′, and z is Bonferroni's value for α/2. A rival is a
    rule that trails the fitted one by at most its d.
    """

    def __init__(self, standings: Standings, alpha: float) -> None:
        test = PairedTest.of(standings, alpha / 2)
        self._test, self._level, count = test, alpha / 2, len(test.values)
        self._z = test.student.pointwise(self._level / count)
        self._rank = tail_rank(self._level, test.draws.count)

    def of(self, policy: int) -> float:
        """Return R for one rule, in the primary outcome's units."""
        return self._worst(policy)[0] * self._test.unit

    def least_within(self, tolerance: float, harms: FloatArray, among: BoolArray) -> int | None:
        """Return the rule of least harm whose R is at most `tolerance`, if there is one.

        The rival that rules out one rule mostly rules out many. Should that take too many rounds,
        the fitted rule, or the best of those that are left, is tried last.
        """
        test, limit = self._test, tolerance / self._test.unit
        left = np.flatnonzero(among & (-test.values <= limit))
        for rounds in range(_MOST_ROUNDS + 1):
            if not len(left):
                break
            order = harms[left] if rounds < _MOST_ROUNDS else -test.values[left]
            policy = int(left[order.argmin()])
            bound, rival = self._worst(policy)
            if bound <= limit:
                return policy
            margins = np.minimum(self._quantiles(np.array([rival])), self._paired(rival, left))
            left = left[
                (test.values[rival] - test.values[left] + margins <= limit) & (left != policy)
            ]
        return None

    @cached_property
    def _rivals(self) -> IntArray:
        return np.flatnonzero(self._test.within_reach(-self._test.values, self._level))

    def _paired(self, policy: int, others: IntArray) -> FloatArray:
        return self._z * self._test.errors(policy, others) * (others != policy)

    def _quantiles(self, rivals: IntArray) -> FloatArray:
        """Return d, which is infinite if the draws are too few for its level."""
        test = self._test
        if not self._rank:
            return np.full(len(rivals), np.inf)
        behind = np.partition(test.top - test.draws.rows(rivals), -self._rank)[:, -self._rank]
        return behind * test.stretch(self._level)

    def _worst(self, policy: int) -> tuple[float, int]:
        """Return R in the draws' units, and the rival that sets it. Few quantiles are needed."""
        test, rivals, worst = self._test, self._rivals, (0.0, policy)
        gaps = test.values[rivals] - test.values[policy]
        paired = gaps + self._paired(policy, rivals)
        left = np.flatnonzero(paired > 0)
        while len(left):
            order = np.argpartition(-gaps[left], min(_QUANTILES_AT_ONCE, len(left) - 1))
            some, left = np.split(left[order], [_QUANTILES_AT_ONCE])
            bounds = np.minimum(paired[some], gaps[some] + self._quantiles(rivals[some]))
            worst = max(worst, (float(bounds.max()), int(rivals[some[bounds.argmax()]])))
            left = np.sort(left[paired[left] > worst[0]])
            left = left[test.within_reach(worst[0] - gaps[left], self._level, rivals[left])]
        return worst
