"""Gradient-boosted trees (Friedman 2001), for outcomes that a regression cannot follow.

Trees cost far more than the regression, so a quick test first asks whether they could help.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optpolicy.common.arrays import BoolArray, FloatArray, IntArray
from optpolicy.inference.scores.basis import Basis
from optpolicy.inference.scores.selection import Choice, predict, standouts

FEWEST_ROWS = 1_000  # trees gain little on fewer, and their library takes a second to load
_MOST_CELLS, _AMPLE_ROWS = 600_000, 20_000  # trees learn from rows × columns, or so many rows
_FALSE_LEADS = 0.01  # the chance that noise earns the trees a trial, which costs only time
_PATCHWORK = 8  # products: a regression that needs so many is probably of the wrong shape
_WORK, _ROUNDS = 1_000_000, (50, 300)  # rows × rounds, and the bounds on the rounds
_PATIENCE, _BINS = 6, 128
_STRETCH, _UNSHRUNK_STRETCH = 1.5, 3.0  # of the rounds that validate best
_SETTINGS = {
    "max_depth": 4,
    "eta": 0.4,
    "lambda": 20,  # in rows: a leaf of so many is shrunk by half
    "min_child_weight": 5,
    "max_bin": _BINS,
    "base_score": 0,
    "nthread": 1,
    "seed": 0,
}


@dataclass
class Effort:
    """Whether any trees have been grown for a trial, which can then afford fewer splits."""

    boosted: bool = False


@dataclass(frozen=True, eq=False)
class Boosting:
    """Trees on the covariates and the arm, so that arms share what they have in common.

    The arrays have an entry for each row, and rows of arm −1 are only predicted. `unshrunk` asks
    for little bias at some cost in variance, as a model beside an estimated weight should have.
    """

    basis: Basis
    arms: IntArray
    folds: IntArray
    weights: FloatArray
    clusters: IntArray | None
    unshrunk: bool
    effort: Effort

    def improve(
        self, fitted: FloatArray, by_arm: Sequence[list[Choice]], targets: FloatArray, fold: int
    ) -> None:
        """Replace a fold's [arms, targets, rows] from its regressions, where trees do better.

        The fold's own `targets` have no say. The next fold judges trees grown on the others.
        """
        folds, targets = self.folds[self._sample], targets[self._sample]
        judging = folds == (fold + 1) % (self.folds.max() + 1)
        growing = (folds != fold) & ~judging
        if not (judging.any() and growing.any()):
            return
        for k, (y, ridge) in enumerate(zip(targets.T, self._expected(by_arm), strict=True)):
            choices = [own[k] for own in by_arm]
            patchwork = self.unshrunk and max(len(own.terms) for own in choices) >= _PATCHWORK
            if not (patchwork or self._is_rough(np.where(folds == fold, 0, y - ridge))):
                continue
            self.effort.boosted = True
            rival = self._expected([[own.inner] for own in choices])[0]
            if rounds := self._rounds(y, rival, growing, judging):
                fitted[:, k] = fitted[:, k] / 2 + self._other_half(y, ridge, rounds, fold)

    def _is_rough(self, residuals: FloatArray) -> bool:
        """Whether a step, or a product of two, goes with the residuals of some arm or of all."""
        places, steps = self._tested
        rows = self._sample[places]
        weighted = residuals[places] * self.weights[rows]
        weighted = (weighted / (np.abs(weighted).max() or 1)).astype(steps.dtype)
        ends = np.flatnonzero(np.diff(self.arms[rows], prepend=-1, append=-1))
        groups = [slice(None), *map(slice, ends[:-1], ends[1:])]
        return any(
            standouts(
                steps[own].T,
                weighted[own],
                _FALSE_LEADS / len(groups),
                None if self.clusters is None else self.clusters[rows[own]],
            )
            for own in groups
        )

    def _rounds(
        self, y: FloatArray, ridge: FloatArray, growing: BoolArray, judging: BoolArray
    ) -> int:
        """Return how many trees to grow, or 0 if the `ridge` predicts the judging rows as well."""
        import xgboost

        _, scale, left = self._start(y, ridge, growing)
        most = int(np.clip(_WORK // len(y), *_ROUNDS))
        grown = self._matrix(left, growing, self._binned)
        trees = xgboost.train(
            _SETTINGS,
            grown,
            most // 2,
            evals=[(self._matrix(left, judging, grown), "judging")],
            early_stopping_rounds=_PATIENCE,
            verbose_eval=False,
        )
        loss = np.average((y - ridge)[judging] ** 2, weights=self.weights[self._sample[judging]])
        if (scale * trees.best_score) ** 2 >= loss:
            return 0
        stretch = _UNSHRUNK_STRETCH if self.unshrunk else _STRETCH
        return min(round(stretch * (trees.best_iteration + 1)), most)

    def _other_half(self, y: FloatArray, ridge: FloatArray, rounds: int, fold: int) -> FloatArray:
        """Return [arms, the fold's rows]: what the plane and the trees add to half the `ridge`."""
        import xgboost

        training, rows = self.folds[self._sample] != fold, np.flatnonzero(self.folds == fold)
        slopes, scale, left = self._start(y, ridge, training)
        trees = xgboost.train(_SETTINGS, self._matrix(left, training, self._binned), rounds)
        every = (self._columns(rows, np.full(len(rows), arm)) for arm in range(self.arms.max() + 1))
        return np.array([own @ slopes / 2 + scale * trees.inplace_predict(own) for own in every])

    def _start(
        self, y: FloatArray, ridge: FloatArray, training: BoolArray
    ) -> tuple[FloatArray, float, FloatArray]:
        """Return a plane's slopes, and the scale and standardised values of what trees must learn.

        Trees start halfway between the `ridge` and the plane. They are slow to undo a spline's
        noise, and slow to learn a smooth curve, so either end alone predicts worse.
        """
        columns = self._design[training]
        weighted = columns.T * self.weights[self._sample[training]]
        penalty = np.diag(np.arange(len(weighted)) > 0)  # one row's worth, for collinear columns
        slopes = np.linalg.solve(weighted @ columns + penalty, weighted @ y[training])
        left = y - (ridge + self._design @ slopes) / 2
        scale = float(left[training].std()) or 1.0
        return slopes.astype(float), scale, left / scale

    def _matrix(self, labels: FloatArray, own: BoolArray, like: Any) -> Any:
        """Return some rows of the sample, in the bins of another matrix."""
        import xgboost

        weights = self.weights[self._sample[own]]
        return xgboost.QuantileDMatrix(
            self._design[own], labels[own], weight=weights, ref=like, max_bin=_BINS, nthread=1
        )

    def _expected(self, by_arm: Sequence[list[Choice]]) -> FloatArray:
        """Return [targets, sample]: the regressions' predictions, each in the row's own arm."""
        expected = np.empty((len(by_arm[0]), len(self._sample)))
        for arm, choices in enumerate(by_arm):
            own = np.flatnonzero(self.arms[self._sample] == arm)
            expected[:, own] = predict(self.basis, choices, self._sample[own])
        return expected

    def _columns(self, rows: IntArray, arms: IntArray) -> FloatArray:
        """Return [rows, columns]: ones, the lines, and the arms. Of two arms, one tells both."""
        count = self.arms.max() + 1
        chosen = arms[:, None] == np.arange(int(count == 2), count)
        return np.hstack([self.basis.linear.take(rows, axis=1).T, chosen])

    @cached_property
    def _sample(self) -> IntArray:
        """The rows to learn from: all that have an arm, or in a large trial an even spread."""
        most = max(_MOST_CELLS // len(self.basis.sources), _AMPLE_ROWS)
        return _spread(np.flatnonzero(self.arms >= 0), most)

    @cached_property
    def _design(self) -> FloatArray:
        return self._columns(self._sample, self.arms[self._sample])

    @cached_property
    def _binned(self) -> Any:
        """The sample's columns. Finding their bins once saves a third of the time."""
        import xgboost

        return xgboost.QuantileDMatrix(self._design, max_bin=_BINS, nthread=1)

    @cached_property
    def _tested(self) -> tuple[IntArray, NDArray[Any]]:
        """The places in the sample of the rows that the test reads, by arm, and their steps."""
        places = _spread(np.argsort(self.arms[self._sample], kind="stable"), _AMPLE_ROWS)
        return places, self.basis.coarse_steps(self._sample[places])


def _spread(rows: IntArray, most: int) -> IntArray:
    return rows if len(rows) <= most else rows[np.arange(most) * len(rows) // most]
