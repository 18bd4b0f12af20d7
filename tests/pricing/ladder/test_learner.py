import numpy as np
import pytest

from optpolicy import rho, simulate
from optpolicy.bandits.betting.sequences import rate_limits
from optpolicy.bandits.loop import play, run
from optpolicy.common.errors import InputError
from optpolicy.pricing.ladder.learner import LadderLearner, Posting
from optpolicy.pricing.ladder.simulate import warnings

LIST = [14, 17, 20, 23, 26, 30, 35]
TWO_PEAKS = [
    {"kind": "logit", "midpoint": 18, "width": 1, "share": 0.45},
    {"kind": "logit", "midpoint": 36, "width": 1, "share": 0.18},
]
STEP = [
    {"kind": "logit", "midpoint": 22, "width": 6, "share": 0.7},
    {"kind": "logit", "midpoint": 22, "width": 6, "share": 0.3, "up_to": 20},
]


def points(prices, rates):
    return {"kind": "points", "prices": prices, "rates": rates}


def start(instance, epsilon=0.05):
    return LadderLearner(instance, delta=0.05, epsilon=epsilon)


def finished(instance, seed=0, budget=10**8):
    learner = start(instance)
    return learner, run(learner, instance, budget, np.random.default_rng(seed))


@pytest.mark.parametrize(
    ("demand", "price", "profit"),
    [
        ({"kind": "logit", "midpoint": 17.5, "width": 6}, 19.97, 3.973),
        (points([12, 40], [0.5 * np.exp(-0.2), 0.5 * np.exp(-3)]), 20, 5 / np.e),
        (TWO_PEAKS, 32.91, 3.944),
        (STEP, 20, 5.826),
    ],
)
def test_an_instance_knows_its_best_profit(instance_of, demand, price, profit):
    instance = instance_of(demand=demand)
    assert instance.best_profit == pytest.approx(profit, abs=5e-4)
    assert instance.gap(price) < 1e-5


@pytest.mark.parametrize(
    ("options", "most"),
    [
        ({}, 100_000),
        ({"ending": 0.99}, 150_000),
        ({"prices": LIST}, 40_000),
        ({"guard": 0.15}, 150_000),
        ({"demand": TWO_PEAKS}, 250_000),
        ({"demand": STEP, "step": 0.01}, 30_000),
        ({"demand": points([12, 40], [0.6, 0.5])}, 20_000),
        ({"demand": points([12, 40], [1, 1])}, 20_000),
        ({"demand": points([12, 40], [0.9, 1e-12])}, 400_000),
        ({"demand": points([12, 40], [0.002, 0.00001])}, 100_000_000),
        ({"demand": points([12, 25, 26, 40], [1, 1, 0, 0])}, 20_000),
        ({"demand": points([12, 20, 25, 40], [0.3, 0.2, 0.6, 0.01])}, 20_000),
    ],
)
def test_no_certified_loss_is_ever_too_small_or_grows_and_the_run_ends(instance_of, options, most):
    instance = instance_of(**options)
    learner, rng, losses = start(instance), np.random.default_rng(0), [1]
    for _ in play(learner, instance, most, rng):
        assert (
            instance.gap(learner.recommend(), learner.ladder.prices) <= learner.loss <= losses[-1]
        )
        assert (learner.loss == 0.05) == learner.stopped
        losses.append(learner.loss)
    assert learner.stopped
    assert learner.propose().prices.tolist() == [learner.recommend()]


def test_added_prices_find_a_peak_between_the_rungs(instance_of):
    gaps = {}
    for guard in (1, None):
        instance = instance_of(demand=TWO_PEAKS, guard=guard)
        gaps[guard] = [
            instance.gap(finished(instance, seed)[1].recommendation) for seed in range(3)
        ]
    assert min(gaps[1]) > 0.05 > np.median(gaps[None])
    assert "loses 9.0% against one between them" in next(warnings(instance, 0.05))


def test_monotone_certifies_the_whole_range(instance_of):
    instance = instance_of(demand=TWO_PEAKS, shape="monotone")
    learner = start(instance, 0.2)
    outcome = run(learner, instance, 10**6, np.random.default_rng(0))
    assert outcome.stopped
    assert instance.gap(outcome.recommendation) <= learner.ladder.widened(learner.loss) <= 0.2


def test_a_busy_day_flatters_no_price_and_earns_it_no_certificate(instance_of):
    """The worse price is posted mostly on the busy days, so its own rate is the higher by far."""
    instance = instance_of(prices=[20, 25], demand=points([20, 25], [0.3, 0.3 * 0.9 / 1.5]))
    learner, rng = start(instance), np.random.default_rng(0)
    for day in range(60):
        chances = [0.1, 0.9] if day % 2 else [0.9, 0.1]
        posting = Posting(np.array([20.0, 25]), np.array([chances]), 0)
        learner.observe(instance.sample(posting, 2000, rng, level=1 + day % 2))
    (segment,) = learner.segments
    low, high = segment.limits() * [10, 15]
    assert low[1] > high[0]
    assert segment.forecast.means[1] / segment.forecast.means[0] == pytest.approx(0.6, rel=0.05)
    assert learner.stopped and learner.recommend() == 20


