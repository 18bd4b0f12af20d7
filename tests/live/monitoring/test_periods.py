"""The lift by period and the test of a change, against docs/methods/monitoring.md."""

from datetime import date

import numpy as np
import pytest
from scipy.optimize import brentq, minimize_scalar

from optpolicy.bandits.resumable import DAY, Units
from optpolicy.live.monitoring.periods import Days

BETS = 0.8 * np.minimum(2.5 ** -np.arange(8) / 3, 0.25)
CHANCES = np.array([0.25, 0.5, 0.25])


def counted(rates, days, size, rng):
    """Count units of all the days in two mixed pieces. Return the record, and each one's terms."""
    rows = rng.integers(len(days), size=size)
    arms, shifts = rng.choice(3, size, p=CHANCES), rng.uniform(-0.1, 0.1, size)
    rewards = rng.binomial(1, np.array(rates)[rows, arms] + shifts)[:, None].astype(float)
    times = (np.array(days)[rows] + rng.random(size)) * DAY
    units = Units(
        np.zeros((size, 0)),
        np.tile(CHANCES, (size, 1)),
        0.25,
        arms,
        rewards,
        times=times,
        shifts=shifts,
    )
    record = Days.empty(3)
    for piece in map(units.take, np.split(np.arange(size), [3])):
        record = record.plus(piece, piece.times, 0.3)
    return record, rows, np.eye(3)[arms] * ((rewards[:, 0] - 0.3 - shifts) / CHANCES[arms])[:, None]


def log_e_value(scores, lift):
    """For the claim that the scores' mean is above `lift`."""
    logs = np.log1p(BETS[:, None] * scores).sum(axis=1) - lift * BETS * len(scores)
    return np.logaddexp.reduce(logs) - np.log(8)


@pytest.fixture(scope="module")
def faded():
    rates = [[0.3, 0.6, 0.3], [0.3, 0.6, 0.3], [0.3, 0.3, 0.1]]
    return counted(rates, [10, 12, 15], 3000, np.random.default_rng(0))


def test_each_end_of_a_periods_lift_pays_for_the_choice_of_the_leader(faded):
    record, rows, terms = faded
    start, units, lifts = record.periods(0.1)[1]
    scores, level = (terms[:, 1] - terms[:, 0])[rows == 1], np.log(2 * 3 / 0.1)
    ends = [s * brentq(lambda v, s=s: log_e_value(s * scores, v) - level, -1, 1) for s in (1, -1)]
    assert (record.leader, start, units) == (1, date(1970, 1, 13), len(scores))
    assert lifts[0] == pytest.approx([scores.mean(), *ends], abs=1e-4)


def test_a_change_pays_for_the_ordered_pairs_and_for_its_midnight(faded):
    record, rows, terms = faded
    scores = terms[:, 1] - terms[:, 0]
    before, after = scores[rows < 2], scores[rows == 2]
    least = minimize_scalar(lambda v: log_e_value(before, v) + log_e_value(-after, -v), (0, 0.3))
    alpha = 3 * 2 * 3 * 4 / np.exp(least.fun)  # the third midnight
    assert record.turn(0.999 * alpha) is None
    turn = record.turn(1.001 * alpha)
    assert (turn.over, turn.day) == (0, date(1970, 1, 16))
    assert [turn.before, turn.after] == pytest.approx([before.mean(), after.mean()], abs=1e-4)


def test_a_rise_is_found_too_but_not_a_swing_that_all_arms_share():
    rng, swing = np.random.default_rng(0), np.array([[0.0], [0], [0.3], [0.3]])
    assert counted(swing + np.array([0.2, 0.3, 0.2]), range(4), 20_000, rng)[0].turn(0.5) is None
    turn = counted([0.2, 0.3, 0.2] + swing * [0, 1, 0], range(4), 4000, rng)[0].turn(0.05)
    assert turn.day == date(1970, 1, 3) and turn.before < turn.after


@pytest.mark.parametrize(("days", "length"), [(16, 1), (17, 7), (112, 7), (113, 14)])
def test_many_days_are_shown_as_whole_weeks(days, length):
    periods = counted([[0.3] * 3] * days, range(days), 2000, np.random.default_rng(0))[0].periods(
        0.1
    )
    assert (periods[1][0] - periods[0][0]).days == length
    assert len(periods) <= 16 and sum(units for _, units, _ in periods) == 2000
