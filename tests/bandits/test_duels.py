"""The pairwise bets against docs/methods/duels.md, worked unit by unit."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq

from optpolicy.bandits.betting.accounts import Accounts
from optpolicy.bandits.betting.duels import Bets, Draws, Duels, SingleDraws, log_growth
from optpolicy.bandits.betting.sequences import rate_limits

LEVELS = np.array([0.05, 0.1, 0.3])
seeds = st.integers(0, 10**6)


def setting(rng, relative):
    """Return scales, chances, and bets from a forecast that may be far off."""
    scales = rng.lognormal(size=3) if relative else np.ones(3)
    means, dispersions = rng.beta(0.4, 0.4, (2, 3)).clip(1e-9, 1 - 1e-9)
    return scales, rng.dirichlet([0.5] * 3), Bets(means, dispersions, rng.random(3), np.ones(3))


def factors(scales, chances, bets, relative, option, reward):
    """Return what one unit does to each account [x, u, levels]. NaN is an unknown reward."""
    duels, drawn = Duels(scales, LEVELS, 1e-300, relative=relative), np.eye(3)[option]
    known, value = drawn * np.isfinite(reward), drawn * np.nan_to_num(reward)
    duels.observe(Draws(chances, known, value, value**2, drawn - known), bets)
    return (duels.accounts.wealth + np.eye(3)[..., None]) / (0.5 + np.eye(3)[..., None] / 2)


@pytest.mark.parametrize("relative", [True, False])
@given(seeds)
def test_a_factors_mean_is_one_plus_the_bet_times_the_true_lead(relative, seed):
    rng = np.random.default_rng(seed)
    scales, chances, bets = setting(rng, relative)
    rewards, laws = np.array([0, rng.random(), 1]), rng.dirichlet([0.5] * 3, 3)
    mean = 0
    for option, outcome in product(range(3), range(3)):
        each = factors(scales, chances, bets, relative, option, rewards[outcome])
        assert each.min() >= 0.3 - 1e-9
        mean += chances[option] * laws[option, outcome] * each
    own, rival = pairs = np.array(np.nonzero(1 - np.eye(3)))
    sizes, _ = Duels(scales, LEVELS, 0.05, relative=relative).sizes(pairs, bets, chances[pairs])
    heights = (scales * (laws @ rewards))[:, None]
    leads = heights[own] - (heights[rival] * (1 - LEVELS) if relative else heights[rival] - LEVELS)
    assert sizes.min() >= 0
    np.testing.assert_allclose(mean[own, rival], 1 + sizes[:, None] * leads, rtol=1e-7)


def single_factors(chances, bets, option, reward, shift):
    duels = Duels(np.ones(3), LEVELS, 1e-300, relative=False)
    duels.observe(SingleDraws(chances, *np.array([[option]]), *np.array([[reward], [shift]])), bets)
    return (duels.accounts.wealth + np.eye(3)[..., None]) / (0.5 + np.eye(3)[..., None] / 2)


@given(seeds, st.floats(-1, 1))
def test_no_shift_changes_a_factors_mean_or_takes_more_than_seven_tenths(seed, shift):
    rng = np.random.default_rng(seed)
    scales, chances, bets = setting(rng, relative=False)
    bets, rates, moved, plain = replace(bets, swing=rng.random() ** 3), rng.random(3), 0, 0
    for option, reward in product(range(3), (0.0, 1.0)):
        each = single_factors(chances, bets, option, reward, shift)
        assert each.min() >= 0.3 - 1e-9
        weight = chances[option] * (rates[option] if reward else 1 - rates[option])
        moved += weight * each
        plain += weight * factors(scales, chances, bets, False, option, reward)
    np.testing.assert_allclose(moved, plain, rtol=1e-7)


@pytest.mark.parametrize("reward", [0.3, np.nan])
def test_a_shift_acts_as_if_it_were_taken_off_the_reward(reward):
    chances, bets = np.full(3, 1 / 3), Bets(np.array([0.4, 0.41, 0.42]), *np.ones((3, 3)) / 1e3)
    bets = replace(bets, dispersions=np.ones(3))
    shift = 0.1 * np.isfinite(reward)
    expected = factors(np.ones(3), chances, bets, False, 1, reward - shift)
    np.testing.assert_allclose(single_factors(chances, bets, 1, reward, shift), expected)


@given(seeds)
def test_an_unknown_reward_counts_at_its_worst_for_each_account(seed):
    scales, chances, bets = setting(np.random.default_rng(seed), relative=False)
    low, high, unknown = (factors(scales, chances, bets, False, 1, y) for y in (0, 1, np.nan))
    np.testing.assert_allclose(unknown, np.minimum(low, high))


def test_an_option_that_cannot_be_drawn_has_no_bets():
    scales, _, bets = setting(np.random.default_rng(0), relative=True)
    moved = factors(scales, np.array([0.5, 0.5, 0]), bets, True, 0, 1.0) != 1
    assert moved[0, 1].all() and not moved[2].any() and not moved[:, 2].any()


def test_the_bet_is_four_fifths_of_kellys():
    """Kelly's bet is the likelihood ratio against the nearest rates at which the claim holds."""
    scales, rates, chances = np.array([10.0, 15]), np.array([0.4, 0.25]), np.array([0.7, 0.3])
    bets, pairs = Bets(rates, np.ones(2), np.zeros(2), np.ones(2)), np.array([[0], [1]])
    (size,), (centre,) = Duels(scales, LEVELS, 0.05, relative=True).sizes(
        pairs, bets, chances[pairs]
    )
    tops, kelly = scales * [1, 0.95], size / 0.8
    sold = 1 + np.array([1, -1]) * kelly * (tops - centre) / chances
    np.testing.assert_allclose(sold, rates / (centre / tops))


