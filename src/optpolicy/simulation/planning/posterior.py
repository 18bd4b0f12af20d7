"""Draw mean outcomes that could have given a pilot.

A fit to the pilot takes its noise for heterogeneity, and a shrunken fit leaves too little. Draws
from a posterior have about the right amount, and their spread says how little the pilot knows.
The mean is a sum of terms, each Gaussian with a scale of its own that may be zero. One Gibbs sweep
draws each term in turn, with its coefficients integrated out for the choice of its scale.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.policies.base import Contexts
from optpolicy.policies.grid import Grid

_SCALES = np.geomspace(0.002, 2, 16)
"""A term's size in standard deviations of the outcome, from what no pilot sees to all of it."""
_WARM_UP, _THINNING = 20, 2  # sweeps; in a randomised pilot the terms are nearly orthogonal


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
    With `interactions`, two covariates together may set arms apart.
    """

    grid: Grid
    contexts: Contexts
    arms: IntArray
    weights: FloatArray
    interactions: bool


class _Term:
    """An effect [bins, arms] that is `basis` times independent normals, or with some chance 0."""

    def __init__(self, rows: PilotRows, bins: IntArray, basis: FloatArray, chance: float) -> None:
        self.bins, self.effect, self._weights = bins, np.zeros(basis.shape[:2]), rows.weights
        self._cells, basis = bins * basis.shape[1] + rows.arms, basis.reshape(self.effect.size, -1)
        counts = np.bincount(self._cells, rows.weights, len(basis))
        self._information, rotation = np.linalg.eigh(basis.T @ (counts[:, None] * basis))
        self._basis = basis @ rotation
        self._prior = np.log([1 - chance, *[chance / len(_SCALES)] * len(_SCALES)])

    def redraw(self, residuals: FloatArray, noise: float, rng: np.random.Generator) -> None:
        """Draw the effect given all other terms, and update the residuals in place."""
        residuals += self.effect.ravel()[self._cells]
        totals = np.bincount(self._cells, self._weights * residuals, len(self._basis))
        pull = self._basis.T @ totals / noise
        squares = np.append(0, _SCALES**2)[:, None]
        gains = 1 + squares * self._information / noise
        evidence = (pull**2 * squares / gains - np.log(gains)).sum(axis=1) / 2
        variances = (squares / gains)[
            (self._prior + evidence + rng.gumbel(size=len(gains))).argmax()
        ]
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
    terms = [_Term(rows, *each) for each in _terms(rows)]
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


def _terms(rows: PilotRows) -> Iterator[tuple[IntArray, FloatArray, float]]:
    """Yield each row's bin, the basis [bins, arms, coefficients], and the chance of an effect.

    A covariate's effect is a sum of steps at its splits. It shifts all arms alike in one term, and
    sets them apart in another. About two covariates are expected to set arms apart and, in a class
    that could use it, one pair of them.
    """
    contexts, arms = rows.contexts, int(rows.arms.max()) + 1
    alike, apart = np.ones((arms, 1)), np.eye(arms) - 1 / arms

    def basis(steps: FloatArray, by_arm: FloatArray) -> FloatArray:
        return np.kron(steps, by_arm).astype(float).reshape(len(steps), arms, -1)

    for by_arm in (alike, apart):
        yield np.zeros(len(contexts), int), basis(np.ones((1, 1)), by_arm), 0.9
    halves = []
    for bins, covariate in zip(contexts.T.astype(int), rows.grid.covariates, strict=True):
        if covariate.splits:
            members = np.array([covariate.members(k) for k in range(covariate.splits)]).T
            shares = np.bincount(bins, minlength=len(members)) @ members / len(bins)
            steps = 2 * (members - shares) / np.sqrt(len(shares))
            yield bins, basis(steps, alike), 0.5
            yield bins, basis(steps, apart), min(2 / contexts.shape[1], 0.5)
            halves.append(members[bins, np.abs(shares - 0.5).argmin()])
    pairs = list(combinations(halves, 2)) if rows.interactions else []
    for first, second in pairs:
        signs = np.array([[1.0], [-1.0]])
        yield (first ^ second).astype(int), basis(signs, apart), 1 / (len(pairs) + 1)
