"""What the evidence suggests. It steers bets and designs, and no guarantee rests on it."""

import numpy as np

from optpolicy.bandits.betting.sequences import curvature
from optpolicy.bandits.problem import Problem
from optpolicy.bandits.stopping.advantages import COUNTS, MOST_REACH, SCORE, SQUARE, SQUARES
from optpolicy.bandits.stopping.evidence import OracleEvidence
from optpolicy.bandits.stopping.rewards import Moments
from optpolicy.bandits.stopping.sidelines import sidelined
from optpolicy.bandits.stopping.tally import Tally, merged
from optpolicy.common.arrays import FloatArray, IntArray

_MOST_OFFLINE = 2_000  # enough to weigh the rivals, which is all that they do
_FRACTIONS = 2 ** (-np.arange(320) / 8)  # of the largest bet, down past the least ε


class Outlook:
    """Estimates of the rewards, and of how each of the `rivals` stands to the leader.

    `model`, `noise` and `shortfalls` are [the leader's action, action]: the rewards' means, their
    variances, and how far each mean is below that of the leader's action, less a standard error.
    """

    def __init__(self, evidence: OracleEvidence, problem: Problem, offline: Tally) -> None:
        tally, leader, samples = evidence.tally, evidence.leader, max(evidence.samples, 1)
        by_choice = np.eye(problem.actions)[leader.predict(tally.contexts)].T
        counts, sums, squares = by_choice @ tally.totals[:, COUNTS : SQUARES + 1].swapaxes(0, 1)
        seen = Moments(counts.round(), sums, squares)
        self._pooled = Moments(*(each.sum(axis=0) for each in (seen.counts, sums, squares)))
        self._pooled_noise = self._pooled.variances(problem)
        self.model, self.noise = seen.means().clip(0, 1), seen.variances(problem)
        self.spread = 2 * problem.actions * np.average(self.noise, weights=seen.counts + 1e-9)
        """The mean of D² under uniform play, for two policies that never agree."""
        errors = self.noise / (seen.counts + 1)
        errors += np.diag(errors)[:, None]
        leading, led = np.diag(self.model), seen.counts.any(axis=1)
        behind = leading[:, None] - self.model
        self.shortfalls = np.maximum(behind - np.sqrt(errors), 0)
        self.trailing = np.zeros(problem.actions, bool)
        """The actions that are clearly behind wherever the leader does one thing."""
        if led.any():
            own = leading[led], behind[led], np.sqrt(errors[led])
            self.trailing = sidelined(*own, held=evidence.held)

        table = np.array([each.predict(offline.contexts) for each in (leader, *evidence.rivals)])
        apart = table != table[0]
        kept = np.flatnonzero(apart.any(axis=1))
        self.rivals = tuple(evidence.rivals[row - 1] for row in kept)

        self.totals = tally.along((leader, *evidence.rivals))
        """The channels of the leader, and of every rival that the evidence remembers."""
        totals = self.totals[[0, *kept]] / samples
        costs = errors * (seen.counts + 1).sum(axis=1, keepdims=True)
        modelled = (apart[kept] * costs[table[0], table[kept]]) @ offline.totals
        measured = totals[1:, SQUARE] + totals[0, SQUARE] + self.spread / samples
        self.variances = np.minimum(modelled, measured)
        """The mean of D² for each rival. Both estimates run high, so this is the lesser."""
        self._gaps = totals[0, SCORE] - totals[1:, SCORE]
        self._errors = np.sqrt(self.variances / samples)

    def challenge(self, actions: IntArray, floor: float) -> tuple[int, FloatArray]:
        """Return the best of these actions, and about Kelly's bet on it against each of them."""
        means, noise = self._pooled.means(), self._pooled_noise
        best, bets = int(actions[means[actions].argmax()]), np.zeros(len(means))
        kelly = (means[best] - means) / (noise / floor + noise[best] * len(means))
        bets[actions] = kelly[actions].clip(0, MOST_REACH * floor)
        return best, bets

    def gaps(self, errors: float = 0) -> FloatArray:
        """Return each rival's gap, less so many standard errors, as the leader is partly lucky."""
        return np.maximum(self._gaps - errors * self._errors, 0)


def best_bet(
    margins: FloatArray, variances: FloatArray, most: float, actions: int
) -> tuple[float, float]:
    """Return the λ ≤ `most` under which the slowest rival should fall fastest, and that rate.

    A rival's margin is its gap plus ε.
    """
    bets = most * _FRACTIONS
    costs = curvature(bets * actions / 2) * bets
    rates = bets * (margins[:, None] - costs * variances[:, None]).min(axis=0)
    return float(bets[rates.argmax()]), float(rates.max())


def offline_sample(problem: Problem) -> Tally:
    """Return the offline contexts with their weights, thinned evenly if there are many."""
    contexts, weights = problem.contexts, problem.weights
    if len(contexts) > _MOST_OFFLINE:
        marks = (np.arange(_MOST_OFFLINE) + 0.5) / _MOST_OFFLINE
        contexts = contexts[np.searchsorted(weights.cumsum(), marks)]
        weights = np.full(_MOST_OFFLINE, 1 / _MOST_OFFLINE)
    return merged(contexts[weights > 0], weights[weights > 0])
