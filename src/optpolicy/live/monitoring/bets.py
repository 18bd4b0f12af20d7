"""The sizes of the bets on a mean, and each rule's prior weight (docs/methods/monitoring.md)."""

import math

import numpy as np

from optpolicy.common.arrays import FloatArray
from optpolicy.policies.regions import Stumps
from optpolicy.policies.rule_class import RuleClass
from optpolicy.rules.tree import Leaf, Node

BETS = 8
_RATIO = 2.5
"""Some bet is within 11% of the best one's width, up to about 10⁷ units for each action."""
REACH = 0.8
"""The most of its wealth that a bet can lose on one unit."""
STEADY = np.arange(BETS) >= 2
"""The bets that are the same in every batch, and so are about the plain mean over the units."""


def bets(actions: int, floor: float) -> FloatArray:
    """Return each λ for a batch in which no action's probability is below `floor`."""
    return REACH * np.minimum(_RATIO ** -np.arange(BETS) / actions, np.where(STEADY, 1, floor))


def tier_penalties(policies: RuleClass) -> tuple[float, float, float]:
    """Return log(1/w) for an arm, for a rule of one question, and for any rule of the class.

    These three tiers share the weight equally, and so do the rules of a tier. A tier that would
    be no smaller than the class is the class. So the weights sum to at most 1.
    """
    sizes = policies.actions, Stumps(policies.grid, policies.actions).size, policies.size
    tiers = [min(size, policies.size) for size in sizes]
    arm, stump, rule = (math.log(len(set(tiers)) * size) for size in tiers)
    return arm, stump, rule


def penalty(rule: Node, policies: RuleClass) -> float:
    """Return log(1/w): what it costs that the data chose this rule."""
    arm, stump, other = tier_penalties(policies)
    if isinstance(rule, Leaf):
        return arm
    shallow = isinstance(rule.yes, Leaf) and isinstance(rule.no, Leaf)
    return stump if shallow and len(rule.conditions) == 1 else other
