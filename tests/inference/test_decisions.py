"""Every constant and union of docs/methods/deciding.md, against a dense version of its formula."""

import numpy as np
import pytest
from scipy import optimize, stats

from optpolicy.inference.decisions import caps, hybrid, regret
from optpolicy.inference.decisions.assessments import Assessor
from optpolicy.inference.decisions.caps import Cap
from optpolicy.inference.decisions.compliance import Compliance
from optpolicy.inference.decisions.frontier import frontier
from optpolicy.inference.decisions.ladder import Ladder
from optpolicy.inference.decisions.recommend import decide
from optpolicy.inference.evidence import evidence as evidence_module
from optpolicy.inference.evidence.estimates import Estimates
from optpolicy.inference.evidence.student import Student

ALPHA = 0.1
seeds = pytest.mark.parametrize("seed", range(3))


def band(d, outcome, against=None):
    """Return a quantity's scores by policy, its errors for limits, and its standardised draws."""
    rewards = d.evidence.scores.values[:, :, outcome]
    if against is None:
        return d.chosen[outcome], d.pooled(rewards), d.standardised[outcome]
    errors = d.pooled(rewards - rewards[:, [against]]).clip(d.safeguards(outcome)[0])
    copies = (d.copies[outcome] - d.copies[outcome, against]) / errors[:, None]
    return d.chosen[outcome] - d.chosen[outcome, against], errors, copies


def regrets(d):
    s, skew, degrees = d.paired(ALPHA / 2)
    np.fill_diagonal(s, 0)
    z = d.z(ALPHA / 2 / d.count, degrees)
    behind = d.quantile(d.copies[0].max(axis=0) - d.copies[0], ALPHA / 2)
    behind *= skew * z / stats.norm.isf(ALPHA / 2 / d.count)
    bounds = d.means[0] - d.means[0][:, None] + np.minimum(behind, skew * z * s)
    return bounds[:, d.means[0] + behind >= d.means[0].max()].max(axis=1).clip(0)


@seeds
@pytest.mark.parametrize(("arms", "against"), [(2, None), (3, None), (3, 1)])
def test_the_hybrid_interval_inverts_its_truncated_normal(dense, seed, arms, against):
    d, beta = dense(seed, arms=arms, effect=0.3), ALPHA / 10
    chosen, floored, copies = band(d, 1, against)
    own, primary = chosen[d.best], d.evidence.scores.values[:, :, 0]
    error = stats.sem(own)
    t = d.sup(copies, beta / 2) * (1 if against is None else floored[d.best] / error)
    covariances = np.cov(d.chosen[0], own)[-1, :-1] / d.n
    k = (covariances[d.best] - covariances) / error
    pairs = [(primary[:, a] - primary[:, b]).var() for a in range(arms) for b in range(a)]
    g = np.maximum(d.means[0, d.best] - d.means[0], np.mean(pairs) ** 0.5 / (2 * d.n))
    a, b = max(-g[k > 0] / k[k > 0], default=-np.inf), min(-g[k < 0] / k[k < 0], default=np.inf)

    def solve(chance):
        def excess(m):
            return stats.truncnorm.cdf(-m, max(a - m, -t), min(b - m, t)) - chance

        return optimize.brentq(excess, 1e-9 - t, t - 1e-9)

    gamma, z = (ALPHA - beta) / (1 - beta), stats.norm.isf(ALPHA / 2)
    low, high = max(-solve(1 - gamma / 2), z), max(solve(gamma / 2), z)
    ends = d.lower(own, low * d.z(ALPHA / 2) / z), d.upper(own, high * d.z(ALPHA / 2) / z)
    found = hybrid.hybrid(d.evidence, 1, against, ALPHA).interval
    assert found.to_list() == pytest.approx(ends, rel=1e-4)


def test_without_a_rival_the_truncation_to_the_band_alone_has_a_closed_form():
    t, gamma = 3.0, 0.05
    end = stats.norm.ppf(stats.norm.cdf(-t) + gamma / 2 * (1 - 2 * stats.norm.cdf(-t)))
    assert hybrid.truncated_limits(-np.inf, np.inf, t, gamma) == pytest.approx((end, -end))
    assert hybrid.truncated_limits(-1e-9, 1e-9, 60, gamma) == pytest.approx((-60, 60))


