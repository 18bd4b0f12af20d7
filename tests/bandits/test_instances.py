import contextlib
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from optpolicy.bandits import generators
from optpolicy.bandits.environment import Population
from optpolicy.bandits.instances import Noise, parse_instance
from optpolicy.bandits.proposals import TableProposal
from optpolicy.common.errors import InputError

TABULAR, LINEAR = generators.hard(2).to_document(), generators.soare(2, 0.1).to_document()
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=8,
)


@pytest.mark.parametrize(
    ("name", "made"),
    [
        ("hard_16", generators.hard(16)),
        ("four_arms", generators.arms([1, 0.85, 0.8, 0.7])),
        ("soare_2", generators.soare(2, 0.1)),
        ("soare_5", generators.soare(5, 0.01, 2)),
    ],
)
def test_generators_make_the_examples(root, name, made):
    stored = parse_instance(json.loads((root / "examples/instances" / f"{name}.json").read_text()))
    again = parse_instance(json.loads(json.dumps(made.to_document())))
    np.testing.assert_allclose(again.mean_rewards, stored.mean_rewards)
    np.testing.assert_array_equal(again.policies, stored.policies)
    assert again.noise == stored.noise


def test_every_gap_of_the_hard_instance_is_two_delta_over_m():
    np.testing.assert_allclose(generators.hard(5, 0.3).gaps, [0, 0.12, 0.12, 0.12, 0.12])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 2}, "Upgrade"),
        ({"kind": "other"}, "kind"),
        ({"extra": 1}, "extra: unknown key"),
        ({"context_probabilities": [0.5, 0.6]}, "sum to 1.1"),
        ({"context_probabilities": [1.5, -0.5]}, "negative"),
        ({"mean_rewards": [[0, 1], [0]]}, "differ in length"),
        ({"mean_rewards": [[0, 1]]}, "shape"),
        ({"mean_rewards": [[0, 1], [0, float("nan")]]}, "only numbers"),
        ({"policies": []}, "empty"),
        ({"policies": [[0, 2]]}, r"policies\[0\]\[1\] is 2"),
        ({"policies": [[0, 0.5]]}, "whole numbers"),
        ({"noise": {"kind": "gaussian"}}, "needs an sd"),
        ({"noise": {"kind": "bernoulli"}, "mean_rewards": [[0, 1], [0, 2]]}, "has 2"),
    ],
)
def test_a_mistake_is_named(change, cause):
    with pytest.raises(InputError, match=cause):
        parse_instance(TABULAR | change)


@pytest.mark.parametrize("document", [TABULAR, LINEAR])
@given(st.data())
def test_any_value_gives_a_sound_instance_or_an_input_error(document, data):
    change = {data.draw(st.sampled_from(sorted(document))): data.draw(values)}
    with contextlib.suppress(InputError):
        assert np.isfinite(parse_instance(document | change).gaps).all()


@pytest.mark.parametrize("noise", [Noise(kind="gaussian", sd=2.0), Noise(kind="bernoulli")])
def test_batches_have_the_law_of_single_samples(noise):
    weights, means = np.array([0.2, 0.8]), np.array([[0.1, 0.9], [0.5, 0.3]])
    world, rng = Population(np.arange(2)[:, None], weights, means, noise), np.random.default_rng(0)
    proposal, size, draws = TableProposal(6, np.array([[0.5, 0.5], [0.25, 0.75]])), 6, 4000
    batches = [world.sample(proposal, size, rng) for _ in range(draws)]
    ours = np.array([[b.counts[1, 1], b.sums[1, 1], b.squares[1, 1]] for b in batches])
    hit = rng.random((draws, size)) < 0.8 * 0.75
    rewards = rng.normal(0.3, 2, hit.shape) if noise.sd else 1.0 * (rng.random(hit.shape) < 0.3)
    naive = np.column_stack([(hit * rewards**power).sum(axis=1) for power in range(3)])
    for statistic in (lambda x: x, np.square, lambda x: x * np.roll(x, 1, axis=1)):
        a, b = statistic(ours), statistic(naive)
        assert (abs(a.mean(0) - b.mean(0)) < 4 * np.sqrt((a.var(0) + b.var(0)) / draws)).all()
