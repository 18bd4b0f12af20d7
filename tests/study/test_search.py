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
from optpolicy.inference.listed.evidence import listed_evidence
from optpolicy.inference.scores.outcomes.plain import Plain
from optpolicy.study import ranking
from optpolicy.study.ranking import search_for
from optpolicy.study.scores import fit_scores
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


def fitted(frame, costs=None, **options):
    trial, study = prepared(frame, **options)
    search = search_for(trial, study, costs, 0)
    scores = fit_scores(trial, study).scores.take(search.rows)
    node = search.rules.argmax(search.contexts, scores.weighted(scores.values[:, :, 0]))
    rule = search.rule(node)
    assert (rule.choices(trial.covariates)[search.rows] == node.predict(search.contexts)).all()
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


def test_no_outcome_of_a_judged_row_reaches_the_score():
    frame = randomised(0, spread, 400).assign(site=np.arange(400) // 5)
    trial, study = prepared(frame, cluster="site")
    search = search_for(trial, study)
    assert not set(frame.site[search.rows]) & set(frame.site[~search.rows])
    assert search.rows.mean() == 0.5

    def middle_rule(changed):
        outcomes = [Plain(np.where(changed, -1, 1) * own.values) for own in trial.outcomes]
        again = search_for(replace(trial, outcomes=outcomes), study)
        return again.rule(again.rules.policy(25, 0))

    assert middle_rule(search.rows) == middle_rule(np.zeros(400, bool)) != middle_rule(~search.rows)


def test_the_order_of_rows_changes_no_score():
    frame = randomised(0, spread, 400)
    assert fitted(frame).predict(frame).equals(fitted(frame[::-1]).predict(frame))


def gappy(frame):
    kind = np.array(["low", "it's", "high", None])[frame.index % 4]
    return frame.assign(x1=frame.x1.mask(frame.index % 5 == 0), x2=frame.x2.round(), kind=kind)


@pytest.mark.parametrize("no_missing_splits", [False, True])
@pytest.mark.parametrize("costs", [None, np.array([0, 1, 3.0])])
def test_a_scorecard_is_plain_data_that_sql_runs(costs, no_missing_splits, tmp_path):
    frame = gappy(randomised(0, lambda f: f.x1.abs() - f.x2 + (f.index % 4 == 1), 900, 3))
    frame["answer"] = np.array(["Y", "N", None])[frame.index % 3]
    events = {"agreed": {"columns": "answer", "codes": "Y", "otherwise": "N"}}
    options = {"covariates": ["x1", "x2", "kind", "agreed"], "events": events}
    rule = fitted(frame, costs, no_missing_splits=no_missing_splits, **options)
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


def test_the_gain_curve_is_the_mean_difference_among_those_treated():
    trial, study = prepared(randomised(0, spread, 1000), cut_points=9)
    search = search_for(trial, study, np.array([1.0, 3]))
    scores, rng = fit_scores(trial, study).scores.take(search.rows), np.random.default_rng(0)
    curve = search.gain_curve(listed_evidence(scores, search.contexts, search.rules, rng=rng))
    score = search.rule(search.rules.policy(3, 0)).score.gains(trial.covariates)[search.rows, 0]
    ranked = np.diff(scores.values[:, :, 0])[np.argsort(-score), 0]
    counts = np.round(np.array(curve["shares"]) * len(ranked)).astype(int)
    assert (counts[0], counts[-1], len(counts)) == (0, len(ranked), 12)
    assert curve["gain"] == pytest.approx([ranked[:k].sum() / len(ranked) for k in counts])
    assert curve["costs"] == pytest.approx(1 + 2 * counts / len(ranked))
    error = ranked.std() / len(ranked) ** 0.5
    for margin in curve["high"][-1] - curve["gain"][-1], curve["gain"][-1] - curve["low"][-1]:
        assert 2.2 * error < margin < 3.2 * error  # between one point's 1.96 and Bonferroni's


@pytest.mark.parametrize(
    ("costs", "usual", "base"),
    [(None, None, 2), (None, 1, 1), ([0, 1, 0], 1, 2), ([0, 1, 0], 0, 0)],
)
def test_the_base_arm_is_the_cheapest_then_usual_care_then_the_worst(costs, usual, base):
    assert ranking._base_arm(costs and np.array(costs), usual, np.array([1, 2, 0])) == base


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"policies": "tree", "score_model": "linear"}, "needs --policies score"),
        ({"cut_points": {"x0": [1]}}, "not by covariate"),
        ({"min_leaf_share": 10}, "min_leaf_share"),
        ({"score_model": "builtins:dict"}, "not a scikit-learn estimator"),
        ({"score_model": RandomForestRegressor(-1)}, "could not be fitted"),
        ({"score_model": KNeighborsRegressor(500)}, "could not be fitted"),
        ({"cluster": "site"}, "too small for a learned score"),
    ],
)
def test_what_cannot_be_searched_is_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        search_for(*prepared(randomised(0, spread, 90).assign(site=np.arange(90) % 3), **options))
