"""Draw mean outcomes that could have given a pilot.

A fit to the pilot takes its noise for heterogeneity, and a shrunken fit leaves too little. Draws
from a posterior have about the right amount, and their spread says how little the pilot knows.
The mean is a sum of terms, each Gaussian with a scale of its own that may be zero. One Gibbs sweep
draws each term in turn, with its coefficients integrated out for the choice of its scale.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from optpolicy.common.arrays import BoolArray, FloatArray, IntArray
from optpolicy.policies.base import Contexts
from optpolicy.policies.covariates import Numeric
from optpolicy.policies.grid import Grid

_SCALES = np.geomspace(0.002, 2, 16)
"""A term's size in standard deviations of the outcome, from what no pilot sees to all of it."""
_WARM_UP, _THINNING = 20, 2  # sweeps; in a randomised pilot the terms are nearly orthogonal
_MOST_PAIRS = 45  # all those of ten covariates


@dataclass(frozen=True, eq=False)
class Truths:
    """Possible `means` [truths, people, arms], and `sds` [truths, arms] unless it is 0 or 1."""

    means: FloatArray
    sds: FloatArray | None

    def tied(self) -> "Truths":
        """Return the truths in which no arm is better than another for anyone."""
        common = self.means.mean(axis=2, keepdims=True)
        return replace(self, means=np.broadcast_to(common, self.means.shape))

    def first(self, count: int) -> "Truths":
        """Return so many of the truths."""
        return Truths(self.means[:count], None if self.sds is None else self.sds[:count])

    def only(self, truth: int) -> "Truths":
        """Return one of the truths."""
        return Truths(self.means[[truth]], None if self.sds is None else self.sds[[truth]])

    def variances(self) -> FloatArray:
        """Return the noise's variance [people, arms], averaged over the truths."""
        if self.sds is None:
            return (self.means * (1 - self.means)).mean(axis=0)
        return np.broadcast_to(np.mean(self.sds**2, axis=0), self.means.shape[1:])

    def leading_sds(self) -> FloatArray | None:
        """Return each truth's noise in its two best arms, whose contest sets an experiment's size.

        Revenue is noisier where it is higher, so the noise of all arms would be too low.
        """
        if self.sds is None:
            return None
        leading = np.argsort(self.means.mean(axis=1))[:, -2:]
        return np.sqrt(np.mean(np.take_along_axis(self.sds, leading, axis=1) ** 2, axis=1))


@dataclass(frozen=True, eq=False)
class PilotRows:
    """A pilot's `contexts` on a `grid`, and their `arms`.

    The `weights` make the rows stand for a randomised sample, and sum to its effective size.
    In `rich` truths arms are also set apart by straight lines, and by pairs of covariates.
    """

    grid: Grid
    contexts: Contexts
    arms: IntArray
    weights: FloatArray
    rich: bool


class _Term:
    """An effect [bins, arms] that is `basis` times independent normals, times one of the scales.

    `urn` weighs the scales, 0 first. Terms that share one add their own scales to it, and so learn
    from each other how large they are (Blackwell and MacQueen 1973).
    """

    def __init__(self, rows: PilotRows, bins: IntArray, basis: FloatArray, urn: FloatArray) -> None:
        self.bins, self.effect, self._weights = bins, np.zeros(basis.shape[:2]), rows.weights
        self._cells, basis = bins * basis.shape[1] + rows.arms, basis.reshape(self.effect.size, -1)
        counts = np.bincount(self._cells, rows.weights, len(basis))
        self._information, rotation = np.linalg.eigh(basis.T @ (counts[:, None] * basis))
        self._basis = basis @ rotation
        self._urn, self._scale = urn, np.zeros(len(urn))

    def redraw(self, residuals: FloatArray, noise: float, rng: np.random.Generator) -> None:
        """Draw the effect given all other terms, and update the residuals in place."""
        residuals += self.effect.ravel()[self._cells]
        totals = np.bincount(self._cells, self._weights * residuals, len(self._basis))
        pull = self._basis.T @ totals / noise
        squares = np.append(0, _SCALES**2)[:, None]
        gains = 1 + squares * self._information / noise
        evidence = (pull**2 * squares / gains - np.log(gains)).sum(axis=1) / 2
        self._urn -= self._scale
        chosen = (np.log(self._urn) + evidence + rng.gumbel(size=len(gains))).argmax()
        self._scale, variances = np.eye(len(gains))[chosen], (squares / gains)[chosen]
        self._urn += self._scale
        effect = self._basis @ rng.normal(pull * variances, np.sqrt(variances))
        self.effect = effect.reshape(self.effect.shape)
        residuals -= effect[self._cells]


