"""The prices along a chain of rules, each of which spends more than the one before.

At a price λ, a person gets the arm with the largest predicted gain less λ times its cost. As λ
falls, people only move to dearer arms. With equal costs this is "treat the top share". With unequal
ones it is the path of the multi-armed Qini curve (Sverdrup, Wu, Athey and Wager 2023).
"""

import numpy as np

from optpolicy.common.arrays import FloatArray


def prices(
    gains: FloatArray, costs: FloatArray, weights: FloatArray, steps: int, at_a_loss: bool
) -> FloatArray:
    """Return the `steps` + 2 falling prices at which even shares are spent, from none to all.

    `gains` and `costs` are [rows, arms]. All is what the price 0 spends or, if people may be
    treated `at_a_loss`, what the dearest arms cost.
    """
    switches, amounts = _switches(gains, costs, weights)
    if not at_a_loss:
        switches, amounts = switches[switches > 0], amounts[switches > 0]
    if not len(switches):
        return np.zeros(steps + 2)
    beyond = np.abs(switches).max() or 1.0
    ends = np.array([switches[0] + beyond, *switches, switches[-1] - beyond if at_a_loss else 0])
    spent = np.append(0, amounts.cumsum() / amounts.sum())
    passed = np.searchsorted(spent, np.linspace(0, 1, steps + 2) - 1e-9)
    return np.asarray((ends[passed] + ends[passed + 1]) / 2)


def _switches(
    gains: FloatArray, costs: FloatArray, weights: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return the prices at which someone moves up, the highest first, and what each spends.

    Each row walks along the upper hull of its (cost, gain) points.
    """
    rows, cost = np.arange(len(gains)), costs.min(axis=1)
    gain = np.where(costs == cost[:, None], gains, -np.inf).max(axis=1)
    slopes_taken, amounts = [], []
    for _ in range(gains.shape[1] - 1):
        more = costs - cost[:, None]
        slopes = np.full(gains.shape, -np.inf)
        np.divide(gains - gain[:, None], more, out=slopes, where=more > 0)
        best = slopes.argmax(axis=1)
        moves = more[rows, best] > 0
        slopes_taken.append(slopes[rows, best][moves])
        amounts.append((weights * more[rows, best])[moves])
        gain = np.where(moves, gains[rows, best], gain)
        cost = np.where(moves, costs[rows, best], cost)
    distinct, which = np.unique(-np.concatenate(slopes_taken), return_inverse=True)
    return -distinct, np.bincount(which, np.concatenate(amounts)).astype(float)
