"""One covariate: its bins, and the splits of them that a rule may ask about.

A split is a set of bins, and reads as a question such as "age > 60". Bin 0 is in no split. It
takes every value that the covariate did not foresee, so the answer for such a value is "no".
"""

from bisect import bisect_left
from dataclasses import dataclass
from decimal import ROUND_CEILING, Decimal
from functools import cached_property
from itertools import combinations, pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from optpolicy.common.arrays import BoolArray, FloatArray, IntArray
from optpolicy.common.errors import InputError
from optpolicy.policies.rare import RARE
from optpolicy.tables.labels import exact, fold, spell
from optpolicy.tables.precision import widen
from optpolicy.tables.reader import Reader

_WIDE = 256  # from this many columns on, a loop over rows beats np.cumsum


@dataclass(frozen=True)
class Numeric:
    """Splits "x > cut". With `missing`, also "x > cut or missing" and "x is missing"."""

    name: str
    cuts: tuple[float, ...]
    missing: bool

    @classmethod
    def fit(cls, column: pd.Series, cuts: int | FloatArray) -> "Numeric":
        """Use the given cut points, or so many quantiles of the column."""
        values = _numbers(column)
        seen = values[~np.isnan(values)]
        points = _quantile_cuts(seen, cuts) if isinstance(cuts, int) else np.unique(cuts).tolist()
        return cls(str(column.name), tuple(points), 0 < len(seen) < len(values))

    @property
    def bins(self) -> int:
        """The number of bins. Missing values, if foreseen, have the last."""
        return len(self.cuts) + 1 + self.missing

    @property
    def splits(self) -> int:
        """The number of splits."""
        return 2 * len(self.cuts) + 1 if self.missing else len(self.cuts)

    def read(self, reader: Reader) -> pd.Series:
        """Return the covariate's values in a later table."""
        return reader.measurements(self.name)

    def encode(self, column: pd.Series) -> IntArray:
        """Return each value's bin."""
        values = _numbers(column)
        codes = np.searchsorted(self.cuts, values)
        codes[np.isnan(values)] = self.bins - 1 if self.missing else 0
        return codes

    def bin(self, value: float) -> int:
        """Return the bin of one double, as `encode` would."""
        if np.isnan(value):
            return self.bins - 1 if self.missing else 0
        return bisect_left(self.cuts, value)

    def cut(self, split: int) -> float | None:
        """Return the split's cut point, unless it asks only whether the value is missing."""
        return self.cuts[split % len(self.cuts)] if split < 2 * len(self.cuts) else None

    def members(self, split: int) -> BoolArray:
        """Return which bins answer "yes"."""
        count = len(self.cuts)
        inside = np.arange(self.bins) > (split if split < count else split - count)
        if self.missing:
            inside[-1] = split >= count
        return inside

    def sums(self, histogram: NDArray[Any]) -> NDArray[Any]:
        """Turn totals by bin, along the first axis, into totals by split."""
        above = _suffix_sums(histogram[1 : len(self.cuts) + 1])
        if not self.missing:
            return above
        return np.concatenate([above, above + histogram[-1], histogram[-1:]])

    def describe(self) -> str:
        """Return what is searched, in words."""
        if not self.cuts:
            return "missing or not" if self.missing else "no split"
        span = f"cut at {spell(self.cuts[0])}"
        if len(self.cuts) > 1:
            span = f"{len(self.cuts)} cuts from {spell(self.cuts[0])} to {spell(self.cuts[-1])}"
        return span + ", with missing values on either side" * self.missing


