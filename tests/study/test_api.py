import json
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from optpolicy.common.errors import InputError


def covers(interval, value):
    return interval[0] <= value <= interval[1]


def test_the_planted_rule_and_its_values_are_found(result):
    found = result.to_dict()
    assert found["policy"]["rule"] == "if age > 50 then Drug, otherwise None"
    assert (found["rows_used"], found["rows_dropped"], found["warnings"]) == (1200, 0, [])
    assert covers(found["primary"]["interval"], 1)
    assert all(covers(gain, 1) for gain in found["primary"]["gain_over_everyone"].values())
    assert list(found["subsidiary"]["cost"]) == ["contrast", "joint", "two_stage", "one_step"]
    assert all(covers(interval, 5) for interval in found["subsidiary"]["cost"].values())
    assert np.diff(found["subsidiary"]["cost"]["contrast"]) < 1.2
    assert json.loads(json.dumps(found, allow_nan=False)) == found


def test_lower_is_better_mirrors_the_primary_outcome_alone(run, planted, result):
    mirrored = run(planted.assign(score=-planted.score), lower_is_better=True)
    found, expected = mirrored.to_dict(), result.to_dict()
    assert found["subsidiary"] == expected["subsidiary"]
    assert found["primary"]["gain_over_everyone"] == expected["primary"]["gain_over_everyone"]
    assert found["primary"]["interval"] == [-end for end in expected["primary"]["interval"][::-1]]
    assert covers(found["arms"]["Drug"]["everyone"]["cost"]["interval"], 10)
    assert found["decision"] == expected["decision"]
    assert "lowers score by" in str(mirrored)
    assert "lower is better" in str(mirrored)


@settings(max_examples=4)
@given(st.integers(0, 1000))
def test_row_order_changes_nothing(run, planted, result, seed):
    found = run(planted.sample(frac=1, random_state=seed)).to_frame()
    pd.testing.assert_frame_equal(found, result.to_frame(), rtol=1e-4)


def test_one_seed_fixes_everything_and_another_moves_it_little(run, planted, result):
    assert run(planted).to_dict() == result.to_dict()
    one, other = (
        r.to_dict()["subsidiary"]["cost"]["contrast"] for r in (result, run(planted, seed=9))
    )
    assert 0 < np.abs(np.subtract(one, other)).max() < 0.05 * (one[1] - one[0])


def test_an_untidy_file_gives_the_result_of_the_clean_frame(run, planted, result, tmp_path):
    untidy = planted.rename(columns={"arm": " ARM", "score": "Score "})
    untidy.loc[::7, " ARM"] = untidy[" ARM"].str.lower() + " "
    untidy.to_csv(tmp_path / "t.csv", sep=";", decimal=",", encoding="utf-8-sig")
    found = run(tmp_path / "t.csv", format={"separator": ";"}).to_dict()
    assert "differ only in letter case" in found["warnings"].pop(0)
    assert found == result.to_dict()


def test_options_reach_the_intervals(run, planted):
    def width(**options):
        found = run(planted, subsidiary=["cost", "harm"], **options).to_dict()
        return np.diff(found["subsidiary"]["harm"]["one_step"])[0]

    usual = width()
    assert width(alpha=0.01) / usual == pytest.approx(2.576 / 1.960, rel=0.01)
    assert width(simultaneous=True) / usual == pytest.approx(2.241 / 1.960, rel=0.01)
    assert run(planted, cut_points={"AGE": [48.5]}).policy.rule.startswith("if age > 48.5 then")


def test_copies_of_a_row_in_one_cluster_add_no_information(run, planted, result):
    copies = pd.concat([planted.assign(person=range(1200))] * 4)
    widths = [
        np.diff(found.to_dict()["subsidiary"]["cost"]["one_step"])[0]
        for found in (result, run(copies, cluster="person"), run(copies, allow_repeats=True))
    ]
    assert widths[1:] == pytest.approx([widths[0], widths[0] / 2], rel=0.05)


def test_any_scikit_learn_model_predicts_the_outcomes(run, planted, result):
    from sklearn.dummy import DummyRegressor

    blind = run(planted, outcome_model=DummyRegressor())
    assert blind.policy.rule == result.policy.rule
    widths = [np.diff(r.to_dict()["primary"]["interval"]) for r in (blind, result)]
    assert widths[0] > 1.1 * widths[1]
    assert run(planted, outcome_model="sklearn.dummy:DummyRegressor").to_dict() == blind.to_dict()


def test_a_tie_distrusts_one_step_and_keeps_its_name_for_the_methods(run, planted):
    noise = np.random.default_rng(0).normal(size=1200)
    tied = run(planted.assign(score=noise))
    intervals = tied.to_dict()["subsidiary"]["cost"]
    assert covers(intervals["contrast"], 0.1) and covers(intervals["contrast"], 9.9)
    assert re.search("\nMethods.*one_step +not given", str(tied), re.DOTALL)
    assert not re.search("contrast|joint|one_step", str(tied).partition("\nMethods")[0])
    assert list(tied.to_frame().query("not trusted").method) == ["one_step"]
    assert "Personalising is not shown to help" in str(tied)


