"""What would mislead, run code or disclose someone is refused, and sound files are not."""

import json
import sys

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from sklearn.linear_model import Ridge
from typer.testing import CliRunner

from optpolicy import InputError, infer, plan
from optpolicy.cli.main import app
from optpolicy.experiments.studies.settings import Studies

RANDOM = np.random.default_rng(3)
AGE, ARM = RANDOM.integers(20, 80, 240), RANDOM.integers(2, size=240)
TRIAL = pd.DataFrame({"arm": ARM, "age": AGE, "y": ARM * (AGE - 50) / 9 + RANDOM.normal(size=240)})
VISITS = TRIAL.iloc[np.arange(240) // 3].assign(y=TRIAL["y"].to_numpy())
ROLES = {"treatment": "arm", "primary": "y", "covariates": "age"}
STUDY = "version: 1.0\ntable: t.csv\ntreatment: arm\nprimary: y\ncovariates: age\ndraws: 100\n"


def run(table, **options):
    return infer(table, **ROLES | {"probabilities": {0: 0.5, 1: 0.5}, "draws": 100} | options)


def command(line):
    return CliRunner().invoke(app, ["infer", *line.split()], catch_exceptions=False)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TRIAL.to_csv("t.csv", index=False)
    return tmp_path


def test_copied_rows_are_refused_unless_they_are_explained():
    copied = pd.concat([TRIAL.assign(home=TRIAL.index)] * 3)
    for analyse in run, lambda table: plan(table, **ROLES, epsilon=1):
        with pytest.raises(InputError, match=r"480 of the 720 .*--cluster.*--allow-repeats"):
            analyse(copied)
    clustered, allowed = run(copied, cluster="home"), run(copied, allow_repeats=True)
    widths = [np.ptp(each.to_dict()["primary"]["interval"]) for each in (clustered, allowed)]
    assert widths[0] / widths[1] == pytest.approx(3**0.5, rel=0.25)


@pytest.mark.parametrize("name", ["USUBJID", "id", "patient_id", "Subject", "userId"])
def test_a_person_s_visits_are_refused_without_a_cluster(name):
    visits = VISITS.assign(row_id=range(240), **{name: VISITS.index})
    with pytest.raises(InputError, match=f"--cluster {name}.*--allow-repeats"):
        run(visits)
    assert run(visits, cluster=name).policy


def test_a_number_for_each_row_does_not_hide_them():
    with pytest.raises(InputError, match="--cluster patient"):
        run(VISITS.assign(id=range(240), patient=VISITS.index))


@pytest.mark.parametrize(
    "columns",
    [
        {"store_id": np.arange(240) // 8},
        {"SUBJID": np.arange(240) % 60, "SITEID": np.arange(240) // 60},
        {"SUBJID": np.arange(240) % 60, "USUBJID": range(240)},
        {"id": np.arange(240) % 60},
        {"patient_id": range(240), "user_id": np.arange(240) % 7},
        {"patient_id": [*range(200), *[None] * 40]},
        {"customer": ["new", "returning"] * 120},
    ],
)
def test_an_id_that_repeats_no_person_is_no_fault(columns):
    assert run(TRIAL.assign(**columns)).to_dict()["exclusions"]["rows_read"] == 240


def test_clusters_that_a_float_has_merged_are_refused():
    with pytest.raises(InputError, match="lost digits"):
        run(TRIAL.assign(site=1e17 + np.arange(240)), cluster="site")


@pytest.mark.parametrize("label", ["Refused", "Don’t know", "Not applicable", "Missing"])
def test_an_outcome_s_code_for_no_answer_is_no_number(tmp_path, label):
    path, y = tmp_path / "t.sav", np.where(np.arange(240) < 4, 99, TRIAL["y"])
    pyreadstat.write_sav(TRIAL.assign(y=y), str(path), variable_value_labels={"y": {99: label}})
    for analyse in run, lambda table: plan(table, **ROLES, epsilon=1):
        with pytest.raises(InputError, match=f"labelled .{label}.*--missing 'y=99'.*--as-typed y"):
            analyse(path)
    for options, rows in ({"missing": {"y": 99}}, 4), ({"as_typed": "y"}, 0):
        assert sum(run(path, **options).to_dict()["exclusions"]["missing"]["y"].values()) == rows


@pytest.mark.parametrize(
    "labels", [{0: "Refused", 1: "Accepted"}, {1: "No response", 2: "Partial"}]
)
def test_a_label_that_is_a_real_outcome_is_no_fault(tmp_path, labels):
    path, y = tmp_path / "t.sav", min(labels) + (TRIAL["y"] > 0)
    pyreadstat.write_sav(TRIAL.assign(y=y), str(path), variable_value_labels={"y": labels})
    assert not any(run(path).to_dict()["exclusions"]["missing"]["y"].values())


@pytest.mark.parametrize("key", ["outcome_model", "propensity_model", "score_model", "policies"])
def test_a_study_runs_no_code_unasked(folder, monkeypatch, key):
    monkeypatch.syspath_prepend(folder)
    (folder / "helper.py").write_text("open('ran', 'w').close()")
    for line in "", "trust_model: true":
        (folder / "s.yaml").write_text(f"{STUDY}{key}: helper:Model\n{line}")
        with pytest.raises(InputError, match="--trust-model"):
            command("--study s.yaml")
    assert not (folder / "ran").exists()


def test_a_study_runs_code_that_is_trusted_or_scikit_learn_s(folder, monkeypatch):
    monkeypatch.syspath_prepend(folder)
    (folder / "trusted_helper.py").write_text("from sklearn.linear_model import Ridge as Model")
    (folder / "own.yaml").write_text(f"{STUDY}outcome_model: trusted_helper:Model")
    (folder / "plain.yaml").write_text(f"{STUDY}outcome_model: sklearn.linear_model:Ridge")
    with pytest.raises(ValueError, match="names code"):
        Studies(files=["own.yaml"])
    assert Studies(files=["own.yaml"], trust_model=True).study("own")
    expected = command("--study plain.yaml").stdout
    assert command("--study own.yaml --outcome-model sklearn.linear_model:Ridge").stdout == expected
    assert "trusted_helper" not in sys.modules
    assert command("--study own.yaml --trust-model").stdout == expected


def test_a_given_rule_s_pickle_needs_trust_too(folder):
    run(TRIAL, policies="score", score_model=Ridge()).policy.save("r.json")
    with pytest.raises(InputError, match="--trust-model"):
        run(TRIAL, rule="r.json")
    assert run(TRIAL, rule="r.json", trust_model=True).given.score


@pytest.mark.parametrize(
    "flags",
    [
        "--study s.json --rule r.json --save-rule ./r.json",
        "--study s.json --save-rule s.json",
        "--study ruled.yaml --save-certified r.json",
        "--study s.json --save-rule new.json --save-certified new.json",
        "--study s.json --report linked.html",
        "t.csv --report linked.html",
    ],
)
def test_no_output_overwrites_an_input(folder, flags):
    (folder / "r.json").write_text('{"rule": 1}')
    (folder / "s.json").write_text(STUDY)
    (folder / "ruled.yaml").write_text(STUDY + "rule: r.json")
    (folder / "t.csv").rename("linked.html")
    (folder / "t.csv").symlink_to("linked.html")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    with pytest.raises(InputError, match="would overwrite"):
        command(flags)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("policies", ["stump", "tree", "score"])
def test_a_rule_s_file_holds_no_label_that_few_share(policies, ordered):
    """Nine people with one address gain hugely, which every class would like to say."""
    labels = ["a", "ann@example.org", "b", "c", "zoe@example.org"]
    codes = np.repeat(range(5), [80, 9, 80, 70, 1])
    gains = np.take([-2, 30, 2, 2, 2], codes)
    frame = TRIAL.assign(x=pd.Categorical.from_codes(codes, labels, ordered))
    frame["y"] = ARM * gains + TRIAL["y"] / 9
    rule = run(frame, covariates="x", policies=policies).policy
    assert "@" not in json.dumps(rule.to_dict())
    assert set(rule.seen["x"]) == {"a", "b", "c"}


def test_ten_people_are_enough_and_ten_visits_of_one_are_not():
    frame = TRIAL.assign(x=np.repeat(["few", "many"], [10, 230]), patient=range(240))
    frame["y"] = ARM * np.where(frame["x"] == "few", 30, -2) + TRIAL["y"] / 9
    assert "few" in json.dumps(run(frame, covariates="x", cluster="patient").policy.to_dict())
    frame.loc[:9, "patient"] = 0
    assert "few" not in json.dumps(run(frame, covariates="x", cluster="patient").policy.to_dict())


def test_a_rare_top_level_of_a_scale_stays_with_its_neighbour():
    codes, levels = np.repeat(range(4), [80, 80, 75, 5]), ["I", "II", "III", "IV"]
    frame = TRIAL.assign(x=pd.Categorical.from_codes(codes, levels, ordered=True))
    frame["y"] = ARM * np.where(codes > 1, 2, -2) + TRIAL["y"] / 9
    result = run(frame, covariates="x")
    with pytest.warns(UserWarning, match="too few to name"):
        assert result.policy.predict(pd.DataFrame({"x": levels})).tolist() == [0, 0, 1, 1]
    assert any("fewer than 10 people" in each for each in result.warnings)


def test_a_rule_keeps_the_unit_of_its_trial():
    rule = run(TRIAL.assign(age=TRIAL["age"].map("{} kg".format))).policy
    assert (rule.rule, rule.to_dict()["units"]) == (run(TRIAL).policy.rule, {"age": "kg"})