@dataclass(frozen=True)
class Categorical:
    """Splits "x is one of these". `levels[i]` has bin i + 1, and `None` is a missing value.

    All other labels share bin 0. Each of `subsets` lists the bins of one split. If `ordered`, the
    levels rise, the lowest label has bin 0, and splits are those of a number. Labels are compared
    without regard to letter case, unless `as_typed`.
    """

    name: str
    levels: tuple[str | None, ...]
    subsets: tuple[tuple[int, ...], ...]
    ordered: bool = False
    as_typed: bool = False

    @classmethod
    def fit(cls, column: pd.Series, splits: int, as_typed: bool = False) -> "Categorical":
        """Use every division of the labels if there are about `splits` at most.

        Otherwise set each of the commonest labels against the rest. Labels that have an order are
        cut along it instead, but for two, which part in one way only.
        """
        if getattr(column.dtype, "ordered", False) and len(column.cat.categories) > 2:
            return cls._along_order(column, splits, as_typed)
        codes, labels = _labels(column)
        counts: dict[str, int] = {}
        spelling: dict[str, str | None] = {}
        for label, count in zip(labels, np.bincount(codes, minlength=len(labels)), strict=True):
            key = _key(label, as_typed)
            if count:
                counts[key] = counts.get(key, 0) + count
                spelling[key] = min(spelling.get(key) or label, label) if label else None
        keys = sorted(counts, key=lambda key: (key != RARE, not key, key))  # the first has bin 0
        if 2 ** (len(keys) - 1) <= 2 * splits:
            keys, sizes = keys[1:], range(1, len(keys))
        else:
            commonest = set(sorted(keys, key=lambda key: -counts[key])[: 2 * splits]) - {RARE}
            keys, sizes = [key for key in keys if key in commonest], range(1, 2)
        bins = range(1, len(keys) + 1)
        subsets = tuple(subset for size in sizes for subset in combinations(bins, size))
        return cls(str(column.name), tuple(spelling[key] for key in keys), subsets, False, as_typed)

    @classmethod
    def _along_order(cls, column: pd.Series, splits: int, as_typed: bool) -> "Categorical":
        ranks = Numeric.fit(column.cat.codes.where(column.notna()), splits)
        levels: list[str | None] = list(map(spell, widen(column.cat.categories[1:])))
        subsets = [tuple(range(int(cut) + 1, len(levels) + 1)) for cut in ranks.cuts]
        if ranks.missing:
            levels.append(None)
            subsets += [(*subset, len(levels)) for subset in [*subsets, ()]]
        return cls(str(column.name), tuple(levels), tuple(subsets), True, as_typed)

    @property
    def bins(self) -> int:
        """The number of bins."""
        return len(self.levels) + 1

    @property
    def splits(self) -> int:
        """The number of splits."""
        return len(self.subsets)

    @cached_property
    def _bin_of(self) -> dict[str, int]:
        return {_key(level, self.as_typed): code for code, level in enumerate(self.levels, 1)}

    def read(self, reader: Reader) -> pd.Series:
        """Return the covariate's labels in a later table."""
        return reader.matched(self.name, list(filter(None, self.levels)))

    def encode(self, column: pd.Series) -> IntArray:
        """Return each label's bin."""
        codes, labels = _labels(column)
        return np.array([self.bin(label) for label in labels])[codes]

    def bin(self, label: str | None) -> int:
        """Return the bin of one label."""
        return self._bin_of.get(_key(label, self.as_typed), 0)

    def cut(self, split: int) -> None:
        """Labels have no cut point."""

    def members(self, split: int) -> BoolArray:
        """Return which bins answer "yes"."""
        return np.isin(np.arange(self.bins), self.subsets[split])

    def sums(self, histogram: NDArray[Any]) -> NDArray[Any]:
        """Turn totals by bin, along the first axis, into totals by split."""
        sums = np.empty((self.splits, *histogram.shape[1:]), histogram.dtype)
        for split, subset in enumerate(self.subsets):
            sums[split] = histogram[list(subset)].sum(axis=0)
        return sums

    def describe(self) -> str:
        """Return what is searched, in words."""
        if not self.subsets:
            return "no split"
        if self.ordered:
            missing = None in self.levels
            words = f"cut along the order of its {self.bins - missing} labels"
            return words + ", with missing values on either side" * missing
        if self.narrowed:
            return f"each of {len(self.levels)} labels against the rest"
        return f"every division of its {self.bins} labels"

    @property
    def narrowed(self) -> bool:
        """Whether the labels have no order, and were too many to be grouped in every way."""
        return not self.ordered and len(self.levels) > 1 and max(map(len, self.subsets)) == 1


Covariate = Numeric | Categorical


def _numbers(column: pd.Series) -> FloatArray:
    try:
        values = pd.to_numeric(widen(column)).to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"The covariate {column.name!r} must hold numbers: {error}.") from None
    if np.isinf(values).any():
        raise InputError(f"The covariate {column.name!r} holds an infinite value.")
    return values


def _labels(column: pd.Series) -> tuple[IntArray, list[str | None]]:
    """Return each row's index into a list of labels, which ends with the missing value."""
    codes, values = pd.factorize(widen(column))
    return codes % (len(values) + 1), [*(spell(value) or None for value in values), None]


def _key(label: str | None, as_typed: bool) -> str:
    return (exact if as_typed else fold)(label or "")


def _quantile_cuts(values: FloatArray, count: int) -> list[float]:
    """Return `count` quantiles, or every split if there are under twice as many."""
    distinct, repeats = np.unique(values, return_counts=True)
    below = np.arange(len(distinct) - 1)
    if len(distinct) > 2 * count:
        ranks = np.arange(1, count + 1) * len(values) / (count + 1)
        below = np.unique(np.minimum(np.searchsorted(repeats.cumsum(), ranks), below[-1]))
    return [shortest(float(distinct[i]), float(distinct[i + 1])) for i in below]


def shortest(low: float, high: float) -> float:
    """Return a number in [low, high) with few decimals, so that a rule prints short and exact."""
    exact = Decimal(repr(low))
    for decimals in range(-int(exact.as_tuple().exponent)):
        rounded = float(exact.quantize(Decimal(1).scaleb(-decimals), ROUND_CEILING))
        if rounded < high:
            return rounded + 0.0  # no negative zero
    return low


def _suffix_sums(histogram: NDArray[Any]) -> NDArray[Any]:
    if histogram[:1].size < _WIDE:
        return histogram[::-1].cumsum(axis=0)[::-1]
    sums = histogram.copy()
    for later, row in pairwise(sums[::-1]):
        np.add(row, later, row)
    return sums
