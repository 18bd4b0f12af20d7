import numpy as np
import pandas as pd
import pytest

from optpolicy.common.errors import InputError
from optpolicy.policies.grid import Grid
from optpolicy.policies.registry import POLICY_CLASSES, class_over, policy_class
from optpolicy.policies.restrictions import LargeLeaves
from optpolicy.rules.rule import Rule
from optpolicy.rules.tree import Leaf


@pytest.mark.parametrize(
    ("name", "actions", "cuts"),
    [("threshold", 3, 5), ("stump", 3, 5), ("box", 2, 5), ("tree", 2, 3)],
)
def test_just_the_rules_with_large_leaves_are_kept(name, actions, cuts):
    rng = np.random.default_rng(actions)
    frame = pd.DataFrame({"x": rng.normal(size=40), "kind": rng.choice(list("aaab"), 40)})
    weights, rewards = rng.exponential(size=40), rng.normal(size=(40, actions))
    whole = policy_class(name, frame, actions, cuts)
    contexts, values = whole.grid.encode(frame), frame.astype({"kind": "category"})
    kept = LargeLeaves(whole, contexts, weights, 0.2)

    def ways(rules):
        """Yield each rule's arms, and whether all its leaves are large."""
        for pair in rules.pairs().tolist():
            rule = Rule.of(node := rules.policy(*pair), "abc")
            sizes = np.bincount(rule.leaf_of(values), weights, len(rule.leaves))
            yield tuple(node.predict(contexts)), sizes.min() >= 0.2 * weights.sum()

    expected = {arms for arms, large in ways(whole) if large}
    simplest = dict(reversed(list(ways(kept))))
    assert simplest == dict.fromkeys(expected, True)
    assert actions < len(expected) and kept.size < whole.size
    best = max(expected, key=lambda arms: rewards[range(40), arms].sum())
    assert tuple(kept.argmax(contexts, rewards).predict(contexts)) == best


def test_a_leaf_of_exactly_the_least_share_is_kept():
    frame = pd.DataFrame({"x": range(10)})
    whole = policy_class("threshold", frame, 2)
    kept = LargeLeaves(whole, whole.grid.encode(frame), np.full(10, 0.1), 0.3)
    assert [kept.policy(*pair).conditions[0].cut for pair in kept.pairs()[2:]] == [2, 3, 4, 5, 6]


@pytest.mark.parametrize("name", POLICY_CLASSES)
def test_without_covariates_one_action_for_everyone_is_left(name):
    rules, contexts = class_over(name, Grid(()), 3), np.zeros((2, 0), np.int32)
    rewards = np.array([[1.0, 2, 0], [1, 2, 3]])
    assert rules.pieces(rules.histogram(contexts, rewards))[rules.pairs()].sum(1).tolist() == [
        2,
        4,
        3,
    ]
    assert rules.argmax(contexts, rewards) == Leaf(1)
    assert not rules.histogram(contexts[:0], rewards[:0]).any()


@pytest.mark.parametrize("name", ["builtins:print", "optpolicy.policies.regions:RegionClass"])
def test_what_is_no_class_of_rules_is_refused(name):
    with pytest.raises(InputError, match="not a policy class"):
        class_over(name, Grid(()), 2)
