import math
from dataclasses import replace

import numpy as np
import pytest

from optpolicy.bandits.environment import Population, draw_rewards
from optpolicy.bandits.generators import UNIT_GAUSSIAN, arms, hard, many_actions, soare
from optpolicy.bandits.hardness import hardness, yardstick
from optpolicy.bandits.learners.elimination import Elimination
from optpolicy.bandits.loop import play
from optpolicy.bandits.simulate import listed_problem
from optpolicy.bandits.stopping.plug_in import LinearPlugIn, TabularPlugIn
from optpolicy.simulation.runs import simulate_run


def runs(instance, count, *, delta=0.05, epsilon=0.0, budget=10**10):
    rng = np.random.default_rng(0)
    goal = {"delta": delta, "epsilon": epsilon, "budget": budget}
    return [simulate_run(instance, "elimination", **goal, rng=rng) for _ in range(count)]


def model_of(instance):
    problem = listed_problem(instance)
    return (
        TabularPlugIn(problem)
        if instance.features is None
        else LinearPlugIn(problem, instance.features)
    )


@pytest.mark.parametrize("instance", [many_actions(3, 4, 12), soare(3, 0.3)])
def test_given_the_counts_errors_have_the_stated_variance(instance):
    rng, model, table = np.random.default_rng(0), model_of(instance), instance.policies
    counts = rng.integers(1, 30, instance.mean_rewards.shape)
    rounds = [
        model.compare(table, table[0], counts, sums)
        for sums, _ in (
            draw_rewards(counts, instance.mean_rewards, UNIT_GAUSSIAN, rng) for _ in range(1500)
        )
    ]
    errors = np.array([each.estimates for each in rounds]) - (instance.values - instance.values[0])
    standard = errors[:, 1:] / np.sqrt(rounds[0].variances[1:])
    assert np.abs(standard.mean(axis=0)).max() < 4 / math.sqrt(1500)
    assert np.abs(standard.var(axis=0) - 1).max() < 4 * math.sqrt(2 / 1500)
    assert rounds[0].biases.max() < 1e-12


@pytest.mark.parametrize("instance", [many_actions(3, 4, 12), soare(4, 0.3)])
def test_the_bias_covers_what_was_never_sampled(instance):
    rng, model, table = np.random.default_rng(0), model_of(instance), instance.policies
    worst = 0
    for _ in range(50):
        counts = rng.integers(2, size=instance.mean_rewards.shape) * rng.integers(2)
        found = model.compare(table, table[0], counts, counts * instance.mean_rewards)
        errors = np.abs(found.estimates - (instance.values - instance.values[0]))
        assert (errors <= found.biases + 1e-12).all()
        worst = max(worst, errors.max())
    assert worst > 0.1


@pytest.mark.parametrize("instance", [hard(16), many_actions(), soare(2, 0.1), soare(5, 0.01, 2)])
def test_it_finds_the_best_policy_at_a_small_multiple_of_the_yardstick(instance):
    results = runs(instance, 10)
    assert all(run.stopped and instance.gaps[run.recommendation] == 0 for run in results)
    unit = yardstick(hardness(instance).upper, 1, len(instance.policies), 0.05)
    assert unit < np.mean([run.samples for run in results]) < 15 * unit


def test_errors_occur_and_stay_below_delta():
    instance = arms([0.11, 0.0])
    results = runs(instance, 600, delta=0.6, epsilon=0.1)
    assert 0 < np.mean([run.recommendation for run in results]) < 0.6


def test_the_survivors_gaps_halve_with_each_round():
    instance, rng = many_actions(4, 6, 60), np.random.default_rng(1)
    problem = listed_problem(instance)
    learner = Elimination(problem, delta=0.01, epsilon=0)
    for _ in play(learner, Population.of(instance), 10**9, rng):
        error = np.ptp(problem.reward_range) / 2 ** (learner.round - 1)
        assert instance.gaps[learner.survivors].max() <= 8 * error
        assert instance.gaps[learner.survivors].min() == 0
    assert learner.round > 4
    assert len(learner.survivors) == 1


def test_a_tie_is_censored_at_zero_epsilon_and_settled_above_it():
    assert not any(run.stopped for run in runs(arms([1, 1]), 3, delta=1e-4, budget=10**15))
    assert all(run.stopped for run in runs(arms([1, 1]), 3, epsilon=0.1))


def test_redundant_features_and_duplicate_arms_do_not_stall_it():
    instance = soare(2, 0.3)
    features = np.tile(instance.features, (1, 2, 2))
    theta = np.tile(instance.theta, 2) / 2
    doubled = replace(
        instance,
        features=features,
        theta=theta,
        mean_rewards=features @ theta,
        policies=np.arange(6)[:, None],
    )
    assert all(run.stopped and run.recommendation in (0, 3) for run in runs(doubled, 5))