def draw_truths(
    rows: PilotRows, outcomes: FloatArray, people: IntArray, count: int, rng: np.random.Generator
) -> Truths:
    """Return `count` draws of the mean outcomes of the rows `people`, under each arm."""
    level, spread, arms = outcomes.mean(), outcomes.std(), rows.arms
    residuals, shares = (
        (outcomes - level) / (spread or 1),
        rows.weights**2 / np.sum(rows.weights**2),
    )
    terms = [_Term(rows, *each) for each in _terms(rows, residuals)]
    means, sds = [], []
    for sweeps in [_WARM_UP] + [_THINNING] * (count - 1):
        for term in terms * sweeps:
            term.redraw(residuals, max(float(shares @ residuals**2), 1e-6), rng)
        means.append(level + spread * sum(term.effect[term.bins[people]] for term in terms))
        weights = shares * rng.exponential(size=len(arms))  # a few large outcomes can set the noise
        squares = np.bincount(arms, weights * residuals**2) / np.bincount(arms, weights)
        sds.append(spread * np.sqrt(squares))
    if np.isin(outcomes, (0, 1)).all():
        return Truths(np.clip(means, 0, 1), None)
    return Truths(np.array(means), np.array(sds))


def _terms(
    rows: PilotRows, outcomes: FloatArray
) -> Iterator[tuple[IntArray, FloatArray, FloatArray]]:
    """Yield each row's bin, the basis [bins, arms, coefficients], and the urn of its scale.

    A covariate's effect is a sum of steps at its splits. It shifts all arms alike in one term, and
    sets them apart in another. About two covariates are expected to set arms apart and, in a class
    that could use it, one pair of them.
    """
    contexts, arms = rows.contexts, int(rows.arms.max()) + 1
    alike, apart = np.ones((arms, 1)), np.eye(arms) - 1 / arms

    def basis(steps: FloatArray, by_arm: FloatArray) -> FloatArray:
        return np.kron(steps, by_arm).astype(float).reshape(len(steps), arms, -1)

    for by_arm in (alike, apart):
        yield np.zeros(len(contexts), int), basis(np.ones((1, 1)), by_arm), _urn(0.9)
    halves, lines = [], _urn(0.5)
    for bins, covariate in zip(contexts.T.astype(int), rows.grid.covariates, strict=True):
        if covariate.splits:
            members = np.array([covariate.members(k) for k in range(covariate.splits)]).T
            shares = np.bincount(bins, minlength=len(members)) @ members / len(bins)
            steps = 2 * (members - shares) / np.sqrt(len(shares))
            yield bins, basis(steps, alike), _urn(0.5)
            yield bins, basis(steps, apart), _urn(min(2 / contexts.shape[1], 0.5))
            halves.append(members[bins, np.abs(shares - 0.5).argmin()])
            if rows.rich and isinstance(covariate, Numeric) and len(covariate.cuts) > 1:
                yield bins, basis(_line(covariate, bins), apart), lines
    chance = 1 / (math.comb(len(halves), 2) + 1)
    for first, second in _likeliest_pairs(rows, halves, outcomes) if rows.rich and halves else ():
        yield (first ^ second).astype(int), basis(np.array([[1.0], [-1.0]]), apart), _urn(chance)


def _urn(chance: float) -> FloatArray:
    """Return the prior of a scale, which with this chance is not 0."""
    return np.array([1 - chance, *[chance / len(_SCALES)] * len(_SCALES)])


def _line(covariate: Numeric, bins: IntArray) -> FloatArray:
    """Return the standardised middle of each bin [bins, 1]. A missing value is at the median."""
    cuts = np.arange(len(covariate.cuts))
    places = np.append(np.arange(len(cuts) + 1) - 0.5, cuts.mean())[: covariate.bins]
    middles = np.interp(places, cuts, covariate.cuts)
    return np.asarray((middles - middles[bins].mean()) / (middles[bins].std() or 1))[:, None]


def _likeliest_pairs(
    rows: PilotRows, halves: list[BoolArray], outcomes: FloatArray
) -> Iterator[tuple[BoolArray, BoolArray]]:
    """Yield the pairs of covariates that bear most on the arms' outcomes. Others would draw 0."""
    signs, strengths = np.where(halves, 1.0, -1.0), np.zeros((len(halves), len(halves)))
    for given in np.eye(rows.arms.max() + 1)[:, rows.arms]:
        strengths += (signs * (rows.weights * (given - given.mean()) * outcomes) @ signs.T) ** 2
    pairs = sorted(combinations(range(len(halves)), 2), key=lambda pair: -strengths[pair])
    return ((halves[first], halves[second]) for first, second in pairs[:_MOST_PAIRS])
