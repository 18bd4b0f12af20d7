"""Cross-fitted augmented inverse-probability-weighted (AIPW) scores from a trial's arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.common.errors import InputError
from optpolicy.inference.scores.base import Scores
from optpolicy.inference.scores.basis import Basis, filled
from optpolicy.inference.scores.boosting import Effort
from optpolicy.inference.scores.estimators import Estimator
from optpolicy.inference.scores.folds import canonical_order, fold_units, spread_folds
from optpolicy.inference.scores.models import BuiltIn
from optpolicy.inference.scores.nuisance import Fitted, Nuisance
from optpolicy.inference.scores.outcomes.base import UNBOUNDED, Completed, Outcome
from optpolicy.inference.scores.outcomes.missing import measured
from optpolicy.inference.scores.propensity import (
    Overlap,
    describe_overlap,
    exposure,
    passed_over,
    stated_probabilities,
)
from optpolicy.inference.scores.residuals import Residuals

_LARGEST = 1e100  # squares and fourth powers of anything larger would overflow downstream
_STEADY_UNITS = 8_000  # splits are repeated until units × splits reaches this, to steady them
_MOST_SPLITS, _MOST_SLOW_SPLITS = 10, 3  # trees and users' estimators are far slower than a ridge
_MOST_SOLVING = 200_000_000  # splits × features³: a few seconds of eigendecompositions


@dataclass(frozen=True, eq=False)
class CrossFit:
    """Scores and what they were made of. `probabilities` is [rows, arms], NaN where unstated.

    `completed` has an entry for each of the `outcomes`. `unassignable` [rows, arms] is 1 where an
    estimated probability was raised to the floor. `unreached` also marks those who were passed
    over: a model alone speaks for them all. Only the `scores` are ever negated.
    """

    scores: Scores
    covariates: FloatArray
    arms: IntArray
    outcomes: Sequence[Outcome]
    completed: Sequence[Completed]
    predictions: FloatArray
    probabilities: FloatArray
    unassignable: FloatArray
    unreached: FloatArray
    overlap: Overlap

    @property
    def received(self) -> FloatArray:
        """The probability of each row's own arm."""
        return self.probabilities[np.arange(len(self.arms)), self.arms]


def doubly_robust(
    arms: IntArray, outcomes: FloatArray, predictions: FloatArray, received: FloatArray
) -> FloatArray:
    """Return m(a, x) + 1{A = a}(y − m(a, x)) / p(a | x), as [rows, arms, outcomes]."""
    values = predictions.reshape(-1, outcomes.shape[1]).copy()
    own = np.arange(len(arms)) * predictions.shape[1] + arms
    expected = values.take(own, axis=0)
    values[own] = expected + (outcomes - expected) / received[:, None]
    return values.reshape(predictions.shape)


def cross_fit(
    covariates: ArrayLike,
    arms: ArrayLike,
    outcomes: ArrayLike | Sequence[Outcome],
    *,
    probabilities: ArrayLike | None = None,
    clusters: ArrayLike | None = None,
    weights: FloatArray | None = None,
    lower_is_better: bool = False,
    model: Any = None,
    propensity_model: Any = None,
    frame: pd.DataFrame | None = None,
    seed: int = 0,
    arm_names: Sequence[str] | None = None,
    rough: bool = False,
) -> CrossFit:
    """Return doubly robust scores whose models never saw the row, or the cluster, they score.

    `covariates` is [rows, columns] and `outcomes` [rows, outcomes], or a list of their kinds; both
    may hold NaN. `arms` holds codes from 0. `probabilities` is [arms], [rows, arms], or [rows] for
    the arm received; without it they are estimated. `model` and `propensity_model` are
    scikit-learn estimators in place of the built-in ones, and `frame` holds the covariates by name
    for them. With `lower_is_better` the first outcome's scores are negated, after the models have
    seen it as it is. A `rough` fit is quicker: it takes one split, and no boosted trees.
    """
    x, y, codes = _numbers(covariates, "Covariates"), _kinds(outcomes), np.asarray(arms, np.intp)
    groups = None if clusters is None else np.unique(np.asarray(clusters), return_inverse=True)[1]
    _check_replication(codes, groups, arm_names or [str(arm) for arm in range(codes.max() + 1)])
    weights = None if weights is None else _numbers(weights, "Weights")
    estimated = probabilities is None
    chances = None if estimated else stated_probabilities(np.asarray(probabilities, float), codes)
    units = None if groups is None else fold_units(x, codes, groups)
    rows = _Rows(x, codes, y, units, weights, frame, -1.0 if lower_is_better else 1.0)
    fitted = rows.out_of_fold(model, propensity_model, seed, estimate=estimated, rough=rough)
    chances = fitted.probabilities if chances is None else chances
    unassignable = unreached = fitted.unassignable
    if estimated:
        unreached = np.maximum(unassignable, passed_over(chances, codes, weights, groups))
    fitted = fitted._replace(probabilities=chances, unassignable=unreached)
    received = chances[np.arange(len(codes)), codes]
    completed = [Completed(*own) for own in fitted.completed.T]
    crowding = (x.shape[1] / np.bincount(codes)).clip(max=1) if estimated else None
    scores = Scores(
        doubly_robust(codes, fitted.completed[:, 0], fitted.predictions, received),
        groups,
        weights,
        tuple(_residuals(own, k, codes, fitted, crowding) for k, own in enumerate(y)),
    )
    return CrossFit(
        scores.minimising() if lower_is_better else scores,
        x,
        codes,
        y,
        completed,
        fitted.predictions,
        chances,
        unassignable,
        unreached,
        describe_overlap(chances, codes, estimated=estimated),
    )


