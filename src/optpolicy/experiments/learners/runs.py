"""Runs of the learners on listed instances."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from optpolicy.bandits import loop
from optpolicy.bandits.instances import Instance
from optpolicy.bandits.scoring import score
from optpolicy.bandits.simulate import index_of, prepare
from optpolicy.simulation.runs import simulate_run

CHECKPOINTS = np.outer(10.0 ** np.arange(15), [1, 2, 3, 5, 7]).ravel()  # samples, for regret


def play(instances: Mapping[str, Instance], instance: str, **settings: Any) -> list[dict[str, Any]]:
    """Return one run on the instance of this name. `settings` are those of `simulate_run`."""
    chosen = instances[instance]
    return [score(simulate_run(chosen, **settings), chosen, settings["epsilon"])]


def with_regret(
    instances: Mapping[str, Instance], size: int, budget: int, rng: np.random.Generator, **goal: Any
) -> list[dict[str, Any]]:
    """Return one run on the hard instance, with its regret at each checkpoint that it reached.

    A batch's samples are drawn alike, so they share its regret evenly.
    """
    instance = instances[f"m={size}"]
    means, best = instance.mean_rewards, instance.policies[instance.gaps.argmin()]
    losses = means[np.arange(len(means)), best, None] - means
    learner, world = prepare(instance, rng=rng, **goal)
    batches = (batch.counts for batch in loop.play(learner, world, budget, rng))
    totals = [(counts.sum(), np.vdot(counts, losses)) for counts in batches]
    samples, regrets = np.cumsum([(0, 0), *totals], axis=0).T
    run = loop.Run(int(samples[-1]), learner.stopped, index_of(learner.recommend(), instance))
    path = np.interp(
        CHECKPOINTS[: CHECKPOINTS.searchsorted(run.samples, "right")], samples, regrets
    )
    return [{**score(run, instance, goal["epsilon"]), "regret": path}]
