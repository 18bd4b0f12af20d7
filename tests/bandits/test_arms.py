from dataclasses import replace

import numpy as np
import pytest

from optpolicy.bandits import generators
from optpolicy.bandits.learners.resumable import ResumableTracking
from optpolicy.bandits.resumable import Units
from optpolicy.bandits.simulate import listed_problem
from optpolicy.bandits.stopping.arms import ArmRule, has_plain_arms
from optpolicy.bandits.stopping.minimax import minimax_samples
from optpolicy.common.errors import InputError
from optpolicy.experiments.duels.arms import CASES, CLICKS, NO_CONTEXT, play
from optpolicy.policies.grid import Grid
from optpolicy.policies.registry import class_over
from optpolicy.simulation.runs import simulate_run


def build(reward_range=(0, 1), epsilon=0.02):
    rules = class_over("stump", Grid(()), 3)
    return ResumableTracking(rules, NO_CONTEXT, reward_range, delta=0.05, epsilon=epsilon)


def units(learner, count, rng, means=(0.3, 0.5, 0.4)):
    """Return a batch of scores, as the fields of `Units`."""
    proposal, contexts = learner.propose(), NO_CONTEXT.repeat(count, axis=0)
    actions = rng.choice(3, count, p=proposal.chances)
    own = np.array(means)[actions]
    rewards = rng.beta(2 * own, 2 - 2 * own)
    return contexts, proposal.probabilities(contexts), proposal.floor, actions, rewards[:, None]


@pytest.mark.parametrize(
    ("case", "most"),
    [("five arms", 2_100), ("five arms, simulated", 2_400), ("four arms, scores", 1_400)],
)
def test_the_mean_units_stay_low(case, most):
    """The means are about 1,500, 1,700 and 900, and one of 20 runs errs by an eighth."""
    rng = np.random.default_rng(0)
    rows = [play(case, rng)[0] for _ in range(20)]
    assert np.mean([row["samples"] for row in rows]) < most
    assert sum(row["wrong"] for row in rows) <= 20 * CASES[case].delta


def test_a_live_rule_keeps_a_tenth_of_delta_for_the_worst_case():
    rule = build().rule
    assert rule.duels.delta == pytest.approx(0.045)
    assert rule.worst_case_samples == minimax_samples(rule.problem, 0.005, 0.02, 1 / 12)
    np.testing.assert_allclose(rule.duels.levels, 0.02 * 2 ** (np.arange(12) / 2))
    problem = listed_problem(generators.arms([0.1, 0.2], CLICKS))
    assert ArmRule(problem, delta=0.05, epsilon=0).duels.delta == 0.05


def test_only_bounded_arms_with_no_context_and_no_features_are_plain():
    instances = [generators.arms([0.1, 0.2]), generators.hard(2, noise=CLICKS)]
    instances.append(replace(generators.soare(2, 0.3), noise=CLICKS))
    assert not any(has_plain_arms(listed_problem(each)) for each in instances)


def test_an_action_that_no_policy_plays_is_neither_drawn_nor_chosen():
    instance = replace(generators.arms([0.2, 0.9, 0.5], CLICKS), policies=np.array([[2], [0], [2]]))
    goal = {"delta": 0.05, "epsilon": 0, "budget": 2000, "rng": np.random.default_rng(0)}
    run = simulate_run(instance, "tracking", **goal)
    assert run.stopped and run.recommendation == 0


def test_the_worst_case_size_stops_the_run_unless_a_reward_is_unknown():
    for reward, stopped in [(1.0, True), (np.nan, False)]:
        learner, rng = build(), np.random.default_rng(0)
        learner.rule.minimax_size = 150
        *played, rewards = units(learner, 150, rng, (0.2, 0.2, 0.7))
        rewards[-1] *= reward
        learner.count(Units(*played, rewards), rng)
        assert learner.stopped is stopped and learner.recommend().action == 2


def test_the_bound_never_grows_and_a_replay_withdraws_a_false_stop():
    learner, log, bounds = build(), [], [1]
    while not learner.stopped:
        batch = Units(*units(learner, 400, np.random.default_rng(len(log))))
        log.append((batch, learner.count(batch, np.random.default_rng(0))))
        bounds.append(learner.certified_epsilon)
    assert bounds == sorted(bounds, reverse=True) and bounds[-1] == 0.02
    assert learner.recommend().action == 1
    amended = build()
    for batch, journal in log:
        amended.count(
            replace(batch, outcomes=1 - batch.outcomes), np.random.default_rng(0), journal
        )
    assert not amended.stopped


def test_the_rewards_range_changes_nothing():
    plain, scaled = build(), build((-20, 30), epsilon=1)
    *played, rewards = units(plain, 600, np.random.default_rng(0))
    plain.count(Units(*played, rewards), np.random.default_rng(0))
    scaled.count(Units(*played, 50 * rewards - 20), np.random.default_rng(0))
    np.testing.assert_allclose(scaled.state()[1]["wealth"], plain.state()[1]["wealth"], rtol=1e-6)


def test_a_probability_under_the_floor_is_refused():
    learner, rng = build(), np.random.default_rng(0)
    contexts, _, floor, actions, rewards = units(learner, 10, rng)
    with pytest.raises(InputError, match="may be below"):
        learner.count(
            Units(contexts, np.tile([0.9, 0.09, 0.01], (10, 1)), floor, actions, rewards), rng
        )
