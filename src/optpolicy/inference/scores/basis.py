"""Turn covariates into the columns that the built-in models regress on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from optpolicy.common.arrays import FloatArray, IntArray

_MOST_PIECES = 20  # a jump is then blurred over 5% of the rows, and finer pieces gain little
_MOST_SPLINES = 120  # over all covariates, as solving costs the cube of the columns
_MOST_SPLINE_CELLS = 30_000_000  # 240 MB
_SPLINE_SCALE = 0.5  # below a straight line's 1, so that the ridge penalty removes bends first
_CHUNK = 2048  # rows whose splines stay in the processor's cache
_FENCE = 5.0  # in widths of the central 90%: 18 standard deviations of a normal column
_STEP_CUTS = 128  # quantiles at which a fit may jump: it then misplaces at most 0.4% of the rows
_COARSE_PIECES, _MOST_COARSE_STEPS = 8, 160  # testing their products costs the square
_JUMP = 4.0  # standard errors, which noise seldom reaches at any of those cuts
CROWDED = 0.25  # lines for each row; left unshrunk, more would widen intervals by over a fifth
FREE = 20.0  # a column's scale, at which the strongest penalty, 10, shrinks a slope by 2.5%

# A product of factors (line, cut): whether the line exceeds the cut, or with UNCUT the line itself.
Term = tuple[tuple[int, float], ...]
UNCUT = -np.inf


def filled(covariates: FloatArray) -> list[tuple[int, FloatArray]]:
    """Return the columns with medians for missing values, and for each an indicator of those.

    Each comes with the index of the covariate that it was made from.
    """
    columns = []
    for source, column in enumerate(covariates.T):
        missing = np.isnan(column)
        if not missing.any():
            columns.append((source, column))
        elif not missing.all():
            columns.append((source, np.where(missing, np.median(column[~missing]), column)))
            columns.append((source, missing.astype(float)))
    return columns


@dataclass(frozen=True, eq=False)
class Basis:
    """Functions of the covariates: `linear` terms [1 + terms, rows], and linear splines.

    The linear terms, or lines, are ones and then standardised columns. Line j + 1 comes from the
    covariate `sources[j]`. Constant covariates give none.
    """

    linear: FloatArray
    sources: list[int]

    @classmethod
    def of(cls, covariates: FloatArray) -> "Basis":
        """Take [rows, covariates], which may hold NaN."""
        varying = [(source, own) for source, own in filled(covariates) if own.min() < own.max()]
        lines = [np.ones(len(covariates)), *(_line(own) for _, own in varying)]
        return cls(np.array(lines), [source for source, _ in varying])

    def beside(self, covariates: FloatArray) -> "Basis":
        """Return the basis with further covariates after its own."""
        added, first = Basis.of(covariates), max(self.sources, default=-1) + 1
        sources = [*self.sources, *(first + source for source in added.sources)]
        return Basis(np.vstack([self.linear, added.linear[1:]]), sources)

    @cached_property
    def additive(self) -> FloatArray:
        """[rows, columns] that span additive piecewise-linear functions, the lines first.

        The others are splines between quantiles, whose number grows as the cube root of the rows.
        """
        count, rows = self.linear.shape
        sources, starts, widths = list(range(count)), [0.0] * count, [1.0] * count
        for line in self._curved:
            knots = _knots(self.linear[line], self._pieces)[
                :-1
            ]  # the line stands for the last spline
            sources += [line] * (len(knots) - 1)
            starts.extend(knots[:-1])
            widths.extend(np.diff(knots) / _SPLINE_SCALE)
        columns = np.empty((rows, len(sources)))
        for first in range(0, rows, _CHUNK):
            chunk = self.linear[sources, first : first + _CHUNK]
            chunk -= np.array(starts)[:, None]
            chunk /= np.array(widths)[:, None]
            chunk[count:].clip(0, _SPLINE_SCALE, out=chunk[count:])
            columns[first : first + _CHUNK] = chunk.T
        return columns

    def is_crowded(self, rows: IntArray, clusters: IntArray | None) -> bool:
        """Whether these rows are too few to fit every line without shrinking it.

        With clusters, a line counts by the share of its variance that lies between them.
        """
        if clusters is None:
            return len(self.sources) > CROWDED * len(rows)
        sizes = np.maximum(np.bincount(clusters), 1)
        between = sum((np.bincount(clusters, line) ** 2 / sizes).sum() for line in self.linear[1:])
        return between / len(clusters) > CROWDED * len(np.unique(clusters[rows]))

    def products(self, terms: Sequence[Term], rows: IntArray) -> FloatArray:
        """Return [rows, terms]."""
        columns = np.ones((len(terms), len(rows)))
        lines = {line: self.linear[line].take(rows) for line, _ in set().union(*terms)}
        for column, term in zip(columns, terms, strict=True):
            for line, cut in term:
                column *= lines[line] if cut == UNCUT else lines[line] > cut
        return columns.T

    def corner(self, pair: tuple[int, int], rows: IntArray, residuals: FloatArray) -> list[Term]:
        """Return the terms that let two lines' product jump, where the residuals most ask for it.

        Treatment is often chosen by such a corner: those over some age and over some weight.
        """
        curved = [line in self._curved for line in pair]
        if not any(curved):
            return []
        cuts, every = zip(*(self._steps[line] for line in pair), strict=True)
        bins = [own[rows].astype(np.intp) for own in every]
        shape = [len(own) + 1 for own in cuts]
        sums = np.bincount(np.ravel_multi_index(bins, shape), residuals, shape[0] * shape[1])
        first, second = map(_standard_steps, bins, shape)
        fits = np.abs(first @ sums.reshape(shape) @ second.T).round(6)
        best = np.unravel_index(fits.argmax(), fits.shape)
        steps = [
            (line, float(own[index]) if bends else UNCUT)
            for line, own, index, bends in zip(pair, cuts, best, curved, strict=True)
        ]
        return [tuple(steps), *((step,) for step in steps)]

    def jumps(self, rows: IntArray, residuals: FloatArray) -> list[Term]:
        """Return a step for each line along which residuals jump, if their sum has variance 1."""
        found: list[Term] = []
        for line, edges in self._edges.items():
            cuts, bins = self._steps[line]
            fits = np.abs(edges @ np.bincount(bins[rows], residuals, len(cuts) + 1)).round(6)
            if fits.max() > _JUMP:
                found.append(((line, float(cuts[fits.argmax()])),))
        return found

    def coarse_steps(self, rows: IntArray) -> NDArray[np.float32]:
        """Return [rows, 1 + steps]: ones, then standardised steps at the lines' octiles.

        Where those are too many, the steps that part the rows most evenly are kept.
        """
        lines = self.linear[1:].take(rows, axis=1)
        above = np.vstack([line > _inner_cuts(line)[:, None] for line in lines])
        shares = above.mean(axis=1, keepdims=True)
        kept = np.argsort(np.abs(shares[:, 0] - 0.5), kind="stable")[:_MOST_COARSE_STEPS]
        steps = (above[kept] - shares[kept]) / np.sqrt(shares * (1 - shares))[kept]
        return np.vstack([np.ones(len(rows)), steps], dtype=np.float32).T

    @cached_property
    def _edges(self) -> dict[int, FloatArray]:
        """For each curved line, [cuts, bins]: the part of each step that its splines cannot fit."""
        edges, rows = {}, self.linear.shape[1]
        for line in self._curved:
            values, bins = self.linear[line], self._steps[line][1]
            counts, knots = np.bincount(bins), _knots(values, self._pieces)
            places = np.bincount(bins, values) / counts
            smooth = np.array([np.interp(places, knots, peak) for peak in np.eye(len(knots))])
            steps = _standard_steps(bins, len(counts))
            steps -= steps * counts @ smooth.T @ np.linalg.pinv(smooth * counts @ smooth.T) @ smooth
            edges[line] = steps / np.sqrt((steps**2 @ counts + 1) / rows)[:, None]
        return edges

    @cached_property
    def _pieces(self) -> int:
        rows = self.linear.shape[1]
        most = min(_MOST_SPLINES, _MOST_SPLINE_CELLS // rows) // max(len(self._curved), 1)
        return max(min(round(rows ** (1 / 3)), _MOST_PIECES, most), 1)

    @cached_property
    def _steps(self) -> list[tuple[FloatArray, IntArray]]:
        """Each line's cuts, and how many of them each row exceeds."""
        cuts = [_knots(line, _STEP_CUTS)[:-1] for line in self.linear]
        return [
            (own, np.searchsorted(own, line).astype(np.uint8))
            for own, line in zip(cuts, self.linear, strict=True)
        ]

    @cached_property
    def _curved(self) -> list[int]:
        inside = (((line > line.min()) & (line < line.max())).any() for line in self.linear)
        return [line for line, curved in enumerate(inside) if curved]


