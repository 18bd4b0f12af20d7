import json
import os
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from optpolicy import Experiment, InputError
from optpolicy.cli.main import app

NEW = (
    "new e.db --actions short,=long --contexts past.csv --reward-range -1,1 --epsilon 0.1 --seed 0"
)
IDS = ["007", "7", "7.0", "1e5", "100000", "NA", "null", "-5", "=1+1", "'=x", 'a,"b"', "Zoë", "zoë"]


def run(command):
    done = CliRunner().invoke(app, ["experiment", *command.split()], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("past.csv").write_text("id,age,zip\n1,30,01\n2,60,02\n3,-99,02\n")
    return tmp_path


@pytest.fixture
def started(folder):
    return run(f"{NEW} --categorical zip --missing age=-99")


def test_new_says_what_is_searched_and_where_to_learn_its_size(started):
    status = json.loads(run("status e.db --json"))
    assert status == Experiment("e.db").status().to_dict()
    assert "optpolicy plan" in started and f"{status['worst_case_samples']:,}" not in started
    assert "age: cut at 30, with missing values" in started
    assert "zip: every division" in started


def test_a_reward_range_needs_two_numbers(folder):
    with pytest.raises(InputError, match="two numbers"):
        run(NEW.replace("-1,1", "0-1"))


def test_further_outcomes_defaults_and_amendments_are_typed_as_flags(folder):
    run(f"{NEW} --covariates age --outcomes left=0:1,spend=-5,5")
    Path("rewards.csv").write_text("id,reward\n1,1\n")
    run("assign e.db past.csv --out assigned.csv")
    run("record e.db rewards.csv --close-after 0 --default reward=0,left=worst,spend=-5")
    Path("rewards.csv").write_text("id,reward\n1,0\n")
    assert "Rows amended: 1." in run("record e.db rewards.csv --amend")
    status = json.loads(run("status e.db --json"))
    assert [status[key] for key in ("samples", "defaulted", "unknown", "amended")] == [3, 3, 3, 1]
    assert list(status["policy"]["outcomes"]) == ["reward", "left", "spend"]


def test_ids_and_actions_come_back_as_they_were_typed(started):
    pd.DataFrame({"id": IDS, "age": 40, "zip": "01"}).replace("'=x", "''=x").to_csv("units.csv")
    run("assign e.db units.csv --out assigned.csv")
    cells = pd.read_csv("assigned.csv", dtype=str, na_filter=False)
    assert list(cells) == ["id", "action", "probability"]
    assert cells["id"].tolist() == [*IDS[:8], "'=1+1", "''=x", *IDS[10:]]
    assert set(cells["action"]) == {"short", "'=long"}
    cells.assign(reward=-0.5).to_csv("rewards.csv", sep=";", decimal=",", encoding="utf-8-sig")
    assert "New rewards: 13." in run("record e.db rewards.csv --separator ;")
    run("export e.db --out log.csv")
    assert "recorded before: 13." in run("record e.db log.csv")
    assert sorted(Experiment("e.db").export()["id"]) == sorted(IDS)


def test_rewards_that_have_not_arrived_wait_until_their_batch_is_closed(started):
    Path("units.csv").write_text("ID,Age,Zip\r\na,30,01\r\nb,?,9\r\nc,,\r\n,,\r\n")
    Path("rewards.csv").write_text("id,reward\na,1\nb,\nc,NaN\n")
    run("assign e.db units.csv --out assigned.csv --missing ?")
    with pytest.raises(InputError, match=r"'NaN' in row 4.*--missing 'NaN'"):
        run("record e.db rewards.csv")
    assert "no reward yet: 2." in run("record e.db rewards.csv --missing NaN")
    assert "waiting for 2 of its 3 units' outcomes" in run("status e.db")
    assert "3 of 3 assigned units are counted" in run("record e.db --close 1 --default -1")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("age,zip\n1,1", "no column 'id'"),
        ("id,age\n1,1", "no column 'zip'"),
        ("id,age,zip", "no rows"),
        ("id,age,zip\n1,1,1\n,1,1", "id is empty: row 3"),
        ('id,age,zip\n"a\nb",1,1', "line break"),
        (f"id,age,zip\n{'x' * 201},1,1", "over 200 characters"),
        ("id,age,zip\n1,1,1\nTotal,1,1", "'Total' in row 3.*not a person"),
        ("id,age,zip\n1,old,1", "'old' in row 2"),
    ],
)
def test_bad_units_are_named(started, table, message):
    Path("units.csv").write_text(table)
    with pytest.raises(InputError, match=message):
        run("assign e.db units.csv --out assigned.csv")
    assert sorted(os.listdir()) == ["e.db", "past.csv", "units.csv"]  # noqa: PTH208


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text(max_size=4) | st.sampled_from(IDS), min_size=1, max_size=4))
def test_any_id_is_refused_or_survives_the_round_trip(started, ids):
    experiment = Experiment("e.db")
    try:
        experiment.assign(pd.DataFrame({"id": ids, "age": 1, "zip": 1}), out="assigned.csv")
    except InputError:
        assert any(not text.strip() or min(text) < " " for text in ids)
        return
    lines = Path("assigned.csv").read_bytes().replace(b"probability\n", b"reward\n", 1)
    Path("rewards.csv").write_bytes(lines)
    experiment.record("rewards.csv")
    assert experiment.status().waiting == []
