import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from optpolicy.common.errors import InputError
from optpolicy.policies.conditions import rule_from_dict
from optpolicy.policies.grid import Grid
from optpolicy.policies.registry import policy_class


def cuts(values, count=19):
    return Grid.fit(pd.DataFrame({"x": values}), count).covariates[0].cuts


def test_cuts_are_quantiles_or_every_split_of_few_values():
    assert cuts(np.arange(1, 201)) == tuple(range(10, 200, 10))
    assert cuts([0] * 1000 + [1, 2, 3]) == (0, 1, 2)
    assert cuts([*range(50), *[99] * 5000]) == (49,)
    assert cuts([0.123456, 0.2], 1) == (0.13,)


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=20))
def test_shortened_cuts_still_separate_all_values(values):
    frame = pd.DataFrame({"x": values})
    codes = Grid.fit(frame).encode(frame)[:, 0]
    assert codes.tolist() == np.unique(values, return_inverse=True)[1].tolist()


@pytest.mark.parametrize(
    ("treated", "question"),
    [
        ([0, 1, 1], "x > 1 (or missing)"),
        ([0, 1, 0], "x > 1 (not missing)"),
        ([0, 0, 1], "x is missing"),
    ],
)
def test_the_rule_says_where_missing_values_go(treated, question):
    frame = pd.DataFrame({"x": [1, 2, None]})
    rules = policy_class("threshold", frame, 2)
    rule = rules.argmax(rules.grid.encode(frame), np.eye(2)[treated])
    assert rule.question == question
    assert rule.predict(rules.grid.encode(frame)).tolist() == treated


def test_unforeseen_values_answer_no_and_spelling_does_not_matter():
    grid = Grid.fit(pd.DataFrame({"x": [1, 2], "town": ["Ayr", "Bath"]}))
    later = pd.DataFrame({"town": [" BATH", "Cork", None], "x": [9, None, -9]})
    assert grid.encode(later).tolist() == [[1, 1], [0, 0], [0, 0]]


def test_many_labels_are_each_set_against_the_rest():
    frame = pd.DataFrame({"site": [f"s{i}" for i in range(100)] + ["s99"] * 5})
    grid = Grid.fit(frame, 3)
    assert "s99" in grid.covariates[0].levels
    assert grid.describe() == {"site": "each of 6 labels against the rest"}
    assert Grid.fit(frame[::-1], 3) == grid
    assert "'site' has too many labels" in grid.notes[0]
    assert Grid.fit(frame[:6]).notes == []


@pytest.mark.parametrize("count", [2, 19])
def test_an_ordered_category_is_split_as_its_ranks_are(count):
    ranks = np.random.default_rng(0).choice([-1, 0, 1, 2, 4, 5, 6], 100)
    scale = pd.Categorical.from_codes(ranks, list("gfedcba"), ordered=True)
    frame = pd.DataFrame({"scale": scale, "rank": np.where(ranks < 0, np.nan, ranks)})
    grid = Grid.fit(frame, count)
    later = pd.DataFrame({"scale": [*"GFEDCBA", None], "rank": [*range(7), None]})
    answers = [
        [each.members(split)[bins].tolist() for split in range(each.splits)]
        for each, bins in zip(grid.covariates, grid.encode(later).T, strict=True)
    ]
    assert answers[0] == answers[1]
    assert grid.notes == []


def test_single_precision_falls_on_the_side_of_its_decimal():
    frame = pd.DataFrame({"x": np.arange(10) / 10})
    grid = Grid.fit(frame)
    assert Grid.fit(frame.astype("float32")) == grid
    assert Grid.fit(frame, {"x": np.arange(9, dtype="float32") / 10}) == grid
    assert grid.encode(frame.astype("float32"))[:, 0].tolist() == list(range(10))


def test_one_value_gets_the_bin_that_a_column_would():
    frame = pd.DataFrame({"x": [1, 2, None, 3], "gene": ["BB", "Bb", None, "bb"]})
    grid = Grid.fit(frame, as_typed=["gene"])
    x, gene = grid.covariates
    alone = [
        [x.bin(a), gene.bin(b)] for a, b in zip(frame.x, ["BB", "Bb", None, "bb"], strict=True)
    ]
    assert alone == grid.encode(frame).tolist() == [[0, 0], [1, 1], [3, 3], [2, 2]]
    assert Grid.from_dict(Grid(()).to_dict()).encode(frame).shape == (4, 0)


@pytest.mark.parametrize(
    ("version", "more", "bins"),
    [(1, {}, [1, 1]), (2, {"ordered": False, "as_typed": True}, [1, 0])],
)
def test_stored_grids_open(version, more, bins):
    stored = {"name": "x", "levels": ["b"], "subsets": [[1]]} | more
    grid = Grid.from_dict({"format": version, "covariates": [stored]})
    assert grid.encode(pd.DataFrame({"x": ["b", "B"]}))[:, 0].tolist() == bins
    assert Grid.from_dict(grid.to_dict()) == grid


@pytest.mark.parametrize(
    "call",
    [
        lambda frame: Grid.fit(frame[[]]),
        lambda frame: Grid.fit(frame[["x", "x"]]),
        lambda frame: Grid.fit(frame, 0),
        lambda frame: Grid.fit(frame, 2.5),
        lambda frame: Grid.fit(frame, {"y": [1]}),
        lambda frame: Grid.fit(frame, {"x": ["one"]}),
        lambda frame: Grid.fit(frame * np.inf),
        lambda frame: Grid.fit(frame).encode(frame.assign(x="old")),
        lambda frame: Grid.fit(frame).encode(frame[[]]),
        lambda frame: Grid.from_dict({"format": 3, "covariates": []}),
        lambda frame: Grid.from_dict({"format": 1, "covariates": [{}]}),
        lambda frame: rule_from_dict({"conditions": [[0, 7, False]]}, Grid.fit(frame)),
        lambda frame: rule_from_dict(
            {"rule": {"if": [{"column": "x", "above": 1e9}], "then": 1, "else": 0}}, Grid.fit(frame)
        ),
        lambda frame: policy_class("stump", frame, 1),
    ],
)
def test_bad_input_is_refused(call):
    with pytest.raises(InputError):
        call(pd.DataFrame({"x": [1.0, 2.0]}))
