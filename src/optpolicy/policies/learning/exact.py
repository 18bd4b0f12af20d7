"""Shallow trees by search, which sees two questions that only matter together.

Trees of depth 2 are searched exhaustively over a grid of quantiles. Depth 3 tries the best few
roots with that search on each side. Then every question in turn is replaced by the best of all
covariates at all their values: tree alternating optimisation (Carreira-Perpiñán and Tavallali
2018).
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csc_array

from optpolicy.common.arrays import BoolArray, FloatArray, IntArray
from optpolicy.policies.covariates import shortest
from optpolicy.rules.ensemble import Split

Shape = Split | float

_QUESTIONS = 500  # of the grid, whose search costs their square
_FEWEST_CUTS, _MOST_CUTS = 3, 15  # of one covariate in that grid
_ROOTS = 8  # that a tree of depth 3 tries, each about another covariate
_PASSES = 2  # over a tree's questions; a third seldom moves one
_SHRINKAGE = 30.0  # rows' worth of zeros in each leaf's mean


class Ranks:
    """Columns [rows, terms] as the `ranks` of their values among the `distinct` ones."""

    def __init__(self, inputs: FloatArray) -> None:
        found = [np.unique(column, return_inverse=True) for column in inputs.T]
        self.distinct = [values for values, _ in found]
        self.ranks = np.array([ranks for _, ranks in found], np.int32).T

    def quantiles(self, term: int, count: int) -> IntArray:
        """Return the ranks at about so many quantiles, each with some value above it."""
        running = np.bincount(self.ranks[:, term]).cumsum()
        found = np.searchsorted(running, np.arange(1, count + 1) * running[-1] / (count + 1))
        return np.unique(found.clip(max=len(running) - 2))[: len(running) - 1]

    def cut(self, term: int, rank: int) -> float:
        """Return a short number that parts the values up to this rank from the larger ones."""
        low, high = self.distinct[term][rank : rank + 2].tolist()
        return (
            0.5 if (low, high) == (0, 1) and len(self.distinct[term]) == 2 else shortest(low, high)
        )


@dataclass(frozen=True, eq=False)
class Objective(ABC):
    """What a tree is for, given `values` [channels, rows] that already hold the rows' weights."""

    values: FloatArray

    @abstractmethod
    def merit(self, totals: FloatArray, mass: Any) -> FloatArray:
        """Return what leaves earn, from their `totals` [channels, ...] of values and of weight."""

    @abstractmethod
    def leaf(self, totals: FloatArray, mass: float) -> float:
        """Return the best content of one leaf."""

    @abstractmethod
    def payoffs(self, leaves: FloatArray, weights: FloatArray) -> FloatArray:
        """Return what each row earns from a leaf with this content."""


class LeastSquares(Objective):
    """Leaves predict the one channel."""

    def merit(self, totals: FloatArray, mass: Any) -> FloatArray:
        return np.asarray(totals[0] ** 2 / (mass + _SHRINKAGE))

    def leaf(self, totals: FloatArray, mass: float) -> float:
        return float(totals[0] / (mass + _SHRINKAGE))

    def payoffs(self, leaves: FloatArray, weights: FloatArray) -> FloatArray:
        return leaves * (2 * self.values[0] - leaves * weights)


class BestArm(Objective):
    """Leaves choose an arm. The channels are the gains of arms 1, 2, ... over arm 0."""

    def merit(self, totals: FloatArray, mass: Any) -> FloatArray:
        return np.asarray(totals.max(axis=0, initial=0))

    def leaf(self, totals: FloatArray, mass: float) -> float:
        return float(np.append(0, totals).argmax())

    def payoffs(self, leaves: FloatArray, weights: FloatArray) -> FloatArray:
        arms = leaves.astype(np.intp)
        return np.where(arms > 0, self.values[arms - 1, np.arange(len(arms))], 0)


def leaves_of(tree: Shape, inputs: FloatArray) -> FloatArray:
    """Return the content of each row's leaf."""
    if not isinstance(tree, Split):
        return np.full(len(inputs), tree)
    sides = leaves_of(tree.above, inputs), leaves_of(tree.below, inputs)
    return np.where(inputs[:, tree.term] > tree.cut, *sides)


