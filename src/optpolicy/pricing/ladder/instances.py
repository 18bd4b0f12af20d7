"""A price test with its true demand, and the customers that it simulates."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, StrictInt, model_validator

from optpolicy.bandits.learner import Batch
from optpolicy.common.arrays import FloatArray
from optpolicy.common.validation import validate
from optpolicy.pricing.ladder.demand import Demand, TabulatedBuyers
from optpolicy.pricing.ladder.learner import Posting
from optpolicy.pricing.ladder.question import Question
from optpolicy.tables.options import Name

_SEARCHED = 20_001  # prices of a range: a smooth peak is then found to about 1e-8 of its profit
_ROUNDING = 1e-9


class PriceTestInstance(Question):
    """A question with its answer: one `demand`, or `demands` by segment.

    Without `shares`, the segments are equally large, and the learner is not told so.
    """

    format_version: StrictInt = 1
    kind: Literal["price_test"]
    demand: Demand | None = None
    demands: dict[Name, Demand] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _demand_everywhere(self) -> Self:
        if set(self.demands) != set(self.segments) or (self.demand is None) != bool(self.segments):
            raise ValueError("give demand or, with segments, demands: one for each, by name")
        ends = self.price_range or self.prices or ()
        for each in (
            each for curve in self._curves for each in curve if isinstance(each, TabulatedBuyers)
        ):
            if each.prices[0] > min(ends) or each.prices[-1] < max(ends):
                raise ValueError(f"demand must give rates from {min(ends):g} to {max(ends):g}")
        if self.rates(self.allowed).max() > 1 + _ROUNDING:
            raise ValueError("the rates of demand add up to more than 1")
        return self

    @property
    def _curves(self) -> list[Demand]:
        return [self.demand] if self.demand else [self.demands[name] for name in self.segments]

    @cached_property
    def sizes(self) -> FloatArray:
        """Each segment's share of the customers."""
        sizes = np.array([self.shares.get(name, 1.0) for name in self.segments] or [1.0])
        return sizes / sizes.sum()

    @cached_property
    def allowed(self) -> FloatArray:
        """Allowed prices, among which is the best of each segment."""
        if self.price_range is None:
            return np.unique(np.array(self.prices, float))
        low, high = self.price_range
        corners = [price for curve in self._curves for each in curve for price in each.corners]
        margins = np.geomspace(low - self.cost, high - self.cost, _SEARCHED)
        prices = np.append((self.cost + margins).clip(low, high), corners)
        if self.spacing:
            multiples = np.floor((prices - (self.ending or 0)) / self.spacing + _ROUNDING)
            prices = np.round((self.ending or 0) + self.spacing * multiples, 9)
        return np.unique(prices[(low <= prices) & (prices <= high)])

    def rates(self, prices: FloatArray) -> FloatArray:
        """Return the chance of a sale [segments, prices]."""
        return np.array([np.sum([each(prices) for each in curve], 0) for curve in self._curves])

    def profits(self, prices: FloatArray) -> FloatArray:
        """Return the mean profit from one customer [segments, prices]."""
        return (prices - self.cost) * self.rates(prices)

    @cached_property
    def best_profit(self) -> float:
        """The mean profit from one customer, with each segment at its best price."""
        return float(self.sizes @ self.profits(self.allowed).max(axis=1))

    @property
    def best_value(self) -> float:
        """The best profit in the units of `gap`."""
        return 1.0

    def gap(self, choice: float | Mapping[str, float], among: FloatArray | None = None) -> float:
        """Return the share of the best profit that a price, or one for each segment, loses.

        The best is that of all allowed prices, or else that of the prices `among`.
        """
        prices = (
            [choice[name] for name in self.segments] if isinstance(choice, Mapping) else [choice]
        )
        own = self.sizes @ self.profits(np.array(prices)).diagonal()
        best = self.best_profit if among is None else self.sizes @ self.profits(among).max(axis=1)
        return max(1 - float(own / best), 0) if best else 0.0

    def sample(
        self, proposal: Posting, size: int, rng: np.random.Generator, level: float = 1.0
    ) -> Batch:
        """Draw the totals of `size` independent customers, with all rates multiplied by `level`."""
        counts = rng.multinomial(rng.multinomial(size, self.sizes), proposal.chances)
        sales = rng.binomial(counts, (level * self.rates(proposal.prices)).clip(0, 1)).astype(float)
        return Batch(proposal, np.arange(len(counts))[:, None], counts, sales, sales)


def parse_price_test(document: Any) -> PriceTestInstance:
    """Return the instance that a JSON document describes."""
    return validate(PriceTestInstance, document, "The instance")
