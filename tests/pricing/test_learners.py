import numpy as np
import pytest
from scipy import stats

from optpolicy.bandits.generators import hard, soare
from optpolicy.common.errors import InputError
from optpolicy.pricing.arm_menu import ArmMenu
from optpolicy.pricing.confidence import Fit
from optpolicy.pricing.learners.posterior import beyond
from optpolicy.pricing.learners.registry import LEARNERS
from optpolicy.pricing.learners.thompson import Thompson
from optpolicy.pricing.menu import Offer
from optpolicy.pricing.simulate import prepare
from optpolicy.simulation.runs import simulate_run

STOPPING = ["posterior", "tracking", "uniform"]


def simulate(instance, algorithm="posterior", epsilon=0.01, seed=0, budget=10**10, delta=0.05):
    rng = np.random.default_rng(seed)
    return simulate_run(instance, algorithm, delta=delta, epsilon=epsilon, budget=budget, rng=rng)


@pytest.mark.parametrize("algorithm", [*STOPPING, "discretised"])
@pytest.mark.parametrize(
    ("name", "epsilon"), [("cubic_revenue", 0.01), ("buy_or_not", 2), ("spline_revenue", 0)]
)
def test_the_examples_are_solved(example, algorithm, name, epsilon):
    instance = example(name)
    run = simulate(instance, algorithm, epsilon)
    assert run.stopped
    assert instance.gap(run.recommendation) <= epsilon


@pytest.mark.parametrize("algorithm", STOPPING)
@pytest.mark.parametrize(
    ("theta", "price_range", "good"),
    [
        ([1], [0, 1], lambda price: 0 <= price <= 1),
        ([0, 0, 0, 0], [0, 1], lambda price: 0 <= price <= 1),
        ([-9, 24, -22, 8, -1], [0, 4], lambda price: abs(abs(price - 2) - 1) < 0.06),
        ([0, 1, 0, 0], [0, 1], lambda price: price >= 0.99),
        ([0, -1, 0], [0, 1], lambda price: price <= 0.01),
        ([-(5003**2), 10006, -1, 0], [5000, 5010], lambda price: abs(price - 5003) <= 0.1),
    ],
    ids=["constant", "flat", "two peaks", "upper edge", "lower edge", "thousands"],
)
def test_awkward_curves(polynomial, algorithm, theta, price_range, good):
    run = simulate(polynomial(theta, price_range=price_range), algorithm)
    assert run.stopped
    assert good(run.recommendation)


@pytest.mark.parametrize("algorithm", ["posterior", "thompson"])
def test_a_tie_is_censored_even_at_a_vast_budget(polynomial, algorithm):
    run = simulate(polynomial([0, 4, -1], prices=[0, 1, 3, 4]), algorithm, 0, budget=10**15)
    assert (run.samples, run.stopped) == (10**15, False)
    assert run.recommendation in (1, 3)


@pytest.mark.parametrize(("name", "rage"), [("soare_2", 24_650), ("soare_5", 788_000)])
def test_posterior_needs_under_half_of_rage(example, name, rage):
    runs = [simulate(example(name), epsilon=0, seed=seed) for seed in range(12)]
    assert all(run.stopped and run.recommendation == 0 for run in runs)
    assert np.mean([run.samples for run in runs]) < rage / 2


def test_errors_stay_within_delta_when_a_rival_is_just_too_poor(polynomial):
    instance = polynomial([0, 0.101], prices=[0, 1])
    runs = [simulate(instance, "uniform", 0.1, seed, delta=0.2) for seed in range(100)]
    assert all(run.stopped for run in runs)
    assert sum(run.recommendation != 1 for run in runs) <= 20


def test_samples_do_not_grow_with_the_prices(example):
    instances = [example(prices=np.linspace(0, 1, size).tolist()) for size in (100, 100_000)]
    few, many = ([simulate(each, seed=seed).samples for seed in range(8)] for each in instances)
    assert abs(np.mean(few) - np.mean(many)) < 4 * np.sqrt((np.var(few) + np.var(many)) / 7)


