"""Which actions trail so clearly that they get only a few units."""

import math

import numpy as np

from optpolicy.bandits.stopping.minimax import EXPLORATION
from optpolicy.common.arrays import BoolArray, FloatArray
from optpolicy.common.errors import InputError
from optpolicy.policies.base import Contexts
from optpolicy.policies.regions import Stumps

LEAST_SHARE = 1 / 32
"""Of its probability under uniform play, what even a sidelined action keeps, to return by."""
_ERRORS = 3  # standard errors, which a tied action seldom trails by, and then not for long
_FAR = 0.5  # of the leader's mean: neither a weekend nor a fading novelty is likely to close that


def sidelined(
    leading: FloatArray, gaps: FloatArray, errors: FloatArray, *, held: bool
) -> BoolArray:
    """Return the actions that trail in every group of units. No certificate rests on this.

    `leading` [groups] is the leader's mean reward. `gaps` [groups, actions] is how far each action
    is behind it, with standard `errors`. The closest action, without which no lift could be
    followed, must be far behind. So must all while the stop is `held` for days yet to come.
    """
    sure = gaps - _ERRORS * errors
    behind, far = sure.min(axis=0) > 0, (sure - _FAR * leading[:, None]).min(axis=0) > 0
    behind[np.argsort(gaps.min(axis=0), kind="stable")[:2]] = False
    return far if held else far | behind


def is_thin(floor: float, actions: int) -> bool:
    """Return whether a batch sidelines an action, and so does not count towards the worst case."""
    if floor < LEAST_SHARE / actions:
        raise InputError(f"No probability or floor may be below {LEAST_SHARE / actions:g}.")
    return bool(floor < EXPLORATION / actions)


def beaten_everywhere(
    stumps: Stumps, contexts: Contexts, log_wealth: FloatArray, delta: float
) -> BoolArray:
    """Return the actions that lose on both sides of every question, and so are in no best stump.

    `log_wealth` [rows, actions] is that of bets on other actions against each. Only the two sides
    of one best stump could be refuted wrongly, so the many questions cost no union.
    """
    total = log_wealth.sum(axis=0)
    inside = stumps.region_sums(stumps.by_group(stumps.histogram(contexts, log_wealth)))
    return np.vstack([total, inside, total - inside]).min(axis=0) >= math.log(2 / delta)
