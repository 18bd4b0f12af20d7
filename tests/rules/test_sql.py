"""A rule's SQL gives each row the arm that `predict` does, whatever types hold its columns.

PostgreSQL and MariaDB take part if OPTPOLICY_POSTGRES and OPTPOLICY_MYSQL name their sockets, as
on_servers.sh does. OPTPOLICY_SQL_RULES sets the number of random rules.
"""

import datetime
import os
import sqlite3
from contextlib import closing
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import psycopg
import pymysql
import pytest
from typer.testing import CliRunner

from optpolicy import InputError
from optpolicy.cli.main import app
from optpolicy.rules.rule import as_rule
from optpolicy.rules.score import MAX_TERMS

RULES = int(os.environ.get("OPTPOLICY_SQL_RULES", 20))
ARMS = ["it's", 'say "no"; --', "back\\", "\\' OR 1 -- %s ?"]
DAYS = [datetime.datetime(2024, 1, 2), datetime.datetime(2024, 1, 20, 10, 30)]
DOUBLES = [0.1 + 0.2, 0.3, 1 / 3, -99.0, 2.0, 1e-5, 123456.78901234567, 1e20, 0.0]
TOWNS = ["İzmir", "IZMIR", "izmir", "Zürich", "ZüRICH", "Zu\u0308rich", "Zurich", "КиЇв", "київ"]
TOWNS += ["Straße", "STRASSE", "ΟΔΌΣ", "οδός", "東京（本社）", "São  Paulo", "são\xa0paulo\r\n"]
SIGNS = ["O'Neil", "o'neil\t", "a\\b", "a\\", "50%", "é_[x]*?", "é.(x)|", "a   b", "A b", "N/A", ""]

# Each column's type, its cells, and the cuts or labels that rules ask about.
NUMBERS = {
    "whole": ("INTEGER", [-99, 0, 1, 2, 50, 51], [0, 1, 50, 50.5]),
    "long": ("BIGINT", [2**53 + 2, 10**15, -5], [10**15, 2**53, 0]),
    "a double": ("DOUBLE PRECISION", DOUBLES, DOUBLES),
    "single": ("FLOAT4", [0.1, 0.3, 0.7, 2.0, 9999.9], [0.1, 0.3, 0.7, 2]),
    "exact": ("NUMERIC(5,2)", [*map(Decimal, ["0.10", "1.00", "1.50", "-99"])], [0.1, 1, 1.5]),
    "flag": ("BOOLEAN", [True, False], [0, 0.5, 1]),
    'the "AGE"; `x`': (
        "TEXT",
        ["9", " 100\t", "1e2", "-99.0", "+.5", "NA", "", "Refused"],
        [9, 100],
    ),
    "Answer": ("VARCHAR(9)", ["Yes", "n", "TRUE", "0", "."], [0, 0.5]),
    "weight": ("TEXT", ["45 kg", "60.5KG", "0", "-99"], [45, 60]),
}
LABELS = {
    "ward": ("INTEGER", [1, 2, 10, 100, -99], [1, 2, 10, "01"]),
    "dose": ("NUMERIC(5,2)", [*map(Decimal, ["0.50", "1.00", "10", "0"])], [0.5, 1, 10, 0]),
    "level": ("DOUBLE PRECISION", DOUBLES[:7], [*DOUBLES[:3], 2, 1e-5, DOUBLES[6]]),
    "code": ("TEXT", ["1.00", "1", "01", "250.1", "250.10", "10"], [1, "01", "250.1", "250.10"]),
    "smoker": ("BOOLEAN", [True, False], ["Yes", "No"]),
    "member": ("BOOLEAN", [True, False], [1, 0]),
    "said": ("TEXT", ["TRUE", "y", "1", "1.0", "F", "no", "Unknown"], ["Yes", "False", "unknown"]),
    "day": ("DATE", [DAYS[0].date(), DAYS[1].date()], ["2024-01-02", "2024-01-20"]),
    "moment": ("TIMESTAMP(6)", DAYS, ["2024-01-02", "2024-01-20", str(DAYS[1])]),
    "town": ("VARCHAR(30)", TOWNS, TOWNS),
    "select": ("TEXT", SIGNS, SIGNS[:-2]),
    "gene": ("CHAR(4)", ["BB", "Bb", "bb", "NA", "É", "é"], ["Bb", "bb", "NA", "é"]),
}
COLUMNS = NUMBERS | LABELS
SETTINGS = {
    "reading": {
        "missing": {"*": [-99, "refused"], "single": [9999.9]},
        "as_typed": ["gene"],
        "bands": {"band": {"column": "exact", "cuts": [0.1, 1], "labels": ["low", "mid", "high"]}},
        "events": {"event": {"columns": "ward", "codes": [1, 10], "otherwise": [2, 100]}},
    },
    "units": {"weight": "kg"},
    "single_precision": ["single"],
}
CUTS = {name: asked for name, (_, _, asked) in NUMBERS.items()} | {"event": [0.5]}
ASKED = {name: asked for name, (_, _, asked) in LABELS.items()} | {"band": ["low", "mid", "high"]}


