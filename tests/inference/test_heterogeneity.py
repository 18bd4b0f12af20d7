import numpy as np
import pandas as pd
import pytest
from scipy import stats

from optpolicy.inference.heterogeneity.importance import importance
from optpolicy.inference.heterogeneity.leaves import plain_effects
from optpolicy.inference.heterogeneity.sequential import sequential_p_value
from optpolicy.inference.heterogeneity.subgroups import Subgroups, sidak
from optpolicy.inference.heterogeneity.sums import Partition
from optpolicy.inference.scores.base import Scores
from optpolicy.inference.scores.crossfit import doubly_robust
from optpolicy.inference.scores.residuals import Residuals


def trial(rng, rows=600, chances=(0.5, 0.5), step=0.0, clusters=0, weighted=False, rate=0.0):
    """Every arm but the first adds 0.3, or nothing to a `rate`, and `step` in the top third of x₃.

    The first covariate moves the noise. With `clusters`, it and the arm are the cluster's own.
    """
    chances, x = np.array(chances), rng.normal(size=(rows, 4))
    arms, groups, shared = rng.choice(len(chances), rows, p=chances), None, 0.0
    if clusters:
        groups = np.append(np.arange(clusters), rng.integers(clusters, size=rows - clusters))
        arms, x[:, 0], shared = arms[groups], x[groups, 0], rng.normal(0, 0.5, clusters)[groups]
    gain = (arms > 0) * (0.3 * (not rate) + step * (x[:, 3] > 0.43))
    y = gain + shared + rng.normal(0, np.exp(x[:, 0] / 3))
    if rate:
        y = 1.0 * (rng.random(rows) < gain + rate * (1 + 4 * (x[:, 0] > 0.43)))
    means = np.full((rows, len(chances), 1), y.mean())
    span = (0, 1) if rate else (-np.inf, np.inf)
    own = Residuals(arms, y - y.mean(), 1 / chances[arms], (y.min(), y.max()), span, bool(rate))
    weights = rng.lognormal(0, 0.7, rows) if weighted else None
    scores = Scores(doubly_robust(arms, y[:, None], means, chances[arms]), groups, weights, (own,))
    return scores, [Partition(np.searchsorted([-0.43, 0.43], each), 3) for each in x.T], x


def staged_test(scores, x):
    """Forecast each fifth's gains by their covariances with x in the earlier fifths."""
    stage = (np.arange(scores.rows) if scores.clusters is None else scores.clusters) % 5
    gains, forecasts = scores.rewards(0, 0), np.zeros((scores.rows, scores.arms))
    for t in range(1, 5):
        past = gains[stage < t]
        forecasts[stage == t] = x[stage == t] @ x[stage < t].T @ (past - past.mean(axis=0))
    return sequential_p_value(scores, stage, forecasts)


@pytest.mark.parametrize("clusters", [0, 150])
def test_the_noisiest_third_has_the_errors_of_a_weighted_regression(clusters):
    scores, thirds, _ = trial(np.random.default_rng(0), 5000, clusters=clusters, weighted=True)
    found, inside, w = Subgroups.of(scores, thirds, 0), thirds[0].codes == 2, scores.weights
    design, gains = np.column_stack([inside, ~inside]) * 1.0, scores.rewards(0, 0)[:, 1]
    bread = np.linalg.inv(design.T * w @ design)
    slopes = bread @ (design.T * w @ gains)
    units = np.arange(scores.rows) if scores.clusters is None else scores.clusters
    parts = pd.DataFrame(design * (w * (gains - design @ slopes))[:, None]).groupby(units).sum()
    covariance = bread @ (parts.T @ parts).to_numpy() @ bread
    masses = np.bincount(units, w * inside)
    inflation = 1 / (1 - masses @ masses / masses.sum() ** 2)
    for own, contrast in (found.effects, [1, 0]), (found.differences, [1, -1]):
        assert own.means[2] == pytest.approx(slopes @ contrast)
        assert own.errors[2] ** 2 == pytest.approx(contrast @ covariance @ contrast * inflation)


