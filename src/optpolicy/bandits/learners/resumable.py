"""`tracking` as a `Resumable` learner."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from optpolicy.bandits.learner import Batch
from optpolicy.bandits.learners.tracking import Tracking
from optpolicy.bandits.problem import Problem
from optpolicy.bandits.proposals import ArmProposal, RivalProposal, floors_of
from optpolicy.bandits.resumable import Arrays, Document, State, Units, in_pieces
from optpolicy.bandits.stopping.arms import ArmRule
from optpolicy.bandits.stopping.certificate import OracleRule
from optpolicy.common.arrays import FloatArray
from optpolicy.common.errors import InputError
from optpolicy.policies.base import Contexts
from optpolicy.policies.rule_class import RuleClass

_LEAST_PIECE = 200  # fewer units teach too little to be worth a look's oracle calls
_MOST_CELLS = 500_000  # units × actions in a piece, to bound its memory


@dataclass(frozen=True, eq=False)
class _Played:
    """A past proposal, which is known only at the rows of its batch."""

    table: FloatArray
    floor: float

    def probabilities(self, contexts: Contexts) -> FloatArray:
        return self.table


class ResumableTracking(Tracking):
    """`Tracking` over a class of rules, with rewards in a known range."""

    rule: OracleRule | ArmRule

    def __init__(
        self,
        policies: RuleClass,
        contexts: Contexts,
        reward_range: tuple[float, float],
        *,
        delta: float,
        epsilon: float,
    ) -> None:
        low, high = reward_range
        if not 0 < high - low < 1e100:
            raise InputError(f"The reward range must run from low to high (got {low:g}, {high:g}).")
        problem = Problem.of_rows(policies, policies.actions, contexts, (low, high))
        super().__init__(problem, delta=delta, epsilon=epsilon)

    def propose(self) -> RivalProposal | ArmProposal:
        """Return how to play the next batch. Its `size` is advice, and any size is valid."""
        return cast(RivalProposal | ArmProposal, super().propose())

    @property
    def certified_epsilon(self) -> float:
        """A bound on the recommendation's gap that holds at all looks, and never grows."""
        return self.rule.certified_epsilon

    def count(
        self, units: Units, rng: np.random.Generator, journal: Sequence[Document] | None = None
    ) -> list[Document]:
        """Learn from the next batch, and return each piece's size and bets.

        It is shuffled, so a sorted file is as good as any. An unknown reward counts at its worst.
        """
        (low, high), rewards = self.problem.reward_range, units.outcomes[:, 0]
        if ((rewards < low) | (rewards > high)).any():
            raise InputError(f"Every reward must lie between {low:g} and {high:g}.")
        floors = floors_of(units.proposal or units)
        order, made = units.order(rng), []
        for piece, choices in in_pieces(units, order, journal, lambda: self._choose(floors)):
            played = piece.actions[:, None] == np.arange(self.problem.actions)
            sums = np.where(played, piece.outcomes[:, :1], 0)
            proposal = _Played(piece.probabilities, piece.floor)
            shifts = np.zeros(len(piece)) if piece.shifts is None else piece.shifts
            totals = played.astype(int), sums, sums**2
            batch = Batch(proposal, piece.contexts, *totals, shifts, piece.held)
            bets = {key: each for key, each in choices.items() if key != "units"}
            self.rule.observe(batch, cast(Any, self.rule.read_choices(bets)))
            made.append(choices)
        return made

    def state(self) -> State:
        """Return all that has been learnt, as JSON values and numeric arrays."""
        return self.rule.state()

    def restore(self, document: Document, arrays: Arrays) -> None:
        """Go on from the `state()` of a learner that was built with the same arguments."""
        self.rule.restore(document, arrays)

    def _choose(self, floors: FloatArray | float) -> Document:
        """Return the next piece's size and bets. After a stop, pieces double."""
        rule = self.rule
        units = rule.samples if rule.stopped else rule.batch_size()
        units = min(max(units, _LEAST_PIECE), _MOST_CELLS // self.problem.actions)
        return {"units": units, **rule.choose(floors).to_dict()}
