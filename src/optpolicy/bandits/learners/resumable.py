"""`tracking` as a real experiment needs it: fed unit by unit, and kept on disk between commands."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from optpolicy.bandits.learner import Batch
from optpolicy.bandits.learners.tracking import Tracking
from optpolicy.bandits.problem import Problem
from optpolicy.bandits.proposals import ArmProposal, RivalProposal
from optpolicy.bandits.stopping.arms import ArmRule
from optpolicy.bandits.stopping.certificate import OracleRule
from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.common.errors import InputError
from optpolicy.policies.base import Contexts
from optpolicy.policies.rule_class import RuleClass

_LEAST_PIECE = 200  # fewer units teach too little to be worth a look's oracle calls
_MOST_CELLS = 500_000  # units × actions in a piece, to bound its memory

Document = dict[str, Any]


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

    def observe_units(
        self,
        contexts: Contexts,
        probabilities: FloatArray,
        floor: float,
        actions: IntArray,
        rewards: FloatArray,
        rng: np.random.Generator,
        journal: Sequence[Document] | None = None,
    ) -> list[Document]:
        """Learn from a whole batch, given its proposal's `probabilities` and `floor`.

        Batches must come in the order in which they were assigned. A large one is shuffled and
        taken in pieces, so that the choices adapt within it, and a sorted file is as good as an
        unsorted one. A reward of NaN is unknown, and counts at its worst.

        Returns the journal of each piece's choices. A replay from the first batch, say with amended
        rewards, passes each journal back with the same `rng`, and so spends no weight twice.
        """
        low, high = self.problem.reward_range
        if ((rewards < low) | (rewards > high)).any():
            raise InputError(f"Every reward must lie between {low:g} and {high:g}.")
        waiting, entries = rng.permutation(len(rewards)), list[Document]()
        while len(waiting):
            entries.append(journal[len(entries)] if journal else self._entry(floor))
            choices = dict(entries[-1])
            units, waiting = np.split(waiting, [choices.pop("units")])
            played = actions[units, None] == np.arange(self.problem.actions)
            sums = np.where(played, rewards[units, None], 0)
            proposal = _Played(probabilities[units], floor)
            batch = Batch(proposal, contexts[units], played.astype(int), sums, sums**2)
            self.rule.observe(batch, cast(Any, self.rule.read_choices(choices)))
        return entries

    def state(self) -> tuple[Document, dict[str, NDArray[Any]]]:
        """Return all that has been learnt, as JSON values and numeric arrays."""
        return self.rule.state()

    def restore(self, document: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> None:
        """Go on from the `state()` of a learner that was built with the same arguments."""
        self.rule.restore(document, arrays)

    def _entry(self, floor: float) -> Document:
        """Return the next piece's size and choices. After a stop, pieces double."""
        rule = self.rule
        units = rule.samples if rule.stopped else rule.batch_size()
        units = min(max(units, _LEAST_PIECE), _MOST_CELLS // self.problem.actions)
        return {"units": units, **rule.choose(floor).to_dict()}
