"""Two real trials, against values from R's policytree and from a separate dense computation."""

import numpy as np
import pandas as pd
import pytest

from optpolicy.inference.analysis import intervals
from optpolicy.inference.listed.evidence import listed_evidence
from optpolicy.inference.scores.base import Scores
from optpolicy.policies.registry import policy_class


def least_squares_scores(covariates, treated, outcomes):
    design = np.column_stack([np.ones(len(covariates)), covariates]).astype(float)
    outcomes, scores = np.column_stack(outcomes).astype(float), []
    for given in (~treated.to_numpy(), treated.to_numpy()):
        fitted = design @ np.linalg.lstsq(design[given], outcomes[given])[0]
        scores.append(fitted + 2 * given[:, None] * (outcomes - fitted))
    return covariates, Scores(np.stack(scores, axis=1))


def ist(find):
    table = pd.read_csv(find("ist.csv"), low_memory=False).query("1 <= OCCODE <= 4")
    covariates = table[["AGE", "RSBP", "RDELAY"]].assign(
        alert=table.RCONSC == "F", male=table.SEX == "M"
    )
    bleed = table[["H14", "NCB14"]].isin([1, "Y"]).any(axis=1)
    return least_squares_scores(covariates, table.RXHEP != "N", [table.OCCODE >= 3, bleed])


def actg(find):
    table = pd.read_csv(find("actg175.csv")).query("arms in (1, 2)")
    covariates = table[["age", "wtkg", "karnof", "cd40", "cd80"]]
    return least_squares_scores(covariates, table.arms == 1, [table.cd420, table.offtrt])


@pytest.mark.parametrize(
    ("load", "values", "errors", "one_step", "contrast"),
    [
        (
            ist,
            [0.37124, 0.01308, 0.37123, 0.05711],
            [0.00472, 0.00116, 0.00471, 0.00236],
            [0.032, 0.040],
            [0.011, 0.062],
        ),
        (
            actg,
            [370.49, 0.38848, 405.00, 0.33214],
            [5.36, 0.02103, 6.31, 0.02049],
            [0.300, 0.380],
            [0.280, 0.433],
        ),
    ],
)
def test_intervals_over_stumps(trial_file, load, values, errors, one_step, contrast):
    covariates, scores = load(trial_file)
    rules = policy_class("stump", covariates, 2)
    contexts, rng = rules.grid.encode(covariates), np.random.default_rng(0)
    analysis = intervals(listed_evidence(scores, contexts, rules, rng=rng, repeated=True))
    assert analysis.bands.estimates[:2].ravel() == pytest.approx(values, rel=2e-5, abs=6e-6)
    assert analysis.bands.errors[:2].ravel() == pytest.approx(errors, rel=2e-3, abs=6e-6)
    result = analysis.subsidiary[0]
    for method, (low, high) in (("one_step", one_step), ("contrast", contrast)):
        slack = max(0.04 * (high - low), 6e-4)
        assert result.intervals[method].to_list() == pytest.approx([low, high], abs=slack)
    assert not result.one_step_trusted


@pytest.mark.parametrize(
    ("load", "treat", "value"), [(ist, "RSBP > 158", 0.37972), (actg, "wtkg <= 95.7096", 409.045)]
)
def test_the_best_of_all_splits_is_that_of_policytree(trial_file, load, treat, value):
    covariates, scores = load(trial_file)
    rules = policy_class("stump", covariates, 2, 1000)
    contexts, rewards = rules.grid.encode(covariates), scores.values[:, :, 0]
    arms = rules.argmax(contexts, rewards).predict(contexts)
    assert (arms == covariates.eval(treat)).all()
    assert rewards[np.arange(len(arms)), arms].mean() == pytest.approx(value, rel=2e-5)
