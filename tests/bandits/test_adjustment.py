from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

from optpolicy.bandits.adjustment import MOST_TERMS, Adjustment, _ridge, with_knots
from optpolicy.bandits.resumable import Units
from optpolicy.policies.grid import Grid


def shifted(baseline, rewards, journal=None):
    """Return the units in their new order, and the journal. Their actions are their numbers."""
    count = len(rewards)
    model = Adjustment(
        with_knots(pd.DataFrame(baseline[:500]).rename(columns=str)), Grid(()), (0, 1)
    )
    units = Units(
        np.zeros((count, 0), int), np.ones((count, 1)), 1, np.arange(count), rewards[:, None]
    )
    return model.count(replace(units, baseline=baseline), np.random.default_rng(0), journal)


def test_a_shift_depends_on_no_outcome_but_those_before_it():
    rng = np.random.default_rng(0)
    baseline = rng.random((900, 1))
    rewards = rng.binomial(1, baseline[:, 0]).astype(float)
    first, journal = shifted(baseline, rewards)
    rewards[first.actions[450:]] = 0
    second, _ = shifted(baseline, rewards)
    np.testing.assert_array_equal(first.shifts[:451], second.shifts[:451])
    assert first.shifts[450] and (first.shifts != second.shifts).any()
    np.testing.assert_array_equal(shifted(baseline, rewards, journal)[0].shifts, first.shifts)


@pytest.mark.parametrize("strength", [0.0, 0.05, 0.3])
def test_the_fit_is_the_ridge_with_the_least_generalised_cross_validation_error(strength):
    rng = np.random.default_rng(1)
    terms = rng.random((300, 8))
    terms -= terms.mean(axis=0)
    rewards = strength * terms[:, 0] + 0.05 * rng.normal(size=300)
    rewards -= rewards.mean()

    def risk(penalty):
        hat = terms @ np.linalg.solve(terms.T @ terms + penalty * np.eye(8), terms.T)
        return ((rewards - hat @ rewards) ** 2).sum() / (1 - hat.trace() / 299) ** 2

    best, both = min(4.0 ** np.arange(-2, 9), key=risk), np.column_stack([terms, rewards])
    slopes = _ridge(both.T @ both, 300)
    assert (
        (slopes is not None)
        == (risk(best) / (rewards @ rewards) < 0.99 - 10 / 300)
        == bool(strength)
    )
    if strength:
        np.testing.assert_allclose(slopes, Ridge(best).fit(terms, rewards).coef_)


def test_skewed_spending_with_zeros_gaps_and_a_wild_code_is_predicted_well():
    rng = np.random.default_rng(0)
    spent = rng.lognormal(0, 0.8, 8000) * (rng.random(8000) < 0.2)
    noise = 0.002 * rng.normal(size=8000)
    rewards = (0.1 + spent / 100 + noise).clip(0, 1)
    spent[::200], spent[-1], rewards[1::100] = np.nan, 1e300, np.nan
    units, _ = shifted(spent[:, None], rewards)
    assert np.nanvar(units.outcomes[:, 0] - units.shifts) < noise.var() + 0.15 * np.nanvar(rewards)


def test_useless_covariates_move_almost_no_centre_and_their_terms_are_limited():
    rng = np.random.default_rng(0)
    units, _ = shifted(rng.normal(size=(3000, 40)), rng.binomial(1, 0.1, 3000).astype(float))
    assert not units.shifts.any()
    baseline = rng.random((600, 40))
    assert len(shifted(baseline, baseline[:, 0])[1][-1]["weights"]) == MOST_TERMS
