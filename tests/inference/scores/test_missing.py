from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from optpolicy.inference.scores.basis import Basis
from optpolicy.inference.scores.crossfit import cross_fit
from optpolicy.inference.scores.models import BuiltIn
from optpolicy.inference.scores.outcomes import missing
from optpolicy.inference.scores.outcomes.base import Folding, least_chance
from optpolicy.inference.scores.outcomes.missing import Missing, measured

ROWS = 12_000
ARMS = np.arange(ROWS) % 2


def split(rows=ROWS):
    return Folding(ARMS[:rows], np.arange(rows) // 2 % 5, BuiltIn(Basis.of(np.ones((rows, 1)))))


@pytest.mark.parametrize("lacks", ["nothing", "its own rows", "rows that lack both", "more rows"])
def test_dropout_after_a_side_effect_leaves_no_bias(lacks):
    rng = np.random.default_rng(0)
    x, harm, own = rng.normal(size=(3, ROWS))
    y, gone = (
        x + 0.8 * own - 0.6 * harm,
        rng.random(ROWS) < {"nothing": 0, "more rows": 0.3}.get(lacks, 0.1),
    )
    y[rng.random(ROWS) < expit(ARMS * (1 + harm) - 2) + (lacks == "rows that lack both") * gone] = (
        np.nan
    )
    outcomes = np.column_stack([y, np.where(gone, np.nan, harm)])

    def errors(columns):
        values = cross_fit(x[:, None], ARMS, columns, probabilities=[0.5, 0.5]).scores.values
        gains = values[:, 1, 0] - values[:, 0, 0]
        return abs(gains.mean()) / stats.sem(gains)

    assert errors(outcomes) < 3 < 4 < errors(outcomes[:, :1])


def test_two_steps_give_the_post_stratified_mean_and_the_product_of_two_weights():
    rng = np.random.default_rng(1)
    z, known = rng.random(ROWS) < 0.4, rng.random(ROWS) < 0.8
    seen = rng.random(ROWS) < np.where(z, 0.3, 0.9)
    y = 2 * z + rng.normal(size=ROWS)
    found = Missing(np.where(seen, y, np.nan)).complete(
        split(), [measured(np.where(known, z, np.nan))]
    )
    expected = sum(np.mean(z[known] == k) * y[known & seen & (z == k)].mean() for k in (0, 1))
    assert found.values.mean() == pytest.approx(expected, abs=0.003)
    assert found.weights == pytest.approx(known * seen / (0.8 * np.where(z, 0.3, 0.9)), rel=0.12)


@pytest.mark.parametrize(("lacking", "used"), [(20, True), (21, False)])
def test_an_unrelated_incomplete_outcome_may_set_aside_a_fiftieth_of_the_values(lacking, used):
    rows = np.arange(1200)
    other = np.where(rows < lacking, np.nan, rows // 2 % 2)
    outcome = Missing(np.where(rows < 1000, 1.0, np.nan))
    assert (outcome.complete(split(1200), [measured(other)]).weights[0] == 0) == used


@pytest.mark.parametrize(
    ("lacking", "p_value", "used"),
    [(100, 0.049, True), (100, 0.051, False), (200, 0.0049, True), (200, 0.0051, False)],
)
def test_or_more_if_it_predicts_who_is_missing_at_a_level_shared_by_all(
    lacking, p_value, used, monkeypatch
):
    monkeypatch.setattr(missing, "_unrelated", lambda *_: p_value)
    rows = np.arange(1200)
    other = measured(np.where(rows < lacking, np.nan, rows // 2 % 2))
    outcome = Missing(np.where(rows < 1000, 1.0, np.nan))
    assert (outcome.complete(split(1200), [other, other]).weights[0] == 0) == used


def test_that_test_is_pearsons_summed_over_the_arms():
    z, seen = np.random.default_rng(0).random((2, 300)) < 0.5
    tables = (stats.contingency.crosstab(z[a::2], seen[a::2]).count for a in (0, 1))
    total = sum(stats.chi2_contingency(each, correction=False).statistic for each in tables)
    assert missing._unrelated(1.0 * z, seen, ARMS[:300]) == pytest.approx(stats.chi2.sf(total, 2))


@pytest.mark.parametrize(("rows", "least"), [(4, 0.5), (900, 0.05), (10**6, 0.01)])
def test_a_chance_of_being_seen_is_floored_by_the_size_of_its_arm(rows, least):
    assert least_chance(rows, 0.5) == pytest.approx(least)


@pytest.mark.parametrize(("fall", "shown"), [(5.9, False), (6.1, True)])
def test_covariates_count_once_they_cut_the_squared_error_by_six_variances(
    fall, shown, monkeypatch
):
    target = np.resize([1.0, -1], 100)
    fitted = target * (1 - np.sqrt(1 - fall / 100))
    monkeypatch.setattr(BuiltIn, "regress", lambda *_, **__: fitted[:, None, None])
    assert split(100).models.predicts(target, np.ones(100, bool), split(100).folds) == shown


def test_useless_covariates_leave_the_weights_of_a_small_trial_even():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(80, 8)), np.where(np.arange(80) < 20, np.nan, rng.normal(size=80))
    found = Missing(y).complete(replace(split(80), models=BuiltIn(Basis.of(x))), [])
    assert found.weights == pytest.approx(~np.isnan(y) / 0.75)
