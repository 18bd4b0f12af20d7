import json

import numpy as np
import pytest

from optpolicy import InputError
from optpolicy.bandits.resumable import Units
from optpolicy.common.results import Reported
from optpolicy.live.monitoring.summary import Summary
from optpolicy.policies.registry import POLICY_CLASSES
from optpolicy.rules.tree import Leaf


def covers(interval, *values):
    return interval[0] <= min(values) and max(values) <= interval[1]


def claims(shop, monitor, rule):
    """Return whether each of the intervals is right."""
    found, truths = monitor.summary(rule), np.array([shop.truth(each) for each in shop.rules])
    optimal = truths[truths[:, 0] > truths[:, 0].max() - 1e-9]
    own, control = shop.truth(rule), shop.truth(Leaf(0))
    return [
        right
        for k, name in enumerate(("reward", "harm"))
        for right in (
            covers(found.arms["a"][name].interval, control[k]),
            covers(found.outcomes[name].interval, own[k]),
            covers(found.outcomes[name].lift["a"], own[k] - control[k]),
            covers(found.best_rule[name], *optimal[:, k]),
        )
    ]


def test_intervals_hold_at_all_looks_for_the_rule_that_looks_best(make_shop):
    """At δ = ½ some must fail, which shows that a failure is seen."""
    shop, rng, runs, held = make_shop(tie=True), np.random.default_rng(0), 40, []
    for _ in range(runs):
        monitor, looks = shop.monitor(delta=0.5), []
        for size in (16, 16, 32, 64, 128, 256, 512, 1024):
            monitor.count(Units(*shop.batch(size, rng)), rng)
            looks.append(claims(shop, monitor, monitor.leader))
        held.append(np.all(looks, axis=0))
    assert 0.5 <= np.mean(held, axis=0).min() < 1


@pytest.mark.parametrize("name", POLICY_CLASSES)
def test_every_class_gets_narrow_intervals_from_one_large_batch(make_shop, name):
    shop, rng = make_shop(name), np.random.default_rng(1)
    monitor = shop.monitor()
    monitor.count(Units(*shop.batch(20_000, rng)), rng)
    assert all(claims(shop, monitor, monitor.leader))
    assert np.diff(monitor.summary(monitor.leader).best_rule["reward"]) < 0.07


def test_without_covariates_the_best_rule_is_the_best_arm(make_shop):
    shop, rng = make_shop(covariates=False), np.random.default_rng(2)
    shop.means[:, 1, 0] = 0.7
    monitor = shop.monitor()
    monitor.count(Units(*shop.batch(5000, rng)), rng)
    found = monitor.summary(Leaf(1))
    assert covers(found.best_rule["harm"], 0.2)
    assert found.best_rule["harm"] == pytest.approx(found.arms["b"]["harm"].interval, abs=0.003)
    assert found.outcomes["reward"].lift["b"] == (0, 0)


def test_before_any_data_the_intervals_are_the_ranges(make_shop):
    found = make_shop().monitor(outcomes={"reward": (-2, 3)}).summary(Leaf(0))
    assert found.best_rule == {"reward": (-2, 3)}
    assert found.arms["b"] == {"reward": Reported(estimate=None, interval=(-2, 3))}
    assert found.outcomes["reward"].lift["b"] == (-5, 5)


def test_units_of_measure_change_nothing(make_shop):
    shop = make_shop()
    *batch, outcomes = shop.batch(3000, np.random.default_rng(3))
    plain = shop.monitor(at_most={"harm": 0.35})
    ranges = {"reward": (10, 30), "harm": (-100, 100)}
    scaled = shop.monitor(outcomes=ranges, epsilon=1, at_most={"harm": -30})
    plain.count(Units(*batch, outcomes), np.random.default_rng(0))
    scaled.count(Units(*batch, outcomes * [20, 200] + [10, -100]), np.random.default_rng(0))
    assert scaled.guardrail.rule == plain.guardrail.rule is not None
    certified = plain.guardrail.certified_epsilon
    assert scaled.guardrail.certified_epsilon == pytest.approx(20 * certified)
    one, other = (each.summary(Leaf(2)).outcomes["harm"] for each in (plain, scaled))
    assert other.interval == pytest.approx(200 * np.array(one.interval) - 100)
    assert other.lift["a"] == pytest.approx(200 * np.array(one.lift["a"]))


