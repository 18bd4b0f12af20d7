"""The questions of a rule as a search over a grid asks them: of bins, and not of values."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import compress, product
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

    def to_dict(self) -> dict[str, Any]:
        """Return the condition as a rule's file holds it."""
        return self.question.to_dict()


def rule_from_dict(document: Mapping[str, Any], grid: Grid) -> Node:
    """Return the rule that `to_dict` wrote, with its questions placed on the grid."""
    try:
        return _read(document["rule"], grid) if "rule" in document else _by_number(document, grid)
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise InputError(f"The stored rule does not fit its cut points: {error!r}.") from None


def _read(part: Any, grid: Grid) -> Node:
    if not isinstance(part, Mapping):
        return Leaf(int(part))
    names, conditions = [covariate.name for covariate in grid.covariates], []
    for asked in part["if"]:
        column = names.index(asked["column"])
        conditions.append(_conditions(column, grid.covariates[column])[_key(asked)])
    return branch(conditions, _read(part["then"], grid), _read(part["else"], grid))


@lru_cache
def _conditions(column: int, covariate: Covariate) -> dict[str, Condition]:
    """Return all that can be asked of a covariate, under its JSON."""
    sides = [False] if isinstance(covariate, Numeric) else [False, True]
    found = (
        Condition(column, covariate, *each) for each in product(range(covariate.splits), sides)
    )
    return {_key(each.to_dict()): each for each in found}


def _key(asked: Mapping[str, Any]) -> str:
    return json.dumps(asked, sort_keys=True)


def _by_number(document: Mapping[str, Any], grid: Grid) -> Node:
    """Read a rule of an older store, which numbers its columns and splits."""
    if "action" in document:
        return Leaf(int(document["action"]))
    conditions = []
    for column, split, negated in document["conditions"]:
        covariate = grid.covariates[column]
        conditions.append(Condition(column, covariate, range(covariate.splits)[split], negated))
    return branch(conditions, _by_number(document["yes"], grid), _by_number(document["no"], grid))
