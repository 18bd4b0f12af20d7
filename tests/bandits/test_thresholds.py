"""Each guarantee's threshold, against the formula in docs/methods/ written plainly.

A rule must stop on data a millionth beyond the formula's boundary, and go on a millionth short.
"""

import math
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.optimize import brentq, minimize_scalar
from scipy.special import logsumexp

from optpolicy.bandits.environment import Population
from optpolicy.bandits.generators import arms, hard
from optpolicy.bandits.instances import Noise
from optpolicy.bandits.learner import Batch
from optpolicy.bandits.learners.elimination import Elimination
from optpolicy.bandits.oracle import Oracle
from optpolicy.bandits.proposals import ArmProposal
from optpolicy.bandits.simulate import listed_problem
from optpolicy.bandits.stopping import listed, nominees
from optpolicy.bandits.stopping.contrasts import CellContrasts, Round
from optpolicy.bandits.stopping.minimax import minimax_samples
from optpolicy.bandits.stopping.nominees import NomineeRule
from optpolicy.bandits.stopping.rewards import Moments

DELTA = 0.05
CLICKS, NOISY = Noise(kind="bernoulli"), Noise(kind="gaussian", sd=0.7)
SIDES = pytest.mark.parametrize("beyond", [True, False])


def nudged(boundary, beyond):
    return boundary + (1e-6 if beyond else -1e-6) * abs(boundary)


def h(u):
    return (-u - np.log(1 - u)) / u**2


def arm_problem(count, noise):
    """Mean rewards are known to lie in [0, 1]."""
    return replace(listed_problem(arms([0.5] * count, noise)), reward_range=(0.0, 1.0))


def batch_of(proposal, counts, means):
    """The squares are those of clicks."""
    counts = np.broadcast_to(counts, (1, len(means)))
    return Batch(proposal, np.zeros((1, 1), int), counts, counts * means, counts * means)


@SIDES
@pytest.mark.parametrize("noise", [NOISY, CLICKS])
def test_a_listed_policy_starts_with_an_even_share_of_delta(noise, beyond):
    count, epsilon, low, sd = 400, 0.02, 0.3, noise.scale
    prior, variance = np.exp(listed._LOG_PRIOR), 2 * sd**2 / count
    bets = np.maximum(math.sqrt(2) * sd * listed._EFFECTS, epsilon) / variance
    assert prior.sum() == pytest.approx(1)

    def excess(gap):
        return prior @ np.exp(bets * (gap + epsilon) - bets**2 * variance / 2) - (5 - 1) / (
            0.3 * DELTA
        )

    gap = nudged(brentq(excess, 0, 0.5), beyond)
    rule = listed.ListedRule(arm_problem(5, noise), delta=DELTA, epsilon=epsilon)
    rule.observe(batch_of(None, count, np.array([low + gap, *[low] * 4])))
    assert rule.stopped is beyond


@SIDES
@pytest.mark.parametrize("winner", [0, 1])
def test_a_listed_nominee_alone_gains_its_weight_after_the_batch_that_named_it(winner, beyond):
    """Arm 0 leads by 0.1 in two small batches, each of which is followed by a naming."""
    rule = listed.ListedRule(arm_problem(2, NOISY), delta=DELTA, epsilon=0)
    guesses = math.sqrt(2) * 0.7 * listed._EFFECTS
    weights = [0, 0] if winner else [0.3 * 0.7**2, 0.3 * (0.7 - 0.3 * 0.7**2) ** 2]

    def factors(count, gap):
        return np.exp(guesses * (gap - guesses / 2) / (2 * 0.7**2 / count))

    wealth = 0.3 * np.exp(listed._LOG_PRIOR)
    for seen, weight in zip((10, 20), weights, strict=True):
        rule.observe(batch_of(None, 10, np.array([0.6, 0.5])))
        error = 0.7 * math.sqrt(2 / (seen + 0.25))
        spread = np.exp(-(np.log(guesses / error) ** 2) / (2 * 0.6**2))
        wealth = wealth * factors(10, -0.1 if winner else 0.1) + weight * spread / spread.sum()
    gap = nudged(brentq(lambda gap: wealth @ factors(400, gap) - 1 / DELTA, 0, 0.4), beyond)
    rule.observe(batch_of(None, 400, 0.5 + gap * np.eye(2)[winner]))
    assert rule.stopped is beyond


