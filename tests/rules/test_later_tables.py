"""A rule gives a person the same arm, however a later table spells the answers."""

import pandas as pd
import pyreadstat
import pytest
from typer.testing import CliRunner

from optpolicy import InputError
from optpolicy.cli.main import app
from optpolicy.rules.rule import as_rule


def fork(asked, **keys):
    return as_rule({"rule": {"if": {"column": "x", **asked}, "then": "y", "else": "n"}, **keys})


@pytest.fixture
def command(tmp_path):
    def command(rule, table, *flags):
        rule.save(tmp_path / "rule.json")
        arguments = ["predict", *map(str, [tmp_path / "rule.json", table, *flags])]
        return CliRunner().invoke(app, arguments, catch_exceptions=False)

    return command


@pytest.mark.parametrize("asked", [{"above": 1}, {"in": [2]}, {"in": ["No"]}])
def test_a_question_gets_one_answer_from_codes_and_from_value_labels(command, tmp_path, asked):
    labels = {"x": {1: "Yes", 2: "No"}}
    path = str(tmp_path / "t.sav")
    pyreadstat.write_sav(pd.DataFrame({"x": [1, 2]}), path, variable_value_labels=labels)
    assert command(fork(asked), path).stdout == "row,arm\n1,n\n2,y\n"


@pytest.mark.filterwarnings("ignore:No row's", "ignore:The trial has no")
@pytest.mark.parametrize(
    ("label", "seen", "cells", "arms"),
    [
        ("Yes", [], ["TRUE", "Y", "1", "t", "No", "0", "maybe"], "yyyynnn"),
        ("False", [], ["no", "0.0", "N", "1"], "yyyn"),
        ("1", ["0", "1"], ["Yes", "No"], "yn"),
        ("0.5", [], ["0.50", "0.05", "5"], "ynn"),
        ("F", [], ["0", "No", "f"], "nny"),
        ("1", ["1", "2", "3"], ["Y", "1"], "ny"),
        ("Yes", ["Yes", "Y"], ["Y", "yes"], "ny"),
        ("250.1", ["250.1", "250.10"], ["250.10", "250.1"], "ny"),
    ],
)
def test_a_synonym_matches_unless_it_may_be_a_label_of_its_own(label, seen, cells, arms):
    rule = fork({"in": [label]}, seen={"x": seen} if seen else {})
    assert "".join(rule.predict(pd.DataFrame({"x": cells}))) == arms


def test_the_codes_1_and_2_do_not_say_which_is_yes():
    with pytest.raises(InputError, match="do not say which is 'Yes'"):
        fork({"in": ["Yes"]}).predict(pd.DataFrame({"x": [1, 2]}))


def test_a_rule_whose_labels_no_row_holds_says_so():
    with pytest.warns(UserWarning, match="No row's 'x' .* 'Yes'. The table has 'ja', 'nein'"):
        fork({"in": ["Yes"]}).predict(pd.DataFrame({"x": ["ja", "nein"]}))


def test_a_rule_refuses_another_unit():
    rule = fork({"above": 70}, units={"x": "kg"})
    for cells in ["80 kg", "60 kg"], [80, 60]:
        assert list(rule.predict(pd.DataFrame({"x": cells}))) == ["y", "n"]
    with pytest.raises(InputError, match="in 'kg', and the new rows has it in 'lb'"):
        rule.predict(pd.DataFrame({"x": ["150 lb"]}))


@pytest.mark.parametrize(
    ("text", "cause"),
    [("id,x\n1,3\n2,4\nTotal,7\n", "not a person"), ("id,x\n1.23457E+11,3\n", "lost digits")],
)
def test_the_command_gives_no_arm_to_a_total_or_a_rounded_id(command, tmp_path, text, cause):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        command(fork({"above": 1}), tmp_path / "t.csv")
