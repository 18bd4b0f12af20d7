"""The loops of `compiled` in NumPy, so that a small problem need not wait for a compiler.

They hold every policy's draws at once. `compiled` says what each does.
"""

from itertools import product

import numpy as np
from scipy.sparse import csr_array

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.inference.evidence.catalogue import Draws


def factor_cells(
    values: FloatArray, starts: IntArray, tolerance: float
) -> tuple[FloatArray, IntArray]:
    moments = np.add.reduceat(values[:, :, None] * values[:, None], starts[:-1])
    negligible, room = tolerance * np.trace(moments, axis1=1, axis2=2), np.diff(starts)
    factors, used = np.zeros_like(moments), np.zeros(moments.shape[:2], bool)
    for pivot in range(values.shape[1]):
        live = used[:, pivot] = (moments[:, pivot, pivot] > negligible) & (used.sum(axis=1) < room)
        row = moments[live, pivot, pivot:] / np.sqrt(moments[live, pivot, pivot, None])
        factors[live, pivot, pivot:] = row
        moments[live, pivot:, pivot:] -= row[:, :, None] * row[:, None]
    return factors[used], np.nonzero(used)[0]


def scatter(
    histogram: Draws,
    bins: IntArray,
    loadings: Draws,
    units: IntArray,
    multipliers: Draws,
    start: int,
) -> None:
    where, (count, draws) = (bins.ravel(), np.repeat(units, bins.shape[1])), multipliers.shape
    for outcome, arm in np.ndindex(loadings.shape[1:]):
        entries = np.repeat(loadings[:, outcome, arm], bins.shape[1])
        sums = csr_array((entries, where), shape=(histogram.shape[1], count))
        histogram[outcome, :, arm, start : start + draws] += sums @ multipliers


def centre(pieces: Draws, means: Draws, totals: Draws, shift: Draws) -> None:
    pieces += shift - np.outer(means, totals)


def largest(pieces: Draws, pairs: IntArray, weights: Draws, origin: Draws) -> Draws:
    return (weights[:, None] * (pieces[pairs].sum(axis=1) - origin)).max(axis=0)


def squares(pieces: Draws, pairs: IntArray, origin: Draws) -> FloatArray:
    return np.square(pieces[pairs].sum(axis=1) - origin).sum(axis=1, dtype=float)


def moments(pieces: FloatArray, pairs: IntArray) -> FloatArray:
    values = pieces[pairs].sum(axis=1)
    return np.column_stack([(values * values).sum(axis=1), (values * values * values).sum(axis=1)])


def shortfalls(pieces: Draws, pairs: IntArray, gaps: Draws, top: Draws) -> IntArray:
    return (top - pieces[pairs].sum(axis=1) >= gaps[:, None]).sum(axis=1)


def rival_maxima(rivals: Draws, tested: Draws, weights: Draws) -> Draws:
    both = zip(tested, weights, strict=True)
    return np.array([(w[:, None] * (rivals - own)).max(axis=0, initial=0) for own, w in both])


def raise_edge(
    first: Draws,
    second: Draws,
    pairs: IntArray,
    weights: Draws,
    supremum: Draws,
    t: Draws,
    u: Draws,
    allowed: int,
) -> None:
    worst = np.maximum(supremum, -weights[:, :1] * first[pairs].sum(axis=1))
    errors = weights[:, 1:] * second[pairs].sum(axis=1)
    for signed, i in product((errors, -errors), range(len(t))):
        lost = worst > t[i]
        failing = np.count_nonzero(lost | (signed > u[i]), axis=1) > allowed
        ranked = np.where(lost[failing], np.inf, signed[failing])
        u[i] = np.partition(ranked, -1 - allowed)[:, -1 - allowed].max(initial=u[i])
