"""The Gaussian multiplier bootstrap of every policy's mean, drawn by cell and not by row.

A draw for policy π is Σ_i ξ_i (score_iπ − mean_π) / n, with the same ξ for all outcomes. Within a
cell every policy picks one arm, so only the cell's sums of ξ_i × (a score less the first arm's)
matter, beside the sums over all rows of ξ_i and of ξ_i × the first arm's scores. All are Gaussian,
and a few rows of Cholesky factors for each cell give them their second moments.
"""

from collections.abc import Callable
from types import ModuleType
from typing import Any, Self

import numpy as np

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.inference.evidence.catalogue import Draws, OutcomeDraws
from optpolicy.inference.listed.catalogue import ListedCatalogue, batches
from optpolicy.inference.listed.kernels.threads import in_parts

_UNITS_AT_ONCE = 2**12  # many for each bin, so that the histogram is seldom fetched
_DRAWS_AT_ONCE = 256  # one group's histogram then stays in the cache
_PIECES_AT_ONCE = 2**20  # numbers, in a slice of the draws that is turned into pieces
_NORMALS_AT_ONCE = 2**14  # temporaries this small stay in the cache
_LEAST_DRAWS_AT_ONCE = 64  # narrower slices of the pieces are slow to write
_POLICIES_AT_ONCE = 2**15  # some milliseconds of work for a thread
_RANK_TOLERANCE = 1e-10  # of a cell's trace: a smaller pivot is rounding


class PieceDraws(OutcomeDraws):
    """Draws that are held by piece, in single precision. Each policy is one of the `pairs`."""

    def __init__(self, pieces: Draws, pairs: IntArray, kernels: ModuleType, unit: float) -> None:
        self.pieces, self.count, self.unit = pieces, pieces.shape[1], unit
        self._pairs, self._kernels = pairs, kernels

    def rows(self, policies: IntArray | slice | int, draws: slice | int = slice(None)) -> Draws:
        pairs, pieces = self._pairs[policies], self.pieces[:, draws]
        return pieces[pairs[..., 0]] + pieces[pairs[..., 1]]

    def largest(self, weights: Draws, origin: int | None = None) -> Draws:
        start = np.zeros(self.count, np.float32) if origin is None else self.rows(origin)
        return np.max(self._each("largest", slice(None), [weights], start), axis=0)

    def squares(self, policies: IntArray | slice, origin: int) -> FloatArray:
        return np.concatenate(self._each("squares", policies, [], self.rows(origin))) / self.count

    def shortfalls(self, policies: IntArray | slice, gaps: FloatArray, top: Draws) -> IntArray:
        return np.concatenate(self._each("shortfalls", policies, [gaps.astype(np.float32)], top))

    def rival_maxima(self, rivals: Draws, tested: Draws, weights: Draws) -> Draws:
        return self._kernels.rival_maxima(rivals, tested, weights)

    def raise_edge(
        self, other: Self, weights: Draws, supremum: Draws, t: Draws, u: Draws, allowed: int
    ) -> None:
        both = self.pieces, other.pieces
        self._kernels.raise_edge(*both, self._pairs, weights, supremum, t, u, allowed)

    def _each(
        self, name: str, policies: IntArray | slice, own: list[Draws], shared: Draws
    ) -> list[Any]:
        loop, pairs = getattr(self._kernels, name), self._pairs[policies]
        return in_parts(
            lambda some: loop(self.pieces, pairs[some], *(each[some] for each in own), shared),
            len(pairs),
            _POLICIES_AT_ONCE,
        )