class Database:
    def __init__(self, dialect):
        self.dialect, socket = dialect, os.environ.get(f"OPTPOLICY_{dialect.upper()}")
        if dialect == "sqlite":
            self.connection = sqlite3.connect(":memory:")
        elif dialect == "duckdb":
            self.connection = duckdb.connect(config={"threads": 1})
        elif not socket:
            pytest.skip(f"OPTPOLICY_{dialect.upper()} names no server")
        elif dialect == "postgres":
            self.connection = psycopg.connect(host=socket, user="postgres", autocommit=True)
        else:
            self.connection = pymysql.connect(unix_socket=socket, user="root", database="test")
        self.cursor = self.connection.cursor()

    def close(self):
        self.connection.close()

    def fill(self, columns, quoted=True):
        """Make the table `people` from each column's type and cells."""
        mark = ("`" if self.dialect == "mysql" else '"') * quoted
        names = [mark + name.replace(mark, 2 * mark) + mark for name in columns]
        kinds = [kind for kind, _ in columns.values()]
        if self.dialect == "mysql":
            kinds = [k + " CHARACTER SET utf8mb4" * ("CHAR" in k or k == "TEXT") for k in kinds]
            kinds = [k.replace("TIMESTAMP", "DATETIME") for k in kinds]
        listed = ", ".join(map(" ".join, zip(names, kinds, strict=True)))
        self.cursor.execute(
            f"DROP {'TEMPORARY' * (self.dialect == 'mysql')} TABLE IF EXISTS people"
        )
        self.cursor.execute(f"CREATE TEMPORARY TABLE people (place INTEGER, {listed})")
        rows = zip(*(cells for _, cells in columns.values()), strict=True)
        rows = [(place, *map(self._stored, row)) for place, row in enumerate(rows)]
        slots = ", ".join(["?" if self.dialect in ("sqlite", "duckdb") else "%s"] * len(rows[0]))
        self.cursor.executemany(f"INSERT INTO people VALUES ({slots})", rows)

    def _stored(self, cell):
        is_text = self.dialect == "sqlite" and isinstance(cell, Decimal | datetime.date)
        return str(cell) if is_text else cell

    def arms(self, rule, table="people"):
        self.cursor.execute(f"SELECT {rule.sql(table, self.dialect)} FROM people ORDER BY place")
        return [arm for (arm,) in self.cursor.fetchall()]


@pytest.fixture(scope="module", params=["sqlite", "duckdb", "postgres", "mysql"])
def database(request):
    with closing(Database(request.param)) as opened:
        yield opened


@pytest.fixture
def people(database):
    """Rows that hold every cell, and NULL, in random company."""
    rng, columns = np.random.default_rng(0), {}
    for name, (kind, cells, _) in COLUMNS.items():
        columns[name] = kind, [[*cells, None][i % (len(cells) + 1)] for i in rng.permutation(34)]
    database.fill(columns)
    return pd.DataFrame({name: pd.Series(own, dtype=object) for name, (_, own) in columns.items()})


def pick(rng, options):
    return list(options)[rng.integers(len(options))]


def question(rng, name=None):
    name = name or pick(rng, [*CUTS, *ASKED])
    if name in ASKED:
        labels = [pick(rng, [*ASKED[name], None]) for _ in range(rng.integers(1, 3))]
        return {"column": name, pick(rng, ["in", "not_in"]): labels}
    if rng.random() < 0.15:
        return {"column": name, "is": "missing"}
    sign = pick(rng, ["above", "at_least", "below", "at_most"])
    return {"column": name, sign: pick(rng, CUTS[name]), "if_missing": pick(rng, [True, None])}