@given(seeds, st.floats(0.02, 20))
def test_totals_bound_the_growth_of_their_units_closely(seed, evenness):
    rng = np.random.default_rng(seed)
    least, rise = rng.uniform(0.3, 1), rng.exponential(0.5)

    def both(rewards):
        totals = np.array([[len(rewards)], [rewards.sum()], [rewards @ rewards]])
        return log_growth(least, rise, totals)[0], np.log(least + rise * rewards).sum()

    bound, exact = both(rng.beta(evenness, 2 * evenness, 50))
    assert exact - 50 * (rise / least) ** 3 / 12 - 1e-6 <= bound <= exact + 1e-9
    bound, exact = both(rng.random() * rng.binomial(1, 0.3, 50))
    assert bound == pytest.approx(exact, abs=1e-6)


def test_principal_follows_the_shares_and_gains_stay():
    accounts = Accounts.empty(4, 1)
    accounts.transfer(np.array([3.0, 1, 0, 9]))
    np.testing.assert_allclose(
        accounts.principal[:, 3], np.array([0.675, 0.225, 0, -1 / 30]) + 1 / 30
    )
    accounts.wealth[:2, 3, 0] = 0.2, 5  # the first has lost, and the second won
    accounts.transfer(np.array([0.0, 0, 1, 0]))
    cash = (0.2 - 1 / 30) + 0.225
    np.testing.assert_allclose(accounts.wealth[:3, 3, 0], [1 / 30, 5 - 0.225, 1 / 30 + cash])


@given(seeds)
def test_no_transfer_and_no_new_option_changes_the_sum_of_the_proof(seed):
    rng, accounts = np.random.default_rng(seed), Accounts.empty(3, 2)
    for step in range(8):
        if step == 4:
            accounts.insert(1)
            assert not accounts.wealth[1].any() and accounts.open[1].sum() == 3
        profit = accounts.wealth - accounts.principal[..., None]
        accounts.transfer(rng.random(len(profit)) ** 4, reserve := 0.1 * (step < 4))
        np.testing.assert_allclose(
            accounts.wealth - accounts.principal[..., None], profit, atol=1e-9
        )
        assert accounts.wealth.min() >= 0 and accounts.principal.min() >= 0
        assert accounts.principal.sum(axis=0).max() <= 1 - reserve + 1e-12
        pairs = np.nonzero(accounts.open)
        accounts.settle(pairs, np.sort(rng.normal(size=(len(pairs[0]), 2))), 0.2)


def test_a_claim_is_refuted_for_good_at_one_over_delta():
    duels, pair = Duels(np.ones(2), LEVELS, 0.05, relative=False), (np.array([0]), np.array([1]))
    duels.accounts.transfer(np.ones(2))
    assert duels.losses().tolist() == [1, 1]
    duels.accounts.settle(pair, np.log([[1, 19.99, 20.01]]), 0.05)
    assert duels.losses().tolist() == [0.3, 1]
    duels.accounts.settle(pair, np.log([[1, 1.01, 1e-9]]), 0.05)
    assert duels.losses().tolist() == [0.1, 1]


def test_a_held_look_refutes_nothing_for_good_and_leaves_the_least_level_open():
    duels, pair = Duels(np.ones(2), LEVELS, 0.05, relative=False), (np.array([0]), np.array([1]))
    duels.accounts.transfer(np.ones(2))
    for growth, loss in [(100, 0.1), (0.01, 1)]:
        duels.accounts.settle(pair, np.log([[growth] * 3]), 0.05, held=True)
        assert duels.losses().tolist() == [loss, 1]


def test_a_rates_limits_are_where_its_best_tilt_reaches_the_union():
    def upper(successes):
        def excess(rate, tilt):
            return -tilt * successes - 900 * np.log1p(rate * np.expm1(-tilt)) - np.log(28 / 0.05)

        tilts = [tilt for tilt in 4 / 2.0 ** np.arange(14) if excess(1, tilt) > 0]
        return min(brentq(excess, 0, 1, (tilt,)) for tilt in tilts)

    limits = rate_limits(np.array([900.0, 0]), np.array([200.0, 0]), 0.05)
    np.testing.assert_allclose(limits.T, [[1 - upper(700), upper(200)], [0, 1]])


@pytest.mark.parametrize(
    "rates",
    [np.resize([0.1] * 5 + [0.5] * 2, 28), np.linspace(0.05, 0.6, 28), np.repeat([0.1, 0.5], 14)],
)
def test_a_rates_limits_cover_its_mean_so_far_under_swings_a_trend_and_a_step(rates):
    sales = np.random.default_rng(0).binomial(500, rates, (400, 28)).cumsum(axis=1)
    low, high = rate_limits(np.tile(500.0 * np.arange(1, 29), (400, 1)), sales, 0.5)
    means = rates.cumsum() / np.arange(1, 29)
    assert 0 < ((means < low) | (high < means)).any(axis=1).mean() < 0.5