class Bootstrap:
    """Draws for a catalogue's scores. Rows of one cluster share their multiplier."""

    def __init__(
        self,
        catalogue: ListedCatalogue,
        draws: int,
        rng: np.random.Generator,
        progress: Callable[[float], None] = lambda fraction: None,
    ) -> None:
        self._catalogue, scores = catalogue, catalogue.scores
        rows, arms, outcomes = scores.values.shape
        standardised = scores.values.transpose(2, 1, 0).copy()
        standardised -= standardised.mean(axis=(1, 2), keepdims=True)
        spreads = np.sqrt(np.einsum("ijk,ijk->i", standardised, standardised) / (rows * arms))
        self._spreads = np.where(spreads > 0, spreads, 1.0)
        standardised /= self._spreads[:, None, None]
        first = standardised[:, 0]
        gains = (standardised[:, 1:] - first[:, None]).reshape(-1, rows)
        columns = scores.weighted(np.vstack([gains, first, np.ones(rows)]).T)
        loadings, contexts, units = _sources(catalogue, columns, len(gains))

        means = catalogue.piece_means(scores.weighted(standardised.T))
        self._means = means.T.astype(np.float32, order="C")
        self._histogram = np.zeros((outcomes, catalogue.rules.bins, arms - 1, draws), np.float32)
        self._totals = np.zeros((outcomes + 1, draws), np.float32)
        loadings, done = (loadings / rows**0.5).astype(np.float32), 0
        for batch, own in batches(units, _UNITS_AT_ONCE):
            self._add(loadings[batch], contexts[batch], own, rng)
            done += len(batch)
            progress(done / len(units))

    def _add(
        self, loadings: Draws, contexts: IntArray, units: IntArray, rng: np.random.Generator
    ) -> None:
        """Give some units their multipliers. Each slice of the draws has a stream of its own."""
        catalogue, (outcomes, _, others, draws) = self._catalogue, self._histogram.shape
        gains, shared = np.hsplit(loadings, [outcomes * others])
        gains = np.ascontiguousarray(gains).reshape(len(units), outcomes, others)
        shared = np.array([np.bincount(units, column) for column in shared.T], np.float32)
        located, streams = (
            list(catalogue.rules.locate(contexts)),
            rng.spawn(-(-draws // _DRAWS_AT_ONCE)),
        )

        def add(some: slice) -> None:
            count = min(some.stop, draws) - some.start
            multipliers = normals(streams[some.start // _DRAWS_AT_ONCE], shared.shape[1], count)
            self._totals[:, some] += np.einsum("ij,jk->ik", shared, multipliers)
            for rows, bins in located:
                catalogue.kernels.scatter(
                    self._histogram, bins, gains[rows], units[rows], multipliers, some.start
                )

        in_parts(add, draws, _DRAWS_AT_ONCE)

    def outcome(self, outcome: int) -> OutcomeDraws:
        """Return one outcome's draws. They are large: hold few at a time."""
        catalogue = self._catalogue
        rules, histogram = catalogue.rules, self._histogram[outcome]
        pieces = np.empty((rules.piece_count, histogram.shape[2]), np.float32)

        def fill(some: slice) -> None:
            pieces[:, some] = rules.gain_pieces(histogram[:, :, some])

        in_parts(fill, pieces.shape[1], max(_PIECES_AT_ONCE // len(pieces), _LEAST_DRAWS_AT_ONCE))
        # A policy is two pieces, so each takes half of the first arm's draws.
        catalogue.kernels.centre(
            pieces, self._means[outcome], self._totals[-1], self._totals[outcome] / 2
        )
        unit = catalogue.student.inflation * self._spreads[outcome] / catalogue.scores.rows**0.5
        return PieceDraws(pieces, catalogue.pairs, catalogue.kernels, float(unit))


def normals(rng: np.random.Generator, rows: int, draws: int) -> Draws:
    """Return standard normals by Box and Muller's method, which vectorises: a third of the time."""
    count = rows * draws
    normal = np.empty(count + count % 2, np.float32)
    for start in range(0, count, _NORMALS_AT_ONCE):
        first, second = normal[start : start + _NORMALS_AT_ONCE].reshape(2, -1)
        bits = (rng.bit_generator.random_raw(len(first)).view(np.uint32) >> 8).view(np.int32)
        u, v = bits.astype(np.float32).reshape(2, -1)  # 24 bits each, as `rng.random` would take
        radius, angle = np.sqrt(-2 * np.log(1 - u * 2.0**-24)), v * (2 * np.pi * 2.0**-24)
        np.multiply(radius, np.cos(angle), out=first)
        np.multiply(radius, np.sin(angle), out=second)
    return normal[:count].reshape(rows, draws)


def _sources(
    catalogue: ListedCatalogue, values: FloatArray, own: int
) -> tuple[FloatArray, IntArray, IntArray]:
    """Return the rows that take multipliers, their contexts, and which multiplier each takes.

    Only the first `own` columns depend on the cell, so factors without them are pooled.
    """
    if catalogue.scores.clusters is not None:
        return values, catalogue.contexts, catalogue.scores.clusters
    factor = catalogue.kernels.factor_cells
    starts = np.concatenate([[0], np.bincount(catalogue.cells).cumsum()])
    factors, cells = factor(values[catalogue.by_cell], starts, _RANK_TOLERANCE)
    local = factors[:, :own].any(axis=1)
    if not local.all():
        pooled, anywhere = factor(factors[~local], np.array([0, (~local).sum()]), _RANK_TOLERANCE)
        factors, cells = np.vstack([factors[local], pooled]), np.append(cells[local], anywhere)
    return factors, catalogue.cell_contexts[cells], np.arange(len(cells))
