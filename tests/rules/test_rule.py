import numpy as np
import pandas as pd
import pytest

from optpolicy.common.errors import InputError
from optpolicy.policies.registry import POLICY_CLASSES, policy_class
from optpolicy.rules.rule import Rule
from optpolicy.rules.tree import Leaf
from optpolicy.tables.options import ColumnOptions

ARMS = ["none", "low", "high"]


def people(rng, rows=200):
    frame = pd.DataFrame(
        {
            "age": rng.integers(20, 80, rows).astype(float),
            "dose": rng.normal(size=rows),
            "kind": pd.Categorical(rng.choice(list("abcd"), rows)),
        }
    )
    return frame.mask(rng.random(frame.shape) < [0.2, 0, 0.2])


def planted(frame, query, name="tree", **options):
    rules = policy_class(name, frame, 3)
    rewards = np.eye(3)[frame.eval(query).astype(int)]
    node = rules.argmax(rules.grid.encode(frame), rewards)
    return Rule.of(node, ARMS, seen=frame, **options)


@pytest.mark.parametrize("name", POLICY_CLASSES)
def test_a_rule_gives_each_row_what_its_class_did(name):
    rng = np.random.default_rng(0)
    frame, new = people(rng), people(rng).assign(dose=lambda f: f.dose.mask(f.dose > 1))
    rules = policy_class(name, frame, 3, 2)
    for pair in rng.permutation(rules.pairs())[:25].tolist():
        node = rules.policy(*pair)
        rule, expected = Rule.of(node, ARMS), node.predict(rules.grid.encode(new))
        assert rule.predict(new[list(rule.columns)]).tolist() == [ARMS[arm] for arm in expected]
        assert [rule.leaves[leaf][1] for leaf in rule.leaf_of(new)] == expected.tolist()


def test_leaves_say_who_is_in_them():
    frame = pd.DataFrame({"age": [30, 60, 60, np.nan] * 2, "sex": pd.Categorical([*"FFMMMFMF"])})
    rule = planted(frame, "age > 30 and sex == 'M'")
    assert rule.leaves == [
        ("age > 30 (not missing) and sex is M", 1),
        ("age > 30 (not missing) and sex is not M", 0),
        ("age <= 30 (or missing)", 0),
    ]
    assert rule.leaf_of(frame).tolist() == [2, 1, 0, 2, 2, 1, 0, 2]
    box = planted(frame, "age > 30 and sex == 'M'", "box")
    assert box.leaves[1] == ("not (age > 30 (not missing) and sex is M)", 0)
    assert Rule.of(Leaf(2), ARMS).leaves == [("everyone", 2)]


def test_a_rule_keeps_only_what_its_columns_need():
    bands = {"band": {"column": "years", "cuts": [1], "labels": ["a", "b"]}}
    reading = ColumnOptions(missing={"*": ["-9"], "kind": ["x"]}, bands=bands)
    rule = planted(people(np.random.default_rng(0)), "age > 50", "stump", reading=reading)
    assert (rule.reading, rule.seen) == (ColumnOptions(missing={"age": ["-9"]}), {})


def test_a_rule_takes_the_order_and_spelling_of_another_trials_arms():
    frame = people(np.random.default_rng(0))
    rule = planted(frame, "kind == 'b'", "stump")
    moved = rule.among(["LOW", "other", "None"], ["LOW", "other", "None"])
    assert moved.choices(frame).tolist() == np.where(frame.kind == "b", 0, 2).tolist()
    with pytest.raises(InputError, match=r"gives 'low'.*Did you mean 'lo'"):
        rule.among(["none", "lo"], ["none", "lo"])
