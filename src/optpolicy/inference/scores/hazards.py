"""Kaplan and Meier's curves and Cox's models, of an event or of censoring."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from optpolicy.common.arrays import BoolArray, FloatArray, IntArray
from optpolicy.inference.scores.models import BuiltIn, Likelihood, Loss


@dataclass(frozen=True, eq=False)
class Exits:
    """When each row's time at risk `ends`, and whether it `leaves` by the cause in question.

    With `last`, as for censoring, the other causes come first at a tied time.
    """

    ends: FloatArray
    leaves: BoolArray
    last: bool = False

    def take(self, rows: IntArray | BoolArray) -> "Exits":
        """Return these rows."""
        return replace(self, ends=self.ends[rows], leaves=self.leaves[rows])


@dataclass(frozen=True, eq=False)
class Curve:
    """A baseline's cumulative hazard: `totals[k]` once k of the increasing `times` have passed."""

    times: FloatArray
    totals: FloatArray

    def at(self, times: FloatArray, side: Literal["left", "right"] = "right") -> FloatArray:
        """Return the cumulative hazard at these times, or with "left" just before them."""
        return self.totals[np.searchsorted(self.times, times, side)]

    def mean_times(self, grid: FloatArray) -> FloatArray:
        """Return the mean time of the hazard within each step of a grid, or 0 if it has none."""
        moments = Curve(self.times, np.append(0, (self.times * np.diff(self.totals)).cumsum()))
        hazards = np.diff(self.at(grid))
        return np.diff(moments.at(grid)) / np.where(hazards > 0, hazards, 1)


@dataclass(frozen=True, eq=False)
class Hazard:
    """A `baseline`, and some rows' `risks` relative to it."""

    baseline: Curve
    risks: FloatArray


@dataclass(frozen=True, eq=False)
class RiskSets:
    """The distinct `times` of an exit, and how many of them each row was at risk for."""

    times: FloatArray
    exposure: IntArray
    exits: BoolArray
    weights: FloatArray

    @classmethod
    def of(cls, exits: Exits, weights: FloatArray) -> "RiskSets":
        """Count who is at risk at each exit."""
        times = np.unique(exits.ends[exits.leaves])
        exposure = np.searchsorted(times, exits.ends, "right")
        if exits.last:
            exposure = np.where(exits.leaves, exposure, np.searchsorted(times, exits.ends, "left"))
        return cls(times, exposure, exits.leaves, weights)

    def curve(self, risks: FloatArray | float = 1.0) -> Curve:
        """Return the baseline for these relative risks. With equal ones it is Kaplan and Meier's.

        A curve never falls to zero: where all the m rows at risk leave, it keeps 1/(m + 1).
        """
        present, count = self._at_risk(self.weights), self._at_risk(np.ones(len(self.weights)))
        steps = -np.log1p(-np.minimum(self._leaving() / present, count / (count + 1)))
        steps *= self._exposed(self.weights) / self._exposed(self.weights * risks)
        return Curve(self.times, np.append(0, steps.cumsum()))

    def residuals(self) -> FloatArray:
        """Return each row's exits, less those to be expected if the covariates did not matter."""
        return self.exits - self._expected(self._leaving() / self._at_risk(self.weights))

    def cox_loss(self) -> Loss:
        """Return Cox's negative partial log-likelihood, with nearly Efron's rule for ties."""
        leaving, mass = self._leaving(), self.weights * self.exits

        def loss(predictors: FloatArray) -> tuple[float, FloatArray]:
            logs = np.maximum(predictors[0] - predictors.max(), -500)  # exp stays above zero
            risks = self.weights * np.exp(logs)
            present = self._exposed(risks)
            hazards = leaving / present
            spared = self.exits * np.append(0, self._spared * hazards)[self.exposure]
            gradient = risks * (self._expected(hazards) - spared) - mass
            return leaving @ np.log(present) - mass @ logs, gradient[None]

        return loss

    @cached_property
    def _spared(self) -> FloatArray:
        """Of d tied exits, the mean share already gone when one of them happens: (d − 1)/2d."""
        return (1 - 1 / self._last_at(self.exits.astype(float))) / 2

    def _exposed(self, values: FloatArray) -> FloatArray:
        return self._at_risk(values) - self._spared * self._last_at(values * self.exits)

    def _leaving(self) -> FloatArray:
        return self._last_at(self.weights * self.exits)

    def _at_risk(self, values: FloatArray) -> FloatArray:
        return self._last_at(values)[::-1].cumsum()[::-1]

    def _last_at(self, values: FloatArray) -> FloatArray:
        return np.bincount(self.exposure, values, len(self.times) + 1)[1:].astype(float)

    def _expected(self, hazards: FloatArray) -> FloatArray:
        return np.append(0, hazards.cumsum())[self.exposure]


def cox_models(
    models: BuiltIn, exits: Exits, usable: BoolArray, folds: IntArray, unshrunk: bool
) -> list[tuple[IntArray, Hazard]]:
    """Return each fold's `usable` rows, and their hazard by a Cox model of the other folds.

    The baseline is that of all the rows. One from the other folds alone would give a row that
    outlasts theirs a weight that no other row's offsets. Unless the covariates are shown to
    matter, or the model is to be `unshrunk`, all risks are 1.
    """
    rows = np.flatnonzero(usable)
    weights = np.ones(len(rows)) if models.weights is None else models.weights[rows]
    everyone, residuals = RiskSets.of(exits.take(rows), weights), np.zeros((len(usable), 1))
    residuals[rows, 0] = everyone.residuals()
    risks = [np.ones(len(rows))] * (folds.max() + 1)
    if unshrunk or models.predicts(residuals[:, 0], usable, folds):
        fits = models.likelihoods(residuals, usable, folds, unshrunk=unshrunk)
        risks = [_risks(model, exits, rows) for _, model in fits]
    held = [folds[rows] == fold for fold in range(len(risks))]
    return [
        (rows[some], Hazard(everyone.curve(own), own[some]))
        for some, own in zip(held, risks, strict=True)
    ]


def _risks(model: Likelihood, exits: Exits, rows: IntArray) -> FloatArray:
    """Return some rows' relative risks, within the range of those that the model was fitted on."""
    sets = RiskSets.of(exits.take(model.training), model.weights)
    if not sets.exits.any():
        return np.ones(len(rows))
    fitted, new = model.fit(sets.cox_loss(), np.zeros(1), float(model.weights @ sets.exits), rows)
    return np.exp(new[0].clip(fitted.min(), fitted.max()))
