"""The lift of one arm over another, day by day, and a test of whether it has changed."""

import math
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Self

import numpy as np

from optpolicy.bandits.betting.sequences import log_mixture, lower_limit
from optpolicy.bandits.resumable import DAY, Units
from optpolicy.bandits.stopping.tally import merged
from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.live.monitoring.bets import BETS, bets
from optpolicy.live.monitoring.wealth import DOWN, UP, adjusted_wealth

_MOST_PERIODS = 16  # as many as a table can show at a glance
_SEARCH_STEPS = 60  # each cuts a third off the range of lifts, which ends under 1e-10


@dataclass(frozen=True, eq=False)
class Stretch:
    """The log wealth [..., 2, bets] on a lift over some days, and its Σλ [..., bets]."""

    logs: FloatArray
    bet_sums: FloatArray

    @property
    def estimate(self) -> FloatArray:
        """The lift that the least, near-linear bet implies."""
        return (self.logs[..., UP, -1] - self.logs[..., DOWN, -1]) / (2 * self.bet_sums[..., -1])

    def against(self, lift: FloatArray, side: int) -> FloatArray:
        """Return the log e-value for a lift above this one, or on the side DOWN below it."""
        moved = (1 if side == UP else -1) * lift[..., None] * self.bet_sums
        return log_mixture(self.logs[..., side, :] - moved)


@dataclass(frozen=True)
class Turn:
    """The lift over the arm `over` was about `before` until a `day`, and `after` from then."""

    over: int
    day: date
    before: float
    after: float


@dataclass(frozen=True, eq=False)
class Days:
    """By UTC day since 1970: the units, Σλ, and the reward's log wealth [days, 2, bets, arms].

    The wealth is adjusted, so it serves only for the difference between two arms.
    """

    days: IntArray
    units: FloatArray
    bet_sums: FloatArray
    totals: FloatArray

    @classmethod
    def empty(cls, arms: int) -> Self:
        """Return the record of no units."""
        return cls(np.zeros(0, int), np.zeros(0), np.zeros((0, BETS)), np.zeros((0, 2, BETS, arms)))

    def plus(self, units: Units, times: FloatArray, centre: float) -> "Days":
        """Add units that were assigned at these times, given a centre chosen without them."""
        days, sizes = (times // DAY).astype(int), bets(self.totals.shape[-1], units.floor)
        rows, totals = adjusted_wealth(units, days[:, None], centre, sizes)
        tally = merged(np.vstack([self.days[:, None], rows]), np.vstack([self.totals, totals]))
        every, places = np.unique(np.append(self.days, days), return_inverse=True)
        counts = np.bincount(places[len(self.days) :], minlength=len(every)).astype(float)
        bet_sums, earlier = np.outer(counts, sizes), places[: len(self.days)]
        bet_sums[earlier] += self.bet_sums
        counts[earlier] += self.units
        return Days(every, counts, bet_sums, tally.totals)

    @property
    def leader(self) -> int:
        """The arm with the highest estimated reward."""
        return int(self.totals[:, UP, -1].sum(axis=0).argmax())

    def periods(self, alpha: float) -> list[tuple[date, int, FloatArray]]:
        """Return each period's first day, its units, and the leader's lift over each arm.

        A lift is an estimate and two limits, which allow for the leader's having been chosen.
        Periods are days or, if those are too many, so many whole weeks.
        """
        ages, lifts, rows = self.days - self.days[0], self._lifts(), []
        length = 1 if ages[-1] < _MOST_PERIODS else 7 * (ages[-1] // (7 * _MOST_PERIODS) + 1)
        level = math.log(2 * lifts.shape[1] / alpha)
        for period in np.unique(ages // length):
            own = ages // length == period
            stretch = Stretch(lifts[own].sum(axis=0), self.bet_sums[own].sum(axis=0))
            limits = (lower_limit(stretch.logs, stretch.bet_sums, level) * [1, -1]).clip(-1, 1)
            values = np.column_stack([stretch.estimate.clip(*limits.T), limits])
            rows.append((_date(self.days[0] + period * length), int(self.units[own].sum()), values))
        return rows

    def turn(self, alpha: float) -> Turn | None:
        """Return the clearest change in the leader's lift over an arm, if any is shown.

        While all lifts stay the same, one is ever returned with chance at most `alpha`. That is
        shared among the ordered pairs of arms, and the k-th midnight has 1/(k(k + 1)) of a pair's.
        """
        if len(self.days) < 2:
            return None
        lifts, sums = self._lifts().cumsum(axis=0), self.bet_sums.cumsum(axis=0)[:, None]
        before = Stretch(lifts[:-1], sums[:-1])
        after = Stretch(lifts[-1] - lifts[:-1], sums[-1] - sums[:-1])
        arms, midnights = lifts.shape[1], self.days[:-1, None] - self.days[0] + 1
        excess = np.maximum(_fall(before, after), _fall(after, before))
        excess -= np.log(arms * (arms - 1) * midnights * (midnights + 1) / alpha)
        excess[:, self.leader] = -np.inf
        day, over = at = np.unravel_index(excess.argmax(), excess.shape)
        if excess[at] < 0:
            return None
        first = _date(self.days[day + 1])
        return Turn(int(over), first, float(before.estimate[at]), float(after.estimate[at]))

    def _lifts(self) -> FloatArray:
        """Return the log wealth [days, arms, 2, bets] on the leader's lift over each arm."""
        return np.moveaxis(self.totals[..., [self.leader]] + self.totals[:, ::-1], -1, 1)


def _fall(high: Stretch, low: Stretch) -> FloatArray:
    """Return the log e-value for a lift that is higher in one stretch than in the other.

    It is the least over all common lifts. That is a convex problem, for ternary search.
    """
    ends = np.multiply.outer([-1.0, 1.0], np.ones(high.logs.shape[:-2]))
    for _ in range(_SEARCH_STEPS):
        thirds = (2 * ends + ends[::-1]) / 3
        values = high.against(thirds, UP) + low.against(thirds, DOWN)
        ends = np.where(values[0] < values[1], [ends[0], thirds[1]], [thirds[0], ends[1]])
    return np.asarray(values.min(axis=0))


def _date(day: int) -> date:
    return date(1970, 1, 1) + timedelta(int(day))
