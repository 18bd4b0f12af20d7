"""Policies that people can read: questions about covariates that lead to an action."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from optpolicy.common.arrays import BoolArray, IntArray
from optpolicy.common.errors import InputError
from optpolicy.policies.base import Contexts
from optpolicy.policies.covariates import Covariate
from optpolicy.policies.grid import Grid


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

    def holds(self, contexts: Contexts) -> BoolArray:
        """Return which rows meet the condition."""
        members = self.covariate.members(self.split) != self.negated
        return members[contexts[:, self.column].astype(np.intp, copy=False)]

    def describe(self) -> str:
        """Return the condition in words."""
        return self.covariate.question(self.split, self.negated)


@dataclass(frozen=True)
class Leaf:
    """The same action for everyone."""

    action: int

    def predict(self, contexts: Contexts) -> IntArray:
        """Return the index of the action for each row."""
        return np.full(len(contexts), self.action)

    def describe(self, actions: Sequence[str]) -> str:
        """Return the rule in words."""
        return f"{actions[self.action]} for everyone"

    def outline(self, actions: Sequence[str]) -> dict[str, Any]:
        """Return the rule as nested text, for drawing."""
        return {"action": actions[self.action]}

    def to_dict(self) -> dict[str, Any]:
        """Return what `rule_from_dict` reads."""
        return {"action": self.action}


@dataclass(frozen=True)
class Branch:
    """Follow `yes` where all the conditions hold, and `no` elsewhere."""

    conditions: tuple[Condition, ...]
    yes: "Rule"
    no: "Rule"

    @property
    def question(self) -> str:
        """The conditions in words."""
        return " and ".join(condition.describe() for condition in self.conditions)

    def predict(self, contexts: Contexts) -> IntArray:
        """Return the index of the action for each row."""
        inside = np.all([condition.holds(contexts) for condition in self.conditions], axis=0)
        return np.where(inside, self.yes.predict(contexts), self.no.predict(contexts))

    def describe(self, actions: Sequence[str]) -> str:
        """Return the rule in words."""
        yes, no = (
            actions[rule.action] if isinstance(rule, Leaf) else f"({rule.describe(actions)})"
            for rule in (self.yes, self.no)
        )
        return f"if {self.question} then {yes}, otherwise {no}"

    def outline(self, actions: Sequence[str]) -> dict[str, Any]:
        """Return the rule as nested text, for drawing."""
        yes, no = self.yes.outline(actions), self.no.outline(actions)
        return {"question": self.question, "yes": yes, "no": no}

    def to_dict(self) -> dict[str, Any]:
        """Return what `rule_from_dict` reads, given the same grid."""
        conditions = [[each.column, each.split, each.negated] for each in self.conditions]
        return {"conditions": conditions, "yes": self.yes.to_dict(), "no": self.no.to_dict()}


Rule = Leaf | Branch


def branch(conditions: Sequence[Condition], yes: Rule, no: Rule) -> Rule:
    """Return the rule without a question that changes nothing."""
    return Branch(tuple(conditions), yes, no) if conditions and yes != no else yes


def rule_from_dict(document: Mapping[str, Any], grid: Grid) -> Rule:
    """Return the rule that `to_dict` wrote."""
    try:
        return _read(document, grid)
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise InputError(f"The stored rule does not fit its cut points: {error!r}.") from None


def _read(document: Mapping[str, Any], grid: Grid) -> Rule:
    if "action" in document:
        return Leaf(int(document["action"]))
    conditions = []
    for column, split, negated in document["conditions"]:
        covariate = grid.covariates[column]
        conditions.append(Condition(column, covariate, range(covariate.splits)[split], negated))
    return branch(conditions, _read(document["yes"], grid), _read(document["no"], grid))