def _standard_steps(bins: IntArray, count: int) -> FloatArray:
    """Return [cuts, bins]: each cut's indicator, standardised over rows in these bins."""
    above = np.arange(count) > np.arange(count - 1)[:, None]
    shares = (above @ np.bincount(bins, minlength=count) / len(bins))[:, None]
    return (above - shares) / np.sqrt(shares * (1 - shares) + 1 / len(bins))


def _knots(line: FloatArray, pieces: int) -> FloatArray:
    return np.unique(np.sort(line)[np.arange(pieces + 1) * (len(line) - 1) // pieces])


def _inner_cuts(line: FloatArray) -> FloatArray:
    """Return the octiles that some value exceeds."""
    cuts = np.unique(np.sort(line)[np.arange(1, _COARSE_PIECES) * len(line) // _COARSE_PIECES])
    return cuts[cuts < line.max()]


def _line(column: FloatArray) -> FloatArray:
    """Standardise, after pulling in wild values, whose predictions would be as wild."""
    tail = len(column) // 20
    low, high = np.sort(column)[[tail, -1 - tail]]
    if low < high:
        column = np.clip(column, low - _FENCE * (high - low), high + _FENCE * (high - low))
    unit = (column - column.min()) / np.ptp(column)
    return (unit - unit.mean()) / unit.std()
