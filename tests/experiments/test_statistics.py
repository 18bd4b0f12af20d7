import pytest
from scipy.stats import binom

from optpolicy.experiments.statistics import binomial_interval


def test_each_end_of_the_binomial_interval_leaves_a_tail_of_one_in_forty():
    low, high = binomial_interval(37, 200)
    assert (binom.sf(36, 200, low), binom.cdf(37, 200, high)) == pytest.approx((0.025, 0.025))


def test_with_no_success_or_no_failure_one_end_is_exact():
    assert binomial_interval(0, 20) == pytest.approx((0, 1 - 0.025 ** (1 / 20)))
    assert binomial_interval(20, 20) == pytest.approx((0.025 ** (1 / 20), 1))
