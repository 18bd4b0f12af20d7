"""A learned rule: its sum of trees, its predicted gains, and its file."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from typer.testing import CliRunner

from optpolicy import InputError, load_rule
from optpolicy.cli.main import app
from optpolicy.rules.ensemble import MAX_LEAVES, Ensemble, Points, Split
from optpolicy.rules.questions import Among, Compare
from optpolicy.rules.rule import Rule, as_rule
from optpolicy.rules.score import Estimators, Number, Picked, Score
from optpolicy.rules.tree import Branch, Leaf
from optpolicy.tables.options import ColumnOptions
from optpolicy.tables.reader import Reader

ARMS = ["call", "none", "mail"]
TERMS = (Number("weight", 70.0), Among("site", ("Oslo",)))
POINTS = Points((1.0, 0.0), ((0.0, 0.0), (0.5, 0.0)))
TREES = (Split(0, 80.0, 2.0, Split(1, 0.5, 0.0, -4.0)),), (Split(0, 60.0, -1.0, 3.0),)
GAIN = Score(("call", "mail"), TERMS, Ensemble(POINTS, TREES))
BY_AGE = Branch((Compare("age", ">", 60.0),), Leaf(0), Leaf(1))
PEOPLE = pd.DataFrame(
    {"age": [70, 30, 30], "Weight": ["90 kg", "50 kg", "-9"], "site": ["Bern", "OSLO", "Bern"]},
    [7, 3, 5],
)
GAINS = [[3, 0, -1], [1.5, 0, 3], [-3, 0, -1]]


def learned(tree=BY_AGE, gain=GAIN):
    rule = Rule.of(tree, ARMS, reading=ColumnOptions(missing={"weight": [-9]}), gain=gain)
    table = Reader.open(PEOPLE, rule.reading).table
    rule.read(table, gain.terms)  # which finds the units
    return rule.stored_as(table)


def picking(score):
    call, mail = (Picked(score, arm, (0.0, 1.0), 0.3) for arm in (0, 1))
    return Branch((call,), Leaf(0), Branch((mail,), Leaf(2), Leaf(1)))


def grown(rng, leaves):
    if leaves == 1:
        return rng.normal()
    above = rng.integers(1, leaves)
    return Split(rng.integers(4), rng.integers(9), grown(rng, above), grown(rng, leaves - above))


def walked(node, row):
    while isinstance(node, Split):
        node = node.above if row[node.term] > node.cut else node.below
    return node


def test_a_sum_of_trees_is_what_walking_each_tree_gives():
    rng = np.random.default_rng(0)
    trees = tuple(tuple(grown(rng, n) for n in [MAX_LEAVES, *range(2, 60)]) for _ in range(2))
    slopes, rows = (
        rng.normal(size=(4, 2)) * [[1], [0], [1], [1]],
        rng.integers(10, size=(70_000, 4)),
    )
    terms = tuple(Number(name, 0) for name in "abcd")
    score = Score(("y", "z"), terms, Ensemble(Points((1, 2), tuple(map(tuple, slopes))), trees))
    gains, some = score.gains(pd.DataFrame(rows, columns=[*"abcd"]))[::233], rows[::233]
    leaves = [[sum(walked(tree, row) for tree in own) for own in trees] for row in some]
    np.testing.assert_allclose(gains, some @ slopes + [1, 2] + leaves, atol=1e-10)


def test_only_the_scores_need_the_gain_s_columns():
    rule = learned()
    assert rule.columns == {"age": False}
    assert rule.predict(PEOPLE[["age"]]).tolist() == ["call", "none", "none"]
    assert "site" not in rule.sql()
    expected = pd.DataFrame(GAINS, PEOPLE.index, ARMS, dtype=float)
    pd.testing.assert_frame_equal(rule.scores(PEOPLE.drop(columns="age")), expected)
    assert rule.scores(PEOPLE.iloc[:0]).shape == (0, 3)
    with pytest.raises(InputError, match="no column 'site'"):
        rule.scores(PEOPLE[["Weight"]])
    pounds = PEOPLE.assign(Weight="150 lb")
    assert rule.predict(pounds).equals(rule.predict(PEOPLE))
    with pytest.raises(InputError, match="in 'kg'"):
        rule.scores(pounds)


@pytest.mark.parametrize(
    ("tree", "keys"),
    [
        (Leaf(1), ["gain"]),
        (picking(GAIN), ["score"]),
        (picking(replace(GAIN, model=POINTS)), ["score", "gain"]),
    ],
)
def test_a_file_holds_each_score_once_after_the_rule(tree, keys, tmp_path):
    rule, path = learned(tree), tmp_path / "rule.json"
    rule.save(path)
    document = json.loads(path.read_text())
    assert document["format_version"] == 2
    assert list(document)[-len(keys) - 1 :] == ["units", *keys]
    assert load_rule(path) == rule
    assert load_rule(path).scores(PEOPLE).to_numpy().tolist() == GAINS


def test_the_words_and_points_tell_a_scorecard_from_trees():
    full, card = (learned(picking(own)) for own in (GAIN, replace(GAIN, model=POINTS)))
    assert full.predict(PEOPLE).tolist() == ["call", "mail", "none"]
    assert "model of 2 trees" in full.rule
    assert full.points is None
    assert "scorecard" in card.rule
    assert card.points.T.to_dict("list") == {"everyone": [1, -1], "site is Oslo": [0.5, 0]}


def test_a_score_of_the_first_format_gives_its_gains():
    rule = load_rule(Path(__file__).parent / "files" / "score_v1.json")
    frame = pd.DataFrame({"x": [2, -1, -1], "site": ["Bern", "Oslo", "Bern"]})
    assert rule.predict(frame).tolist() == [1, 2, 0]
    released = [[-1.908366, 0, -2.444098], [1.028710, 0, 1.553102], [1.027134, 0, 0.558902]]
    np.testing.assert_allclose(rule.scores(frame)[[0, 1, 2]], released, atol=1e-6)
    assert rule.to_dict()["format_version"] == 1


def test_a_gain_that_is_code_is_opened_only_if_trusted(tmp_path):
    line = LinearRegression().fit([[0, 0], [1, 0], [0, 1]], [0, 1, 0])
    rule = learned(gain=replace(GAIN, model=Estimators((line, line), (None, None))))
    rule.save(path := tmp_path / "rule.json")
    assert load_rule(path, trust_model=True).scores(PEOPLE).mail.round().tolist() == [90, 50, 70]
    assert load_rule(path).predict(PEOPLE).equals(rule.predict(PEOPLE))
    with pytest.raises(InputError, match=r"--policies score.*--trust-model"):
        load_rule(path).scores(PEOPLE)


def chain(leaves):
    return 0 if leaves == 1 else [0, 1, 0, chain(leaves - 1)]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        *(
            ({"trees": [[tree], []]}, "A tree is")
            for tree in (1, [0, 1, 2], [2, 1, 0, 0], [-1, 1, 0, 0], [0.5, 1, 0, 0], [0, "1", 0, 0])
        ),
        ({"trees": [[[0, 1, np.nan, 0]], []]}, "finite number"),
        ({"trees": [[[0, 10**400, 0, 0]], []]}, "A tree is"),
        ({"trees": [[chain(256)], []]}, "255 leaves"),
        ({"trees": [[chain(255)] * 200, []]}, "50,000 splits"),
        ({"trees": [[chain(2)] * 20_001, []]}, "20000 items"),
        ({"trees": [[]]}, "for each arm"),
        ({"arms": ["call", "text"]}, "all the rule's but one"),
        ({"constant": None}, "need a number by arm"),
        ({"terms": [{"column": "age", "in": 1, "points": [0, 0]}] * 2}, "both as a number"),
    ],
)
def test_a_damaged_gain_is_refused(change, cause):
    document = learned().to_dict()
    with pytest.raises(InputError, match=cause):
        as_rule(document | {"gain": document["gain"] | change})


def test_the_command_writes_the_scores_without_a_learner_s_library(tmp_path):
    learned(picking(GAIN)).save(tmp_path / "rule.json")
    PEOPLE.to_csv(tmp_path / "people.csv", index_label="id")
    code = "import sys; sys.modules.update(sklearn=None, xgboost=None)\n"
    code += "from optpolicy.cli.main import app; app()"
    command = [sys.executable, "-c", code, "predict", "rule.json", "people.csv", "--scores"]
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert printed.stdout.splitlines() == [
        "id,arm,gain_call,gain_none,gain_mail",
        "7,call,3.0,0.0,-1.0",
        "3,mail,1.5,0.0,3.0",
        "5,none,-3.0,0.0,-1.0",
    ]


def test_the_command_keeps_no_column_that_a_score_would_replace(tmp_path):
    learned().save(file := tmp_path / "rule.json")
    PEOPLE.assign(gain_mail=1).to_csv(table := tmp_path / "people.csv")
    arguments = ["predict", str(file), str(table), "--scores", "--keep", "gain_mail"]
    with pytest.raises(InputError, match="cannot be kept"):
        CliRunner().invoke(app, arguments, catch_exceptions=False)
