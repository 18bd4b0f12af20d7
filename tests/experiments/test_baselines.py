import numpy as np
import pytest
from scipy.optimize import brentq

from optpolicy.experiments.coverage import baselines
from optpolicy.inference.scores.base import Scores
from optpolicy.policies.finite import FiniteTable

ROWS = 400
ZEROS, ONES = np.zeros(ROWS, int), np.ones(ROWS, int)
VALUES = np.random.default_rng(0).lognormal(size=(ROWS, 2, 2)) + np.array([[0], [5]])
SCORES = Scores(VALUES)
MEANS, ERRORS = VALUES[..., 1].mean(axis=0), VALUES[..., 1].std(axis=0, ddof=1) / np.sqrt(ROWS)


def test_the_oracle_spans_the_wald_intervals_of_the_two_ends():
    interval = baselines.known_optimum(SCORES, ZEROS, ONES, 0.05)
    assert (interval.to_list() - MEANS) / ERRORS == pytest.approx([-1.96, 1.96], abs=0.01)


def test_the_anytime_radius_is_the_least_at_which_the_mixture_reaches_one_over_alpha():
    radius = baselines.anytime(SCORES, ZEROS, 0.05).width / 2 / ERRORS[0]
    tuning = np.linspace(1, 50, 5000)
    mixture = np.exp(radius**2 * tuning / (1 + tuning) / 2) / np.sqrt(1 + tuning)
    assert mixture.max() == pytest.approx(20, rel=1e-3)


def test_the_robust_mean_solves_catonis_equation():
    radius = np.sqrt(2 * np.log(40))

    def equation(centre):
        z = (VALUES[:, 0, 1] - centre) * radius / (ERRORS[0] * ROWS)
        return np.where(z > 0, np.log(1 + z + z**2 / 2), -np.log(1 - z + z**2 / 2)).sum()

    interval = baselines.robust_mean(SCORES, ZEROS, 0.05)
    expected = brentq(equation, 0, 5) + np.array([-1, 1]) * radius * ERRORS[0]
    assert interval.to_list() == pytest.approx(expected)


@pytest.mark.parametrize("method", [baselines.anytime, baselines.robust_mean])
def test_copies_of_a_row_in_its_cluster_add_nothing(method):
    copied = Scores(VALUES.repeat(3, axis=0), np.arange(ROWS).repeat(3))
    expected = method(SCORES, ZEROS, 0.05).to_list()
    assert method(copied, ZEROS.repeat(3), 0.05).to_list() == pytest.approx(expected)


def test_sample_splitting_removes_the_winners_curse():
    rng = np.random.default_rng(1)
    policies, contexts = FiniteTable(rng.integers(2, size=(300, 20))), np.arange(200)[:, None] % 20
    covered = 0
    for _ in range(300):
        noise = Scores(rng.normal(size=(200, 2, 1)).repeat(2, axis=2))
        covered += baselines.fit_on_half(noise, contexts, policies, 0.05, rng)[1].covers(0)
    assert covered / 300 == pytest.approx(0.95, abs=3 * np.sqrt(0.05 * 0.95 / 300))
