import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from optpolicy.common.errors import InputError
from optpolicy.inference.scores.crossfit import cross_fit, doubly_robust

CHANCES = np.array([0.5, 0.3, 0.2])


def means(x):
    """[rows, 3 arms, 2 outcomes]: a curved outcome and the chance of a binary one."""
    curved = np.abs(x[:, :1]) * [0, 2, -1] + x[:, 1:2]
    return np.stack([curved, 0.4 + 0.3 * x[:, :1] * [1, 0, -1]], axis=2)


def trial(rows, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, (rows, 2))
    arms = rng.choice(3, rows, p=CHANCES)
    own = means(x)[np.arange(rows), arms]
    y = np.column_stack([rng.normal(own[:, 0], 0.3), rng.random(rows) < own[:, 1]])
    return x, arms, y


def errors(scores):
    return scores.std(axis=0) / np.sqrt(len(scores))


def test_default_model_is_nearly_as_efficient_as_the_true_means():
    x, arms, y = trial(6000)
    fit = cross_fit(x, arms, y, probabilities=CHANCES)
    ideal = doubly_robust(arms, y, means(x), CHANCES[arms])
    assert np.all(errors(fit.scores.values) < 1.02 * errors(ideal))
    assert np.all(np.abs((fit.scores.values - ideal).mean(axis=0)) < 0.4 * errors(ideal))
    assert 0 <= fit.predictions[..., 1].min() <= fit.predictions[..., 1].max() <= 1


@pytest.mark.parametrize("clustered", [False, True])
def test_many_useless_covariates_neither_leak_nor_cost_much(clustered):
    rng = np.random.default_rng(1)
    clusters = np.arange(400) // 10 if clustered else None
    spread = clusters if clustered else np.arange(400)
    x, y = rng.normal(size=(400, 30))[spread], rng.normal(size=(400, 1))[spread]
    fit = cross_fit(x, spread % 2, y, clusters=clusters)
    residuals = y - fit.predictions[np.arange(400), spread % 2]
    assert y.std() * 0.98 < residuals.std() < y.std() * 1.15
    assert np.abs(fit.received - 0.5).mean() < 0.08


def test_a_model_that_memorises_never_sees_the_cluster_it_scores():
    from sklearn.neighbors import KNeighborsRegressor

    clusters = np.arange(240) // 6
    x = y = clusters[:, None].astype(float)
    fit = cross_fit(
        x,
        np.arange(240) % 2,
        y,
        probabilities=[0.5, 0.5],
        clusters=clusters,
        model=KNeighborsRegressor(1),
    )
    leaky = cross_fit(x, fit.arms, y, probabilities=[0.5, 0.5], model=KNeighborsRegressor(1))
    assert np.mean(leaky.predictions == y[:, None]) > 0.8
    assert np.all(fit.predictions[[0, -1]] != y[[0, -1], None])
    assert np.mean(fit.predictions == y[:, None]) < 0.2  # three splits' errors may cancel
    assert np.array_equal(fit.scores.clusters, clusters)


def test_estimated_probabilities_remove_confounding_under_a_wrong_outcome_model():
    from sklearn.dummy import DummyRegressor

    rng = np.random.default_rng(2)
    x = rng.normal(size=(12000, 2))
    odds = np.exp(x[:, :1] * [0, 0.7, -0.5] + x[:, 1:] * [0, 0, 0.5])
    chances = odds / odds.sum(axis=1, keepdims=True)
    arms = (rng.random((len(x), 1)) > chances.cumsum(axis=1)).sum(axis=1)
    y = x[:, :1] + arms[:, None] + rng.normal(size=(len(x), 1))
    fit = cross_fit(x, arms, y, model=DummyRegressor())
    assert y[arms == 1].mean() > 1.4
    assert np.all(np.abs(fit.scores.values.mean(0).T - [0, 1, 2]) < 3 * errors(fit.scores.values).T)
    assert np.abs(fit.received - chances[np.arange(len(x)), arms]).mean() < 0.02
    assert fit.overlap.estimated


