"""The built-in models, where an additive or a shrunken fit gives a wrong answer."""

import numpy as np
import pytest
from scipy.special import expit

from optpolicy.inference.scores.basis import Basis
from optpolicy.inference.scores.crossfit import cross_fit
from optpolicy.inference.scores.models import BuiltIn
from optpolicy.inference.scores.ridge import PENALTIES
from optpolicy.inference.scores.selection import standouts

ROWS = 8000


@pytest.mark.parametrize(
    "confounder",
    [
        lambda x: (x[:, 0] > 0.5) & (x[:, 1] > 0.5),
        lambda x: (x[:, :3] > 0.5).all(axis=1),
        lambda x: (x[:, 3] > 0.63) & (x[:, 4] > 0.29),
        lambda x: x[:, 3] * x[:, 4],
    ],
    ids=["two binary", "three binary", "corner", "smooth"],
)
def test_confounders_that_interact_are_adjusted_for(confounder):
    rng = np.random.default_rng(0)
    x = rng.random((ROWS, 5))
    x[:, :3] = x[:, :3].round()
    z = confounder(x)
    arms = rng.random(ROWS) < 0.3 + 0.5 * z
    fit = cross_fit(x, arms, (z + rng.normal(0, 0.3, ROWS))[:, None])
    effect = fit.scores.values[:, 1, 0] - fit.scores.values[:, 0, 0]
    assert abs(effect.mean()) < 3 * effect.std() / np.sqrt(ROWS)
    assert np.abs(fit.predictions[:, :, 0] - z[:, None]).mean() < 0.04
    assert np.abs(fit.probabilities[:, 1] - 0.3 - 0.5 * z).mean() < 0.04


def test_the_age_at_which_treatment_becomes_usual_is_not_blurred():
    rng = np.random.default_rng(0)
    x, folds = rng.integers(20, 90, (4000, 1)).astype(float), np.arange(4000) % 5
    chance = np.where(x[:, 0] > 65, 0.9, 0.15)
    fitted = BuiltIn(Basis.of(x)).classify((rng.random(4000) < chance) * 1, folds)
    assert np.abs(fitted[:, 1] - chance).max() < 0.1


def test_many_weak_products_are_taken_up_together():
    rng = np.random.default_rng(0)
    x, folds = rng.choice([-1.0, 1.0], (2000, 10)), np.arange(2000) % 5
    mean = 0.025 * x.sum(axis=1, keepdims=True) ** 2  # 45 products, each two standard errors
    y = mean + rng.normal(size=(2000, 1))
    fitted = BuiltIn(Basis.of(x)).regress(y, 0 * folds, folds, unshrunk=False)[:, 0]
    assert np.var(fitted - mean) < 0.5 * np.var(mean)


def test_shrinkage_over_a_hundred_sites_does_not_bias_the_effect():
    """Noise and its negative cancel in the estimate, which leaves the bias alone."""
    rng = np.random.default_rng(0)
    site = np.arange(2000) % 100
    level, noise = rng.normal(size=100)[site], rng.normal(size=2000)
    arms = rng.random(2000) < expit(0.6 * level)
    scores = cross_fit(np.eye(100)[site], arms, np.c_[noise, -noise] + 0.3 * level[:, None]).scores
    effect = scores.values[:, 1] - scores.values[:, 0]
    assert abs(effect.mean()) < 0.25 * effect.std() / np.sqrt(2000)


def test_a_folds_own_outcomes_have_no_say_in_its_products():
    rng = np.random.default_rng(1)
    x, folds, arms = rng.normal(size=(500, 3)), np.arange(500) % 5, np.arange(500) % 2
    y = (x[:, 0] * x[:, 1] + rng.normal(size=500))[:, None]
    other = np.where(folds == 0, np.tanh(x[:, 1] * x[:, 2]), y[:, 0])[:, None]
    models = BuiltIn(Basis.of(x), None)
    first, second = (models.regress(own, arms, folds, unshrunk=False) for own in (y, other))
    assert np.allclose(first[folds == 0], second[folds == 0])
    assert not np.allclose(first[folds == 1], second[folds == 1], atol=0.1)


def test_noise_stands_out_no_more_often_than_the_level():
    rng = np.random.default_rng(2)
    lines = Basis.of(np.c_[rng.normal(size=(300, 4)), rng.random((300, 4)) < 0.05]).linear
    alarms = [bool(standouts(lines, rng.normal(size=300), 0.1)) for _ in range(400)]
    assert 0.01 < np.mean(alarms) < 0.1 + 2 * 0.015


def test_the_weighted_logistic_regression_is_scikit_learns():
    from sklearn.linear_model import LogisticRegression

    rng = np.random.default_rng(3)
    x, weights, folds = rng.normal(size=(900, 1)), rng.uniform(0.2, 1.8, 900), np.arange(900) % 5
    labels = (x * [0, 1, -1] + rng.gumbel(size=(900, 3))).argmax(axis=1)
    models = BuiltIn(Basis.of(x), weights)
    held, model = next(models.likelihoods(np.eye(3)[labels], labels >= 0, folds, jumps=True))
    shares = np.bincount(labels[model.training], model.weights)
    penalty = PENALTIES[sum(choice.losses for choice in model.choices).argmin()]
    peer = LogisticRegression(C=2 / (1 - shares @ shares) / penalty, tol=1e-8)
    design = models.basis.additive[:, 1:]
    peer.fit(design[model.training], labels[model.training], model.weights)
    ours = models.classify(labels, folds)[held]
    assert ours == pytest.approx(peer.predict_proba(design[held]), abs=2e-3)


def test_a_whole_weight_counts_as_that_many_copies_of_a_row():
    rng = np.random.default_rng(4)
    x, y = rng.integers(2, size=(200, 1)).astype(float), rng.normal(size=(200, 1))
    y, copies = y + 3 * x, rng.integers(1, 4, 200)
    arms, folds, rows = np.arange(200) % 2, np.arange(200) % 5, np.arange(200).repeat(copies)
    basis = Basis.of(x)
    weighted = BuiltIn(basis, copies / 1.0).regress(y, arms, folds, unshrunk=False)
    copied = BuiltIn(Basis(basis.linear[:, rows], [0]), None)
    assert np.allclose(
        weighted[rows], copied.regress(y[rows], arms[rows], folds[rows], unshrunk=False)
    )
