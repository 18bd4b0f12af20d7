"""The value labels of a Stata or SPSS column, whose cells are codes."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from optpolicy.tables.labels import Key, fold, spell
from optpolicy.tables.numerals import NUMBER, TRUTH

# "No response" and "declined" are left out, as a tumour and a patient's health can do that.
_NO_ANSWER = re.compile(
    r".*\b(refus(ed|al)|do(n.?| no)t know|(declined?|not) to (answer|say)|no answer|inapplicable"
    r"|not (answered|applicable|ascertained|asked|assessed|available|evaluable|known|recorded"
    r"|reported|stated)|lost to follow.?up|withdrew consent)\b.*"
    r"|(dk|unknown|missing|skipped)( ?[/(,-].*| (data|value))?|keine angabe|weiss nicht"
    r"|verweigert|ne sait pas|no sabe|no contesta"
)


@dataclass(frozen=True)
class ValueLabels:
    """The label of some codes. The codes give an order, unless the file says that they do not."""

    labels: Mapping[Any, str]
    ordered: bool = True

    def in_use(self, codes: pd.Series, missing: Collection[object], key: Key) -> dict[Any, str]:
        """Return each code that a row has, in order, with its label or else its own spelling.

        A code is left out if it or its label is among `missing`.
        """
        absent = {"", *map(key, missing)}
        named = {
            code: self.labels.get(code) or spell(code) for code in sorted(codes.dropna().unique())
        }
        return {
            code: label for code, label in named.items() if not {key(code), key(label)} & absent
        }

    def label_of(self, typed: str) -> str:
        """Return the label that a user means, who may have typed it or its code."""
        if fold(typed) in map(fold, self.labels.values()):
            return typed
        return {fold(code): label for code, label in self.labels.items()}.get(fold(typed), typed)

    def non_answers(self, used: Mapping[Any, str]) -> list[Any]:
        """Return the codes that stand for no value. Of 0 and 1 alone, "Refused" is an outcome."""
        if used.keys() <= {0, 1}:
            return []
        return [code for code, label in used.items() if _NO_ANSWER.fullmatch(fold(label))]

    def say_numbers(self, missing: Collection[object], *, yes_no: bool) -> bool:
        """Whether the labels are the numbers meant: numerals or, with `yes_no`, Yes and No.

        All labels count, in use or not, so that a few rows are read as many would be.
        """
        codes = pd.Series([code for code in self.labels if not isinstance(code, str)])
        keys = list(map(fold, self.in_use(codes, missing, fold).values()))
        truths = TRUTH if yes_no else {}
        both = {truths[key] for key in keys if key in truths} == {0, 1}
        return both or all(key in truths or re.fullmatch(NUMBER, key) for key in keys)
