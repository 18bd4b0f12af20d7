import pytest
from scipy.stats import binomtest

from optpolicy.pipeline.statistics import binomial_interval


@pytest.mark.parametrize("successes", [0, 1, 37, 200])
def test_the_binomial_interval_is_scipys_exact_one(successes):
    expected = binomtest(successes, 200).proportion_ci(method="exact")
    assert binomial_interval(successes, 200) == pytest.approx(tuple(expected))
