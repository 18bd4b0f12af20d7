from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

from optpolicy.bandits import generators
from optpolicy.bandits.digits import digits
from optpolicy.bandits.environment import Population
from optpolicy.bandits.instances import Noise
from optpolicy.bandits.learner import Batch
from optpolicy.bandits.learners.tracking import Tracking
from optpolicy.bandits.learners.uniform import Uniform
from optpolicy.bandits.loop import play, run
from optpolicy.bandits.problem import Problem
from optpolicy.bandits.simulate import listed_problem
from optpolicy.bandits.stopping.advantages import MOST_REACH, SCORE, Advantages
from optpolicy.bandits.stopping.evidence import BetChoices
from optpolicy.bandits.stopping.minimax import minimax_samples
from optpolicy.bandits.stopping.nominees import NomineeRule
from optpolicy.bandits.stopping.tally import Tally
from optpolicy.common.errors import InputError
from optpolicy.policies.registry import policy_class
from optpolicy.rules.tree import Leaf

CLICKS = Noise(kind="bernoulli")
seeds = st.integers(0, 10**6)


class OnlyOracle:
    """A class that answers argmax queries, counts them, and shows nothing else."""

    def __init__(self, policies, exact=True):
        self._argmax, self.size, self.exact, self.calls = policies.argmax, policies.size, exact, 0

    def argmax(self, contexts, rewards):
        self.calls += 1
        return self._argmax(contexts, rewards)


def unlisted(instance, exact=True):
    problem = listed_problem(instance)
    return replace(problem, table=None, policies=OnlyOracle(problem.policies, exact))


def advantages(counts, sums, squares, probabilities, centres, sd, shifts=None):
    """Rows with one context, where the leader plays action 0."""
    contexts = np.zeros((len(counts), 1), int)
    problem = Problem(None, 3, contexts, None, sd, (0, 1), bounded=sd is None)
    batch, choices = (
        Batch(None, contexts, counts, sums, squares, shifts),
        BetChoices(Leaf(0), centres[None], None, ()),
    )
    return Advantages(batch, np.tile(probabilities, (len(counts), 1)), problem, choices)


