import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from optpolicy.common.errors import InputError
from optpolicy.policies.grid import Grid
from optpolicy.policies.registry import policy_class
from optpolicy.policies.rules import rule_from_dict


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


def test_the_opposite_of_a_split_says_so():
    covariate = Grid.fit(pd.DataFrame({"x": [1, 2, None]})).covariates[0]
    assert [covariate.question(split, True) for split in range(3)] == [
        "x <= 1 (or missing)",
        "x <= 1 (not missing)",
        "x is not missing",
    ]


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
        lambda frame: Grid.from_dict({"format": 2}),
        lambda frame: Grid.from_dict({"format": 1, "covariates": [{}]}),
        lambda frame: rule_from_dict({"conditions": [[0, 7, False]]}, Grid.fit(frame)),
        lambda frame: policy_class("stump", frame, 1),
    ],
)
def test_bad_input_is_refused(call):
    with pytest.raises(InputError):
        call(pd.DataFrame({"x": [1.0, 2.0]}))
