"""Learn a score by regressing differences of doubly robust scores on the covariates.

That is the DR-learner (Kennedy 2020). No guarantee rests on how well it does.
"""

import sys
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.linear_model import RidgeCV

from optpolicy.common.arrays import FloatArray
from optpolicy.common.errors import InputError
from optpolicy.common.sample_weights import fit_weighted, takes_weights
from optpolicy.policies.rare import RARE
from optpolicy.rules.ensemble import Points
from optpolicy.rules.questions import Among, Compare, IsMissing
from optpolicy.rules.score import (
    MAX_TERMS,
    Estimators,
    Number,
    Score,
    Term,
    features,
    rounded,
)

# For each row, on terms of unit variance. At the top the slopes are a hundredth of their raw size:
# no longer of use, but still a ranking.
_PENALTIES = np.geomspace(1e-3, 1e2, 16)
_STEPS = (0.1, 0.3, 0.5, 0.7, 0.9)  # quantiles: enough to follow a U or a threshold
_DIGITS = 4  # of a slope, far finer than its standard error


@dataclass(frozen=True, eq=False)
class Sample:
    """The rows to learn from. `gains` [rows, arms] are each arm's score less the base arm's."""

    covariates: pd.DataFrame
    gains: FloatArray
    arms: tuple[str, ...]
    weights: FloatArray


def terms_over(covariates: pd.DataFrame, as_typed: Sequence[str] = ()) -> list[Term]:
    """Return each number, each label, and whether each incomplete covariate is missing."""
    terms: list[Term] = []
    for name, column in covariates.items():
        name, marked = str(name), column.isna().any()
        if isinstance(column.dtype, pd.CategoricalDtype):
            named = column.cat.categories.drop(RARE, errors="ignore")
            labels = [*named, *[None] * int(marked)]
            terms += [Among(name, (label,), as_typed=name in as_typed) for label in labels]
        elif column.notna().any():
            median = float(column.quantile(0.5, "lower"))
            terms += [Number(name, median), *[IsMissing(name)] * int(marked)]
    if len(terms) > MAX_TERMS:
        raise InputError(
            f"The covariates make {len(terms):,} terms, counting each label as one, and a score "
            f"takes {MAX_TERMS}. Merge rare labels, or use fewer covariates."
        )
    return terms


def scorecard(terms: list[Term], sample: Sample) -> Score:
    """Return a ridge regression of the gains on the terms, as plain numbers.

    Leave-one-out error chooses the penalty, and whether the numbers get steps beside their slopes.
    """
    bent = [*terms, *_steps(terms, sample.covariates)]
    designs = [terms, bent] if len(terms) < len(bent) <= MAX_TERMS else [terms]
    fits = [_ridge(each, sample) for each in designs]
    return min(fits, key=lambda fit: fit[0])[1]


def estimated(
    terms: list[Term], sample: Sample, models: Sequence[Any], rng: np.random.Generator
) -> Score:
    """Fit one of `models` for each arm. A classifier learns a gain's sign, weighted by its size."""
    inputs, weights, sizes = features(tuple(terms), sample.covariates), sample.weights, []
    for model, gain in zip(models, sample.gains.T, strict=True):
        signed = is_classifier(model)
        target = np.where(gain > 0, 1, -1) if signed else gain
        weight = weights * np.abs(gain) if signed else weights
        sizes.append(float(weight.sum() / weights.sum()) if signed else None)
        try:
            with redirect_stdout(sys.stderr):  # some models chatter, and --json must stay JSON
                _fit(model, inputs, target, weight, rng)
                model.predict(inputs[:1])  # some find out only here that they cannot work
        except Exception as error:  # each estimator has errors of its own
            raise InputError(f"The score model could not be fitted: {error}") from error
    return Score(sample.arms, tuple(terms), Estimators(tuple(models), tuple(sizes)))


def _fit(
    model: Any, inputs: FloatArray, target: Any, weights: FloatArray, rng: np.random.Generator
) -> Any:
    """Fit on shuffled rows. For a model that takes no weights, rows are drawn by weight."""
    rows = rng.permutation(len(inputs))
    if np.ptp(weights) == 0:
        return model.fit(inputs[rows], target[rows])
    if takes_weights(model):
        with suppress(TypeError, ValueError):  # a wrapper may not pass them on
            return fit_weighted(model, inputs[rows], target[rows], weights[rows] / weights.mean())
    rows = rng.choice(rows, len(rows), p=weights[rows] / weights.sum())
    return model.fit(inputs[rows], target[rows])


def _steps(terms: list[Term], covariates: pd.DataFrame) -> Iterator[Compare]:
    for term in terms:
        if isinstance(term, Number) and (column := covariates[term.column]).nunique() > 2:
            for cut in column.quantile(_STEPS, "lower").unique().tolist():
                yield Compare(term.column, ">", float(cut), term.fill > cut or None)


def _ridge(terms: list[Term], sample: Sample) -> tuple[float, Score]:
    """Return the leave-one-out error, and the score."""
    gains, weights, arms = sample.gains, sample.weights, sample.arms
    inputs = features(tuple(terms), sample.covariates)
    varies = np.ptp(inputs, axis=0) > 0
    if not varies.any():
        raise InputError("No covariate varies in the rows that the score is learned from.")
    inputs, kept = inputs[:, varies], tuple(np.array(terms, object)[varies])
    means = np.average(inputs, 0, weights)
    # A question keeps the scale of an even one, so that a rare label is shrunk, not magnified.
    scales = np.where([isinstance(term, Number) for term in kept], inputs.std(axis=0), 0.5)
    fit = RidgeCV(_PENALTIES * len(inputs))
    fit.fit((inputs - means) / scales, gains, weights / weights.mean())
    slopes = rounded(fit.coef_.reshape(len(arms), -1).T / scales[:, None], _DIGITS)
    constant = np.average(gains, 0, weights) - means @ slopes
    points = Points(tuple(rounded(constant).tolist()), tuple(map(tuple, slopes.tolist())))
    return -fit.best_score_, Score(arms, kept, points)
