"""Runs of the learner of live experiments on the customers."""

from functools import cache
from typing import Any, cast

import numpy as np

from optpolicy.bandits.customers import customers
from optpolicy.bandits.learners.resumable import ResumableTracking
from optpolicy.bandits.loop import MAX_BUDGET, run
from optpolicy.bandits.scoring import score
from optpolicy.policies.rule_class import RuleClass

_customers = cache(customers)


def play(
    method: str, policies: str, epsilon: float, delta: float, rng: np.random.Generator
) -> list[dict[str, Any]]:
    """Return one run, in batches of the sizes that the learner asks for."""
    problem, world = instance = _customers(policies)
    rules = cast(RuleClass, problem.policies)
    learner = ResumableTracking(
        rules, problem.contexts, problem.reward_range, delta=delta, epsilon=epsilon
    )
    return [score(run(learner, world, MAX_BUDGET, rng), instance, epsilon)]
