"""Set a learner before an instance whose policies are listed."""

import numpy as np

from optpolicy.bandits.environment import Population
from optpolicy.bandits.instances import Instance
from optpolicy.bandits.learner import Learner
from optpolicy.bandits.learners.registry import LEARNERS
from optpolicy.bandits.problem import Problem, check_goal
from optpolicy.common.registry import resolve
from optpolicy.policies.base import Policy
from optpolicy.policies.finite import FiniteTable


def listed_problem(instance: Instance) -> Problem:
    """Return what a learner may know of an instance.

    Bernoulli means lie in [0, 1]. Of Gaussian means it is told their span, widened by σ/2 each way.
    """
    means = instance.mean_rewards[instance.context_probabilities > 0]
    sd, bounded = instance.noise.scale, instance.noise.sd is None
    span = (0.0, 1.0) if bounded else (float(means.min()) - sd / 2, float(means.max()) + sd / 2)
    population = Population.of(instance)
    return Problem(
        FiniteTable(instance.policies),
        means.shape[1],
        population.contexts,
        population.weights,
        sd,
        span,
        bounded,
        instance.policies,
        instance.features,
    )


def prepare(
    instance: Instance, algorithm: str, *, delta: float, epsilon: float, rng: np.random.Generator
) -> tuple[Learner, Population]:
    """Return a new learner, which is told nothing of the truth, and the world that it faces."""
    check_goal(delta, epsilon)
    problem, build = listed_problem(instance), resolve(algorithm, LEARNERS, "algorithm")
    return build(problem, delta=delta, epsilon=epsilon, rng=rng), Population.of(instance)


def index_of(policy: Policy, instance: Instance) -> int:
    """Return the first of the instance's policies that acts as this one does."""
    choices = policy.predict(Population.of(instance).contexts)
    return int(np.flatnonzero((instance.policies == choices).all(axis=1))[0])
