import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from optpolicy import Experiment
from optpolicy.bandits.resumable import Units
from optpolicy.common.errors import InputError
from optpolicy.common.results import Reported
from optpolicy.live.pricing.kind import PriceTest
from optpolicy.live.pricing.status import spell_estimate, spell_price
from optpolicy.live.settings import PriceSettings

LIST = {"prices": [14, 20, 30], "cost": 10, "epsilon": 0.05, "seed": 1}
RANGE = {"price_range": (12, 40), "step": 0.01, "cost": 10, "epsilon": 0.05, "seed": 1}


def logit(prices):
    return 1 / (1 + np.exp((prices - 17.5) / 6))


def offer(test, count, demand=logit, **columns):
    """Assign a batch, and return it with who bought, unrecorded."""
    first = test.status().assigned
    offers = test.assign(pd.DataFrame({"id": np.arange(first, first + count), **columns}))
    bought = np.random.default_rng(first).binomial(1, demand(offers["price"]))
    return offers.assign(bought=bought)


def record(test, offers, **options):
    test.record(offers[["id", "bought"]], **options)


def forget_state(test):
    with closing(sqlite3.connect(test.path)) as store, store:
        store.execute("DELETE FROM learner")


def test_the_status_holds_the_truth_with_batches_outstanding(tmp_path):
    test = Experiment.new(tmp_path / "a.db", **RANGE)
    first, second, third = (offer(test, 3000) for _ in range(3))
    record(test, third)
    assert (test.status().samples, test.status().price) == (0, None)
    record(test, pd.concat([second, first]))
    offers = pd.concat([first, second, third, last := offer(test, 3000)])
    record(test, last)
    assert (offers["price"].round(2) == offers["price"]).all()
    status = test.status()
    profit = (status.price - 10) * logit(status.price)
    earned = (offers["price"] - 10) @ offers["bought"]
    for found, truth in [
        (status.purchase_rate, logit(status.price)),
        (status.profit, profit),
        (status.given_up, 12_000 * profit - earned),
    ]:
        assert found.interval[0] < truth < found.interval[1]
    assert status.given_up.estimate == pytest.approx(12_000 * status.profit.estimate - earned)
    assert 1 - profit / 3.973 < status.certified_epsilon <= status.losses.monotone < 0.6
    assert json.loads(json.dumps(status.to_dict(), allow_nan=False))["price"] == status.price
    forget_state(test)
    assert test.status() == status


def test_the_first_line_names_the_ladder_and_the_second_the_range(tmp_path):
    test = Experiment.new(tmp_path / "a.db", **RANGE | {"step": None, "epsilon": 0.2})
    record(test, offer(test, 6000))
    status = test.status()
    first, second, *_ = status.lines()
    assert status.to_dict()["prices"] == [
        12,
        12.99,
        13.99,
        14.99,
        16.99,
        19.99,
        24.99,
        29.99,
        39.99,
    ]
    assert first.startswith("Stopped: charge ")
    assert first.endswith("at most 20% against the best of 9 prices from 12 to 39.99.")
    assert status.losses.monotone == pytest.approx(1 - 0.8 * 9.99 / 14.99)
    assert second.endswith("at most 46.7% against any price from 12 to 40.")


def test_a_price_that_was_added_is_stored_and_replayed(tmp_path):
    def cliff(prices):
        return np.where(prices < 28, 0.8, 0.01)

    test = Experiment.new(tmp_path / "a.db", **RANGE | {"epsilon": 0.1})
    while not (status := test.status()).stopped:
        record(test, offer(test, 1000, cliff))
    assert 26 < status.price < 28 and status.price not in status.prices
    forget_state(test)
    assert test.status() == status


def test_a_stop_stands_through_a_campaign(tmp_path):
    test, stops = Experiment.new(tmp_path / "a.db", **LIST), []
    for level in (0.5, 0.5, 1.5, 1.5, 0.3, 1.5):
        record(test, offer(test, 1500, lambda prices, level=level: level * logit(prices)))
        stops.append(test.status().stopped)
    assert stops == sorted(stops) and stops[-3] and test.status().price == 20


def test_an_amendment_withdraws_a_stop_and_another_restores_it(tmp_path):
    test = Experiment.new(tmp_path / "a.db", **LIST)
    record(test, offers := offer(test, 9000))
    before = test.status()
    assert (before.stopped, before.price, before.shape) == (True, 20, "none")
    rng = np.random.default_rng(0)
    record(test, offers.assign(bought=rng.binomial(1, 0.4 / (offers["price"] - 10))), amend=True)
    assert not test.status().stopped
    record(test, offers, amend=True)
    assert (test.status().losses, test.status().profit) == (before.losses, before.profit)


def counted(bought, choices=None, served=True):
    """Count one batch of fixed prices, and return the choices and the evidence."""
    learner = PriceTest(PriceSettings(**LIST)).learner(None)
    prices, zeros = np.resize([14.0, 20.0, 30.0], len(bought)), np.zeros((len(bought), 1), int)
    units = Units(zeros, zeros, 0, prices, bought[:, None], learner.propose(), served)
    return learner.count(units, np.random.default_rng(0), choices), learner.state()[1]["0.wealth"]