def test_errors_stay_within_delta_when_the_runner_up_is_barely_wrong(instance_of):
    """Batches are small, and two are always outstanding. δ is large, so that errors do occur."""
    instance = instance_of(prices=[20, 30], demand=points([20, 30], [0.799 * 0.8, 0.4]))
    rng, wrong, runs = np.random.default_rng(0), 0, 100
    for _ in range(runs):
        learner = LadderLearner(instance, delta=0.5, epsilon=0.2)
        waiting = [learner.propose(), learner.propose()]
        while not learner.stopped:
            waiting.append(learner.propose())
            learner.observe(instance.sample(waiting.pop(0), rng.integers(1, 100), rng))
        wrong += learner.recommend() == 20
    assert 0 < wrong < 0.5 * runs


def test_the_unit_of_money_does_not_matter(instance_of):
    def samples(unit):
        demand = {"kind": "logit", "midpoint": 17.5 * unit, "width": 6 * unit}
        prices = [unit * price for price in LIST]
        instance = instance_of(prices=prices, cost=10 * unit, demand=demand)
        return finished(instance)[1].samples

    assert samples(2**-10) == samples(1) == samples(2**20)


def test_a_restored_learner_goes_on_alike(instance_of):
    instance = instance_of()
    learner, _ = finished(instance, budget=5_000)
    restored = start(instance)
    restored.restore(*learner.state())
    first, second = (
        run(each, instance, 10**7, np.random.default_rng(1)) for each in (learner, restored)
    )
    assert first == second and first.samples


def test_when_nobody_buys_nothing_is_certified(instance_of):
    instance = instance_of(demand=points([12, 40], [0, 0]))
    learner, outcome = finished(instance, budget=100_000)
    assert not outcome.stopped and learner.loss == 1
    assert (learner.ladder.margins * learner.segments[0].limits()[1]).max() < 0.05
    assert list(warnings(instance, 0.05)) == [
        "Nobody buys at any price, so no price can be certified."
    ]


def segmented(instance_of, small, **options):
    demands = {"large": {"kind": "logit", "midpoint": 17.5, "width": 6}, "small": small}
    return instance_of(prices=LIST, segments=["large", "small"], demands=demands, **options)


def test_segments_divide_delta_and_get_their_own_prices(instance_of):
    instance = segmented(instance_of, {"kind": "logit", "midpoint": 33, "width": 2})
    learner, outcome = finished(instance)
    assert outcome.recommendation == {"large": 20, "small": 30}
    assert [segment.duels.delta for segment in learner.segments] == [0.025, 0.025]


def test_the_loosest_segment_sets_the_loss_whatever_its_share(instance_of):
    shares = {"large": 0.99, "small": 0.01}
    instance = segmented(instance_of, points([14, 35], [0, 0]), shares=shares)
    learner, outcome = finished(instance, budget=100_000)
    assert [segment.loss for segment in learner.segments] == [0.05, 1]
    assert not outcome.stopped and learner.loss == 1


def test_the_rates_limits_share_delta_among_all_prices_that_may_be_posted(instance_of):
    for options, prices in [({}, 32), ({"prices": LIST}, 7)]:
        (segment,) = finished(instance_of(**options), budget=1000)[0].segments
        expected = rate_limits(segment.seen.counts, segment.seen.sales, 0.05 / prices)
        np.testing.assert_array_equal(segment.limits(), expected)


def test_simulate_takes_a_price_test_and_reports_both_gaps(root, instance_of):
    path = root / "examples" / "instances" / "price_test.json"
    result = simulate(path, "shape", epsilon=0.05, runs=2)
    assert (result.errors, result.censored, result.warnings) == (0, 0, [])
    assert all(17.5 < each["price"] < 23 for each in result.runs)
    assert (len(result.prices), result.ladder_errors) == (16, 0)
    assert all(each["ladder_gap"] < each["gap"] for each in result.runs)
    assert "rises" in next(warnings(instance_of(demand=points([12, 40], [0.1, 0.2])), 0.05))
    for refused, message in [
        (lambda: simulate(path, "shape"), "epsilon is a share"),
        (lambda: simulate(path, "shape", epsilon=5), "epsilon is a share"),
        (lambda: simulate(path, "posterior", epsilon=0.05), "Choose from shape, equal_split"),
        (lambda: simulate(path.with_stem("logit_demand"), "shape", epsilon=0.05), "'price_test'"),
        (lambda: rho(path), "no basis"),
        (lambda: instance_of(demand=points([15, 40], [0.5, 0.1])), "rates from 12 to 40"),
        (lambda: instance_of(demand=[points([12, 40], [0.6, 0.1])] * 2), "more than 1"),
        (lambda: instance_of(segments=["a", "b"]), "one for each"),
    ]:
        with pytest.raises(InputError, match=message):
            refused()
