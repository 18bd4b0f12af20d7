"""Keep a class to rules that can be used: no tiny leaves, and none that ask what is missing.

Both look at covariates alone and shrink the class before any outcome is seen. So the fitted rule
is still the best of its class, which the intervals rely on.
"""

from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.policies.base import Contexts
from optpolicy.policies.listing import Listing
from optpolicy.policies.rare import pooled
from optpolicy.rules.questions import Among, Compare
from optpolicy.rules.score import Number
from optpolicy.rules.tree import Node

_ROUNDING = 1e-9  # of a share: a leaf of exactly the least share is kept

Asked = TypeVar("Asked")


class LargeLeaves(Listing):
    """The rules of a class in which each leaf holds at least `share` of the rows' weight.

    The leaves of one piece all have different actions, so their sizes are the piece's totals of
    the weights, one action at a time.
    """

    def __init__(
        self, rules: Listing, contexts: Contexts, weights: FloatArray, share: float
    ) -> None:
        super().__init__(rules.column_bins, rules.actions)
        self._rules, self.most_listed = rules, rules.most_listed
        people = rules.histogram(contexts, np.column_stack([np.ones(len(weights)), weights]))
        rows, mass = (rules.pieces(by[:, None, None] * np.eye(self.actions)) for by in people.T)
        usable = ((rows == 0) | (mass / weights.sum() >= share - _ROUNDING)).all(axis=1)
        pairs = rules.pairs()
        self._pairs = pairs[usable[pairs].all(axis=1)]

    @property
    def size(self) -> int:
        """The number of rules that are kept."""
        return len(self._pairs)

    @property
    def piece_count(self) -> int:
        """That of the whole class."""
        return self._rules.piece_count

    @property
    def groups(self) -> list[tuple[int, ...]]:
        """Those of the whole class."""
        return self._rules.groups

    def pieces(self, histogram: NDArray[Any]) -> NDArray[Any]:
        """Return those of the whole class."""
        return self._rules.pieces(histogram)

    def pairs(self) -> IntArray:
        """Return the rules that are kept. One with an empty leaf comes after its simpler twin."""
        return self._pairs

    def policy(self, first: int, second: int) -> Node:
        """Return the policy that is made of these two pieces."""
        return self._rules.policy(first, second)


@dataclass(frozen=True)
class Filling:
    """What no rule can tell apart: missing values from their stand-ins, and `rare` labels."""

    values: dict[str, Any]
    rare: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, covariates: pd.DataFrame) -> Self:
        """Take the median of what has an order, and otherwise the commonest label."""
        incomplete = covariates.loc[:, covariates.isna().any() & covariates.notna().any()]
        return cls({str(name): _typical(column.dropna()) for name, column in incomplete.items()})

    def fill(self, covariates: pd.DataFrame) -> pd.DataFrame:
        """Return the covariates with the stand-ins, and with rare labels pooled."""
        filled = covariates.fillna(self.values)
        for name, labels in self.rare.items():
            filled[name] = pooled(filled[name], labels)
        return filled

    def answer(self, asked: Asked) -> Asked:
        """Return the question, or a score's term, that takes a missing value for the stand-in."""
        if not isinstance(asked, Number | Compare | Among) or asked.column not in self.values:
            return asked
        value = self.values[asked.column]
        if isinstance(asked, Number):
            return replace(asked, fill=float(value))
        yes = bool(asked.holds(pd.DataFrame({asked.column: [value]}))[0])
        if isinstance(asked, Compare):
            return replace(asked, missing=yes)
        return replace(asked, labels=(*asked.labels, None)) if yes != asked.outside else asked


def _typical(column: pd.Series) -> Any:
    if isinstance(column.dtype, pd.CategoricalDtype) and not column.cat.ordered:
        return column.mode().iloc[0]
    return column.sort_values().iloc[(len(column) - 1) // 2]