def test_the_bands_are_over_every_group_and_every_pair_that_could_have_been_shown():
    scores, thirds, x = trial(np.random.default_rng(1), chances=[0.25] * 4)
    partitions = [thirds[0], Partition((x[:, 1] > 0) * 1, 2)]
    fixed, chosen = (Subgroups.of(scores, partitions, 2, each) for each in (False, True))
    assert (fixed.statements, fixed.comparisons) == (5 * 3, 4 * 3)
    assert (chosen.statements, chosen.comparisons) == (5 * 6, 4 * 6)
    assert (2 * stats.norm.cdf(sidak(0.05, 30)) - 1) ** 30 == pytest.approx(0.95)


def test_the_p_value_is_the_level_at_which_the_band_first_leaves_zero():
    scores, thirds, _ = trial(np.random.default_rng(2), 1500, step=0.3)
    found = Subgroups.of(scores, thirds, 0)
    for factor in (0.999, 1.001):
        low, high = found.difference_limits(factor * found.p_value())
        assert ((low > 0) | (high < 0)).any() == (factor > 1)


def test_a_group_that_hardly_got_an_arm_has_no_interval():
    scores, _, _ = trial(np.random.default_rng(3))
    arms = scores.residuals[0].arms
    few = (arms == 0) & (np.arange(600) < 300) | np.isin(np.arange(600), np.flatnonzero(arms)[:3])
    found = Subgroups.of(scores, [Partition(few * 1, 2)], 0)
    assert found.p_value() is None and not len(found.groups)
    assert plain_effects(scores, few, 1, 0, 0.05) is None
    assert plain_effects(scores, ~few, 1, 0, 0.05)


@pytest.mark.parametrize(
    "design",
    [
        {},
        {"chances": [0.25] * 4},
        {"clusters": 50, "weighted": True},
        {"rate": 0.01, "chances": (0.8, 0.2)},
    ],
    ids=str,
)
def test_a_constant_effect_is_seldom_said_to_vary(design):
    rng, errors, truth = np.random.default_rng(4), [], 0.3 * ("rate" not in design)
    for _ in range(200):
        scores, thirds, x = trial(rng, **design)
        found = Subgroups.of(scores, thirds, 0)
        effects, differences = found.effect_limits(0.1) - truth, found.difference_limits(0.1)
        missed = [(ends.prod(axis=0) > 0).any() for ends in (effects, differences)]
        errors.append([*missed, staged_test(scores, x) < 0.1])
    assert np.mean(errors, axis=0).max() <= 0.1 + 2 * (0.09 / 200) ** 0.5


def test_both_tests_find_a_step():
    scores, thirds, x = trial(np.random.default_rng(5), 3000, step=0.6)
    assert Subgroups.of(scores, thirds, 0).p_value() < 1e-3 and staged_test(scores, x) < 1e-3


def test_the_sequential_test_adds_up_the_stages_robust_slopes():
    scores, _, x = trial(np.random.default_rng(6), 5000, step=0.1)
    stage, forecast = np.arange(5000) % 5, x[:, 3] + x[:, 0] * (x[:, 0] > 0)
    gains, statistics = scores.rewards(0, 0)[:, 1], []
    for t in range(1, 5):
        f, g = (each[stage == t] - each[stage == t].mean() for each in (forecast, gains))
        statistics.append(stats.norm.isf(stats.ttest_1samp(f * g, 0, alternative="greater")[1]))
    forecasts = np.column_stack([np.zeros(5000), forecast])
    expected = stats.norm.sf(np.sqrt([1, 2, 3, 4]) @ statistics / 10**0.5)
    assert sequential_p_value(scores, stage, forecasts) == pytest.approx(expected)
    assert sequential_p_value(scores, stage, forecasts * 0 + [0, 0.1]) == 0.5


def test_importance_is_each_columns_share_of_a_linear_gains_variance():
    values = pd.DataFrame(np.random.default_rng(7).normal(size=(3000, 3)), columns=[*"abc"])
    found = importance(lambda rows: (rows.a + 2 * rows.c).to_numpy()[:, None], values, 0)
    assert list(found) == ["c", "a"] and found["c"] == pytest.approx(0.8, abs=0.03)