def tree(rng, depth):
    if not depth:
        return pick(rng, ARMS)
    asked = [question(rng) for _ in range(rng.integers(1, 3))]
    return {"if": asked, "then": tree(rng, depth - 1), "else": tree(rng, rng.integers(depth))}


def fork(asked, **keys):
    return as_rule({"rule": {"if": asked, "then": "y", "else": "n"}, **keys})


def scorecard(rng, terms):
    terms = [term | {"points": rng.normal(size=2).round(1).tolist()} for term in terms]
    score = {"arms": ["a", "b"], "constant": [0.1, 0.2], "terms": terms}
    picked = {"picked_for": pick(rng, "ab"), "hurdles": [0.3, 0.1], "share": 0.5}
    return fork(picked, score=score, **SETTINGS)


@pytest.mark.filterwarnings("ignore:No row's")
def test_each_cut_and_label_of_each_type_agrees(database, people):
    asked = [{"column": name, "in": [label]} for name, own in ASKED.items() for label in own]
    asked += [{"column": name, "at_least": cut} for name, own in CUTS.items() for cut in own]
    for each in asked:
        rule = fork(each, **SETTINGS)
        assert database.arms(rule) == rule.predict(people).tolist(), each


@pytest.mark.filterwarnings("ignore:No row's")
def test_random_trees_and_scorecards_agree(database, people):
    rng, varied = np.random.default_rng(1), 0
    for number in range(RULES):
        if number % 4:
            rule = as_rule({"rule": tree(rng, 2 + number % 2), **SETTINGS})
        else:
            slopes = [{"column": name, "fill": 0.7} for name in ("exact", "flag", "event")]
            rule = scorecard(rng, [*slopes, question(rng), question(rng)])
        expected = rule.predict(people).tolist()
        assert database.arms(rule, pick(rng, ["people", None])) == expected, rule.to_dict()
        varied += len(set(expected)) > 1
    assert varied > RULES / 2


def grown(rng, leaves, cuts, lopsided):
    if leaves == 1:
        return round(rng.normal(), 1)
    term, first = int(rng.integers(len(cuts))), 1 if lopsided else rng.integers(1, leaves)
    sides = [grown(rng, own, cuts, lopsided) for own in rng.permutation([first, leaves - first])]
    return [term, pick(rng, cuts[term]), *sides]


