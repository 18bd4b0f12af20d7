import numpy as np
import pytest

from optpolicy.pricing.confidence import RIDGES, Fit


def test_the_fit_matches_the_formulas_written_plainly():
    rng = np.random.default_rng(0)
    features, rewards = rng.normal(size=(400, 3)) * [1, 5, 0.2], rng.normal(size=400)
    fit = Fit(np.linalg.qr(np.column_stack([features, rewards]), mode="r"), 0.1)
    information = features.T @ features
    inverse = np.linalg.inv(information)
    shapes = np.array(
        [
            (2 * np.log(10 / 0.1) + np.linalg.slogdet(np.eye(3) + information / ridge)[1])
            * (inverse + ridge * inverse @ inverse)
            for ridge in RIDGES
        ]
    )
    direction = rng.normal(size=3)
    assert fit.theta == pytest.approx(np.linalg.lstsq(features, rewards)[0])
    assert fit.root.T @ fit.root == pytest.approx(inverse)
    assert fit.shapes == pytest.approx(shapes)
    assert fit.widths(direction) ** 2 == pytest.approx((shapes @ direction @ direction).min())


def test_the_bound_holds_at_all_times_when_sampling_chases_the_noise():
    """θ = 0. Each batch plays along the present error, and the bound is tried along it too."""
    rng = np.random.default_rng(1)
    delta, runs, failures, naive_failures = 0.2, 150, 0, 0
    for _ in range(runs):
        rows = np.column_stack([np.eye(3), rng.normal(size=3)])
        failed = naive_failed = False
        for step in range(40):
            fit = Fit(rows, delta)
            worst = rows[:, :-1].T @ rows[:, :-1] @ fit.theta
            failed |= worst @ fit.theta > fit.widths(worst)
            naive_failed |= worst @ fit.theta > 4.64  # the 80% point of χ²(3)
            arm = fit.theta / np.linalg.norm(fit.theta) + rng.normal(size=3)
            rows = np.vstack([rows, [*arm * 1.2**step, rng.normal()]])
        failures += failed
        naive_failures += naive_failed
    assert failures <= delta * runs < naive_failures / 2
