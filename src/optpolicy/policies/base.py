"""What every policy and every class of policies offers.

Contexts are a numeric array [rows, features]. A finite table reads one column, the context's
index. Thresholds, boxes, stumps and trees read the bin codes that their `Grid` makes of a frame.
"""

from collections.abc import Sequence
from typing import Any, Protocol

from numpy.typing import NDArray

from optpolicy.common.arrays import FloatArray, IntArray

Contexts = NDArray[Any]


class Policy(Protocol):
    """A map from contexts to actions. Hashable, and equal to another with the same rule."""

    def predict(self, contexts: Contexts) -> IntArray:
        """Return the index of the action for each row."""

    def describe(self, actions: Sequence[str]) -> str:
        """Return the rule in words, with the user's labels for actions and covariates."""


class PolicyClass(Protocol):
    """A set of policies that is reached through cost-sensitive classification."""

    @property
    def exact(self) -> bool:
        """Whether `argmax` finds a true maximiser. Guarantees hold only if it does."""

    @property
    def size(self) -> int:
        """The number of policies, or an upper bound on it."""

    def argmax(self, contexts: Contexts, rewards: FloatArray) -> Policy:
        """Return the policy with the largest Σ_i rewards[i, policy(contexts[i])]."""