def test_a_listed_factor_for_bounded_rewards_pays_for_the_scatter_that_is_seen():
    """Both rewards can fall equally far from m = ½, so the chord of h is h itself."""
    count, means, scatter, guessed = 50, np.array([[0.56, 0.5]]), 0.5, np.full((1, 2), 1e-2)
    seen = Moments(np.full((1, 2), count), count * means, count * means**2 + scatter)
    contrasts = CellContrasts(np.ones(1), 2, np.array([0]), np.array([[1]]))
    terms = contrasts.terms(Round(seen, np.full((1, 2), 0.5), guessed))
    guesses = np.maximum(math.sqrt(2e-2) * listed._EFFECTS, 0.01)
    bets = guesses / (2e-2 / count + guesses * 0.5 / count / 0.99)
    squares = (2 * scatter + count * 0.06**2) / count**2
    factors = bets * (0.06 + 0.01) - bets**2 * h(bets * 0.5 / count) * squares
    assert listed.log_factors(terms, 0.01, bounded=True)[0] == pytest.approx(factors)


def test_no_bet_exceeds_four_fifths_of_the_floor():
    rule = NomineeRule(replace(arm_problem(2, CLICKS), table=None), delta=DELTA, epsilon=0.9)
    assert rule.choose(1 / 8).bets.max() == pytest.approx(0.8 / 8)


def exact(x, reach):
    return -np.log(1 - x)


def ceilings(batch, table, choices, reference, bet, term):
    """Each policy's sum of `term`(λD, its largest value), under even play of two actions."""
    leader, own = (each.predict(batch.contexts) for each in (choices.leader, reference))
    total = np.zeros(len(table))
    for context, action, reward in product(range(len(own)), range(2), range(2)):
        clicks, m = batch.sums[context, action], choices.model[leader[context]]
        units = clicks if reward else batch.counts[context, action] - clicks
        scores = np.array([m + (np.arange(2) == action) * (r - m) / 0.5 for r in (0, 1)])
        ends = bet * (scores[:, table[:, context]] - scores[:, [own[context]]])
        total += units * term(ends[reward], ends.max(axis=0))
    return total


def looks(gap, sizes):
    """Yield the rule after each batch, with the batch, its choices and the class."""
    instance, rng = hard(6, gap, CLICKS), np.random.default_rng(0)
    instance = replace(instance, mean_rewards=instance.mean_rewards + 0.3)
    instance = replace(instance, policies=instance.policies[::-1])  # the first leader is poor
    rule = NomineeRule(replace(listed_problem(instance), table=None), delta=DELTA, epsilon=0.03)
    assert rule.worst_case_samples == minimax_samples(rule.problem, DELTA / 10, 0.03, 1 / (4 * 2))
    for size in sizes:
        batch = Population.of(instance).sample(ArmProposal.uniform(0, 2), size, rng)
        choices = rule.choose(0.5)
        rule.observe(batch)
        yield rule, batch, choices, instance.policies


