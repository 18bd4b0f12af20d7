"""What covariates, a wide range and a losing arm do to a live experiment, in daily batches."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from optpolicy.bandits.adjustment import Adjustment, with_knots
from optpolicy.bandits.learners.resumable import ResumableTracking
from optpolicy.bandits.resumable import Units
from optpolicy.common.arrays import FloatArray
from optpolicy.policies.grid import Grid
from optpolicy.policies.registry import class_over
from optpolicy.policies.rule_class import RuleClass

AGES = pd.DataFrame({"age": np.arange(20, 80)})
_EXPLAINED, _SD = 0.8, 12  # of a score
_ORDER = 3.6, 0.8  # the mean and the deviation of an order's logarithm, which make its mean 50
_USELESS = 5
_ADJUSTED = {"live": [], "adjusted": [0], "useless covariates": [*range(1, 1 + _USELESS)]}
_DAY = 12  # on which the last arm's share is read


@dataclass(frozen=True)
class Shop:
    """`means` are the rewards [under 50 and over, arms], from 0 to `top`, of a `daily` batch.

    `draw` turns them into rewards, given each unit's standard normal habit.
    """

    means: list[list[float]]
    top: float
    epsilon: float
    daily: int
    draw: Callable[[FloatArray, FloatArray, np.random.Generator], FloatArray]

    @property
    def table(self) -> FloatArray:
        """The means [ages, arms]."""
        return np.array(self.means)[(AGES["age"] >= 50).astype(int)]

    @property
    def order_sds(self) -> FloatArray | None:
        """Each arm's standard deviation, if the rewards are orders. Few are beyond the range."""
        if self.draw is not _orders:
            return None
        squares = self.table * np.exp(_ORDER[0] + 1.5 * _ORDER[1] ** 2)
        return np.asarray(np.sqrt((squares - self.table**2).mean(axis=0)))


def _scores(means: FloatArray, habits: FloatArray, rng: np.random.Generator) -> FloatArray:
    noise = _EXPLAINED**0.5 * habits + (1 - _EXPLAINED) ** 0.5 * rng.normal(size=len(means))
    return means + _SD * noise


def _orders(means: FloatArray, habits: FloatArray, rng: np.random.Generator) -> FloatArray:
    chances = means / np.exp(_ORDER[0] + _ORDER[1] ** 2 / 2)
    return (ndtr(habits) < chances) * rng.lognormal(*_ORDER, len(means))


def _clicks(means: FloatArray, habits: FloatArray, rng: np.random.Generator) -> FloatArray:
    return 1.0 * (ndtr(habits) < means)


_REVENUE = [[1.0, 1.3], [1.1, 1.0]]
SHOPS = {
    "scores": Shop([[50, 50.6, 50.3], [50, 50.2, 50.5]], 100, 0.4, 1000, _scores),
    "revenue to 500": Shop(_REVENUE, 500, 0.2, 5000, _orders),
    "revenue to 2,000": Shop(_REVENUE, 2000, 0.2, 5000, _orders),
    "a loser": Shop([[0.1, 0.105, 0.01], [0.105, 0.1, 0.01]], 1, 0.005, 5000, _clicks),
}


def play(shop: str, policies: str, delta: float, rng: np.random.Generator) -> list[dict[str, Any]]:
    """Return a run or, on the scores, one for each method from the same random numbers."""
    methods, seed = _ADJUSTED if shop == "scores" else ["live"], rng.integers(2**32)
    rules = rules_of(shop, policies)
    return [
        {"method": method}
        | _run(SHOPS[shop], rules, _ADJUSTED[method], delta, np.random.default_rng(seed))
        for method in methods
    ]


def _run(
    shop: Shop, rules: RuleClass, adjust: list[int], delta: float, rng: np.random.Generator
) -> dict[str, Any]:
    """Of what is known of a unit, the first column is its habit and the others are useless."""
    ages, ends = rules.grid.encode(AGES), (0, shop.top)
    learner = ResumableTracking(rules, ages, ends, delta=delta, epsilon=shop.epsilon)
    past = pd.DataFrame(rng.normal(size=(1000, 1 + _USELESS))[:, adjust]).rename(columns=str)
    adjustment, shares = Adjustment(with_knots(past) if adjust else Grid(()), rules.grid, ends), []
    while not learner.stopped:
        proposal, people = learner.propose(), rng.integers(len(ages), size=shop.daily)
        chances = proposal.probabilities(ages)[people]
        known = rng.normal(size=(shop.daily, 1 + _USELESS))
        arms = (chances.cumsum(axis=1)[:, :-1] <= rng.random((shop.daily, 1))).sum(axis=1)
        rewards = shop.draw(shop.table[people, arms], known[:, 0], rng).clip(*ends)[:, None]
        units = Units(ages[people], chances, proposal.floor, arms, rewards, proposal)
        learner.count(adjustment.count(replace(units, baseline=known[:, adjust]), rng)[0], rng)
        shares.append(chances[:, -1].mean())
    best, chosen = (
        shop.table[np.arange(len(ages)), rule.predict(ages)].mean()
        for rule in (rules.argmax(ages, shop.table), learner.recommend())
    )
    return {
        "samples": learner.rule.samples,
        "wrong": best - chosen > shop.epsilon,
        "last_arm_share": shares[_DAY - 1] if len(shares) >= _DAY else np.nan,
    }


@cache
def rules_of(shop: str, policies: str) -> RuleClass:
    """For plain arms, the one covariate has no split."""
    grid = Grid.fit(AGES * (policies == "stumps"))
    return class_over("stump", grid, len(SHOPS[shop].means[0]))
