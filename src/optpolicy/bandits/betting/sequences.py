"""Confidence sequences: the limits that a mixture of bets puts on a mean, at all looks at once."""

import math

import numpy as np

from optpolicy.common.arrays import FloatArray

# The best tilt for a rate is about its relative error. Where nobody has bought, the largest is
# within 2% of what any tilt gives, and the least suits a hundred million sales.
_TILTS = 4 / 2.0 ** np.arange(14)


def curvature(reach: FloatArray) -> FloatArray:
    """Return an h with log(1 + x) ≥ x − h·x² for all x ≥ −reach, where reach < 1.

    The least such h is (−u − log(1 − u))/u² at u = reach (Fan, Grama and Liu 2015). It grows with
    u from ½, so a small u may be rounded up to where the formula is accurate.
    """
    u = np.maximum(reach, 1e-4)
    return (-u - np.log1p(-u)) / u**2


def log_mixture(logs: FloatArray) -> FloatArray:
    """Return the logarithm of the bets' mean wealth, from their logarithms [..., bets]."""
    top = logs.max(axis=-1)
    return top + np.log(np.exp(logs - top[..., None]).mean(axis=-1))


def lower_limit(
    logs: FloatArray, bets: FloatArray, level: FloatArray | float, steps: int = 3
) -> FloatArray:
    """Return the v at which the mean of exp(logs − v·bets) over the bets is exp(level).

    `logs` is the log wealth [..., bets], and `bets` is Σλ. That mean is a supermartingale at the
    true v, so the truth is ever below the limit with chance at most exp(−level). Its logarithm is
    convex and falls in v, so Newton's `steps` from the best single bet never pass the root.
    """
    if not bets.any():
        return np.full(logs.shape[:-1], -np.inf)
    excess = logs - np.asarray(level)[..., None] - math.log(len(bets))
    limit = (excess / bets).max(axis=-1)
    for _ in range(steps):
        wealth = np.exp(excess - limit[..., None] * bets)
        total = wealth.sum(axis=-1)
        limit = limit + total * np.log(total) / (wealth @ bets)
    return limit


def rate_limits(counts: FloatArray, successes: FloatArray, alpha: float) -> FloatArray:
    """Return the limits [low and high, ...] of the mean chance of success in the trials so far.

    With S successes in N trials whose chances have the mean d, exp(−θS)/(1 − d + d·e^−θ)^N is at
    most a martingale from 1, by Jensen's inequality. So each pair of limits ever fails with chance
    at most `alpha`, however the chances move. A past limit says nothing of the present mean.
    """
    level = math.log(2 * len(_TILTS) / alpha)
    totals = np.array([counts - successes, successes])[..., None]
    with np.errstate(divide="ignore"):
        uppers = np.expm1(-(_TILTS * totals + level) / counts[..., None]) / np.expm1(-_TILTS)
    failure, success = uppers.min(axis=-1).clip(0, 1)
    return np.array([1 - failure, success])
