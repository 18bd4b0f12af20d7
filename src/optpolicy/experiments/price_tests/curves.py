"""Demand curves, and the price tests on them. Every cent of a range may be posted."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import expit

from optpolicy.common.arrays import FloatArray
from optpolicy.pricing.ladder.instances import PriceTestInstance, parse_price_test

Curve = Callable[[FloatArray], FloatArray]

CURVES: dict[str, Curve] = {
    "logit, 40% buy": lambda p: expit((17.5 - p) / 6),
    "logit, 4% buy": lambda p: expit(-(p + 11.5) / 10),
    "exponential": lambda p: 0.5 * np.exp(-(p - 10) / 10),
    "whole prices": lambda p: expit((17.5 - (p + np.floor(p)) / 2) / 6),
    "drops at fives": lambda p: expit((24 - p) / 10) * 0.9 ** (p // 5 - 2),
    "drops at tens": lambda p: 0.3 * np.exp(-p / 45) * 0.9 ** (p // 10),
    "two segments": lambda p: 0.2 * expit((17 - p) / 2) + 0.1 * expit((35 - p) / 4),
    "two peaks": lambda p: 0.45 * expit(18 - p) + 0.18 * expit(36 - p),
}
"""The first three are smooth, with one peak. The next three have left-digit bias."""
_SHOPS = {"drops at tens": (8, 70, 6)}  # the lowest and the highest price, and the cost
_USUAL_SHOP = (12, 40, 10)


def retail_curve(rng: np.random.Generator) -> Curve:
    """Draw one or two logit segments who ignore some of the cents, and leave at fives and tens."""
    count = rng.integers(1, 3)
    midpoints, widths = rng.uniform(15, 35, (count, 1)), rng.uniform(2, 8, (count, 1))
    shares = rng.uniform(0.2, 0.8) * rng.dirichlet(np.full(count, 2.0))
    bias, tens, fives = rng.uniform(0, [0.5, 0.15, 0.05])

    def curve(prices: FloatArray) -> FloatArray:
        smooth = shares @ expit((midpoints - prices + bias * (prices % 1)) / widths)
        return smooth * (1 - tens) ** (prices // 10 - 1) * (1 - fives) ** ((prices - 5) // 10)

    return curve


def instance_of(name: str, curve: Curve | None = None, **options: Any) -> PriceTestInstance:
    """Return the price test on one of the `CURVES`, or on another `curve`."""
    low, high, cost = _SHOPS.get(name, _USUAL_SHOP)
    cents = np.arange(100 * low, 100 * high + 1) / 100
    rates = (curve or CURVES[name])(cents)
    demand = {"kind": "points", "prices": cents.tolist(), "rates": rates.tolist()}
    question = {"price_range": [low, high], "cost": cost, "step": 0.01}
    return parse_price_test({"kind": "price_test", **question, "demand": demand, **options})
