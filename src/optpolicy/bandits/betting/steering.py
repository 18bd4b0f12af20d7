"""Choose the option to back, and where to send the units. No guarantee rests on any of this."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from optpolicy.bandits.betting.accounts import EVEN_SHARE
from optpolicy.bandits.betting.duels import MOST_LOST, Bets, Duels, hopeful
from optpolicy.common.arrays import FloatArray

_CONTENDERS = 4  # the best forecasts, of which the cheapest to certify leads
_LEADERS_SHARE = 0.5  # of the principal that moves; the rest follows the chance of being best
_SURPLUS = 1 + np.geomspace(0.02, 30, 24)[:, None]  # the leader's units, over the least that can do
_DOUBT = 4  # of a gap's variance: a design that trusted its gaps would chase luck
_LEAST_LACKING = 0.5  # a rival at the threshold still needs some units, as luck may turn
_LEAST_GAP = 1e-9  # of the leader's scale; it keeps every forecast finite


@dataclass(frozen=True, eq=False)
class Forecast:
    """The options' mean rewards, their `covariance`, and `dispersions` and `swing` for `Bets`."""

    means: FloatArray
    covariance: FloatArray
    dispersions: FloatArray
    swing: float = 0.0


@dataclass(frozen=True, eq=False)
class Course:
    """The `leader`, the units that each option `needs` to certify it, and the next `bets`."""

    leader: int
    needs: FloatArray
    bets: Bets


def steer(duels: Duels, forecast: Forecast) -> Course:
    """Return the course that is forecast to finish a certificate soonest."""
    heights = duels.scales * forecast.means
    covariance = forecast.covariance * np.outer(duels.scales, duels.scales)
    errors = np.maximum(covariance.diagonal() + covariance.diagonal()[:, None] - 2 * covariance, 0)
    ranked = np.argsort(-heights, kind="stable")
    best = ranked[0]
    chances = ndtr((heights - heights[best]) / np.sqrt(errors[best] + np.finfo(float).tiny))
    courses = []
    for leader in ranked[:_CONTENDERS].tolist():
        shares = (1 - _LEADERS_SHARE) * chances / chances.sum()
        shares[leader] += _LEADERS_SHARE
        bets = Bets(forecast.means, forecast.dispersions, errors[leader], shares, forecast.swing)
        courses.append(Course(leader, _needs(duels, leader, bets), bets))
    return min(courses, key=lambda course: course.needs.sum())


def _needs(duels: Duels, leader: int, bets: Bets) -> FloatArray:
    """Return the fewest units that give each u v_x/n_x + v_u/n_u ≤ gap²/(2·log wealth lacking).

    Where the cut holds a bet back, the variance counts as that which would give the same bet.
    """
    accounts, needs = duels.accounts, np.zeros(len(duels.scales))
    (rivals,) = np.nonzero(accounts.open[leader])
    if not len(rivals):
        return needs
    forecast = duels.contests(np.array([np.full(len(rivals), leader), rivals]), bets)
    gaps = hopeful(forecast.gaps, _DOUBT * bets.errors[rivals]) + _LEAST_GAP * duels.scales[leader]
    due = (1 - EVEN_SHARE) * _LEADERS_SHARE - accounts.principal[leader, rivals]
    wealth = accounts.wealth[leader, rivals, 0] + np.maximum(due, np.finfo(float).eps)
    lacking = np.maximum(-np.log(duels.delta) - np.log(wealth), _LEAST_LACKING)
    variances = np.maximum(forecast.variances, gaps * forecast.falls / (2 * MOST_LOST))
    own, theirs = 2 * lacking * variances / gaps**2
    leaders = _SURPLUS * own.max()
    others = theirs / (1 - own / leaders)
    cheapest = (leaders[:, 0] + others.sum(axis=1)).argmin()
    needs[leader], needs[rivals] = leaders[cheapest, 0], others[cheapest]
    return needs


def within_batch(weights: FloatArray, level: float) -> FloatArray:
    """Return the precision that a batch gives its options' effects, if it has a level of its own.

    `weights` would be the precisions under a known level, and `level` is that level's prior
    precision. So a large batch tells only of differences, and a single unit still tells something.
    """
    return np.diag(weights) - np.outer(weights, weights) / (weights.sum() + level)
