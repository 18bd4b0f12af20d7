"""Demand curves for simulation: the chance of a sale at each price."""

from itertools import pairwise
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator
from scipy.special import expit

from optpolicy.common.arrays import FloatArray
from optpolicy.common.validation import Strict
from optpolicy.pricing.ladder.question import Money

_MAX_POINTS = 10_000


class _Buyers(Strict):
    """A `share` of the customers, who buy at no price above `up_to`."""

    share: float = Field(default=1.0, ge=0, le=1)
    up_to: Money | None = None

    def __call__(self, prices: FloatArray) -> FloatArray:
        rates = self.share * self._rates(prices)
        return rates if self.up_to is None else rates * (prices <= self.up_to)

    def _rates(self, prices: FloatArray) -> FloatArray:
        raise NotImplementedError

    @property
    def corners(self) -> list[float]:
        """The prices at which the curve is not smooth."""
        return [] if self.up_to is None else [self.up_to]


class LogitBuyers(_Buyers):
    """They buy at the price p with probability expit((midpoint − p)/width)."""

    kind: Literal["logit"]
    midpoint: float
    width: float = Field(gt=0)

    def _rates(self, prices: FloatArray) -> FloatArray:
        return expit((self.midpoint - prices) / self.width)


class TabulatedBuyers(_Buyers):
    """They buy at these `rates`. Between the prices, the rate changes by a constant factor."""

    kind: Literal["points"]
    prices: list[Money] = Field(min_length=2, max_length=_MAX_POINTS)
    rates: list[Annotated[float, Field(ge=0, le=1)]]

    @model_validator(mode="after")
    def _paired(self) -> Self:
        if len(self.rates) != len(self.prices):
            raise ValueError("give one rate for each price")
        if any(low >= high for low, high in pairwise(self.prices)):
            raise ValueError("the prices must increase")
        return self

    def _rates(self, prices: FloatArray) -> FloatArray:
        place = np.interp(prices, self.prices, np.arange(len(self.prices)))
        left = np.minimum(place.astype(int), len(self.prices) - 2)
        rates, along = np.array(self.rates), place - left
        return rates[left] ** (1 - along) * rates[left + 1] ** along

    @property
    def corners(self) -> list[float]:
        """The prices at which the curve is not smooth."""
        return [*super().corners, *self.prices]


def _as_list(demand: Any) -> Any:
    return [demand] if isinstance(demand, dict) else demand


Demand = Annotated[
    list[Annotated[LogitBuyers | TabulatedBuyers, Field(discriminator="kind")]],
    BeforeValidator(_as_list),
    Field(min_length=1, max_length=100),
]
"""One kind of buyers, or several whose rates add up."""
