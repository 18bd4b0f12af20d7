import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from optpolicy.common.errors import InputError
from optpolicy.policies.classifier import ClassifierClass

CONTEXTS = np.repeat(np.arange(6), 5)[:, None]


@pytest.mark.parametrize("estimator", [DecisionTreeClassifier(), DecisionTreeRegressor()])
def test_a_full_tree_plays_the_best_total_in_each_context(estimator):
    rewards = np.random.default_rng(0).standard_cauchy((30, 4))
    oracle = ClassifierClass(estimator, 4**6)
    best = rewards.reshape(6, 5, 4).sum(axis=1).argmax(axis=1)
    assert oracle.argmax(CONTEXTS, rewards).predict(CONTEXTS[::5]).tolist() == best.tolist()
    assert not oracle.exact


@pytest.mark.parametrize("scale", [1e-8, 1, 1e8])
def test_a_penalised_learner_ignores_the_scale_of_rewards(scale):
    best = np.where(CONTEXTS[:, 0] > 2, 2, 0)
    policy = ClassifierClass(LogisticRegression(), 100).argmax(CONTEXTS, scale * np.eye(3)[best])
    assert policy.predict(CONTEXTS).tolist() == best.tolist()


@pytest.mark.parametrize(("rewards", "action"), [([0, 0, 0], 0), ([1, 1, 2], 2)])
def test_rewards_that_favour_at_most_one_action_need_no_fit(rewards, action):
    policy = ClassifierClass(LogisticRegression(), 100).argmax(CONTEXTS, np.tile(rewards, (30, 1)))
    assert set(policy.predict(CONTEXTS)) == {action}


@pytest.mark.parametrize(
    ("estimator", "size", "cause"),
    [
        (KNeighborsClassifier(), 9, "sample_weight"),
        (StandardScaler(), 9, "classifier or regressor"),
        (LogisticRegression, 9, "classifier or regressor"),
        ("tree", 9, "classifier or regressor"),
        (LogisticRegression(), 0, "at least 1"),
    ],
)
def test_what_cannot_serve_is_refused(estimator, size, cause):
    with pytest.raises(InputError, match=cause):
        ClassifierClass(estimator, size)