@given(st.integers(0, 10**6), st.booleans(), st.booleans())
def test_row_order_codes_and_units_change_nothing(seed, clustered, known):
    rng = np.random.default_rng(seed)
    x, arms, y = trial(90, seed)
    x, y = x.round(), y.round()  # many rows are equal
    x[rng.random(x.shape) < 0.1] = np.nan
    clusters, relabel, order = rng.integers(15, size=90), rng.permutation(3), rng.permutation(90)
    first = cross_fit(
        x,
        arms,
        y,
        probabilities=CHANCES if known else None,
        clusters=clusters if clustered else None,
    )
    second = cross_fit(
        x[order] * 1024 + 3,
        relabel[arms][order],
        y[order] * 8 + 1e6,
        probabilities=CHANCES[np.argsort(relabel)] if known else None,
        clusters=rng.permutation(15)[clusters][order] if clustered else None,
    )
    restored = (second.scores.values[:, relabel] - 1e6) / 8
    # Equal rows may swap folds, so compare sums over rows of equal covariates.
    cells = np.unique(np.nan_to_num(x, nan=9), axis=0, return_inverse=True)[1]
    indicator = np.eye(cells.max() + 1)[cells]
    assert np.allclose(restored.T @ indicator[order], first.scores.values.T @ indicator, atol=1e-4)


def test_the_seed_fixes_the_result_and_moves_it_little():
    x, arms, y = trial(1000)
    fits = [cross_fit(x, arms, y, probabilities=CHANCES, seed=s).scores.values for s in range(8)]
    assert np.array_equal(
        fits[3], cross_fit(x, arms, y, probabilities=CHANCES, seed=3).scores.values
    )
    movement = np.std([values.mean(axis=0) for values in fits], axis=0) / errors(fits[0])
    assert 0 < movement.min() <= movement.max() < 0.08


def test_a_rough_fit_takes_one_split():
    x, arms, y = trial(300)
    rough, steady = (cross_fit(0 * x, arms, y, rough=own) for own in (True, False))
    # Without covariates, each fold's model predicts one number.
    assert len(np.unique(rough.predictions[:, 0, 0])) == 5
    assert len(np.unique(steady.predictions[:, 0, 0])) > 5


def test_awkward_covariates_do_no_harm():
    x, arms, y = trial(3000)
    plain = cross_fit(x, arms, y, probabilities=CHANCES)
    awkward = np.column_stack([x, x[:, 0] * 1e-30, np.ones(3000), np.full(3000, np.nan)])
    awkward[0, 1] = 1e12
    fit = cross_fit(awkward, arms, y, probabilities=CHANCES)
    assert np.all(errors(fit.scores.values) < 1.03 * errors(plain.scores.values))


def test_missingness_is_used_as_a_predictor():
    x, arms, y = trial(1000)
    missing = np.arange(1000) % 3 == 0
    x[missing, 1] = np.nan
    fit = cross_fit(x, arms, y + 50 * missing[:, None], probabilities=CHANCES)
    assert fit.predictions[missing].min() > 45 > 5 > fit.predictions[~missing].max()


def test_the_smallest_trial_and_a_constant_outcome():
    fit = cross_fit(np.empty((4, 0)), [0, 0, 1, 1], np.full((4, 1), 7.0))
    assert np.all(fit.scores.values == 7)


def test_the_three_forms_of_known_probabilities_agree():
    x, arms, y = trial(200)
    forms = CHANCES, CHANCES[arms], np.tile(CHANCES, (200, 1))
    fits = [cross_fit(x, arms, y, probabilities=form) for form in forms]
    for fit in fits[1:]:
        assert np.allclose(fit.scores.values, fits[0].scores.values)
        assert fit.overlap.effective_rows == pytest.approx(np.bincount(arms))
        assert fit.overlap.smallest == pytest.approx(CHANCES)


def test_a_random_classifier_gives_seeded_probabilities_and_survives_no_events():
    from sklearn.ensemble import ExtraTreesClassifier
    from sklearn.pipeline import make_pipeline

    x, arms, y = trial(120)
    arms, y = np.minimum(arms, 1), y[:, 1:] * (arms > 0)[:, None]
    model = make_pipeline(ExtraTreesClassifier(2, max_depth=2))
    first, second = (cross_fit(x, arms, y, probabilities=[0.5] * 2, model=model) for _ in "12")
    assert np.array_equal(first.predictions, second.predictions)
    assert not first.predictions[:, 0].any()
    assert len(np.unique(first.predictions[:, 1])) > 10
    with pytest.raises(InputError, match="Pipeline failed"):
        cross_fit(x, arms, x, probabilities=[0.5] * 2, model=model)


