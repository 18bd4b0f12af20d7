import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from optpolicy.common.errors import InputError
from optpolicy.inference.analysis import intervals
from optpolicy.inference.intervals import contrast
from optpolicy.inference.listed.evidence import listed_evidence
from optpolicy.inference.results import METHODS
from optpolicy.inference.scores.base import Scores
from optpolicy.policies.finite import FiniteTable
from optpolicy.policies.registry import policy_class
from optpolicy.rules.tree import Leaf

X = pd.DataFrame({"x": np.linspace(-1, 1, 400)})
STUMPS = policy_class("stump", X, 2, 9)
CONTEXTS = STUMPS.grid.encode(X)


def trial(rng, effect=0.5, outcomes=2):
    """Arm 1 adds effect·x to the primary outcome, and 1 to the others."""
    values = rng.normal(size=(len(X), 2, outcomes))
    values[:, 1, 0] += effect * X.x
    values[:, 1, 1:] += 1
    return values


def run(values, clusters=None, contexts=CONTEXTS, rules=STUMPS, seed=0, **options):
    making = {key: options.pop(key) for key in ("draws", "progress") if key in options}
    scores, rng = Scores(values, clusters), np.random.default_rng(seed)
    return intervals(
        listed_evidence(scores, contexts, rules, rng=rng, repeated=True, **making), **options
    )


def ends(analysis):
    primary = analysis.primary
    found = [primary.interval, primary.fitted, *primary.gains]
    found += analysis.subsidiary[0].intervals.values()
    return np.array([interval.to_list() for interval in found])


def at_least(chance, outcomes):
    """Whether so many successes are believable at this chance."""
    return stats.binom.cdf(sum(outcomes), len(outcomes), chance) > 0.002


@settings(max_examples=10)
@given(st.integers(0, 10**6), st.floats(0, 3), st.booleans(), st.sampled_from([1e-9, 1, 1e9]))
def test_row_order_and_units_change_nothing(seed, effect, clustered, scale):
    rng = np.random.default_rng(seed)
    values, order = trial(rng, effect), rng.permutation(len(X))
    clusters = rng.integers(40, size=len(X)) if clustered else None
    first = run(values, clusters)
    second = run(scale * values[order], clusters[order] if clustered else None, CONTEXTS[order])
    np.testing.assert_allclose(ends(second) / scale, ends(first), atol=1e-5)
    assert (np.diff(ends(first)) >= 0).all()
    intervals = first.subsidiary[0].intervals
    assert intervals["joint"].width <= intervals["two_stage"].width
    assert all(each.covers(*intervals["one_step"].to_list()) for each in intervals.values())


def test_swapping_the_arms_changes_only_the_monte_carlo_error():
    values = trial(np.random.default_rng(0), 3)
    first, second = (run(each, draws=20_000) for each in (values, values[:, ::-1]))
    assert (first.policy.predict(CONTEXTS) != second.policy.predict(CONTEXTS)).all()
    np.testing.assert_allclose(ends(first), ends(second)[[0, 1, 3, 2, 4, 5, 6, 7]], atol=0.01)


def test_a_clear_optimum_gives_the_closed_forms():
    values = trial(np.random.default_rng(0), 0)
    values[:, 1, 0] += 20 * np.sign(X.x)
    analysis = run(values)
    result, chosen = analysis.subsidiary[0], np.where(X.x > 0, *values[:, ::-1, 1].T)
    assert analysis.policy.describe(["none", "drug"]) == "if x > 0 then drug, otherwise none"
    assert analysis.plausible_count == 1
    assert result.one_step_trusted
    assert result.least == result.most
    for method, chance, slack in (("one_step", 0.95, 1e-9), ("contrast", 0.965, 1e-3)):
        expected = stats.ttest_1samp(chosen, 0).confidence_interval(chance)
        assert result.intervals[method].to_list() == pytest.approx(list(expected), abs=slack)
    assert all(gain.covers(10) for gain in analysis.primary.gains)


@pytest.mark.parametrize("studentised", [True, False])
def test_the_test_has_its_level_when_all_policies_tie(studentised, monkeypatch):
    """All ties is the least favourable case, so the level must be met and nearly attained."""
    monkeypatch.setattr(contrast, "MOST_STUDENTISED", 100 * studentised)
    rng = np.random.default_rng(0)
    runs = [run(trial(rng, 0, 1), seed=i, alpha=2 / 3, draws=200) for i in range(300)]
    kept = [each.bands.plausible[7] for each in runs]
    assert at_least(0.9, kept)
    assert at_least(0.07, np.logical_not(kept))


def test_under_ties_all_but_one_step_cover_the_whole_range():
    rng = np.random.default_rng(0)
    runs = [run(trial(rng, 0), seed=i, draws=400) for i in range(150)]
    for method in METHODS:
        covered = [each.subsidiary[0].intervals[method].covers(0, 1) for each in runs]
        assert at_least(0.95, covered) == (method != "one_step")
    assert at_least(0.95, [each.primary.interval.covers(0) for each in runs])
    assert at_least(0.95, [each.primary.gains[1].covers(0) for each in runs])
    assert not any(each.subsidiary[0].one_step_trusted for each in runs)


def test_six_clusters_are_not_mistaken_for_many():
    rng, clusters = np.random.default_rng(0), np.arange(len(X)) % 6
    covered = []
    for seed in range(150):
        values = 0.01 * trial(rng, 0) + rng.normal(size=(6, 2, 2))[clusters] + [[0, 0], [50, 0]]
        result = run(values, clusters, seed=seed, draws=200).subsidiary[0]
        covered.append([result.intervals[method].covers(0.01) for method in METHODS])
    assert all(at_least(0.95, column) for column in np.transpose(covered))


