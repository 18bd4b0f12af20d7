import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier

from optpolicy.bandits.environment import Population
from optpolicy.bandits.generators import arms, hard, many_actions
from optpolicy.bandits.instances import Noise
from optpolicy.bandits.learner import Batch
from optpolicy.bandits.loop import run
from optpolicy.bandits.oracle import Oracle
from optpolicy.bandits.problem import Problem
from optpolicy.bandits.simulate import listed_problem
from optpolicy.bandits.stopping.regret_bound import RewardLaw
from optpolicy.common.errors import InputError
from optpolicy.policies.classifier import ClassifierClass
from optpolicy.policies.registry import policy_class
from optpolicy.simulation.runs import simulate_run

BERNOULLI = Noise(kind="bernoulli")


class Sealed:
    """Shows of a class only its oracle, and remembers every policy that it gives out."""

    def __init__(self, policies):
        self.exact, self.size, self.answers = policies.exact, policies.size, []
        for name in ("argmax", "argmax_within"):
            if hasattr(policies, name):
                setattr(self, name, self._recorded(getattr(policies, name)))

    def _recorded(self, query):
        def answer(*arguments):
            self.answers.append(query(*arguments))
            return self.answers[-1]

        return answer


def world(name):
    """Three actions, of which the best depends on two of three covariates."""
    frame = pd.DataFrame(np.random.default_rng(0).random((300, 3)), columns=list("xyz"))
    policies = policy_class(name, frame, 3, cuts=5)
    best = np.where(frame.x > 0.5, 0, np.where(frame.y > 0.4, 1, 2))
    contexts, weights = policies.grid.encode(frame), np.full(300, 1 / 300)
    population = Population(contexts, weights, 0.3 + 0.4 * np.eye(3)[best], BERNOULLI)
    return Problem(policies, 3, contexts, weights, 0.5, (0, 1), True), population


def value(policy, population):
    choices = policy.predict(population.contexts)
    return population.weights @ population.mean_rewards[np.arange(len(choices)), choices]


@given(st.integers(0, 10**6), st.booleans(), st.floats(1e-3, 1))
def test_the_bet_is_fair_for_any_means_and_any_design(seed, bounded, boldness):
    """E exp(γΔ − ceiling) ≤ 1 for one sample, by summing over every outcome."""
    rng = np.random.default_rng(seed)
    law = RewardLaw(0.5, 0.5, 0.0 if bounded else rng.uniform(0.01, 2))
    weights, means = rng.dirichlet(np.ones(2)), rng.beta(0.2, 0.2, (2, 3))
    design, bet = rng.dirichlet(np.full(3, 0.5), 2), boldness * law.largest_bet
    own, rival, rows = np.array([0, 1]), np.array([2, rng.integers(3)]), np.arange(2)
    nodes, masses = np.polynomial.hermite_e.hermegauss(30)
    mean = 0
    for cell in itertools.product(range(2), range(3)):
        counts = np.zeros((2, 3), int)
        counts[cell] = 1
        outcomes = zip(means[cell] + law.noise * nodes, masses / masses.sum(), strict=True)
        for reward, mass in ((1, means[cell]), (0, 1 - means[cell])) if bounded else outcomes:
            batch = Batch(None, rows[:, None], counts, counts * reward, counts * reward**2)
            ceiling = law.ceilings(batch, design, own, bet)[rows, rival].sum()
            mean += weights[cell[0]] * design[cell] * mass * np.exp(-ceiling)
    assert mean * np.exp(bet * weights @ (means[rows, rival] - means[rows, own])) <= 1 + 1e-12


def test_the_penalty_is_half_the_variance_for_small_bets():
    law, design = RewardLaw(0, 0.6, 0.8), np.array([[0.5, 0.2, 0.3]])
    penalties = law.penalties(design, np.array([0]), 1e-5)
    assert penalties[0] / 1e-10 == pytest.approx([0, (2 + 5) / 2, (2 + 1 / 0.3) / 2], rel=1e-3)


def test_it_never_lists_the_class():
    instance = many_actions(10, 6, 5000)
    listed = listed_problem(instance)
    sealed = Sealed(listed.policies)
    learner = Oracle(replace(listed, policies=sealed, table=object()), delta=0.05, epsilon=0)
    result = run(learner, Population.of(instance), 10**10, np.random.default_rng(0))
    assert result.stopped
    assert instance.gaps[result.recommendation.index] == 0
    assert learner.queries == len(sealed.answers)
    assert len(set(sealed.answers)) < len(instance.policies) / 10


@pytest.mark.parametrize("name", ["stump", "tree"])
def test_it_finds_a_good_rule_in_few_queries(name):
    problem, population = world(name)
    learner = Oracle(replace(problem, policies=Sealed(problem.policies)), delta=0.05, epsilon=0.02)
    result = run(learner, population, 10**9, np.random.default_rng(0))
    best = problem.policies.argmax(problem.contexts, population.mean_rewards)
    assert result.stopped
    assert learner.guaranteed
    assert value(result.recommendation, population) >= value(best, population) - 0.02
    assert learner.queries < 150


def test_misleading_offline_contexts_cost_samples_and_not_validity():
    problem, population = world("stump")
    best = value(problem.policies.argmax(problem.contexts, population.mean_rewards), population)
    misled = replace(problem, contexts=problem.contexts[:1], weights=np.ones(1))
    for seed in range(4):
        learner = Oracle(misled, delta=0.05, epsilon=0.03)
        result = run(learner, population, 10**12, np.random.default_rng(seed))
        assert result.stopped
        assert value(result.recommendation, population) >= best - 0.03


@pytest.mark.parametrize("listed", [True, False])
def test_a_bad_leader_is_certified_with_probability_at_most_its_share_of_delta(listed):
    """The first leader is arm 0, barely more than ε behind; the first round spends δ/2."""
    instance = arms([0.0, 0.41], Noise(kind="gaussian", sd=1.0))
    problem, rng = listed_problem(instance), np.random.default_rng(0)
    problem, stops = problem if listed else replace(problem, table=None), []
    for _ in range(300):
        learner = Oracle(problem, delta=0.9, epsilon=0.4)
        assert learner.recommend().index == 0
        learner.observe(Population.of(instance).sample(learner.propose(), 60, rng))
        stops.append(learner.stopped)
    assert 0 < np.mean(stops) < 0.45


def test_an_approximate_oracle_voids_the_guarantee_and_says_so():
    problem, population = world("tree")
    trees = ClassifierClass(DecisionTreeClassifier(max_depth=2, random_state=0), 10**6)
    learner = Oracle(replace(problem, policies=trees), delta=0.05, epsilon=0.05)
    result = run(learner, population, 10**8, np.random.default_rng(0))
    assert result.stopped
    assert not learner.guaranteed
    assert "guarantee is void" in result.recommendation.describe(["a", "b", "c"])
    assert value(result.recommendation, population) > 0.6


def test_zero_epsilon_needs_a_finite_table():
    with pytest.raises(InputError, match="epsilon above zero"):
        Oracle(world("stump")[0], delta=0.05, epsilon=0)
    goal = {"delta": 0.01, "epsilon": 0, "budget": 10**15, "rng": np.random.default_rng(0)}
    assert simulate_run(hard(8), "oracle", **goal).recommendation == 0
    assert not simulate_run(arms([1, 1]), "oracle", **goal).stopped


@pytest.mark.parametrize("epsilon", [5, 1e300])
def test_an_epsilon_beyond_the_range_needs_no_samples(epsilon):
    assert Oracle(listed_problem(hard(3)), delta=0.05, epsilon=epsilon).stopped
