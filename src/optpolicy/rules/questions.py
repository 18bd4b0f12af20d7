"""Questions about the values of one column, such as "age > 60". They need no grid."""

import operator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from optpolicy.common.arrays import BoolArray
from optpolicy.tables.labels import exact, fold, spell

_SIGNS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
_OPPOSITES = {">": "<=", ">=": "<", "<": ">=", "<=": ">"}


@dataclass(frozen=True)
class Compare:
    """A number against a cut. `missing` is the answer for a gap; if none was foreseen it is no."""

    column: str
    sign: str
    cut: float
    missing: bool | None = None

    def holds(self, values: pd.DataFrame) -> BoolArray:
        """Return which rows answer yes."""
        numbers = values[self.column].to_numpy(dtype=float)
        return np.where(np.isnan(numbers), bool(self.missing), _SIGNS[self.sign](numbers, self.cut))

    def describe(self, negated: bool = False) -> str:
        """Return the question, or its opposite, in words."""
        text = f"{self.column} {_OPPOSITES[self.sign] if negated else self.sign} {spell(self.cut)}"
        if self.missing is None:
            return text
        return f"{text} ({'or' if self.missing != negated else 'not'} missing)"


@dataclass(frozen=True)
class IsMissing:
    """Whether a number is missing."""

    column: str

    def holds(self, values: pd.DataFrame) -> BoolArray:
        """Return which rows answer yes."""
        return values[self.column].isna().to_numpy()

    def describe(self, negated: bool = False) -> str:
        """Return the question, or its opposite, in words."""
        return f"{self.column} is {'not ' * negated}missing"


@dataclass(frozen=True)
class Among:
    """Whether a label is one of `labels`, or with `outside` none of them. `None` is a gap."""

    column: str
    labels: tuple[str | None, ...]
    outside: bool = False
    as_typed: bool = False

    def holds(self, values: pd.DataFrame) -> BoolArray:
        """Return which rows answer yes."""
        codes, found = pd.factorize(values[self.column])
        key = exact if self.as_typed else fold
        keys = {key(label or "") for label in self.labels}
        return np.array([key(label) in keys for label in [*found, ""]])[codes] != self.outside

    def describe(self, negated: bool = False) -> str:
        """Return the question, or its opposite, in words."""
        words, outside = [label or "missing" for label in self.labels], self.outside != negated
        if outside and len(words) > 1:
            return f"{self.column} is neither {' nor '.join(words)}"
        return f"{self.column} is {'not ' * outside}{' or '.join(words)}"


Question = Compare | IsMissing | Among
