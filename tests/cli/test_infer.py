import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import optpolicy
from optpolicy.cli.main import app
from optpolicy.common.errors import InputError

QUESTION = [
    "--treatment",
    "arm",
    "--primary",
    "y",
    "--subsidiary",
    '"cost, $",harm',
    "--draws",
    "100",
]


@pytest.fixture
def table(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(0, 4, (400, 5)), columns=["arm", "y", "cost, $", "harm", "x"])
    frame.to_csv(tmp_path / "trial.csv", index=False)
    return tmp_path / "trial.csv"


def invoke(table, *options):
    arguments = ["infer", str(table), *QUESTION, "--covariates", "x", *map(str, options)]
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def test_json_is_the_librarys_result_alone(table):
    report = table.with_suffix(".html")
    options = "--arms 0,high=2,high=3 --probabilities 0=1/3,high=2/3 --missing y=3 --categorical x"
    printed = invoke(table, *options.split(), "--lower-is-better", "--json", "--report", report)
    expected = optpolicy.infer(
        pd.read_csv(table),
        treatment="arm",
        primary="y",
        subsidiary=["cost, $", "harm"],
        covariates=["x"],
        draws=100,
        arms={0: 0, "high": [2, 3]},
        probabilities={0: 1 / 3, "high": 2 / 3},
        missing={"y": 3},
        categorical="x",
        lower_is_better=True,
    )
    assert json.loads(printed.stdout) == expected.to_dict()
    assert "What the answer assumes" in report.read_text(encoding="utf-8")


def test_outputs_may_go_to_the_home_folder(table, monkeypatch):
    monkeypatch.setenv("HOME", str(table.parent))
    invoke(table, "--usual=0", "--report=~/report.html", "--save-rule=~/rule.json")
    assert table.with_name("report.html").exists() and table.with_name("rule.json").exists()


def test_the_best_certified_rule_is_saved_on_request(table):
    path = table.with_name("certified.json")
    invoke(table, "--costs=0=0,1=1,2=1,3=1", "--budget=0.5", "--save-certified", path)
    assert (optpolicy.load_rule(path).predict(pd.read_csv(table)).astype(int) > 0).mean() <= 0.5


def test_a_report_never_replaces_the_table(table):
    before = table.read_bytes()
    with pytest.raises(InputError, match=r"\.html"):
        invoke(table, "--report", table)
    assert table.read_bytes() == before


@pytest.mark.parametrize("stated", ["0=0,5,1=0,5", "0=.5,0=.5"])
def test_probabilities_that_are_mistyped(table, stated):
    with pytest.raises(InputError, match="Cannot understand"):
        invoke(table, "--probabilities", stated)