def _kinds(outcomes: Any) -> list[Outcome]:
    if not isinstance(outcomes[0], Outcome):
        outcomes = map(measured, np.asarray(outcomes, dtype=np.float64).T.copy())
    for own in (kinds := list(outcomes)):
        _numbers(own.values, "Outcomes")
    return kinds


def _residuals(
    outcome: Outcome, k: int, arms: IntArray, fitted: Fitted, crowding: FloatArray | None
) -> Residuals:
    own, completed = (np.arange(len(arms)), arms), Completed(*fitted.completed[:, :, k].T)
    values, span = outcome.values, outcome.span
    return Residuals(
        arms,
        np.nan_to_num(values - fitted.predictions[:, :, k][own]),
        completed.weights / fitted.probabilities[own],
        (np.nanmin(values), np.nanmax(values)) if span == UNBOUNDED else span,
        span,
        outcome.is_binary,
        exposure(fitted.probabilities, fitted.unassignable, arms, completed),
        crowding,
    )


@dataclass(frozen=True, eq=False)
class _Rows:
    """The arguments of `cross_fit` that have an entry for each row, and the primary's sign.

    `clusters` are the units that the folds keep whole.
    """

    x: FloatArray
    arms: IntArray
    y: Sequence[Outcome]
    clusters: IntArray | None
    weights: FloatArray | None
    frame: pd.DataFrame | None
    sign: float

    def out_of_fold(
        self, model: Any, propensity: Any, seed: int, *, estimate: bool, rough: bool
    ) -> Fitted:
        """Fit on the rows in their canonical order. Small samples average over several splits."""
        order, arms, units = self._canonical()
        x, y = self.x.take(order, axis=0), [own.take(order) for own in self.y]
        weights = None if self.weights is None else self.weights[order] / self.weights.mean()
        clusters = None if self.clusters is None else units
        built_in = BuiltIn(Basis.of(x), weights, clusters, effort=None if rough else Effort())

        def users(estimator: Any, role: str) -> Estimator | None:
            if estimator is None:
                return None
            numbers = np.column_stack([column for _, column in filled(x)] or [np.zeros(len(x))])
            frame = None if self.frame is None else self.frame.take(order)
            return Estimator(estimator, role, numbers, frame, weights, seed)

        classifier = (users(propensity, "propensity model") or built_in) if estimate else None
        nuisance = Nuisance(arms, y, built_in, users(model, "outcome model"), classifier)
        most = _MOST_SPLITS if model is None and propensity is None else _MOST_SLOW_SPLITS
        fits = list(_splits(nuisance, units, 1 if rough else most, seed))
        row_of, arm_of = np.empty_like(order), np.empty(arms.max() + 1, dtype=np.intp)
        row_of[order], arm_of[self.arms[order]] = np.arange(len(order)), arms
        *by_arm, completed = (
            sum(parts[1:], parts[0]).take(row_of, axis=0) / len(fits)
            for parts in zip(*fits, strict=True)
        )
        return Fitted._make([*(each.take(arm_of, axis=1) for each in by_arm), completed])

    def _canonical(self) -> tuple[IntArray, IntArray, IntArray]:
        """Order by what the primary outcome's scores depend on, before any other outcome."""
        primary = [self.sign * key for key in self.y[0].keys]  # a mirror image gets the same folds
        leading = [*self.x.T, *primary, *([] if self.weights is None else [self.weights])]
        later = [key for own in self.y[1:] for key in own.keys]
        return canonical_order(leading, self.arms, self.clusters, later)


def _splits(nuisance: Nuisance, units: IntArray, most: int, seed: int) -> Iterator[Fitted]:
    """Yield the fits on as many random splits as steady them, and are affordable."""
    models, rng = nuisance.built_in, np.random.default_rng(seed)
    present = [own.needed for own in nuisance.outcomes]
    affordable = max(_MOST_SOLVING // models.basis.additive.shape[1] ** 3, 1)
    with_trees = min(-(-_STEADY_UNITS // len(units)), _MOST_SLOW_SPLITS)
    for done in range(min(-(-_STEADY_UNITS // int(units.max() + 1)), most, affordable)):
        if done >= with_trees and models.effort and models.effort.boosted:
            return
        yield nuisance.fit(spread_folds(nuisance.arms, units, present, rng))


def _numbers(values: ArrayLike, what: str) -> FloatArray:
    array = np.asarray(values, dtype=np.float64)
    if (np.abs(array) > _LARGEST).any():
        raise InputError(f"{what} must be finite, and at most {_LARGEST:g} in size.")
    return array


def _check_replication(codes: IntArray, groups: IntArray | None, names: Sequence[str]) -> None:
    """An arm needs one unit to fit its model on, and another to score."""
    present = codes if groups is None else np.unique(groups * len(names) + codes) % len(names)
    unit = "rows" if groups is None else "clusters"
    for name, count in zip(names, np.bincount(present, minlength=len(names)), strict=True):
        if count < 2:
            raise InputError(
                f"Each arm must occur in at least 2 {unit}, and arm {name!r} occurs in {count}. "
                "Check its spelling, merge it with another arm, or leave it out."
            )