@pytest.mark.filterwarnings("ignore:No row's")
def test_a_sum_of_trees_agrees(database, people):
    """Leaves of one decimal make ties that only the same order of adding breaks alike."""
    rng = np.random.default_rng(3)
    terms = [{"column": name, "fill": 0.3} for name in CUTS] + [question(rng, n) for n in ASKED]
    cuts = [*CUTS.values(), *[[0.5]] * len(ASKED)]
    document = scorecard(rng, terms).to_dict()
    for term in document["score"]["terms"][:3]:
        term["points"] = [0, 0]  # their numbers are so large that they would settle every row
    shapes = [
        (255, True),
        (255, False),
        *((rng.integers(2, 19), False) for _ in range(RULES * 5 // 2)),
    ]
    document["score"]["trees"] = [[grown(rng, n, cuts, own) for n, own in shapes] for _ in "ab"]
    gains = as_rule(document | {"arms": [*"nab"], "rule": "n", "gain": document["score"]}).scores(
        people
    )[["a", "b"]]
    hurdles = gains.quantile(0.5, interpolation="lower").round(1).tolist()
    document |= {"arms": [*"nabz"], "rule": "n"}
    for arm in "ab":
        picked = {"picked_for": arm, "hurdles": hurdles, "share": 0.5}
        document["rule"] = {"if": picked, "then": arm, "else": document["rule"]}
    asked = {"column": "whole", "above": 50}
    rule = as_rule(document | {"rule": {"if": asked, "then": "z", "else": document["rule"]}})
    expected = rule.predict(people).tolist()
    assert set(expected) == {*"nabz"}
    assert database.arms(rule) == database.arms(rule, None) == expected


@pytest.mark.parametrize("name", ["t_0", "t_gain0", "X"])
def test_a_sum_of_trees_hides_no_column_and_gives_no_arm_to_an_unread_cell(database, name):
    database.fill({name: ("TEXT", ["1", "3", "three", None]), "z": ("INTEGER", [0, 0, 0, 9])})
    terms = [{"column": column, "fill": 3, "points": [0]} for column in ("z", name)]
    score = {"arms": ["y"], "constant": [0], "terms": terms, "trees": [[[1, 2, 1, -1]]]}
    picked = {"picked_for": "y", "hurdles": [0], "share": 0.5}
    rule = fork([picked, {"column": name, "above": 2.5, "if_missing": True}], score=score)
    assert database.arms(rule) == database.arms(rule, None) == ["n", "y", None, "y"]


def test_a_long_scorecard_agrees(database, people):
    rng = np.random.default_rng(2)
    rule = scorecard(rng, [question(rng, "ward") for _ in range(min(3 * RULES, MAX_TERMS))])
    assert database.arms(rule) == rule.predict(people).tolist()


@pytest.mark.parametrize(
    ("kind", "cells", "label", "arms"),
    [
        ("NUMERIC(5,2)", [Decimal("1.50"), Decimal("1.05"), Decimal("15")], 1.5, "ynn"),
        ("TEXT", ["1.00", "100", "1.01"], 1, "ynn"),
        ("TIMESTAMP(6)", DAYS, "2024-01-02", "yn"),
        ("TEXT", ["İZMİR", "izmir", "Izmit"], "İzmir", "yyn"),
        ("TEXT", ["ZÜRICH", "Zurich"], "Zürich", "yn"),
        ("BOOLEAN", [True, False], "Yes", "yn"),
    ],
)
def test_a_label_matches_what_a_person_would_expect(database, kind, cells, label, arms):
    database.fill({"x": (kind, cells)})
    assert "".join(database.arms(fork({"column": "x", "in": [label]}))) == arms


def test_a_cell_that_sql_cannot_read_gets_no_arm(database):
    database.fill({"x": ("TEXT", ["60", "sixty", "60 kg", "1,234", "6e", "inf", "Ⅱ"])})
    assert database.arms(fork({"column": "x", "above": 50})) == ["y", *[None] * 6]
    assert database.arms(fork({"column": "x", "in": ["II"]})) == [*"nnnnnn", None]
    database.fill({"x": ("INTEGER", [0, 2])})
    assert database.arms(fork({"column": "x", "in": ["Yes"]})) == ["n", None]


def test_a_rule_s_decimal_comma_and_per_cent_hold_for_text_alone(database):
    columns = {"x": ("TEXT", ["1,5", "1,2", "1.300"]), "z": ("DOUBLE PRECISION", [1.5, 1.2, 1.3])}
    database.fill(columns | {"share": ("TEXT", ["60%", "7 %", "0"])})
    keys = {"reading": {"format": {"decimal": ",", "percent": "fraction"}}, "units": {"share": "%"}}
    assert database.arms(fork({"column": "x", "above": 1.25}, **keys)) == ["y", "n", None]
    assert database.arms(fork({"column": "z", "above": 1.25}, **keys)) == [*"yny"]
    assert database.arms(fork({"column": "share", "above": 0.07}, **keys)) == [*"ynn"]


@pytest.mark.parametrize("quoted", [True, False])
def test_a_name_in_capitals_is_found_however_the_column_was_made(database, quoted):
    database.fill({"AGE": ("INTEGER", [60, 40, None])}, quoted)
    assert database.arms(fork({"column": "AGE", "above": 50})) == [*"ynn"]


@pytest.mark.parametrize("table", ["people", None])
@pytest.mark.parametrize("name", ["age", "AGE"])
def test_an_absent_column_gives_no_arm(database, table, name):
    database.fill({"x": ("INTEGER", [60])})
    rule = fork({"column": name, "not_in": ["a"]})
    if (database.dialect, table, name) == ("postgres", "people", "AGE"):
        assert database.arms(rule, table) == [None]
    else:
        with pytest.raises(Exception, match=r"(?i)column.*age"):
            database.arms(rule, table)


@pytest.mark.parametrize("label", ["\x1b[0m", "2024-01-02 10:30:00+01:00"])
def test_a_label_that_databases_spell_variously_is_refused(label):
    with pytest.raises(InputError, match="SQL cannot match"):
        fork({"column": "x", "in": [label]}).sql()


def test_the_command_takes_a_dialect_and_a_table(tmp_path):
    rule = fork({"column": "x", "above": 1})
    rule.save(tmp_path / "rule.json")

    def command(*flags):
        arguments = ["predict", str(tmp_path / "rule.json"), "--sql", *flags]
        return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout

    assert command("--dialect", "mysql", "--sql-table", "t") == rule.sql("t", "mysql") + "\n"
    with pytest.raises(InputError, match="Choose from sqlite, duckdb"):
        command("--dialect", "oracle")
