"""The effects in subgroups that were fixed in advance, with one band over all of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from optpolicy.common.arrays import BoolArray, FloatArray, IntArray
from optpolicy.inference.evidence.allowances import SIZE_POWER, Allowances, difference_moves
from optpolicy.inference.evidence.estimates import Estimates
from optpolicy.inference.evidence.student import Student
from optpolicy.inference.heterogeneity.sums import Gains, GroupSums, Partition, ratio
from optpolicy.inference.scores.base import Scores

LEAST_UNITS = 4  # effective rows or clusters of an arm in a group; fewer give no useful interval
_ROUNDING = 1e-9  # of the scores' size: a smaller error is no error
_LARGEST_NORMAL, _HALVINGS = 37.0, 40  # the tail beyond is under 1e-299


@dataclass(frozen=True, eq=False)
class Subgroups:
    """For some `groups` and `arms`: the `effects`, and their `differences` from all other rows'.

    Effects are on the primary outcome, against one arm. The two bands are over `statements`
    effects and over `comparisons` differences.
    """

    groups: IntArray
    arms: IntArray
    effects: Estimates
    differences: Estimates
    statements: int
    comparisons: int

    @classmethod
    def of(
        cls, scores: Scores, partitions: Sequence[Partition], against: int, chosen: bool = False
    ) -> Self:
        """Estimate all that has enough rows. If `against` was `chosen`, pay for all pairs of arms.

        Groups are numbered through all the partitions.
        """
        gains = _gains(scores, against)
        sums = gains.sums(partitions)
        units = ratio(sums.leverage**2, sums.leverage_squares)
        enough = np.minimum(*units) > LEAST_UNITS - 1e-6
        shown = enough & enough[:, [against]] & (np.arange(scores.arms) != against)
        sides = [_Side.of(gains, GroupSums(*(each[k] for each in sums)), shown) for k in (0, 1)]
        count = enough.sum(axis=1)
        pairs = count * (count - 1) // 2 if chosen else shown.sum(axis=1)
        # Of two groups, each differs from the other by the same amount.
        sizes = np.array([each.size for each in partitions])
        halves = np.repeat(np.where(sizes == 2, 0.5, 1), sizes)
        shared = ratio(sums.shared[0], sums.mass[0] * sums.mass[1])[shown]
        both = sides[0].estimates(), sides[0].less(sides[1], shared).estimates()
        groups, arms = np.nonzero(shown)
        return cls(groups, arms, *both, int(pairs.sum()), int(np.ceil(pairs @ halves)))

    def effect_limits(self, alpha: float) -> FloatArray:
        """Return [2, estimates]: limits that hold for all the effects at once."""
        return _limits(self.effects, sidak(alpha, self.statements))

    def difference_limits(self, alpha: float) -> FloatArray:
        """Return the same for the differences."""
        return _limits(self.differences, sidak(alpha, self.comparisons))

    def p_value(self) -> float | None:
        """Return the least α at which some difference is shown, if there is any to test."""
        if not len(self.groups):
            return None
        leading, low, high = self.differences, 0.0, _LARGEST_NORMAL
        for _ in range(_HALVINGS):
            lower, upper = _limits(leading, middle := (low + high) / 2)
            if (shown := (lower > 0) | (upper < 0)).any():
                leading, low = _among(leading, shown), middle
            else:
                high = middle
        return float(-np.expm1(self.comparisons * np.log1p(-2 * ndtr(-low)))) if low else 1.0


def sidak(alpha: float, count: int) -> float:
    """Return the z within which so many normal errors all lie, however they are correlated."""
    return float(-ndtri(-np.expm1(np.log1p(-alpha) / max(count, 1)) / 2))


@dataclass(frozen=True, eq=False)
class _Side:
    """The effects on one side of some splits, and what their limits allow for.

    `inflation` makes up for estimating each mean, and `crowding` for estimating the probabilities.
    """

    means: FloatArray
    variances: FloatArray
    inflation: FloatArray
    cubes: FloatArray
    expected: FloatArray
    crowding: FloatArray
    fall: FloatArray
    rise: FloatArray
    degrees: FloatArray
    reach: float

    @classmethod
    def of(cls, gains: Gains, sums: GroupSums, shown: BoolArray) -> Self:
        scores, (groups, arms) = gains.scores, np.nonzero(shown)
        own, support, mass = scores.residuals[0], scores.supports[0], sums.mass[shown]
        both = np.array([arms, np.full(len(arms), gains.against)])
        leverage, squares = sums.leverage[groups, both], sums.leverage_squares[groups, both]
        cells, units = leverage**2 / squares, np.maximum(mass**2 / sums.mass_squares[shown], 2)
        welch = (1 / cells).sum(axis=0) ** 2 / (1 / (cells**2 * (cells - 1))).sum(axis=0)
        means, steps = gains.overall[arms] + sums.total[shown] / mass, support.steps[both]
        steps = np.stack([steps, steps * support.sizes[both] ** SIZE_POWER], 1) * scores.rows / mass
        fall, rise = difference_moves(own, support, means, *steps)
        return cls(
            means,
            sums.squares[shown] / mass**2,
            units / (units - 1),
            sums.cubes[shown] / mass**3,
            sums.expected[shown] / mass**2,
            np.zeros(len(arms)) if own.crowding is None else own.crowding[both].max(axis=0),
            fall,
            rise,
            np.minimum(welch, units - 1).clip(max=Student.of(scores).degrees),
            float(np.ptp(own.span)),
        )

    def less(self, other: Self, covariances: FloatArray) -> Self:
        return replace(
            self,
            means=self.means - other.means,
            variances=(self.variances + other.variances - 2 * covariances).clip(0),
            inflation=np.maximum(self.inflation, other.inflation),
            cubes=self.cubes - other.cubes,
            expected=self.expected + other.expected,
            fall=np.maximum(self.fall, other.rise),
            rise=np.maximum(self.rise, other.fall),
            degrees=np.minimum(self.degrees, other.degrees),
            reach=2 * self.reach,
        )

    def estimates(self) -> Estimates:
        variances = np.maximum(self.variances * self.inflation, self.expected)
        errors, each = np.sqrt(variances * (1 + self.crowding)), np.arange(len(variances))
        skewness = ratio(self.cubes, variances**1.5).clip(-1, 1)
        allowances = Allowances(self.rise, self.fall, errors, each, self.degrees, np.inf)
        return Estimates(self.means, errors, skewness, allowances, (-self.reach, self.reach))


def _gains(scores: Scores, against: int) -> Gains:
    """A group that happens to hold no event shows almost no variance, so expect the trial's."""
    rewards, own = scores.rewards(0, against), scores.residuals[0]
    least = (_ROUNDING * np.abs(scores.rewards(0)).max()) ** 2 * scores.rows
    if (variances := scores.supports[0].variances) is not None:
        variances = np.maximum(variances + variances[:, [against]], least)
    else:
        noise = np.bincount(own.arms, scores.weighted(own.leverage * own.values) ** 2)
        seen = [np.sum(scores.deviations(column) ** 2) for column in rewards.T]
        squares = np.sum(scores.weighted(np.ones(scores.rows)) ** 2)
        pooled = np.maximum(np.minimum(noise + noise[against], seen) / squares, least)
        variances = np.broadcast_to(pooled, rewards.shape)
    return Gains(scores, against, scores.weighted(rewards).mean(axis=0), variances)


def _limits(estimates: Estimates, multiplier: float) -> FloatArray:
    return np.array([estimates.lower(multiplier), estimates.upper(multiplier)])


def _among(estimates: Estimates, kept: BoolArray) -> Estimates:
    """Each estimate has degrees of freedom of its own, so drop those of the others too."""
    fewer = estimates[kept]
    if own := fewer.allowances:
        own = replace(own, degrees=own.degrees[own.weakest], weakest=np.arange(kept.sum()))
    return replace(fewer, allowances=own)
