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

from optpolicy.bandits.betting.duels import provisional
from optpolicy.bandits.learner import Batch, StoppingRule
from optpolicy.bandits.problem import Problem
from optpolicy.bandits.proposals import floors_of
from optpolicy.bandits.resumable import Arrays, Document, State
from optpolicy.bandits.stopping.advantages import (
    BEATEN,
    MOST_REACH,
    PLAIN,
    SCORE,
    SUMMARY,
    Advantages,
)
from optpolicy.bandits.stopping.evidence import BetChoices, OracleEvidence
from optpolicy.bandits.stopping.minimax import EXPLORATION, FALLBACK_SHARE, minimax_samples
from optpolicy.bandits.stopping.outlook import Outlook, offline_sample
from optpolicy.bandits.stopping.sidelines import LEAST_SHARE, beaten_everywhere, is_thin
from optpolicy.bandits.stopping.tally import Tally
from optpolicy.common.arrays import FloatArray
from optpolicy.common.errors import InputError
from optpolicy.policies.base import Policy
from optpolicy.policies.grid import Grid
from optpolicy.policies.leaders import best_of_each
from optpolicy.policies.regions import Stumps
from optpolicy.policies.rule_class import RuleClass

_NEVER = -1e6  # a dropped action's totals, which keep the oracle from it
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
        self.drops = type(problem.policies) is Stumps
        """Whether it can show that no best policy plays an action, for half of the spared δ."""
        self._spared = FALLBACK_SHARE * delta / (1 + self.drops)
        self.minimax_size = minimax_samples(problem, self._spared, epsilon, self.least_floor)
        """So many samples with the `least_floor` are sure to stop it, if it knows their rewards."""
        self._offline = offline_sample(problem)
        self._log_odds = -math.log((1 - FALLBACK_SHARE) * delta)
        first = problem.policies.argmax(problem.contexts[:1], np.zeros((1, problem.actions)))
        tally = Tally(problem.contexts[:0], np.zeros((0, len(SUMMARY), problem.actions)))
        self.evidence = OracleEvidence(tally, first, first, np.zeros((0, 0)), np.zeros(0))

    @abstractmethod
    def choose(self, floors: FloatArray | float) -> BetChoices:
        """Return the choices for the next batch, from the evidence so far."""

    @abstractmethod
    def _add(
        self, batch: Advantages, choices: BetChoices, size: int, *, held: bool
    ) -> OracleEvidence:
        """Return the evidence with a batch added, and with the certificate of this look alone."""

    @abstractmethod
    def _best_bet(self, floor: float) -> tuple[float, float]:
        """Return the bet that seems best of those that the floor allows, and its gain a sample."""

    @abstractmethod
    def _usual_bet(self, floor: float) -> float:
        """Return the bet that most often ends a run."""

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
    def worst_case_samples(self) -> int:
        """The rule is sure to stop by this many samples, if it sidelines no action from now on."""
        return self.minimax_size + self.evidence.thin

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

    @property
    def benched(self) -> tuple[int, ...]:
        """The actions that the certificate has no more use for."""
        trailing = np.flatnonzero(self.outlook.trailing & self.stopped).tolist()
        return tuple(sorted({*self.evidence.dropped, *trailing}))

    def floors(self) -> FloatArray:
        """Return each action's least probability, which leaves room for the best bet.

        A sidelined action may still suit a small group, so it keeps what the bets need to rule
        that out, until it is dropped or the run has stopped.
        """
        uniform, trailing = 1 / self.problem.actions, self.outlook.trailing
        bet, _ = self._best_bet(uniform)
        floor = min(max(bet / MOST_REACH, self.least_floor), uniform)
        needed = self._usual_bet(uniform) / MOST_REACH
        free = self.stopped or self.samples < self.minimax_size
        floors = np.where(trailing, np.clip(needed, LEAST_SHARE * uniform, floor), floor)
        floors[list(self.benched)] = LEAST_SHARE * uniform
        return floors if free else np.full(len(floors), floor)

    def remaining_samples(self) -> int:
        """Return an estimate, with no guarantee, of the samples still needed."""
        return 0 if self.stopped else math.ceil(min(self._forecast(), self._most_remaining))

    def batch_size(self, probabilities: FloatArray | None = None) -> int:
        """Return how many samples to draw before the next look, whatever the probabilities."""
        first = _FIRST_SAMPLES_PER_ACTION * self.problem.actions
        size = max(self._wanted_size(), first)
        return int(size if self.evidence.held else min(size, self._most_remaining))

    def observe(self, batch: Batch, choices: BetChoices | None = None) -> None:
        """Add a batch's evidence, and certify anew. A replay gives the `choices` first used."""
        floor, probabilities = batch.proposal.floor, batch.proposal.probabilities(batch.contexts)
        thin = is_thin(floor, self.problem.actions)
        if probabilities.min(initial=1) < floor:
            raise InputError(f"No action's probability may be below the floor, {floor:g}.")
        past, size = self.evidence, int(batch.counts.sum())
        if size == 0:
            return
        choices = choices or self.choose(floors_of(batch.proposal))
        advantages = Advantages(batch, probabilities, self.problem, choices, thin=thin)
        now = self._add(advantages, choices, size, held=batch.held)
        now = replace(now, unknown=past.unknown + advantages.unknown, thin=past.thin + thin * size)
        policy, certified = now.policy, now.certified
        kept = 1.0 if past.held else past.certified
        if certified > kept:
            policy, certified = past.policy if kept < 1 else now.leader, kept
        due = now.samples - now.thin >= self.minimax_size and not now.unknown
        if batch.held:
            certified = max(certified, provisional(self.tolerance))
        elif due and certified > self.tolerance:
            (policy,), certified = self._best(now.tally, [PLAIN])[0], self.tolerance
        recent = dict.fromkeys([*now.rivals, past.leader, *past.rivals])
        rivals = tuple(each for each in recent if each != now.leader)[: self.most_rivals]
        self.resume(
            replace(now, policy=policy, certified=certified, rivals=rivals, held=batch.held)
        )

    @property
    def _most_remaining(self) -> int:
        return max(self.worst_case_samples - (0 if self.evidence.unknown else self.samples), 1)

    def _tallied(self, earlier: FloatArray, batch: Advantages, bounds: list[FloatArray]) -> Tally:
        """Return the tally with these `earlier` totals, and the batch's summary and `bounds`."""
        totals = np.concatenate([batch.summary(), *bounds]).swapaxes(0, 1)
        tally = Tally(self.evidence.tally.contexts, earlier)
        return tally.plus(batch.contexts, totals, self.problem.policies)

    def _dropping(self, tally: Tally, challenger: int, *, held: bool) -> tuple[int, ...]:
        """Return the actions that are dropped, and hide them from the oracle in this new tally."""
        dropped = self.evidence.dropped
        if self.drops:
            stumps = cast(Stumps, self.problem.policies)
            beaten = beaten_everywhere(
                stumps, tally.contexts, tally.totals[:, BEATEN], self._spared
            )
            beaten &= (self.outlook.trailing | (not held)) & (np.arange(len(beaten)) != challenger)
            dropped = tuple(sorted({*dropped, *np.flatnonzero(beaten).tolist()}))
        for action in dropped:
            tally.totals[:, SCORE, action] = tally.totals[:, len(SUMMARY) :, action] = _NEVER
        return dropped

    def _best(self, tally: Tally, channels: Sequence[int]) -> tuple[list[Policy], FloatArray]:
        """Return the policy with the largest total in each channel, and those totals."""
        rewards = tally.totals[:, channels].swapaxes(1, 2)
        policies = best_of_each(self.problem.policies, tally.contexts, rewards)
        return policies, tally.along(policies)[range(len(channels)), channels]
