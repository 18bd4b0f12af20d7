import json

import pytest

from optpolicy.common.errors import InputError
from optpolicy.experiments.studies.runs import findings
from optpolicy.experiments.studies.settings import Studies
from optpolicy.study.api import infer
from optpolicy.study.study_file import read_options

# Studies of version 1 must open for ever, so never edit this one to follow a change.
VERSION_1 = """\
version: 1
table: trial.csv
format: {separator: ";"}
treatment: given
arms: {off: No, on: [010]}
probabilities: {off: 1/2, on: 0.5}
primary: score
subsidiary: cost
covariates: [age, site]
missing: {cost: -99}
cluster:
lower_is_better: false
draws: 200
"""


@pytest.fixture
def study(planted, tmp_path):
    frame = planted.assign(given=planted.arm.map({"None": "No", "Drug": "010"}))
    frame.loc[0, "cost"], frame.loc[1, "score"] = -99, 777
    frame.to_csv(tmp_path / "trial.csv", sep=";", index=False)
    (tmp_path / "study.yaml").write_text(VERSION_1)
    return tmp_path / "study.yaml"


def test_labels_stay_as_typed_and_options_add_to_the_file(study):
    found = infer(study=study, missing=777, format={"decimal": "."}, subsidiary=["cost", "harm"])
    assert found.policy.rule == "if age > 50 then on, otherwise off"
    assert sum(found.to_dict()["exclusions"]["missing"]["score"].values()) == 1
    assert sum(found.to_dict()["exclusions"]["missing"]["cost"].values()) == 1
    assert list(found.to_dict()["subsidiary"]) == ["cost", "harm"]


@pytest.mark.parametrize("rule", ["rule.json", "~/rule.json"])
def test_infer_and_the_pipeline_find_the_same_rule(study, rule, monkeypatch):
    monkeypatch.setenv("HOME", str(study.parent))
    study.with_name("rule.json").write_text('{"rule": "on"}')
    study.write_text(f"{VERSION_1}rule: {rule}\n")
    found = infer(study="~/study.yaml").to_dict()
    assert found["given"]["rule"] == "on for everyone"
    options, table = Studies(files=[str(study)]).study("study")
    assert findings(json.loads(json.dumps(options)), table)["summary"] == found


def test_a_study_may_use_aliases(study):
    study.write_text(VERSION_1.replace("[age, site]", "&both [age, site]\ncategorical: *both"))
    assert read_options(study)["categorical"] == ["age", "site"]


def aliases(levels, width):
    lists = [f"&a{i + 1} [{', '.join([f'*a{i}'] * width)}]" for i in range(levels)]
    return f"[&a0 x, {', '.join(lists)}]"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version: 1", "version: 2", "format version 2.*Upgrade"),
        ("version: 1", "", "version: 1"),
        ("primary:", "primry:", "primry: unknown key"),
        ("draws: 200", "primary: harm", "'primary' is repeated"),
        ("[age, site]", "[age, site", "not valid YAML"),
        ("1/2", "1/0", "probabilities"),
        ("table: trial.csv", "", "names no table"),
        ("trial.csv", "package:no_such_package/x.csv", "needs the Python package"),
        ("trial.csv", "~nobody-at-all/trial.csv", "There is no file"),
        ("cluster:", "cluster: " + "[" * 1000 + "]" * 1000, "levels deep"),
        ("cluster:", "cluster: " + aliases(levels=12, width=1), "levels deep"),
        ("cluster:", "cluster: " + aliases(levels=7, width=10), "limit of 1 MiB"),
        ("cluster:", "cluster: &loop [*loop]", "not valid YAML"),
        ("cluster:", "#" * 2**20, "limit of 1 MiB"),
        ("cluster:", '"\\e[2J": 1', r"\\x1b\[2J: unknown key"),
        ("on: [010]", "on: [010, no]", "in two arms"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_study_is_refused_with_the_cause(study, old, new, message):
    study.write_text(VERSION_1.replace(old, new))
    with pytest.raises(InputError, match=message):
        infer(study=study)
