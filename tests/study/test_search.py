"""Restricted classes and rules on a learned score, from a table to a rule."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from optpolicy import InputError, infer, load_rule
from optpolicy.inference.decisions.assessments import Assessor
from optpolicy.inference.scores.outcomes.plain import Plain
from optpolicy.study.deciding import decided
from optpolicy.study.demands import Demands
from optpolicy.study.learning import learned
from optpolicy.study.learning.eligibility import is_learned
from optpolicy.study.learning.forecasts import base_arm
from optpolicy.study.scores import fit_scores
from optpolicy.study.search import filling_of, search_for
from optpolicy.study.spec import make_study
from optpolicy.study.trial import prepare
from optpolicy.study.variables import read_variables
from optpolicy.tables.columns import Table

TWELVE = [f"x{j}" for j in range(12)]


def randomised(seed, effect, rows=2000, arms=2):
    """Each arm beyond the first gains `effect`, and every other one loses it."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 12)), columns=TWELVE)
    frame["arm"], frame["other"] = rng.integers(arms, size=rows), rng.normal(size=rows)
    signs = np.array([0, 1, -1, 1])[frame.arm]
    return frame.assign(y=frame.x0 + signs * effect(frame) + rng.normal(size=rows))


def spread(frame):
    return frame[TWELVE].sum(axis=1) / 12**0.5 / 2


def prepared(frame, **options):
    arms = frame.arm.nunique()
    defaults = {"treatment": "arm", "primary": "y", "subsidiary": "other", "covariates": TWELVE}
    defaults |= {
        "outcome_model": "linear",
        "policies": "score",
        "probabilities": dict.fromkeys(range(arms), 1 / arms),
    }
    study = make_study(defaults, options)
    return prepare(read_variables(Table(frame), study), study), study


def searched(trial, study):
    return search_for(trial, study).taught(trial, Demands.of(study, trial))


def fitted(frame, **options):
    trial, study = prepared(frame, usual="0", draws=100, **options)
    search = searched(trial, study)
    evidence = search.evidence(fit_scores(trial, study).scores)[0]
    row = Assessor(evidence, 0.05).fitted().policy
    rule = search.rule(evidence.catalogue.policy(row))
    assert (rule.choices(trial.covariates) == evidence.catalogue.picks(row)).all()
    return rule


def gain(rule, effect):
    people = randomised(99, effect, 10_000)
    return (effect(people) * (rule.predict(people) == "1")).mean()


def test_a_score_gains_twice_what_the_best_stump_can_from_a_spread_effect():
    best_stump = 0.5 / 12**0.5 / (2 * np.pi) ** 0.5
    assert gain(fitted(randomised(0, spread)), spread) > 2 * best_stump


def test_the_default_score_follows_a_bend():
    def bend(frame):
        return frame.x1.abs() - 0.8

    assert gain(fitted(randomised(0, bend, 4000)), bend) > 0.8 * 0.24


@pytest.mark.parametrize(
    "model",
    [
        "linear",
        RandomForestRegressor(10, min_samples_leaf=20),
        LogisticRegression(),
        make_pipeline(StandardScaler(), KNeighborsRegressor(50)),
    ],
)
def test_any_estimator_learns_the_score_and_heeds_weights(model):
    frame = randomised(0, lambda f: np.where(f.index % 3, -f.x1, f.x1), 3000)
    frame["weight"] = np.where(frame.index % 3, 1, 20)
    rule = fitted(frame, covariates=["x0", "x1"], weights="weight", score_model=model)
    assert gain(rule, lambda people: people.x1) > 0.2  # of 0.4, and below 0 without the weights


def test_the_default_score_heeds_weights_and_which_way_is_better():
    frame = randomised(0, lambda f: np.where(f.index % 3, -f.x1, f.x1), 3000)
    frame = frame.assign(weight=np.where(frame.index % 3, 1, 20), y=-frame.y)
    assert gain(fitted(frame, weights="weight", lower_is_better=True), lambda f: f.x1) > 0.3


