"""Questions about the values of one column, such as "age > 60". They need no grid."""

import operator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from optpolicy.common.arrays import BoolArray
from optpolicy.tables.labels import exact, fold, spell

SIGN_OF = {"above": ">", "at_least": ">=", "below": "<", "at_most": "<="}
_KEY_OF = {sign: key for key, sign in SIGN_OF.items()}
_TESTS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
_OPPOSITES = {">": "<=", ">=": "<", "<": ">=", "<=": ">"}


@dataclass(frozen=True)
class Compare:
    """A number against a cut. A missing value answers `missing`, or no if none was foreseen."""

    column: str
    sign: str
    cut: float
    missing: bool | None = None

    def holds(self, values: pd.DataFrame) -> BoolArray:
        """Return which rows answer yes."""
        numbers = values[self.column].to_numpy(dtype=float)
        return np.where(np.isnan(numbers), bool(self.missing), _TESTS[self.sign](numbers, self.cut))

    def describe(self, negated: bool = False) -> str:
        """Return the question, or its opposite, in words."""
        text = f"{self.column} {_OPPOSITES[self.sign] if negated else self.sign} {spell(self.cut)}"
        if self.missing is None:
            return text
        return f"{text} ({'or' if self.missing != negated else 'not'} missing)"

    def to_dict(self) -> dict[str, Any]:
        """Return the question as a rule's file holds it."""
        cut = int(self.cut) if self.cut.is_integer() else self.cut
        if_missing = {} if self.missing is None else {"if_missing": self.missing}
        return {"column": self.column, _KEY_OF[self.sign]: cut, **if_missing}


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

    def to_dict(self) -> dict[str, Any]:
        """Return the question as a rule's file holds it."""
        return {"column": self.column, "is": "missing"}


@dataclass(frozen=True)
class Among:
    """Whether a label is one of `labels`, or with `outside` none of them. `None` is missing."""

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

    def to_dict(self) -> dict[str, Any]:
        """Return the question as a rule's file holds it."""
        return {"column": self.column, "not_in" if self.outside else "in": list(self.labels)}


Question = Compare | IsMissing | Among
