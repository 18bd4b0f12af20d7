import numpy as np
import pytest
from scipy.optimize import linprog

from optpolicy.policies.chain import prices


def arms_along(gains, costs, weights, steps, at_a_loss=True):
    costs = np.broadcast_to(costs, gains.shape).astype(float)
    along = prices(gains, costs, weights, steps, at_a_loss)
    return np.array([(gains - price * costs).argmax(axis=1) for price in along])


def test_equal_costs_treat_the_top_shares_by_weight():
    gains = np.array([[4.0, 0, 1], [1, 0, 3], [2, 0, 0], [-2, 0, -1]])
    assert arms_along(gains, [1, 0, 1], np.array([1.0, 1, 2, 4]), 3).tolist() == [
        [1, 1, 1, 1],
        [0, 2, 1, 1],
        [0, 2, 0, 1],
        [0, 2, 0, 2],
        [0, 2, 0, 2],
    ]


@pytest.mark.parametrize("at_a_loss", [True, False])
@pytest.mark.parametrize(
    "costs", [[0, 1, 2, 5], [0, 0, 3, 3], [0, 4, 1, 2], np.random.default_rng(1).random((60, 4))]
)
def test_each_step_is_the_best_that_its_cost_can_buy(costs, at_a_loss):
    gains, costs = np.random.default_rng(0).normal(size=(60, 4)), np.broadcast_to(costs, (60, 4))
    arms = arms_along(gains, costs, np.ones(60), 9, at_a_loss)
    spent = costs[range(60), arms]
    assert (np.diff(spent, axis=0) >= 0).all()
    assert (spent[0] == costs.min(axis=1)).all()
    last = costs.max(axis=1) if at_a_loss else costs[range(60), gains.argmax(axis=1)]
    assert (spent[-1] == last).all()
    assert np.diff(spent.mean(axis=1)).max() <= costs.max() * (1 / 10 + 1 / 60)
    constraints = np.vstack([np.kron(np.eye(60), np.ones(4)), costs.ravel()])
    for step, own in zip(arms, spent, strict=True):
        best = linprog(-gains.ravel(), A_eq=constraints, b_eq=[*[1] * 60, own.sum()])
        assert gains[range(60), step].sum() == pytest.approx(-best.fun)


@pytest.mark.parametrize("gain", [-1.0, 0.0, 1.0])
def test_a_score_that_is_the_same_for_all_singles_out_no_one(gain):
    arms = arms_along(np.tile([0, gain], (5, 1)), [0, 1], np.ones(5), 9)
    assert not np.ptp(arms, axis=1).any()