def test_the_default_model_does_not_import_scikit_learn():
    code = (
        "import sys; from optpolicy.inference.scores.crossfit import cross_fit;"
        "cross_fit([[1], [2], [3], [4]], [0, 1, 0, 1], [[1], [2], [3], [4]]);"
        "sys.exit('sklearn' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"covariates": [[np.inf]] * 6}, "finite"),
        ({"arms": [0, 0, 0, 0, 0, 1], "arm_names": ["old", "new"]}, "'new' occurs in 1"),
        ({"arms": [0, 2] * 3}, "'1' occurs in 0"),
        ({"clusters": [0, 1, 2, 1, 2, 1]}, "2 clusters"),
        ({"probabilities": [0.5, 0.4]}, "add up to 1"),
        ({"probabilities": [0, 1]}, "strictly between"),
        ({"probabilities": [np.nan] * 6}, "strictly between"),
        ({"probabilities": [0.2] * 5}, "shape"),
        ({"model": "forest"}, "outcome model"),
    ],
)
def test_bad_input_is_named(change, message):
    good = {"covariates": np.ones((6, 1)), "arms": [0, 1] * 3, "outcomes": np.eye(6)}
    with pytest.raises(InputError, match=message):
        cross_fit(**good | change)


def ist(path):
    table = pd.read_csv(path, low_memory=False).query("1 <= OCCODE <= 4")
    x = [table.AGE, table.RSBP, table.RDELAY, table.RCONSC == "F", table.SEX == "M"]
    y = [table.OCCODE >= 3, (table.H14 == 1) | (table.NCB14 == 1)]
    return np.array(x, float).T, np.array(table.RXHEP != "N", int), np.array(y, float).T


def actg(path):
    table = pd.read_csv(path).query("arms in (1, 2)")
    x, y = table[["age", "wtkg", "karnof", "cd40", "cd80"]], table[["cd420", "offtrt"]]
    return x.to_numpy(float), np.array(table.arms == 1, int), y.to_numpy(float)


@pytest.mark.parametrize(
    ("name", "read", "values", "standard_errors"),
    [
        (
            "ist.csv",
            ist,
            [[0.37124, 0.01308], [0.37123, 0.05711]],
            [[0.00472, 0.00116], [0.00471, 0.00236]],
        ),
        (
            "actg175.csv",
            actg,
            [[370.49, 0.38848], [405.00, 0.33214]],
            [[5.36, 0.02103], [6.31, 0.02049]],
        ),
    ],
)
def test_reference_values_on_real_trials(trial_file, name, read, values, standard_errors):
    """The references use least squares in each arm, without cross-fitting."""
    x, arms, y = read(trial_file(name))
    design = np.column_stack([np.ones(len(x)), x])
    fitted = [design @ np.linalg.lstsq(design[arms == a], y[arms == a])[0] for a in (0, 1)]
    plain = doubly_robust(arms, y, np.stack(fitted, axis=1), np.full(len(x), 0.5))
    assert plain.mean(axis=0) == pytest.approx(np.array(values), rel=2e-5, abs=6e-6)
    assert errors(plain) == pytest.approx(np.array(standard_errors), rel=5e-3)
    crossed = cross_fit(x, arms, y, probabilities=[0.5, 0.5]).scores.values
    assert np.all(np.abs(crossed.mean(axis=0) - values) < 0.25 * np.array(standard_errors))
    assert errors(crossed) == pytest.approx(np.array(standard_errors), rel=0.03)


def test_fixed_policies_match_doubleml_given_the_same_predictions():
    doubleml = pytest.importorskip("doubleml")
    x, arms, y = trial(500)
    fit = cross_fit(x, arms, y, probabilities=CHANCES)
    for policy in (np.zeros(500, int), np.where(x[:, 0] > 0.2, 1, 2)):
        # A policy's value is the mean potential outcome of "received what the policy picks".
        data = doubleml.DoubleMLData.from_arrays(x, y[:, 0], (arms == policy).astype(int))
        learners = doubleml.utils.DMLDummyRegressor(), doubleml.utils.DMLDummyClassifier()
        peer = doubleml.DoubleMLAPO(data, *learners, treatment_level=1)
        predicted = fit.predictions[np.arange(500), policy, :1]
        given = {"ml_g_d_lvl0": predicted, "ml_g_d_lvl1": predicted, "ml_m": CHANCES[policy, None]}
        peer.fit(external_predictions={"d": given})
        ours = fit.scores.values[np.arange(500), policy, 0]
        assert (ours.mean(), errors(ours)) == pytest.approx((peer.coef[0], peer.se[0]), rel=1e-10)