def test_a_replay_keeps_its_choices_and_unknown_outcomes_only_widen(make_shop):
    shop = make_shop()
    *batch, outcomes = shop.batch(2000, np.random.default_rng(4))
    whole, lacking = shop.monitor(), shop.monitor()
    choices = json.loads(json.dumps(whole.count(Units(*batch, outcomes), np.random.default_rng(0))))
    outcomes[::50] = np.nan
    assert lacking.count(Units(*batch, outcomes), np.random.default_rng(0), choices) == choices
    for name in ("reward", "harm"):
        inner, outer = (each.summary(Leaf(1)).outcomes[name] for each in (whole, lacking))
        assert covers(outer.interval, *inner.interval)
        assert covers(outer.lift["c"], *inner.lift["c"])
        assert outer.interval != inner.interval


def run_to_the_end(shop, rng, **options):
    monitor, samples, forecasts = shop.monitor(**options), 0, {}
    while monitor.guardrail.certified_epsilon > 0.05:
        proposal = monitor.guardrail.propose()
        monitor.count(Units(*shop.batch(proposal.size, rng, proposal)), rng)
        samples += proposal.size
        forecasts[samples] = samples + monitor.guardrail.remaining_samples()
    return monitor, [total / samples for seen, total in forecasts.items() if seen > samples / 4]


@pytest.mark.parametrize("seed", range(3))
def test_the_capped_rule_complies_and_matches_those_under_the_margin(make_shop, seed):
    """The best rule has a harm of 0.35, just over the cap."""
    shop = make_shop()
    monitor, forecasts = run_to_the_end(shop, np.random.default_rng(seed), at_most={"harm": 0.345})
    truths = np.array([shop.truth(rule) for rule in shop.rules])
    value, harm = shop.truth(monitor.guardrail.rule)
    assert harm <= 0.345
    assert value >= truths[truths[:, 1] <= 0.345 - 0.0345, 0].max() - 0.05
    assert 0.5 < np.median(forecasts) < 2
    found = monitor.summary(monitor.guardrail.rule)
    assert found.benchmark() == "the best rule that keeps the mean of harm at or under 0.3105"


def test_when_no_rule_can_comply_none_is_given(make_shop):
    monitor, _ = run_to_the_end(make_shop(), np.random.default_rng(0), at_most={"harm": 0.06})
    assert monitor.guardrail.infeasible
    assert monitor.guardrail.rule is None
    assert next(monitor.summary(None).verdict()).startswith("No rule keeps the mean of harm at or")


def test_a_cap_just_at_the_gentlest_rule_is_called_borderline(make_shop):
    shop, rng = make_shop(), np.random.default_rng(0)
    monitor = shop.monitor(at_most={"harm": 0.1}, margins={"harm": 0.05})
    monitor.count(Units(*shop.batch(5000, rng)), rng)
    assert monitor.guardrail.certified_epsilon == 1
    assert "may take very long" in list(monitor.summary(None).verdict())[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"at_most": {"harms": 0.1}}, "Did you mean 'harm'"),
        ({"at_most": {"reward": 0.1}}, "not a further outcome"),
        ({"at_most": {"harm": 3}}, "between 0 and 1"),
        ({"at_most": {"harm": float("nan")}}, "between 0 and 1"),
        ({"at_most": {"harm": 0.1}, "margins": {"harm": 0}}, "margin of 'harm'"),
        ({"at_least": {"harm": 0}}, "The floor on 'harm' is on its mean"),
        ({"at_least": {"harm": 0.3}, "at_most": {"harm": 0.2}}, "below its cap"),
        ({"margins": {"harm": 0.1}}, "has no cap"),
    ],
)
def test_a_cap_that_means_nothing_is_refused(make_shop, options, message):
    with pytest.raises(InputError, match=message):
        make_shop().monitor(**options)


def test_a_class_too_large_to_list_takes_no_cap(make_shop, monkeypatch):
    monkeypatch.setattr("optpolicy.live.monitoring.monitor.MOST_LISTED", 9000)
    with pytest.raises(InputError, match="9,165 policies, too many for a cap"):
        make_shop("tree").monitor(at_most={"harm": 0.3})


def test_the_words_round_each_interval_outwards():
    arms = {"a": {"y": Reported(estimate=None, interval=(0.10061, 0.15011))}}
    known = {"confidence": 0.95, "outcomes": {}, "arms": arms, "best_rule": {"y": (-0.00001, 0.2)}}
    verdicts = dict.fromkeys(["infeasible", "borderline", "narrowed"], False)
    found = Summary(**known, **verdicts, caps={}, trend=None, withdrawn=[])
    assert found.rows() == [["The best rule", "-0.001 to 0.200"], ["Everyone: a", "0.100 to 0.151"]]
