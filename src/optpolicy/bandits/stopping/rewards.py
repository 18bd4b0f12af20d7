"""Rewards on the scale where their range is [0, 1], and what the stopping rules know of them."""

from dataclasses import dataclass

import numpy as np

from optpolicy.bandits.learner import Batch
from optpolicy.bandits.problem import Problem
from optpolicy.common.arrays import FloatArray


@dataclass(frozen=True)
class Moments:
    """Counts, sums and sums of squares of rewards on the unit scale, cell by cell."""

    counts: FloatArray
    sums: FloatArray
    squares: FloatArray

    @classmethod
    def of(cls, batch: Batch, problem: Problem) -> "Moments":
        """Return a batch's totals of (r − low)/(high − low)."""
        low, width = problem.reward_range[0], problem.width
        counts = batch.counts.astype(float)
        squares = batch.squares - low * (2 * batch.sums - low * counts)
        return cls(counts, (batch.sums - low * counts) / width, squares / width**2)

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(
            self.counts + other.counts, self.sums + other.sums, self.squares + other.squares
        )

    def less(self, shifts: FloatArray) -> "Moments":
        """Return the totals of the rewards less these shifts."""
        sums = self.sums - self.counts * shifts
        return Moments(self.counts, sums, self.squares - shifts * (self.sums + sums))

    def filled(self, reward: FloatArray | float) -> "Moments":
        """Return the totals with this reward wherever one is NaN."""
        unknown, sums = np.isnan(self.sums), self.counts * reward
        squares = np.where(unknown, sums * reward, self.squares)
        return Moments(self.counts, np.where(unknown, sums, self.sums), squares)

    def means(self) -> FloatArray:
        """Return the sample means, with a quarter of a sample at ½ for the empty cells' sake."""
        return (self.sums + 0.125) / (self.counts + 0.25)

    def scatter(self, centres: FloatArray | float) -> FloatArray:
        """Return Σ (r − centre)²."""
        return np.maximum(self.squares - centres * (2 * self.sums - centres * self.counts), 0)

    def variances(self, problem: Problem) -> FloatArray:
        """Return the variances to plan with: σ², or estimates if the rewards are bounded."""
        if not problem.bounded:
            return np.full(self.counts.shape, (problem.sd / problem.width) ** 2)
        return (self.scatter(self.means()) + 0.25) / (self.counts + 1)
