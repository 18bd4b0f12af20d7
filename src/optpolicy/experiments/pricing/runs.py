"""Runs of the pricing learners."""

import time
from typing import Any

import numpy as np

from optpolicy.bandits.instances import parse_instance
from optpolicy.bandits.loop import play
from optpolicy.bandits.scoring import score
from optpolicy.experiments.pricing.designs import histogram
from optpolicy.pricing.hardness import Contest
from optpolicy.pricing.instances import PricingInstance, parse_pricing
from optpolicy.pricing.simulate import prepare
from optpolicy.simulation.runs import simulate_run

Document = dict[str, Any]
Rows = list[dict[str, Any]]

_CHECKPOINTS = 25  # four or five to a decade of samples


def outcome(instance: Document, label: str, **settings: Any) -> Rows:
    """Return how one run ended. `settings` are the arguments of `simulate_run`."""
    return [{"instance": label, **_outcome(parse_pricing(instance), settings)}]


def on_a_list(instance: Document, prices: int, **settings: Any) -> Rows:
    """Return how one run ended on so many even prices, and its CPU time."""
    listed = parse_pricing(instance).on_even_prices(prices)
    start = time.process_time()
    row = _outcome(listed, settings)
    return [{**row, "seconds": time.process_time() - start}]


def _outcome(instance: PricingInstance, settings: dict[str, Any]) -> dict[str, Any]:
    row = score(simulate_run(instance, **settings), instance, settings["epsilon"])
    return {**row, "delta": settings["delta"]}


def allocation(instance: Document, budget: int, rng: np.random.Generator, **goal: Any) -> Rows:
    """Return a histogram of one run's prices, with the objective of ρ(ε) at that allocation."""
    pricing = parse_pricing(instance)
    learner, market = prepare(pricing, rng=rng, **goal)
    batches = list(play(learner, market, budget, rng))
    prices = np.concatenate([batch.proposal.actions for batch in batches])
    counts = np.concatenate([batch.counts[0] for batch in batches])
    shares = counts / counts.sum()
    cost, _ = Contest(pricing, goal["epsilon"]).cost(prices, shares)
    return histogram(pricing, prices, shares).assign(cost=cost).to_dict("records")


def progress(instance: Document, budget: int, rng: np.random.Generator, **goal: Any) -> Rows:
    """Return, at each checkpoint, the state of one run after the last batch finished by then."""
    linear = parse_instance(instance)
    learner, market = prepare(linear, epsilon=0, rng=rng, **goal)
    best = linear.gaps == 0
    ends, states = [0], [{"correct": False, "stopped": False}]
    for batch in play(learner, market, budget, rng):
        ends.append(ends[-1] + int(batch.counts.sum()))
        states.append({"correct": bool(best[learner.recommend()]), "stopped": learner.stopped})
    checkpoints = np.unique(np.geomspace(10, budget, _CHECKPOINTS).round().astype(int))
    latest = np.searchsorted(ends, checkpoints, side="right") - 1
    return [{"samples": int(n), **states[i]} for n, i in zip(checkpoints, latest, strict=True)]
