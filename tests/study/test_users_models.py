"""Stacked, nested and weighted scikit-learn models."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import (
    StackingClassifier,
    StackingRegressor,
    VotingRegressor,
)
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from optpolicy import infer
from optpolicy.common.sample_weights import fit_weighted, takes_weights

RANDOM = np.random.default_rng(0)
X, WEIGHTS, ARM = RANDOM.normal(size=200), RANDOM.gamma(1, size=200), RANDOM.integers(2, size=200)
TRIAL = pd.DataFrame({"x": X, "w": WEIGHTS, "arm": ARM, "y": ARM * X + RANDOM.normal(0, 0.3, 200)})
LINE, LOGIT = (
    make_pipeline(StandardScaler(), m) for m in (LinearRegression(), LogisticRegression())
)


def run(**options):
    return infer(TRIAL, treatment="arm", primary="y", covariates="x", draws=100, **options)


def search(model):
    return GridSearchCV(model, {}, cv=2)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "model",
    [
        LINE,
        make_pipeline(StandardScaler(), LINE),
        search(LINE),
        make_pipeline(StandardScaler(), search(LINE)),
        VotingRegressor([("a", LINE), ("b", search(LINE))]),
    ],
)
def test_the_weights_reach_the_innermost_learner(model, routing):
    assert takes_weights(model)
    with config_context(enable_metadata_routing=routing):
        fitted = fit_weighted(clone(model), X[:, None], X**2, WEIGHTS)
    expected = np.polyval(np.polyfit(X, X**2, 1, w=WEIGHTS**0.5), X)
    np.testing.assert_allclose(pickle.loads(pickle.dumps(fitted)).predict(X[:, None]), expected)


def test_one_member_without_weights_is_enough_to_take_none():
    assert not takes_weights(VotingRegressor([("a", LINE), ("b", search(KNeighborsRegressor()))]))


def test_a_stack_is_an_outcome_model():
    result = run(outcome_model=StackingRegressor([("line", LINE)], cv=2))
    assert result.policy.predict(pd.DataFrame({"x": [-1, 1]})).tolist() == [0, 1]


@pytest.mark.parametrize(
    "model",
    [search(LOGIT), StackingClassifier([("a", LOGIT)], cv=2), CalibratedClassifierCV(LOGIT, cv=2)],
)
def test_a_nested_propensity_model_is_weighted_and_the_user_s_own_is_left_alone(model):
    before = pickle.dumps(model)
    result = run(propensity_model=model, weights="w")
    assert result.policy.predict(pd.DataFrame({"x": [-1, 1]})).tolist() == [0, 1]
    assert pickle.dumps(model) == before


def test_a_score_s_pipeline_is_weighted_as_its_last_step_would_be():
    bare, piped = (
        run(policies="score", score_model=model, weights="w").policy.score.gains(TRIAL)
        for model in (LinearRegression(), LINE)
    )
    np.testing.assert_allclose(piped, bare)
