"""Estimates of rules whose scores are weighted, as the stages weigh them, and not picked."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.inference.evidence.allowances import Allowances
from optpolicy.inference.evidence.catalogue import Catalogue
from optpolicy.inference.evidence.estimates import Estimates
from optpolicy.inference.evidence.policies import OnePolicy, Policies
from optpolicy.inference.scores.base import Scores
from optpolicy.rules.tree import Leaf, Node

INFLATION = 1.05  # of the errors: a rule that never settles has tails a little heavier than normal
DEGREES_SHARE = 0.5  # of the units, as the last fifth holds about half of the variance


@dataclass(frozen=True, eq=False)
class StagedRule:
    """A learned rule: the arms that it `picks`, its `weights` [rows, arms], and its tree."""

    picks: IntArray
    weights: NDArray[np.floating]
    node: Callable[[], Node]


class _Weighted(Policies):
    """Policies with a table of weights [rows, arms] each. All but the first few were learned."""

    _tables: list[NDArray[np.floating]]
    _fixed: int
    _stage: IntArray

    def values(self, row: int, rewards: FloatArray) -> FloatArray:
        """Return each row's part in one policy's estimate."""
        return np.asarray(np.einsum("ia,ia->i", self._tables[row], rewards))

    def deviations(self, row: int, values: FloatArray) -> FloatArray:
        """Return each unit's total deviation. A learned rule's terms have a mean in each fifth."""
        if row < self._fixed:
            return self.scores.deviations(values)
        masses = np.bincount(self._stage, self.scores.weighted(np.ones(len(values))))
        means = np.bincount(self._stage, self.scores.weighted(values)) / masses
        degrees = self.student.degrees
        more = (degrees / max(degrees + 1 - len(masses), 1)) ** 0.5  # for the means that are spent
        return more * self.scores.totals(values - means[self._stage])

    def means(self, rewards: FloatArray) -> FloatArray:
        return np.array([self.values(row, rewards).mean() for row in range(len(self._tables))])

    def _moments(self, rewards: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        moments = []
        for row in range(len(self._tables)):
            sums = self.deviations(row, values := self.values(row, rewards))
            moments.append([self.scores.weighted(values).mean(), sums @ sums, sums * sums @ sums])
        means, squares, cubes = np.transpose(moments)
        return means, squares, cubes

    @cached_property
    def _products(self) -> FloatArray:
        """The mean products of each policy's weights, as [policies, arms, arms]."""
        tables = (np.asarray(table, float) for table in self._tables)
        return np.array([own.T @ self.scores.weighted(own) for own in tables]) / self.scores.rows

    def _mixed(self, by_arm: FloatArray) -> FloatArray:
        return np.asarray(np.einsum("paa,a->p", self._products, by_arm))

    def _pooled(self, columns: FloatArray, variances: FloatArray) -> FloatArray:
        """A row that has several arms' scores has their covariances too."""
        covariances = np.cov(columns)
        own = covariances.diagonal()
        scales = np.sqrt(np.divide(variances, own, out=np.zeros_like(own), where=own > 0))
        pooled = np.einsum("pab,ab->p", self._products, covariances * np.outer(scales, scales))
        return np.asarray(pooled.clip(0))

    def _expected_variances(
        self, variances: FloatArray, against: IntArray | int | None
    ) -> FloatArray:
        taken = 0 if against is None else np.eye(self.scores.arms)[against]
        return np.array([np.sum((own - taken) ** 2 * variances, 1).mean() for own in self._tables])

    def _allowances(
        self,
        outcome: int,
        against: IntArray | int | None,
        estimates: Estimates,
        differs: FloatArray | int,
    ) -> Allowances:
        plain = super()._allowances(outcome, against, estimates, differs)
        learned = np.arange(len(self._tables)) >= self._fixed
        widened = INFLATION * np.maximum(plain.least_errors, estimates.errors)
        return replace(
            plain,
            least_errors=np.where(learned, widened, plain.least_errors),
            weakest=plain.weakest + learned * len(plain.degrees),
            degrees=np.append(plain.degrees, (DEGREES_SHARE * plain.degrees).clip(1)),
        )


class StagedCatalogue(_Weighted, Catalogue):
    """Each arm for everyone, and then the learned `rules`.

    `stage` is each row's fifth, and `order` the rules' chain, if they form one. `promises` are the
    values that the learner predicts for the arms and the rules.
    """

    def __init__(
        self,
        scores: Scores,
        stage: IntArray,
        rules: list[StagedRule],
        order: IntArray | None = None,
        promises: FloatArray | None = None,
    ) -> None:
        super().__init__(scores)
        everyone = [np.broadcast_to(arm, (scores.rows, scores.arms)) for arm in np.eye(scores.arms)]
        self._tables, self._fixed = [*everyone, *(rule.weights for rule in rules)], scores.arms
        self._stage, self._rules, self._order = stage, rules, order
        self._promises = np.zeros(len(self)) if promises is None else promises

    def __len__(self) -> int:
        return len(self._tables)

    def is_fixed(self, row: int) -> bool:
        return row < self._fixed

    def policy(self, row: int) -> Node:
        return Leaf(row) if self.is_fixed(row) else self._rules[row - self._fixed].node()

    def picks(self, row: int) -> IntArray:
        if self.is_fixed(row):
            return np.full(self.scores.rows, row)
        return self._rules[row - self._fixed].picks.astype(np.intp)

    def one(self, row: int) -> OnePolicy:
        if self.is_fixed(row):
            return super().one(row)
        return _OneStaged(self.scores, self.picks(row), self._tables[row], self._stage)

    def favourite(self) -> int | None:
        if len(self._rules) < 2:
            return self._fixed if self._rules else None
        return int(self._promises.argmax())

    def merits(self, means: FloatArray) -> FloatArray:
        """Differences between learned rules are better predicted than estimated."""
        if (best := self.favourite()) is None:
            return means
        predicted = means[best] + self._promises - self._promises[best]
        return np.append(means[: self._fixed], predicted[self._fixed :])

    def chain(self) -> IntArray | None:
        return self._order


class _OneStaged(_Weighted, OnePolicy):
    def __init__(
        self, scores: Scores, picks: IntArray, weights: NDArray[np.floating], stage: IntArray
    ) -> None:
        super().__init__(scores, picks)
        self._tables, self._fixed, self._stage = [weights], 0, stage

    def chosen(self, rewards: FloatArray) -> FloatArray:
        return self.values(0, rewards)
