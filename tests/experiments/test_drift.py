from dataclasses import replace

import numpy as np
import pytest
from scipy.special import rel_entr
from scipy.stats import binom

from optpolicy.bandits import generators
from optpolicy.bandits.environment import Population
from optpolicy.bandits.learners.tracking import Tracking
from optpolicy.bandits.proposals import ArmProposal
from optpolicy.bandits.simulate import listed_problem
from optpolicy.experiments.duels.bounds import fewest_customers, fewest_samples
from optpolicy.experiments.duels.drift import SWINGS, play
from optpolicy.experiments.price_tests.curves import instance_of


def kl(true, other):
    return rel_entr(true, other) + rel_entr(1 - true, 1 - other)


@pytest.mark.parametrize(
    ("means", "time"),
    [
        ([0.5, 0.45, 0.43, 0.4], 989.7),
        ([0.3, 0.21, 0.2, 0.19, 0.18], 327.3),
        ([0.6, 0.4], 1 / kl(0.6, 0.5)),
    ],
)
def test_the_lower_bound_is_the_characteristic_time(means, time):
    means = np.array(means)
    assert fewest_samples(means, means**0, 0.1) == pytest.approx(time * kl(0.1, 0.9), rel=0.01)


def test_the_lower_bound_allows_for_a_loss():
    tied = fewest_samples(np.full(2, 0.5), np.ones(2), 0.1, slack=0.1)
    assert tied == pytest.approx(kl(0.1, 0.9) / kl(0.5, 0.55), rel=0.01)
    assert 7_000 < fewest_customers(instance_of("logit, 40% buy"), 0.05, 0.05) < 8_600


@pytest.mark.parametrize("drift", ["weekly", "trend", "step"])
@pytest.mark.parametrize(
    "test",
    [
        "six prices, barely wrong",
        "five arms, barely wrong",
        "stumps, barely wrong",
        "a cap, barely broken",
    ],
)
def test_false_certificates_stay_within_delta_under_drift(test, drift):
    rng, runs, delta = np.random.default_rng(0), 10, 0.2
    wrong = sum(play(test, drift, delta, rng)[0]["wrong"] for _ in range(runs))
    assert wrong <= binom.ppf(0.95, runs, delta)


@pytest.mark.parametrize("drift", ["weekly", "trend", "step"])
def test_a_shift_between_batches_cancels_in_a_listed_rules_contrasts(drift):
    """The noise is the same with and without it, so the run is nearly the same."""
    instance = generators.hard(4, 0.2)

    def stop(swing):
        learner = Tracking(listed_problem(instance), delta=0.05, epsilon=0.05)
        rng, day = np.random.default_rng(0), 0
        while not learner.stopped:
            day += 1
            shifted = replace(instance, mean_rewards=instance.mean_rewards + swing(np.array(day)))
            learner.observe(Population.of(shifted).sample(ArmProposal.uniform(0, 2), 120, rng))
        return day, learner.recommend().index

    (days, choice), (steady_days, steady_choice) = stop(SWINGS[drift]), stop(SWINGS["none"])
    assert choice == steady_choice == 0 and steady_days > 5
    assert abs(days - steady_days) <= 1