@seeds
@pytest.mark.parametrize(("policies", "effect"), [("stump", 2), ("tree", 0), ("tree", 2)])
def test_the_regret_bound_is_its_formula_for_every_rule(dense, seed, policies, effect, monkeypatch):
    monkeypatch.setattr(regret, "_QUANTILES_AT_ONCE", 2)
    d = dense(seed, policies, effect=effect, cuts=4)
    bound = Assessor(d.evidence, ALPHA).regret
    assert [bound.of(row) for row in range(d.count)] == pytest.approx(regrets(d), abs=1e-5)


@seeds
def test_a_tolerance_takes_the_least_harm_among_all_rules_within_it(dense, seed):
    d = dense(seed, "tree", effect=2, cuts=4)
    bounds, assessor = regrets(d), Assessor(d.evidence, ALPHA)
    for tolerance in np.quantile(bounds, [0.05, 0.3, 0.7]) + 1e-4:
        found = decide(assessor, tolerance=tolerance).recommended
        assert found.policy == np.where(bounds <= tolerance, d.means[1], np.inf).argmin()
    refused = decide(assessor, tolerance=bounds.min() * 0.99)
    assert (refused.verdict, refused.recommended) == ("tolerance_unmet", None)
    assert decide(assessor, tolerance=refused.least_tolerance * 1.001).recommended


@seeds
def test_two_caps_share_alpha_and_the_best_certified_rule_gets_the_bands(dense, seed):
    d = dense(seed, arms=3, outcomes=3)
    (harm, errors, copies), (other, others_errors, others_copies) = band(d, 1), band(d, 2)
    upper = d.upper(harm, d.sup(copies, ALPHA / 2), errors)
    lower = d.lower(other, d.sup(others_copies, ALPHA / 2), others_errors)
    asked = [Cap(1, np.quantile(upper, 0.6) + 1e-4), Cap(2, 1e-4 - np.quantile(lower, 0.2), -1)]
    safe = (upper <= asked[0].limit) & (-lower <= asked[1].limit)
    best, found = (
        np.where(safe, d.means[0], -np.inf).argmax(),
        decide(Assessor(d.evidence, ALPHA), asked),
    )
    advised, certified = found.recommended.policy, found.best_certified
    assert certified.policy == best and safe[advised]
    assert found.bounds == pytest.approx((upper[advised], -lower[advised]), rel=1e-4)
    for outcome, against in np.ndindex(3, 4):
        arm = None if against == 3 else against
        estimates = certified.outcomes if arm is None else certified.against[arm]
        chosen, errors, copies = band(d, outcome, arm)
        t, errors = d.sup(copies, ALPHA / 2), errors * (best != arm)
        ends = d.lower(chosen, t, errors)[best], d.upper(chosen, t, errors)[best]
        assert estimates[outcome].interval.to_list() == pytest.approx(ends, abs=1e-5)


def test_a_large_class_pays_bonferronis_union_for_subsidiary_differences(dense, monkeypatch):
    monkeypatch.setattr(evidence_module, "MOST_DIFFERENCES", 0)
    d = dense(0)
    assert d.evidence.critical(0.01, 1, 0) == pytest.approx(d.z(0.01 / d.count))
    assert d.evidence.critical(0.01, 0, 0) == pytest.approx(d.sup(band(d, 0, 0)[2], 0.01))


@pytest.mark.parametrize("policies", ["stump", "threshold"])
def test_the_tightest_cap_that_is_named_can_be_certified_and_little_less(dense, policies):
    assessor = Assessor(dense(0, policies).evidence, ALPHA)
    refused = decide(assessor, [Cap(1, -5)])
    assert (refused.verdict, refused.recommended) == ("caps_unmet", None)
    assert decide(assessor, [Cap(1, refused.bounds[0])]).recommended
    assert not decide(assessor, [Cap(1, refused.bounds[0] - 1e-6)]).recommended


def test_only_nested_rules_form_a_chain(dense):
    d = dense(0, "threshold")
    treated = d.picks[d.evidence.catalogue.chain()].sum(axis=1)
    assert treated.tolist() == list(range(0, 301, 30))
    assert dense(0).evidence.catalogue.chain() is None


