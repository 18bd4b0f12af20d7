"""Choose each fold's columns and penalty: additive ones, and the products that validate well.

The choice is made by ridge regression, for the logistic and Cox models too, since that costs one
pass over the rows. Those models then take the columns and the penalty that it chose.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.inference.scores.basis import CROWDED, FREE, UNCUT, Basis, Term
from optpolicy.inference.scores.ridge import FoldedRidge

_ROUNDS = 3  # each may multiply in a further covariate
_PER_ROUND = 8  # enough, in all rounds, for the labels of a category times another covariate
_CORNERS = 3  # of those; each adds three columns that are of no use if the product is smooth
_CAP, _CAPPED_MEAN, _CAPPED_SPREAD = 4.0, 0.92, 1.11  # of min(t², 4), where t is standard normal
_MOST_IN_FAMILIES = 200  # all products of 20 lines, as solving costs the cube of the columns
_FALSE_LEADS = 0.05  # the chance that noise earns a product a trial, which costs only time
_SHORTLIST = 50  # products whose standard error is worked out, each by a pass over the rows
_WORTH_A_LOOK = 0.7  # of the threshold, which allows for a product of half the usual variance


@dataclass(frozen=True)
class Choice:
    """One fold's model of one target. `losses` has an entry for each penalty.

    `coefficients` are those of the additive columns, and then of the `terms`. The `nested` ones
    were fitted without the next fold too.
    """

    terms: list[Term]
    losses: FloatArray
    coefficients: FloatArray
    nested: FloatArray

    @property
    def inner(self) -> "Choice":
        """The model that the next fold can judge."""
        return replace(self, coefficients=self.nested)


def predict(basis: Basis, choices: list[Choice], rows: IntArray) -> FloatArray:
    """Return [choices, rows]."""
    additive = basis.additive.take(rows, axis=0)
    width = additive.shape[1]
    fitted = np.array([choice.coefficients[:width] for choice in choices]) @ additive.T
    for own, choice in zip(fitted, choices, strict=True):
        if choice.terms:
            own += basis.products(choice.terms, rows) @ choice.coefficients[width:]
    return fitted


def standouts(
    factors: FloatArray, residuals: FloatArray, level: float, units: IntArray | None = None
) -> list[tuple[float, int, int]]:
    """Return (t, i, j), largest t first, where Σ factors[i]·factors[j]·residuals is far from zero.

    `factors` is [1 + count, rows]: ones, then standardised columns. If the residuals have mean
    zero given the factors, something is returned with a chance of about `level` at most.
    """
    first, second = (index[1:] for index in np.triu_indices(len(factors)))
    sums = np.abs((factors * residuals) @ factors.T)[first, second]
    total, least = residuals @ residuals, -ndtri(level / (2 * max(len(sums), 1)))
    rough = np.flatnonzero(sums > _WORTH_A_LOOK * least * np.sqrt(total))
    found = []
    for pair in rough[np.argsort(-sums[rough].round(6), kind="stable")[:_SHORTLIST]]:
        column = factors[first[pair]] * factors[second[pair]]
        parts = column * residuals if units is None else np.bincount(units, column * residuals)
        # The second variance is the steadier one for a rare category.
        variance = max(parts @ parts, total * (column @ column) / len(column))
        found.append((round(sums[pair] / np.sqrt(variance), 6), first[pair], second[pair]))
    return sorted((each for each in found if each[0] > least), reverse=True)


def _variance(residuals: FloatArray, units: IntArray | None) -> float:
    """Return the variance of Σ f·residuals for a standardised f, which clusters may share."""
    totals = residuals if units is None else np.bincount(units, residuals)
    return float(max(residuals @ residuals, totals @ totals, np.finfo(float).tiny))


def _families(
    lines: FloatArray, residuals: FloatArray, units: IntArray | None, taken: list[Term]
) -> list[Term]:
    """Return all products of each line whose products, taken as a whole, go with the residuals.

    So one slope may differ in every site. Each t² is capped, and one already taken is at the cap.
    """
    count, total = len(lines) - 1, _variance(residuals, units)
    if not 2 < count <= _MOST_IN_FAMILIES:
        return []
    squares = np.minimum(((lines[1:] * residuals) @ lines[1:].T) ** 2, _CAP * total) / total
    for (first, _), (second, _) in (term for term in taken if len(term) == 2):
        squares[first - 1, second - 1] = squares[second - 1, first - 1] = _CAP
    means = (squares.sum(axis=1) - squares.diagonal()) / (count - 1)
    hubs = np.flatnonzero(means > _CAPPED_MEAN + 3 * _CAPPED_SPREAD / np.sqrt(count - 1))
    pairs = {(min(hub, j), max(hub, j)) for hub in map(int, hubs) for j in range(count) if j != hub}
    size = len(residuals if units is None else np.unique(units))
    affordable = len(pairs) <= min(_MOST_IN_FAMILIES, CROWDED * size)
    return [((i + 1, UNCUT), (j + 1, UNCUT)) for i, j in sorted(pairs) if affordable]


@dataclass(frozen=True, eq=False)
class Selection:
    """Regressions of `targets` [rows, targets] on the rows that `members` lists for each fold.

    `scales` set the additive columns' penalty factors, which are their inverse squares. With
    `jumps`, a single covariate may also get a step, which its splines would blur.
    """

    basis: Basis
    targets: FloatArray
    members: Sequence[IntArray]
    weights: FloatArray | None
    clusters: IntArray | None
    scales: FloatArray
    jumps: bool = False

    def choices(self) -> list[list[Choice]]:
        """Return the model of each fold and target, in which that fold had no say."""
        fits = self._additive.fit(tuple(range(len(self.members))))
        return [
            self._enriched(fold, [Choice([], *each) for each in zip(*own, strict=True)])
            for fold, own in enumerate(zip(*fits, strict=True))
        ]

    def _enriched(self, fold: int, additive: list[Choice]) -> list[Choice]:
        """Try the few strong terms, round by round, and then families of them."""
        if len(self.basis.sources) < (1 if self.jumps else 2):
            return additive
        others = [index for index in range(len(self.members)) if index != fold]
        rows = np.concatenate([self.members[index] for index in others])
        lines, choices = self.basis.linear.take(rows, axis=1), []
        for target, choice in enumerate(additive):
            residuals = self._residuals(choice, target, others)
            for _ in range(_ROUNDS):
                leads = self._leads(choice, rows, lines, residuals)
                if (richer := self._better(choice, leads, fold, target)) is choice:
                    break
                choice, residuals = richer, self._residuals(richer, target, others)
            families = _families(lines, residuals, self._units(rows), choice.terms)
            choices.append(self._better(choice, families, fold, target))
        return choices

    def _residuals(self, choice: Choice, target: int, folds: list[int]) -> FloatArray:
        """Return the residuals of these folds, each times its weight."""
        additive, extra = np.split(choice.coefficients, [self.basis.additive.shape[1]])
        parts = []
        for fold in folds:
            own = self.members[fold]
            part = self._targets[fold][:, target] - self._blocks[fold] @ additive
            if choice.terms:
                part -= self._scaled(self.basis.products(choice.terms, own), own) @ extra
            parts.append(self._scaled(part[:, None], own)[:, 0])
        return np.concatenate(parts)

    def _leads(
        self, choice: Choice, rows: IntArray, lines: FloatArray, residuals: FloatArray
    ) -> list[Term]:
        """Return the products that the residuals point to. The strongest may also jump."""
        grown = [
            term for term in choice.terms if len(term) > 1 and all(cut == UNCUT for _, cut in term)
        ]
        factors = np.vstack([lines, self.basis.products(grown, rows).T]) if grown else lines
        named: list[Term] = [(), *(((line, UNCUT),) for line in range(1, len(lines))), *grown]
        found = standouts(factors, residuals, _FALSE_LEADS, self._units(rows))[:_PER_ROUND]
        leads = [tuple(sorted(named[first] + named[second])) for _, first, second in found]
        pairs = [(first, second) for _, first, second in found if 0 < first < second < len(lines)]
        for pair in pairs[:_CORNERS]:
            leads += self.basis.corner(pair, rows, residuals)
        if self.jumps:
            leads += self.basis.jumps(
                rows, residuals / np.sqrt(_variance(residuals, self._units(rows)))
            )
        return leads

    def _better(self, choice: Choice, leads: list[Term], fold: int, target: int) -> Choice:
        """Return the choice with the leads added, if cross-validation favours that."""
        terms = list(dict.fromkeys(choice.terms + leads))
        if terms == choice.terms:
            return choice
        extra = [self._scaled(self.basis.products(terms, own), own) for own in self.members]
        scales = np.full(len(terms), FREE)  # taken up on strong evidence, so not to be shrunk
        ridge = self._additive.extended(self._blocks, extra, self._targets, scales, target)
        richer = Choice(terms, *(each[0, 0] for each in ridge.fit((fold,))))
        return richer if richer.losses.min() < choice.losses.min() else choice

    @cached_property
    def _additive(self) -> FoldedRidge:
        return FoldedRidge.of(self._blocks, self._targets, self.scales)

    @cached_property
    def _blocks(self) -> list[FloatArray]:
        return [self._scaled(self.basis.additive.take(own, axis=0), own) for own in self.members]

    @cached_property
    def _targets(self) -> list[FloatArray]:
        return [self._scaled(self.targets.take(own, axis=0), own) for own in self.members]

    def _units(self, rows: IntArray) -> IntArray | None:
        return None if self.clusters is None else self.clusters[rows]

    def _scaled(self, columns: FloatArray, rows: IntArray) -> FloatArray:
        """Least squares on rows times the roots of their weights is weighted least squares."""
        return columns if self.weights is None else columns * np.sqrt(self.weights[rows, None])
