"""Each covariate's subgroups, which owe nothing to the outcomes, and who was in each arm."""

from dataclasses import dataclass
from itertools import pairwise
from math import floor, log10

import numpy as np
import pandas as pd

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.inference.heterogeneity.sums import Partition
from optpolicy.policies.rare import LEAST_PEOPLE, MOST_LEVELS
from optpolicy.study.search import filling_of
from optpolicy.study.spec import Study
from optpolicy.study.summary import Baseline
from optpolicy.study.trial import Trial
from optpolicy.tables.labels import spell

_FEW_VALUES = 4  # a number with no more is a code, and each value is a group
_MOST_SORTED = 10_000_000  # values in all: a larger table's thirds are those of evenly spaced rows


@dataclass(frozen=True, eq=False)
class Grouping:
    """A covariate's groups: each row's code, and each group's label, such as "over 60".

    `numbers` are the values of a measurement, and None for labels or codes.
    """

    covariate: str
    codes: IntArray
    labels: list[str]
    numbers: FloatArray | None = None

    @property
    def partition(self) -> Partition:
        """The groups without their words."""
        return Partition(self.codes, len(self.labels))


def groupings(trial: Trial, study: Study) -> list[Grouping]:
    """Return the thirds of each number and the labels of each category. None names a rare label."""
    rare, step = filling_of(trial, study).rare, 1 + trial.covariates.size // _MOST_SORTED
    return [
        _of_labels(str(name), column, rare.get(str(name), []))
        if isinstance(column.dtype, pd.CategoricalDtype)
        else _of_numbers(str(name), np.ascontiguousarray(column.to_numpy(dtype=float)), step)
        for name, column in trial.covariates.items()
    ]


def baseline(groups: list[Grouping], trial: Trial) -> dict[str, Baseline]:
    """Describe the rows of each arm, without weights."""
    member = (trial.arms == np.arange(len(trial.labels))[:, None]).astype(float)
    return {
        own.covariate: _counted(own, trial)
        if own.numbers is None
        else _measured(own.numbers, member)
        for own in groups
    }


def _of_labels(name: str, column: pd.Series, rare: list[str]) -> Grouping:
    sizes = column.value_counts(sort=False).drop(rare)
    named = sizes.index[sizes.index.isin(sizes[sizes > 0].nlargest(MOST_LEVELS).index)]
    places = named.get_indexer(column.cat.categories)
    places = np.append(np.where(places < 0, len(named), places), len(named) + 1).astype(np.int8)
    return _filled(name, places[column.cat.codes], [*map(spell, named), "another label", "missing"])


def _of_numbers(name: str, values: FloatArray, step: int) -> Grouping:
    missing, some = np.isnan(values), values[::step]
    some = np.sort(values[~missing] if missing[::step].all() else some[~missing[::step]])
    distinct, repeats = np.unique(some, return_counts=True)
    coded = len(distinct) <= _FEW_VALUES and repeats.min() >= LEAST_PEOPLE
    coded = coded and bool((np.isin(values, distinct) | missing).all())
    cuts = distinct[:-1].tolist() if coded else _thirds(some, distinct)
    codes = np.zeros(len(values), np.int8)
    for cut in cuts:
        codes += values > cut
    codes[missing] = len(cuts) + 1
    labels = list(map(spell, distinct.tolist())) if coded else _ranges(cuts)
    return _filled(name, codes, [*labels, "missing"], None if coded else values)


def _thirds(ordered: FloatArray, distinct: FloatArray) -> list[float]:
    """Return two cuts, rounded to two digits of the distance between them. Ties may leave one."""
    if len(distinct) < 2:
        return []
    low, high = (
        ordered[[(len(ordered) - 1) // 3, (2 * len(ordered) - 1) // 3]]
        .clip(max=distinct[-2])
        .tolist()
    )
    if low == high:
        return [low]
    digits = max(1 - floor(log10(high - low)), 0)
    return [round(cut, digits) + 0.0 for cut in (low, high)]


def _ranges(cuts: list[float]) -> list[str]:
    if not cuts:
        return ["not missing"]
    ends = list(map(spell, cuts))
    between = [f"over {low}, up to {high}" for low, high in pairwise(ends)]
    return [f"up to {ends[0]}", *between, f"over {ends[-1]}"]


def _filled(
    name: str, codes: IntArray, labels: list[str], numbers: FloatArray | None = None
) -> Grouping:
    """Return the groups that someone is in."""
    used = [code for code in range(len(labels)) if (codes == code).any()]
    if used != list(range(len(used))):
        codes = np.searchsorted(used, codes).astype(np.int8)
    return Grouping(name, codes, [labels[code] for code in used], numbers)


def _counted(own: Grouping, trial: Trial) -> Baseline:
    arms = len(trial.labels)
    cells = np.bincount(own.codes.astype(int) * arms + trial.arms, None, len(own.labels) * arms)
    return Baseline(counts=list(zip(own.labels, cells.reshape(-1, arms).tolist(), strict=True)))


def _measured(values: FloatArray, member: FloatArray) -> Baseline:
    """An arm in which few have a value gets no mean, which would be close to their own values."""
    missing = np.isnan(values)
    centre, lacking = values[missing.argmin()], member[:, missing].sum(axis=1)
    offsets, seen = values - centre, member.sum(axis=1) - lacking
    offsets[missing] = 0
    totals, squares = member @ offsets, member @ np.square(offsets, out=offsets)
    return Baseline(
        moments=[
            (centre + total / n, (max(square - total**2 / n, 0) / (n - 1)) ** 0.5)
            if n >= LEAST_PEOPLE
            else None
            for n, total, square in zip(seen, totals, squares, strict=True)
        ],
        counts=[("missing", lacking.astype(int).tolist())] * bool(lacking.any()),
    )
