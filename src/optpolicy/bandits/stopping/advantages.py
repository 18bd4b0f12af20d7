"""Doubly robust scores of every action against a reference policy, and what bets on them win."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce

import numpy as np

from optpolicy.bandits.betting.sequences import curvature
from optpolicy.bandits.learner import Batch
from optpolicy.bandits.problem import Problem
from optpolicy.bandits.stopping.evidence import BetChoices
from optpolicy.bandits.stopping.rewards import Moments
from optpolicy.common.arrays import FloatArray
from optpolicy.policies.base import Policy

# The channels of `Advantages.summary`: Σ D, Σ D², plain IPW, and the rewards' three moments.
SCORE, SQUARE, PLAIN, COUNTS, SUMS, SQUARES = SUMMARY = range(6)


@dataclass(frozen=True, eq=False)
class _Part:
    """Samples in which D = shift + slope·(r − centre). `sd` is None if the rewards are bounded."""

    cells: Moments
    shift: FloatArray
    slope: FloatArray | float
    centre: FloatArray | float
    sd: float | None

    def ends(self) -> tuple[FloatArray, FloatArray]:
        """Return D at the rewards 0 and 1."""
        low = self.shift - self.slope * self.centre
        return low, low + self.slope

    def totals(self) -> tuple[FloatArray, FloatArray, FloatArray | float]:
        """Return Σ D, Σ D² and Σ σ²·slope². Under sub-Gaussian noise, D² is the worst mean's."""
        cells, shift, slope = self.cells, self.shift, self.slope
        moved = slope * (cells.sums - cells.counts * self.centre)
        score = cells.counts * shift + moved
        if self.sd is None:
            return score, shift * (score + moved) + slope**2 * cells.scatter(self.centre), 0.0
        low, high = self.ends()
        square = cells.counts * np.maximum(low**2, high**2)
        return score, square, cells.counts * (slope * self.sd) ** 2

    def quadratic(self, bets: FloatArray) -> FloatArray:
        """Return Σ (λD + hλ²D²), which suits rewards that vary little."""
        (low, high), (score, square, noise) = self.ends(), self.totals()
        penalty = curvature(np.maximum(bets * low, bets * high)) * square + noise / 2
        return bets * score + bets**2 * penalty

    def least(self, bets: FloatArray) -> FloatArray:
        """Return the lesser of the quadratic and the chord, which is exact for clicks."""
        cells, (low, high) = self.cells, self.ends()
        chord = np.log1p(-bets * low)
        chord *= cells.sums - cells.counts
        if cells.sums.any():
            chord -= cells.sums * np.log1p(-bets * high)
        if (cells.squares == cells.sums).all():
            return chord
        # Totals that no rewards in the range could give come from a simulation's Gaussian stand-in.
        possible = cells.squares <= cells.sums
        return np.minimum(np.where(possible, chord, np.inf), self.quadratic(bets))


class Advantages:
    """A batch, on the unit scale, with a reward model m [the leader's action, action].

    Against the reference's action b, action a scores D = m_a − m_b + slope·(r − m). The slope is
    1/p_a if a was played, −1/p_b if b was, and otherwise 0. A row that holds a single unit may have
    a reward of NaN, which is unknown.

    Inside, arrays are [actions, rows], since NumPy is slow along a short last axis.
    """

    def __init__(
        self, batch: Batch, probabilities: FloatArray, problem: Problem, choices: BetChoices
    ) -> None:
        played, seen = np.flatnonzero(batch.counts.any(axis=1)), Moments.of(batch, problem)
        self.contexts, self._leader = batch.contexts[played], choices.leader
        counts, sums, squares, self._slopes = (
            each.T.take(played, axis=1)
            for each in (seen.counts, seen.sums, seen.squares, 1 / probabilities)
        )
        self._seen = Moments(counts, sums, squares)
        self._centres = choices.model.T.take(choices.leader.predict(self.contexts), axis=1)
        self._sd = None if problem.bounded else problem.sd / problem.width
        self.unknown = int(np.isnan(sums).sum())

    def summary(self) -> FloatArray:
        """Return the channels [6, rows, actions] against the leader. Unknown rewards count as m."""
        seen = self._seen.filled(self._centres) if self.unknown else self._seen
        totals = [part.totals() for part in self._parts(seen, self._leader)]
        score, square, noise = (sum(each) for each in zip(*totals, strict=True))
        plain = (seen.sums - seen.counts / 2) * self._slopes
        return np.array([score, square + noise, plain, seen.counts, seen.sums, seen.squares]).mT

    def ceilings(self, reference: Policy, bets: FloatArray) -> FloatArray:
        """Return an upper bound on −Σ log(1 − λD) [bets, rows, actions], from the totals alone.

        It is Σ (λD + hλ²D²) or, for bounded rewards, the chord if that is less. The sum is convex
        in a reward, so an unknown one is at its worst at an end of the range.
        """
        bound = _Part.least if self._sd is None else _Part.quadratic
        cases = [self._seen.filled(end) for end in (0, 1)] if self.unknown else [self._seen]
        bets = bets[:, None, None]
        totals = (sum(bound(part, bets) for part in self._parts(seen, reference)) for seen in cases)
        return np.asarray(reduce(np.maximum, totals)).mT

    def _parts(self, seen: Moments, reference: Policy) -> Iterator[_Part]:
        """Yield the samples that played the action, the reference's action, and neither."""
        centres, slopes, choices = self._centres, self._slopes, reference.predict(self.contexts)
        own = choices * len(choices) + np.arange(len(choices))
        shift, apart = centres - centres.take(own), np.arange(len(centres))[:, None] != choices
        led = Moments(seen.counts.take(own), seen.sums.take(own), seen.squares.take(own))
        others, zero = seen.counts.sum(axis=0) - led.counts - seen.counts, np.zeros(())
        yield _Part(seen, shift, apart * slopes, centres, self._sd)
        yield _Part(led, shift, apart * -slopes.take(own), centres.take(own), self._sd)
        yield _Part(Moments(others, zero, zero), shift, 0.0, 0.0, self._sd)
