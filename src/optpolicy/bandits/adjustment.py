"""Regression adjustment: predict each unit's reward from what was known before its draw.

The prediction only moves the centre of the bets on that unit, by the same amount for every action.
It is fitted on earlier units alone, so a poor one costs units and never the guarantee.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, pairwise

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from optpolicy.bandits.resumable import Arrays, Document, State, Units, in_pieces
from optpolicy.common.arrays import FloatArray
from optpolicy.policies.covariates import Covariate, Numeric
from optpolicy.policies.grid import Grid

MOST_TERMS = 200
"""A fit then takes milliseconds. Further terms are left out, those of rules' covariates first."""
_KNOTS = (0, 0.05, 0.25, 0.5, 0.75, 0.95, 1)  # quantiles; the outer ones serve the long tails
_PENALTIES = 4.0 ** np.arange(-2, 9)
_LEAST_GAIN = 0.01  # of the variance; a model that explains less is not worth its own noise
_LUCK = 10  # over the units: a gain that useless terms seldom reach
_LEAST_PIECE, _MOST_PIECE = (
    100,
    10_000,
)  # units between fits, which are otherwise half of all so far


def with_knots(past: pd.DataFrame, as_typed: Sequence[str] = ()) -> Grid:
    """Return the covariates, with each number cut at quantiles of its distinct past values."""
    numbers = {name: own.dropna().unique() for name, own in past.select_dtypes("number").items()}
    knots = {str(name): np.quantile(own, _KNOTS) for name, own in numbers.items() if len(own)}
    return Grid.fit(past, knots, as_typed)


class Adjustment:
    """A ridge regression of the reward on the `baseline` covariates and the contexts' bins.

    A number enters by a linear spline, which is flat beyond its knots, and a label by an indicator.
    """

    def __init__(self, adjust: Grid, grid: Grid, reward_range: tuple[float, float]) -> None:
        self._adjust, self._grid, self._range = adjust, grid, reward_range
        nobody = np.zeros((0, len(adjust.covariates))), np.zeros((0, len(grid.covariates)))
        self._products = np.zeros((self._terms(*nobody).shape[1] + 1,) * 2)
        """The sums of products of the terms, of which the first is 1, and the scaled reward."""

    def count(
        self, units: Units, rng: np.random.Generator, journal: Sequence[Document] | None = None
    ) -> tuple[Units, list[Document]]:
        """Return the units shuffled, each with a shift from those before it, and the models."""
        order, shifts, made = rng.permutation(len(units)), [np.zeros(0)], []
        for piece, model in in_pieces(units, order, journal, self._fit):
            terms = self._terms(piece.baseline, piece.contexts)
            weights = model["weights"] or np.zeros(terms.shape[1])
            shifts.append((terms @ weights).clip(-model["mean"], 1 - model["mean"]))
            rewards = (piece.outcomes[:, 0] - self._range[0]) / np.ptp(self._range)
            rows = np.column_stack([terms, rewards])[np.isfinite(rewards)]
            self._products += rows.T @ rows
            made.append(model)
        return replace(units.take(order), shifts=np.concatenate(shifts)), made

    def state(self) -> State:
        """Return all that has been learnt."""
        return {}, {"products": self._products.copy()}

    def restore(self, document: Document, arrays: Arrays) -> None:
        """Go on from a `state`."""
        self._products = arrays["products"].copy()

    def _fit(self) -> Document:
        """Return the next piece's size, the mean reward, and a shift's weights if one helps."""
        count = self._products[0, 0]
        means = self._products[0, 1:] / max(count, 1)
        slopes = _ridge(self._products[1:, 1:] - count * np.outer(means, means), count)
        return {
            "units": int(np.clip(count // 2, _LEAST_PIECE, _MOST_PIECE)),
            "mean": float(means[-1]),
            "weights": [] if slopes is None else np.append(-means[:-1] @ slopes, slopes).tolist(),
        }

    def _terms(self, baseline: FloatArray | None, contexts: FloatArray) -> FloatArray:
        """Return [units, terms], each between 0 and 1."""
        return np.column_stack(list(islice(self._columns(baseline, contexts), MOST_TERMS)))

    def _columns(self, baseline: FloatArray | None, contexts: FloatArray) -> Iterator[FloatArray]:
        yield np.ones(len(contexts))
        for each, values in zip(
            self._adjust.covariates, () if baseline is None else baseline.T, strict=True
        ):
            if isinstance(each, Numeric):
                yield from _spline(values, each.cuts)
            else:
                yield from _labels(values, each)
        for each, bins in zip(self._grid.covariates, contexts.T, strict=True):
            if isinstance(each, Numeric):
                knots = np.unique(np.round(np.multiply(_KNOTS, len(each.cuts))))
                yield from _spline(np.where(bins > len(each.cuts), np.nan, bins), knots)
            else:
                yield from _labels(bins, each)


def _spline(values: FloatArray, knots: ArrayLike) -> Iterator[FloatArray]:
    yield np.isnan(values)
    for low, high in pairwise(np.asarray(knots)):
        yield np.nan_to_num((values.clip(low, high) - low) / (high - low))


def _labels(bins: FloatArray, covariate: Covariate) -> Iterator[FloatArray]:
    return (bins == each for each in range(1, covariate.bins))


def _ridge(scatter: FloatArray, count: float) -> FloatArray | None:
    """Return the slopes that generalised cross-validation prefers, unless they gain too little.

    `scatter` has the centred products of the terms and, last, the reward.
    """
    if count < _LEAST_PIECE or scatter[-1, -1] <= 0:
        return None
    spreads, axes = np.linalg.eigh(scatter[:-1, :-1])
    along, inverses = scatter[-1, :-1] @ axes, 1 / (spreads.clip(0) + _PENALTIES[:, None])
    residuals = scatter[-1, -1] - (inverses * (2 - spreads * inverses)) @ along**2
    free = np.maximum(1 - inverses @ spreads / (count - 1), 1 / count)
    risks = residuals / free**2 / scatter[-1, -1]
    best = risks.argmin()
    return (
        axes @ (inverses[best] * along) if risks[best] < 1 - _LEAST_GAIN - _LUCK / count else None
    )