@pytest.mark.parametrize("policies", ["threshold", "box", "stump", "tree"])
def test_the_policy_predicts_new_rows(run, planted, policies):
    policy = run(planted, policies=policies, arms=["None", "Drug"], cut_points=3).policy
    new = pd.DataFrame({"AGE": ["58", 43, None], "site": [" oslo", "Rome", None]}, [7, 7, 2])
    assert list(policy.predict(new).items()) == [(7, "Drug"), (7, "None"), (2, "None")]
    assert policy.predict(new[:0]).empty
    with pytest.raises(InputError, match="no column 'age' in the new rows"):
        policy.predict(new.drop(columns="AGE"))


def test_a_label_that_the_trial_never_saw_draws_a_warning(run, planted):
    policy = run(
        planted.assign(site=np.where(planted.age > 50, "Oslo", "Leeds")), covariates="site"
    ).policy
    with pytest.warns(UserWarning, match="no 'site' of 'Rome'"):
        assert policy.predict(pd.DataFrame({"site": [" oslo", "Rome"]})).iloc[0] == "Drug"


@pytest.mark.parametrize("dtype", [int, float, bool, "Int64"])
def test_predictions_compare_equal_to_the_frames_own_arms(run, planted, dtype):
    frame = planted.assign(arm=(planted.arm == "Drug").astype(dtype))
    policy = run(frame, probabilities=dict.fromkeys(frame.arm, 0.5)).policy
    assert (policy.predict(frame) == (frame.age > 50).astype(dtype)).all()


def test_names_from_an_ascii_locale_or_in_a_set_give_the_same_result(run, planted, result):
    typed = "âge".encode().decode("ascii", "surrogateescape")
    found = run(planted.rename(columns={"age": "âge"}), covariates=[typed, "site"])
    assert found.to_dict()["subsidiary"] == result.to_dict()["subsidiary"]
    assert run(planted, covariates={"site", "age"}).to_dict() == result.to_dict()


def test_a_saved_report_never_replaces_a_table(run, result, planted, tmp_path):
    for name in ("trial.csv", "trial.html"):
        planted.to_csv(tmp_path / name)
    with pytest.raises(InputError, match=r"must end in \.html"):
        result.save_report(tmp_path / "trial.csv")
    assert len(pd.read_csv(tmp_path / "trial.csv")) == len(planted)
    with pytest.raises(InputError, match=r"Cannot read \.html"):
        run(tmp_path / "trial.html")


def test_the_rule_says_where_missing_covariates_go(run, planted):
    gappy = planted.assign(age=planted.age.mask(planted.age > 57))
    found = run(gappy)
    assert found.to_dict()["rows_used"] == 1200
    assert found.policy.rule == "if age > 50 (or missing) then Drug, otherwise None"
    assert (found.policy.predict(gappy) == np.where(planted.age > 50, "Drug", "None")).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"primary": "scor"}, "Did you mean 'score'"),
        ({"primary": None}, "needs columns for --primary"),
        ({"subsidiary": ["cost", "Cost"]}, "listed twice"),
        ({"covariates": ["age", "COST"]}, "gives an outcome"),
        ({"covariates": ["arm"]}, "gives the treatment"),
        ({"arms": ["Drug"]}, "only one arm"),
        ({"arms": ["Drug", "Nome"]}, "Did you mean 'None'"),
        ({"probabilities": {"Drug": 0.5, "None": 0.49}}, "sum to 0.99"),
        ({"probabilities": {"Drug": 0.5, "Placebo": 0.5}}, "no arm 'Placebo'"),
        ({"probabilities": "age"}, "between 0 and 1"),
        ({"treatment": "score", "primary": "harm"}, "limit is 20"),
        ({"primary": "site", "covariates": "age"}, "not a number.*'events'"),
        ({"policies": "stumps"}, "Did you mean 'stump'"),
        ({"outcome_model": "pathlib:Path"}, "not a scikit-learn estimator"),
        ({"clusters": "site"}, "clusters: unknown key"),
        ({"alpha": 0.95}, "alpha"),
    ],
)
def test_mistakes_are_refused_with_their_cause(run, planted, options, message):
    with pytest.raises(InputError, match=message):
        run(planted, **options)


def test_a_class_past_the_limit_is_refused_before_any_fitting(run, planted):
    stages = []
    wide = planted.assign(x=np.linspace(0, 1, 1200) ** 2)
    with pytest.raises(InputError, match="too many for inference"):
        run(
            wide,
            covariates="x",
            policies="tree",
            cut_points=500,
            progress=lambda s, _: stages.append(s),
        )
    assert stages == ["Reading the table"]
