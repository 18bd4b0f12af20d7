"""A posterior over demand curves. It steers the prices and the bets, and certifies nothing.

log D is a Gaussian process, and each batch has a level of its own, so that a busy week does not
flatter the prices that were posted in it.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from optpolicy.bandits.betting.accounts import with_row_and_column
from optpolicy.bandits.betting.steering import Forecast, within_batch
from optpolicy.common.arrays import FloatArray

_LENGTH = 3.0  # in log margin: a curve keeps its bend over margins within a factor of twenty
_TREND_SD = 5.0  # in log D: purchase rates of 0.01% are two deviations out
_BEND_SD = 2.0  # half of it follows kinks and second peaks less well
_ROUGH_SD = 0.03  # a price may stray a little from the smooth curve, as at a round number
_LEVEL_SD = 0.3  # of a batch's level
_NEWTON_STEPS, _LONGEST_STEP, _SETTLED = 30, 1.0, 0.03  # the last two in log D
_LEAST_REFUSALS = 0.05  # where nearly all buy, a customer still leaves this much variance
_LEAST_RATE, _MOST_RATE = 1e-9, 0.999


@dataclass(frozen=True, eq=False)
class Sales:
    """The `counts` of customers and the `sales` at each price, and what they say of log D.

    The log likelihood is taken as score·θ − θ·precision·θ/2: Laplace's approximation, made for
    each batch as it comes.
    """

    prices: FloatArray
    counts: FloatArray
    sales: FloatArray
    score: FloatArray
    precision: FloatArray

    @classmethod
    def none(cls, prices: FloatArray) -> Self:
        """Return the record of no customers."""
        counts, sales, score = np.zeros((3, len(prices)))
        return cls(prices, counts, sales, score, np.zeros((len(prices), len(prices))))

    def with_price(self, place: int, price: float) -> "Sales":
        """Return the record with an untried price before `place`."""
        counts, sales, score = np.insert([self.counts, self.sales, self.score], place, 0, axis=1)
        precision = with_row_and_column(self.precision, place)
        return Sales(np.insert(self.prices, place, price), counts, sales, score, precision)


class DemandPosterior:
    """The mean, `logs`, and the `covariance` of log D at the prices."""

    def __init__(self, seen: Sales, cost: float) -> None:
        self.seen, self._cost, prior = seen, cost, _prior(seen.prices - cost)
        self.covariance = np.linalg.solve(np.eye(len(prior)) + prior @ seen.precision, prior)
        self.logs = self.covariance @ seen.score

    def forecast(self) -> Forecast:
        """Return the purchase rates, at the mean level of the batches so far."""
        seen, rates = self.seen, np.exp(self.logs)
        rates *= (seen.sales.sum() + 0.5) / (seen.counts @ rates + 0.5)
        rates = rates.clip(_LEAST_RATE, _MOST_RATE)
        return Forecast(rates, self.covariance * np.outer(rates, rates), np.ones(len(rates)))

    def given(self, prices: FloatArray, counts: FloatArray, sales: FloatArray) -> "DemandPosterior":
        """Return the posterior after a batch at any prices. log D is straight between its own."""
        seen = self.seen
        blend = np.array([np.interp(prices, seen.prices, each) for each in np.eye(len(self.logs))])
        score, precision = self._laplace(blend.T, counts, sales)
        own = prices[:, None] == seen.prices
        totals = seen.counts + counts @ own, seen.sales + sales @ own, seen.score + score
        return DemandPosterior(Sales(seen.prices, *totals, seen.precision + precision), self._cost)

    def _laplace(
        self, blend: FloatArray, counts: FloatArray, sales: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return the score and the precision of a batch whose log rates are `blend` @ log D."""
        seen, logs, level = self.seen, self.logs, 0.0
        if not seen.sales.any():  # the prior's mean is too far off to start Newton's steps from
            logs = np.full(len(logs), np.log((sales.sum() + 0.5) / (counts.sum() + 1)))
        rates = (blend @ seen.sales + sales) / (blend @ seen.counts + counts + 1)
        refusals, identity = np.maximum(1 - rates, _LEAST_REFUSALS), np.eye(len(logs))
        for _ in range(_NEWTON_STEPS):
            fitted = blend @ logs + level
            weights = counts * np.exp(fitted) / refusals
            pulls = weights * (fitted - 1) + sales / refusals
            total = weights.sum() + _LEVEL_SD**-2
            precision = blend.T @ within_batch(weights, _LEVEL_SD**-2) @ blend
            score = blend.T @ (pulls - weights * pulls.sum() / total)
            mode = np.linalg.solve(
                identity + self.covariance @ precision, self.logs + self.covariance @ score
            )
            step, shift = mode - logs, (pulls.sum() - weights @ blend @ mode) / total - level
            length = np.abs(blend @ step + shift)[counts > 0].max(initial=_SETTLED)
            share = min(_LONGEST_STEP / length, 1)
            logs, level = logs + share * step, level + share * shift
            if length == _SETTLED:
                break
        return score, precision

    def hidden_gains(self) -> FloatArray:
        """Return the log profit that each gap may hide, over that of the best price.

        Demand may keep the slope of the gap below up to a cliff just under the next price. The
        gain counts less half its deviation, so that noise adds few prices.
        """
        margins, rungs = self.seen.prices - self._cost, np.eye(len(self.logs))
        widths, best = np.diff(margins), (np.log(margins) + self.logs).argmax()
        carried = np.zeros((len(widths), len(margins)))
        carried[1:] = np.diff(rungs, axis=0)[:-1] * (widths[1:] / widths[:-1])[:, None]
        carried *= (carried @ self.logs < 0)[:, None]
        contrasts = rungs[:-1] + carried - rungs[best]
        deviations = np.sqrt(np.abs(((contrasts @ self.covariance) * contrasts).sum(axis=1)))
        return contrasts @ self.logs + np.log(margins[1:] / margins[best]) - deviations / 2


def _prior(margins: FloatArray) -> FloatArray:
    """Return the covariance of a line in the price, a Matérn 3/2 process and some roughness."""
    line = (2 * margins - margins[0] - margins[-1]) / (margins[-1] - margins[0])
    distance = np.sqrt(3) * np.abs(np.log(margins[:, None] / margins)) / _LENGTH
    bends = _BEND_SD**2 * (1 + distance) * np.exp(-distance)
    return _TREND_SD**2 * (1 + np.outer(line, line)) + bends + _ROUGH_SD**2 * np.eye(len(line))
