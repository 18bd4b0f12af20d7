"""What passes between a learner and the world: proposals out, batches back."""

from dataclasses import dataclass
from typing import Any, Protocol

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.policies.base import Contexts

MAX_SIZE = 1e18  # of a batch, so that its counts fit 64 bits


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

    A live batch has `shifts`. Each row is then one unit, whose reward was predicted to be so much
    above the usual, as a share of the range. If it is `held`, the look after it is provisional: it
    may not stop the run, and nothing that it certifies is kept.
    """

    proposal: Any
    contexts: Contexts
    counts: IntArray
    sums: FloatArray
    squares: FloatArray
    shifts: FloatArray | None = None
    held: bool = False


class Observer(Protocol):
    """Reads batches in the order of their proposal, with any number outstanding."""

    @property
    def stopped(self) -> bool:
        """Whether the recommendation is certified to be within ε of the best."""

    def observe(self, batch: Batch) -> None:
        """Learn from a finished batch."""

    def recommend(self) -> Any:
        """Return the policy (or price) that looks best now."""


class StoppingRule(Observer, Protocol):
    """Keeps its guarantee wherever the samples are drawn."""

    def batch_size(self, probabilities: FloatArray | None = None) -> int:
        """Return how many samples to draw before the next look, from these or uniformly."""


class Learner(Observer, Protocol):
    """Chooses where to sample. It never sees the true rewards."""

    def propose(self) -> Proposal:
        """Return how to play the next batch."""