def test_a_chain_is_tested_from_both_ends_and_a_hopeless_end_yields_its_level():
    half, whole, beta = stats.norm.isf([0.48 * ALPHA, 0.96 * ALPHA, 0.02 * ALPHA])

    def along(*means):
        estimates = Estimates(np.array(means), np.ones(len(means)), np.zeros(len(means)))
        return caps._along(estimates, 0.0, ALPHA, Student(1e12, 1))

    edge = beta + half - whole
    assert along(-9, -1, -5, edge - 1e-6)[:3] == pytest.approx(np.array([-9, -1, -1]) + half)
    assert along(-9, -1, -5, edge + 1e-6)[:3] == pytest.approx(np.array([-9, -1, -1]) + whole)
    assert along(edge + 1e-6, -5, -1, -9)[1:] == pytest.approx(np.array([-1, -1, -9]) + whole)
    assert along(-3, 1, -4) == pytest.approx(np.array([-3, 1, -4]) + half)


def test_arms_outside_a_chain_share_a_tenth_of_the_level(dense, monkeypatch):
    d = dense(0, arms=3)
    order = np.arange(2, d.count)
    monkeypatch.setattr(d.evidence.catalogue, "chain", lambda: order)
    found, (chosen, errors, _) = caps.certified_bounds(d.evidence, Cap(1, 99), ALPHA), band(d, 1)
    assert found[:2] == pytest.approx(d.upper(chosen, d.z(0.1 * ALPHA / 2), errors)[:2])
    assert found[2] == pytest.approx(d.upper(chosen, d.z(0.48 * 0.9 * ALPHA), errors)[2])


@seeds
@pytest.mark.parametrize("sign", [1, -1])
def test_the_frontier_has_one_multiplier_for_both_outcomes_and_both_sides(dense, seed, sign):
    d = dense(seed, arms=3)
    t = d.z(stats.norm.sf(d.quantile(d.standardised.max(axis=(0, 1)), ALPHA / 2)))
    (values, errors, _), (harms, harm_errors, _) = band(d, 0), band(d, 1)
    found = frontier(d.evidence, 1, ALPHA, sign)
    for limits, own, other in ((found.low, d.lower, d.upper), (found.high, d.upper, d.lower)):
        allowed = other(sign * harms, t, harm_errors) <= found.caps[:, None] + 1e-5
        expected = np.where(allowed, own(values, t, errors), -np.inf).max(axis=1)
        assert limits == pytest.approx(expected, abs=1e-5)


def test_a_chosen_arm_pays_for_the_choice_and_a_given_rule_for_nothing(dense):
    d = dense(0, arms=4, outcomes=3)
    assessor, picks = Assessor(d.evidence, ALPHA, simultaneous=True), np.arange(d.n) % 4
    given = d.evidence.scores.values[np.arange(d.n), picks].T
    cases = (
        (assessor.arm(1), d.chosen[:, 1], 1, 1),
        (assessor.arm(1, True), d.chosen[:, 1], 4, 3),
        (assessor.given(picks), given, 1, 1),
    )
    for found, chosen, levels, differences in cases:
        for outcome, alpha in ((0, ALPHA), (2, ALPHA / 2)):
            for estimate, values, union in (
                (found.outcomes[outcome], chosen[outcome], levels),
                (found.against[0][outcome], chosen[outcome] - d.chosen[outcome, 0], differences),
            ):
                z = d.z(alpha / 2 / union)
                assert estimate.interval.to_list() == pytest.approx(
                    [d.lower(values, z), d.upper(values, z)]
                )
        gains = d.upper(d.chosen[0] - chosen[0], d.z(ALPHA / (4 if levels == 4 else 2)))
        assert found.regret == pytest.approx(gains.max())


@pytest.mark.parametrize("policies", ["stump", "tree"])
def test_numpy_and_the_compiled_loops_decide_alike(dense, policies):
    first, second = (
        decide(
            Assessor(dense(1, policies, cuts=4, repeated=repeated).evidence, ALPHA), tolerance=0.4
        )
        for repeated in (False, True)
    )
    for one, other in ((first.fitted, second.fitted), (first.recommended, second.recommended)):
        assert (one.policy, one.regret) == pytest.approx((other.policy, other.regret), rel=1e-4)
        ends = [[e.interval.to_list() for e in (*a.outcomes, *a.against[0])] for a in (one, other)]
        np.testing.assert_allclose(*ends, atol=1e-5)