@pytest.mark.parametrize("options", [{}, {"policies": "tree", "at_most": {"other": 0}}])
def test_a_rows_weights_rest_on_no_outcome_of_its_own_fifth_or_a_later_one(options, monkeypatch):
    frame = randomised(0, spread, 400).assign(site=np.arange(400) // 5)
    options = options or {"cut_points": 4}
    trial, study = prepared(frame, cluster="site", covariates=TWELVE[:5], **options)
    stages = learned._stages(trial, study, np.random.default_rng(0))
    monkeypatch.setattr(learned, "_stages", lambda *_: stages)
    monkeypatch.setattr("optpolicy.study.learning.pricing.STEPS", 2)
    stage, scores = stages[1], fit_scores(trial, study).scores

    def weights(changed):
        outcomes = [Plain(np.where(changed, -1, 1) * own.values) for own in trial.outcomes]
        catalogue = searched(replace(trial, outcomes=outcomes), study).learned.catalogue(scores)
        ones = np.tile([0, 1], (400, 1))
        return {catalogue.values(row, ones)[stage <= 2].tobytes() for row in range(len(catalogue))}

    before, later, earlier = weights(False), weights(stage >= 2), weights(stage == 1)
    assert len(before & later) >= len(before) - 1 > 2  # a rule that repeats another is dropped
    assert len(before & earlier) == 2  # the arms


def test_the_order_of_rows_changes_no_score():
    frame = randomised(0, spread, 400)
    assert fitted(frame).predict(frame).equals(fitted(frame[::-1]).predict(frame))


def gappy(frame):
    kind = np.array(["low", "it's", "high", None])[frame.index % 4]
    return frame.assign(x1=frame.x1.mask(frame.index % 5 == 0), x2=frame.x2.round(), kind=kind)


@pytest.mark.parametrize("no_missing_splits", [False, True])
@pytest.mark.parametrize("costs", [None, {0: 0, 1: 1, 2: 3}])
def test_a_score_is_plain_data_that_sql_runs(costs, no_missing_splits, tmp_path):
    frame = gappy(randomised(0, lambda f: f.x1.abs() - f.x2 + (f.index % 4 == 1), 900, 3))
    frame["answer"] = np.array(["Y", "N", None])[frame.index % 3]
    events = {"agreed": {"columns": "answer", "codes": "Y", "otherwise": "N"}}
    options = {"covariates": ["x1", "x2", "kind", "agreed"], "events": events}
    rule = fitted(frame, costs=costs, no_missing_splits=no_missing_splits, **options)
    rule.save(tmp_path / "rule.json")
    assert [path.name for path in tmp_path.iterdir()] == ["rule.json"]
    assert load_rule(tmp_path / "rule.json") == rule
    with closing(sqlite3.connect(":memory:")) as database:
        frame.to_sql("people", database)
        arms = [arm for (arm,) in database.execute(f"SELECT {rule.sql('people')} FROM people")]
    assert arms == rule.predict(frame).tolist()
    assert {"1", "2"} <= set(arms)


def test_an_estimator_is_saved_apart_and_opened_only_on_trust(tmp_path):
    frame, path = randomised(0, spread, 400), tmp_path / "rule.json"
    rule = fitted(frame, score_model="linear")
    rule.save(path)
    assert load_rule(path, trust_model=True).predict(frame).equals(rule.predict(frame))
    with pytest.raises(InputError, match="trust_model"):
        load_rule(path)
    with pytest.raises(InputError, match="SQL cannot run"):
        rule.sql()
    (tmp_path / "rule.model.pickle").write_bytes(b"another model")
    with pytest.raises(InputError, match="not the model that the rule was saved with"):
        load_rule(path, trust_model=True)


@pytest.mark.parametrize("policies", ["threshold", "box", "stump", "tree", "score"])
def test_gaps_can_be_kept_out_of_a_rule(policies):
    frame = gappy(randomised(0, lambda f: 3 * ((f.index % 5 == 0) | (f.index % 4 == 3)) - 1, 1000))
    frame.loc[0, "kind"], frame.loc[1, "kind"] = "high", "high"
    options = {"policies": policies, "covariates": ["x1", "kind"], "cut_points": 3}
    filled = frame.fillna({"x1": frame.x1.quantile(0.5, "lower"), "kind": "high"})
    free, kept = (fitted(frame, no_missing_splits=flag, **options) for flag in (False, True))
    assert not free.predict(frame).equals(free.predict(filled))
    assert kept.predict(frame).equals(kept.predict(filled))


@pytest.mark.parametrize("policies", ["tree", "score"])
def test_no_leaf_is_smaller_than_asked(policies):
    frame = randomised(0, lambda f: np.where(f.x1 > 1.3, 3, -0.2))
    options = {"policies": policies, "covariates": ["x1"]}
    free, kept = (fitted(frame, min_leaf_share=share, **options) for share in (0, 0.25))
    assert (
        np.bincount(free.leaf_of(frame)).min() < 300 < 450 < np.bincount(kept.leaf_of(frame)).min()
    )
    assert len(kept.leaves) > 1


def test_a_budget_buys_the_dear_arm_only_for_those_who_gain_most(tmp_path):
    frame = randomised(0, lambda f: 2 + f.x1, 1800, 4).query("arm != 2")
    frame["y"] += (frame.arm == 3) * 2 * frame.x2.clip(0)
    options = {"treatment": "arm", "primary": "y", "covariates": ["x1", "x2"], "draws": 200}
    result = infer(frame, policies="score", costs={0: 0, 1: 1, 3: 2}, budget=1, **options)
    people = randomised(1, spread, 10_000)
    arms = result.best_certified.predict(people)
    assert 0.85 < arms.map({0: 0, 1: 1, 3: 2}).mean() <= 1
    assert people.x2[arms == 3].mean() > 0.8
    assert people.x1[arms == 0].mean() < -0.8
    result.save_report(tmp_path / "report.html")
    assert "in the order of the score" in (tmp_path / "report.html").read_text()


def test_the_gain_curve_holds_the_true_gains_of_the_top_shares():
    options = {"treatment": "arm", "primary": "y", "covariates": TWELVE, "policies": "score"}
    result = infer(randomised(0, spread), **options, cut_points=9, costs={0: 1, 1: 3})
    curve, people = result.to_dict()["gain_curve"], randomised(1, spread, 20_000)
    shares = np.array(curve["shares"])
    assert np.isin(np.arange(11) * 200, (2000 * shares).round()).all()
    assert len(shares) == 12  # with the price 0
    assert curve["costs"] == pytest.approx(1 + 2 * shares)
    ranked = spread(people).to_numpy()[np.argsort(-result.policy.scores(people)[1])]
    truth = [ranked[: round(20_000 * share)].sum() / 20_000 for share in shares]
    assert (np.less_equal(curve["low"], truth) & np.less_equal(truth, curve["high"])).all()
    error = 2 / 2000**0.5
    for margin in curve["high"][-1] - curve["gain"][-1], curve["gain"][-1] - curve["low"][-1]:
        assert 2.2 * error < margin < 3.4 * error  # between one point's 1.96 and Bonferroni's


@pytest.mark.parametrize(
    ("costs", "usual", "base"),
    [(None, None, 2), (None, 1, 1), ([0, 1, 0], 1, 2), ([0, 1, 0], 0, 0)],
)
def test_the_base_arm_is_the_cheapest_then_usual_care_then_the_worst(costs, usual, base):
    assert base_arm(costs and np.array(costs), usual, np.array([1, 2, 0])) == base


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"policies": "tree", "score_model": "linear"}, "needs --policies score"),
        ({"cut_points": {"x0": [1]}}, "not by covariate"),
        ({"min_leaf_share": 10}, "min_leaf_share"),
        ({"score_model": "builtins:dict"}, "not a scikit-learn estimator"),
        ({"score_model": RandomForestRegressor(-1)}, "could not be fitted"),
        ({"score_model": KNeighborsRegressor(500)}, "could not be fitted"),
        ({"cluster": "site"}, "too small for a learned rule"),
        ({"depth": 3}, "needs --policies tree"),
        ({"policies": "tree", "depth": 4}, "depth"),
        ({"policies": "tree", "depth": 3, "cut_points": 3}, "its own cut points"),
    ],
)
def test_what_cannot_be_searched_is_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        searched(*prepared(randomised(0, spread, 90).assign(site=np.arange(90) % 3), **options))


