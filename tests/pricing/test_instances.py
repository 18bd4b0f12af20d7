import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.interpolate import BSpline

from optpolicy.common.errors import InputError
from optpolicy.pricing.instances import parse_pricing


def test_the_cubic_has_its_closed_form(example):
    instance = example()
    prices = np.linspace(0, 1, 11)
    assert instance.revenue(prices) == pytest.approx(4 * prices - 7 * prices**2 + 3 * prices**3)
    assert instance.best_price == pytest.approx((7 - np.sqrt(13)) / 9, abs=1e-12)
    assert instance.gap(0.0) == pytest.approx(instance.revenue(np.array(instance.best_price)))


@pytest.mark.parametrize("degree", [1, 2, 3, 5])
def test_splines_match_scipy(example, degree):
    knots = [1200.0, 1250.0, 2600.0]
    theta = np.random.default_rng(degree).normal(size=len(knots) + degree + 1)
    instance = example(
        price_range=[1000, 3000],
        basis={"kind": "spline", "degree": degree, "knots": knots},
        theta=theta.tolist(),
    )
    peer = BSpline([1000] * (degree + 1) + knots + [3000] * (degree + 1), theta, degree)
    prices = np.linspace(1000, 3000, 4001)
    assert instance.revenue(prices) == pytest.approx(peer(prices), abs=1e-11)
    assert peer(instance.best_price) >= peer(prices).max() - 1e-11


def test_a_narrow_range_of_high_prices_keeps_its_digits(polynomial):
    theta = (-(np.polynomial.Polynomial([-5003, 1]) ** 4)).coef  # exact whole numbers
    theta[0] = 0  # the constant is past the limit on θ
    instance = polynomial(theta / 2**20, price_range=[5000, 5010])
    assert instance.gap(5010.0) == pytest.approx(7**4 / 2**20, rel=1e-3)


def test_the_best_logit_price_matches_a_search(example):
    instance = example("logit_demand")
    prices = np.linspace(0, 1, 100_001)
    revenue = prices / (1 + np.exp((prices - 0.5) / 0.05))
    assert instance.revenue(prices) == pytest.approx(revenue)
    assert instance.best_price == pytest.approx(prices[revenue.argmax()], abs=1e-5)
    assert not instance.in_model
    assert example("logit_demand", price_range=[0, 0.2]).best_price == 0.2


def test_splines_that_no_listed_price_reaches_are_dropped(example):
    basis = {"kind": "spline", "degree": 2, "knots": [0.1, 0.2, 0.3, 0.7, 0.8, 0.9]}
    instance = example(prices=[0, 0.45, 0.5, 0.55, 0.6, 1], basis=basis, theta=[1.0] * 9)
    assert instance.basis(instance.prices.listed).shape == (6, 5)


def test_listed_prices_may_come_in_any_order_and_twice(example):
    instance = example(prices=[0.9, 0.3, 0.5, 0.3, 0])
    assert instance.prices.listed.tolist() == [0, 0.3, 0.5, 0.9]
    assert instance.best_price == 0.3


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"price_range": [1, 1]}, "price_range is empty"),
        ({"price_range": [2, 1]}, "price_range is empty"),
        ({"price_range": []}, "price_range"),
        ({"price_range": [-1, 1]}, "price_range.0"),
        ({"price_range": [0, float("nan")]}, "price_range.1"),
        ({"price_range": [1, 1 + 1e-12]}, "too close"),
        ({"price_range": [0, 1e6]}, "revenue goes beyond"),
        ({"prices": []}, "two different prices"),
        ({"prices": [2, 2]}, "two different prices"),
        ({"prices": [1, 1.0001, 1.0002, 1000]}, "too unevenly"),
        ({"prices": [1, "2"]}, "prices.1"),
        ({"prices": [0, 1], "price_range": [0, 1]}, "either price_range or prices"),
        ({"theta": None}, "either theta or demand"),
        ({"theta": [1, 2]}, "theta has 2 entries"),
        ({"basis": {"kind": "polynomial", "powers": [1, 1, 2]}}, "twice"),
        ({"basis": {"kind": "polynomial", "powers": [1, 2, 40]}}, "less than or equal to 8"),
        ({"basis": {"kind": "fourier"}}, "'polynomial', 'spline'"),
        ({"basis": {"kind": "spline", "degree": 1, "knots": [1]}}, "interior knots"),
        ({"noise": {"kind": "bernoulli"}}, "between 0 and the price"),
        ({"format_version": 2}, "Upgrade"),
        ({"price_rnage": [0, 1]}, "price_rnage: unknown key"),
    ],
)
def test_a_mistake_is_named(example, changes, message):
    with pytest.raises(InputError, match=message):
        example(**changes)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("kind"), inner),
    max_leaves=4,
)


@settings(max_examples=150)
@given(st.sampled_from(["price_range", "prices", "basis", "theta", "demand", "noise"]), JSON)
def test_any_value_is_read_or_refused(example, key, value):
    try:
        instance = example(**{key: value})
    except InputError:
        return
    assert instance.prices.low <= instance.best_price <= instance.prices.high


def test_an_instance_is_an_object():
    with pytest.raises(InputError, match="JSON object"):
        parse_pricing([])
