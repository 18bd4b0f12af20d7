"""A class of policies written out as a table over finitely many contexts."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.common.errors import InputError
from optpolicy.policies.base import Contexts


@dataclass(frozen=True)
class TablePolicy:
    """Row `index` of a table: `choices` holds its action in each context."""

    index: int
    choices: IntArray = field(compare=False, repr=False)

    def predict(self, contexts: Contexts) -> IntArray:
        """Return the action for each row of a column of context indices."""
        return self.choices[_indices(contexts)]

    def describe(self, actions: Sequence[str]) -> str:
        """Return the policy's number and its first few actions."""
        shown = ", ".join(actions[choice] for choice in self.choices[:8])
        return f"policy {self.index} ({shown}{', …' * (len(self.choices) > 8)})"


class FiniteTable:
    """The policies in `table` [policies, contexts]. Contexts are one column of indices."""

    exact = True

    def __init__(self, table: IntArray) -> None:
        self.table = np.asarray(table)
        if self.table.ndim != 2 or self.table.size == 0 or self.table.dtype.kind not in "iu":
            raise InputError("A table of policies must be whole numbers [policies, contexts].")

    @property
    def size(self) -> int:
        """The number of policies."""
        return len(self.table)

    def policy(self, index: int) -> TablePolicy:
        """Return the policy in this row."""
        return TablePolicy(int(index), self.table[index])

    def argmax(self, contexts: Contexts, rewards: FloatArray) -> TablePolicy:
        """Return the first policy with the largest total reward."""
        return self.policy(int(self._totals(contexts, rewards).argmax()))

    def argmax_within(
        self, contexts: Contexts, rewards: FloatArray, costs: FloatArray, low: float, high: float
    ) -> TablePolicy | None:
        """Return the best policy whose total cost is in (low, high], if there is one."""
        cost = self._totals(contexts, costs)
        inside = np.flatnonzero((low < cost) & (cost <= high))
        if not len(inside):
            return None
        return self.policy(inside[self._totals(contexts, rewards)[inside].argmax()])

    @cached_property
    def _cells(self) -> IntArray:
        """Each choice's position in a flat array [actions, contexts]."""
        return self.table.astype(np.intp) * self.table.shape[1] + np.arange(self.table.shape[1])

    def _totals(self, contexts: Contexts, rewards: FloatArray) -> FloatArray:
        count, actions = self.table.shape[1], rewards.shape[1]
        cells = _indices(contexts)[:, None] + count * np.arange(actions)
        return np.bincount(cells.ravel(), rewards.ravel(), count * actions)[self._cells].sum(axis=1)


def _indices(contexts: Contexts) -> IntArray:
    return contexts[:, 0].astype(np.intp, copy=False)
