"""Rules that give one action inside a region and another outside: thresholds, stumps, boxes."""

from abc import abstractmethod
from functools import cached_property
from itertools import combinations, permutations
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optpolicy.common.arrays import FloatArray
from optpolicy.policies.base import Contexts
from optpolicy.policies.conditions import Condition
from optpolicy.policies.covariates import Categorical, Covariate
from optpolicy.policies.grid import Grid
from optpolicy.policies.listing import first_best
from optpolicy.policies.rule_class import RuleClass
from optpolicy.rules.tree import Leaf, Node, branch

_MOST_SEARCHED = 20_000_000  # policies, whose totals take 160 MB


class RegionClass(RuleClass):
    """Each region, with each pair of actions. A policy is one piece; the last piece is zero.

    If `ordered`, the region takes the later of the two actions.
    """

    most_listed = 50_000
    ordered = False

    @property
    @abstractmethod
    def regions(self) -> int:
        """The number of regions."""

    @abstractmethod
    def region_sums(self, histograms: list[NDArray[Any]]) -> NDArray[Any]:
        """Turn the groups' histograms into totals [regions, ...]."""

    @abstractmethod
    def conditions(self, region: int) -> list[Condition]:
        """Return the conditions that all hold in the region."""

    @cached_property
    def choices(self) -> list[tuple[int, int]]:
        """The pairs (action outside, action inside)."""
        return list((combinations if self.ordered else permutations)(range(self.actions), 2))

    @property
    def size(self) -> int:
        """The number of policies, counting those that act alike."""
        return self.actions + self.regions * len(self.choices)

    def pieces(self, histogram: NDArray[Any]) -> NDArray[Any]:
        """Turn totals [bins, actions, ...] into each policy's total, and a final zero."""
        histograms, zeros = self.by_group(histogram), [0] * (self.actions - histogram.shape[1])
        everyone = [*zeros, *histograms[0].reshape(-1, *histogram.shape[1:]).sum(axis=0)]
        inside = [*zeros, *self.region_sums(histograms).swapaxes(0, 1)]
        totals = np.empty((self.piece_count, *histogram.shape[2:]), histogram.dtype)
        for row, total in enumerate([0, *everyone], -1):
            totals[row] = total
        for choice, (no, yes) in enumerate(self.choices):
            part = totals[self.actions + choice : -1 : len(self.choices)]
            np.subtract(inside[yes], inside[no], out=part)
            if no >= len(zeros):
                part += everyone[no]
        return totals

    gain_pieces = pieces  # which needs no column for the first action's zeros

    def policy(self, first: int, second: int = 0) -> Node:
        """Return the policy whose own piece is `first`."""
        if first < self.actions:
            return Leaf(first)
        region, choice = divmod(first - self.actions, len(self.choices))
        no, yes = self.choices[choice]
        return branch(self.conditions(region), Leaf(yes), Leaf(no))

    def argmax(self, contexts: Contexts, rewards: FloatArray) -> Node:
        """Return the first rule with the largest total reward."""
        if self.size > _MOST_SEARCHED:
            raise self.too_large("an exact search")
        totals = self.pieces(self.histogram(contexts, rewards))[:-1]
        return self.policy(first_best(totals, rewards))


class Constants(RegionClass):
    """One action for everyone: all that is left of any class without covariates."""

    regions = 0
    groups = [()]  # noqa: RUF012

    def region_sums(self, histograms: list[NDArray[Any]]) -> NDArray[Any]:
        """Return no totals."""
        return histograms[0][None][:0]

    def conditions(self, region: int) -> list[Condition]:
        """Return no conditions."""
        return []


class Stumps(RegionClass):
    """One question about one covariate, and any action for each answer."""

    @property
    def groups(self) -> list[tuple[int, ...]]:
        """Each covariate alone."""
        return [(column,) for column in range(len(self.grid.covariates))]

    @cached_property
    def questions(self) -> list[Condition]:
        """The condition of each region."""
        return [
            condition
            for column in range(len(self.grid.covariates))
            for condition in _conditions(self.grid, column, self.ordered)
        ]

    @property
    def regions(self) -> int:
        """The number of questions."""
        return sum(_count(covariate, self.ordered) for covariate in self.grid.covariates)

    def region_sums(self, histograms: list[NDArray[Any]]) -> NDArray[Any]:
        """Return the total of the rows that answer "yes" to each question."""
        parts = zip(self.grid.covariates, histograms, strict=True)
        sums = [_sums(covariate, part, self.ordered) for covariate, part in parts]
        return sums[0] if len(sums) == 1 else np.concatenate(sums)

    def conditions(self, region: int) -> list[Condition]:
        """Return the one question."""
        return [self.questions[region]]


class Thresholds(Stumps):
    """The later action above a cut point, and the earlier one otherwise: 1{x > a}.

    Where labels have no order, either side of a split may take the later action.
    """

    ordered = True


class Boxes(RegionClass):
    """One action where x_j > t_j for every j in some set of covariates, and another elsewhere."""

    optional = True
    """Whether a box may leave a covariate out."""

    @property
    def groups(self) -> list[tuple[int, ...]]:
        """All covariates that can be split, together."""
        columns = tuple(j for j, covariate in enumerate(self.grid.covariates) if covariate.splits)
        return [columns or (0,)]

    @property
    def _sides(self) -> list[int]:
        return [_count(self.grid.covariates[j], True) + self.optional for j in self.groups[0]]

    @property
    def regions(self) -> int:
        """The number of boxes."""
        return prod(self._sides)

    def region_sums(self, histograms: list[NDArray[Any]]) -> NDArray[Any]:
        """Return each box's total, by prefix sums along one covariate after another."""
        (sums,) = histograms
        for axis, column in enumerate(self.groups[0]):
            by_bin = np.moveaxis(sums, axis, 0)
            sums = _sums(self.grid.covariates[column], by_bin, True)
            if self.optional:
                sums = np.concatenate([by_bin.sum(axis=0, keepdims=True), sums])
            sums = np.moveaxis(sums, 0, axis)
        return sums.reshape(self.regions, *sums.shape[len(self.groups[0]) :])

    def conditions(self, region: int) -> list[Condition]:
        """Return the box's sides."""
        sides = np.unravel_index(region, self._sides)
        return [
            _conditions(self.grid, column, True)[side - self.optional]
            for column, side in zip(self.groups[0], sides, strict=True)
            if side >= self.optional
        ]


class Orthants(Boxes):
    """The later action where x_j > t_j for every covariate, and the earlier one elsewhere."""

    optional = False
    ordered = True


def _opposed(covariate: Covariate, opposites: bool) -> bool:
    """Whether the opposite of each split is a region too, as it may be for labels with no order."""
    return opposites and isinstance(covariate, Categorical) and not covariate.ordered


def _count(covariate: Covariate, opposites: bool) -> int:
    return covariate.splits * (1 + _opposed(covariate, opposites))


def _conditions(grid: Grid, column: int, opposites: bool) -> list[Condition]:
    covariate = grid.covariates[column]
    return [
        Condition(column, covariate, split, negated)
        for negated in (False, True)[: 1 + _opposed(covariate, opposites)]
        for split in range(covariate.splits)
    ]


def _sums(covariate: Covariate, histogram: NDArray[Any], opposites: bool) -> NDArray[Any]:
    sums = covariate.sums(histogram)
    if _opposed(covariate, opposites):
        return np.concatenate([sums, histogram.sum(axis=0) - sums])
    return sums