def test_a_bet_never_sees_its_own_customers_and_a_replay_keeps_it():
    bought = np.random.default_rng(0).binomial(1, np.resize([0.95, 0.7, 0.35], 384)).astype(float)
    changed = np.append(bought[:96], 1 - bought[96:])
    (choices, evidence), (others, own) = counted(bought), counted(changed)
    assert [piece["size"] for piece in choices["pieces"]] == [96] * 4
    assert choices["pieces"][1]["segments"][0]["bets"]
    assert others["pieces"][:2] == choices["pieces"][:2] and others != choices
    replayed, kept = counted(changed, choices)
    assert replayed == choices and not np.array_equal(kept, own)
    assert not np.array_equal(counted(bought, served=False)[1], evidence)


def test_single_customers_in_batches_of_any_length_are_all_counted(tmp_path):
    test, sales = Experiment.new(tmp_path / "a.db", **RANGE), 0
    for unit in range(12):
        price = test.assign_one({"id": unit})
        assert price == test.assign_one({"id": unit}) == round(price, 2)
        sales += (bought := price < 20)
        test.record(pd.DataFrame({"id": [unit], "bought": [bought]}))
        if bought or unit == 11:
            test.end_batch()
    assert (test.status().samples, test.status().sales) == (12, sales)


def test_segments_get_their_own_prices_and_their_names_stay_text(tmp_path):
    names = ["north", "<b>$south$"]
    test = Experiment.new(tmp_path / "a.db", **LIST, segments=names)
    segments = np.resize(names, 12_000)
    offers = offer(test, 12_000, lambda p: logit(p - 15 * (segments != "north")), segment=segments)
    record(test, offers)
    status = test.status(report=tmp_path / "a.html")
    assert status.stopped and status.price == {"north": 20, names[1]: 30}
    assert status.certified_epsilon == max(each.losses.none for each in status.segments.values())
    truth = (10 * logit(20) + 20 * logit(15)) / 2
    assert status.profit.interval[0] < truth < status.profit.interval[1]
    assert "<b>" not in (tmp_path / "a.html").read_text(encoding="utf-8")
    with pytest.raises(InputError, match="segment"):
        test.assign_one({"id": "new", "segment": "east"})
    assert test.status().assigned == 12_000


@pytest.mark.parametrize(
    ("demand", "warning"),
    [
        (lambda prices: 0 * prices, "Nobody has bought at any price"),
        (lambda prices: prices / 50, "at the top of the range"),
    ],
)
def test_the_status_says_what_is_amiss(tmp_path, demand, warning):
    test = Experiment.new(tmp_path / "a.db", **RANGE)
    record(test, offer(test, 6000, demand))
    assert warning in test.status().warnings[0]


def test_a_stored_test_opens_whole_and_goes_on(tmp_path):
    """It has two counted batches and one outstanding, in cents, with two segments."""
    test = Experiment(shutil.copy(Path(__file__).with_name("form_1.db"), tmp_path))
    status, log = test.status(), test.export().dropna(subset="bought")
    assert (status.samples, status.assigned, status.sales) == (500, 510, log["bought"].sum())
    earned = (log["price"] - 10) @ log["bought"]
    assert status.given_up.estimate == pytest.approx(500 * status.profit.estimate - earned)
    forget_state(test)
    assert dict(test.status().losses) == pytest.approx(dict(status.losses))
    test.record(close=3, default=0)
    assert test.status().samples == 510


def test_bad_input_is_refused_and_loses_nothing(tmp_path):
    for changes, message in [
        ({"cost": 14}, "not above the cost"),
        ({"prices": [20]}, "two different prices"),
        ({"epsilon": 5}, "epsilon is a share"),
        ({"prices": None, "price_range": (11, 9000), "shape": "monotone"}, "more than 400 prices"),
    ]:
        with pytest.raises(InputError, match=message):
            Experiment.new(tmp_path / "a.db", **LIST | changes)
        assert not list(tmp_path.iterdir())
    test = Experiment.new(tmp_path / "a.db", **LIST)
    offers, before = offer(test, 3), test.status()
    for bad in (2, 0.5, -1):
        with pytest.raises(InputError, match="bought"):
            record(test, offers.assign(bought=[1, 0, bad]))
    assert test.status() == before


def test_numbers_are_spelt_whole_and_intervals_rounded_outwards():
    assert list(map(spell_price, [20.0, 19.9, 12.026, 1e6])) == ["20", "19.90", "12.026", "1000000"]
    assert (
        spell_estimate(Reported(estimate=3.975, interval=(3.609, 4.301))) == "3.98 (3.60 to 4.31)"
    )
    assert spell_estimate(Reported(estimate=0, interval=(-1201, 45_678))) == "0 (-1,300 to 45,700)"
