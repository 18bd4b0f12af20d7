"""A rule, its file, its SQL and the command must agree on every row."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from optpolicy import InputError, load_rule
from optpolicy.cli.main import app
from optpolicy.policies.registry import policy_class
from optpolicy.rules.rule import Rule, as_rule
from optpolicy.tables.options import ColumnOptions
from optpolicy.tables.reader import Reader

STORED = Path(__file__).parent / "files" / "rule_v1.json"
ARMS = ["it's", 'say "no"; --', "=1+1"]
QUOTED = 'the "real" age; DROP TABLE people'
CELLS = {
    QUOTED: [20, 35.5, 50, 51, 80, -99, None],
    " Blood_Pressure": ["9", "100", "120.5", " 140 ", "NA", "", "refused", "-99.0"],
    "select": ["O'Neil", "o'neil ", "Zürich", "ZÜRICH", "Київ", "КИЇВ", "a b", "A  B", "n/a", None],
    "gene": ["BB", "Bb", "bb", "NA", None],
    "ward": [1, 2, 3, None],
    "smoker": [True, False],
    "ratio": np.float32([0.1, 0.2, 0.3, 0.7, 9999.9, np.nan]),
    "dose": np.float32([0.1, 0.3, 2, np.nan]),
    "weight": [50, 60, 60.5, 90, 120, None],
    "stroke": ["Y", "n", "U", None],
    "attack": ["y", "N", "N"],
    "stage": pd.Categorical(["I", "II", "III", None], ["I", "II", "III"], ordered=True),
}
READING = ColumnOptions(
    missing={"*": [-99], "blood pressure": ["refused"], "ratio": [9999.9], "stroke": ["U"]},
    categorical=["ward", "dose"],
    as_typed=["gene"],
    bands={"build": {"column": "weight", "cuts": [60, 90], "labels": ["slight", "mid", "heavy"]}},
    events={"history": {"columns": ["stroke", "attack"], "codes": ["Y"], "otherwise": ["N"]}},
)
COVARIATES = [QUOTED, "blood pressure", "select", "gene", "ward", "smoker", "ratio", "stage"]
COVARIATES += ["dose", "build", "history"]


def people(seed, rows=150):
    rng = np.random.default_rng(seed)
    columns = {name: pd.Series(cells) for name, cells in CELLS.items()}
    return pd.DataFrame(
        {name: cells.array[rng.integers(len(cells), size=rows)] for name, cells in columns.items()}
    )


def in_sqlite(rule, frame):
    with closing(sqlite3.connect(":memory:")) as database:
        frame.to_sql("people", database, index=False)
        return [arm for (arm,) in database.execute(f"SELECT {rule.sql('people')} FROM people")]


def fitted_on(frame, names, kind):
    reader = Reader.open(frame, READING)
    values = pd.DataFrame({name: reader.covariate(name).array for name in names})
    rules = policy_class(kind, values, 3, as_typed=READING.as_typed)
    contexts = rules.grid.encode(values)

    def deployed(node):
        rule = Rule.of(node, ARMS, reading=READING, seen=values).stored_as(reader.table)
        return rule, [ARMS[arm] for arm in node.predict(contexts)]

    return rules, contexts, deployed


def check_agreement(rule, frame, expected, path):
    rule.save(path)
    assert load_rule(path) == rule
    assert rule.predict(frame).tolist() == expected
    assert in_sqlite(rule, frame) == expected


@pytest.mark.parametrize("name", COVARIATES)
def test_every_question_has_the_same_answers_everywhere(name, tmp_path):
    frame = people(0)
    rules, _, deployed = fitted_on(frame, [name], "threshold")
    assert rules.size > 3
    for piece in range(3, rules.size, 3):
        rule, expected = deployed(rules.policy(piece))
        check_agreement(rule, frame, expected, tmp_path / "rule.json")


@pytest.mark.parametrize("kind", ["tree", "box"])
@pytest.mark.filterwarnings("ignore:The trial has no")
def test_whole_rules_agree_also_on_labels_never_seen(kind, tmp_path):
    frame, rng = people(1), np.random.default_rng(1)
    new = people(2).assign(gene=["bB", "bb", "Bb"] * 50, select=["Oslo", "zürich"] * 75, ward=4)
    for names in rng.permutation(COVARIATES)[:10].reshape(5, 2).tolist():
        rules, contexts, deployed = fitted_on(frame, names, kind)
        rule, expected = deployed(rules.argmax(contexts, rng.normal(size=(150, 3))))
        check_agreement(rule, frame, expected, tmp_path / "rule.json")
        assert in_sqlite(rule, new) == rule.predict(new).tolist()


def test_a_file_of_the_first_format_opens():
    frame = pd.DataFrame(
        [
            [65, "oslo", 0, 50, 2],
            [65, None, None, 120, 0],
            [64, "Oslo", 3, 90.1, 0],
            [64, "Oslo", 3.1, 50, 1],
            [-99, "Oslo", 1.1, 50, 1],
            [70, "Bern", 0, 90.2, 1],
        ],
        columns=["AGE", "site", "dose", "weight", "arm"],
    ).astype({"weight": "float32"})
    rule = load_rule(STORED)
    assert rule.predict(frame).tolist() == in_sqlite(rule, frame) == frame.arm.tolist()
    assert as_rule(rule.to_dict()) == rule


@pytest.mark.parametrize(
    ("question", "answers"),
    [
        ({"above": 2}, "nnyn"),
        ({"at_least": 2}, "nyyn"),
        ({"below": 2}, "ynnn"),
        ({"at_most": 2, "if_missing": True}, "yyny"),
        ({"is": "missing"}, "nnny"),
        ({"in": [1, None]}, "ynny"),
        ({"not_in": 1}, "nyyy"),
    ],
)
def test_a_hand_written_question_means_what_it_says(question, answers):
    rule = as_rule({"rule": {"if": {"column": "x", **question}, "then": "y", "else": "n"}})
    frame = pd.DataFrame({"x": [1, 2, 3, None]})
    assert "".join(rule.predict(frame)) == "".join(in_sqlite(rule, frame)) == answers


def test_a_constant_rule_needs_no_column():
    rule, frame = as_rule({"rule": True}), pd.DataFrame({"other": [1, 2]}, [7, 3])
    assert rule.predict(frame).to_dict() == {7: True, 3: True}
    assert in_sqlite(rule, frame) == [1, 1]


def test_a_hand_written_rule_is_read_as_the_study_reads_its_table():
    asked = [{"column": "build", "in": "heavy"}, {"column": "gene", "in": "bb"}]
    asked.append({"column": QUOTED, "below": 51})
    rule = as_rule({"rule": {"if": asked, "then": 1, "else": 0}}).reading_also(READING)
    frame = people(3, 600)
    expected = (frame.weight > 90) & (frame.gene == "bb") & frame[QUOTED].between(0, 50)
    assert expected.any()
    assert rule.predict(frame).tolist() == expected.tolist()


def asking(question, **keys):
    return json.dumps({"rule": {"if": question, "then": "a", "else": "b"}, **keys})


def nested(depth):
    return (
        '{"rule": '
        + '{"if": {"column": "x", "above": 1}, "then": 1, "else": ' * depth
        + "0}"
        + "}" * depth
    )


MISTAKES = {
    "line 1 column 10": "{\"rule\": 'a'}",
    "JSON object": "[]",
    "given twice": '{"rule": "a", "rule": "b"}',
    "Upgrade": '{"format_version": 3, "rule": "a"}',
    r"at rule, .*\n.*arm's label": '{"rule": null}',
    "else: Field required": '{"rule": {"if": {"column": "x", "above": 1}, "then": "a"}}',
    r"rule.if\[0\].*\n.*over: unknown key": asking({"column": "x", "over": 1}),
    "list two questions": asking({"column": "x", "above": 1, "below": 2}),
    "valid number": asking({"column": "x", "above": "old"}),
    "finite": asking({"column": "x", "above": np.nan}),
    "Write a question as": asking("age > 60"),
    "null stands": asking({"column": "x", "in": ["NA"]}),
    "goes with a cut": asking({"column": "x", "in": ["a"], "if_missing": True}),
    "both as a number and": asking([{"column": "x", "in": [1]}, {"column": "X", "above": 0}]),
    "'b' is not among": asking({"column": "x", "above": 1}, arms=["a", "c"]),
    "its bands": asking({"column": "build", "in": "hevy"}, reading=READING.model_dump()),
    "has no arm": asking({"picked_for": "a", "hurdles": [0], "share": 0.1}),
    "500 questions": asking([{"column": "x", "above": 1}] * 501),
    "30 deep": nested(31),
    "nested beyond": "[" * 10**5,
    "32 MiB": " " * (2**25 + 1),
}


@pytest.mark.parametrize("cause", MISTAKES)
def test_a_mistake_in_a_file_is_named(cause, tmp_path):
    (tmp_path / "rule.json").write_text(MISTAKES[cause])
    with pytest.raises(InputError, match=cause):
        load_rule(tmp_path / "rule.json")


def test_the_deepest_rule_runs_in_sqlite_from_a_file_that_notepad_saved(tmp_path):
    (tmp_path / "rule.json").write_text(nested(30), encoding="utf-8-sig")
    assert in_sqlite(load_rule(tmp_path / "rule.json"), pd.DataFrame({"x": [1, 2]})) == [0, 1]


def test_an_unknown_home_folder_is_a_missing_file():
    with pytest.raises(InputError, match="no rule file"):
        load_rule("~no-such-user/rule.json")


def test_saving_never_replaces_a_table(tmp_path):
    with pytest.raises(InputError, match=r"must end in \.json"):
        load_rule(STORED).save(tmp_path / "trial.csv")


def command(*arguments):
    return CliRunner().invoke(app, ["predict", *map(str, arguments)], catch_exceptions=False)


def test_the_command_agrees_with_the_rule(tmp_path):
    frame, file, table = people(4), tmp_path / "rule.json", tmp_path / "people.csv"
    rules, contexts, deployed = fitted_on(frame, ["ratio", "select"], "tree")
    rule, expected = deployed(rules.argmax(contexts, np.random.default_rng(0).random((150, 3))))
    rule.save(file)
    frame.to_csv(table, index_label="ID")
    rows = json.loads(command(file, table, "--json").stdout)["rows"]
    assert rows == [{"ID": str(row), "arm": arm} for row, arm in enumerate(expected)]
    command(file, table, "--out", tmp_path / "arms.csv")
    assert Reader.open(tmp_path / "arms.csv", READING).table.text("arm").tolist() == expected
    assert command(file, table).stdout == (tmp_path / "arms.csv").read_text()
    assert command(file, "--sql").stdout == rule.sql() + "\n"
    with pytest.raises(InputError, match="would overwrite"):
        command(file, table, "--out", table)


def test_the_command_knows_its_table_under_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    table, text = tmp_path / "people.csv", "age,site,dose,weight\n70,Oslo,1,50\n"
    table.write_text(text)
    with pytest.raises(InputError, match="would overwrite"):
        command(STORED, "~/people.csv", "--out", table)
    command(STORED, table, "--out=~/arms.csv")
    assert table.read_text() == text
    assert (tmp_path / "arms.csv").read_text().startswith("row,arm")


def test_the_command_takes_missing_codes_and_warns_of_new_labels(tmp_path):
    table = tmp_path / "people.csv"
    table.write_text("age,site,dose,weight\n70,Rome,1,50\n999,Oslo,0,50\n")
    result = command(STORED, table, "--missing", "age=999")
    assert result.stdout == "row,arm\n2,2\n3,0\n"
    assert "no 'site' of 'Rome'" in result.stderr


def test_the_command_needs_no_id(tmp_path):
    file, table = tmp_path / "rule.json", tmp_path / "people.csv"
    table.write_text("age,site\n70,Rome\n")
    file.write_text('{"rule": "a"}')
    assert command(file, table).stdout == "row,arm\n2,a\n"
    file.write_text(asking({"column": "weight", "above": 1}))
    with pytest.raises(InputError, match="no column 'weight'"):
        command(file, table)
