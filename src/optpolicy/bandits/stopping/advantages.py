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
from optpolicy.rules.tree import Leaf

# The channels of `Advantages.summary`: Σ D, Σ D², plain IPW, the rewards' three moments, and the
# log wealth of the bets on the challenger against each action.
SCORE, SQUARE, PLAIN, COUNTS, SUMS, SQUARES, BEATEN = SUMMARY = range(7)
MOST_REACH = 0.8
"""No bet that counts exceeds this share of an action's probability, as h(u) has a pole at 1."""
_ROUNDING = 1e-9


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
    1/p_a if a was played, −1/p_b if b was, and otherwise 0. A unit's shift moves m, within [0, 1].
    A row that holds a single unit may have a reward of NaN, which is unknown. A `thin` batch adds
    nothing to plain IPW.

    Inside, arrays are [actions, rows], since NumPy is slow along a short last axis.
    """

    def __init__(
        self,
        batch: Batch,
        probabilities: FloatArray,
        problem: Problem,
        choices: BetChoices,
        *,
        thin: bool = False,
    ) -> None:
        played, seen = np.flatnonzero(batch.counts.any(axis=1)), Moments.of(batch, problem)
        self.contexts, self._choices = batch.contexts[played], choices
        counts, sums, squares, self._slopes = (
            each.T.take(played, axis=1)
            for each in (seen.counts, seen.sums, seen.squares, 1 / probabilities)
        )
        self._seen = Moments(counts, sums, squares)
        self._centres = choices.model.T.take(choices.leader.predict(self.contexts), axis=1)
        self._shifts, self._thin = None if batch.shifts is None else batch.shifts[played], thin
        if self._shifts is not None:
            self._centres = (self._centres + self._shifts).clip(0, 1)
        self._sd = None if problem.bounded else problem.sd / problem.width
        self.unknown = int(np.isnan(sums).sum())

    def summary(self) -> FloatArray:
        """Return the channels [7, rows, actions] against the leader.

        Unknown rewards count as m, and the moments are of the rewards less their shifts.
        """
        seen = self._seen.filled(self._centres) if self.unknown else self._seen
        totals = [part.totals() for part in self._parts(seen, self._choices.leader)]
        score, square, noise = (sum(each) for each in zip(*totals, strict=True))
        plain = (seen.sums - seen.counts / 2) * self._slopes * (not self._thin)
        net = seen if self._shifts is None else seen.less(self._shifts)
        beaten, challenger = np.zeros(plain.shape), Leaf(self._choices.challenger)
        if challenges := self._choices.challenges:
            beaten = -self.ceilings(challenger, np.array([challenges]))[0].T
        return np.array(
            [score, square + noise, plain, net.counts, net.sums, net.squares, beaten]
        ).mT

    def ceilings(self, reference: Policy, bets: FloatArray) -> FloatArray:
        """Return an upper bound on −Σ log(1 − λD) [bets, rows, actions].

        It is exact for single units. From totals it is Σ (λD + hλ²D²) or, for bounded rewards, the
        chord if that is less. The sum is convex in a reward, so an unknown one is at its worst at
        an end of the range. A bet may be a row with one for each action. Where an action is too
        rare for it, each sample forfeits the most that one can take.
        """
        bets = bets.reshape(len(bets), -1, 1)
        if bets.max() * self._slopes.max() <= MOST_REACH + _ROUNDING:
            return self._bounds(reference, bets).mT
        choices = reference.predict(self.contexts)
        slopes = np.maximum(self._slopes, self._slopes[choices, np.arange(len(choices))])
        rare = bets * slopes > MOST_REACH + _ROUNDING
        apart = np.arange(len(slopes))[:, None] != choices
        forfeits = -np.log1p(-MOST_REACH) * apart * self._seen.counts.sum(axis=0)
        return np.where(rare, forfeits, self._bounds(reference, bets * ~rare)).mT

    def _bounds(self, reference: Policy, bets: FloatArray) -> FloatArray:
        bound = _Part.least if self._sd is None else _Part.quadratic
        cases = [self._seen.filled(end) for end in (0, 1)] if self.unknown else [self._seen]
        if self._shifts is not None:
            scores = reduce(np.maximum, (self._scores(seen, reference) for seen in cases))
            return -np.log1p(-bets * scores)
        totals = (sum(bound(part, bets) for part in self._parts(seen, reference)) for seen in cases)
        return np.asarray(reduce(np.maximum, totals))

    def _scores(self, seen: Moments, reference: Policy) -> FloatArray:
        """Return D, where each row is one unit."""
        scores = self._centres + self._slopes * (seen.sums - seen.counts * self._centres)
        return scores - scores[reference.predict(self.contexts), np.arange(len(self.contexts))]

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
