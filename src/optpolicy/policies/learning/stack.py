"""The built-in learner: a super learner (van der Laan, Polley and Hubbard 2007) of the gains."""

import numpy as np
from scipy.optimize import nnls

from optpolicy.common.arrays import FloatArray
from optpolicy.policies.learning.design import TrainingRows
from optpolicy.policies.learning.members import MEMBERS
from optpolicy.policies.learning.sums import Sum

_RESAMPLES = 100  # of the members' weights
_LEAST_SHARE = 0.03  # a member with less is not worth its place in the rule's file
_LEAST_RIDGE = 0.01  # its weight, so that people are ranked even where nothing validates
_ERRORS = 3.0  # standard errors by which a scorecard may differ from the stack
_UNEXPLAINED = 0.1  # of the predictions' variance; a scorecard then loses some 5% of the gain


def stacked_gains(design: TrainingRows, scores: FloatArray, base: int) -> list[Sum]:
    """Return the predicted gain of each other arm over the `base` arm, from `scores` [rows, arms].

    With many arms each is learned against their precision-weighted mean, so that the noise of one
    arm, such as a small one, is not in all.
    """
    if scores.shape[1] == 2:
        return [_stacked(design, scores[:, 1 - base] - scores[:, base])]
    noise = (scores.T - np.median(scores, axis=1)).var(axis=1)
    common = np.average(scores, 1, 1 / noise if noise.all() else None)
    own = [_stacked(design, each) for each in scores.T - common]
    return [each + own[base] * -1.0 for arm, each in enumerate(own) if arm != base]


def as_scorecard(design: TrainingRows, predicted: FloatArray, error: float) -> list[Sum] | None:
    """Return straight lines in place of the `predicted` gains [rows, arms], if they lose little.

    `error` is the standard error of an arm's gain.
    """
    lines = [design.ridge.fitted(each) for each in predicted.T]
    fitted = np.column_stack([own.constant + np.dot(design.inputs, own.slopes) for own in lines])
    left, spread = (
        (design.weights @ (predicted - each) ** 2).sum()
        for each in (fitted, np.average(predicted, 0, design.weights))
    )
    noise = (_ERRORS * error) ** 2 * predicted.size
    return lines if left <= min(_UNEXPLAINED * spread, noise) else None


def _stacked(design: TrainingRows, target: FloatArray) -> Sum:
    level = float(np.average(target, weights=design.weights))
    if not (spread := float(np.sqrt(np.average((target - level) ** 2, weights=design.weights)))):
        return Sum(level)
    target = (target - level) / spread
    fits = [member(design, target) for member in MEMBERS.values()]
    shares = _shares(np.array([fit.out_of_fold for fit in fits]), target, design.weights)
    shares[0] = max(shares[0], _LEAST_RIDGE)
    both = zip(fits, shares.tolist(), strict=True)
    return sum((fit.model() * (spread * share) for fit, share in both if share), Sum(level))


def _shares(predictions: FloatArray, target: FloatArray, weights: FloatArray) -> FloatArray:
    """Return the non-negative least-squares weights, averaged over the target's sampling noise."""
    weighted = predictions * weights
    root = np.linalg.cholesky(weighted @ predictions.T + 1e-3 * np.eye(len(predictions)))
    seen = np.linalg.solve(root, weighted @ target)
    noise = np.random.default_rng(0).standard_normal((_RESAMPLES, len(seen)))
    shares = np.mean([nnls(root.T, seen + each)[0] for each in noise], axis=0).clip(max=2)
    return np.asarray(shares * (shares >= _LEAST_SHARE))
