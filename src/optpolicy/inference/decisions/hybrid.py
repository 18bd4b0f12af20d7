"""An interval for any outcome under a rule, given that the rule was the one chosen.

This is the hybrid interval of Andrews, Kitagawa and McCloskey (2024), "Inference on winners". They
condition on the exact maximiser; a recommendation conditions on the whole ladder of verdicts.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import log_ndtr, ndtri

from optpolicy.common.arrays import FloatArray
from optpolicy.inference.evidence.evidence import Evidence
from optpolicy.inference.evidence.policies import OnePolicy
from optpolicy.inference.results import Estimate, Interval

BAND_SHARE = 0.1  # of α, as its authors advise
STEPS, BISECTIONS = 16, 7  # to find where a choice changes, to about 0.004 standard errors
_NO_COVARIANCE = 1e-9  # in units of the primary outcome's typical error: rounding


@dataclass(frozen=True, eq=False)
class Chosen:
    """A `policy`, whose choice reads the means of these `outcomes`.

    `along` takes slopes of those means and the longest move, and returns the test of whether the
    policy is still chosen after a move of x.
    """

    policy: OnePolicy
    outcomes: Sequence[int]
    along: Callable[[Mapping[int, FloatArray], float], Callable[[float], bool]]

    def room(self, slopes: Mapping[int, FloatArray], most: float) -> tuple[float, float]:
        """Return how far the means can move along the slopes, either way, and leave it chosen."""
        stays = self.along(slopes, most)
        return _edge(stays, -most), _edge(stays, most)


def _edge(stays: Callable[[float], bool], end: float) -> float:
    step = end / STEPS
    outside = next((k * step for k in range(1, STEPS + 1) if not stays(k * step)), None)
    if outside is None:
        return end
    for _ in range(BISECTIONS):
        step /= 2
        outside -= 0 if stays(outside - step) else step
    return outside - step / 2


def hybrid(
    evidence: Evidence,
    outcome: int,
    against: int | None,
    alpha: float,
    chosen: Chosen | None = None,
) -> Estimate:
    """Return the 1 − α interval for an outcome, or its difference from an arm.

    It is for the `chosen` policy, or else for the fitted one.
    """
    one, beta = chosen.policy if chosen else evidence.fitted, BAND_SHARE * alpha
    estimate, z = one.estimate(outcome, against), -ndtri(alpha / 2)
    below = above = z
    if error := estimate.errors.item():
        t = evidence.critical(beta / 2, outcome, against)
        if against is not None:  # the band of a difference has floored errors
            t *= evidence.floored(one, outcome, against).errors.item() / error
        values = one.chosen(evidence.scores.rewards(outcome, against)) / error
        if chosen:
            room = chosen.room(
                {k: _covariances(evidence, k, values) for k in chosen.outcomes}, 2 * t
            )
        else:
            room = _winners_room(evidence, _covariances(evidence, 0, values))
        low, high = truncated_limits(*room, t, (alpha - beta) / (1 - beta))
        below, above = max(-low, z), max(high, z)
    student = evidence.student.pointwise(alpha / 2) / z
    ends = estimate.lower(below * student).item(), estimate.upper(above * student).item()
    return estimate.within(Interval(*ends))


def truncated_limits(least: float, most: float, t: float, gamma: float) -> tuple[float, float]:
    """Return the means m at which 0 is the 1 − γ/2 and the γ/2 quantile of a truncated N(m, 1).

    The normal is cut to [least, most], and to within t of m.
    """

    def excess(m: float, chance: float) -> float:
        low, high = max(least - m, -t), min(most - m, t)
        if not low < -m < high:
            return float(-m >= high) - chance
        return float(np.exp(_log_mass(low, -m) - _log_mass(low, high))) - chance

    return brentq(excess, -t, t, (1 - gamma / 2,)), brentq(excess, -t, t, (gamma / 2,))


def _log_mass(low: float, high: float) -> float:
    """Return log P(low < Z < high), from the nearer tail."""
    small, large = log_ndtr([-high, -low] if low > 0 else [low, high])
    return float(large + np.log(max(-np.expm1(small - large), np.finfo(float).tiny)))


def _covariances(evidence: Evidence, outcome: int, values: FloatArray) -> FloatArray:
    """Return the covariance of each policy's mean of an outcome with the mean of the `values`."""
    scores, means = evidence.scores, evidence.estimates[outcome].means
    sums = scores.deviations(values)
    loads = scores.weighted(sums if scores.clusters is None else sums[scores.clusters])
    covariances = evidence.catalogue.means((scores.rewards(outcome) - means[0]) * loads[:, None])
    covariances -= (means - means[0]) * loads.mean()
    return covariances * (evidence.student.inflation**2 / scores.rows)


def _winners_room(evidence: Evidence, covariances: FloatArray) -> tuple[float, float]:
    """Return by how many errors the estimate could fall and rise with the same rule winning."""
    means, best = evidence.estimates[0].means, evidence.best
    slopes = covariances[best] - covariances
    slopes[np.abs(slopes) < _NO_COVARIANCE * evidence.unit] = 0
    speeds = slopes / np.maximum(means[best] - means, least_lead(evidence))
    with np.errstate(divide="ignore"):
        return -1 / np.abs(speeds.max()), 1 / np.abs(speeds.min())


def least_lead(evidence: Evidence) -> float:
    """Return half of what one row adds to a difference. Discrete scores tie exactly without it."""
    scores, rewards = evidence.scores, evidence.scores.rewards(0)
    contrasts = scores.weighted(rewards - rewards.mean(axis=1, keepdims=True))
    between_arms = 2 * contrasts.var(axis=0).sum() / (scores.arms - 1)
    return max(between_arms**0.5 / (2 * scores.rows), _NO_COVARIANCE * evidence.unit)
