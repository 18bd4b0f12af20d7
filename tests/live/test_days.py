"""`min_days`, a change in the lift, and `adjust`, through the public interface."""

import numpy as np
import pandas as pd
import pytest

from optpolicy import Experiment
from optpolicy.common.errors import InputError
from optpolicy.live.store import batches

ARMS = {"actions": ["old", "new"], "reward_range": (0, 1), "epsilon": 0.05}
STUMPS = ARMS | {"contexts": pd.DataFrame({"age": [20, 30, 40]})}
CAPPED = ARMS | {"outcomes": {"harm": (0, 1)}, "at_most": {"harm": 0.5}}
PRICES = {"prices": [10, 11], "epsilon": 0.1}


@pytest.fixture
def live(tmp_path, monkeypatch):
    def play(options, rates, size=1000):
        """Yield the experiment after each day, on which the two choices have these rates."""
        test, rng = Experiment.new(tmp_path / "a.db", seed=0, **options), np.random.default_rng(0)
        for day, (first, second) in enumerate(rates):
            monkeypatch.setattr(batches, "now", lambda day=day: 1_800_000_000 + 86_400 * day)
            units = pd.DataFrame(
                {"id": day * size + np.arange(size), "age": rng.choice([20, 30, 40], size)}
            )
            given = test.assign(units)
            won = rng.binomial(1, np.where(given.iloc[:, 1].isin(["old", 10]), first, second))
            outcomes = {"bought": won} if "prices" in options else {"reward": won}
            test.record(
                given[["id"]].assign(**outcomes, **dict.fromkeys(options.get("outcomes", ()), 0))
            )
            yield test

    return play


@pytest.mark.parametrize("options", [ARMS, STUMPS, CAPPED, PRICES])
def test_a_clear_winner_is_held_back_until_the_units_span_the_days(live, options):
    statuses = [test.status() for test in live(options | {"min_days": 2}, [(0.2, 0.6)] * 3)]
    assert [each.stopped for each in statuses] == [False, False, True]
    assert [each.days for each in statuses] == [0, 1, 2]
    assert "span 2 days (1 so far)" in str(statuses[1]) and not statuses[2].warnings


@pytest.mark.parametrize("options", [ARMS, STUMPS, CAPPED, PRICES])
def test_what_the_first_day_showed_is_not_kept_if_the_later_days_undo_it(live, options):
    *_, test = live(options | {"min_days": 4}, [(0.3, 0.5)] + [(0.5, 0.2)] * 4)
    assert "old for everyone" in str(test.status()) or "charge 10" in str(test.status())


def test_a_novelty_that_fades_after_the_stop_is_told_and_drawn(live, tmp_path):
    statuses = [
        test.status(report=tmp_path / "a.html" if day == 4 else None)
        for day, test in enumerate(live(ARMS, [(0.3, 0.5)] * 2 + [(0.4, 0.3)] * 3, 2000))
    ]
    assert "less than a week" in str(statuses[0]) and not statuses[1].warnings
    trend = statuses[-1].to_dict()["trend"]
    assert trend["change"]["since"] == trend["periods"][2]["start"] == "2027-01-17"
    assert "The lift of new over old has changed" in statuses[-1].warnings[0]
    assert "The lift by period" in (tmp_path / "a.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("options", [ARMS, STUMPS])
def test_the_status_names_an_arm_that_gets_few_units(live, options):
    (test,) = live(options | {"min_days": 7}, [(0.05, 0.5)])
    assert test.status().sidelined == {"old": pytest.approx(1 / 64)}
    assert "old is clearly behind, and gets 1.6%" in str(test.status())


@pytest.mark.parametrize("covariates", [[], ["age"]])
def test_adjusting_stops_sooner_narrows_the_lift_and_survives_an_amendment(tmp_path, covariates):
    def run(adjust):
        rng = np.random.default_rng(0)
        people = pd.DataFrame(
            {
                "id": range(4000),
                "past": rng.uniform(10, 90, 4000),
                "age": rng.integers(3, size=4000),
            }
        )
        goal = {"actions": ["a", "b"], "reward_range": (0, 100), "epsilon": 0.5, "seed": 0}
        past = people[adjust + covariates] if adjust + covariates else None
        test = Experiment.new(tmp_path / f"{len(adjust)}.db", contexts=past, adjust=adjust, **goal)
        rewards = people["past"] + (test.assign(people)["action"] == "b") + rng.normal(size=4000)
        test.record(people[["id"]].assign(reward=rewards))
        test.record(people[["id"]].assign(reward=rewards + 0.01).head(1), amend=True)
        return test.status()

    before, after = run([]), run(["past"])
    low, high = after.policy.outcomes["reward"].lift["a"]
    assert after.certified_epsilon < 0.75 * before.certified_epsilon and "past" not in after.splits
    assert low < 1 < high < low + np.ptp(before.policy.outcomes["reward"].lift["a"]) * 0.7


def test_a_price_test_refuses_to_adjust(tmp_path):
    with pytest.raises(InputError, match="takes no --adjust"):
        Experiment.new(tmp_path / "a.db", adjust=["past"], **PRICES)
