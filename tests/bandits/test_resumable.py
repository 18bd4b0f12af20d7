import json

import numpy as np
import pandas as pd
import pytest

from optpolicy.bandits.learners.resumable import ResumableTracking
from optpolicy.bandits.resumable import Units
from optpolicy.common.errors import InputError
from optpolicy.policies.registry import policy_class


def people(count, rng, columns="abcd"):
    return pd.DataFrame(rng.random((count, len(columns))), columns=list(columns))


def build(kind="stump", epsilon=0.5, reward_range=(-5.0, 5.0), past=None):
    frame = people(200, np.random.default_rng(0))
    rules = policy_class(kind, frame, 3, cuts={name: [0.25, 0.5, 0.75] for name in frame})
    contexts = rules.grid.encode(frame if past is None else past)
    return ResumableTracking(rules, contexts, reward_range, delta=0.05, epsilon=epsilon)


def play(learner, proposal, count, rng):
    """Action 0 is best where a > ½ and action 1 elsewhere. The rows come sorted by `a`."""
    frame = people(count, rng).sort_values("a")
    contexts = learner.problem.policies.grid.encode(frame)
    probabilities = proposal.probabilities(contexts)
    assert probabilities.min(initial=1) >= proposal.floor >= 0.25 / 3
    assert np.allclose(probabilities.sum(axis=1), 1)
    actions = rng.multinomial(1, probabilities).argmax(axis=1)
    means = np.where(actions == (frame.a <= 0.5), 0.6, 0.35)
    rewards = 10.0 * (rng.random(count) < means) - 5
    return contexts, probabilities, proposal.floor, actions, rewards[:, None]


def finds_the_split(learner):
    frame = people(500, np.random.default_rng(1))
    choices = learner.recommend().predict(learner.problem.policies.grid.encode(frame))
    return (choices == (frame.a <= 0.5)).all()


def test_a_replay_keeps_the_bets_and_withdraws_a_stop_that_no_longer_holds():
    first, rng, log = build(), np.random.default_rng(2), []
    while not first.stopped:
        batch = play(first, first.propose(), 1500, rng)
        journal = first.count(Units(*batch), np.random.default_rng(len(log)))
        log.append((batch, json.loads(json.dumps(journal))))

    def replayed(amend):
        learner = build()
        for seed, ((*played, rewards), journal) in enumerate(log):
            rng = np.random.default_rng(seed)
            assert learner.count(Units(*played, amend(rewards)), rng, journal) == journal
        return learner

    assert replayed(lambda rewards: rewards).state()[0] == first.state()[0]
    amended = replayed(lambda rewards: -rewards)
    assert not amended.stopped
    assert amended.rule.evidence.nominees == first.rule.evidence.nominees
    assert amended.rule.evidence.unspent == first.rule.evidence.unspent
    np.testing.assert_array_equal(amended.rule.evidence.bets, first.rule.evidence.bets)
    lost = replayed(lambda rewards: np.where(np.arange(1500)[:, None] % 10, rewards, np.nan))
    assert first.rule.certified_epsilon < lost.rule.certified_epsilon < 10


def test_an_unknown_reward_switches_the_worst_case_stop_off():
    for reward, stopped in [(5.0, True), (np.nan, False)]:
        learner, rng = build(), np.random.default_rng(7)
        learner.rule.minimax_size = 100
        *played, rewards = play(learner, learner.propose(), 150, rng)
        learner.count(Units(*played, np.vstack([rewards[1:], [reward]])), rng)
        assert learner.stopped is stopped


def test_late_batches_certify_the_best_rule_and_the_bound_never_grows():
    learner, rng, waiting, bounds = build(), np.random.default_rng(3), [], [10.0]
    while not learner.stopped:
        assert 0 < learner.rule.remaining_samples() <= learner.rule.worst_case_samples
        waiting.append(play(learner, learner.propose(), 300, rng))
        if len(waiting) > 3:
            learner.count(Units(*waiting.pop(0)), rng)
            bounds.append(learner.rule.certified_epsilon)
    assert bounds == sorted(bounds, reverse=True)
    assert bounds[-1] <= 0.5 < bounds[-2]
    assert learner.rule.remaining_samples() == 0
    assert finds_the_split(learner)


def test_a_misleading_offline_sample_costs_no_correctness():
    rng = np.random.default_rng(4)
    learner = build(past=people(5, rng) / 10)
    while not learner.stopped:
        proposal = learner.propose()
        learner.count(Units(*play(learner, proposal, proposal.size, rng)), rng)
    assert finds_the_split(learner)


@pytest.mark.parametrize("kind", ["stump", "tree"])
def test_one_huge_batch_leaves_a_small_state(kind):
    learner, rng = build(kind), np.random.default_rng(5)
    proposal = learner.propose()
    learner.count(Units(*play(learner, proposal, 30_000, rng)), rng)
    assert learner.stopped
    assert len(learner.state()[1]["contexts"]) <= learner.problem.policies.bins < 4**4


def test_bad_input_is_refused_and_changes_nothing():
    learner, rng = build(), np.random.default_rng(6)
    proposal = learner.propose()
    contexts, probabilities, floor, actions, rewards = play(learner, proposal, 500, rng)
    for claimed in (0.01, 0.4):
        with pytest.raises(InputError, match="floor"):
            learner.count(Units(contexts, probabilities, claimed, actions, rewards), rng)
    for wrong in (5.1, -np.inf):
        rewards[-1] = wrong
        with pytest.raises(InputError, match="between -5 and 5"):
            learner.count(Units(contexts, probabilities, floor, actions, rewards), rng)
    assert learner.rule.samples == 0
    with pytest.raises(InputError, match="epsilon must be positive"):
        build(epsilon=0)
    with pytest.raises(InputError, match="reward range"):
        build(reward_range=(1, 1))
