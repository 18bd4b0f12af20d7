import subprocess
import sys

import numpy as np
import pytest

from optpolicy.inference.scores.basis import Basis
from optpolicy.inference.scores.boosting import Effort
from optpolicy.inference.scores.crossfit import cross_fit
from optpolicy.inference.scores.models import BuiltIn
from optpolicy.inference.scores.outcomes.censored import Censored

ROWS = 2000
FOLDS = np.arange(ROWS) % 5


def ring(x):
    """A surface that neither splines nor a few products can follow."""
    return 3.0 * (np.abs(np.hypot(x[:, 0], x[:, 1]) - 0.7) < 0.25)


def trial(arms=2, rows=ROWS):
    rng = np.random.default_rng(0)
    x, given = rng.uniform(-1, 1, (rows, 3)), rng.integers(arms, size=rows)
    means = ring(x)[:, None] * np.linspace(0.5, 1.5, arms)
    return x, given, means[np.arange(rows), given] + rng.normal(0, 0.5, rows), means


def regress(x, arms, y, folds=FOLDS, **options):
    models = BuiltIn(Basis.of(x), effort=Effort(), **options)
    return models.regress(y[:, None], arms, folds, unshrunk=False)[..., 0], models.effort.boosted


@pytest.mark.parametrize(("count", "lost"), [(4, 0.0), (2, 0.2)])
def test_trees_halve_the_error_on_a_rough_surface_and_help_every_arm(count, lost):
    x, arms, y, means = trial(count)
    y[: int(lost * ROWS)] = np.nan
    boosted, plain = (
        ((cross_fit(x, arms, y[:, None], rough=own).predictions[..., 0] - means) ** 2).mean(axis=0)
        for own in (False, True)
    )
    assert np.all(boosted < plain)
    assert boosted.sum() < 0.5 * plain.sum()


def test_trees_learn_a_censored_outcome():
    x, arms, _, _ = trial()
    rng, hazard = np.random.default_rng(1), 0.1 + ring(x)
    times, leaves = rng.exponential(1 / hazard), rng.exponential(5, ROWS)
    outcome = Censored(np.minimum(times, leaves), times < leaves, 1.0, "mean")
    truth = -np.expm1(-hazard) / hazard
    boosted, plain = (cross_fit(x, arms, [outcome], rough=own) for own in (False, True))
    errors = [((fit.predictions[..., 0].T - truth) ** 2).mean() for fit in (boosted, plain)]
    assert errors[0] < 0.7 * errors[1]
    scores = boosted.scores.values[:, 1, 0] - truth
    assert abs(scores.mean()) < 3 * scores.std() / ROWS**0.5


def test_a_folds_own_outcomes_have_no_say_in_its_trees():
    x, arms, y, _ = trial()
    changed = np.where(FOLDS == 2, y.min() + y.max() - 3 * y, y)
    (before, boosted), (after, _) = regress(x, arms, y), regress(x, arms, changed)
    assert boosted
    assert after[FOLDS == 2] == pytest.approx(before[FOLDS == 2], abs=1e-5)
    assert np.abs(after - before)[FOLDS != 2].mean() > 0.3


def test_the_trees_describe_the_weighted_population():
    x, arms, _, _ = trial()
    sign = np.where(np.arange(ROWS) % 2, 1, -1)  # unweighted, the rings cancel
    y, weights = sign * ring(x), 1 + 0.9 * sign
    plain = BuiltIn(Basis.of(x), weights).regress(y[:, None], arms, FOLDS, unshrunk=False)[..., 0]
    boosted, _ = regress(x, arms, y, weights=weights)
    errors = [np.mean((own.T - 0.9 * ring(x)) ** 2) for own in (boosted, plain)]
    assert errors[0] < 0.6 * errors[1]


@pytest.mark.parametrize("size", [1, 20])
def test_a_smooth_surface_grows_no_trees_even_if_clusters_share_their_noise(size):
    rng, clusters = np.random.default_rng(2), np.arange(ROWS) // size
    x, noise = rng.normal(size=(ROWS, 4))[clusters], rng.normal(size=ROWS)[clusters]
    y = x[:, 0] + np.sin(x[:, 1]) + noise
    assert not regress(x, clusters % 2, y, clusters % 5, clusters=clusters)[1]


def test_row_order_labels_and_units_change_no_tree():
    x, arms, y, _ = trial(3, 1200)
    order, clusters = np.random.default_rng(3).permutation(1200), np.arange(1200) // 4
    first = cross_fit(x, arms, y[:, None], clusters=clusters)
    second = cross_fit(
        7 * x[order] + 1, 2 - arms[order], 1e6 * y[order, None], clusters=-clusters[order]
    )
    assert second.scores.values[:, ::-1] / 1e6 == pytest.approx(
        first.scores.values[order], abs=1e-4
    )


def test_a_small_trial_does_not_import_xgboost():
    program = """
import sys, numpy as np
from optpolicy.inference.scores.crossfit import cross_fit
x = np.random.default_rng(0).uniform(-1, 1, (999, 2))
cross_fit(x, np.arange(999) % 2, np.hypot(x[:, :1], x[:, 1:]) < 0.7)
assert "xgboost" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)
