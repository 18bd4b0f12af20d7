"""A pricing instance with its true revenue curve, and the document that stores it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, StrictInt, model_validator
from scipy.special import expit, wrightomega

from optpolicy.bandits.instances import FORMAT_VERSION, MAX_MAGNITUDE, Noise, kind_of
from optpolicy.common.arrays import FloatArray
from optpolicy.common.errors import InputError
from optpolicy.common.validation import Strict, validate
from optpolicy.pricing.bases import Number, Polynomial, Spline, independent
from optpolicy.pricing.curves import RevenueCurves
from optpolicy.pricing.prices import Prices

MAX_PRICES = 10_000_000  # about 200 MB of JSON
_NARROWEST = _ROUNDING = 1e-9  # of the highest price, which leaves seven digits to work with

Price = Annotated[float, Field(ge=0, le=MAX_MAGNITUDE, strict=True)]


class Logit(Strict):
    """A customer buys at the price p with probability expit((midpoint − p)/width)."""

    kind: Literal["logit"]
    midpoint: Number
    width: float = Field(ge=1 / MAX_MAGNITUDE, le=MAX_MAGNITUDE, strict=True)

    @property
    def peak(self) -> float:
        """The price at which revenue turns from rising to falling."""
        return float(self.width * (1 + wrightomega(self.midpoint / self.width - 1)))


@dataclass(frozen=True, eq=False)
class PricingInstance:
    """The allowed prices, the basis that learners assume, and the true mean revenue.

    Under Bernoulli noise a customer pays the whole price p, with probability R(p)/p, or nothing.
    """

    prices: Prices
    basis: RevenueCurves
    truth: RevenueCurves | Logit
    noise: Noise

    @property
    def in_model(self) -> bool:
        """Whether the true revenue is linear in the basis, as the guarantee assumes."""
        return isinstance(self.truth, RevenueCurves)

    def revenue(self, prices: FloatArray) -> FloatArray:
        """Return R(p), the mean revenue from one customer, at each price."""
        if isinstance(self.truth, RevenueCurves):
            return self.truth(prices)[..., 0]
        return prices * expit((self.truth.midpoint - prices) / self.truth.width)

    @cached_property
    def best_price(self) -> float:
        """An allowed price with the largest mean revenue."""
        if isinstance(self.truth, RevenueCurves):
            points = self.truth.turning_points()[0]
        else:
            points = np.clip([self.truth.peak], self.prices.low, self.prices.high)
        candidates = np.sort(self.prices.around(points))
        return float(candidates[self.revenue(candidates).argmax()])

    @property
    def best_value(self) -> float:
        """R(p*)."""
        return float(self.revenue(np.array([self.best_price]))[0])

    def gap(self, choice: float) -> float:
        """Return Δ(p) = R(p*) − R(p) at this price."""
        best, own = self.revenue(np.array([self.best_price, choice]))
        return max(float(best - own), 0.0)

    def on_even_prices(self, count: int) -> "PricingInstance":
        """Return the same curve on a list of `count` evenly spaced prices."""
        low, high = self.prices.low, self.prices.high
        return replace(self, prices=Prices(low, high, np.linspace(low, high, count)))


class _PricingDocument(Strict):
    format_version: StrictInt = FORMAT_VERSION
    kind: Literal["pricing"]
    price_range: tuple[Price, Price] | None = None
    prices: Annotated[list[Price], Field(max_length=MAX_PRICES, fail_fast=True)] | None = None
    basis: Polynomial | Spline = Field(discriminator="kind")
    theta: list[Number] | None = None
    demand: Logit | None = None
    noise: Noise

    @model_validator(mode="after")
    def _one_of_each(self) -> "_PricingDocument":
        if (self.price_range is None) == (self.prices is None):
            raise ValueError("give either price_range or prices, and not both")
        if (self.theta is None) == (self.demand is None):
            raise ValueError("give either theta or demand, and not both")
        if self.theta is not None and len(self.theta) != self.basis.dimension:
            raise ValueError(
                f"theta has {len(self.theta)} entries, but the basis has "
                f"{self.basis.dimension} functions"
            )
        return self


def parse_pricing(document: Any) -> PricingInstance:
    """Return the pricing instance that a JSON document describes."""
    kind_of(document, "pricing")
    fields = validate(_PricingDocument, document, "The instance")
    prices = _prices(fields)
    truth = fields.demand or fields.basis.curve(prices.low, prices.high, fields.theta or ())
    instance = PricingInstance(prices, independent(fields.basis, prices), truth, fields.noise)
    if isinstance(truth, RevenueCurves):
        _check_revenue(instance, truth)
    return instance


def _prices(fields: _PricingDocument) -> Prices:
    if fields.price_range is None:
        listed = np.unique(np.array(fields.prices, dtype=float))
        if len(listed) < 2:
            raise InputError("prices must list at least two different prices.")
        prices = Prices(float(listed[0]), float(listed[-1]), listed)
    else:
        prices = Prices(*fields.price_range)
    if prices.low >= prices.high:
        raise InputError(
            f"price_range is empty: its first price ({prices.low:g}) must be below its second "
            f"({prices.high:g})."
        )
    if prices.high - prices.low < _NARROWEST * max(prices.high, 1):
        raise InputError(
            f"The prices from {prices.low!r} to {prices.high!r} are too close to tell apart."
        )
    return prices


def _check_revenue(instance: PricingInstance, truth: RevenueCurves) -> None:
    points = np.hstack([truth.turning_points(), truth.turning_points_per_price()])[0]
    prices = instance.prices.around(points)
    revenue = instance.revenue(prices)
    if np.abs(revenue).max() > MAX_MAGNITUDE:
        raise InputError(
            f"The mean revenue goes beyond ±{MAX_MAGNITUDE:g}. theta multiplies the powers of the "
            "price itself, in its own units."
        )
    excess = np.maximum(-revenue, revenue - prices)
    worst = excess.argmax()
    if instance.noise.kind == "bernoulli" and excess[worst] > _ROUNDING * instance.prices.high:
        raise InputError(
            "With buy/no-buy (bernoulli) noise the mean revenue must lie between 0 and the price, "
            f"but at the price {prices[worst]:g} it is {revenue[worst]:g}."
        )


def check_epsilon(prices: Prices, epsilon: float) -> None:
    """Refuse an ε that means nothing, and the search for the exact best price of an interval."""
    if not 0 <= epsilon <= MAX_MAGNITUDE:
        raise InputError(f"epsilon must lie between 0 and {MAX_MAGNITUDE:g} (got {epsilon:g}).")
    if epsilon == 0 and prices.listed is None:
        raise InputError(
            "On an interval of prices epsilon must be positive: there are prices as close to the "
            "best as one likes. Give the loss of mean revenue that you accept as epsilon, or list "
            "the prices."
        )