@pytest.mark.parametrize("sd", [None, 0.7])
@given(seeds)
def test_one_sample_moves_both_bounds_as_supermartingales(sd, seed):
    """Each row is one outcome of a sample, so that the means are exact."""
    rng = np.random.default_rng(seed)
    means, centres = rng.beta(0.4, 0.4, (2, 3))
    probabilities = 0.05 + 0.85 * rng.dirichlet(np.ones(3))
    bet = MOST_REACH * probabilities.min() * rng.choice([1, 0.1])
    if sd is None:
        rewards, chances = np.tile([0.0, 1.0], (3, 1)), np.column_stack([1 - means, means])
    else:
        nodes, masses = np.polynomial.hermite_e.hermegauss(30)
        rewards, chances = means[:, None] + sd * nodes, np.tile(masses / masses.sum(), (3, 1))
    chances, rows = (probabilities[:, None] * chances).ravel(), rewards.size
    counts = np.repeat(np.eye(3), rows // 3, axis=0)
    sums = counts * rewards.reshape(-1, 1)
    batch = advantages(counts, sums, sums**2, probabilities, centres, sd)
    np.testing.assert_allclose(chances @ batch.summary()[SCORE], means - means[0], atol=1e-9)
    bets = np.array([bet, -bet])
    for signed, ceilings in zip(bets, batch.ceilings(Leaf(1), bets), strict=True):
        assert (chances @ np.exp(signed * (means - means[1]) - ceilings) <= 1 + 1e-9).all()


@given(seeds, st.floats(-1, 1))
def test_single_units_count_exactly_and_forfeit_a_bet_that_is_too_large(seed, shift):
    rng, probabilities = np.random.default_rng(seed), np.array([0.05, 0.45, 0.5])
    counts, (means, model) = np.repeat(np.eye(3), 2, axis=0), rng.beta(0.4, 0.4, (2, 3))
    sums, centres = counts * np.tile([[0], [1]], (3, 1)), (model + shift).clip(0, 1)
    batch = advantages(counts, sums, sums, probabilities, model, None, np.full(6, shift))
    small, large = batch.ceilings(Leaf(1), np.array([0.04, 0.0401]))
    scores = centres + (sums - counts * centres) / probabilities
    np.testing.assert_allclose(np.exp(-small), 1 - 0.04 * (scores - scores[:, [1]]))
    chances = (probabilities[:, None] * np.column_stack([1 - means, means])).ravel()
    expected = [0.2, 1, 1 - 0.0401 * (means[2] - means[1])]
    np.testing.assert_allclose(chances @ np.exp(-large), expected)
    np.testing.assert_allclose(
        np.exp(-batch.ceilings(Leaf(0), np.array([0.1])))[0], [[1, 0.2, 0.2]] * 6
    )


@given(seeds)
def test_an_unknown_reward_counts_as_the_worst_that_it_could_be(seed):
    rng, counts = np.random.default_rng(seed), np.eye(3)
    probabilities, centres = 0.05 + 0.85 * rng.dirichlet(np.ones(3)), rng.random(3)
    bets = MOST_REACH * probabilities.min() * np.array([1, 0.1, -1])

    def ceilings(reward):
        sums = np.where(counts, reward, 0)
        return advantages(counts, sums, sums**2, probabilities, centres, None).ceilings(
            Leaf(1), bets
        )

    worst = np.max([ceilings(reward) for reward in np.linspace(0, 1, 11)], axis=0)
    np.testing.assert_allclose(ceilings(np.nan), worst, atol=1e-12)


@pytest.mark.parametrize("sd", [None, 0.7])
def test_a_batch_of_totals_counts_as_its_samples(sd):
    rng = np.random.default_rng(0)
    counts = np.eye(3)[rng.integers(3, size=40)]
    sums, fixed = counts * rng.random((40, 1)).round(8 if sd else 0), np.array([0.2, 0.3, 0.5])

    def totals(*moments):
        batch = advantages(*moments, fixed, fixed, sd)
        bounds = batch.ceilings(Leaf(1), np.array([0.1]))
        return np.concatenate([batch.summary(), bounds]).sum(axis=1)

    pooled = (each.sum(axis=0, keepdims=True) for each in (counts, sums, sums**2))
    np.testing.assert_allclose(totals(*pooled), totals(counts, sums, sums**2))


@given(seeds, st.sampled_from([0.05, 1, 50]))
def test_totals_bound_the_logarithms_of_their_samples_closely(seed, evenness):
    """From rewards that are nearly all 0 or 1 to rewards that hardly vary."""
    rng, probabilities, bet = np.random.default_rng(seed), np.array([0.2, 0.3, 0.5]), 0.16
    counts, centres = np.eye(3)[rng.integers(3, size=40)], rng.random(3)
    sums = counts * rng.beta(evenness, evenness, (40, 1))
    scores = centres + (sums - counts * centres) / probabilities
    exact = -np.log(1 - bet * (scores - scores[:, [1]])).sum(axis=0)
    pooled = (each.sum(axis=0, keepdims=True) for each in (counts, sums, sums**2))
    bound = advantages(*pooled, probabilities, centres, None).ceilings(Leaf(1), np.array([bet]))
    assert (exact - 1e-9 <= bound).all() and (bound <= exact + 1).all()


@pytest.mark.parametrize("kind", ["threshold", "stump", "tree", "box"])
def test_a_tally_scores_every_policy_as_the_samples_do(kind):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.random((3000, 4)), columns=list("abcd"))
    frame = frame.assign(e=rng.choice(["x", "y", "z"], 3000), a=frame.a.where(frame.b < 0.9))
    rules = policy_class(kind, frame, 3, cuts=3)
    contexts, totals = rules.grid.encode(frame), rng.normal(size=(3000, 2, 3))
    tally = Tally(contexts[:0], totals[:0])
    for part in np.split(np.arange(3000), [1, 20, 1500]):
        tally = tally.plus(contexts[part], totals[part], rules)
        assert len(tally.contexts) <= rules.bins
    assert rules.argmax(tally.contexts, tally.totals[:, 0]) == rules.argmax(contexts, totals[:, 0])
    for _ in range(10):
        policy = rules.argmax(contexts[:50], rng.normal(size=(50, 3)))
        kept = tally.totals[np.arange(len(tally.contexts)), :, policy.predict(tally.contexts)]
        naive = totals[np.arange(3000), :, policy.predict(contexts)]
        np.testing.assert_allclose(kept.sum(axis=0), naive.sum(axis=0))


