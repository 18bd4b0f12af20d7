import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtri

from optpolicy import InputError
from optpolicy.bandits.learners.resumable import ResumableTracking
from optpolicy.bandits.resumable import Units
from optpolicy.inference.decisions.regret import Regret
from optpolicy.inference.intervals import contrast
from optpolicy.inference.listed.evidence import listed_evidence
from optpolicy.inference.scores.base import Scores
from optpolicy.policies.registry import policy_class
from optpolicy.simulation.planning.api import plan
from optpolicy.simulation.planning.fixed import FixedTrials, _coarsened
from optpolicy.simulation.planning.posterior import PilotRows, Truths, draw_truths
from optpolicy.simulation.planning.result import Plan, Size

PEOPLE = pd.DataFrame({"age": np.repeat(np.arange(10), 2), "idle": np.tile([0, 1], 10)})
RULES = policy_class("stump", PEOPLE, 2)
CONTEXTS = RULES.grid.encode(PEOPLE)
RATES = np.where(PEOPLE[["age"]] < 5, [0.2, 0.23], [0.25, 0.2])
HARMS = np.tile([0.1, 0.2], (20, 1))
COLUMNS = {"treatment": "arm", "primary": "y", "covariates": ["age", "idle"]}


def trial(size, rng, rates=RATES):
    people, arms = rng.integers(20, size=size), rng.integers(2, size=size)
    y, harm = (rng.binomial(1, means[people, arms]) for means in (rates, HARMS))
    return PEOPLE.iloc[people].assign(profile=people, arm=arms, y=y, harm=harm)


def test_a_fixed_trial_of_two_tied_arms_has_its_closed_form():
    """The bound is z·s − |difference|, with s² = 4σ²/n. The median |difference| is 0.674·s."""
    found = plan(rates={"a": 0.3, "b": 0.3}, epsilon=0.05, runs=1).fixed
    expected = 4 * 0.21 * ((-ndtri(0.025) - ndtri(0.75)) / 0.05) ** 2
    assert found.median == pytest.approx(expected, rel=0.35)
    assert found.range[0] < found.median < found.samples == found.tied <= found.range[1]


def test_no_fixed_trial_is_planned_on_a_handful_of_events():
    rare = Truths(np.tile([0.001, 0.003], (1, 20, 1)), None)
    sizes = FixedTrials(RULES, PEOPLE, [rare], np.random.default_rng(0)).sizes(rare, 0.1, 0.05)
    assert min(sizes) == pytest.approx(2 * 10 / 0.002, rel=0.01)


def test_real_trials_of_the_planned_size_give_the_planned_bound_and_width():
    rng, truths = np.random.default_rng(0), [Truths(m[None], None) for m in (RATES, HARMS)]
    trials = FixedTrials(RULES, PEOPLE, truths, rng)
    size, regrets, widths = int(np.median(trials.sizes(truths[0], 0.015, 0.05))), [], []
    for _ in range(41):
        rows = trial(size, rng)
        means = np.dstack([RATES, HARMS])[rows.profile]
        played = np.eye(2)[rows.arm][..., None]
        scores = Scores(means + 2 * played * (rows[["y", "harm"]].to_numpy()[:, None] - means))
        evidence = listed_evidence(scores, CONTEXTS[rows.profile], RULES, rng=rng, draws=500)
        regrets.append(Regret(evidence, 0.05).of(evidence.best))
        widths.append(
            contrast.interval(evidence, 1, contrast.plausible(evidence, 0.05), 0.05).width
        )
    assert np.median(regrets) == pytest.approx(0.015, rel=0.2)
    planned = trials.widths(truths[0], size, 0.05)
    assert planned == pytest.approx([np.median(widths)], rel=0.25)


def test_a_pilots_noise_is_not_taken_for_heterogeneity_but_an_effect_is():
    def gains(rates):
        rng = np.random.default_rng(1)
        rows = trial(4000, rng, rates)
        people = np.unique(rows.profile, return_index=True)[1]
        given = PilotRows(RULES.grid, CONTEXTS[rows.profile], rows.arm.values, np.ones(4000), False)
        means = draw_truths(given, rows.y.to_numpy(), people, 15, rng).means
        return np.median(means.max(axis=2).mean(axis=1) - means.mean(axis=1).max(axis=1))

    assert gains(np.full((20, 2), 0.3)) < 0.003
    strong = np.where(PEOPLE[["age"]] < 5, [0.2, 0.4], [0.4, 0.2])
    assert gains(strong) == pytest.approx(0.1, abs=0.02)


