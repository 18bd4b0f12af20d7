"""The only door to a class of policies that is too large to list."""

from typing import Protocol, cast, runtime_checkable

import numpy as np

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.policies.base import Contexts, Policy, PolicyClass


@runtime_checkable
class Constrained(Protocol):
    """A class whose oracle also takes one linear constraint."""

    def argmax_within(
        self, contexts: Contexts, rewards: FloatArray, costs: FloatArray, low: float, high: float
    ) -> Policy | None:
        """Return the best policy among those with `low` < total cost ≤ `high`, if there is one."""


class Queries:
    """Passes queries to a class's oracle, and counts them.

    Constrained queries are used if they are `allowed` and the class answers them.
    """

    def __init__(self, policies: PolicyClass, *, allowed: bool = True) -> None:
        self._policies = policies
        self.constrained = allowed and isinstance(policies, Constrained)
        self.count = 0

    def best(self, contexts: Contexts, rewards: FloatArray) -> Policy:
        """Return the policy with the largest total reward."""
        self.count += 1
        return self._policies.argmax(contexts, rewards)

    def best_within(
        self, contexts: Contexts, rewards: FloatArray, costs: FloatArray, low: float, high: float
    ) -> Policy | None:
        """Return the best policy among those with `low` < total cost ≤ `high`, if there is one."""
        self.count += 1
        return cast(Constrained, self._policies).argmax_within(contexts, rewards, costs, low, high)


def total(values: FloatArray, choices: IntArray) -> float:
    """Return the sum of `values` [rows, actions] over one chosen action in each row."""
    return float(values[np.arange(len(choices)), choices].sum())