@pytest.mark.parametrize("noise", [generators.UNIT_GAUSSIAN, CLICKS])
def test_the_certified_epsilon_holds_at_every_look(noise):
    instance, rng, broken = generators.hard(4, 0.21, noise), np.random.default_rng(2), 0
    for _ in range(20):
        problem = unlisted(instance)
        learner, held, batches = Tracking(problem, delta=0.05, epsilon=0.1), True, 0
        for _ in play(learner, Population.of(instance), 10**9, rng):
            held &= instance.gaps[learner.recommend().index] <= learner.rule.certified_epsilon
            batches += 1
        broken += not held
        assert learner.stopped and problem.policies.calls <= 2 + 9 * batches
    assert broken <= binom.ppf(0.99, 20, 0.05)


def test_the_worst_case_size_ends_a_run_that_names_nobody(monkeypatch):
    monkeypatch.setattr(NomineeRule, "_nominees", lambda self: ())
    instance = generators.arms([0.4, 0.6, 0.45], CLICKS)
    learner = Tracking(unlisted(instance), delta=0.05, epsilon=0.1)
    result = run(learner, Population.of(instance), 10**9, np.random.default_rng(3))
    assert (result.samples, result.stopped) == (learner.rule.worst_case_samples, True)
    assert result.recommendation.index == 1


def test_low_variance_costs_fewer_samples():
    def samples(rate):
        instance = generators.arms([rate] * 3, CLICKS)
        learner, rng = (
            Tracking(unlisted(instance), delta=0.05, epsilon=0.005),
            np.random.default_rng(4),
        )
        return run(learner, Population.of(instance), 10**9, rng).samples

    assert samples(0.02) < samples(0.5) / 4


def test_tracking_beats_uniform_on_the_digits():
    problem, world = digits("tree", 3)
    best = world.value(problem.policies.argmax(world.contexts, world.mean_rewards))
    ours, theirs = (
        run(kind(problem, delta=0.05, epsilon=0.02), world, 10**8, np.random.default_rng(5))
        for kind in (Tracking, Uniform)
    )
    assert problem.policies.size > 10**8
    assert ours.stopped and world.value(ours.recommendation) >= best - 0.02
    assert ours.samples < theirs.samples < minimax_samples(problem, 0.05, 0.02)


def test_an_approximate_oracle_is_refused():
    with pytest.raises(InputError, match="exact oracle"):
        Tracking(unlisted(generators.hard(3), exact=False), delta=0.05, epsilon=0.1)


def test_the_minimax_size_is_enough_and_not_far_more():
    """With rates ½ ± ε/2, the worse of two arms wins if it gets half of the votes."""
    size = minimax_samples(listed_problem(generators.arms([0.45, 0.55], CLICKS)), 0.05, 0.1)
    assert binom.cdf(size / 2, size, 0.55) <= 0.05 < binom.cdf(size / 8, size // 4, 0.55)
    assert size == pytest.approx(2 * np.log(2 / 0.05) / 0.1**2, rel=0.05)
