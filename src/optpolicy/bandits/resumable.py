"""A learner as a real experiment needs it: fed with units, and kept on disk between commands."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from optpolicy.bandits.learner import Proposal
from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.policies.base import Contexts

Document: TypeAlias = dict[str, Any]
"""Plain values, which JSON holds exactly."""
Arrays: TypeAlias = Mapping[str, NDArray[Any]]
State: TypeAlias = tuple[Document, Arrays]
DAY = 86_400
"""In seconds."""


class StoredProposal(Proposal, Protocol):
    """A proposal that outlives its command. A batch of any size may be played by it."""

    @property
    def floor(self) -> float:
        """A lower bound on every probability."""

    def to_dict(self) -> Document:
        """Return the proposal as JSON values."""


@dataclass(frozen=True, eq=False)
class Units:
    """Units that drew their `actions` independently, with no probability below `floor`.

    Actions are positions in the rows of `probabilities`, or else prices of the `proposal`.
    `outcomes` is [units, outcomes] with the reward first, and NaN where unknown. `served` units
    are in the order of their arrival. `baseline` [units, covariates] is what was known beforehand
    and serves only to reduce noise, with labels as their bins and NaN for a missing number. `times`
    are those of the assignments, in seconds since 1970.

    `shifts` say how far above the usual each reward was predicted to be, as a share of its range.
    Each comes from the units before it, so such units must be counted in their order. A look after
    no more than the first `hold` units is provisional: it stops nothing, and certifies nothing for
    good.
    """

    contexts: Contexts
    probabilities: FloatArray
    floor: float
    actions: NDArray[Any]
    outcomes: FloatArray
    proposal: Any = None
    served: bool = False
    baseline: FloatArray | None = None
    times: FloatArray | None = None
    shifts: FloatArray | None = None
    hold: int = 0

    def __len__(self) -> int:
        return len(self.actions)

    @property
    def held(self) -> bool:
        """Whether the look after all of these units is provisional."""
        return self.hold >= len(self)

    def order(self, rng: np.random.Generator) -> IntArray:
        """Return the order in which to count them: shuffled, unless they have been."""
        return rng.permutation(len(self)) if self.shifts is None else np.arange(len(self))

    def take(self, rows: IntArray) -> "Units":
        """Return some of the units."""
        columns = (
            "contexts",
            "probabilities",
            "actions",
            "outcomes",
            "baseline",
            "times",
            "shifts",
        )
        given = {name: getattr(self, name) for name in columns}
        return replace(self, **{name: own[rows] for name, own in given.items() if own is not None})


class Resumable(Protocol):
    """Counts batches in the order of their proposal, with any number outstanding."""

    @property
    def certified_epsilon(self) -> float:
        """A bound on the recommendation's loss that holds at all looks, in the units of ε."""

    def propose(self) -> StoredProposal:
        """Return how to play the next batch. This changes nothing, and may be asked again."""

    def count(self, units: Units, rng: np.random.Generator, journal: Any = None) -> Any:
        """Learn from the next batch, and return the journal of the choices made, as JSON values.

        Choices are all that the guarantee needs fixed before the outcomes, such as bets, centres
        and nominees. A replay passes the journal back with the same `rng`. It must then be used as
        it is, so that amended outcomes get no second try at the test.
        """

    def state(self) -> State:
        """Return all that has been learnt."""

    def restore(self, document: Document, arrays: Arrays) -> None:
        """Go on from the `state` of a learner that was built with the same arguments."""


def in_pieces(
    units: Units,
    order: IntArray,
    journal: Sequence[Document] | None,
    choose: Callable[[], Document],
    size: str = "units",
) -> Iterator[tuple[Units, Document]]:
    """Yield a batch in pieces, each with its choices, so that bets adapt within a large batch.

    The choices come from the `journal`, or else from `choose` once the piece before is counted.
    Their key `size` says how many units the piece takes.
    """
    stored = iter(journal or ())
    while len(order):
        choices = next(stored, None) or choose()
        hold = units.hold - (len(units) - len(order))
        rows, order = np.split(order, [choices[size]])
        yield replace(units.take(rows), hold=hold), choices
