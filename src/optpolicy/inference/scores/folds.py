"""Random folds that depend on the data and the seed, but not on how rows or groups are numbered."""

from collections.abc import Sequence

import numpy as np

from optpolicy.common.arrays import BoolArray, FloatArray, IntArray
from optpolicy.common.errors import InputError

FOLDS = 5  # models see 80% of the rows; more folds cost time and gain little
_ATTEMPTS = 100  # an arm in two clusters is split by four draws in five


def canonical_order(
    columns: list[FloatArray],
    arms: IntArray,
    clusters: IntArray | None,
    later: Sequence[FloatArray] = (),
) -> tuple[IntArray, IntArray, IntArray]:
    """Return an order of the rows, and in that order new codes for their arms and their units.

    All three follow from the contents of `columns`. The `later` columns only tell apart what those
    leave alike, so adding one does not change the others' folds. A unit is a cluster, or a row.
    """
    ranks = _ranks(columns)
    tied = ranks.max() < len(ranks) - 1
    finer = _ranks([ranks, *later]) if tied else ranks
    arms = _recode(arms, ranks, finer)
    if clusters is None:
        order = np.lexsort((finer, arms, ranks)) if tied else np.argsort(ranks)
        return order, arms[order], np.arange(len(order))
    units = _recode(clusters, *(each * (arms.max() + 1) + arms for each in (ranks, finer)))
    order = np.lexsort((finer, units, arms, ranks))
    return order, arms[order], units[order]


def draw_folds(arms: IntArray, units: IntArray, count: int, rng: np.random.Generator) -> IntArray:
    """Return each row's fold. Units stay whole, and each arm is spread evenly over the folds.

    A unit that holds several arms counts towards the one with the fewest rows.
    """
    rarity = np.argsort(np.argsort(np.bincount(arms), kind="stable"))
    strata = np.full(units.max() + 1, len(rarity), dtype=np.int16)
    np.minimum.at(strata, units, rarity[arms].astype(np.int16))
    shuffled = rng.permutation(len(strata))
    dealt = shuffled[np.argsort(strata[shuffled], kind="stable")]
    folds = np.empty(len(strata), dtype=np.intp)
    folds[dealt] = np.arange(len(strata)) % count
    return folds[units]


def spread_folds(
    arms: IntArray, units: IntArray, present: list[BoolArray], rng: np.random.Generator
) -> IntArray:
    """Draw folds until the rows in which each outcome is `present` span two in every arm."""
    for _ in range(_ATTEMPTS):
        folds = draw_folds(arms, units, min(FOLDS, units.max() + 1), rng)
        if all(spans_two_folds(arms, folds, rows) for rows in present):
            return folds
    raise InputError(
        "Some arm occurs, or has some outcome recorded, in too few clusters to be split into "
        "folds. Merge arms, or leave that outcome out."
    )


def spans_two_folds(arms: IntArray, folds: IntArray, rows: BoolArray) -> bool:
    """Return whether every arm has some of these rows in two folds, as few clusters may not."""
    cells = np.zeros((arms.max() + 1, folds.max() + 1), bool)
    cells[arms[rows], folds[rows]] = True
    return bool(cells.sum(axis=1).min() > 1)


def fold_units(covariates: FloatArray, arms: IntArray, clusters: IntArray) -> IntArray:
    """Return the units that folds keep whole: the clusters, but for those that must be learned.

    A model can adjust for a label that occurs in one cluster alone, such as the site itself, only
    if it sees that cluster. If the cluster holds several arms, each of its rows becomes a unit.
    """
    named = np.zeros(clusters.max() + 1, bool)
    for column in covariates.T:
        own = clusters[column == 1]
        if len(own) > 1 and np.ptp(own) == 0 and len(own) + (column == 0).sum() == len(column):
            named[own[0]] = True
    width = arms.max() + 1
    named &= np.bincount(np.unique(clusters * width + arms) // width) > 1
    units = np.where(named[clusters], len(named) + np.arange(len(clusters)), clusters)
    return np.unique(units, return_inverse=True)[1]


def members_of(folds: IntArray) -> list[IntArray]:
    """Return the rows of each fold."""
    return [np.flatnonzero(folds == fold) for fold in range(folds.max() + 1)]


def _ranks(columns: list[FloatArray]) -> FloatArray:
    """Number the distinct rows in the order of their contents."""
    order, ranks = np.argsort(columns[0]), np.empty(len(columns[0]))
    differs = np.diff(columns[0][order]) > 0
    if not differs.all():
        order, differs = np.lexsort(columns[::-1]), np.zeros_like(differs)
        for column in columns:
            ordered = np.nan_to_num(column[order], nan=np.inf)
            differs |= ordered[1:] != ordered[:-1]
    ranks[order] = np.append(0, differs.cumsum())
    return ranks


def _recode(groups: IntArray, ranks: FloatArray, finer: FloatArray) -> IntArray:
    """Number the groups by the ranks of their rows, and failing that by the finer ranks."""
    keys = [np.bincount(groups, ranks)]
    if len(np.unique(keys[0])) < len(keys[0]):
        # Whole numbers, so the sums are exact in any order. They tell apart equal totals.
        scrambled = (np.floor(np.sqrt(each + 2) * 2**30) % 2**20 for each in (ranks, finer))
        keys += [np.bincount(groups, each) for each in scrambled]
    return np.argsort(np.lexsort(keys[::-1]))[groups]
