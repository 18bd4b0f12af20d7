"""The tree of questions that every rule is. Each path through it leads to an action."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import and_
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from optpolicy.common.arrays import BoolArray, FloatArray, IntArray
from optpolicy.rules.questions import Question
from optpolicy.rules.score import Picked


class Asks(Protocol):
    """What a branch needs of a condition."""

    def holds(self, rows: Any, /) -> BoolArray:
        """Return which rows answer yes."""

    def describe(self) -> str:
        """Return the condition in words."""


Asked = TypeVar("Asked", bound=Asks, covariant=True)


@dataclass(frozen=True)
class Leaf:
    """The same action for everyone."""

    action: int

    def predict(self, contexts: Any) -> IntArray:
        """Return the index of the action for each row."""
        return np.full(len(contexts), self.action)

    def describe(self, actions: Sequence[str]) -> str:
        """Return the rule in words."""
        return f"{actions[self.action]} for everyone"

    def outline(self, actions: Sequence[str]) -> dict[str, Any]:
        """Return the rule as nested text, for drawing."""
        return {"action": actions[self.action]}

    def written(self, arms: Sequence[Any] | None = None) -> Any:
        """Return the leaf as a rule's file holds it: its arm or, without `arms`, its index."""
        return self.action if arms is None else arms[self.action]

    def to_dict(self) -> dict[str, Any]:
        """Return the file of a rule whose arms are indices."""
        return {"rule": self.written()}


@dataclass(frozen=True)
class Branch(Generic[Asked]):
    """Follow `yes` where all the conditions hold, and `no` elsewhere.

    A `Rule` asks its questions of a frame's values. A search asks its own of its contexts.
    """

    conditions: tuple[Asked, ...]
    yes: "Leaf | Branch[Asked]"
    no: "Leaf | Branch[Asked]"

    @property
    def question(self) -> str:
        """The conditions in words."""
        return " and ".join(condition.describe() for condition in self.conditions)

    def predict(self, contexts: Any) -> IntArray:
        """Return the index of the action for each row."""
        inside = reduce(and_, (condition.holds(contexts) for condition in self.conditions))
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

    def written(self: "Branch[Any]", arms: Sequence[Any] | None = None) -> dict[str, Any]:
        """Return the tree as a rule's file holds it."""
        asked = [each.to_dict() for each in self.conditions]
        return {"if": asked, "then": self.yes.written(arms), "else": self.no.written(arms)}

    def to_dict(self) -> dict[str, Any]:
        """Return the file of a rule whose arms are indices."""
        return {"rule": self.written()}


Node = Leaf | Branch[Any]
"""A tree whose conditions are those of the search that found it."""
Tree = Leaf | Branch[Question | Picked]
"""A tree that asks about a person's values."""


def branch(conditions: Sequence[Asks], yes: Node, no: Node) -> Node:
    """Return the rule without a question that changes nothing."""
    return Branch(tuple(conditions), yes, no) if conditions and yes != no else yes


def follow(tree: Tree, values: Any, gains: FloatArray | None) -> IntArray:
    """Return what the tree's `predict` does, given the `gains` of the score that it asks."""
    if isinstance(tree, Leaf) or gains is None:
        return tree.predict(values)
    answers = (
        each.holds_given(gains) if isinstance(each, Picked) else each.holds(values)
        for each in tree.conditions
    )
    sides = (follow(side, values, gains) for side in (tree.yes, tree.no))
    return np.where(reduce(and_, answers), next(sides), next(sides))


def questions_of(tree: Tree) -> Iterator[Question | Picked]:
    """Yield all that the tree asks."""
    if isinstance(tree, Branch):
        yield from (*tree.conditions, *questions_of(tree.yes), *questions_of(tree.no))


def reworded(node: Node, question: Callable[[Any], Question | Picked]) -> Tree:
    """Return the same tree, with another question for each that it asks."""
    if isinstance(node, Leaf):
        return node
    asked = tuple(map(question, node.conditions))
    return Branch(asked, reworded(node.yes, question), reworded(node.no, question))


def relabelled(tree: Tree, label: Callable[[int], int]) -> Tree:
    """Return the same tree, with another action in each leaf. "Yes" sides are visited first."""
    if isinstance(tree, Leaf):
        return Leaf(label(tree.action))
    return Branch(tree.conditions, relabelled(tree.yes, label), relabelled(tree.no, label))


def leaves_of(tree: Tree) -> list[tuple[list[str], int]]:
    """Return the answers that lead to each leaf, in words, and its action."""
    if isinstance(tree, Leaf):
        return [([], tree.action)]
    first, *others = tree.conditions
    no = f"not ({tree.question})" if others else first.describe(True)
    sides = (tree.question, tree.yes), (no, tree.no)
    return [([answer, *rest], arm) for answer, side in sides for rest, arm in leaves_of(side)]
