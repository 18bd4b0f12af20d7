"""From scores to the estimates of some policies, however those policies are held."""

from abc import ABC, abstractmethod
from dataclasses import replace
from functools import cached_property

import numpy as np

from optpolicy.common.arrays import BoolArray, FloatArray, IntArray
from optpolicy.inference.evidence.allowances import (
    SIZE_POWER,
    Allowances,
    degrees_of_freedom,
    difference_moves,
    level_moves,
)
from optpolicy.inference.evidence.estimates import Estimates
from optpolicy.inference.evidence.student import Student
from optpolicy.inference.scores.base import Scores

_NO_VARIANCE = 1e-13  # below this share of the mean square, a variance is rounding
_NO_SHARE = 1e-12  # of the people: likewise


class Policies(ABC):
    """Policies on a sample. A quantity is an outcome, less that of the arms it is `against`."""

    def __init__(self, scores: Scores) -> None:
        self.scores, self.student = scores, Student.of(scores)

    @abstractmethod
    def _moments(self, rewards: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return the weighted means, and the sums of the units' deviations squared and cubed."""

    @abstractmethod
    def _differ_from(self, arm: int) -> FloatArray:
        """Return 1 for each policy that gives someone another arm, and otherwise 0."""

    def estimate(self, outcome: int, against: IntArray | int | None = None) -> Estimates:
        """Return each policy's estimate of a quantity."""
        estimates = self.estimate_of(self.scores.rewards(outcome, against))
        # An arm differs from itself by exactly nothing, whatever the rounding.
        differs = self._differ_from(against) if isinstance(against, int) else 1
        estimates = replace(estimates, means=estimates.means * differs)
        if outcome >= len(self.scores.residuals):
            return estimates
        low, high = self.scores.span(outcome)
        span = (low, high) if against is None else (low - high, high - low)
        allowances = self._allowances(outcome, against, replace(estimates, span=span), differs)
        return replace(estimates, allowances=allowances, span=span)

    def estimate_of(self, rewards: FloatArray) -> Estimates:
        """Return each policy's estimate of any rewards [rows, arms], with no allowances."""
        level = rewards.mean()
        rewards = rewards - level
        means, squares, cubes = self._moments(rewards)
        squares[squares < _NO_VARIANCE * np.square(rewards).sum() / rewards.shape[1]] = 0
        lengths = np.sqrt(squares)
        skewness = np.divide(cubes, squares * lengths, out=np.zeros_like(cubes), where=squares > 0)
        errors = lengths * (self.student.inflation / len(rewards))
        return Estimates(means + level, errors, skewness.clip(-1, 1))

    def _allowances(
        self,
        outcome: int,
        against: IntArray | int | None,
        estimates: Estimates,
        differs: FloatArray | int,
    ) -> Allowances:
        own, support = self.scores.residuals[outcome], self.scores.supports[outcome]
        overall, units = self.student.degrees, support.units
        means = estimates.means.clip(*estimates.span)
        if against is None:
            fall, rise = level_moves(own, support, means, self._mixed(support.steps))
            degrees = degrees_of_freedom(units, None, overall)
        else:
            by_arm = support.steps, support.steps * support.sizes**SIZE_POWER
            steps, others = (
                np.array(list(map(side._mixed, by_arm)))
                for side in (self, OnePolicy(self.scores, against))
            )
            fall, rise = (
                each * differs for each in difference_moves(own, support, means, steps, others)
            )
            degrees = degrees_of_freedom(units, units[against].min(), overall)
            if isinstance(against, int):
                degrees[against] = overall  # those who get it on both sides add nothing
        weakest = np.zeros(len(means), np.int8)
        for arm in np.argsort(-degrees):
            weakest[self._gives[arm]] = arm
        least = np.zeros(len(means))
        if support.variances is not None:
            variances = self.scores.weighted(self.scores.weighted(support.variances))
            least = np.sqrt(self._expected_variances(variances, against) / self.scores.rows)
        if own.crowding is not None:
            crowding = self._mixed(own.crowding)
            if against is not None:
                crowding = np.maximum(crowding, own.crowding[against].mean())
            least = np.maximum(least, estimates.errors) * np.sqrt(1 + crowding)
        return Allowances(rise, fall, least, weakest, degrees, overall)

    def _expected_variances(
        self, variances: FloatArray, against: IntArray | int | None
    ) -> FloatArray:
        """Return the mean variance of a row's part, given those of the scores [rows, arms]."""
        if against is not None:
            rows = np.arange(len(variances))
            variances = variances + variances[rows, against][:, None]
            variances[rows, against] = 0
        return self.means(variances).clip(0)

    def pooled_errors(self, outcome: int, against: int | None = None) -> FloatArray:
        """Return what the errors would be if each arm's scores were as noisy everywhere.

        A search favours the regions where an arm happened to have no bad event, and there the
        policy's own rows show almost no variance.
        """
        scores, rewards = self.scores, self.scores.rewards(outcome, against)
        columns = np.ascontiguousarray(rewards.T)  # far faster to reduce
        own = [np.linalg.norm(scores.deviations(column)) / scores.rows for column in columns]
        variances = (self.student.inflation * np.array(own)) ** 2
        variances = np.minimum(columns.var(axis=1) / scores.rows, variances)
        return np.sqrt(self._pooled(columns, variances))

    def _pooled(self, columns: FloatArray, variances: FloatArray) -> FloatArray:
        """Return each policy's variance, if the means of these `columns` [arms, rows] had these."""
        return self._mixed(variances)

    @cached_property
    def _gives(self) -> list[BoolArray]:
        """For each arm, the policies that give it to someone."""
        return [self._mixed(arm) > _NO_SHARE for arm in np.eye(self.scores.arms)]

    @abstractmethod
    def means(self, rewards: FloatArray) -> FloatArray:
        """Return each policy's plain mean of rewards [rows, arms]."""

    @abstractmethod
    def _mixed(self, by_arm: FloatArray) -> FloatArray:
        """Return each policy's weighted mean of a number for each arm, none of them negative."""


class OnePolicy(Policies):
    """The policy that `picks` these arms for the rows, or this arm for all."""

    def __init__(self, scores: Scores, picks: IntArray | int) -> None:
        super().__init__(scores)
        self.picks = np.broadcast_to(picks, scores.rows)
        self._places = self.picks.astype(np.intp) * scores.rows + np.arange(scores.rows)
        self._shares = np.bincount(self.picks, scores.weights, scores.arms) / scores.rows

    def chosen(self, rewards: FloatArray) -> FloatArray:
        """Return each row's reward from the arm that it is given."""
        return rewards.ravel("F").take(self._places)

    def means(self, rewards: FloatArray) -> FloatArray:
        return self.chosen(rewards).mean(keepdims=True)

    def _mixed(self, by_arm: FloatArray) -> FloatArray:
        return (self._shares * by_arm).sum(keepdims=True, where=self._shares > 0)

    def _moments(self, rewards: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        values = self.chosen(rewards)
        sums = self.scores.deviations(values)
        means = self.scores.weighted(values).mean(keepdims=True)
        return means, np.array([sums @ sums]), np.array([(sums * sums) @ sums])

    def _differ_from(self, arm: int) -> FloatArray:
        return (self.picks != arm).any(keepdims=True).astype(float)
