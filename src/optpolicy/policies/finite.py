"""A class of policies written out as a table over finitely many contexts."""

from collections.abc import Sequence
from dataclasses import dataclass, field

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
        count, indices = self.table.shape[1], _indices(contexts)
        totals = np.column_stack([np.bincount(indices, column, count) for column in rewards.T])
        return self.policy(int(totals[np.arange(count), self.table].sum(axis=1).argmax()))


def _indices(contexts: Contexts) -> IntArray:
    return contexts[:, 0].astype(np.intp, copy=False)