@pytest.mark.parametrize("gap", [0, 0.05])
def test_a_nominee_is_tested_on_later_samples_alone_and_pays_for_its_weight(gap, monkeypatch):
    monkeypatch.setattr(nominees, "_MOST_NOMINEES", 2)
    uppers, bets, bounds, samples = {}, {}, {None: 1}, 0
    for rule, batch, choices, table in looks(gap, [60] * 25 + [500] * 4):
        assert choices.bets.min() > 0 and choices.bets.max() <= 0.8 * 0.5
        for nominee in choices.nominees:
            assert nominee in uppers or nominee.start == samples
            added = [
                ceilings(batch, table, choices, nominee.policy, bet, exact) for bet in choices.bets
            ]
            uppers[nominee] = uppers.get(nominee, 0) + np.array(added)
            bets[nominee] = bets.get(nominee, 0) + choices.bets * batch.counts.sum()

            def excess(g, nominee=nominee):
                logs = g * bets[nominee] - uppers[nominee].max(axis=1)
                odds = 1 / (0.9 * DELTA * nominee.weight)
                return logsumexp(logs, b=[0.1, 0.2, 0.5, 0.2]) - math.log(odds)

            bounds[nominee] = min(bounds.get(nominee, np.inf), brentq(excess, 0, 100))
        samples += batch.counts.sum()
        assert rule.certified_epsilon == pytest.approx(min(bounds.values()), rel=1e-7)
        assert sum(each.weight for each in uppers) + rule.evidence.unspent == pytest.approx(1)
        assert rule.evidence.unspent > 0
    assert len(uppers) > len(choices.nominees), "some were dropped"
    assert rule.recommend() == min(bounds, key=bounds.get).policy


@pytest.mark.parametrize("noise", [NOISY, CLICKS])
def test_the_minimax_size_is_chernoffs(noise):
    def rate(u):
        return 0.1 * (u * 0.05 - 2 * (math.exp(u / 2 + (u * (noise.sd or 0)) ** 2 / 2) - 1 - u / 2))

    least = math.log(3 / DELTA) / -minimize_scalar(lambda u: -rate(u), bounds=(0, 1)).fun
    assert least <= minimax_samples(arm_problem(3, noise), DELTA, 0.05, 0.1) <= 1.001 * least


@SIDES
@pytest.mark.parametrize("round_", [1, 3])
def test_elimination_pays_for_every_policy_and_round(round_, beyond):
    learner, count = Elimination(arm_problem(3, NOISY), delta=DELTA, epsilon=0.01), 2000
    for _ in range(round_ - 1):
        learner.observe(batch_of(learner.propose(), count, np.full(3, 0.5)))
    width = 0.7 * math.sqrt(2 * math.log(round_ * (round_ + 1) * 3 / DELTA) * 2 / count)
    gap = nudged(width - 0.01, beyond)
    learner.observe(batch_of(learner.propose(), count, np.array([0.5 + gap, 0.5, 0.5])))
    assert learner.stopped is beyond


@SIDES
@pytest.mark.parametrize("round_", [1, 3])
@pytest.mark.parametrize("shells", [True, False])
def test_the_oracle_learner_pays_for_every_round(shells, round_, beyond):
    problem, epsilon, s = arm_problem(2, NOISY), 0.1, math.hypot(0.5, 0.7)
    learner = Oracle(problem if shells else replace(problem, table=None), delta=DELTA, epsilon=0.1)
    for _ in range(round_ - 1):
        learner.observe(batch_of(learner.propose(), 1, np.full(2, 0.5)))
    proposal, log_odds = learner.propose(), math.log(round_ * (round_ + 1) / DELTA)
    assert proposal.probabilities(problem.contexts)[0] == pytest.approx([0.5, 0.5])
    bet = 2 * log_odds / (epsilon * proposal.size)
    if shells:
        bet = math.sqrt(3 * log_odds / (proposal.size * 4)) / s
    bet = min(bet, 1 / (4 * s))
    weighted_bet, size = bet / 0.5, 2000

    def g(mean):
        return 0.5 * (math.exp(-weighted_bet * mean + (weighted_bet * 0.7) ** 2 / 2) - 1)

    corners = product([-0.5, 0.5], repeat=2)
    penalty = max(math.log((1 + g(a) + g(-b)) / (1 - bet * (a - b))) for a, b in corners)
    gap = nudged(
        (size * penalty + log_odds - bet * size * epsilon) / (weighted_bet * size / 2), beyond
    )
    learner.observe(batch_of(proposal, size // 2, np.array([0.5 + gap, 0.5])))
    assert learner.stopped is beyond
