"""Trees of depth two, searched exactly through the histograms of all pairs of covariates."""

from collections.abc import Iterator
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.policies.base import Contexts
from optpolicy.policies.listing import first_best
from optpolicy.policies.regions import Stumps
from optpolicy.policies.rule_class import RuleClass
from optpolicy.rules.tree import Node, branch

_MOST_LEAVES = 8_000_000  # splits² × actions: the search holds a few arrays of this size
_LEAVES_AT_ONCE = 200_000  # of several queries, which share a search while it fits the cache


class Trees(RuleClass):
    """A question, and then a stump for each answer.

    A piece is a stump on one side of a root, numbered in the order (root, side, stump). Two more
    sides come first, everyone and no one, whose pieces pair up into the plain stumps.
    """

    most_listed = 2_500_000

    @cached_property
    def _stumps(self) -> Stumps:
        return Stumps(self.grid, self.actions)

    @cached_property
    def _choices(self) -> IntArray:
        return np.transpose(self._stumps.choices)

    @property
    def size(self) -> int:
        """The number of trees, counting those that act alike."""
        return self._stumps.size + self._stumps.regions * self._stumps.size**2

    @property
    def piece_count(self) -> int:
        """The number of stumps on all sides."""
        return (2 + 2 * self._stumps.regions) * self._stumps.size

    @cached_property
    def groups(self) -> list[tuple[int, ...]]:
        """Each pair of covariates, and each covariate with itself."""
        return list(combinations_with_replacement(range(len(self.grid.covariates)), 2))

    @cached_property
    def _square(self) -> IntArray:
        """The histogram's bin for each pair of the stumps' bins."""
        joint = dict(zip(self.groups, self.by_group(np.arange(self.bins)), strict=True))
        columns = range(len(self.grid.covariates))
        return np.block(
            [[joint[j, k] if j <= k else joint[k, j].T for k in columns] for j in columns]
        )

    def _sides(self, histogram: NDArray[Any]) -> NDArray[Any]:
        """Return the stumps' histogram [bins, actions, sides, ...] within each side of a root."""
        by_root = self._stumps.by_group(histogram[self._square])
        everyone, yes = by_root[0].sum(axis=0), self._stumps.region_sums(by_root)
        sides = np.zeros((2 + 2 * len(yes), *everyone.shape), histogram.dtype)
        sides[0], sides[2::2], sides[3::2] = everyone, yes, everyone - yes
        return np.ascontiguousarray(np.moveaxis(sides, 0, 2))

    def pieces(self, histogram: NDArray[Any]) -> NDArray[Any]:
        """Turn totals [bins, actions, ...] into the total of each stump on each side."""
        totals = self._stumps.pieces(self._sides(histogram))[:-1]
        return totals.swapaxes(0, 1).reshape(self.piece_count, *histogram.shape[2:])

    gain_pieces = pieces  # as for stumps

    def pairs(self) -> IntArray:
        """Return the two pieces of each tree, the trees with the fewest leaves first."""
        count = self._stumps.size
        root, yes, no = np.indices((self._stumps.regions, count, count), np.int32).reshape(3, -1)
        trees = np.column_stack([(2 * root + 2) * count + yes, (2 * root + 3) * count + no])
        deep = (yes >= self.actions) & (no >= self.actions)
        stumps = np.column_stack([np.arange(count), np.full(count, count)])
        return np.concatenate([stumps, trees[~deep], trees[deep]], dtype=np.int32)

    def policy(self, first: int, second: int) -> Node:
        """Return the tree that is made of these two pieces."""
        side, yes = divmod(first, self._stumps.size)
        if side == 0:
            return self._stumps.policy(yes)
        rules = self._stumps.policy(yes), self._stumps.policy(second % self._stumps.size)
        return branch(self._stumps.conditions(side // 2 - 1), *rules)

    def argmax(self, contexts: Contexts, rewards: FloatArray) -> Node:
        """Return the best tree."""
        return self.argmax_each(contexts, rewards[..., None])[0]

    def argmax_each(self, contexts: Contexts, rewards: FloatArray) -> list[Node]:
        """Return the best tree for each of the rewards [rows, actions, queries]."""
        leaves = self._stumps.regions**2 * self.actions
        if leaves > _MOST_LEAVES:
            raise self.too_large("an exact search")
        step = max(_LEAVES_AT_ONCE // max(leaves, 1), 1)
        blocks = (rewards[..., start : start + step] for start in range(0, rewards.shape[2], step))
        return [tree for block in blocks for tree in self._search(contexts, block)]

    def _search(self, contexts: Contexts, rewards: FloatArray) -> Iterator[Node]:
        """Given the root, each side takes its own best stump."""
        stumps = self._stumps
        histograms = stumps.by_group(self._sides(self.histogram(contexts, rewards)))
        everyone, yes = histograms[0].sum(axis=0), stumps.region_sums(histograms)
        split = (yes.max(axis=1) + (everyone - yes).max(axis=1)).max(axis=0, initial=-np.inf)
        best = np.maximum(split, everyone.max(axis=0))
        for query, own in enumerate(np.moveaxis(rewards, 2, 0)):
            root = first_best(best[::2, query] + best[1::2, query], own)
            pieces = []
            for side in (2 * root, 2 * root + 1):
                totals = self._stump_totals(everyone[:, side, query], yes[..., side, query])
                pieces.append(side * stumps.size + first_best(totals, own))
            yield self.policy(*pieces)

    def _stump_totals(self, everyone: FloatArray, yes: FloatArray) -> FloatArray:
        """Return each stump's total, from the totals [actions] and [questions, actions]."""
        outside, inside = self._choices
        return np.append(everyone, yes[:, inside] - yes[:, outside] + everyone[outside])
