import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from optpolicy.bandits import generators
from optpolicy.bandits.hardness import hardness
from optpolicy.bandits.instances import Instance, Noise, parse_instance
from optpolicy.bandits.learners.tracking import balance
from optpolicy.bandits.proposals import with_floor
from optpolicy.bandits.stopping.contrasts import CellContrasts
from optpolicy.simulation.runs import simulate_run

CLICKS = Noise(kind="bernoulli")
RHO = {"four_arms": 224.9, "hard_16": 128, "many_actions": 3212.5, "soare_2": 440.3}


def example(root, name):
    return parse_instance(json.loads((root / "examples/instances" / f"{name}.json").read_text()))


def mean_samples(instance, runs, algorithm="tracking"):
    rng = np.random.default_rng(0)
    results = [
        simulate_run(instance, algorithm, delta=0.05, epsilon=0, budget=10**12, rng=rng)
        for _ in range(runs)
    ]
    assert all(run.stopped for run in results)
    assert sum(instance.gaps[run.recommendation] > 0 for run in results) <= 0.1 * runs
    return np.mean([run.samples for run in results])


@pytest.mark.parametrize(
    ("name", "noise"),
    [(name, None) for name in RHO] + [(name, CLICKS) for name in list(RHO)[:3]],
)
def test_needs_at_most_three_times_the_yardstick(root, name, noise):
    instance = example(root, name)
    instance = replace(instance, noise=noise or instance.noise)
    yardstick = 2 * instance.noise.scale**2 * RHO[name] * np.log(len(instance.policies) / 0.05)
    assert mean_samples(instance, 60 if name == "hard_16" else 20) <= 3 * yardstick


def test_needs_a_fifth_of_uniform_where_few_actions_matter(root):
    instance = example(root, "many_actions")
    assert 5 * mean_samples(instance, 15) <= mean_samples(instance, 15, "uniform")


def test_rare_clicks_cost_less_than_even_ones_at_the_same_gap():
    rare, even = (generators.arms([rate, rate + 0.005], CLICKS) for rate in (0.02, 0.5))
    assert mean_samples(rare, 20) < mean_samples(even, 20) / 4


def test_a_very_rare_context_does_not_hold_up_the_rest():
    means, table = np.array([[0.0, 1.0], [1.0, 0.0]]), np.array([[0, 0], [1, 1]])
    instance = Instance(np.array([1 - 1e-9, 1e-9]), means, table, generators.UNIT_GAUSSIAN)
    assert mean_samples(instance, 10) < 200


def test_redundant_and_badly_scaled_features_change_little():
    plain = generators.soare(2, 0.3)
    features = np.concatenate([plain.features * [1e6, 1e-6], plain.features[..., :1]], axis=2)
    awkward = replace(plain, features=features, theta=np.array([1e-6, 0, 0]))
    assert 0.5 < mean_samples(awkward, 15) / mean_samples(plain, 15) < 2


def test_the_quick_design_is_near_the_certified_optimum(root):
    instance = example(root, "many_actions")
    weights, rivals = instance.context_probabilities, instance.gaps > 0
    contrasts = CellContrasts(weights, 20, instance.policies[~rivals][0], instance.policies[rivals])
    needs, noise = instance.gaps[rivals] ** -2, np.ones((8, 20))
    design = balance(contrasts, needs, weights, noise)
    cost = (needs * contrasts.variances(weights[:, None] * design, noise)).max()
    assert hardness(instance).lower <= cost <= 1.1 * RHO["many_actions"]


@given(st.integers(0, 10**6), st.floats(0, 0.25))
def test_floors_keep_designs_on_the_simplex(seed, floor):
    rng = np.random.default_rng(seed)
    design = with_floor(rng.random((6, 4)) ** 8 * (rng.random((6, 4)) < 0.4), floor)
    assert design.min() >= floor
    np.testing.assert_allclose(design.sum(axis=1), 1)
