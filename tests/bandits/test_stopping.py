from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import comb
from scipy.stats import binom

from optpolicy.bandits import generators
from optpolicy.bandits.betting.sequences import curvature
from optpolicy.bandits.instances import Instance, Noise
from optpolicy.bandits.simulate import listed_problem
from optpolicy.bandits.stopping.contrasts import CellModel, LinearModel, Round
from optpolicy.bandits.stopping.listed import log_factors
from optpolicy.bandits.stopping.rewards import Moments
from optpolicy.simulation.runs import simulate_run

CLICKS = Noise(kind="bernoulli")
TABLE, WEIGHTS = np.array([[0, 0], [1, 1], [0, 1]]), np.array([0.3, 0.7])
seeds = st.integers(0, 10**6)


def contrasts_of(instance, linear):
    problem = listed_problem(instance)
    identity = np.eye(4).reshape(2, 2, 4)
    model = LinearModel(problem, TABLE, identity) if linear else CellModel(problem, TABLE)
    return problem, model.contrasts(0, np.array([1, 2]))


@given(st.floats(0, 0.999), st.floats(0, 50))
def test_curvature_bounds_the_logarithm(reach, above):
    x = above - reach
    assert np.log1p(x) >= x - curvature(np.array(reach)) * x**2 - 1e-12


@pytest.mark.parametrize("linear", [False, True])
@given(seeds)
def test_factors_have_mean_at_most_one_when_the_rival_is_better(linear, seed):
    """Exactly, over all outcomes, with empty cells and a reward model that may be far off."""
    rng = np.random.default_rng(seed)
    means = rng.beta(0.5, 0.5, (2, 2))
    means.sort(axis=1)
    instance = Instance(WEIGHTS, means, TABLE, CLICKS)
    _, contrasts = contrasts_of(instance, linear)
    counts = rng.integers(0, 4, (2, 2)) + np.array([[0, 0], [1, 0]])
    centres, variances = rng.random((2, 2)), rng.random((2, 2)) ** 4 / 4
    epsilon = instance.values[1] - instance.values[0]
    mean = 0
    for clicks in product(*map(range, counts.ravel() + 1)):
        clicks = np.reshape(clicks, (2, 2)).astype(float)
        terms = contrasts.terms(Round(Moments(1.0 * counts, clicks, clicks), centres, variances))
        chance = (comb(counts, clicks) * means**clicks * (1 - means) ** (counts - clicks)).prod()
        mean += chance * np.exp(log_factors(terms, epsilon, bounded=True)[0])
    assert mean.max() <= 1 + 1e-9


@pytest.mark.parametrize("linear", [False, True])
def test_gaussian_factors_are_likelihood_ratios(linear):
    """The estimate is normal, so each factor's mean on the boundary is 1, and no less."""
    means, counts = np.array([[2.0, 2.3], [1.0, 1.1]]), np.array([[3.0, 9], [5, 2]])
    instance = Instance(WEIGHTS, means, TABLE, generators.UNIT_GAUSSIAN)
    problem, contrasts = contrasts_of(instance, linear)
    unit, noise = (means - problem.reward_range[0]) / problem.width, problem.width**-2
    seen = Moments(counts, counts * unit, counts * unit**2)
    terms = contrasts.terms(Round(seen, unit, np.full((2, 2), noise)))
    gaps = (instance.values[0] - instance.values[1:]) / problem.width
    variances = noise * np.array([0.09 * (1 / 3 + 1 / 9) + 0.49 * 0.7, 0.49 * 0.7])
    np.testing.assert_allclose([terms.estimate, terms.variance], [gaps, variances])
    nodes, masses = np.polynomial.hermite_e.hermegauss(120)
    factors = [
        log_factors(replace(terms, estimate=gaps + z * variances**0.5), -gaps[0], False)[0]
        for z in nodes
    ]
    np.testing.assert_allclose(masses @ np.exp(factors) / masses.sum(), 1, rtol=1e-6)


@given(seeds)
def test_one_hot_features_give_the_terms_of_no_model(seed):
    rng = np.random.default_rng(seed)
    instance = Instance(WEIGHTS, rng.random((2, 2)), TABLE, CLICKS)
    counts = rng.integers(1, 30, (2, 2))
    clicks = 1.0 * rng.binomial(counts, 0.4)
    batch = Round(Moments(1.0 * counts, clicks, clicks), rng.random((2, 2)), rng.random((2, 2)))
    plain, linear = (contrasts_of(instance, each)[1].terms(batch) for each in (False, True))
    for name in ("estimate", "quadratic", "cubic", "reach", "variance", "ceiling", "charge"):
        np.testing.assert_allclose(getattr(linear, name), getattr(plain, name), atol=1e-12)


@pytest.mark.parametrize("noise", [generators.UNIT_GAUSSIAN, CLICKS])
def test_errors_occur_on_a_near_tie_but_within_delta(noise):
    instance, delta, count = generators.arms([0.1, 0.1001], noise), 0.4, 200
    rng = np.random.default_rng(0)
    runs = [
        simulate_run(instance, "uniform", delta=delta, epsilon=0, budget=10**6, rng=rng)
        for _ in range(count)
    ]
    errors = sum(run.stopped and run.recommendation == 0 for run in runs)
    assert 10 < errors <= binom.ppf(0.99, count, delta)
