"""Runs of the price tests, and of the learners that need a basis or a grid."""

from functools import cache
from typing import Any

import numpy as np

from optpolicy.bandits.instances import Noise
from optpolicy.bandits.learner import Learner
from optpolicy.bandits.loop import Environment, Run, play
from optpolicy.bandits.scoring import score
from optpolicy.common.registry import resolve
from optpolicy.experiments.duels.bounds import fewest_customers
from optpolicy.experiments.price_tests.curves import instance_of, retail_curve
from optpolicy.pricing.bases import Polynomial, independent
from optpolicy.pricing.ladder.instances import PriceTestInstance
from optpolicy.pricing.ladder.simulate import against_ladder, prepare
from optpolicy.pricing.learners.registry import LEARNERS
from optpolicy.pricing.market import Market
from optpolicy.pricing.price_menu import PriceMenu
from optpolicy.pricing.prices import Prices
from optpolicy.simulation.runs import simulate_run

BINS = 28
_instance_of = cache(instance_of)
_VARIANTS: dict[str, dict[str, Any]] = {
    "unguarded": {"guard": 1},
    "monotone": {"shape": "monotone"},
}


def outcome(
    curve: str, method: str, epsilon: float, delta: float, budget: int, rng: np.random.Generator
) -> list[dict[str, Any]]:
    """Return how one run ended, with its customers in each of the `BINS` of the range."""
    instance = _instance_of(curve, **_VARIANTS.get(method, {}))
    learner, world = _start(instance, method, epsilon, delta, rng)
    shift, posted = instance.cost * (method in LEARNERS), np.zeros(BINS)
    for batch in play(learner, world, budget, rng):
        prices = batch.proposal.actions if method in LEARNERS else batch.proposal.prices
        posted += np.histogram(prices + shift, BINS, instance.price_range, weights=batch.counts[0])[
            0
        ]
    run = Run(int(posted.sum()), learner.stopped, learner.recommend() + shift)
    return [{**_judged(run, instance, epsilon, delta), "posted": posted}]


def retail_outcome(
    epsilon: float, delta: float, budget: int, rng: np.random.Generator
) -> list[dict[str, Any]]:
    """Return how the default test ended on a random retail curve, and that curve's lower bound."""
    instance = instance_of("retail", retail_curve(rng))
    run = simulate_run(instance, "shape", delta=delta, epsilon=epsilon, budget=budget, rng=rng)
    bound = fewest_customers(instance, epsilon, delta)
    return [{**_judged(run, instance, epsilon, delta), "lower_bound": bound}]


def _judged(run: Run, instance: PriceTestInstance, epsilon: float, delta: float) -> dict[str, Any]:
    judged = score(run, instance, epsilon) | against_ladder(run, instance, epsilon)
    return judged | {"epsilon": epsilon, "delta": delta}


def _start(
    instance: PriceTestInstance, name: str, epsilon: float, delta: float, rng: np.random.Generator
) -> tuple[Learner, Environment]:
    """Return a learner and its world. One of revenue posts margins, so that it earns the profit.

    Its ε is absolute, so it is told the best profit. Its basis is a cubic through zero.
    """
    if name not in LEARNERS:
        algorithm = "shape" if name in _VARIANTS else name
        return prepare(instance, algorithm, delta=delta, epsilon=epsilon), instance
    margins, noise = Prices(*instance.allowed[[0, -1]] - instance.cost), Noise(kind="bernoulli")
    basis = independent(Polynomial(kind="polynomial", powers=[1, 2, 3]), margins)
    learner = resolve(name, LEARNERS, "algorithm")(
        PriceMenu(margins, basis, noise),
        delta=delta,
        epsilon=epsilon * instance.best_profit,
        rng=rng,
    )
    return learner, Market(lambda own: instance.profits(own + instance.cost)[0], noise, priced=True)