@pytest.mark.parametrize(
    ("rows", "options", "learns"),
    [
        (1500, {}, True),
        (1499, {}, False),
        (1500, {"weights": "weight"}, False),
        (1500, {"cluster": "hundred"}, True),
        (1500, {"cluster": "fewer"}, False),
        (1500, {"treatment": "lopsided", "probabilities": None}, False),
        (1500, {"cut_points": 5}, False),
        (1500, {"tolerance": 0.1}, False),
        (1500, {"covariates": "lopsided"}, False),
        (300, {"policies": "tree"}, True),
        (300, {"policies": "tree", "covariates": TWELVE[:4]}, False),
        (300, {"policies": "tree", "covariates": TWELVE[:4], "depth": 3}, True),
        (300, {"policies": "tree", "cut_points": 3}, False),
    ],
)
def test_the_sizes_alone_say_whether_a_rule_is_learned(rows, options, learns):
    frame, index = randomised(0, spread, rows), np.arange(rows)
    frame = frame.assign(weight=1 + index % 2, hundred=index % 100, fewer=index % 99)
    trial, study = prepared(
        frame.assign(lopsided=1 * (index < 249)), **{"policies": "auto"} | options
    )
    assert is_learned(trial, study, filling_of(trial, study)) is learns


def test_the_default_is_a_stump_where_one_is_the_truth_and_reports_the_talks_interval():
    frame = randomised(0, lambda f: np.sign(f.x3 - 0.3137))
    options = {"treatment": "arm", "primary": "y", "subsidiary": "other", "covariates": TWELVE[:5]}
    result, listed = (infer(frame, **options, policies=own) for own in (None, "stump"))
    (asked,) = result.recommendation.tree.conditions
    assert (asked.column, asked.cut) == ("x3", pytest.approx(0.3137, abs=0.03))
    assert result.to_dict()["subsidiary"] == listed.to_dict()["subsidiary"]
    assert result.to_dict()["primary"]["interval"] == listed.to_dict()["primary"]["interval"]
    assert np.corrcoef(result.recommendation.scores(frame)[1], frame.x3 > 0.3137)[0, 1] > 0.95


