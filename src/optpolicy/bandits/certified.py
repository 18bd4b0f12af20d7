"""What learners share that differ only in where they sample."""

import numpy as np

from optpolicy.bandits.learner import Batch
from optpolicy.bandits.problem import Problem, check_goal
from optpolicy.bandits.stopping.arms import ArmRule, has_plain_arms
from optpolicy.bandits.stopping.certificate import OracleRule
from optpolicy.bandits.stopping.listed import ListedRule
from optpolicy.bandits.stopping.nominees import NomineeRule
from optpolicy.policies.base import Policy


class CertifiedLearner:
    """A learner that leaves stopping and recommending to a rule. A subclass adds `propose`."""

    def __init__(
        self,
        problem: Problem,
        *,
        delta: float,
        epsilon: float,
        rng: np.random.Generator | None = None,
    ) -> None:
        check_goal(delta, epsilon)
        self.problem, self.delta = problem, delta
        general = NomineeRule if problem.table is None else ListedRule
        kind = ArmRule if has_plain_arms(problem) else general
        self.rule: OracleRule | ListedRule | ArmRule = kind(problem, delta=delta, epsilon=epsilon)

    @property
    def stopped(self) -> bool:
        """Whether the recommendation is certified to be within ε of the best."""
        return self.rule.stopped

    def observe(self, batch: Batch) -> None:
        """Learn from a finished batch."""
        self.rule.observe(batch)

    def recommend(self) -> Policy:
        """Return the policy that looks best now."""
        return self.rule.recommend()
