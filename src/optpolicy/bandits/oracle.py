"""The oracle-efficient learner of Li et al. (2022), with a stopping rule that the oracle checks."""

import math
from dataclasses import dataclass

import numpy as np

from optpolicy.bandits.learner import MAX_SIZE, Batch
from optpolicy.bandits.problem import Problem, check_goal
from optpolicy.bandits.stopping.regret_bound import RewardLaw
from optpolicy.common.arrays import FloatArray
from optpolicy.common.errors import InputError
from optpolicy.design.frank_wolfe import Landscape, SparseDesign, frank_wolfe
from optpolicy.design.queries import Queries, total
from optpolicy.design.tabular import cell_costs
from optpolicy.policies.base import Contexts, Policy

_DESIGN_TOLERANCE = 0.08  # the gaps are estimates, so a finer design would buy nothing
_PLAIN_QUERIES = 10  # few, as each round starts from the rivals that the last one found
_CONSTRAINED_QUERIES = 2_000  # a backstop: the tolerance nearly always ends the search first
_GAP_SHARE = 0.5  # noise inflates the estimated gaps, so the design trusts half of each
_CONFIDENCE_SHARE = 0.5  # of ε, spent on L/(γn) when one bet must serve the whole class


@dataclass(frozen=True, eq=False)
class SparseProposal:
    """A round's design, which is defined in every context, and its size."""

    size: int
    design: SparseDesign
    round: int

    def probabilities(self, contexts: Contexts) -> FloatArray:
        """Return the action probabilities [rows, actions]."""
        return self.design.probabilities(contexts)


class Oracle:
    """Plays rounds of Frank-Wolfe designs, and reaches the class only by counted queries.

    Each batch is a round. It tests whether any policy could be more than ε better than the leader
    that was named before it. If one could, it names a new leader and plans for half the error.
    With an exact oracle it is (ε, δ)-PAC, however poor the offline contexts are.
    """

    def __init__(
        self,
        problem: Problem,
        *,
        delta: float,
        epsilon: float,
        rng: np.random.Generator | None = None,
    ) -> None:
        check_goal(delta, epsilon)
        self._problem, self._delta, self._epsilon = problem, delta, epsilon
        self._law = RewardLaw.of(problem)
        # Only a listed problem's contexts are all that can occur, as the constrained test needs.
        self._queries = Queries(problem.policies, allowed=problem.table is not None)
        if epsilon == 0 and not self._queries.constrained:
            raise InputError(
                "The learner 'oracle' needs an epsilon above zero unless the policies are a finite "
                "table: no sample rules out a policy that differs only in contexts not yet seen."
            )
        self.round = self._size = 0
        self.stopped = epsilon >= 2 * self._law.reach
        self._rivals: tuple[Policy, ...] = ()
        rewards = np.zeros((len(problem.contexts), problem.actions))
        self._start_round(problem.contexts, problem.weights, rewards)

    @property
    def queries(self) -> int:
        """The number of oracle queries so far."""
        return self._queries.count

    @property
    def guaranteed(self) -> bool:
        """Whether stopping carries the guarantee. An approximate oracle voids it."""
        return self._problem.policies.exact

    def propose(self) -> SparseProposal:
        """Return the round's design."""
        return SparseProposal(self._size, self._design, self.round)

    def observe(self, batch: Batch) -> None:
        """Stop if the batch certifies the leader, and otherwise plan the next round from it.

        A round tests once, on its own design. So a batch from an earlier round is passed over.
        """
        samples = int(batch.counts.sum())
        if self.stopped or samples == 0 or batch.proposal.round != self.round:
            return
        probabilities = batch.proposal.probabilities(batch.contexts)
        certifies = self._certifies_shells if self._queries.constrained else self._certifies_hull
        self.stopped = certifies(batch, probabilities)
        if not self.stopped:
            centred = batch.sums - batch.counts * (batch.sums.sum() / samples)
            rewards = centred / (samples * probabilities + math.sqrt(samples) / 10)
            self._start_round(*self._beside_offline(batch.contexts, rewards))

    def recommend(self) -> Policy:
        """Return the leader."""
        return self._design.reference

    @property
    def _log_odds(self) -> float:
        return math.log(self.round * (self.round + 1)) - math.log(self._delta)

    def _start_round(self, contexts: Contexts, weights: FloatArray, rewards: FloatArray) -> None:
        self.round += 1
        reach = self._law.reach or 1.0
        error = max(reach / 2 ** (self.round - 1), min(self._epsilon / 2, reach))
        leader = self._queries.best(contexts, rewards)
        solution = frank_wolfe(
            self._queries,
            Landscape(contexts, weights, _GAP_SHARE * rewards, leader, error),
            tolerance=_DESIGN_TOLERANCE,
            budget=_CONSTRAINED_QUERIES if self._queries.constrained else _PLAIN_QUERIES,
            start=self._rivals,
        )
        self._design, self._rivals = solution.design, solution.rivals
        log_odds = self._log_odds + math.log(self._problem.policies.size)
        size = 2 * self._law.scale**2 * log_odds * solution.history[-1].upper
        self._size = math.ceil(min(max(size, 2 * self._size, 1), MAX_SIZE))

    def _beside_offline(
        self, contexts: Contexts, rewards: FloatArray
    ) -> tuple[Contexts, FloatArray, FloatArray]:
        """Return rows that carry both the offline weights and a batch's estimated rewards."""
        offline, weights = self._problem.contexts, self._problem.weights
        if np.array_equal(offline, contexts):
            return offline, weights, rewards
        return (
            np.concatenate([offline, contexts]),
            np.pad(weights, (0, len(contexts))),
            np.pad(rewards, ((len(offline), 0), (0, 0))),
        )

    def _passes(self, batch: Batch, ceiling: float, bet: float) -> bool:
        return bool(ceiling + self._log_odds <= self._epsilon * bet * batch.counts.sum())

    def _certifies_hull(self, batch: Batch, probabilities: FloatArray) -> bool:
        """Test the whole class with one bet and one query."""
        bet = self._log_odds / (_CONFIDENCE_SHARE * self._epsilon * self._size)
        bet = min(bet, self._law.largest_bet)
        if not self._passes(batch, 0.0, bet):  # the leader's own ceiling, which needs no query
            return False
        own = self.recommend().predict(batch.contexts)
        ceilings = self._law.ceilings(batch, probabilities, own, bet)
        rival = self._queries.best(batch.contexts, ceilings)
        return self._passes(batch, total(ceilings, rival.predict(batch.contexts)), bet)

    def _certifies_shells(self, batch: Batch, probabilities: FloatArray) -> bool:
        """Test each shell of variances (v/2, v] with the bet that suits it.

        The shells are fixed before the batch. They end at the policies that never leave the leader.
        """
        contexts, own = batch.contexts, self.recommend().predict(batch.contexts)
        variances, high = cell_costs(self._problem.weights, own, probabilities), math.inf
        while widest := self._queries.best_within(contexts, variances, variances, 0, high):
            variance = total(variances, widest.predict(contexts))
            bet = math.sqrt(3 * self._log_odds / (self._size * variance)) / self._law.scale
            bet = min(bet, self._law.largest_bet)
            ceilings = self._law.ceilings(batch, probabilities, own, bet)
            rival = self._queries.best_within(contexts, ceilings, variances, variance / 2, high)
            ceiling = total(ceilings, (rival or widest).predict(contexts))
            if not self._passes(batch, ceiling, bet):
                return False
            high = variance / 2
        return True
