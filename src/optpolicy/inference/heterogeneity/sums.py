"""The sums on which subgroups' effects rest, for each group and for the rest of the trial."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.inference.scores.base import Scores

_GROUPS_AT_ONCE, _ROWS_AT_ONCE = 32, 2**12  # their indicators then stay in the cache


class Partition(NamedTuple):
    """Each row's group, from 0, and the number of groups."""

    codes: IntArray
    size: int


class GroupSums(NamedTuple):
    """Arrays [2, groups, arms]: first of each group, and then of all other rows.

    With d an arm's score less the reference's, `mass` is Σw and `total` is Σwd. `squares` and
    `cubes` add up the independent units' Σw(d − mean). `expected` is Σw² times the variance that
    a row is expected to have. `leverage` and `leverage_squares` add up the units' Σwℓ in each arm.
    `mass_squares` does the same for Σw, and `shared` for the product of the two sides' deviations.
    """

    mass: FloatArray
    total: FloatArray
    expected: FloatArray
    leverage: FloatArray
    mass_squares: FloatArray
    leverage_squares: FloatArray
    cubes: FloatArray
    squares: FloatArray
    shared: FloatArray


@dataclass(frozen=True, eq=False)
class Gains:
    """The primary `scores` less those of arm `against`, and less their means, `overall`.

    `variances` [rows, arms] are those that they are expected to have.
    """

    scores: Scores
    against: int
    overall: FloatArray
    variances: FloatArray

    def sums(self, partitions: Sequence[Partition]) -> GroupSums:
        """Return the sums of every group of every partition, in order."""
        if self.scores.clusters is None:
            return self._of_rows(partitions)
        terms, clusters = self._terms(slice(None)), self.scores.clusters
        each = [_of_clusters(terms, clusters, partition) for partition in partitions]
        return GroupSums(*np.concatenate(each, axis=2))

    def _terms(self, rows: slice) -> list[FloatArray]:
        """Return some rows' parts in the first four sums, as [arms, rows]. One row serves Σw."""
        scores, own = self.scores, self.scores.residuals[0]
        values = scores.values[rows, :, 0].T
        weights = np.ones(values.shape[1]) if scores.weights is None else scores.weights[rows]
        gains = values - values[self.against] - self.overall[:, None]
        leverage = (own.arms[rows] == np.arange(scores.arms)[:, None]) * own.leverage[rows]
        expected = weights**2 * self.variances[rows].T
        return [weights[None], weights * gains, expected, weights * leverage]

    def _of_rows(self, partitions: Sequence[Partition]) -> GroupSums:
        """One product of matrices serves all groups. The cubes are about the overall mean."""
        sizes = [each.size for each in partitions]
        owners = np.repeat(np.arange(len(sizes)), sizes)
        levels = np.concatenate([np.arange(size, dtype=np.int8) for size in sizes])[:, None]
        step, inside, whole = _GROUPS_AT_ONCE, np.zeros(1), np.zeros(1)
        for start in range(0, self.scores.rows, _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            w, wd, expected, wl = self._terms(rows)
            parts = [w, wd, expected, wl, w * w, wl * wl, wd * wd * wd, wd * wd, w * wd]
            powers = np.vstack(parts).T
            member = np.array([each.codes[rows] for each in partitions])[owners] == levels
            blocks = (member[at : at + step].astype(float) for at in range(0, len(member), step))
            inside = inside + np.vstack([block @ powers for block in blocks])
            whole = whole + powers.sum(axis=0)
        ends = np.cumsum([len(part) for part in parts])[:-1]
        *plain, squares, mixed = np.broadcast_arrays(
            *np.split(np.array([inside, whole - inside]), ends, axis=2)
        )
        means = ratio(plain[1], plain[0])
        squares = (squares - 2 * means * mixed + means**2 * plain[4]).clip(0)
        return GroupSums._make([*plain, squares, np.zeros_like(squares)])


def _of_clusters(terms: list[FloatArray], clusters: IntArray, partition: Partition) -> GroupSums:
    count = int(clusters.max()) + 1
    cells = partition.codes.astype(np.intp) * count + clusters

    def sides(values: FloatArray) -> FloatArray:
        inside = np.bincount(cells, values, partition.size * count).reshape(-1, count)
        return np.array([inside, inside.sum(axis=0) - inside])

    mass, by_arm = sides(terms[0][0]), []
    for total, expected, leverage in zip(*(map(sides, each) for each in terms[1:]), strict=True):
        plain = [each.sum(axis=2) for each in (mass, total, expected, leverage)]
        off = total - ratio(plain[1], plain[0])[..., None] * mass
        pairs = (mass, mass), (leverage, leverage), (off * off, off), (off, off), (off, off[::-1])
        by_arm.append(plain + [np.einsum("ijk,ijk->ij", *pair) for pair in pairs])
    return GroupSums(*np.stack(by_arm, axis=-1))


def ratio(above: FloatArray, below: FloatArray) -> FloatArray:
    """Return the quotient, or 0 where there is nothing to divide by."""
    return np.divide(above, below, out=np.zeros(np.broadcast(above, below).shape), where=below > 0)