class TreeSearch:
    """Trees over `inputs` [rows, terms], in which each leaf has a weight of at least `least`."""

    def __init__(self, inputs: FloatArray, weights: FloatArray, least: float) -> None:
        self._inputs, self._weights, self._least = np.asfortranarray(inputs), weights, least
        self._columns = columns = Ranks(self._inputs)
        self._starts = np.cumsum([0, *map(len, columns.distinct)])
        self._term_of = np.repeat(np.arange(inputs.shape[1]), np.diff(self._starts))
        cells = (columns.ranks + self._starts[:-1]).ravel()
        entries = np.ones(len(cells)), cells, np.arange(0, len(cells) + 1, inputs.shape[1])
        self._by_value = csc_array(entries, shape=(self._starts[-1], len(inputs)))

    def best(self, goal: Objective, depth: int, price: float = 0.0) -> Shape:
        """Return the best tree found. Each of its questions earns more than the `price`."""
        everyone = np.ones(len(self._weights), bool)
        tree = self._filled(self._grown(goal, everyone, depth), goal, everyone)[0]
        for _ in range(_PASSES if depth > 1 else 0):
            tree = self._improved(tree, goal, everyone)
        return self._pruned(tree, goal, everyone, price)[0]

    def _grown(self, goal: Objective, rows: BoolArray, depth: int) -> Shape:
        """Choose the root by looking ahead on the grid, and then the best subtree on each side."""
        if depth == 1 or not self._grid[0]:
            return self._sweep(goal, rows) or 0.0
        questions, trees = self._grid[0], []
        merits = self._root_merits(goal, rows)
        order = np.argsort(-merits, kind="stable")[: np.isfinite(merits).sum()]
        firsts = np.sort(np.unique([questions[k][0] for k in order], return_index=True)[1])
        for root in order[firsts[: 1 if depth == 2 else _ROOTS]]:
            above = self._inputs[:, questions[root][0]] > questions[root][1]
            sides = (self._grown(goal, rows & side, depth - 1) for side in (above, ~above))
            trees.append(self._filled(Split(*questions[root], *sides), goal, rows))
        return max(trees, key=lambda each: each[1], default=(0.0, 0.0))[0]

    @cached_property
    def _grid(self) -> tuple[list[tuple[int, float]], FloatArray]:
        """The (term, cut) of each question of the grid, and the answers [rows, questions]."""
        columns = self._columns
        curved = sum(len(values) > 2 for values in columns.distinct)
        count = np.clip(_QUESTIONS // max(curved, 1), _FEWEST_CUTS, _MOST_CUTS)
        questions = [
            (term, columns.cut(term, rank))
            for term in range(len(columns.distinct))
            for rank in columns.quantiles(term, count)
        ]
        answers = np.array([self._inputs[:, term] > cut for term, cut in questions], np.float32)
        return questions, np.ascontiguousarray(answers.T)

    def _root_merits(self, goal: Objective, rows: BoolArray) -> FloatArray:
        """Return what each question of the grid earns as the root of a tree of depth 2."""
        answers, channels = self._grid[1][rows], np.vstack([goal.values, self._weights])[:, rows]
        both = np.array([answers.T * each.astype(np.float32) @ answers for each in channels])
        yes = np.einsum("cqq->cq", both)[:, :, None]
        no = channels.sum(axis=1).astype(np.float32)[:, None, None] - yes
        total = 0
        for side, child in ((yes, both), (no, yes.mT - both)):
            split = (self._merit(goal, child) + self._merit(goal, side - child)).max(axis=1)
            total += np.maximum(split, self._merit(goal, side)[:, 0])
        return np.asarray(total)

    def _merit(self, goal: Objective, totals: FloatArray) -> FloatArray:
        """The last of the `totals` is the weight."""
        return np.where(totals[-1] >= self._least, goal.merit(totals[:-1], totals[-1]), -np.inf)

    def _sweep(self, goal: Objective, rows: BoolArray) -> Split | None:
        """Return the best question about these rows, of all covariates at all their values."""
        channels = np.vstack([goal.values, self._weights]) * rows
        running = (self._by_value @ channels.T).cumsum(axis=0).T
        below = running - np.outer(channels.sum(axis=1), self._term_of)
        above = channels.sum(axis=1)[:, None] - below
        merits = self._merit(goal, below) + self._merit(goal, above)
        if not np.isfinite(merits.max()):
            return None
        term = int(self._term_of[best := merits.argmax()])
        return Split(term, self._columns.cut(term, best - self._starts[term]), 0.0, 0.0)

    def _improved(self, tree: Shape, goal: Objective, rows: BoolArray) -> Shape:
        """Give the root the question that best parts those who gain from either subtree."""
        if not isinstance(tree, Split):
            return tree
        above, below = (
            goal.payoffs(leaves_of(side, self._inputs), self._weights)
            for side in (tree.above, tree.below)
        )
        tried: list[Split] = [tree]
        if root := self._sweep(BestArm((above - below)[None]), rows):
            tried += [replace(root, above=tree.above, below=tree.below)]
            tried += [replace(root, above=tree.below, below=tree.above)]
        filled = [self._filled(each, goal, rows) for each in tried]
        if not isinstance(best := max(filled, key=lambda each: each[1])[0], Split):
            return best
        inside = self._inputs[:, best.term] > best.cut
        return replace(
            best,
            above=self._improved(best.above, goal, rows & inside),
            below=self._improved(best.below, goal, rows & ~inside),
        )

    def _filled(self, tree: Shape, goal: Objective, rows: BoolArray) -> tuple[Shape, float]:
        """Return the tree with its best leaves, and what it earns. Too small a leaf is merged."""
        if isinstance(tree, Split):
            inside = self._inputs[:, tree.term] > tree.cut
            above, first = self._filled(tree.above, goal, rows & inside)
            below, second = self._filled(tree.below, goal, rows & ~inside)
            if np.isfinite(first + second):
                return replace(tree, above=above, below=below), first + second
        totals, mass = goal.values @ rows, float(self._weights @ rows)
        return goal.leaf(totals, mass), float(self._merit(goal, np.append(totals, mass)))

    def _pruned(
        self, tree: Shape, goal: Objective, rows: BoolArray, price: float
    ) -> tuple[Shape, float]:
        """Let one subtree serve both sides of a question that is not worth its price."""
        if not isinstance(tree, Split):
            return self._filled(tree, goal, rows)
        inside = self._inputs[:, tree.term] > tree.cut
        above, first = self._pruned(tree.above, goal, rows & inside, price)
        below, second = self._pruned(tree.below, goal, rows & ~inside, price)
        simpler = [self._pruned(side, goal, rows, price) for side in (above, below)]
        asked = replace(tree, above=above, below=below), first + second - price
        return max([*simpler, *[asked] * (above != below)], key=lambda each: each[1])
