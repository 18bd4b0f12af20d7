"""One chain of rules on a frozen score, each of which treats more than the one before.

At a price λ, a person gets the arm with the largest predicted gain less λ times its extra cost,
or the base arm if none of those is positive. As λ falls, people only leave the base arm and only
move to dearer arms. With equal costs this is "treat the top share". With unequal ones it is the
path of the multi-armed Qini curve (Sverdrup, Wu, Athey and Wager 2023).
"""

import numpy as np

from optpolicy.common.arrays import FloatArray
from optpolicy.policies.given import GivenRules, Gives
from optpolicy.rules.score import picks, rounded

STEPS = 49  # of 2% each: finer than a trial can certify a budget
MAX_STEPS = 999
_MOST_PATHS = 5_000  # each is a bin of every bootstrap draw


class Chain(GivenRules):
    """The rules at about `steps` prices, which lie evenly in what is spent on these rows.

    `gains` [rows, others] are predicted over the `base` arm, for the other arms in their order,
    and `extra` are their costs beyond its own. Step j subtracts `hurdles[j]` from the gains.
    """

    def __init__(
        self, gains: FloatArray, extra: FloatArray, base: int, weights: FloatArray, steps: int
    ) -> None:
        arms = np.append(np.delete(np.arange(gains.shape[1] + 1), base), base).astype(np.int8)
        switches, spent = _switches(gains, extra, weights)
        while True:
            self.hurdles = rounded(np.outer(_prices(switches, spent, steps), extra))
            chosen = np.column_stack([arms[picks(gains, each)] for each in self.hurdles])
            super().__init__(chosen, len(arms), base)
            if self.column_bins[0] <= _MOST_PATHS or steps == 1:
                break
            steps //= 2

    def meaning(self, condition: Gives) -> tuple[int, tuple[float, ...]]:
        """Return which of the other arms a policy's condition asks about, and at what hurdles."""
        other = self.others.tolist().index(condition.arm)
        return other, tuple(self.hurdles[condition.rule].tolist())


def _switches(
    gains: FloatArray, extra: FloatArray, weights: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return the prices at which someone moves up, the highest first, and the share spent by then.

    Each row walks along the upper hull of its (cost, gain) points.
    """
    rows = np.arange(len(gains))
    gain, cost = gains[:, extra == 0].max(axis=1, initial=0), np.zeros(len(gains))
    prices, amounts = [], []
    for _ in np.unique(extra[extra > 0]):
        more = extra - cost[:, None]
        slopes = np.full(gains.shape, -np.inf)
        np.divide(gains - gain[:, None], more, out=slopes, where=more > 0)
        best = slopes.argmax(axis=1)
        moves = more[rows, best] > 0
        prices.append(slopes[rows, best][moves])
        amounts.append((weights * more[rows, best])[moves])
        gain, cost = np.where(moves, gains[rows, best], gain), np.where(moves, extra[best], cost)
    distinct, which = np.unique(-np.concatenate(prices), return_inverse=True)
    spent = np.bincount(which, np.concatenate(amounts)).cumsum()
    return -distinct, spent / spent[-1]


def _prices(switches: FloatArray, spent: FloatArray, steps: int) -> FloatArray:
    """Return falling prices between switches, with 0, at which only the predicted gain counts."""
    last = np.searchsorted(spent, np.arange(1, steps + 2) / (steps + 1) - 1e-9)
    below = np.append(switches[1:], switches[-1] - np.abs(switches).max())
    return np.unique([0, *(switches[last] + below[last]) / 2])[::-1]