def test_under_a_cap_the_default_spares_those_whom_the_arm_harms():
    frame = randomised(0, lambda f: 1 + f.x1 / 4)
    frame["other"] += frame.arm * 2 * (frame.x2 + frame.x3 > 0)
    options = {"treatment": "arm", "primary": "y", "subsidiary": "other", "covariates": TWELVE[:4]}
    rule = infer(frame, **options, at_most={"other": 0.3}).recommendation
    people = randomised(1, spread, 10_000)
    treated = rule.predict(people) == 1
    assert (2 * treated * (people.x2 + people.x3 > 0)).mean() <= 0.3
    assert treated.mean() > 0.45  # a stump within the cap treats 0.44 at most


def test_a_budget_is_spent_even_if_all_gain_alike_and_an_ample_one_changes_nothing():
    options = {"treatment": "arm", "primary": "y", "covariates": TWELVE[:2], "costs": {0: 0, 1: 1}}
    flat = randomised(1, lambda f: 0.4)
    result = infer(flat, **options, budget=0.3)
    assert 0.2 < result.recommendation.predict(flat).mean() <= 0.3
    again = infer(flat, **options, budget=0.3, rule=result.recommendation)
    assert "this trial itself picks" in again.warnings[-1]
    varied = randomised(0, lambda f: f.x1)
    ample, free = (infer(varied, **options, budget=own).to_dict() for own in (1, None))
    assert ample["recommendation"] == free["recommendation"]


def test_under_a_cap_the_learned_rules_and_the_stumps_have_half_of_alpha_each():
    trial, study = prepared(
        randomised(0, lambda f: 0.4, 400),
        policies="tree",
        depth=3,
        covariates="x1",
        at_most={"other": 1},
    )
    evidence = searched(trial, study).evidence(fit_scores(trial, study).scores)
    capped, free = (
        decided(*evidence, study, own)
        for own in (Demands.of(study, trial), Demands(None, None, []))
    )
    assert (capped[0].alpha, free[0].alpha) == (0.025, 0.05)
    assert capped[1].arms[0].outcomes == free[1].arms[0].outcomes


def test_exact_cuts_cannot_single_out_the_stand_in_for_missing_values():
    frame = randomised(0, lambda f: np.where(f.index % 4, 0.5, -1))
    frame["x1"] = frame.x1.mask(frame.index % 4 == 0)
    rule = fitted(frame, policies="auto", covariates=TWELVE[:2], no_missing_splits=True)
    by_gap = (rule.predict(frame) == "1").groupby(frame.x1.isna()).mean()
    assert by_gap[False] - by_gap[True] < 0.8  # it is 1 for a rule that asks
