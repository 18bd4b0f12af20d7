"""The built-in learner: a super learner (van der Laan, Polley and Hubbard 2007) of the gains."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import nnls

from optpolicy.common.arrays import FloatArray
from optpolicy.policies.learning.members import MEMBERS, PENALTIES, Design, Ridge
from optpolicy.policies.learning.sums import Sum
from optpolicy.rules.score import Number, Term

_UNEXPLAINED = 0.1  # of the predictions' variance; a scorecard then loses some 5% of the gain
_LEAST_RIDGE = 0.01  # its weight, so that people are ranked even where nothing validates


def scales_of(inputs: FloatArray, terms: Sequence[Term]) -> FloatArray:
    """A question keeps the scale of an even one, so that a rare label is shrunk, not magnified."""
    spreads = inputs.std(axis=0)
    numbers = [isinstance(term, Number) for term in terms] & (np.ptp(inputs, axis=0) > 0)
    return np.where(numbers, spreads, 0.5)


def stacked_gains(design: Design, scores: FloatArray, base: int) -> list[Sum]:
    """Return the predicted gain of each other arm over the `base` arm, from `scores` [rows, arms].

    With many arms each is learned against their mean, so that the base arm's noise is not in all.
    """
    if scores.shape[1] == 2:
        return [stacked(design, scores[:, 1 - base] - scores[:, base])]
    own = [stacked(design, each) for each in scores.T - scores.mean(axis=1)]
    return [each + own[base] * -1.0 for arm, each in enumerate(own) if arm != base]


def stacked(design: Design, target: FloatArray) -> Sum:
    """Weigh the members by non-negative least squares of the target on their predictions."""
    level = float(np.average(target, weights=design.weights))
    if not (spread := float(target.std())):
        return Sum(level)
    target, roots = (target - level) / spread, np.sqrt(design.weights)
    fits = [member(design, target) for member in MEMBERS.values()]
    shares = nnls(np.transpose([roots * fit.out_of_fold for fit in fits]), roots * target)[0]
    shares[0] = max(shares[0], _LEAST_RIDGE)
    both = zip(fits, shares.tolist(), strict=True)
    return sum((fit.model() * (spread * share) for fit, share in both if share), Sum(level))


def as_scorecard(
    inputs: FloatArray, scales: FloatArray, weights: FloatArray, predicted: FloatArray
) -> list[Sum] | None:
    """Return straight lines in place of the `predicted` gains [rows, arms], if they lose little."""
    ridge = Ridge(inputs, scales, weights)
    lines = [ridge.path(each, PENALTIES[:1]) for each in predicted.T]
    fitted = np.hstack([constant + inputs @ slopes for constant, slopes in lines])
    spread = weights @ (predicted - np.average(predicted, 0, weights)) ** 2
    if (weights @ (predicted - fitted) ** 2).sum() > _UNEXPLAINED * spread.sum():
        return None
    return [Sum(constant.item(), slopes[:, 0]) for constant, slopes in lines]
