import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from optpolicy.common.errors import InputError
from optpolicy.policies.conditions import rule_from_dict
from optpolicy.policies.finite import FiniteTable
from optpolicy.policies.grid import Grid
from optpolicy.policies.registry import POLICY_CLASSES, class_over, policy_class
from optpolicy.rules.rule import as_rule
from optpolicy.rules.tree import Leaf


def mixed(rng, rows=60):
    frame = pd.DataFrame({"x": rng.normal(size=rows), "kind": rng.choice(list("abc"), rows)})
    return frame.assign(x=frame.x.mask(rng.random(rows) < 0.2), constant=1.0)


def total(rule, contexts, rewards):
    return rewards[np.arange(len(rewards)), rule.predict(contexts)].sum()


@pytest.mark.parametrize("name", POLICY_CLASSES)
@pytest.mark.parametrize("actions", [2, 3])
def test_pieces_add_up_to_what_each_rule_earns(name, actions):
    rng = np.random.default_rng(actions)
    frame = mixed(rng)
    rules = policy_class(name, frame, actions, 2)
    contexts, rewards = rules.grid.encode(frame), rng.normal(size=(len(frame), actions))
    pairs = rules.pairs()
    totals = rules.pieces(rules.histogram(contexts, rewards))[pairs].sum(axis=1)
    assert len(pairs) == rules.size
    assert [rules.policy(*pair) for pair in pairs[:actions].tolist()] == [
        Leaf(action) for action in range(actions)
    ]
    for row in rng.permutation(rules.size)[:200]:
        rule = rules.policy(*pairs[row].tolist())
        assert total(rule, contexts, rewards) == pytest.approx(totals[row])
    assert total(rules.argmax(contexts, rewards), contexts, rewards) == pytest.approx(totals.max())


def naive_tree(frame, rewards, depth):
    best = rewards.sum(axis=0).max()
    for column, cut in product(frame.T, range(3)) if depth else ():
        sides = (column > cut, column <= cut)
        best = max(best, sum(naive_tree(frame[s], rewards[s], depth - 1) for s in sides))
    return best


@given(st.integers(0, 10**6), st.integers(2, 4), st.sampled_from([("stump", 1), ("tree", 2)]))
def test_search_equals_recursion_over_the_raw_values(seed, actions, kind):
    rng = np.random.default_rng(seed)
    values, rewards = rng.integers(4, size=(30, 3)), rng.normal(size=(30, actions))
    rules = policy_class(kind[0], pd.DataFrame(values), actions)
    contexts = rules.grid.encode(pd.DataFrame(values))
    found = total(rules.argmax(contexts, rewards), contexts, rewards)
    assert found == pytest.approx(naive_tree(values, rewards, kind[1]))


@pytest.mark.parametrize(
    ("name", "planted", "words"),
    [
        ("threshold", "a > 3", "if a > 3 then drug, otherwise none"),
        ("threshold", "k == 'p'", "if k is neither q nor r then drug, otherwise none"),
        ("stump", "a <= 3", "if a > 3 then none, otherwise drug"),
        ("tree", "a <= 3", "if a > 3 then none, otherwise drug"),
        ("tree", "a >= 0", "drug for everyone"),
        ("box", "a > 1 and k == 'q'", "if a > 1 and k is q then drug, otherwise none"),
        (
            "tree",
            "a > 1 and b <= 4",
            "if a > 1 then (if b > 4 then none, otherwise drug), otherwise none",
        ),
    ],
)
def test_a_planted_rule_comes_back_in_its_shortest_words(name, planted, words):
    frame = pd.DataFrame(product(range(6), range(6), "pqr"), columns=["a", "b", "k"])
    rules = policy_class(name, frame, 2)
    rewards = np.eye(2)[frame.eval(planted).astype(int)] * 0.1
    assert rules.argmax(rules.grid.encode(frame), rewards).describe(["none", "drug"]) == words


@pytest.mark.parametrize("name", POLICY_CLASSES)
def test_classes_and_rules_survive_json(name):
    rng = np.random.default_rng(0)
    frame = mixed(rng)
    rules = policy_class(name, frame, 3, 4)
    contexts, rewards = rules.grid.encode(frame), rng.normal(size=(len(frame), 3))
    rule = rules.argmax(contexts, rewards)
    grid = Grid.from_dict(json.loads(json.dumps(rules.grid.to_dict())))
    assert {rule_from_dict(json.loads(json.dumps(rule.to_dict())), grid)} == {rule}
    assert as_rule(rule.to_dict()).predict(frame).tolist() == rule.predict(contexts).tolist()
    assert class_over(name, grid, 3).argmax(grid.encode(frame), rewards) == rule
    assert rule.outline("abc")["question"] in rule.describe("abc")


@pytest.mark.parametrize("name", POLICY_CLASSES)
def test_covariates_that_never_vary_leave_the_best_single_action(name):
    frame = pd.DataFrame({"x": [1.0, 1.0], "k": ["a", "a"], "gone": [np.nan, np.nan]})
    rules = policy_class(name, frame, 2)
    assert rules.argmax(rules.grid.encode(frame), np.array([[0, 1.0], [0, 1.0]])) == Leaf(1)


def test_a_large_class_is_coarsened_openly_or_refused():
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 40)))
    assert policy_class("tree", wide.iloc[:, :3], 2).notes == ()
    coarse = policy_class("tree", wide.iloc[:, :10], 2)
    assert coarse.size <= coarse.most_listed
    assert "8 quantiles" in coarse.notes[0]
    with pytest.raises(InputError, match="too many"):
        policy_class("box", wide, 2)
    for name, cuts in (("box", 19), ("tree", 99)):
        rules = policy_class(name, wide, 2, cuts)
        with pytest.raises(InputError, match="too many"):
            rules.argmax(rules.grid.encode(wide), np.zeros((100, 2)))


def test_a_class_can_be_named_by_its_module():
    frame = pd.DataFrame({"x": [0, 1, 2]})
    assert policy_class("optpolicy.policies.regions:Stumps", frame, 2).size == 6
    with pytest.raises(InputError, match="Did you mean 'stump'"):
        policy_class("stumps", frame, 2)


def test_a_table_finds_its_best_row():
    rng = np.random.default_rng(0)
    table = FiniteTable(rng.integers(3, size=(20, 7)))
    contexts, rewards = rng.integers(6, size=(50, 1)), rng.normal(size=(50, 3))
    totals = [rewards[np.arange(50), row[contexts[:, 0]]].sum() for row in table.table]
    best = table.argmax(contexts, rewards)
    assert {best} == {table.policy(int(np.argmax(totals)))}
    assert total(best, contexts, rewards) == pytest.approx(max(totals))


def test_a_table_finds_its_best_row_within_a_budget():
    table, contexts = FiniteTable(np.array([[0, 0], [0, 1], [1, 1]])), np.array([[0], [1]])
    treated = np.array([[0, 1.0], [0, 1.0]])
    assert table.argmax_within(contexts, treated, treated, -np.inf, 1).index == 1
    assert table.argmax_within(contexts, -treated, treated, 0, np.inf).index == 1
    assert table.argmax_within(contexts, treated, treated, 2, 3) is None
