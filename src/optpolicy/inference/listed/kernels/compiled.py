"""The compiled loops. None of them ever holds an array of all policies by all draws.

They call little of NumPy, as one function such as `sort` adds seconds to the compilation.
"""

from collections.abc import Callable
from math import sqrt
from typing import Any, TypeVar

import numpy as np
from numba import njit

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.inference.evidence.catalogue import Draws

Loop = TypeVar("Loop", bound=Callable[..., Any])

_BLOCK = 64  # rivals whose draws stay in the cache while all tested policies meet them


def _compiled(loop: Loop) -> Loop:
    options: dict[str, Any] = {"nogil": True, "fastmath": {"reassoc", "contract", "nsz", "nnan"}}
    try:
        return njit(cache=True, **options)(loop)
    except RuntimeError:  # no folder is writable, as in many containers
        return njit(**options)(loop)


def factor_cells(
    values: FloatArray, starts: IntArray, tolerance: float
) -> tuple[FloatArray, IntArray]:
    """Replace each run of rows by at most `width` rows with the same second moments.

    Return the rows of the runs' Cholesky factors, and the run that each came from.
    """
    width = values.shape[1]
    room = np.minimum(np.diff(starts), width).sum()
    factors, cells = np.zeros((room, width)), np.empty(room, np.int64)
    count = _factor(values, starts, tolerance, np.empty((width, width)), factors, cells)
    return factors[:count], cells[:count]


@_compiled
def _factor(
    values: FloatArray,
    starts: IntArray,
    tolerance: float,
    moments: FloatArray,
    factors: FloatArray,
    cells: IntArray,
) -> int:
    width, count = values.shape[1], 0
    for cell in range(len(starts) - 1):
        trace = 0.0
        for j in range(width):
            for k in range(j, width):
                total = 0.0
                for row in range(starts[cell], starts[cell + 1]):
                    total += values[row, j] * values[row, k]
                moments[j, k] = total
            trace += moments[j, j]
        negligible, last = tolerance * trace, count + starts[cell + 1]
        for pivot in range(width):
            if moments[pivot, pivot] <= negligible or count + starts[cell] == last:
                continue
            for k in range(pivot, width):
                factors[count, k] = moments[pivot, k] / sqrt(moments[pivot, pivot])
            for j in range(pivot + 1, width):
                for k in range(j, width):
                    moments[j, k] -= factors[count, j] * factors[count, k]
            cells[count] = cell
            count += 1
    return count


@_compiled
def scatter(
    histogram: Draws,
    bins: IntArray,
    loadings: Draws,
    units: IntArray,
    multipliers: Draws,
    start: int,
) -> None:
    """Add loadings [rows, outcomes, arms] times multipliers to [outcomes, bins, arms, draws].

    The multipliers are those of the draws from `start` on.
    """
    stop = start + multipliers.shape[1]
    for group in range(bins.shape[1]):
        for row in range(len(bins)):
            source, where = multipliers[units[row]], bins[row, group]
            for outcome in range(loadings.shape[1]):
                for arm in range(loadings.shape[2]):
                    loading = loadings[row, outcome, arm]
                    target = histogram[outcome, where, arm, start:stop]
                    for draw in range(len(source)):
                        target[draw] += loading * source[draw]


@_compiled
def centre(pieces: Draws, means: Draws, totals: Draws, shift: Draws) -> None:
    """Add `shift` to each piece's draws, less the piece's mean times the sum of the multipliers."""
    for piece in range(len(pieces)):
        row, mean = pieces[piece], means[piece]
        for draw in range(len(totals)):
            row[draw] += shift[draw] - mean * totals[draw]


@_compiled
def largest(pieces: Draws, pairs: IntArray, weights: Draws, origin: Draws) -> Draws:
    """Return, for each draw, the maximum over policies of weight × (policy − origin).

    Up to four policies that share their first piece go together. Two buffers take turns, as a
    maximum in place compiles to masked stores, which are three times slower.
    """
    top, spare, base = np.full_like(origin, -np.inf), np.empty_like(origin), np.empty_like(origin)
    i, last, shared = 0, len(pairs) - 1, -1
    while i <= last:
        if pairs[i, 0] != shared:
            shared = pairs[i, 0]
            for draw in range(len(base)):
                base[draw] = pieces[shared, draw] - origin[draw]
        j = i + (i < last and pairs[i + 1, 0] == shared)
        k = j + (j < last and pairs[j + 1, 0] == shared)
        m = k + (k < last and pairs[k + 1, 0] == shared)
        a, b, c, d = (
            pieces[pairs[i, 1]],
            pieces[pairs[j, 1]],
            pieces[pairs[k, 1]],
            pieces[pairs[m, 1]],
        )
        u, v, w, x = weights[i], weights[j], weights[k], weights[m]
        for draw in range(len(base)):
            y = base[draw]
            first = max(u * (y + a[draw]), v * (y + b[draw]))
            spare[draw] = max(top[draw], max(first, max(w * (y + c[draw]), x * (y + d[draw]))))
        i, top, spare = m + 1, spare, top
    return top


