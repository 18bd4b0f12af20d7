"""Each arm's survival curve, with pointwise intervals."""

import numpy as np
from scipy.special import stdtrit

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.inference.scores.crossfit import CrossFit
from optpolicy.inference.scores.outcomes.base import Outcome
from optpolicy.study.spec import Study
from optpolicy.study.summary import SurvivalCurves
from optpolicy.study.trial import Trial

_BATCHES = 100  # of independent units, whose curves' spread gives the error


def survival_curves(fit: CrossFit, trial: Trial, study: Study) -> dict[str, SurvivalCurves]:
    """Return, for each censored outcome, the share still free of its event if all got one arm.

    An event counts by the inverse of its chance of being in its arm and of being seen.
    """
    scores, curves = fit.scores, {}
    weights = scores.weighted(1 / fit.received)
    units = np.arange(scores.rows) if scores.clusters is None else scores.clusters
    for name, outcome, completed in zip(study.outcomes, fit.outcomes, fit.completed, strict=True):
        if not (curve := outcome.curve(np.zeros(scores.rows))):
            continue
        curves[name] = entry = SurvivalCurves(times=curve[0].tolist(), arms={}, limits={})
        for arm, label in enumerate(trial.labels):
            rows = np.flatnonzero(fit.arms == arm)
            shares = weights[rows] / weights[rows].sum()
            found = _curve(
                outcome.take(rows), shares, completed.weights[rows], units[rows], study.alpha
            )
            entry.arms[label], *entry.limits[label] = found.round(5).tolist()
    return curves


def _curve(
    outcome: Outcome, shares: FloatArray, ipcw: FloatArray, units: IntArray, alpha: float
) -> FloatArray:
    """Return the curve and Wilson's limits, at the number of people that its error stands for."""
    batch = np.unique(units, return_inverse=True)[1]
    batch = np.random.default_rng(0).permutation(batch.max() + 1)[batch] % _BATCHES
    masses, weights = np.bincount(batch, shares), shares * ipcw
    parts = (np.flatnonzero(batch == each) for each in range(len(masses)))
    curves = filter(None, (outcome.take(rows).curve(weights[rows]) for rows in parts))
    events = 1 - np.array([free for _, free in curves])
    risk, count = events.sum(axis=0).clip(max=1), 1 / (masses @ masses)
    variance = np.sum((events - np.outer(masses, risk)) ** 2, axis=0) * count / (count - 1)
    # The variance over p(1 − p) is at least that of independent rows with no censoring.
    inverse = np.maximum(variance / np.maximum(risk * (1 - risk), 1e-4), shares @ shares)
    k, free = stdtrit(max(count - 1, 1), alpha / 2) ** 2 * inverse, 1 - risk
    centre, half = free + k / 2, np.sqrt(k * risk * free + k * k / 4)
    return np.array([free, (centre - half) / (1 + k), (centre + half) / (1 + k)])
