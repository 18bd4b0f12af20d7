"""The allowances of docs/methods/inference.md, each against its formula typed again here."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from optpolicy.experiments.scenarios.registry import load_scenario
from optpolicy.inference.evidence.policies import OnePolicy
from optpolicy.inference.listed.catalogue import ListedCatalogue
from optpolicy.inference.scores import crossfit
from optpolicy.inference.scores.base import Scores
from optpolicy.inference.scores.outcomes.base import Completed
from optpolicy.inference.scores.propensity import exposure
from optpolicy.inference.scores.residuals import Residuals
from optpolicy.policies.registry import policy_class

ROWS, TAIL = 400, 0.01
ARMS = 1 * (np.arange(ROWS) % 4 == 0)  # a quarter get the second arm
CHANCES = np.where(ARMS, 0.25, 0.75)


def scores_of(y, leverage=1 / CHANCES, arms=ARMS, clusters=None, weights=None, **known):
    """Scores with m = 0, so that the residuals are the outcomes."""
    values = (np.eye(2)[arms] * (y * leverage)[:, None])[:, :, None]
    own = Residuals(arms, y, leverage, **{"extremes": (-np.inf, np.inf)} | known)
    return Scores(values, clusters, weights, (own,))


def margins(scores, arm, against=None):
    """Return the distances to the lower and the upper limit, and the estimate."""
    one = OnePolicy(scores, arm)
    found, t = one.estimate(0, against), one.student.pointwise(TAIL)
    return [(found.means - found.lower(t)).item(), (found.upper(t) - found.means).item()], found


def documented(found, degrees, moves, overall=ROWS - 1, error=None):
    """Return √(M² + U²) on each side."""
    skew = np.maximum(np.array([-1, 1]) * found.skewness, 0)
    own = stats.t.isf(TAIL, degrees) + skew * (2 * stats.t.isf(TAIL, overall) ** 2 + 1) / 6
    return np.hypot(own * (error or found.errors.item()), -np.log(TAIL) * np.array(moves))


def welch(first, second):
    return (1 / first + 1 / second) ** 2 / sum(1 / (g**2 * (g - 1)) for g in (first, second))


@pytest.mark.parametrize("unit", [1, 100])
def test_a_rates_limit_allows_for_events_not_yet_seen(unit):
    binary = {"extremes": (0, unit), "span": (0, unit), "binary": True}
    scores = scores_of(unit * np.isin(np.arange(ROWS), [0, 4, 8]), **binary)
    assert margins(scores, 0)[0] == pytest.approx([0, -np.log(TAIL) * unit / 300])
    assert margins(scores.minimising(), 0)[0] == pytest.approx([-np.log(TAIL) * unit / 300, 0])
    (_, above), found = margins(scores, 1)
    assert above == pytest.approx(documented(found, 99, [0, 0.97 * unit / 100])[1])
    both, found = margins(scores, 1, 0)
    assert both == pytest.approx(
        documented(found, welch(100, 300), [unit / 100, 0.97 * unit / 100])
    )


def test_only_the_rows_that_were_seen_count_towards_that_limit():
    y = np.where(np.arange(1000) < 400, 0.0, np.nan)[:, None]
    fit = crossfit.cross_fit(np.ones((1000, 1)), np.arange(1000) % 2, y, probabilities=[0.5, 0.5])
    assert margins(fit.scores, 1)[0][1] == pytest.approx(-np.log(TAIL) / 200, rel=0.01)


def tails(y):
    by_arm = [
        np.array([own.min(), own.max()]) ** 2
        - stats.norm.isf(0.5 / len(own)) ** 2 * np.mean(own**2)
        for own in (y[ARMS == 0], y[ARMS == 1])
    ]
    sizes = np.array([np.abs(y[arm == ARMS]).mean() or np.inf for arm in (0, 1)])
    factors = (0.8 * sizes[np.isfinite(sizes)].max() / sizes).clip(1, 3)
    return (np.sqrt(np.clip(by_arm, 0, None)) * factors[:, None]).max(axis=0)


@pytest.mark.parametrize(("sign", "ratio"), [(1, 0.5), (-1, 1.2), (1, 2), (-1, 9)])
def test_a_heavy_tail_in_either_arm_widens_levels_and_the_side_of_a_difference_that_has_it(
    sign, ratio
):
    y = sign * (np.random.default_rng(0).lognormal(0, 1.5, ROWS) - 3) * np.where(ARMS, 1, ratio)
    y[0] = sign * 150  # so that the tail of the second arm counts, even where it is the smaller
    scores, (down, up) = scores_of(y), tails(y)
    both, found = margins(scores, 1)
    assert both == pytest.approx(documented(found, 99, [down / 100, up / 100]))
    sizes = np.array([np.abs(y[arm == ARMS]).mean() for arm in (0, 1)])
    plain, sized = (
        np.diff(each / np.array([300, 100]))[0] for each in (1, (sizes / sizes.max()) ** 4)
    )
    ahead, behind = max(plain, sized, 0), max(-plain, -sized, 0)
    both, found = margins(scores, 1, 0)
    moves = max(ahead * down, behind * up), max(ahead * up, behind * down)
    assert both == pytest.approx(documented(found, welch(100, 300), moves))
    assert margins(scores, 0, 1)[0] == pytest.approx(both[::-1])
    assert margins(scores, 1, 1)[0] == [0, 0]


def test_a_bounded_outcome_reaches_to_its_bounds_and_no_outcome_past_its_extremes():
    nothing = scores_of(np.zeros(ROWS), extremes=(-5, 0), span=(-5, 0))
    assert margins(nothing, 1)[0] == pytest.approx([-np.log(TAIL) * 5 / 100, 0])
    assert margins(nothing, 1, 0)[0] == pytest.approx([-np.log(TAIL) * 5 / 100] * 2)
    y = (1 - ARMS) * np.random.default_rng(0).standard_t(2, ROWS)
    assert margins(scores_of(y, extremes=(-0.1, 99)), 1)[0] == pytest.approx(
        -np.log(TAIL) * np.array([0.1, tails(y)[1]]) / 100
    )


def test_clusters_are_counted_by_arm_and_their_totals_have_tails_of_their_own():
    clusters, arms = np.arange(ROWS) // 20, 1 * (np.arange(ROWS) < 80)
    effects = np.resize([0.1, -0.1], 20)
    effects[-1] = 3
    scores = scores_of(effects[clusters], np.where(arms, 5, 1.25), arms, clusters)
    reach = np.sqrt(9 - stats.norm.isf(0.125 / 16) ** 2 * np.mean(effects[4:] ** 2))
    both, found = margins(scores, 1)
    assert both == pytest.approx(documented(found, 3, [0, reach / 4], 19))
    both, found = margins(scores, 1, 0)
    behind = 1 / 16 - (0.1 / np.abs(effects[4:]).mean()) ** 4 / 4
    moves = reach * np.array([behind, 1 / 4 - 1 / 16])
    assert both == pytest.approx(documented(found, welch(4, 16), moves, 19))
    mixed, found = margins(scores, np.arange(ROWS) % 2)
    assert mixed[0] == pytest.approx(documented(found, 3, [0, 0], 19)[0])


@pytest.mark.parametrize("weighted", [False, True])
def test_under_poor_overlap_the_error_is_at_least_what_all_rows_lead_one_to_expect(weighted):
    weights = (
        np.resize([0.5, 0.5, 0.5, 0.5, 1.5, 1.5, 1.5, 1.5], ROWS) if weighted else np.ones(ROWS)
    )
    y = np.where(ARMS, 2, 1) * np.where(np.arange(ROWS) // 8 % 2, 1.0, -1.0)
    inverse = np.column_stack([np.full(ROWS, 2.0), np.linspace(2, 200, ROWS)])
    scores, variances = scores_of(y, weights=weights, exposure=inverse), inverse * [1, 4]
    picks, effective = np.arange(ROWS) // 200, 0.8 if weighted else 1
    for against, each, degrees in (
        (None, variances[np.arange(ROWS), picks], 100 * effective - 1),
        (0, picks * variances.sum(axis=1), welch(100 * effective, 300 * effective)),
    ):
        (both, found), error = margins(scores, picks, against), np.sqrt(weights**2 @ each) / ROWS
        assert both == pytest.approx(
            documented(found, degrees, [0, 0], ROWS * effective - 1, error)
        )


def test_overlap_is_poor_once_uneven_chances_cost_a_tenth_more_variance():
    arms, ones = np.arange(4) % 2, np.ones(4)

    def found(spread, unassignable=0, seen=Completed(ones, ones, ones, 0 * ones)):  # noqa: B008
        chances = 0.5 + spread * np.array([[1, -1], [1, -1], [-1, 1], [-1, 1]])
        return exposure(chances, np.zeros((4, 2)) + unassignable, arms, seen), chances

    assert found(0.150)[0] is None  # 1/(1 − 4·spread²) is 1.1 at 0.1508
    uneven, chances = found(0.151)
    assert uneven == pytest.approx(1 / chances)
    assert found(0, [[0, 1], [0, 1], [0, 1], [0, 0]])[0][:, 1] == pytest.approx([5, 5, 5, 2])
    seldom = found(0, seen=Completed(ones, ones, np.array([1, 1, 1, 5.0]), 0 * ones))[0]
    assert seldom[3] == pytest.approx([2, 2 + (5 - 1) / 0.5**2])


def test_the_scarcest_rows_among_whom_three_are_expected_share_one_error():
    chance, ones = np.append(np.linspace(0.0001, 0.04, 400), np.full(1600, 0.6)), np.ones(2000)
    seen, arms = Completed(ones, ones, ones, 0 * ones), np.arange(2000) % 2

    def added(chance):
        chances = np.column_stack([1 - chance, chance])
        return (exposure(chances, 0 * chances, arms, seen) - 1 / chances)[:, 1]

    assert added(chance) == pytest.approx(244 * (np.arange(2000) < 244))  # 244·245/2 is 29,890
    for lowest, count in ((0.049, 10), (0.051, 0)):  # only under a tenth of the usual 0.5
        rest = np.resize([0.3, 0.7], 1990)
        assert added(np.append(np.full(10, lowest), rest)).max() == pytest.approx(count)


def test_each_column_adjusted_for_adds_to_the_variance_if_probabilities_are_estimated():
    x, y = np.random.default_rng(0).integers(2, size=(ROWS, 20)), np.resize([1.0, 2, 4], (ROWS, 1))
    assert crossfit.cross_fit(x, ARMS, y).scores.residuals[0].crowding.tolist() == [20 / 300, 0.2]
    assert (
        crossfit.cross_fit(x, ARMS, y, probabilities=CHANCES).scores.residuals[0].crowding is None
    )
    scores = scores_of(np.resize([1.0, 1, 1, -1, -1], ROWS), crowding=np.array([0.1, 0.3]))
    for against, degrees, share in ((None, 299, 0.1), (1, welch(100, 300), 0.3)):
        both, found = margins(scores, 0, against)
        error = found.errors.item() * (1 + share) ** 0.5
        assert both == pytest.approx(documented(found, degrees, [0, 0], error=error))


@pytest.mark.parametrize("name", ["poor_overlap", "log_normal_clusters", "weighted_clusters"])
@pytest.mark.parametrize("against", [None, 1])
def test_a_class_gives_each_rule_the_limits_that_it_has_alone(name, against):
    trial = load_scenario(name).draw(600, np.random.default_rng(0))
    frame, scores = pd.DataFrame({"x": trial.covariates[:, 0]}), trial.fit().scores
    rules = policy_class("tree", frame, 2, 3)
    catalogue = ListedCatalogue(rules, rules.grid.encode(frame), scores, compiled=False)
    found = catalogue.estimate(1, against)
    for row in range(len(catalogue)):
        alone = OnePolicy(scores, catalogue.picks(row)).estimate(1, against).limits(2.5)
        assert found[[row]].limits(2.5).to_list() == pytest.approx(alone.to_list(), abs=1e-7)
