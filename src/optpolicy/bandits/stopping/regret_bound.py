"""An upper confidence bound on V(π) − V(π̂) that is a sum over cells, so an oracle can maximise it.

π̂ and the design are fixed before the batch. For a bet γ, a sample that plays a with probability p
and earns x above the range's middle scores ±γx/max(p, γs): plus if π plays a, minus if π̂ does.
Adding `penalties` makes exp(γ(V(π) − V(π̂)) − score − penalty) have mean at most 1, over the draw
of the context too. docs/methods/elimination-and-oracle.md has the proof.
"""

import math
from dataclasses import dataclass

import numpy as np

from optpolicy.bandits.learner import Batch
from optpolicy.bandits.problem import Problem
from optpolicy.common.arrays import FloatArray, IntArray


@dataclass(frozen=True)
class RewardLaw:
    """A reward is a mean within `reach` of `middle`, plus `noise`-sub-Gaussian noise.

    A bounded reward needs no noise: the bound is convex in it, so it counts as its own mean.
    """

    middle: float
    reach: float
    noise: float

    @classmethod
    def of(cls, problem: Problem) -> "RewardLaw":
        """Return what the problem says of its rewards."""
        low, high = problem.reward_range
        return cls((low + high) / 2, (high - low) / 2, 0.0 if problem.bounded else problem.sd)

    @property
    def scale(self) -> float:
        """s, the largest root mean square of a reward about the middle."""
        return math.hypot(self.reach, self.noise)

    @property
    def largest_bet(self) -> float:
        """A γ that keeps 1 − γ(V(π) − V(π̂)) at ½ or more."""
        return 1 / (4 * self.scale)

    def weighted_bets(self, probabilities: FloatArray, bet: float) -> FloatArray:
        """Return γ/max(p, γs), an importance weight that stays bounded as p falls."""
        return bet / np.maximum(probabilities, bet * self.scale)

    def penalties(self, probabilities: FloatArray, own: IntArray, bet: float) -> FloatArray:
        """Return the penalty [rows, actions] for leaving π̂'s action `own`, about γ²s²Var/2.

        It is the largest log-ratio of E exp(−score) to 1 − γ(μ_a − μ_own). The numerator is convex
        in the two means and the denominator is linear, so the largest is at a corner of the range.
        """
        weighted_bets, rows = self.weighted_bets(probabilities, bet), np.arange(len(own))
        growth = {
            mean: probabilities
            * np.expm1(-weighted_bets * mean + (weighted_bets * self.noise) ** 2 / 2)
            for mean in (-self.reach, self.reach)
        }
        corners = [
            np.log1p(growth[mean] + growth[-own_mean][rows, own][:, None])
            - math.log1p(-bet * (mean - own_mean))
            for mean in growth
            for own_mean in growth
        ]
        penalties = np.max(corners, axis=0)
        penalties[rows, own] = 0
        return penalties

    def ceilings(
        self, batch: Batch, probabilities: FloatArray, own: IntArray, bet: float
    ) -> FloatArray:
        """Return the batch's scores plus penalties [rows, actions].

        With probability 1 − e⁻ᴸ, a fixed policy's total plus L is at least γn(V(π) − V(π̂)).
        """
        scores = self.weighted_bets(probabilities, bet) * (batch.sums - self.middle * batch.counts)
        visits = batch.counts.sum(axis=1, keepdims=True)
        own_scores = scores[np.arange(len(own)), own][:, None]
        return scores - own_scores + visits * self.penalties(probabilities, own, bet)
