"""The learner's parts, each beside a naive version or its library."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge as TheirRidge

from optpolicy.policies.learning import design as designs
from optpolicy.policies.learning.design import TrainingRows
from optpolicy.policies.learning.exact import BestArm, LeastSquares, TreeSearch, leaves_of
from optpolicy.policies.learning.forms import Follower
from optpolicy.policies.learning.members import MEMBERS
from optpolicy.policies.learning.ridge import Ridge
from optpolicy.policies.learning.stack import stacked_gains
from optpolicy.policies.learning.sums import score_of
from optpolicy.policies.learning.terms import label_groups, terms_over
from optpolicy.rules.score import features
from optpolicy.rules.tree import Leaf


def best_by_trying_all(inputs, gains, rows, depth):
    whole = gains[rows].sum(axis=0).max()
    if not depth:
        return whole
    sides = (inputs[:, j] > cut for j, cut in product(range(inputs.shape[1]), range(3)))
    return max(
        sum(best_by_trying_all(inputs, gains, rows & own, depth - 1) for own in (side, ~side))
        for side in sides
    )


@pytest.mark.parametrize(("depth", "seed"), list(product((1, 2), range(3))))
def test_the_search_finds_the_best_of_all_trees(depth, seed):
    rng = np.random.default_rng(seed)
    inputs, gains = rng.integers(4, size=(200, 4)).astype(float), rng.normal(size=(200, 3))
    tree = TreeSearch(inputs, np.ones(200), 1).best(BestArm((gains[:, 1:] - gains[:, :1]).T), depth)
    earned = gains[range(200), leaves_of(tree, inputs).astype(int)].sum()
    assert earned == pytest.approx(best_by_trying_all(inputs, gains, np.ones(200, bool), depth))


def test_cuts_between_the_quantiles_of_the_grid_are_found_among_200_covariates():
    x = np.random.default_rng(0).normal(size=(800, 200))
    helped = np.where(x[:, 7] > 0.31, (x[:, 150] > -0.83) & (x[:, 9] > -1.1), x[:, 42] > 0.57)
    tree = TreeSearch(x, np.ones(800), 10).best(BestArm(2.0 * helped[None] - 1), 3, price=1)
    assert (leaves_of(tree, x) == helped).all()
    assert len(list(tree.splits())) == 4


def test_no_leaf_weighs_less_than_asked():
    x = np.arange(100.0)[:, None]
    tree = TreeSearch(x, np.ones(100), 20).best(LeastSquares(1.0 * (x.T > 95)), 2)
    assert np.unique(leaves_of(tree, x), return_counts=True)[1].tolist()[-1] == 20


def test_the_ridge_is_that_of_scikit_learn():
    rng = np.random.default_rng(0)
    x, y, weights = rng.normal(size=(50, 3)), rng.normal(size=50), rng.random(50)
    ours = Ridge(x, scales := np.array([1, 2, 0.5]), weights, np.arange(50) % 4).fitted(y, 0.3)
    theirs = TheirRidge(0.3 * weights.sum()).fit(x / scales, y, weights)
    assert ours.constant + x @ ours.slopes == pytest.approx(theirs.predict(x / scales))


def designed(frame, folds=12):
    terms = tuple(terms_over(frame))
    inputs = features(terms, frame)
    return terms, TrainingRows(inputs, terms, np.ones(len(frame)), np.arange(len(frame)) % folds)


@pytest.mark.parametrize("plenty", [100, 100_000])
@pytest.mark.parametrize("name", list(MEMBERS)[2:])
def test_a_member_in_plain_numbers_predicts_what_was_validated(name, plenty, monkeypatch):
    """Each row comes once in each fold, so the mean of its three predictions is the model's."""
    monkeypatch.setattr(designs, "_PLENTY", plenty)
    rng = np.random.default_rng(0)
    seconds = 1.7e9 + rng.permutation(200)  # which single precision cannot tell apart
    frame = pd.DataFrame({"time": seconds, "x": rng.normal(size=200)}).loc[np.arange(600) // 3]
    terms, design = designed(frame := frame.reset_index(drop=True), 3)
    target = (frame.time > 1.7e9 + 77) + frame.x / 2 + rng.normal(size=600) / 2
    fit = MEMBERS[name](design, target.to_numpy())
    predicted = score_of([fit.model()], ["arm"], terms).gains(frame[::3])[:, 0]
    assert predicted == pytest.approx(fit.out_of_fold.reshape(-1, 3).mean(axis=1), abs=1e-4)
    assert predicted.std() > 0.2


@pytest.mark.parametrize("name", list(MEMBERS)[:2])
def test_a_fold_is_predicted_by_the_model_of_the_other_folds(name):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.integers(9, size=1200), "z": rng.integers(2, size=1200)}) * 1.0
    target = np.asarray(np.sign(frame.x - 3.5) / 5 + rng.normal(size=1200))
    (terms, design), held = designed(frame), np.arange(1200) % 12 == 0
    others = MEMBERS[name](designed(frame[~held])[1], target[~held]).model()
    expected = score_of([others], ["arm"], terms).gains(frame[held])[:, 0]
    predicted = MEMBERS[name](design, target).out_of_fold[held]
    assert predicted == pytest.approx(expected, abs=1e-4 if name == "one stump" else 0.07)
    assert predicted.std() > 0.1


def test_the_stack_learns_each_arms_own_shape():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(1500, 4)), columns=list("abcd"))
    means = np.column_stack([frame.a + frame.b, np.sign(frame.c * frame.d), frame.a.abs()])
    terms, design = designed(frame)
    sums = stacked_gains(design, means + rng.normal(size=means.shape), 1)
    errors = score_of(sums, ["0", "2"], terms).gains(frame) - (means - means[:, [1]])[:, [0, 2]]
    assert errors.std(axis=0).max() < 0.45  # of 1.7 and 1.2 with no model


@pytest.mark.parametrize(
    ("gain", "leaves"),
    [
        (lambda f: 3 + f.a.clip(-2), 1),
        (lambda f: f.a + f.b / 10, 2),
        (lambda f: f.a * f.b, 4),
        (lambda f: f.a + f.b + f.c, None),
    ],
)
def test_the_simplest_rule_that_loses_little_is_taken(gain, leaves):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(1000, 3)), columns=list("abc"))
    values = np.column_stack([np.zeros(1000), gain(frame)])
    rule = Follower(frame, np.ones(1000), terms_over(frame), 0).simplest(values, 0.1)

    def count(node):
        return 1 if isinstance(node, Leaf) else count(node.yes) + count(node.no)

    assert (rule and count(rule)) == leaves


def test_one_question_can_name_several_labels():
    frame = pd.DataFrame({"site": pd.Categorical(list("abcdef") * 20)})
    gains = np.where(frame.site.isin(["b", "d", "e"]), 1.0, -1.0)
    terms = [*terms_over(frame), *label_groups(frame, (), gains)]
    rule = Follower(frame, np.ones(120), terms, 0).tree(np.column_stack([0 * gains, gains]), 1)
    assert rule.describe(["no", "yes"]) == "if site is b or d or e then yes, otherwise no"
