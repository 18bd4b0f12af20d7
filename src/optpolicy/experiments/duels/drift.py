"""Each live certificate, while all rates rise and fall together.

A swing s from −1 to 1 multiplies purchase rates and harms by 1 + 0.6·s, and adds 0.15·s to rewards.
In the cases that are "barely wrong", every answer but one misses the goal by a five-hundredth.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from optpolicy.bandits.environment import UnlistedInstance
from optpolicy.bandits.learner import Batch
from optpolicy.bandits.learners.tracking import Tracking
from optpolicy.bandits.loop import MAX_BUDGET, run
from optpolicy.bandits.resumable import Units
from optpolicy.bandits.scoring import score
from optpolicy.common.arrays import FloatArray
from optpolicy.experiments.duels.bounds import fewest_customers, fewest_samples
from optpolicy.experiments.price_tests.curves import CURVES, instance_of
from optpolicy.live.monitoring.monitor import Monitor
from optpolicy.policies.grid import Grid
from optpolicy.policies.registry import class_over
from optpolicy.pricing.ladder.instances import PriceTestInstance, parse_price_test
from optpolicy.pricing.ladder.simulate import against_ladder, prepare
from optpolicy.rules.tree import Leaf

Swing = Callable[[FloatArray], FloatArray]
Row = dict[str, Any]

SWINGS: dict[str, Swing] = {
    "none": lambda day: 0 * day,
    "weekly": lambda day: np.where(day % 7 >= 5, 1, -0.4),
    "trend": lambda day: np.minimum(day / 7 - 1, 1),
    "step": lambda day: np.where(day < 5, -0.5, 1),
}
_FACTOR, _SHIFT, _BARELY = 0.6, 0.15, 1.002
_PRICE_EPSILON, _EPSILON = 0.05, 0.02
_MOMENTS = 50  # at which a batch's swing is averaged
_CAP, _DAYS, _CAPPED_PER_DAY = 0.06, 21, 1_000


@dataclass
class _Calendar:
    """A world that is drawn from at the mean swing of the days that each batch spans."""

    draw: Callable[[Any, int, np.random.Generator, float], Batch]
    swing: Swing
    per_day: int
    served: int = 0

    def sample(self, proposal: Any, size: int, rng: np.random.Generator) -> Batch:
        days = np.linspace(self.served, self.served + size, _MOMENTS) / self.per_day
        self.served += size
        return self.draw(proposal, size, rng, float(self.swing(days).mean()))


@dataclass(frozen=True)
class _Prices:
    build: Callable[[], PriceTestInstance]
    per_day: int

    def lower_bound(self, delta: float) -> float:
        return fewest_customers(self.build(), _PRICE_EPSILON, delta)

    def play(self, swing: Swing, delta: float, rng: np.random.Generator) -> Row:
        instance = self.build()

        def draw(proposal: Any, size: int, rng: np.random.Generator, swung: float) -> Batch:
            return instance.sample(proposal, size, rng, 1 + _FACTOR * swung)

        learner = prepare(instance, "shape", delta=delta, epsilon=_PRICE_EPSILON)
        ended = run(learner, _Calendar(draw, swing, self.per_day), MAX_BUDGET, rng)
        wrong = against_ladder(ended, instance, _PRICE_EPSILON)["wrong_on_ladder"]
        return {"samples": ended.samples, "wrong": wrong}


@dataclass(frozen=True)
class _Rules:
    """Equally large groups with these `means` [groups, arms]. One group makes plain arms."""

    means: list[list[float]]
    per_day: int

    def lower_bound(self, delta: float) -> float:
        means, *others = np.array(self.means)
        return np.nan if others else fewest_samples(means, means**0, delta, slack=_EPSILON)

    def play(self, swing: Swing, delta: float, rng: np.random.Generator) -> Row:
        means, groups = np.array(self.means), pd.DataFrame({"group": range(len(self.means))})
        rules = class_over(
            "stump", Grid.fit(groups) if len(groups) > 1 else Grid(()), means.shape[1]
        )
        problem, world = instance = UnlistedInstance.of_clicks(rules, groups, means)

        def draw(proposal: Any, size: int, rng: np.random.Generator, swung: float) -> Batch:
            return replace(world, mean_rewards=means + _SHIFT * swung).sample(proposal, size, rng)

        learner = Tracking(problem, delta=delta, epsilon=_EPSILON)
        ended = run(learner, _Calendar(draw, swing, self.per_day), MAX_BUDGET, rng)
        return {"samples": ended.samples, "wrong": score(ended, instance, _EPSILON)["wrong"]}


class _Cap:
    """The better arm harms barely more than the cap allows, at a swing of 0.

    A run goes on for three weeks. It is wrong if it ever offers that arm while its mean harm over
    the units so far is above the cap.
    """

    def lower_bound(self, delta: float) -> float:
        return np.nan

    def play(self, swing: Swing, delta: float, rng: np.random.Generator) -> Row:
        outcomes = {"reward": (0.0, 1.0), "harm": (0.0, 1.0)}
        goal: dict[str, Any] = {"epsilon": _EPSILON, "delta": delta, "at_most": {"harm": _CAP}}
        monitor = Monitor(class_over("stump", Grid(()), 2), ["none", "mail"], outcomes, **goal)
        guardrail, contexts, wrong = monitor.guardrail, np.zeros((_CAPPED_PER_DAY, 0), int), False
        assert guardrail is not None
        harms = np.outer(
            1 + _FACTOR * swing(np.arange(0.5, _DAYS, dtype=float)), [_CAP / 3, _BARELY * _CAP]
        )
        for day, today in enumerate(harms):
            proposal = guardrail.propose()
            chances = proposal.probabilities(contexts)
            arms = rng.binomial(1, chances[:, 1])
            seen = rng.binomial(1, np.column_stack([0.1 + 0.1 * arms, today[arms]])).astype(float)
            monitor.count(Units(contexts, chances, proposal.floor, arms, seen), rng)
            wrong |= guardrail.rule == Leaf(1) and bool(harms[: day + 1, 1].mean() > _CAP)
        return {"samples": np.nan, "wrong": wrong}


def _barely_wrong_prices() -> PriceTestInstance:
    prices = np.array([15.0, 17, 20, 23, 26, 30])
    profits = 2.5 * np.where(prices == 20, 1, 1 - _BARELY * _PRICE_EPSILON)
    demand = {"kind": "points", "prices": prices.tolist(), "rates": list(profits / (prices - 10))}
    question = {"kind": "price_test", "prices": prices.tolist(), "cost": 10}
    return parse_price_test({**question, "demand": demand})


_LEAD = _BARELY * _EPSILON
TESTS: dict[str, _Prices | _Rules | _Cap] = {
    "a range of prices": _Prices(
        partial(instance_of, "halved", lambda prices: CURVES["logit, 40% buy"](prices) / 2), 4_000
    ),
    "six prices, barely wrong": _Prices(_barely_wrong_prices, 4_000),
    "five arms, barely wrong": _Rules([[0.3, 0.3, 0.3 + _LEAD, 0.3, 0.3]], 1_000),
    "stumps, barely wrong": _Rules([[0.3 + 2 * _LEAD, 0.3], [0.3, 0.3 + 2 * _LEAD]], 500),
    "a cap, barely broken": _Cap(),
}


def play(test: str, drift: str, delta: float, rng: np.random.Generator) -> list[Row]:
    """Return one run's samples, and whether its certificate was false."""
    return [{**TESTS[test].play(SWINGS[drift], delta, rng), "delta": delta}]
