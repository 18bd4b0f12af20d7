"""The sample size that is enough on every instance, fixed before any data is seen."""

import math

import numpy as np

from optpolicy.bandits.problem import Problem, check_goal
from optpolicy.common.errors import InputError

EXPLORATION = 0.25
"""In a live experiment every action keeps this share of its probability under uniform play.

Stored experiments replay their logs, so it may never rise.
"""
FALLBACK_SHARE = 0.1
"""Of δ, for the worst-case size. It costs the certificate 0.1 in log wealth."""


def minimax_samples(
    problem: Problem, delta: float, epsilon: float, floor: float | None = None
) -> int:
    """Return a size of order |A| log(|Π|/δ)/ε² at which the best IPW estimate is ε-good.

    Each action must have probability at least `floor` (by default 1/|A|: uniform play), and
    rewards are centred at the middle of their range. The bound is Chernoff's, for any tilt u.
    """
    check_goal(delta, epsilon)
    if epsilon < 1e-9 * problem.width:
        raise InputError(
            "For a class of rules, epsilon must be positive: at least 1e-9 of the reward range "
            f"(got {epsilon / problem.width:g} of it)."
        )
    tolerance = min(epsilon / problem.width, 1)
    noise = 0 if problem.bounded else (problem.sd / problem.width) ** 2
    tilts = tolerance / (0.5 + 2 * noise) * np.linspace(0.02, 1, 50)
    excess = np.expm1(tilts / 2 + noise * tilts**2 / 2) - tilts / 2
    rate = (floor or 1 / problem.actions) * (tilts * tolerance - 2 * excess).max()
    return math.ceil((math.log(problem.policies.size) - math.log(delta)) / rate)