def test_a_rare_harm_gets_about_the_exact_poisson_limit():
    values = np.zeros((len(X), 2, 2))
    values[:, 1, 0], values[:6, 1, 1] = 1, 1
    result = run(values).subsidiary[0]
    high = result.intervals["contrast"].high * len(X)
    assert not result.one_step_trusted
    assert high == pytest.approx(stats.gamma.ppf(0.975, 7), rel=0.03)


def test_a_small_arm_with_few_events_proves_no_gain_where_there_is_none():
    """Some region always has no event in the small arm, and then shows almost no variance."""
    rng, rows = np.random.default_rng(0), np.arange(2000)
    frame = pd.DataFrame(rng.integers(10, size=(len(rows), 3)))
    rules, runs = policy_class("stump", frame, 2), []
    contexts = rules.grid.encode(frame)
    for seed in range(200):
        arms, values = (rng.random(len(rows)) < 0.1).astype(int), np.full((len(rows), 2, 1), 0.9)
        values[rows, arms, 0] += ((rng.random(len(rows)) < 0.9) - 0.9) / np.where(arms, 0.1, 0.9)
        runs.append(run(values, None, contexts, rules, seed, draws=400))
    assert at_least(0.975, [each.primary.gains[0].low == 0 for each in runs])
    assert at_least(0.975, [each.primary.interval.low <= 0.9 for each in runs])
    assert at_least(0.9925, [each.bands.plausible[0] for each in runs])


@pytest.mark.parametrize(("gap", "trusted"), [(0.02, True), (0.8, False)])
def test_one_step_is_trusted_only_if_tied_rules_differ_by_little_of_its_error(gap, trusted):
    noise = np.random.default_rng(0).normal(size=len(X))
    values = np.zeros((len(X), 2, 2))
    values[:, :, 1] = noise[:, None] + [0, gap * stats.sem(noise)]
    assert run(values).subsidiary[0].one_step_trusted == trusted


def test_contrast_is_narrower_than_two_stage_where_neighbours_share_their_noise():
    rules = policy_class("threshold", X, 2, 99)
    values = trial(np.random.default_rng(0), 3)
    values[:, :, 0] += 3 * np.random.default_rng(1).normal(size=(len(X), 1))
    intervals = run(values, None, rules.grid.encode(X), rules).subsidiary[0].intervals
    assert intervals["contrast"].covers(0.5)
    assert intervals["contrast"].width < 0.7 * intervals["two_stage"].width


def test_policies_beyond_the_budget_are_kept(monkeypatch):
    values = trial(np.random.default_rng(0), 1)
    tested = run(values, alpha=0.5).bands.plausible
    monkeypatch.setattr(contrast, "_WORK", 0)
    assert (run(values, alpha=0.5).bands.plausible >= tested).all()


def test_simultaneous_intervals_divide_alpha_among_the_subsidiary_outcomes():
    values = trial(np.random.default_rng(0), outcomes=3)
    together, apart = run(values, simultaneous=True), run(values, alpha=0.025)
    assert [s.intervals for s in together.subsidiary] == [s.intervals for s in apart.subsidiary]
    assert together.primary == run(values).primary


@pytest.mark.parametrize("name", ["stump", "tree"])
@pytest.mark.parametrize("clusters", [None, np.arange(len(X)) % 20])
def test_outcomes_without_variance_give_points(name, clusters):
    values = np.zeros((len(X), 2, 3)) + np.array([[0.1, 0, 0.3], [0.1, 0, 0.7]])
    analysis = run(values, clusters, rules=policy_class(name, X, 2, 9))
    assert analysis.policy == Leaf(0)
    assert analysis.plausible_count == analysis.policies
    assert analysis.primary.interval.to_list() == pytest.approx([0.1, 0.1])
    assert analysis.subsidiary[0].intervals["contrast"].to_list() == [0, 0]
    for method in ("contrast", "joint", "two_stage"):
        assert analysis.subsidiary[1].intervals[method].to_list() == pytest.approx([0.3, 0.7])


def test_the_chosen_methods_the_cloud_and_progress():
    values, calls = trial(np.random.default_rng(0)), []
    analysis = run(values, methods=["contrast"], progress=lambda *call: calls.append(call))
    result, bands = analysis.subsidiary[0], analysis.bands
    assert result.intervals == {"contrast": run(values).subsidiary[0].intervals["contrast"]}
    assert {analysis.policy, result.least.policy, result.most.policy} <= {
        bands.policy(row) for row in bands.cloud(4)
    }
    assert len(bands.cloud()) == analysis.policies
    assert calls[-1][1] == 1
    assert all(0 <= fraction <= 1 for _, fraction in calls)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"alpha": float("nan")}, "alpha"),
        ({"draws": 5}, "at least 100 draws"),
        ({"draws": 10**9}, "too long"),
        ({"methods": ["two-stage"]}, "Did you mean 'two_stage'"),
        ({"clusters": np.zeros(len(X))}, "two clusters"),
        ({"contexts": CONTEXTS[1:]}, "do not match"),
        ({"contexts": CONTEXTS + 1}, "bins"),
        ({"rules": policy_class("tree", X, 2, 150)}, "too many"),
        ({"rules": FiniteTable(np.eye(2, dtype=int))}, "RuleClass"),
    ],
)
def test_bad_input_is_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        run(trial(np.random.default_rng(0)), **options)