def ladder_by_hand(d, means, safe, rivals, usual=None):
    """The manual's table, with the primary means moved and every margin held."""
    arms, shift = range(d.evidence.scores.arms), means - d.means[0]
    allowed, z = [a for a in arms if rivals[a]], d.z(ALPHA / 2 / (len(arms) - 1))
    if not allowed or not safe.any():
        return np.where(safe, means, -np.inf).argmax() if safe.any() else None
    unbeaten, beats = [], {}
    for a in allowed:
        gains, errors, copies = band(d, 0, a)
        if not (d.lower(gains[allowed], z) + shift[allowed] - shift[a] > 0).any():
            unbeaten.append(a)
        beats[a] = safe & (d.lower(gains, d.sup(copies, ALPHA / 2), errors) + shift - shift[a] > 0)
    if (winners := np.all([beats[a] for a in unbeaten], axis=0)).any():
        return np.where(winners, means, -np.inf).argmax()
    if len(unbeaten) == 1:
        return unbeaten[0] if safe[unbeaten[0]] else None
    return usual if usual in unbeaten and safe[usual] and not beats[usual].any() else None


@pytest.mark.parametrize("effect", [0, 1])
def test_the_ladder_is_its_table_whatever_the_means_and_the_caps(dense, effect):
    d, rng = dense(0, arms=3, effect=effect, cuts=4), np.random.default_rng(0)
    ladder, verdicts = Ladder.of(d.evidence, ALPHA, 0), set()
    for trial in range(60):
        shift = rng.normal(0, 0.1, (3, 2))[d.picks, np.arange(d.n) * 2 // d.n].mean(axis=1) * 2
        safe = rng.random(d.count) < (1 if trial % 2 else 0.5)
        rivals = safe[:3] | (rng.random(3) < 0.3)
        rung = ladder.climb(safe, rivals, shift)
        assert rung.policy == ladder_by_hand(d, d.means[0] + shift, safe, rivals, 0)
        verdicts.add(rung.verdict)
    assert len(verdicts) >= 4


@pytest.mark.parametrize(("seed", "effect", "limit"), [(3, 1, 99), (1, 0, 99), (2, 1, 0.6)])
def test_the_recommendations_interval_conditions_on_the_stretch_that_keeps_it(
    dense, seed, effect, limit
):
    d, beta = dense(seed, effect=effect, cuts=4), ALPHA / 10
    found = decide(Assessor(d.evidence, ALPHA), [Cap(1, limit)], usual=0).recommended
    harms, floored, copies = band(d, 1)
    own, t = harms[found.policy], d.sup(copies, beta / 2)
    bounds = d.upper(harms, d.sup(copies, ALPHA), floored)
    slopes = [np.cov(each, own)[-1, :-1] / d.n / stats.sem(own) for each in d.chosen]

    def change(x):
        safe = bounds + x * slopes[1] <= limit  # the second arm is plainly the more harmful
        moved = ladder_by_hand(d, d.means[0] + x * slopes[0], safe, [True, safe[1]], 0)
        return 1 if moved == found.policy else -1

    room = [
        end if change(end) > 0 else optimize.bisect(change, 0, end, xtol=1e-3)
        for end in (-2 * t, 2 * t)
    ]
    low, high = hybrid.truncated_limits(*room, t, (ALPHA - beta) / (1 - beta))
    z = stats.norm.isf(ALPHA / 2)
    below, above = (max(end, z) * d.z(ALPHA / 2) / z for end in (-low, high))
    assert found.outcomes[1].interval.to_list() == pytest.approx(
        [d.lower(own, below), d.upper(own, above)], abs=0.02 * stats.sem(own)
    )
    assert min(np.abs(room)) < t  # so the condition matters


@pytest.mark.parametrize("sign", [1, -1])
def test_a_cap_rules_out_an_arm_that_is_shown_to_break_it_or_to_be_worse_than_another(dense, sign):
    d, z = dense(0), dense(0).z(ALPHA / 2)
    arms, (better, worse) = [Assessor(d.evidence, ALPHA).arm(arm) for arm in (0, 1)], (0, 1)[::sign]
    least = d.lower(sign * d.chosen[1, :2], z)

    def rivals(limit, shift=0.0):
        moved = {1: sign * shift * (np.arange(d.count) == worse)}
        return Compliance(d.evidence, [Cap(1, limit, sign)], ALPHA, arms).standing(moved)[1]

    assert rivals(least[better] + 1e-6)[better] and not rivals(least[better] - 1e-6)[better]
    lead = d.lower(sign * (d.chosen[1, worse] - d.chosen[1, better]), z)
    assert rivals(least[worse] - lead + 0.01, -lead - 1e-6)[worse]
    assert not rivals(least[worse] - lead + 0.01, -lead + 1e-6)[worse]
