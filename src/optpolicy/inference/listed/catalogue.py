"""The policies of a class that differ on a sample, with their means and standard errors."""

from collections.abc import Iterator
from functools import cached_property
from importlib import import_module
from math import comb
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csc_array

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.inference.evidence.catalogue import Catalogue
from optpolicy.inference.listed.kernels import plain
from optpolicy.inference.scores.base import Scores
from optpolicy.policies.base import Contexts
from optpolicy.policies.listing import Listing
from optpolicy.rules.tree import Node

_CLUSTERS_AT_ONCE = 256  # the pieces of a million trees then take some 200 MB


class ListedCatalogue(Catalogue):
    """One row of `pairs` for each way that the class treats the sample, by its simplest rule.

    Rows with the same bins form a cell; `cells` numbers them in an order that does not depend on
    that of the rows. `kernels` is the module of loops that all work on these policies uses.
    """

    def __init__(
        self, rules: Listing, contexts: Contexts, scores: Scores, compiled: bool = True
    ) -> None:
        super().__init__(scores)
        self.rules, self.contexts = rules, contexts
        self.kernels = import_module(f"{plain.__package__}.compiled") if compiled else plain
        self.cells, examples = _cells(contexts)
        self.cell_contexts, self.by_cell = contexts[examples], np.argsort(self.cells)
        self._into_cells = csc_array((np.ones(scores.rows), self.cells, np.arange(scores.rows + 1)))
        self.pairs = self._distinct()
        self._halves = self.pairs.T.astype(np.intp, order="C")  # as `take` reads them fastest

    def __len__(self) -> int:
        return len(self.pairs)

    def _distinct(self) -> IntArray:
        """Policies differ where their totals of random 64-bit rewards do, but for a 2⁻⁶⁴ chance."""
        shape = (len(self.cell_contexts), self.rules.actions)
        rewards = np.random.default_rng(0).integers(2**64, size=shape, dtype=np.uint64)
        pieces = self.rules.pieces(self.rules.histogram(self.cell_contexts, rewards))
        pairs = self.rules.pairs()
        repeats = pd.Index(_joined(pieces, pairs.T)).duplicated()
        return pairs.compress(~repeats, axis=0).astype(np.int32)

    def policy(self, row: int) -> Node:
        return self.rules.policy(*self.pairs[row].tolist())

    def picks(self, row: int) -> IntArray:
        return self.policy(row).predict(self.contexts)

    def chain(self) -> IntArray | None:
        arms, cells = self.rules.actions, self.cell_contexts
        if cells.shape[1] > 1 or self.rules.depth > 1:
            return None
        for base in range(arms):
            moved = np.tile(np.arange(arms) != base, (self.scores.rows, 1))
            counts = (self.means(moved.astype(float))[arms:] * len(moved)).round()
            order, before = arms + np.argsort(counts, kind="stable"), np.zeros(len(cells), bool)
            for row in order:
                now = self.policy(row).predict(cells) != base
                if (before & ~now).any():
                    break
                before = now
            else:
                return np.array([base, *order, *[1 - base] * (arms == 2)])
        return None

    def totals(self, contexts: Contexts, rewards: FloatArray) -> FloatArray:
        """Return each policy's total of rewards [rows, arms] on other rows than the sample's."""
        return _joined(self.rules.pieces(self.rules.histogram(contexts, rewards)), self._halves)

    def piece_means(self, rewards: FloatArray) -> FloatArray:
        """Return each piece's share of the plain mean of rewards [rows, arms, ...]."""
        totals = (self._into_cells @ rewards.reshape(len(rewards), -1)) / len(rewards)
        by_cell = totals.reshape(-1, *rewards.shape[1:])
        return self.rules.pieces(self.rules.histogram(self.cell_contexts, by_cell))

    def means(self, rewards: FloatArray) -> FloatArray:
        return _joined(self.piece_means(rewards), self._halves)

    def _moments(self, rewards: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        scores, rows = self.scores, len(rewards)
        if scores.clusters is None and scores.weights is None:
            powers = np.stack([rewards, squared := rewards * rewards, squared * rewards], axis=2)
            means, second, third = (
                _joined(own, self._halves) for own in self.piece_means(powers).T.copy()
            )
            variance = second - means * means
            return means, rows * variance, rows * (third - means * (second + 2 * variance))
        pieces = self.piece_means(scores.weighted(rewards))
        means = _joined(pieces, self._halves)
        if scores.clusters is None:
            return means, self._row_moment(rewards, means, 2), self._row_moment(rewards, means, 3)
        squares, cubes = self._cluster_moments(scores.clusters, rewards, pieces).T
        return means, squares, cubes

    @cached_property
    def _shares(self) -> FloatArray:
        """Each piece's weighted share of the rows in each arm, as [pieces, arms]."""
        sizes = self._into_cells @ self.scores.weighted(np.ones(self.scores.rows))
        histogram = self.rules.histogram(self.cell_contexts, sizes / self.scores.rows)
        return self.rules.pieces(histogram[:, None, None] * np.eye(self.scores.arms))

    def _mixed(self, by_arm: FloatArray) -> FloatArray:
        return _joined(self._shares @ by_arm, self._halves).clip(0)

    def _row_moment(self, rewards: FloatArray, means: FloatArray, power: int) -> FloatArray:
        """Return each policy's Σ_i (weight × (reward − the policy's mean))^power."""
        weights = self.scores.weighted(np.ones((len(rewards), 1))) ** power
        total, term = np.full(len(self), weights.mean()), weights
        for order in range(1, power + 1):  # the binomial expansion, by Horner's scheme
            term = term * rewards
            total = comb(power, order) * self.means(term) - means * total
        return total * len(rewards)

    def _cluster_moments(
        self, clusters: IntArray, rewards: FloatArray, piece_means: FloatArray
    ) -> FloatArray:
        """Return Σ_g (cluster g's total − its size × the policy's mean)^k, for k = 2 and 3."""
        rules, total = self.rules, np.zeros((len(self), 2))
        weights, rewards = map(self.scores.weighted, (np.ones(len(rewards)), rewards))
        for rows, units in batches(clusters, _CLUSTERS_AT_ONCE):
            sizes, contexts = np.bincount(units, weights[rows]), self.contexts[rows]
            histogram = np.zeros((rules.bins, rules.actions, len(sizes)))
            for some, bins in rules.locate(contexts):
                flat = bins.T.astype(np.intp) * rules.actions * len(sizes) + units[some]
                for arm, column in enumerate(rewards[rows[some]].T):
                    where = (flat + arm * len(sizes)).ravel()
                    np.add.at(histogram.reshape(-1), where, np.tile(column, len(flat)))
            pieces = rules.pieces(histogram)
            self.kernels.centre(pieces, piece_means, sizes, np.zeros(len(sizes)))
            total += self.kernels.moments(pieces, self.pairs)
        return total


def batches(units: IntArray, size: int) -> Iterator[tuple[IntArray, IntArray]]:
    """Yield the rows of `size` units at a time, with their units counted from 0 in each batch."""
    order = np.argsort(units, kind="stable")
    edges = np.searchsorted(units[order], np.arange(size, units.max() + 1, size))
    for rows in np.split(order, edges):
        yield rows, units[rows] % size


def _joined(pieces: NDArray[Any], halves: IntArray) -> NDArray[Any]:
    return pieces.take(halves[0]) + pieces.take(halves[1])


def _cells(contexts: Contexts) -> tuple[IntArray, IntArray]:
    """Return each row's cell, and one row of each cell."""
    cells = np.zeros(len(contexts), np.int64)
    for column in contexts.T:
        cells = np.unique(cells * (int(column.max()) + 1) + column, return_inverse=True)[1]
    examples = np.empty(cells.max() + 1, np.int64)
    examples[cells] = np.arange(len(cells))
    return cells, examples
