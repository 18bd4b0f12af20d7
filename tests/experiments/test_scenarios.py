import numpy as np
import pytest

from optpolicy.common.errors import InputError
from optpolicy.experiments.scenarios.registry import SCENARIOS, load_scenario


@pytest.mark.parametrize(
    ("name", "best_value", "target", "optimal"),
    [
        ("non_unique", 0.25, (0, 0.4), 101),
        ("no_margin", 0.25, (0.25 - np.log(2) / 200,) * 2, 1),  # 0.2465
        ("margin", 0.25, (0.32, 0.32), 1),
        ("no_effect", 0, (0, 0), 84),
        ("harm_only", 0, (0, 0.3), 84),
        ("tied_arms", 0.25, (0.15, 0.3), 2),
        ("rare_harm", 0.25, (0.006, 0.006), 1),
    ],
)
def test_targets_match_closed_forms(name, best_value, target, optimal):
    truth = load_scenario(name).truth()
    assert (truth.best_value, *truth.target) == pytest.approx((best_value, *target), abs=1e-9)
    assert len(truth.optimal) == optimal


@pytest.mark.parametrize("order", [0.25, 1, 8])
def test_the_margin_family_has_one_optimum_and_the_stated_order(order):
    scenario = load_scenario("margin_of_order", order=order)
    truth = scenario.truth()
    assert truth.optimal.tolist() == [250]
    assert truth.best_value == pytest.approx(order / (order + 1) / 2, rel=1e-6)
    primary, subsidiary = np.abs(scenario.means(np.linspace(-1, 1, 10**5))[:, 1]).T
    assert np.mean(subsidiary >= 0.7 * primary) == pytest.approx(1.4**-order, abs=1e-4)


def test_the_best_box_is_the_papers():
    truth = load_scenario("three_dimensional").truth()
    assert truth.target == pytest.approx((0.481, 0.481), abs=5e-4)
    corner = np.array([0, -1, -1]) + 0.01
    assert truth.rule(truth.optimal[0])(corner - 0.02 * np.eye(4, 3)).tolist() == [0, 0, 0, 1]


@pytest.mark.parametrize("name", SCENARIOS)
def test_scores_of_a_drawn_trial_estimate_the_truth(name):
    scenario, rng = load_scenario(name), np.random.default_rng(0)
    trial = scenario.draw(30_000, rng)
    scores, truth = trial.fit().scores, trial.truth or scenario.truth()
    for index in [truth.optimal[0], *rng.choice(len(truth.values), 4)]:
        values = scores.values[np.arange(scores.rows), truth.rule(index)(trial.covariates)]
        errors = [np.linalg.norm(scores.deviations(own)) / scores.rows for own in values.T]
        means = scores.weighted(values).mean(axis=0)
        assert np.all(np.abs(means - truth.values[index]) < 4 * np.array(errors))


def test_a_plug_in_loads_and_a_misspelling_is_named():
    assert load_scenario("optpolicy.experiments.scenarios.stress:clustered").cluster_size == 20
    with pytest.raises(InputError, match="non_unique"):
        load_scenario("nonunique")
