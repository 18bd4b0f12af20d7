"""Rules that are known only by the arms that they give some rows, however they were found."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from optpolicy.common.arrays import BoolArray, IntArray
from optpolicy.policies.base import Contexts
from optpolicy.policies.listing import Listing
from optpolicy.rules.tree import Branch, Leaf, Node


@dataclass(frozen=True)
class Gives:
    """Whether the rule of this number gives this arm. `members` are the bins where it does."""

    rule: int
    arm: int
    members: BoolArray = field(compare=False, repr=False)

    def holds(self, contexts: Contexts) -> BoolArray:
        """Return which rows answer yes."""
        return self.members[contexts[:, 0]]

    def describe(self) -> str:
        """Return the condition in words."""
        return f"rule {self.rule} gives arm {self.arm}"


class GivenRules(Listing):
    """Each arm for everyone, and then the rules that give the rows these `arms` [rows, rules].

    `contexts` has one column, in which rows share a bin if all the rules treat them alike. A policy
    asks about each arm but `base`.
    """

    most_listed = 2_000  # twice the longest chain

    def __init__(self, arms: IntArray, actions: int, base: int = 0) -> None:
        self.base, self.others = base, np.delete(np.arange(actions), base)
        order = np.append(base, self.others)
        paths, bins = np.unique(
            np.argsort(order).astype(np.int8)[arms], axis=0, return_inverse=True
        )
        super().__init__([len(paths)], actions)
        self.contexts, self._table = bins.reshape(-1, 1).astype(np.int32), order[paths.T]

    @property
    def size(self) -> int:
        """The arms and the rules."""
        return self.actions + len(self._table)

    @property
    def groups(self) -> list[tuple[int, ...]]:
        """The one column."""
        return [(0,)]

    @cached_property
    def _sums(self) -> csr_array:
        """The matrix that adds up a histogram's cells for each policy."""
        actions, bins = self.actions, self.bins
        everyone = np.repeat(np.arange(actions)[:, None], bins, axis=1)
        cells = np.vstack([everyone, self._table]) + actions * np.arange(bins)
        ends = np.append(np.arange(0, cells.size + 1, bins), cells.size)
        entries = np.ones(cells.size, np.int8), cells.ravel(), ends
        return csr_array(entries, shape=(self.piece_count, bins * actions))

    def pieces(self, histogram: NDArray[Any]) -> NDArray[Any]:
        """Turn totals [bins, actions, ...] into each policy's total, and a final zero."""
        flat = histogram.reshape(self._sums.shape[1], -1)
        return np.reshape(self._sums.astype(flat.dtype) @ flat, (-1, *histogram.shape[2:]))

    def policy(self, first: int, second: int = 0) -> Node:
        """Return the policy whose own piece is `first`. It asks only of arms that some row gets."""
        if first < self.actions:
            return Leaf(first)
        node: Node = Leaf(self.base)
        rule = first - self.actions
        for arm in reversed(self.others.tolist()):
            if (members := self._table[rule] == arm).any():
                node = Branch((Gives(rule, arm, members),), Leaf(arm), node)
        return node