def test_the_units_of_revenue_do_not_matter(example):
    scaled = example(theta=[4096.0, -7168.0, 3072.0], noise={"kind": "gaussian", "sd": 1024.0})
    assert simulate(scaled, "uniform", 10.24) == simulate(example(), "uniform", 0.01)


def test_only_listed_policies_are_recommended_and_any_arm_is_played(example):
    """The best arm is no policy; arms 2 and 3 are the same; the third feature is redundant."""
    features = [[[2.0, 0, 2.0], [0, 1.0, 1.0], [1.0, 0, 1.0], [1.0, 0, 1.0], [0.99, 0.1, 1.09]]]
    instance = example("soare_2", features=features, theta=[1, 0, 0], policies=[[4], [3], [2]])
    run = simulate(instance, epsilon=0)
    assert (run.stopped, run.recommendation) == (True, 1)
    assert run.samples < 20_000  # the policies' own arms would need about a million


def test_customers_pay_the_price_or_nothing(example):
    rng = np.random.default_rng(0)
    _, market = prepare(example("buy_or_not"), "uniform", delta=0.05, epsilon=1, rng=rng)
    prices = np.array([1000.0, 2400.0])
    batch = market.sample(Offer(prices, np.full(2, 0.5), 1), 10**6, rng)
    sales = batch.sums / prices
    assert sales == pytest.approx(sales.round())
    assert batch.squares == pytest.approx(batch.sums * prices)
    assert (sales / batch.counts)[0] == pytest.approx(1 - prices / 3200, abs=0.003)


@pytest.mark.parametrize("depth", [0.0, 3.0, 200.0])
def test_conditioned_draws_follow_the_truncated_normal(depth):
    normals = np.tile([3.0, 4.0], (2000, 1))
    draws = beyond(normals, np.full(2000, 5 * depth), np.random.default_rng(0))
    assert stats.kstest(draws @ [0.6, 0.8], stats.truncnorm(depth, np.inf).cdf).pvalue > 0.001
    assert stats.kstest(draws @ [0.8, -0.6], "norm").pvalue > 0.001


@pytest.mark.parametrize(("size", "score"), [(100, 1.0), (10**6, 1.0), (10**6, 5.0)])
def test_thompson_offers_each_arm_with_its_posterior_probability(size, score):
    menu = ArmMenu(np.eye(2), np.arange(2), 1.0)
    learner = Thompson(menu, delta=0.05, epsilon=0, rng=np.random.default_rng(0))
    rewards = [score * np.sqrt(2), 0]
    learner.fit = Fit(np.column_stack([menu.features(np.arange(2)), rewards]), 0.05)
    shares = [offer.weights @ offer.actions for offer in map(learner.offer, [size] * 400)]
    assert np.mean(shares) == pytest.approx(stats.norm.sf(score), abs=4 * stats.sem(shares))
    assert stats.sem(shares) < 0.1 * stats.norm.sf(score)


def test_a_learner_plugs_in_by_its_module(example):
    assert simulate(example(), LEARNERS["uniform"]) == simulate(example(), "uniform")


def test_mistakes_are_named(example):
    for call, message in [
        (lambda: simulate(example(), epsilon=0), "epsilon must be positive"),
        (lambda: simulate(example(), delta=1), "delta must lie"),
        (lambda: simulate(example(), "postrior"), "Did you mean 'posterior'"),
        (lambda: simulate(example(), budget=0), "budget must be"),
        (
            lambda: simulate(example(prices=[*range(10_001)], theta=[1, 0, 0]), "discretised"),
            "at most",
        ),
        (lambda: simulate(soare(201, 0.1)), "at most 200"),
        (lambda: simulate(example("soare_2", features=[[[0, 0]] * 3])), "nothing to learn"),
        (lambda: simulate(hard(3)), "linear instance with one context"),
        (lambda: simulate(example("soare_2"), "discretised"), "needs a pricing instance"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
