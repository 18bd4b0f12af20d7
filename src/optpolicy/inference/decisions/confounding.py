"""How much hidden confounding a claim survives, beside how much the covariates show.

The bound is that of Chernozhukov, Cinelli, Newey, Sharma and Syrgkanis (arXiv 2112.13398), and a
strength is the robustness value of Cinelli and Hazlett (2020): the share of the unexplained
variation, in the outcome and in the arm alike, that a confounder explains.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.inference.scores.base import Scores
from optpolicy.inference.scores.basis import Basis
from optpolicy.inference.scores.crossfit import CrossFit

_RIDGE = 1e-8  # a category's indicators add up to the intercept


def strength(ratio: float) -> float:
    """Return the R at which the bias factor R/√(1 − R) equals `ratio`."""
    return float((np.sqrt(ratio**4 + 4 * ratio**2) - ratio**2) / 2)


def survived(
    margin: float,
    scores: Scores,
    probabilities: FloatArray,
    outcome: int,
    picks: IntArray,
    against: int | None = None,
) -> float:
    """Return the strength that could bias a rule's level, or its gain over an arm, by `margin`."""
    own, rows = scores.residuals[outcome], np.arange(scores.rows)
    sides = [picks] if against is None else [picks, np.full_like(picks, against)]
    counted = np.ones(scores.rows, bool) if against is None else picks != against
    received = probabilities[rows, own.arms]
    inside = counted & np.any([own.arms == side for side in sides], axis=0)
    expected = counted * np.sum([1 / probabilities[rows, side] for side in sides], axis=0)
    noise, plain, debiased = (
        scores.weighted(each).mean()
        for each in (
            inside * own.values**2 * own.leverage * received,
            expected,
            2 * expected - inside / received**2,
        )
    )
    scale = np.sqrt(noise * max(plain, debiased))
    return strength(max(margin, 0) / scale) if scale > 1e-3 * abs(margin) else 1.0


def measured_strengths(fit: CrossFit, columns: Sequence[str], reference: int) -> dict[str, float]:
    """Return the strength that each covariate would have as a confounder, were it the hidden one.

    It comes from its partial R² with the primary outcome, and with being in the `reference` arm,
    in linear regressions. `columns` names the covariate behind each of the fit's columns.
    """
    basis, weights = Basis.of(fit.covariates), fit.scores.weighted(np.ones(len(fit.arms)))
    names = np.array([columns[source] for source in basis.sources])
    groups = {str(name): 1 + np.flatnonzero(names == name) for name in dict.fromkeys(names)}
    with_arms = np.vstack([basis.linear, fit.arms == np.arange(1, fit.scores.arms)[:, None]])
    seen = fit.outcomes[0].seen
    of_outcome = _partial(with_arms[:, seen], fit.outcomes[0].values[seen], weights[seen], groups)
    of_arm = _partial(basis.linear, 1.0 * (fit.arms == reference), weights, groups)
    return {
        name: strength(np.sqrt(outcome * arm / (1 - arm)))
        for name, outcome, arm in zip(groups, of_outcome, of_arm, strict=True)
    }


def _partial(
    lines: FloatArray, target: FloatArray, weights: FloatArray, groups: Mapping[str, IntArray]
) -> list[float]:
    """Return each group's partial R², less what as many useless columns would give."""
    shares, target = weights / weights.sum(), target - target.mean()
    inverse = np.linalg.inv(lines * shares @ lines.T + _RIDGE * np.eye(len(lines)))
    slopes = inverse @ (lines @ (shares * target))
    left = max(shares @ (target - slopes @ lines) ** 2, _RIDGE * target.var()) or 1.0
    by_chance, found = left / max(len(target) - len(lines), 1), []
    for own in groups.values():
        explained = slopes[own] @ np.linalg.solve(inverse[np.ix_(own, own)], slopes[own])
        found.append(max(explained - len(own) * by_chance, 0) / (explained + left))
    return found