@_compiled
def squares(pieces: Draws, pairs: IntArray, origin: Draws) -> FloatArray:
    """Return, for each policy, the sum over draws of (policy − origin)²."""
    sums = np.empty(len(pairs))
    for policy in range(len(pairs)):
        first, second = pieces[pairs[policy, 0]], pieces[pairs[policy, 1]]
        total = origin.dtype.type(0)
        for draw in range(len(origin)):
            difference = first[draw] + second[draw] - origin[draw]
            total += difference * difference
        sums[policy] = total
    return sums


@_compiled
def moments(pieces: FloatArray, pairs: IntArray) -> FloatArray:
    """Return [policies, 2]: the sums over columns of each policy's squares, and of its cubes."""
    sums = np.empty((len(pairs), 2))
    for policy in range(len(pairs)):
        first, second = pieces[pairs[policy, 0]], pieces[pairs[policy, 1]]
        square = cube = 0.0
        for column in range(len(first)):
            value = first[column] + second[column]
            square += value * value
            cube += value * value * value
        sums[policy, 0], sums[policy, 1] = square, cube
    return sums


@_compiled
def shortfalls(pieces: Draws, pairs: IntArray, gaps: Draws, top: Draws) -> IntArray:
    """Return, for each policy, the number of draws in which it is its gap or more below `top`."""
    counts, room, shared = np.empty(len(pairs), np.int64), np.empty_like(top), -1
    for policy in range(len(pairs)):
        if pairs[policy, 0] != shared:
            shared = pairs[policy, 0]
            for draw in range(len(top)):
                room[draw] = top[draw] - pieces[shared, draw]
        second, gap = pieces[pairs[policy, 1]], gaps[policy]
        count = zero = np.float32(0)  # a count of the draws' own width vectorises best
        for draw in range(len(top)):
            count += np.float32(1) if room[draw] - second[draw] >= gap else zero
        counts[policy] = count
    return counts


@_compiled
def rival_maxima(rivals: Draws, tested: Draws, weights: Draws) -> Draws:
    """Return [tested, draws]: the maximum over rivals of weight × (rival − tested), or 0."""
    top, spare = np.zeros_like(tested), np.empty_like(tested[0])
    last = len(rivals) - 1
    for start in range(0, len(rivals), _BLOCK):
        for policy in range(len(tested)):
            own, best, new, weight = tested[policy], top[policy], spare, weights[policy]
            # Four at a time, into two buffers in turn. An even count ends in `top`.
            for step in range(2 * -(-min(_BLOCK, len(rivals) - start) // 8)):
                i = min(start + 4 * step, last)
                j, k, m = min(i + 1, last), min(i + 2, last), min(i + 3, last)
                a, b, c, d = weight[i], weight[j], weight[k], weight[m]
                for draw in range(len(own)):
                    x = own[draw]
                    first = max(a * (rivals[i, draw] - x), b * (rivals[j, draw] - x))
                    second = max(c * (rivals[k, draw] - x), d * (rivals[m, draw] - x))
                    new[draw] = max(best[draw], max(first, second))
                best, new = new, best
    return top


@_compiled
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
    """Raise each u[i] until at most `allowed` draws fail, for each policy and either sign.

    `first` and `second` are two outcomes' pieces, which weights [policies, 2] turn into G and G̃. A
    draw fails if the supremum or −G exceeds t[i], or if ±G̃ exceeds u[i]. Only the few draws that
    might fail are looked at twice.
    """
    worst, errors = np.empty_like(supremum), np.empty_like(supremum)
    flags, doubtful = np.empty(len(supremum), np.uint32), np.empty(len(supremum), np.uint32)
    for policy in range(len(pairs)):
        least_t, least_u, count = t[0], u[0], np.uint64(0)
        for i in range(len(t)):
            least_t, least_u = min(least_t, t[i]), min(least_u, u[i])
        a, b, v = first[pairs[policy, 0]], first[pairs[policy, 1]], weights[policy, 0]
        c, d, w = second[pairs[policy, 0]], second[pairs[policy, 1]], weights[policy, 1]
        for draw in range(len(supremum)):
            worst[draw] = max(supremum[draw], -v * (a[draw] + b[draw]))
            errors[draw] = w * (c[draw] + d[draw])
            flags[draw] = (worst[draw] > least_t) | (abs(errors[draw]) > least_u)
        for draw in range(len(supremum)):  # apart, so that the loop above vectorises
            doubtful[count] = draw
            count += flags[draw]
        for place in range(count):
            worst[place], errors[place] = worst[doubtful[place]], errors[doubtful[place]]
        for _sign in range(2):
            for i in range(len(t)):
                u[i] = _least_passing(worst[:count], errors[:count], t[i], u[i], allowed)
            for place in range(count):
                errors[place] = -errors[place]


@_compiled
def _least_passing(worst: Draws, errors: Draws, t: float, u: float, allowed: int) -> float:
    """Return the least value, from `u` up, at which at most `allowed` draws fail."""
    while u < np.inf:
        failures = 0
        for draw in range(len(worst)):
            failures += (worst[draw] > t) | (errors[draw] > u)
        if failures <= allowed:
            break
        above = np.inf
        for draw in range(len(worst)):
            if worst[draw] <= t and u < errors[draw] < above:
                above = errors[draw]
        u = above
    return u
