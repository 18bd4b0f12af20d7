"""Intervals for the subsidiary outcome to compare ours with. Only `known_optimum` is valid.

The other three surround one estimated policy, and none accounts for its error.
"""

import numpy as np

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.inference.evidence.policies import OnePolicy
from optpolicy.inference.results import Interval
from optpolicy.inference.scores.base import Scores
from optpolicy.policies.base import Contexts, Policy, PolicyClass


def known_optimum(scores: Scores, least: IntArray, most: IntArray, alpha: float) -> Interval:
    """Return the interval of an oracle, told the optimal policies with the least and most Ψ.

    `least` and `most` are the arms that they pick.
    """
    return Interval(_wald(scores, least, alpha).low, _wald(scores, most, alpha).high)


def fit_on_half(
    scores: Scores,
    contexts: Contexts,
    policy_class: PolicyClass,
    alpha: float,
    rng: np.random.Generator,
) -> tuple[Policy, Interval]:
    """Fit the policy on a random half of the units, and return it with its interval on the rest."""
    units = np.arange(scores.rows) if scores.clusters is None else scores.clusters
    held = (rng.permutation(units.max() + 1) % 2 == 0)[units]
    policy = policy_class.argmax(contexts[~held], scores.values[~held, :, 0])
    return policy, _wald(scores.take(held), policy.predict(contexts[held]), alpha)


def anytime(scores: Scores, picks: IntArray, alpha: float) -> Interval:
    """Return Robbins's normal-mixture confidence sequence, tuned to be narrowest at this size."""
    tuning = np.geomspace(0.1, 1000, 400)
    radius = np.sqrt((1 + 1 / tuning) * np.log((1 + tuning) / alpha**2)).min()
    terms = _terms(scores, picks)
    return _around(terms.mean(), radius, terms)


def robust_mean(scores: Scores, picks: IntArray, alpha: float) -> Interval:
    """Return Catoni's estimate with its sub-Gaussian radius, at the sample's variance."""
    terms = _terms(scores, picks)
    radius, centre = np.sqrt(2 * np.log(2 / alpha)), terms.mean()
    if np.ptp(terms) > 0:
        scale = terms.std(ddof=1) * np.sqrt(len(terms)) / radius
        for _ in range(10):  # the influence function's slope is near 1, so this contracts fast
            z = (terms - centre) / scale
            step = np.mean(np.copysign(np.log1p(np.abs(z) + z**2 / 2), z))
            centre += scale * step
            if abs(step) * len(terms) < 1e-6:  # the radius is about 7/n in these units
                break
    return _around(centre, radius, terms)


def _terms(scores: Scores, picks: IntArray) -> FloatArray:
    """Return one independent term for each unit, whose mean is the estimate of Ψ."""
    values = scores.values[np.arange(scores.rows), picks, 1]
    sums = scores.deviations(values)
    return scores.weighted(values).mean() + sums * len(sums) / scores.rows


def _wald(scores: Scores, picks: IntArray, alpha: float) -> Interval:
    one = OnePolicy(scores, picks)
    return one.estimate(1).envelope(one.student.pointwise(alpha / 2))


def _around(centre: float, standard_errors: float, terms: FloatArray) -> Interval:
    radius = standard_errors * terms.std(ddof=1) / np.sqrt(len(terms))
    return Interval(float(centre - radius), float(centre + radius))
