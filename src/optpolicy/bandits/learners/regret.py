"""What the regret minimisers share: IPW estimates, and a mixture of policies as their design."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from optpolicy.bandits.certified import CertifiedLearner
from optpolicy.bandits.learner import Batch
from optpolicy.bandits.problem import Problem
from optpolicy.bandits.proposals import TableProposal
from optpolicy.bandits.stopping.arms import ArmRule
from optpolicy.bandits.stopping.listed import ListedRule
from optpolicy.bandits.stopping.rewards import Moments
from optpolicy.common.arrays import FloatArray


class RegretMinimiser(CertifiedLearner, ABC):
    """Plays a mixture of listed policies, renewed in epochs that at most double.

    It stops and recommends by the rule of `tracking`, which also ends an epoch early when the
    stop is in sight.
    """

    rule: ListedRule | ArmRule

    def __init__(self, problem: Problem, **goal: Any) -> None:
        problem.listed(type(self).__name__.lower())
        super().__init__(problem, **goal)
        self._cells = self.rule.table + problem.actions * np.arange(len(problem.weights))
        self._totals = np.zeros(len(self._cells))

    @abstractmethod
    def mixture(self, regrets: FloatArray, samples: int) -> tuple[FloatArray, float]:
        """Return the policies' weights and the least action probability, from estimated regrets."""

    def smoothed(self, mixture: FloatArray, floor: float) -> FloatArray:
        """Return the probabilities [contexts, actions] of a mixture, mixed with uniform play."""
        contexts, actions = len(self.problem.weights), self.problem.actions
        played = np.bincount(self._cells.ravel(), mixture.repeat(contexts), contexts * actions)
        return floor + (1 - actions * floor) * played.reshape(contexts, actions)

    def along_policies(self, cells: FloatArray) -> FloatArray:
        """Return Σ_c cells[c, π(c)] for each policy."""
        return cells.ravel()[self._cells].sum(axis=1)

    def propose(self) -> TableProposal:
        """Return the next epoch."""
        samples = max(self.rule.samples, 1)
        regrets = (self._totals.max() - self._totals) / samples
        probabilities = self.smoothed(*self.mixture(regrets, samples))
        return TableProposal(self.rule.batch_size(probabilities), probabilities)

    def observe(self, batch: Batch) -> None:
        """Add the IPW estimates of rewards, which are centred to lower their variance."""
        super().observe(batch)
        seen = Moments.of(batch, self.problem)
        self._totals += self.along_policies((seen.sums - seen.counts / 2) / batch.proposal.table)
