"""What passes between a learner and the world: proposals out, batches back."""

from dataclasses import dataclass
from typing import Any, Protocol

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.policies.base import Contexts


class Proposal(Protocol):
    """How to play the next batch. It is fixed before any of the batch is seen."""

    @property
    def size(self) -> int:
        """The number of samples that the learner would like. It may get fewer."""

    def probabilities(self, contexts: Contexts) -> FloatArray:
        """Return the action probabilities [rows, actions]."""


@dataclass(frozen=True)
class Batch:
    """What was seen under one proposal, summed over the samples that share a context and action.

    `counts`, `sums` (of rewards) and `squares` (of rewards) are [rows of contexts, actions].
    """

    proposal: Any
    contexts: Contexts
    counts: IntArray
    sums: FloatArray
    squares: FloatArray


class Learner(Protocol):
    """Proposes, observes and recommends. It never sees the true rewards."""

    @property
    def stopped(self) -> bool:
        """Whether the recommendation is certified to be within ε of the best."""

    def propose(self) -> Proposal:
        """Return how to play the next batch."""

    def observe(self, batch: Batch) -> None:
        """Learn from a finished batch."""

    def recommend(self) -> Any:
        """Return the policy (or price) that looks best now."""
