"""The questions of a rule as a search over a grid asks them: of bins, and not of values."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from optpolicy.common.arrays import BoolArray
from optpolicy.common.errors import InputError
from optpolicy.policies.base import Contexts
from optpolicy.policies.covariates import Covariate, Numeric
from optpolicy.policies.grid import Grid
from optpolicy.rules.questions import Among, Compare, IsMissing, Question
from optpolicy.rules.tree import Leaf, Node, branch


@dataclass(frozen=True)
class Condition:
    """One split of the covariate in `column`, or its opposite."""

    column: int
    covariate: Covariate
    split: int
    negated: bool = False

    @property
    def cut(self) -> float | None:
        """The split's cut point, if it has one."""
        return self.covariate.cut(self.split)

    @cached_property
    def _members(self) -> BoolArray:
        return np.not_equal(self.covariate.members(self.split), self.negated)

    def holds(self, contexts: Contexts) -> BoolArray:
        """Return which rows meet the condition."""
        return self._members[contexts[:, self.column].astype(np.intp, copy=False)]

    @property
    def question(self) -> Question:
        """The same condition, on values rather than bins. Only categories are ever negated."""
        covariate, members = self.covariate, self.covariate.members(self.split)
        if not isinstance(covariate, Numeric):
            labels = tuple(compress(covariate.levels, members[1:]))
            return Among(covariate.name, labels, self.negated, covariate.as_typed)
        if self.cut is None:
            return IsMissing(covariate.name)
        if_missing = bool(members[-1]) if covariate.missing else None
        return Compare(covariate.name, ">", self.cut, if_missing)

    def describe(self) -> str:
        """Return the condition in words."""
        return self.question.describe()


def rule_from_dict(document: Mapping[str, Any], grid: Grid) -> Node:
    """Return the rule that `to_dict` wrote."""
    try:
        return _read(document, grid)
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise InputError(f"The stored rule does not fit its cut points: {error!r}.") from None


def _read(document: Mapping[str, Any], grid: Grid) -> Node:
    if "action" in document:
        return Leaf(int(document["action"]))
    conditions = []
    for column, split, negated in document["conditions"]:
        covariate = grid.covariates[column]
        conditions.append(Condition(column, covariate, range(covariate.splits)[split], negated))
    return branch(conditions, _read(document["yes"], grid), _read(document["no"], grid))
