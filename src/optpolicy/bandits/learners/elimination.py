"""Elimination in rounds over a listed class (Li et al., 2022), with explicit constants."""

import math

import numpy as np

from optpolicy.bandits.learner import MAX_SIZE, Batch
from optpolicy.bandits.problem import Problem, check_goal
from optpolicy.bandits.proposals import TableProposal
from optpolicy.bandits.stopping.plug_in import Differences, LinearPlugIn, TabularPlugIn
from optpolicy.common.arrays import FloatArray
from optpolicy.policies.finite import TablePolicy

_EXPLORATION = 0.02  # reaches every cell in the end, for 2% more samples
_GAP_SHARE = 1 / 8  # small enough that the targets still halve, as the bound on samples needs
_TOP_UP = 1 / 16  # a round overshoots its need by about 3%


class Elimination:
    """Halves the uncertainty in each round, and drops the policies that the leader has beaten.

    Round l plays one design until each survivor's difference from the leader π̂ has a width of at
    most ε_l + Δ̂(π)/8, with ε_l = 2⁻ˡ times the range of mean rewards. It then names a new leader.
    It stops once no survivor can be more than ε better than the leader, and is (ε, δ)-PAC.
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
        self._table = problem.listed("elimination")
        features = problem.features
        self._model = (
            TabularPlugIn(problem) if features is None else LinearPlugIn(problem, features)
        )
        self.survivors = np.arange(len(self._table))
        self.round = self._leader = 0
        self.stopped = False
        self._start_round(np.zeros(len(self._table)))

    def propose(self) -> TableProposal:
        """Return the round's design. If the counts fall short of its plan, more follows."""
        drawn = int(self._counts.sum())
        size = self._planned - drawn if drawn < self._planned else math.ceil(_TOP_UP * drawn)
        return TableProposal(size, self._probabilities)

    def observe(self, batch: Batch) -> None:
        """Add a batch to the round, and end the round if its counts are enough."""
        if self.stopped:
            return
        self._counts += batch.counts
        self._sums += batch.sums
        differences = self._compare()
        if (differences.widths(self._problem.sd, self._log_odds) > self._targets).any():
            return
        self._leader = int(self.survivors[differences.estimates.argmax()])
        differences = self._compare()
        ceilings = differences.estimates + differences.widths(self._problem.sd, self._log_odds)
        self.survivors = self.survivors[ceilings >= 0]
        self.stopped = bool(ceilings.max() <= self._epsilon)
        if not self.stopped:
            self._start_round(np.maximum(-differences.estimates[ceilings >= 0], 0))

    def recommend(self) -> TablePolicy:
        """Return the leader."""
        return TablePolicy(self._leader, self._table[self._leader])

    def _compare(self) -> Differences:
        table, leader = self._table[self.survivors], self._table[self._leader]
        return self._model.compare(table, leader, self._counts, self._sums)

    def _start_round(self, gaps: FloatArray) -> None:
        self.round += 1
        sd, rounds = self._problem.sd, self.round * (self.round + 1)
        self._log_odds = math.log(rounds * len(self._table)) - math.log(self._delta)
        self._targets = (self._problem.width or sd) / 2**self.round + _GAP_SHARE * gaps

        table, leader = self._table[self.survivors], self._table[self._leader]
        best = self._model.design(table, leader, self._targets).probabilities
        self._probabilities = (1 - _EXPLORATION) * best + _EXPLORATION / self._problem.actions
        costs = self._model.variances(table, leader, self._probabilities) / self._targets**2
        self._planned = math.ceil(np.clip(2 * sd**2 * self._log_odds * costs.max(), 1, MAX_SIZE))
        self._counts = np.zeros(best.shape, dtype=np.int64)
        self._sums = np.zeros(best.shape)
