"""Simple rules that follow a learner's predictions, which are far less noisy than the scores."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from optpolicy.common.arrays import FloatArray
from optpolicy.policies.learning.exact import BestArm, Shape, TreeSearch
from optpolicy.policies.learning.terms import question_of
from optpolicy.policies.rare import LEAST_PEOPLE
from optpolicy.rules.ensemble import Split
from optpolicy.rules.score import Term, features
from optpolicy.rules.tree import Leaf, Node, branch

LITTLE = 0.08  # of the predicted gain from personalising: what a simpler rule may give up
NEGLIGIBLE = 0.1  # of a standard error: no trial could show so small a loss
_IDLE = 0.01  # of that gain: a question that earns less is not asked
_WILD = 3  # people at each end whose predictions are drawn in, as a covariate may be mistyped
_ROUNDING = 1e-6  # of the weight: a leaf of exactly the least share is kept


class Follower:
    """Finds small trees over the `terms` for some people. Each leaf holds the `least_share`.

    Its methods take the predicted `values` [rows, arms] of each arm for those people.
    """

    def __init__(
        self, people: pd.DataFrame, weights: FloatArray, terms: Sequence[Term], least_share: float
    ) -> None:
        self._people, self._weights, self._terms = people, weights / weights.mean(), tuple(terms)
        self._least = max((least_share - _ROUNDING) * len(people), LEAST_PEOPLE)

    def tree(self, values: FloatArray, depth: int) -> Node:
        """Return the tree of this depth that earns the most."""
        values = _tamed(values)
        goal = BestArm((values[:, 1:] - values[:, :1]).T * self._weights)
        price = _IDLE * self._at_stake(values) * len(values)
        return self._node(self._search.best(goal, depth, price))

    def simplest(self, values: FloatArray, error: float, priced: bool = False) -> Node | None:
        """Return one arm, a stump or a tree of depth 2: the first that loses little, if any.

        `error` is the standard error of an arm's gain. A `priced` rule must spend its share,
        however little that gains over one arm.
        """
        values = _tamed(values)
        allowed = max(
            min(LITTLE * self._at_stake(values), error), NEGLIGIBLE * error * (not priced)
        )
        if self._at_stake(values) <= allowed:
            return Leaf(int((self._weights @ values).argmax()))
        trees = (self.tree(values, depth) for depth in (1, 2))
        return next((tree for tree in trees if self._lost(tree, values) <= allowed), None)

    def _at_stake(self, values: FloatArray) -> float:
        """Return what the best single arm loses."""
        return float((self._weights @ (values.max(axis=1)[:, None] - values)).min() / len(values))

    def _lost(self, tree: Node, values: FloatArray) -> float:
        earned = values[np.arange(len(values)), tree.predict(self._people)]
        return float(self._weights @ (values.max(axis=1) - earned) / len(values))

    @cached_property
    def _search(self) -> TreeSearch:
        return TreeSearch(features(self._terms, self._people), self._weights, self._least)

    def _node(self, tree: Shape) -> Node:
        if not isinstance(tree, Split):
            return Leaf(int(tree))
        question = question_of(self._terms[tree.term], tree.cut, self._terms)
        return branch([question], self._node(tree.above), self._node(tree.below))


def _tamed(values: FloatArray) -> FloatArray:
    ordered = np.sort(values, axis=0)
    return values.clip(ordered[_WILD], ordered[-1 - _WILD])
