"""Caps and floors through the public interface, on plain arms."""

import numpy as np
import pandas as pd
import pytest

from optpolicy import Experiment
from optpolicy.bandits.resumable import Units
from optpolicy.live.monitoring.caps import checked
from optpolicy.live.monitoring.monitor import Monitor
from optpolicy.policies.grid import Grid
from optpolicy.policies.registry import class_over
from optpolicy.rules.tree import Leaf

RANGES = {"reward": (0, 1), "y": (0, 1)}


def monitor_of(**options):
    return Monitor(class_over("stump", Grid(()), 2), ["a", "b"], RANGES, delta=0.05, **options)


def day(monitor, rng, rewards, rates, size=2000):
    contexts = np.zeros((size, 0), int)
    proposal = monitor.guardrail.propose()
    chances = proposal.probabilities(contexts)
    arms = rng.binomial(1, chances[:, 1])
    seen = rng.binomial(1, np.array([rewards, rates]).T[arms]).astype(float)
    monitor.count(Units(contexts, chances, proposal.floor, arms, seen), rng)


def until_the_stop(monitor, epsilon, *rates):
    rng = np.random.default_rng(0)
    while monitor.guardrail.certified_epsilon > epsilon:
        day(monitor, rng, *rates)
    return monitor.summary(monitor.guardrail.rule)


@pytest.mark.parametrize(
    ("ends", "sides", "margin"),
    [
        ((0, 1), {"at_most": 0.06}, 0.006),
        ((-1, 0), {"at_most": -0.003}, 0.0003),
        ((0, 1), {"at_least": 0.003}, 0.0003),
        ((0, 100), {"at_least": 50}, 2),
        ((0, 1), {"at_least": 0.4, "at_most": 0.45}, 0.005),
    ],
)
def test_the_default_margin(ends, sides, margin):
    limits = {side: {"y": limit} for side, limit in sides.items()}
    stated = checked({"reward": (0, 10), "y": ends}, limits, {}, 0.2)
    assert stated == {"y": pytest.approx(sides | {"margin": margin})}


def test_a_floor_on_a_rare_outcome_deploys_the_better_arm():
    monitor = monitor_of(epsilon=0.02, at_least={"y": 0.003})
    found = until_the_stop(monitor, 0.02, [0.1, 0.2], [0.011, 0.006])
    assert monitor.guardrail.rule == Leaf(1)
    assert found.benchmark().startswith("the best rule that keeps the mean of y at or over 0.0033")


def test_a_floor_rules_out_the_arm_that_is_under_it():
    monitor = monitor_of(epsilon=0.02, at_least={"y": 0.3})
    until_the_stop(monitor, 0.02, [0.1, 0.2], [0.4, 0.25])
    assert monitor.guardrail.rule == Leaf(0)


def test_a_margin_that_no_rule_keeps_does_not_empty_the_comparison():
    """The worse arm is shown to comply first, and the better one has over half as much room."""
    monitor = monitor_of(epsilon=0.02, at_most={"y": 0.1}, margins={"y": 0.09})
    found = until_the_stop(monitor, 0.02, [0.1, 0.3], [0.06, 0.075])
    assert monitor.guardrail.rule == Leaf(1)
    assert found.benchmark().endswith("half as much room as the gentlest rule")


def test_a_stop_gives_way_to_a_rule_that_is_later_shown_to_comply_and_to_be_better():
    monitor, rng = (
        monitor_of(epsilon=0.02, at_most={"y": 0.3}, margins={"y": 0.1}),
        np.random.default_rng(0),
    )
    stops = []
    for _ in range(25):
        day(monitor, rng, [0.1, 0.3], [0.02, 0.275])
        stops.append(monitor.guardrail.certified_epsilon <= 0.02 and monitor.guardrail.rule)
    assert Leaf(0) in stops and stops[-1] == Leaf(1)


def test_the_bets_under_a_cap_never_follow_the_floor():
    monitor = monitor_of(epsilon=0.02, at_most={"y": 0.3})
    assert monitor.guardrail.propose().floor == 1 / 2
    day(monitor, np.random.default_rng(0), [0.1, 0.3], [0.1, 0.1], size=100)
    expected = 0.8 * np.minimum(2.5 ** -np.arange(8) / 2, 1 / 4)
    np.testing.assert_allclose(monitor.state()[1]["stakes"], 100 * expected)


@pytest.mark.parametrize(
    "levels", [[1] * 5 + [4, 4] + [1] * 5 + [4, 4], np.linspace(0.5, 3.5, 14), [1] * 3 + [2.5] * 11]
)
def test_intervals_and_caps_follow_the_mean_so_far_under_swings_a_trend_and_a_step(levels):
    monitor, rng = monitor_of(epsilon=0.03, at_most={"y": 0.12}), np.random.default_rng(0)
    rules = []
    for days, level in enumerate(levels, 1):
        day(monitor, rng, [0.1, 0.2], [0.02 * level, 0.07 * level])
        found, mean = monitor.summary(None), 0.07 * np.mean(levels[:days])
        low, high = found.arms["b"]["y"].interval
        rules.append(monitor.guardrail.rule)
        assert low < mean < high and (high <= 0.12 or rules[-1] != Leaf(1))
    assert Leaf(1) in rules and rules[-1] != Leaf(1)
    assert [each.rule for each in found.withdrawn] == ["b for everyone"]


def test_a_withdrawal_reaches_the_status_and_the_page(tmp_path):
    options = {"outcomes": {"kept": (0, 1)}, "at_least": {"kept": 0.7}, "epsilon": 0.1, "seed": 0}
    test = Experiment.new(tmp_path / "a.db", actions=["a", "b"], reward_range=(0, 1), **options)
    statuses = []
    for first, kept in [(0, 1), (600, 0.3)]:
        units = test.assign(pd.DataFrame({"id": first + np.arange(600)}))
        test.record(units[["id"]].assign(reward=units["action"] == "b", kept=kept))
        statuses.append(test.status(report=tmp_path / "a.html"))
    before, after = (status.to_dict() for status in statuses)
    assert before["stopped"] and before["policy"]["rule"] == "b for everyone"
    assert before["caps"] == {"kept": {"at_least": 0.7, "margin": pytest.approx(0.03)}}
    assert (after["stopped"], after["policy"]) == (False, None)
    assert after["withdrawn"] == [{"rule": "b for everyone", "samples": 1200}]
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert "The stop at 600 units was withdrawn at 1,200" in page
    assert "no longer show that it keeps the mean of kept at or over 0.7" in page
