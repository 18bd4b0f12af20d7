import numpy as np
import pytest

from optpolicy.common.errors import InputError
from optpolicy.common.validation import validate
from optpolicy.pricing.ladder.question import Question

ETA = -np.log(0.95)


@pytest.mark.parametrize("step", [None, 0.01])
def test_the_rungs_are_a_cent_under_round_prices(ladder_of, step):
    low, high = (
        [12.49, 12.99, 13.49, 13.99, 14.99, 15.99, 16.99, 17.99],
        [19.99, 21.99, 24.99, 26.99],
    )
    ladder = ladder_of(step=step)
    assert ladder.prices.tolist() == [12, *low, *high, 29.99, 34.99, 39.99]


@pytest.mark.parametrize(
    ("ends", "cost"),
    [
        ((12, 40), 10),
        ((10.01, 11), 10),
        ((10.5, 9000), 10),
        ((1e6, 1e6 + 1), 10),
        ((1e-4, 0.03), 0),
    ],
)
def test_the_rungs_of_a_range_leave_no_price_out(ladder_of, ends, cost):
    ladder = ladder_of(price_range=ends, cost=cost)
    assert (ladder.prices[0], ladder.tops[-1]) == ends
    np.testing.assert_array_equal(ladder.tops[:-1], ladder.prices[1:])
    assert 0.05 < ladder.widened(0.05) <= 1 - np.exp(-ETA - ETA**0.5)
    assert not ladder.complete


@pytest.mark.parametrize(("step", "ending"), [(0.01, 0), (0.05, 0), (1, 0.99), (1, 0)])
def test_each_allowed_price_belongs_to_one_rung(ladder_of, step, ending):
    ladder = ladder_of(price_range=(12, 99), step=step, ending=ending)
    ends = np.round(100 * np.array([ladder.prices, ladder.tops]).T).astype(int)
    cents = [cent for low, top in ends for cent in range(low, top + 1, round(100 * step))]
    assert cents == list(range(1200 + round(100 * ending), 9901, round(100 * step)))
    assert all(price == float(f"{price:.2f}") for price in ladder.prices) and len(ends) < 30


def test_the_bound_on_the_range_is_met_by_demand_that_falls_just_before_a_rung(ladder_of):
    ladder, cents = ladder_of(step=0.01), np.arange(1200, 4001) / 100
    worst = min((ladder.margins[ladder.prices <= cliff][-1]) / (cliff - 10) for cliff in cents)
    assert ladder.widened(0.05) == pytest.approx(1 - 0.95 * worst)


@pytest.mark.parametrize(
    ("options", "aim", "most"),
    [({"guard": 0.15}, 0.05, 0.15), ({"shape": "monotone"}, 1 - 0.95**0.6, 0.05)],
)
def test_a_guard_makes_the_ladder_finer(ladder_of, options, aim, most):
    ladder = ladder_of(**options)
    assert ladder.epsilon == pytest.approx(aim)
    assert 0.9 * most < ladder.widened(aim) <= most


@pytest.mark.parametrize(
    ("options", "prices"),
    [
        ({"ending": 0.99}, [float(f"{whole}.99") for whole in range(12, 40)]),
        ({"step": 10, "ending": 9}, [19, 29, 39]),
        ({"price_range": (10.1, 10.3), "step": 0.1}, [10.1, 10.2, 10.3]),
        ({"prices": [30, 15, 20]}, [15, 20, 30]),
    ],
)
def test_few_allowed_prices_are_all_rungs(ladder_of, options, prices):
    ladder = ladder_of(**options)
    assert ladder.prices.tolist() == prices
    assert ladder.complete


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prices": [10, 20], "cost": 10}, "price 10 is not above the cost of 10"),
        ({"price_range": (0, 5)}, "price 0 is not above the cost of 0"),
        ({"prices": [20]}, "two different prices"),
        ({"prices": 20}, "two different prices"),
        ({"price_range": (20, 20)}, "two different prices"),
        ({"prices": [19, 99, 24, 99]}, "listed twice"),
        ({"price_range": ["12-40"]}, "as in 12,40"),
        ({"price_range": (30, 20)}, "lowest price first"),
        ({"prices": [1, float("nan")]}, "prices.1"),
        ({"prices": range(1, 202)}, "at most 200"),
        ({"cost": 1}, "either price_range or prices"),
        ({"prices": [1, 2], "step": 1}, "listed prices stay"),
        ({"price_range": (1, 2), "step": 0.01, "ending": 0.99}, "ending must be less than step"),
        ({"prices": [1, 2], "segments": ["a", "A"]}, "named twice"),
        ({"prices": [1, 2], "segments": ["a", "b"], "shares": {"a": 1}}, "each of the segments"),
        ({"prices": [1, 2], "segments": ["a"], "shares": {"a": 0.5}}, "add up to 1"),
    ],
)
def test_a_question_without_an_answer_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        validate(Question, options, "The test")


def test_a_range_with_too_few_rungs_is_refused(ladder_of):
    with pytest.raises(InputError, match="Fewer than two prices"):
        ladder_of(step=25)