def test_the_live_size_for_skewed_revenue_is_that_of_the_learner_on_real_units():
    rng = np.random.default_rng(2)

    def revenue(bought):
        return bought * np.minimum(rng.lognormal(3, 1, len(bought)), 200)

    def stop():
        learner = ResumableTracking(RULES, CONTEXTS, (0, 200), delta=0.05, epsilon=1)
        while not learner.stopped:
            proposal = learner.propose()
            people = rng.integers(20, size=proposal.size)
            chances = proposal.probabilities(CONTEXTS[people])
            arms = (rng.random(len(people)) < chances[:, 1]).astype(int)
            rewards = revenue(rng.binomial(1, RATES[people, arms]))
            units = Units(CONTEXTS[people], chances, proposal.floor, arms, rewards[:, None])
            learner.count(units, rng)
        return learner.rule.samples

    pilot = trial(10_000, rng).assign(y=lambda rows: revenue(rows.y))
    found = plan(pilot, **COLUMNS, epsilon=1, reward_range=(0, 200), runs=21)
    assert 0.5 < found.live.samples / np.median([stop() for _ in range(11)]) < 2
    assert found.warnings == []


def test_a_coarser_class_keeps_labels_as_typed(monkeypatch):
    people = pd.DataFrame({"age": np.arange(300), "gene": ["BB", "Bb", "bb"] * 100})
    rules = policy_class("stump", people, 2, as_typed=["gene"])
    monkeypatch.setattr("optpolicy.simulation.planning.fixed._MOST_RULES", rules.size - 1)
    coarser = _coarsened(rules, people)
    assert coarser.size < rules.size
    assert coarser.grid.covariates[1] == rules.grid.covariates[1]


def test_a_plan_does_not_depend_on_units_or_direction():
    pilot = trial(2000, np.random.default_rng(3))
    options = {"treatment": "arm", "primary": "y", "runs": 2}
    plain = plan(pilot, **options, epsilon=0.0625)
    mirrored = plan(pilot.assign(y=8 - 4 * pilot.y), **options, epsilon=0.25, lower_is_better=True)
    assert (mirrored.fixed, mirrored.live) == (plain.fixed, plain.live)
    assert json.loads(json.dumps(plain.to_dict()))["live"]["samples"] == plain.live.samples


@pytest.mark.parametrize(
    ("live", "prefer"), [([800], "live"), ([810], "fixed"), ([1, 1, 5000], "fixed")]
)
def test_the_advice_comes_first(live, prefer):
    found = Plan(0.01, 0.05, 1, Size.of(live, [9000]), Size.of([1000], [2000]))
    assert found.to_dict()["prefer"] == prefer
    assert str(found).startswith(f"Prefer a {prefer}")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"primary": "why"}, "why"),
        ({"covariates": ["age", "y"]}, "two roles"),
        ({"epsilon": None}, "epsilon"),
        ({"epsilon": 5}, "in the outcome's units"),
        ({"treatment": "profile"}, "usable rows"),
        ({"primary": "never"}, "says nothing of its noise"),
        ({"reward_range": (0, 0.5)}, "outside the reward range"),
        ({"rates": {"a": 0.1, "b": 0.2}}, "give only one"),
        ({"prices": [1, 2]}, "without a table"),
        (
            {"covariates": "b", "events": {"b": {"columns": "y", "codes": 1, "otherwise": 0}}},
            "gives an outcome",
        ),
    ],
)
def test_a_mistake_with_a_pilot_is_named(change, message):
    pilot = trial(100, np.random.default_rng(4)).assign(never=0)
    with pytest.raises(InputError, match=message):
        plan(pilot, **COLUMNS | {"epsilon": 0.05} | change)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "or guess --rates"),
        (COLUMNS, "Give the trial's table"),
        ({"rates": {"a": 0.1}}, "two arms"),
        ({"rates": [0.1, 0.2]}, "label and rate"),
        ({"rates": {"a": 10, "b": 12}}, "Rates lie from 0 to 1"),
        ({"rates": {"a": 10, "b": 12}, "reward_range": (0, 50)}, "--sd"),
        ({"rates": {"a": 10, "b": 12}, "reward_range": (0, 50), "sd": 30}, "at most 25"),
        ({"prices": [1, 2]}, "demand"),
        ({"price_range": (1, 3), "demand": {1: 0.5, 2: 0.2}}, "rates from 1 to 3"),
    ],
)
def test_a_mistake_in_the_guesses_is_named(options, message):
    with pytest.raises(InputError, match=message):
        plan(epsilon=0.05, **options)


def test_a_plan_without_covariates_runs_the_pairwise_bets():
    """They take about 1,600 units here, and nominees over 8,000."""
    rates = dict(zip("abcde", [0.3, 0.21, 0.2, 0.19, 0.18], strict=True))
    assert plan(rates=rates, epsilon=0.01, delta=0.1, runs=5).live.samples < 3_000


@pytest.mark.parametrize("greatest", [1e100, 1e200])
def test_a_reward_range_too_wide_to_square_is_refused(greatest):
    with pytest.raises(InputError, match="less than 1e100 apart"):
        plan(rates={"a": 0.1, "b": 0.2}, sd=0.3, epsilon=0.05, reward_range=(0, greatest))
