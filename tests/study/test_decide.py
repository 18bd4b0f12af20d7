"""From a table to a decision. In the planted trial the drug helps above age 50, and costs 10."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from optpolicy.common.errors import InputError

RULE = "if age > 50 then Drug, otherwise None"


def covers(found, value):
    return found["interval"][0] <= value <= found["interval"][1]


@pytest.fixture(scope="module")
def noise(planted):
    return planted.assign(score=np.random.default_rng(0).normal(size=len(planted)))


def test_a_rule_that_beats_every_arm_is_recommended_first(result):
    found = result.to_dict()
    advised = found["recommendation"]
    assert result.recommendation == result.policy
    assert str(result).startswith(f"Recommendation: {RULE}.")
    assert covers(advised["outcomes"]["cost"], 5) and covers(advised["outcomes"]["score"], 1)
    assert covers(advised["against"]["Drug"]["cost"], -5)
    assert advised["outcomes"]["score"]["estimate"] is None
    assert 0 <= advised["regret"] < 0.1
    old, young = advised["leaves"]
    assert (old["who"], old["arm"], old["rows"] + young["rows"]) == ("age > 50", "Drug", 1200)
    assert young["means"]["Drug"]["score"] == pytest.approx(-2, abs=0.1)


def test_one_arm_is_recommended_with_the_plain_difference_of_a_t_test(run, noise):
    frame = noise.assign(score=noise.score + 0.5 * (noise.arm == "Drug"))
    result = run(frame, subsidiary=None)
    found, groups = result.to_dict(), (frame.score[frame.arm == arm] for arm in ("Drug", "None"))
    assert (found["decision"]["verdict"], found["subsidiary"]) == ("best_arm", {})
    assert result.recommendation.rule == "Drug for everyone"
    expected = stats.ttest_ind(*groups, equal_var=False).confidence_interval()
    difference = found["arms"]["Drug"]["against"]["None"]["score"]["interval"]
    assert difference == pytest.approx(list(expected), abs=0.015)
    assert found["recommendation"]["against"]["None"]["score"]["interval"] == difference


def test_noise_is_never_advice(run, noise, tmp_path):
    result = run(noise)
    assert result.recommendation is None and result.policy.columns
    assert result.to_dict()["decision"]["contenders"] == ["Drug", "None"]
    said = " ".join(str(result).split())
    assert re.search("None for everyone loses at most [^-]*(-0.[^-]*)*least of any arm", said)
    result.save_report(tmp_path / "r.html")
    assert 'class="tree"' not in (tmp_path / "r.html").read_text(encoding="utf-8")
    assert run(noise, usual="none").recommendation.rule == "None for everyone"


def test_usual_care_that_is_beaten_is_not_kept(run, noise):
    third = np.where(np.arange(1200) % 3 == 0, "Old", noise.arm)
    frame = noise.assign(arm=third, score=noise.score - (third == "Old"))
    found = run(frame, usual="Old", probabilities=dict.fromkeys(set(third), "1/3")).to_dict()
    assert (found["recommendation"], found["decision"]["contenders"]) == (None, ["Drug", "None"])


def test_a_budget_is_kept_and_its_cost_is_an_outcome(run, planted):
    result = run(planted, costs={"Drug": 10, "None": 0}, budget=3, usual="None")
    found, share = result.to_dict(), (result.recommendation.predict(planted) == "Drug").mean()
    assert 0.2 <= share < 0.3
    assert found["recommendation"]["outcomes"]["arm_cost"]["estimate"] == pytest.approx(10 * share)
    assert found["decision"]["caps"][0]["certified"] <= 3
    assert found["recommendation"]["beats_usual"]
    assert found["policy"]["rule"] == RULE
    frontier = pd.DataFrame(found["frontier"]["arm_cost"]).dropna()
    truth = np.minimum(frontier.caps // 0.5 / 10, 1)  # each year of age costs 0.5, and gains 0.1
    assert ((frontier.certified <= truth) & (truth <= frontier.possible)).all()


def test_a_floor_is_a_cap_on_the_negative_and_its_column_need_not_be_listed(run, planted):
    capped = run(planted, at_most={"harm": 0.17})
    floored = run(planted.assign(harm=1 - planted.harm), at_least={"HARM": 0.83})
    assert capped.recommendation.rule == floored.recommendation.rule != RULE
    ends = [each.to_dict()["decision"]["caps"][0]["certified"] for each in (capped, floored)]
    assert sum(ends) == pytest.approx(1, abs=0.005)


def test_a_cap_that_cannot_be_certified_names_one_that_can(run, planted):
    result = run(planted, at_most={"harm": 0.01})
    assert result.recommendation is None
    named = str(result).split("harm at or below ")[2].partition("%")[0]
    assert run(planted, at_most={"harm": float(named) / 100}).recommendation


def test_a_tolerance_buys_less_of_the_first_subsidiary_outcome(run, planted):
    advised = run(planted, tolerance=0.5).to_dict()["recommendation"]
    assert advised["regret"] <= 0.5 and advised["outcomes"]["cost"]["estimate"] < 4
    assert advised["outcomes"]["score"]["interval"][1] > 0.5


def test_a_tolerance_buys_more_of_an_outcome_that_has_a_floor(run, planted):
    result = run(planted, tolerance=0.5, at_least={"cost": 1})
    assert result.to_dict()["recommendation"]["outcomes"]["cost"]["estimate"] > 6
    assert "has the most cost" in " ".join(str(result).split())


@pytest.mark.parametrize("usual", [None, "None"])
@pytest.mark.parametrize("effect", [0, 0.5, "by age"])
def test_a_cap_that_binds_nothing_changes_no_advice(run, noise, usual, effect):
    gain = np.sign(noise.age - 50.5) if effect == "by age" else effect
    frame = noise.assign(score=noise.score + gain * (noise.arm == "Drug"))
    free, capped = (run(frame, usual=usual, at_most=cap).to_dict() for cap in ({}, {"cost": 99}))
    assert capped["recommendation"] == free["recommendation"]
    for key in ("verdict", "contenders", "reference"):
        assert capped["decision"][key] == free["decision"][key]
    assert (free["best_certified"], capped["best_certified"]["rule"]) == (
        None,
        free["policy"]["rule"],
    )


def test_a_cap_that_binds_does_not_pass_noise_off_as_advice(run, noise):
    result = run(noise, at_most={"cost": 8})
    said = " ".join(str(result).split())
    assert result.recommendation.rule == "None for everyone" and result.best_certified.columns
    assert "It is the only arm that is certified to keep cost at or below 8." in said
    assert f"and is not advice: {result.best_certified.rule}." in said
    assert run(noise, at_most={"cost": 8}, usual="None").to_dict()["decision"]["verdict"] == "usual"


@pytest.mark.parametrize("usual", [None, "None"])
def test_a_control_that_misses_its_certificate_by_chance_must_still_be_beaten(run, noise, usual):
    drug = noise.arm == "Drug"
    harm = 1 * (noise.groupby("arm").cumcount() < np.where(drug, 24, 36))  # 4% and 6%
    frame = noise.assign(score=noise.score - 0.4 * drug, harm=harm)
    result = run(frame, at_most={"harm": 0.075}, usual=usual)
    decision = result.to_dict()["decision"]
    assert (decision["certified_arms"], decision["contenders"]) == (["Drug"], ["None"])
    assert result.recommendation is None and result.best_certified
    assert "Giving everyone None is neither certified to keep" in " ".join(str(result).split())


def test_the_best_certified_rule_stands_if_no_single_arm_is_certified(run, noise):
    result = run(noise, at_most={"cost": 8}, at_least={"cost": 2})
    assert result.to_dict()["decision"]["verdict"] == "within_caps"
    assert result.recommendation == result.best_certified


def test_usual_care_is_not_kept_when_a_rule_beats_it_and_it_beats_a_noisy_arm(run):
    row = np.arange(6000)
    age, arm, sign = np.linspace(-1, 1, 6000), row % 3, np.where(row // 3 % 2, 1, -1)
    score = (arm == 1) * 0.26 * np.sign(age) + np.where(arm == 2, 10 * sign - 0.52, sign)
    options = {"subsidiary": None, "covariates": "age", "usual": 0, "draws": 2000}
    options["policies"] = "stump"
    frame = pd.DataFrame({"age": age, "arm": arm, "score": score})
    found = run(frame, probabilities=dict.fromkeys(range(3), "1/3"), **options).to_dict()
    assert found["decision"]["verdict"] == "personalised" and found["recommendation"]["beats_usual"]


def test_the_verdict_says_what_no_data_can_settle(run, planted, result):
    assert result.to_dict()["decision"]["confounding"] is None and "assumes" not in str(result)
    unsure = run(
        planted.assign(score=planted.score.mask(planted.index % 10 == 0)), probabilities=None
    )
    found, verdict = unsure.to_dict()["decision"]["confounding"], str(unsure).split("\n\n")[0]
    assert found["strength"] > 0.5 > 0.05 > found["covariate_strength"]
    for claim in (f"explain {int(100 * found['strength'])}", "missing (10% for score) fared like"):
        assert claim in " ".join(verdict.split())
    assert not unsure.warnings and found["given"] is None
    given = run(planted, probabilities=None, rule=result.policy).to_dict()["decision"]
    assert given["confounding"]["given"] > given["confounding"]["strength"]  # it pays for no search


def test_a_given_rule_may_use_other_columns_and_comes_first(run, planted, tmp_path):
    frame = planted.assign(years=planted.age + 100)
    frame.loc[::10, "score"] = np.nan
    run(frame, covariates="years", cut_points={"years": [155]}).policy.save(tmp_path / "rule.json")
    result = run(frame, rule=tmp_path / "rule.json", usual="None", at_most={"cost": 2})
    given = result.to_dict()["given"]
    assert str(result).startswith("The given rule: if years > 155 then Drug")
    assert covers(given["outcomes"]["score"], 0.5) and covers(given["outcomes"]["cost"], 2.5)
    assert 0.5 <= given["regret"] < 0.7
    assert given["leaves"][0]["rows"] == (frame.age > 55).sum()
    assert not given["caps"][0]["met"]


def test_the_trials_own_rule_given_back_draws_a_warning(run, planted, result):
    assert "fitted on these rows" in run(planted, rule=result.policy).warnings[0]


def test_a_rate_without_events_has_about_the_exact_limit(run, planted):
    found = run(planted.assign(cost=0)).to_dict()
    exact = stats.binomtest(0, 600).proportion_ci().high
    intervals = [
        *found["subsidiary"]["cost"].values(),
        found["policy"]["outcomes"]["cost"]["interval"],
    ]
    assert all(low == 0 and 0.95 * exact < high < 1.25 * exact for low, high in intervals)
    low, high = found["arms"]["Drug"]["against"]["None"]["cost"]["interval"]
    assert -low == high == pytest.approx(exact, rel=0.05)


def test_a_rule_under_which_no_event_was_seen_has_about_the_exact_limit(run, planted):
    wrong = (planted.arm == "Drug") != (planted.age > 50)
    found = run(planted.assign(cost=1 * (wrong & (planted.index % 4 == 0)))).to_dict()
    low, high = found["recommendation"]["outcomes"]["cost"]["interval"]
    assert low == 0 and high > stats.binomtest(0, 600).proportion_ci().high


@pytest.mark.parametrize(("least", "unit"), [(0, 100), (1, 1), (-3, 0.5)])
def test_an_event_has_the_same_intervals_in_any_units(run, planted, least, unit):
    event = 1 * ((planted.arm == "None") & (planted.index < 8))
    plain, other = (
        run(planted.assign(cost=each)).to_frame() for each in (event, least + unit * event)
    )
    ends = [each.query("outcome == 'cost'")[["low", "high"]] for each in (plain, other)]
    np.testing.assert_allclose((ends[1] - least) / unit, ends[0], atol=1e-6)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"usual": "Drugs"}, "Did you mean 'Drug'"),
        ({"costs": {"Drug": 1}}, "a cost for 'None' too"),
        ({"costs": {"Drug": 1, "drug": 2, "None": 0}}, "one arm twice"),
        ({"at_most": {"cost": 3}, "at_least": {"Cost": 6}}, "above its cap"),
        ({"budget": 3}, "needs the costs"),
        ({"at_most": {"harm": 3}}, "0.03 for 3%"),
        ({"at_most": {"harms": 0.1}}, "no column 'harms'"),
        ({"at_most": {"age": 50}}, "cannot be a covariate"),
        ({"tolerance": 0.1, "subsidiary": None}, "name one"),
        ({"tolerance": -1}, "tolerance"),
        ({"rule": "absent.json"}, "absent.json"),
    ],
)
def test_mistakes_are_refused_with_their_cause(run, planted, options, cause):
    with pytest.raises(InputError, match=cause):
        run(planted, **options)
