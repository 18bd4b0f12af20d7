"""A censored time, turned into an outcome whose mean is that of the times that were not all seen.

The transformation is the augmented inverse-probability-of-censoring weighting (IPCW) of Rubin and
van der Laan (2007). docs/methods/scores.md has the formulas.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from optpolicy.common.arrays import BoolArray, FloatArray
from optpolicy.inference.scores.hazards import Exits, Hazard, RiskSets, cox_models
from optpolicy.inference.scores.outcomes.base import (
    FLOOR,
    Completed,
    Folding,
    Outcome,
    least_chance,
)

LEAST_FOLLOWED = 0.05  # the chance of lasting uncensored to the horizon: one row stands for 20
_STEPS = 50  # of Q in time, each over 2% of the rows; only the error in L multiplies what is lost
_CURVE_POINTS = 201  # steps of about three pixels


@dataclass(frozen=True, eq=False)
class Censored(Outcome):
    """The `time` at which each row's observation ended, and whether the `event` ended it.

    The outcome is the `mean` time free of the event up to the `horizon`, or being `alive` at it.
    """

    lost_as: ClassVar[str] = "censored"
    cure: ClassVar[str] = "Choose an earlier horizon."
    suits_any_model: ClassVar[bool] = False

    time: FloatArray
    event: BoolArray
    horizon: float
    summary: Literal["mean", "alive"]

    @property
    def end(self) -> FloatArray:
        """The time, up to the horizon."""
        return np.minimum(self.time, self.horizon)

    @property
    def failed(self) -> BoolArray:
        """Who was seen to have the event by the horizon."""
        return self.event & (self.time <= self.horizon)

    @property
    def causes(self) -> list[BoolArray]:
        """Who was seen to leave by each cause that settles the outcome, the event first."""
        return [self.failed]

    @property
    def seen(self) -> BoolArray:
        return np.any(self.causes, axis=0) | (self.time >= self.horizon)

    @property
    def values(self) -> FloatArray:
        known = np.where(self.failed, self._after_event(self.end), self.span[1])
        return np.where(self.seen, known, np.nan)

    @property
    def is_rate(self) -> bool:
        return self.summary == "alive"

    @property
    def is_binary(self) -> bool:
        return self.is_rate

    @property
    def span(self) -> tuple[float, float]:
        return 0.0, 1.0 if self.is_rate else self.horizon

    @property
    def keys(self) -> list[FloatArray]:
        return [self.values, self.time, self.event.astype(float)]

    @property
    def auxiliary(self) -> FloatArray:
        return self.failed.astype(float)

    @property
    def needed(self) -> BoolArray:
        return np.ones(len(self.time), bool)

    def longest_horizon(self) -> float:
        """Return the last time that enough rows last to uncensored; infinity if the horizon is."""
        sets = RiskSets.of(self._losses, np.ones(len(self.time)))
        short = sets.times[sets.curve().totals[1:] > -np.log(LEAST_FOLLOWED)]
        lost_last = ~self.seen & (self.end == self.end.max())
        return float(min([np.inf, *short[:1], *self.end[lost_last][:1]]))

    def curve(self, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
        times = np.linspace(0, self.horizon, _CURVE_POINTS)
        events = np.bincount(np.searchsorted(times, self.end), self.failed * weights, len(times))
        return times, np.maximum(1 - events.cumsum(), 0)

    def complete(self, split: Folding, others: Sequence[Outcome]) -> Completed:
        """Fit, in each arm, a Cox model of censoring and one of each cause.

        Where censoring follows the covariates, the causes' models are left unshrunk.
        """
        rows, arms = len(self.time), split.arms
        values, uncensored, throughout = self.values, np.ones(rows), np.ones(rows)
        floors = np.zeros(rows)
        for arm in np.unique(arms[~self.seen]):
            own = arms == arm
            losses = cox_models(split.models, self._losses, own, split.folds, unshrunk=False)
            informative = any((loss.risks != 1).any() for _, loss in losses)
            causes = [
                cox_models(split.models, Exits(self.end, each), own, split.folds, informative)
                for each in self.causes
            ]
            for some, loss in losses:
                throughout[some] = np.exp(-loss.risks * loss.baseline.totals[-1])
            usual = throughout[own].mean()
            floors[own], most = FLOOR * usual, 1 / least_chance(own.sum(), usual)
            for fold, (some, loss) in enumerate(losses):
                hazards = [each[fold][1] for each in causes]
                values[some], uncensored[some] = self.take(some).transformed(hazards, loss, most)
        unreachable = (throughout < floors).astype(float)
        return Completed(values, self.seen / uncensored, np.ones(rows), unreachable)

    def transformed(
        self, causes: Sequence[Hazard], loss: Hazard, most: float = np.inf
    ) -> tuple[FloatArray, FloatArray]:
        """Return Y°, and each row's chance L of lasting uncensored as it did, at least 1/`most`.

        The sum of λ(t)/L(t) over a step of Q is the rise of 1/L, so that part needs no grid.
        """
        times = np.unique(np.concatenate([each.baseline.times for each in (*causes, loss)]))
        grid = np.union1d([0, self.horizon], times[:: max(-(-len(times) // _STEPS), 1)])
        expected, end, seen, curve = self.expected(grid, causes), self.end, self.seen, loss.baseline
        hazard = np.where(seen, curve.at(end, "left"), curve.at(end))
        last = np.minimum(loss.risks * hazard, np.log(most))
        weights = np.exp(np.minimum(np.outer(loss.risks, curve.at(grid, "left")), last[:, None]))
        step = np.searchsorted(grid[1:-1], end, "right")
        value = np.where(seen, self.values, expected[np.arange(len(end)), step])
        return np.exp(last) * value - (expected * np.diff(weights)).sum(axis=1), np.exp(-last)

    def expected(self, grid: FloatArray, causes: Sequence[Hazard]) -> FloatArray:
        """Return [rows, steps]: Q(t) = E[Y | T > t] at the start of each step of the grid."""
        top, event = self.span[1], causes[0]
        hazards = [np.outer(np.diff(each.baseline.at(grid)), each.risks) for each in causes]
        total = np.sum(hazards, axis=0)
        fails = -np.expm1(-total) * hazards[0] / np.where(total > 0, total, 1)
        lost = fails * (top - self._after_event(event.baseline.mean_times(grid)))[:, None]
        for step in range(len(lost) - 2, -1, -1):
            lost[step] += np.exp(-total[step]) * lost[step + 1]
        return top - lost.T

    @property
    def _losses(self) -> Exits:
        return Exits(self.end, ~self.seen, last=True)

    def _after_event(self, times: FloatArray) -> FloatArray:
        """Return the outcome of those who have the event at these times."""
        return 0 * times if self.is_rate else times
