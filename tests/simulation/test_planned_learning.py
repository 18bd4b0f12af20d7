"""The size of a trial that learns its rule."""

import numpy as np
import pandas as pd
import pytest

from optpolicy import InputError, plan
from optpolicy.simulation.planning.learned import LearnedTrials, crossings

OPTIONS = {"treatment": "arm", "primary": "y", "covariates": ["age", "site"], "runs": 3}


@pytest.fixture
def pilot(monkeypatch):
    """The drug lowers `y` by age, which is uniform on ±1. So the best rule gains 1/4."""
    monkeypatch.setattr("optpolicy.simulation.planning.learned._ROWS", 1_000)
    rng = np.random.default_rng(0)
    age, arm, site = rng.uniform(-1, 1, 3000), rng.integers(2, size=3000), [*"abc"] * 1000
    return pd.DataFrame({"age": age, "site": site, "arm": arm, "y": rng.normal(-arm * age)})


def test_each_quantile_of_the_loss_is_followed_to_epsilon():
    sizes = np.array([100.0, 400, 1600])
    losses = np.array([[0, 0.5, 2, 8], [0, 0.25, 0.5, 4], [0, 0, 0, 2]])
    assert crossings(sizes, losses[:, ::-1], 1, 10) == pytest.approx([10, 25, 200, 6400])


def test_a_learned_rule_s_curve_rises_to_the_true_gain(pilot):
    found = plan(pilot, **OPTIONS, policies="score", lower_is_better=True, epsilon=0.015)
    first, *_, last = found.learning
    assert first.loss > 0.015 >= last.loss
    assert first.samples < found.fixed.samples <= last.samples
    assert last.gain == pytest.approx(0.25, abs=0.05)
    assert found.live is None
    assert "cannot use a learned rule" in str(found)


def test_the_default_of_infer_is_planned_at_no_less_than_it_learns_from(pilot):
    assert plan(pilot, **OPTIONS, policies="auto", epsilon=0.1).fixed.samples == 1_500


def test_a_loss_that_never_falls_to_epsilon_is_refused(pilot, monkeypatch):
    monkeypatch.setattr(LearnedTrials, "_run", lambda *_: (0.01, 0))
    with pytest.raises(InputError, match="Choose a larger epsilon"):
        plan(pilot, **OPTIONS, policies="tree", depth=3, epsilon=0.005)
