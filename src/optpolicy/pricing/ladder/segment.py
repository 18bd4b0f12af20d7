"""The test of one group of customers: duels between its prices, steered by a posterior."""

import math
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optpolicy.bandits.betting.duels import LEVEL_RATIO, Bets, Draws, Duels
from optpolicy.bandits.betting.sequences import rate_limits
from optpolicy.bandits.betting.steering import steer
from optpolicy.common.arrays import FloatArray
from optpolicy.pricing.ladder.forecast import DemandPosterior, Sales
from optpolicy.pricing.ladder.rungs import PriceLadder, tolerance

_SALES_BEFORE_BETS = 50  # a forecast from fewer loses more wealth than it wins
_MOST_TOLERANCE = 3.0  # a loss of 95%, beyond which a bound says nothing
_RESERVE = 0.1  # of each rival's cash, half of which is freed with each added price
_EVEN_SHARE = 0.05  # of the customers, to keep the posterior in sight of all prices


class Segment:
    """Its `prices` are the ladder's, and at most as many more that were added between them.

    `choice` is the position of the price to charge, and `loss` bounds what that loses against the
    best rung of the ladder. The segment is `finished` once it has refuted the added prices too.
    """

    def __init__(self, ladder: PriceLadder, epsilon: float, delta: float, *, probing: bool) -> None:
        self.ladder, self._epsilon, self._delta = ladder, epsilon, delta
        self._most_prices = len(ladder.prices) * (2 if probing and not ladder.complete else 1)
        eta = tolerance(ladder.epsilon)
        count = max(math.ceil(math.log(_MOST_TOLERANCE / eta, LEVEL_RATIO)), 1)
        levels = np.append(ladder.epsilon, -np.expm1(-eta * LEVEL_RATIO ** np.arange(1, count)))
        self.duels = Duels(ladder.margins, levels, delta, relative=True)
        self._take(DemandPosterior(Sales.none(ladder.prices), ladder.cost))

    @property
    def seen(self) -> Sales:
        """The customers and the sales at each price."""
        return self.posterior.seen

    @property
    def prices(self) -> FloatArray:
        """All that may be posted, in increasing order."""
        return self.seen.prices

    @property
    def informed(self) -> bool:
        """Whether enough customers have bought for a forecast to be worth a bet."""
        return bool(self.seen.sales.sum() >= _SALES_BEFORE_BETS)

    def chances(self) -> FloatArray:
        """Return each price's probability in the next batch."""
        even, needs = np.full(len(self.prices), 1 / len(self.prices)), self.course.needs
        if self.finished:
            return np.eye(len(even))[self.choice]
        if not self.informed:
            return even
        return (1 - _EVEN_SHARE) * needs / needs.sum() + _EVEN_SHARE * even

    def bets(self) -> Bets | None:
        """Return the bets on the next customers, if there are to be any."""
        return self.course.bets if self.informed and not self.finished else None

    def count(
        self, prices: FloatArray, totals: FloatArray, bets: Bets | None, *, held: bool = False
    ) -> None:
        """Count the chances, customers and sales [3, prices] of a piece, with bets made before it.

        Any price informs the forecast, but only the segment's own have bets. If `held`, no price
        is certified.
        """
        if bets:
            chances, counts, sales = totals @ (prices[:, None] == self.prices)
            added = len(self.prices) - len(self.ladder.prices)
            reserve = _RESERVE / 2**added * (len(self.prices) < self._most_prices)
            self.duels.observe(Draws(chances, counts, sales, sales), bets, reserve, held=held)
        self._take(self.posterior.given(prices, *totals[1:]))

    def probes(self) -> list[float]:
        """Return a price in each gap that may hide a peak, once half of the customers are in."""
        ticks, room = self.ladder.ticks, self._most_prices - len(self.prices)
        if not (ticks and room and self.course.needs.sum() < self.seen.counts.sum()):
            return []
        eta, prices = tolerance(self.ladder.epsilon), self.prices.tolist()
        wide = np.diff(np.log(self.duels.scales)) > eta
        gaps = np.flatnonzero(wide & (self.posterior.hidden_gains() > eta))
        found = (ticks.roundest(prices[gap], prices[gap + 1], self.ladder.cost) for gap in gaps)
        return list(filter(None, found))[:room]

    def add(self, price: float) -> None:
        """Take one more price, as a candidate and as a rival."""
        place = int(np.searchsorted(self.prices, price))
        self.duels.insert(place, price - self.ladder.cost)
        self._take(DemandPosterior(self.seen.with_price(place, price), self.ladder.cost))

    def limits(self) -> FloatArray:
        """Return limits [2, prices] on the mean purchase rate of those who got each price."""
        return rate_limits(self.seen.counts, self.seen.sales, self._delta / self._most_prices)

    def state(self) -> dict[str, NDArray[Any]]:
        """Return all that has been learnt, by name."""
        return vars(self.seen) | self.duels.state()

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        """Go on from a `state`."""
        self.duels.restore(state)
        seen = Sales(*(state[each.name] for each in fields(Sales)))
        self._take(DemandPosterior(seen, self.ladder.cost))

    def _take(self, posterior: DemandPosterior) -> None:
        """Derive all else. Of certified prices, the one tried most stays once everyone gets it."""
        self.posterior, duels = posterior, self.duels
        self.forecast = posterior.forecast()
        self.course = steer(duels, self.forecast)
        certified = ~duels.accounts.open.any(axis=1)
        self.finished = bool(certified.any())
        if self.finished:
            self.choice = int(np.where(certified, self.seen.counts, -1).argmax())
            self.loss = self.ladder.epsilon
            return
        unfinished = np.append(duels.levels[duels.levels > self._epsilon], 1)[0]
        losses = duels.losses(np.searchsorted(self.prices, self.ladder.prices)).clip(unfinished)
        self.choice = int(np.lexsort([-duels.scales * self.forecast.means, losses])[0])
        self.loss = float(losses[self.choice])
