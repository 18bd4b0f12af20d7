"""Runs of `tracking` on plain arms."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from optpolicy.bandits import generators
from optpolicy.bandits.environment import Population
from optpolicy.bandits.instances import Noise
from optpolicy.bandits.learner import Batch, Proposal
from optpolicy.bandits.learners.tracking import Tracking
from optpolicy.bandits.loop import MAX_BUDGET, run
from optpolicy.bandits.problem import Problem
from optpolicy.bandits.scoring import score
from optpolicy.experiments.duels.bounds import fewest_samples
from optpolicy.policies.grid import Grid
from optpolicy.policies.registry import class_over
from optpolicy.simulation.runs import simulate_run

CLICKS = Noise(kind="bernoulli")
NO_CONTEXT = np.zeros((1, 0), int)
_FOUR, _FIVE = (0.5, 0.45, 0.43, 0.4), (0.3, 0.21, 0.2, 0.19, 0.18)  # Garivier and Kaufmann's


@dataclass(frozen=True)
class ArmCase:
    """Arms and a goal. With a `concentration`, rewards follow beta laws, and are not 0 or 1."""

    means: tuple[float, ...]
    epsilon: float
    delta: float
    live: bool = True
    concentration: float | None = None

    def lower_bound(self) -> float:
        """Return the fewest samples of any method, which is known for clicks."""
        if self.concentration:
            return np.nan
        means = np.array(self.means)
        return fewest_samples(means, np.ones(len(means)), self.delta, slack=self.epsilon)

    def sample(self, proposal: Proposal, size: int, rng: np.random.Generator) -> Batch:
        """Draw the totals of so many units."""
        means = np.array([self.means])
        if not self.concentration:
            return Population(NO_CONTEXT, np.ones(1), means, CLICKS).sample(proposal, size, rng)
        counts = rng.multinomial(size, proposal.probabilities(NO_CONTEXT))
        rewards = [
            rng.beta(self.concentration * mean, self.concentration * (1 - mean), int(count))
            for mean, count in zip(self.means, counts[0], strict=True)
        ]
        sums, squares = (np.array([[(each**power).sum() for each in rewards]]) for power in (1, 2))
        return Batch(proposal, NO_CONTEXT, counts, sums, squares)


CASES = {
    "four arms": ArmCase(_FOUR, 0.01, 0.1),
    "five arms": ArmCase(_FIVE, 0.01, 0.1),
    "12% and 10%": ArmCase((0.12, 0.1), 0.005, 0.05),
    "three tied at 10%": ArmCase((0.1, 0.1, 0.1), 0.01, 0.05),
    "four arms, scores": ArmCase(_FOUR, 0.01, 0.1, concentration=5),
    "skewed spending": ArmCase((0.024, 0.02, 0.018), 0.001, 0.05, concentration=3),
    "four arms, simulated": ArmCase(_FOUR, 0, 0.1, live=False),
    "five arms, simulated": ArmCase(_FIVE, 0, 0.1, live=False),
}


def live_learner(arms: int, epsilon: float, delta: float) -> Tracking:
    """Return the learner of a live experiment with no covariates."""
    problem = Problem.of_rows(class_over("stump", Grid(()), arms), arms, NO_CONTEXT)
    return Tracking(problem, delta=delta, epsilon=epsilon)


def play(case: str, rng: np.random.Generator) -> list[dict[str, Any]]:
    """Return one run, in batches of the sizes that the learner asks for."""
    own = CASES[case]
    instance, epsilon, delta = generators.arms(own.means, CLICKS), own.epsilon, own.delta
    if own.live:
        ended = run(live_learner(len(own.means), epsilon, delta), own, MAX_BUDGET, rng)
        ended = replace(ended, recommendation=ended.recommendation.action)
    else:
        ended = simulate_run(
            instance, "tracking", delta=delta, epsilon=epsilon, budget=MAX_BUDGET, rng=rng
        )
    return [score(ended, instance, epsilon)]
