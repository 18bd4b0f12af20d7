"""The bookkeeping of a stopping rule that reaches a class only through its oracle.

Its bounds are sums over samples, so the oracle finds the worst rival. The offline contexts play
no part. docs/methods/learners.md has the proofs.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from optpolicy.bandits.learner import Batch, StoppingRule
from optpolicy.bandits.problem import Problem
from optpolicy.bandits.resumable import Arrays, Document, State
from optpolicy.bandits.stopping.advantages import PLAIN, SUMMARY, Advantages
from optpolicy.bandits.stopping.evidence import BetChoices, OracleEvidence
from optpolicy.bandits.stopping.minimax import EXPLORATION, FALLBACK_SHARE, minimax_samples
from optpolicy.bandits.stopping.outlook import Outlook, offline_sample
from optpolicy.bandits.stopping.tally import Tally
from optpolicy.common.arrays import FloatArray
from optpolicy.common.errors import InputError
from optpolicy.policies.base import Policy
from optpolicy.policies.grid import Grid
from optpolicy.policies.leaders import best_of_each
from optpolicy.policies.rule_class import RuleClass

MOST_REACH = 0.8
"""No bet exceeds this share of the least action probability, as h(u) has a pole at 1."""
_FIRST_SAMPLES_PER_ACTION = 20  # enough for a first mean and variance


class OracleRule(StoppingRule, ABC):
    """Certifies a policy after each batch, whatever contexts the batches hold.

    A batch's proposal must have a `floor`, a lower bound on all its action probabilities.
    """

    most_rivals: int
    """How many rivals it remembers. Each costs some predictions at every look."""

    def __init__(self, problem: Problem, *, delta: float, epsilon: float) -> None:
        if not problem.policies.exact:
            raise InputError("This stopping rule needs a class of policies with an exact oracle.")
        self.problem, self.tolerance = problem, epsilon / problem.width
        self.least_floor = EXPLORATION / problem.actions
        self.worst_case_samples = minimax_samples(
            problem, FALLBACK_SHARE * delta, epsilon, self.least_floor
        )
        """The rule is sure to have stopped by this many samples, if it knows all their rewards."""
        self._offline = offline_sample(problem)
        self._log_odds = -math.log((1 - FALLBACK_SHARE) * delta)
        first = problem.policies.argmax(problem.contexts[:1], np.zeros((1, problem.actions)))
        tally = Tally(problem.contexts[:0], np.zeros((0, len(SUMMARY), problem.actions)))
        self.evidence = OracleEvidence(tally, first, first, np.zeros((0, 0)), np.zeros(0))

    @abstractmethod
    def choose(self, floor: float) -> BetChoices:
        """Return the choices for the next batch, from the evidence so far."""

    @abstractmethod
    def _add(self, batch: Advantages, choices: BetChoices, size: int) -> OracleEvidence:
        """Return the evidence with a batch added, and with the certificate of this look alone."""

    @abstractmethod
    def _best_bet(self, floor: float) -> tuple[float, float]:
        """Return the bet that seems best of those that the floor allows, and its gain a sample."""

    @abstractmethod
    def _wanted_size(self) -> float:
        """Return the samples that are best drawn before the next look."""

    @abstractmethod
    def _forecast(self) -> float:
        """Return the samples that the certificate seems still to need."""

    @property
    def stopped(self) -> bool:
        """Whether the recommendation is certified to be within ε of the best."""
        return self.evidence.certified <= self.tolerance

    @property
    def samples(self) -> int:
        """The number of samples observed."""
        return self.evidence.samples

    @property
    def leader(self) -> Policy:
        """The policy that looks best now."""
        return self.evidence.leader

    @property
    def certified_epsilon(self) -> float:
        """A bound on the recommendation's gap that holds at all looks at once, and never grows."""
        return max(self.evidence.certified, 0) * self.problem.width

    @cached_property
    def outlook(self) -> Outlook:
        """The estimates that follow from the evidence."""
        return Outlook(self.evidence, self.problem, self._offline)

    def resume(self, evidence: OracleEvidence) -> None:
        """Go on from this evidence."""
        self.evidence = evidence
        self.__dict__.pop("outlook", None)

    def read_choices(self, document: Mapping[str, Any]) -> BetChoices:
        """Return the choices that their `to_dict` wrote."""
        return BetChoices.from_dict(document, self._grid)

    def state(self) -> State:
        """Return all that has been learnt, as JSON values and numeric arrays."""
        return self.evidence.state()

    def restore(self, document: Document, arrays: Arrays) -> None:
        """Go on from a `state`."""
        self.resume(OracleEvidence.restored(document, arrays, self._grid))

    @property
    def _grid(self) -> Grid:
        """Only a class of rules can be stored."""
        return cast(RuleClass, self.problem.policies).grid

    def recommend(self) -> Policy:
        """Return the policy with the best certificate so far."""
        return self.evidence.policy

    def wanted_floor(self) -> float:
        """Return the least action probability that leaves room for the best bet."""
        uniform = 1 / self.problem.actions
        bet, _ = self._best_bet(uniform)
        return min(max(bet / MOST_REACH, self.least_floor), uniform)

    def remaining_samples(self) -> int:
        """Return an estimate, with no guarantee, of the samples still needed."""
        return 0 if self.stopped else math.ceil(min(self._forecast(), self._most_remaining))

    def batch_size(self, probabilities: FloatArray | None = None) -> int:
        """Return how many samples to draw before the next look, whatever the probabilities."""
        first = _FIRST_SAMPLES_PER_ACTION * self.problem.actions
        size = max(self._wanted_size(), first)
        return int(max(min(size, self._most_remaining), 1))

    def observe(self, batch: Batch, choices: BetChoices | None = None) -> None:
        """Add a batch's evidence, and certify anew. A replay gives the `choices` first used."""
        floor, probabilities = batch.proposal.floor, batch.proposal.probabilities(batch.contexts)
        if not self.least_floor <= floor <= probabilities.min(initial=1):
            raise InputError(
                f"A proposal's floor (got {floor:g}) must be at least {self.least_floor:g}, and "
                "no action's probability may be below it."
            )
        past, size = self.evidence, int(batch.counts.sum())
        if size == 0:
            return
        choices = choices or self.choose(floor)
        advantages = Advantages(batch, probabilities, self.problem, choices)
        now = self._add(advantages, choices, size)
        policy, certified = now.policy, now.certified
        if certified > past.certified:
            policy, certified = past.policy if past.certified < 1 else now.leader, past.certified
        unknown = past.unknown + advantages.unknown
        if now.samples >= self.worst_case_samples and certified > self.tolerance and not unknown:
            (policy,), certified = self._best(now.tally, [PLAIN])[0], self.tolerance
        recent = dict.fromkeys([*now.rivals, past.leader, *past.rivals])
        rivals = tuple(each for each in recent if each != now.leader)[: self.most_rivals]
        self.resume(
            replace(now, policy=policy, certified=certified, unknown=unknown, rivals=rivals)
        )

    @property
    def _most_remaining(self) -> int:
        return self.worst_case_samples - (0 if self.evidence.unknown else self.samples)

    def _tallied(self, earlier: FloatArray, batch: Advantages, bounds: list[FloatArray]) -> Tally:
        """Return the tally with these `earlier` totals, and the batch's summary and `bounds`."""
        totals = np.concatenate([batch.summary(), *bounds]).swapaxes(0, 1)
        tally = Tally(self.evidence.tally.contexts, earlier)
        return tally.plus(batch.contexts, totals, self.problem.policies)

    def _best(self, tally: Tally, channels: Sequence[int]) -> tuple[list[Policy], FloatArray]:
        """Return the policy with the largest total in each channel, and those totals."""
        rewards = tally.totals[:, channels].swapaxes(1, 2)
        policies = best_of_each(self.problem.policies, tally.contexts, rewards)
        return policies, tally.along(policies)[range(len(channels)), channels]
