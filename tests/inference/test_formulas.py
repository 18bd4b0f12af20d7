"""Every constant of docs/methods/inference.md, typed again here."""

import numpy as np
import pytest
from scipy import stats

from optpolicy.inference.analysis import intervals
from optpolicy.inference.evidence.paired import PairedTest
from optpolicy.inference.evidence.student import Student
from optpolicy.inference.intervals import contrast
from optpolicy.inference.scores.base import Scores

ALPHA = 0.1
seeds = pytest.mark.parametrize("seed", range(4))


@seeds
def test_two_stage_spends_a_fifth_of_alpha_on_its_first_stage(dense, seed):
    d, beta = dense(seed), ALPHA / 5
    t, u = d.sup(d.standardised[0], beta / 2), d.z((ALPHA - beta) / 2)
    kept = d.means[0] + t * d.errors[0] >= (d.means[0] - t * d.errors[0]).max()
    ends = (d.means[1] - u * d.errors[1])[kept].min(), (d.means[1] + u * d.errors[1])[kept].max()
    found = intervals(d.evidence, ALPHA)
    assert (found.bands.t, found.bands.u) == pytest.approx((t, u), rel=1e-5)
    assert found.subsidiary[0].intervals["two_stage"].to_list() == pytest.approx(ends)


@seeds
def test_contrast_keeps_the_policies_whose_statistic_is_within_its_quantile(dense, seed):
    d, level = dense(seed, cuts=60), 0.3 * ALPHA / 2
    s, skew, degrees = d.paired(level)
    ratios = (d.means[0] - d.means[0][:, None]) / skew / s
    statistics = stats.norm.isf(stats.t.sf(ratios.max(axis=1), degrees))
    copies = ((d.copies[0] - d.copies[0][:, None]) / s[:, :, None]).max(axis=1)
    kept = statistics <= d.quantile(copies, level)
    kept &= ratios[:, d.best] <= d.z(level / d.count, degrees)
    kept |= ratios[:, d.best] <= d.z(level, degrees)
    found, u = intervals(d.evidence, ALPHA), d.z(0.7 * ALPHA / 2)
    assert (found.bands.plausible == kept).all()
    ends = d.lower(d.chosen[1], u)[kept].min(), d.upper(d.chosen[1], u)[kept].max()
    assert found.subsidiary[0].intervals["contrast"].to_list() == pytest.approx(ends)


@seeds
def test_a_large_class_splits_the_level_nine_to_one(dense, seed, monkeypatch):
    monkeypatch.setattr(contrast, "MOST_STUDENTISED", 0)
    d, level = dense(seed, "tree", cuts=4), 0.3 * ALPHA / 2
    s, skew, degrees = d.paired(level)
    gaps, each = (d.means[0].max() - d.means[0]) / skew, 0.9 * level / d.count
    critical = d.quantile(d.copies[0].max(axis=0) - d.copies[0], 0.9 * level)
    kept = gaps <= critical * d.z(each, degrees) / stats.norm.isf(each)
    kept &= gaps / s[d.best] <= d.z(0.1 * level / d.count, degrees)
    assert (contrast.plausible(d.evidence, ALPHA) == kept).all()


@seeds
def test_the_paired_test_has_its_floor_skew_and_degrees(dense, seed):
    d = dense(seed)
    test, (s, skew, degrees) = PairedTest.of(d.evidence, 0.01), d.paired(0.01)
    unit = d.evidence.primary.unit
    assert test.errors(3, slice(None)) * unit == pytest.approx(s[3], rel=1e-4)
    assert (test.unit / unit, test.student.degrees) == pytest.approx((skew, degrees))


@seeds
def test_the_primary_outcome_is_bounded_by_a_band_below_and_pointwise_above(dense, seed):
    d = dense(seed, arms=3)
    found, rewards, z = (
        intervals(d.evidence, ALPHA).primary,
        d.evidence.scores.rewards(0),
        d.z(ALPHA / 2),
    )
    lower = d.lower(d.chosen[0], d.sup(d.standardised[0], ALPHA / 2), d.pooled(rewards))
    upper = d.upper(d.chosen[0], z).max()
    assert found.interval.to_list() == pytest.approx([lower.max(), upper], rel=1e-5)
    assert found.fitted.to_list() == pytest.approx([lower[d.best], upper], rel=1e-5)
    for arm, gain in enumerate(found.gains):
        gains = d.chosen[0] - d.chosen[0, arm]
        errors = d.pooled(rewards - rewards[:, [arm]]).clip(d.safeguards()[0])
        t = d.sup((d.copies[0] - d.copies[0, arm]) / errors[:, None], ALPHA / 2)
        ends = (
            max(d.lower(gains, t, errors).max(), 0),
            d.upper(gains, z).max(),
        )
        assert gain.to_list() == pytest.approx(ends, rel=1e-4)


def test_unequal_clusters_and_weights_count_as_fewer_equal_ones():
    values, clusters = np.zeros((6, 2, 1)), np.array([0, 0, 0, 1, 1, 2])
    weights = np.array([1.0, 1, 1, 2, 2, 5])
    for scores, units in (
        (Scores(values, clusters), 36 / 14),
        (Scores(values, None, weights), 144 / 36),
        (Scores(values, clusters, weights), 144 / 50),
    ):
        student = Student.of(scores)
        assert student.degrees == pytest.approx(units - 1)
        assert student.inflation**2 == pytest.approx(units / (units - 1))


def test_too_few_draws_for_a_level_give_the_bonferroni_value():
    found = Student(50, 1).supremum(np.zeros(99), 0.001, 20)
    assert found == pytest.approx(stats.t.isf(0.001 / 20, 50))
