import numpy as np
import pytest
from scipy.special import expit

from optpolicy.inference.decisions.confounding import measured_strengths, strength, survived
from optpolicy.inference.scores.crossfit import cross_fit

ROWS = 40_000


@pytest.fixture(scope="module")
def fits():
    """No effect, and a confounder u: the fit that sees it, and the fit that does not."""
    rng = np.random.default_rng(0)
    x, u = rng.normal(size=ROWS), rng.choice([-1.0, 1.0], ROWS)
    arms = rng.random(ROWS) < expit(0.3 * x + 0.5 * u)
    y = (0.5 * x + 0.25 * u + rng.normal(size=ROWS))[:, None]
    return cross_fit(np.c_[x, u], arms, y), cross_fit(x[:, None], arms, y)


def test_a_strength_solves_the_bias_factor():
    assert strength(0.2 / 0.8**0.5) == pytest.approx(0.2)


def test_the_bias_that_a_hidden_confounder_leaves_takes_about_its_strength_to_undo(fits):
    seen, hidden = fits
    bias = np.diff(hidden.scores.values[:, :, 0].mean(axis=0)).item()
    needed = survived(bias, hidden.scores, hidden.probabilities, 0, np.ones(ROWS, int), 0)
    measured = measured_strengths(seen, ["x", "u"], 0)["u"]
    assert bias > 0.1 and needed == pytest.approx(measured, rel=0.2)


@pytest.mark.parametrize("against", [None, 0])
def test_the_bound_is_its_formula_for_a_rule(fits, against):
    fit, picks = fits[1], np.arange(ROWS) % 2
    squares, inverse = fit.scores.residuals[0].values ** 2, 1 / fit.probabilities
    if against is None:
        inside, expected = fit.arms == picks, inverse[np.arange(ROWS), picks]
    else:
        inside, expected = picks, picks * inverse.sum(axis=1)
    nu = max(expected.mean(), np.mean(2 * expected - inside / fit.received**2))
    found = survived(0.1, fit.scores, fit.probabilities, 0, picks, against)
    assert found / np.sqrt(1 - found) * np.sqrt(np.mean(inside * squares) * nu) == pytest.approx(
        0.1
    )


def test_a_covariates_strength_comes_from_regressions_with_and_without_its_columns():
    rng = np.random.default_rng(1)
    x, site = rng.normal(size=2000), rng.integers(3, size=2000)
    arms = rng.random(2000) < expit(x / 2 + site / 2)
    y, columns = x + site + arms + rng.normal(size=2000), np.c_[x, np.eye(3)[site]]

    def partial(target, *kept):
        long, short = (
            np.sum((target - own @ np.linalg.lstsq(own, target)[0]) ** 2)
            for own in (np.column_stack([columns, *kept]), np.column_stack([x, x * 0 + 1, *kept]))
        )
        return 1 - long * (1 + 3 / 1995) / short

    of_y, of_arm = partial(y, arms), partial(1.0 * arms)
    found = measured_strengths(cross_fit(columns, arms, y[:, None]), ["x", *["site"] * 3], 0)
    assert found["site"] == pytest.approx(strength(np.sqrt(of_y * of_arm / (1 - of_arm))), rel=1e-4)
