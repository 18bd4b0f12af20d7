"""Intervals that hold at all looks: for a rule, for its lift, and for whichever rule is best.

Each is [outcomes, low and high] on the unit scale, and each end ever fails with chance at most α/2.
"""

import math

import numpy as np

from optpolicy.bandits.betting.sequences import log_mixture, lower_limit
from optpolicy.common.arrays import FloatArray
from optpolicy.live.monitoring.bets import BETS, penalty
from optpolicy.live.monitoring.wealth import DOWN, GAIN, MOST_LISTED, REWARD, UP, Wealth
from optpolicy.rules.tree import Leaf, Node

SCREENING_SHARE = 0.3
"""Of α, spent on ruling out rules as the best: the share that `infer` spends on the same."""
_MOST_CUTS = 12  # oracle calls for one end; stopping sooner only widens it
_MOST_PRICE = 1e3  # keeps the search bounded when no rule found so far is plausible
_ENDS = np.array([1, -1])


def of_arm(wealth: Wealth, arm: int, alpha: float) -> FloatArray:
    """Return the intervals of an arm that was named in advance."""
    log_wealth = wealth.of(Leaf(arm)) + wealth.passed_over(Leaf(arm))
    return _limits(wealth, log_wealth, math.log(2 / alpha)).clip(0, 1)


def of_rule(
    wealth: Wealth, rule: Node, alpha: float, over: int | None = None, *, adjusted: bool = False
) -> FloatArray:
    """Return the intervals of a rule, or of its lift `over` an arm, however it was chosen.

    An `adjusted` lift in the reward is the difference of the two gains over the leaders.
    """
    if over is not None and rule == Leaf(over):
        return np.zeros((len(wealth.sums), 2))
    level = math.log(2 / alpha) + penalty(rule, wealth.policies)
    log_wealth = wealth.of(rule, over) + wealth.passed_over(rule, over)
    if adjusted and over is not None:
        log_wealth[REWARD] = log_wealth[GAIN]
    return _limits(wealth, log_wealth, level).clip(0 if over is None else -1, 1)


def of_best(wealth: Wealth, rule: Node, alpha: float) -> FloatArray:
    """Return the range of each outcome over the rules with the highest reward.

    It spans the intervals of the rules that are not shown to trail the leaders. Only the two
    extreme optimal rules must stay among those, so the size of the class costs nothing. The best
    reward is also no less than that of `rule`, or of the leader.
    """
    screen = math.log(2 / (SCREENING_SHARE * alpha))
    level = math.log(2 / ((1 - SCREENING_SHARE) * alpha))
    leading = wealth.of(wealth.leader) + wealth.passed_over()  # so that the range is never empty
    limits = _limits(wealth, leading, level) * _ENDS
    if wealth.samples:
        search = _by_listing if wealth.policies.size <= MOST_LISTED else _by_oracle
        limits = np.minimum(limits, search(wealth, screen, level))
    limits[REWARD, UP] = max(of_rule(wealth, r, alpha)[REWARD, UP] for r in (rule, wealth.leader))
    return (limits * _ENDS).clip(0, 1)


def _limits(wealth: Wealth, log_wealth: FloatArray, level: float) -> FloatArray:
    return lower_limit(log_wealth[: len(wealth.sums)], wealth.bet_sums, level) * _ENDS


def _by_listing(wealth: Wealth, screen: float, level: float) -> FloatArray:
    """Return the least lower limits [outcomes, 2] of ±V among the plausible rules."""
    plausible = log_mixture(wealth.listed([GAIN])[0, :, DOWN]) < screen
    limits = (
        lower_limit(
            wealth.listed([outcome])[0, plausible] + wealth.passed_over(), wealth.bet_sums, level
        )
        for outcome in range(len(wealth.sums))
    )
    return np.array([each.min(axis=0, initial=np.inf) for each in limits])


def _by_oracle(wealth: Wealth, screen: float, level: float) -> FloatArray:
    """Return bounds on the same, each from the one bet that serves the leader best."""
    level, screen = level + math.log(BETS), screen + math.log(BETS)
    leading = (wealth.of(wealth.leader) + wealth.passed_over() - level) / wealth.bet_sums
    limits = np.full((len(wealth.sums), 2), np.inf)
    for outcome, side in list(np.ndindex(limits.shape))[1:]:  # the reward's low end is not needed
        bet = int(leading[outcome, side].argmax())
        least = _least_plausible(wealth, (outcome, side, bet), screen)
        limits[outcome, side] = (least - level) / wealth.bet_sums[bet]
    return limits


def _least_plausible(wealth: Wealth, channel: tuple[int, int, int], screen: float) -> float:
    """Bound from below the log wealth in a channel of any rule with all losses under `screen`.

    For any prices μ ≥ 0, the least of log wealth + μ·(losses − screen) is such a bound, and one
    oracle call. Kelley's cutting planes choose the prices.
    """
    from scipy.optimize import linprog  # slow to import, and most classes are listed

    own, losses = wealth.totals[:, *channel], wealth.totals[:, GAIN, DOWN]
    found, prices, bound = [wealth.of(wealth.leader)], np.zeros(BETS), -np.inf
    for _ in range(_MOST_CUTS):
        found.append(wealth.of(wealth.policies.argmax(wealth.contexts, -own - prices @ losses)))
        values = np.array([each[channel] for each in found])
        excess = np.array([each[GAIN, DOWN] for each in found]) - screen
        bound = max(bound, values[-1] + prices @ excess[-1])
        best = linprog(
            [-1] + [0] * BETS,
            np.column_stack([np.ones(len(found)), -excess]),
            values - values[0],
            bounds=[(None, None)] + [(0, _MOST_PRICE)] * BETS,
        )
        if not best.success or values[0] - best.fun <= bound + 0.01:
            break
        prices = best.x[1:].clip(0)
    return float(bound)
