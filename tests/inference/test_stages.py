"""Judging in stages, against the formulas of docs/methods/learning.md and by simulation."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from optpolicy.inference.decisions.assessments import Assessor
from optpolicy.inference.decisions.recommend import decide
from optpolicy.inference.decisions.regret import Regret
from optpolicy.inference.evidence.policies import OnePolicy
from optpolicy.inference.scores.base import Scores
from optpolicy.inference.scores.crossfit import cross_fit
from optpolicy.inference.staged.catalogue import StagedCatalogue, StagedRule
from optpolicy.inference.staged.evidence import staged_evidence
from optpolicy.inference.staged.stages import draw_stages, staged_weights, stepping_stones
from optpolicy.rules.tree import Leaf


def test_the_weights_are_the_documented_sum_of_changes():
    rng = np.random.default_rng(0)
    stage, picks, weights = np.arange(20) % 5, rng.integers(3, size=20), rng.random(20)
    rules = [np.full((20, 3), 1 / 3), *rng.dirichlet(np.ones(3), (3, 20)), np.eye(3)[picks]]
    expected = rules[0].copy()
    for row in range(20):
        for t in range(1, stage[row] + 1):
            unseen = weights[stage >= t].sum() / weights.sum()
            expected[row] += (rules[t][row] - rules[t - 1][row]) / unseen
    assert staged_weights(stage, weights, rules[1:4], picks) == pytest.approx(expected)


def test_a_stepping_stone_is_as_soft_as_its_last_change():
    first, second = np.random.default_rng(0).normal(size=(2, 50))
    tables = [np.column_stack([0 * own, own]) for own in (0 * first, first, second, second)]
    nothing, one, two, same = (stone[:, 1] for stone in stepping_stones(tables))
    for stone, now, change in ((one, first, first), (two, second, second - first)):
        expected = stats.norm.cdf(
            now / (0.7 * np.sqrt(np.mean((change**2).clip(max=np.quantile(change**2, 0.99)))))
        )
        assert stone == pytest.approx(expected, abs=0.01)
    assert (nothing == 0.5).all()
    assert (same == two).all()


def test_fifths_keep_clusters_whole_and_ignore_the_order_of_rows():
    x, clusters = np.random.default_rng(0).random(200), np.arange(200) // 4

    def stages(rows):
        own = clusters[rows]
        return draw_stages([x[rows]], [], own % 2, own, np.random.default_rng(1))[1]

    stage = stages(np.arange(200))
    assert np.bincount(stage).tolist() == [40] * 5
    assert not np.ptp(stage.reshape(-1, 4), axis=1).any()
    assert (stages(np.arange(200)[::-1])[::-1] == stage).all()


def test_the_estimate_is_unbiased_for_the_rule_of_a_learner_that_chases_noise():
    """With no effect every rule is worth 0. On its own rows this one seems worth 2.4 errors."""
    rng, stage, ratios = np.random.default_rng(0), np.arange(500) % 5, []
    for _ in range(1000):
        cell, gain = rng.integers(25, size=500), rng.normal(size=500)
        totals = [np.bincount(cell, gain * (stage < t))[cell] for t in range(1, 5)]
        stones = stepping_stones([np.column_stack([0 * own, own]) for own in totals[:3]])
        values = staged_weights(stage, np.ones(500), stones, 1 * (totals[3] > 0))[:, 1] * gain
        ratios.append(values.mean() / stats.sem(values))
    assert abs(np.mean(ratios)) < 0.1  # three Monte Carlo errors
    assert np.mean(np.abs(ratios) < 1.05 * 1.96) == pytest.approx(0.96, abs=0.02)


@pytest.fixture(scope="module", params=["rows", "clusters and weights"])
def scores(request):
    rng = np.random.default_rng(0)
    x, arms = rng.normal(size=(600, 1)), rng.integers(3, size=600)
    y = x * (arms[:, None] - 1) + rng.normal(size=(600, 2))
    chances = rng.dirichlet(np.full(3, 2), 600)  # so uneven that their allowance is used
    design = {"clusters": np.arange(600) // 5, "weights": 0.5 + rng.random(600)}
    design = {} if request.param == "rows" else design
    return cross_fit(x, arms, y, probabilities=(chances + 0.1) / 1.3, rough=True, **design).scores


def learned(scores, weights):
    return StagedCatalogue(
        scores,
        np.zeros(scores.rows, int),
        [StagedRule(weights.argmax(axis=1), weights, lambda: Leaf(0))],
    )


@pytest.mark.parametrize("against", [None, 1])
def test_a_rule_that_never_moved_has_a_fixed_rules_error_times_the_inflation(scores, against):
    picks = np.arange(600) % 3
    catalogue, fixed = learned(scores, np.eye(3)[picks]), OnePolicy(scores, picks)
    own, plain = catalogue.estimate(1, against)[[3]], fixed.estimate(1, against)
    assert (own.means, own.errors) == (pytest.approx(plain.means), pytest.approx(plain.errors))
    least = np.maximum(plain.errors, plain.allowances.least_errors)
    assert own.allowances.least_errors == pytest.approx(1.05 * least)
    degrees = [each.allowances.degrees[each.allowances.weakest] for each in (own, plain)]
    assert degrees[0] == pytest.approx(degrees[1] / 2)
    assert catalogue.pooled_errors(1, against)[3] == pytest.approx(fixed.pooled_errors(1, against))
    arm, alone = catalogue.estimate(1, against)[[2]], OnePolicy(scores, 2).estimate(1, against)
    assert arm.upper(2) == pytest.approx(alone.upper(2))


def test_the_draws_have_the_covariance_of_the_weighted_scores(scores):
    rng = np.random.default_rng(0)
    weights = 3 * rng.dirichlet(np.ones(3), 600) - 2 / 3
    evidence = staged_evidence(learned(scores, weights), rng, 20_000)
    sums = [scores.deviations((weights * scores.rewards(k)).sum(axis=1)) / 600 for k in (0, 1)]
    drawn = [evidence.draws(k).unit * evidence.draws(k).rows(3) for k in (0, 1)]
    expected = np.inner(sums, sums) * evidence.student.inflation**2
    assert np.cov(drawn) == pytest.approx(expected, abs=0.04 * expected.max())  # 4 errors
    assert evidence.estimates[1].errors[3] ** 2 == pytest.approx(expected[1, 1])
    assert evidence.catalogue.one(3).estimate(1).upper(2) == evidence.estimates[1].upper(2)[3]


def test_the_variance_is_the_sum_of_the_fifths_own():
    rng, stage = np.random.default_rng(0), np.arange(400) % 5
    values, weights = (
        rng.normal([[0], [3]], size=(400, 2, 1)),
        np.column_stack([1 - stage / 4, stage / 4]),
    )
    rule = StagedRule(np.ones(400, int), weights, lambda: Leaf(1))
    terms = (weights * values[:, :, 0]).sum(axis=1).reshape(-1, 5)
    errors = StagedCatalogue(Scores(values), stage, [rule]).estimate(0).errors
    assert errors[2] == pytest.approx(np.sqrt(80 * terms.var(axis=0, ddof=1).sum()) / 400)


def test_one_learned_rule_has_a_pointwise_interval_and_several_have_a_band():
    rng = np.random.default_rng(0)
    scores = Scores(rng.normal(size=(400, 2, 1)))
    rule = StagedRule(picks := np.arange(400) % 2, np.eye(2)[picks], lambda: Leaf(0))
    others = [replace(rule, weights=np.eye(2)[rng.integers(2, size=400)]) for _ in range(9)]

    def multiplier(rules):
        evidence = staged_evidence(
            StagedCatalogue(scores, np.zeros(scores.rows, int), rules), rng, 2000
        )
        found = Assessor(evidence, 0.05).searched(2).against[0][0]
        return (found.interval.high - found.interval.low) / (2 * found.error)

    assert multiplier([rule]) == pytest.approx(stats.t.ppf(0.975, 399), abs=0.06)  # and the skew
    assert 2.6 < multiplier([rule, *others]) < 3


def test_regret_is_also_against_the_yardstick():
    values = np.random.default_rng(0).normal(size=(400, 2, 1))
    values[:, 1, 0] += np.where(good := np.arange(400) < 200, 1, -1)
    scores, poor = Scores(values), np.eye(2)[np.arange(400) % 2]
    evidence = staged_evidence(
        StagedCatalogue(
            scores,
            np.zeros(scores.rows, int),
            [StagedRule(poor.argmax(axis=1), poor, lambda: Leaf(0))],
        ),
        np.random.default_rng(0),
        500,
    )
    found = decide(Assessor(evidence, 0.05, yardstick=OnePolicy(scores, good * 1))).fitted
    gains = values[range(400), good * 1, 0] - (values[:, :, 0] * poor).sum(axis=1)
    expected = gains.mean() + stats.t.ppf(0.975, 399) * stats.sem(gains)
    assert (found.policy, found.regret) == (2, pytest.approx(expected, abs=0.005))


def test_beside_a_yardstick_regret_halves_alpha_and_pays_for_the_choice_of_a_rule():
    rng, good = np.random.default_rng(0), np.arange(400) < 200
    values = rng.normal(size=(400, 2, 1))
    values[:, 1, 0] += np.where(good, 1, -1)
    scores, chosen = Scores(values), rng.integers(2, size=(3, 400))
    rules = [StagedRule(own, np.eye(2)[own], lambda: Leaf(0)) for own in chosen]
    evidence = staged_evidence(StagedCatalogue(scores, np.zeros(400, int), rules), rng, 2000)
    assessor = Assessor(evidence, 0.05, yardstick=OnePolicy(scores, good * 1))
    assert assessor.regret.of(2) == Regret(evidence, 0.025).of(2) > Regret(evidence, 0.05).of(2)
    gains = values[range(400), good * 1, 0] - values[range(400), chosen[0], 0]
    z = stats.t.ppf(1 - 0.05 / (2 * 5), 399)  # two arms and three rules
    z += max(stats.skew(gains), 0) / 400**0.5 * (2 * z**2 + 1) / 6
    assert assessor.searched(2).regret == pytest.approx(gains.mean() + z * stats.sem(gains))
