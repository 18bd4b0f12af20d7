"""A column's cells in SQL, read as `predict` reads them.

The column's type is not known, so each cell goes through its text. An empty cell, `NA` and the
user's own codes are missing values.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from optpolicy.common.errors import InputError
from optpolicy.rules.definition import Definition
from optpolicy.rules.dialects import Dialect
from optpolicy.tables.labels import MISSING_WORDS, fold, spell
from optpolicy.tables.numerals import NUMBER, TRUTH, code_values
from optpolicy.tables.synonyms import synonyms

_DAY = r"\d{4}-\d\d-\d\d"
# A control character's escape, and a time with a zone or a fraction, which have many spellings.
_UNMATCHABLE = re.compile(rf".*\\(x[0189][0-9a-f]|u20[26].).*|{_DAY}[ T]\d\d:\d\d:\d\d.+")
# Roman numerals, ligatures, and letters and digits of another width, which `fold` makes plain.
_VARIANTS = ("Ⅰ-ⅿ", "ﬀ-ﬆ", "０-９", "Ａ-Ｚ", "ａ-ｚ", "ｦ-ﾟ")
_OTHER_CASES = {"i": "İ", "σ": "ς", "ς": "σ", "μ": "µ", "µ": "μ", "ß": "ẞ"}
_SURE_DIGITS = 15  # that every database prints of a double


@dataclass(frozen=True)
class Cells:
    """Expressions about one of the columns that a rule reads."""

    rule: Definition
    name: str
    dialect: Dialect
    table: str | None

    @property
    def number(self) -> str:
        """The cell as a double, or NULL if it is missing."""
        codes = code_values(self.rule.reading.missing_codes(self.name), narrow=False).tolist()
        if self.name in self.rule.single:
            codes += np.array(codes, np.float32).tolist()
        if not (codes := sorted(filter(np.isfinite, set(codes)))):
            return self._double
        listed = ", ".join(map(number_literal, codes))
        return f"CASE WHEN {self._double} IN ({listed}) THEN NULL ELSE {self._double} END"

    def compared(self, sign: str, cut: float) -> str:
        """Return a comparison, which is unknown for a missing value."""
        return f"{self.number} {sign} {self.cut(cut, upwards=sign in ('>', '<='))}"

    def cut(self, cut: float, upwards: bool = True) -> str:
        """Return a cut for this column. With `upwards`, a cell that equals it is not above it."""
        is_single = self.name in self.rule.single
        return number_literal(_for_single_precision(cut, upwards) if is_single else cut)

    @property
    def no_number(self) -> str:
        """Whether the cell is neither a number nor a missing value."""
        codes = self.rule.reading.missing_codes(self.name)
        words = [code for code in codes if not re.fullmatch(NUMBER, fold(code))]
        missing = self._one_of(["", *sorted(MISSING_WORDS), *words], any_case=True)
        return f"({self._double} IS NULL AND NOT {missing})"

    @property
    def no_label(self) -> str:
        """Whether the cell is missing, in a column of labels."""
        words = sorted(self.rule.reading.missing_words(self.name))
        return self.one_of(["", *words, *self.rule.reading.missing_codes(self.name)])

    @property
    def unreadable_label(self) -> list[str]:
        """Tests for a cell that may be a known label in other characters, or a code 2 for Yes."""
        if not self._any_case:
            return []
        odd = self.dialect.holds_any(self._text, "".join(_VARIANTS))
        known = [each for each in self._known if not each.isascii()]
        tests = [f"({odd} AND NOT {self.one_of(known)})" if known else odd]
        coded = self._synonyms.get("1", "1") != "1" and "2" not in self._known
        return tests + [self.one_of(["2"])] * coded

    @property
    def absent(self) -> list[str]:
        """Tests that the table lacks the column."""
        return self.dialect.absent(self._header, self.table)

    def one_of(self, labels: Sequence[str]) -> str:
        """Return whether the cell is one of these labels, which is never unknown."""
        return self._one_of(labels, self._any_case)

    def means(self, labels: Sequence[str]) -> str:
        """Return the same, with the synonyms that the rule allows for them."""
        keys = set(map(fold, labels))
        own = [key for key, label in self._synonyms.items() if label in keys]
        decimals = [key for key in own if re.fullmatch(r"-?\d+\.\d+", key)]
        return any_of([self.one_of([*labels, *own]), *self._padded(decimals)])

    def _one_of(self, labels: Sequence[str], any_case: bool) -> str:
        for label in filter(_UNMATCHABLE.fullmatch, labels):
            raise InputError(
                f"SQL cannot match the label {label!r} of {self.name!r} as predict does. Use "
                "predict, or fit the rule on plainer labels."
            )
        forms = dict.fromkeys(form for label in labels for form in _forms(label, any_case))
        text = self.dialect.spaced.format(self._text) if " " in "".join(forms) else self._text
        plain = [form for form in forms if form.isascii() or not any_case]
        listed = ", ".join(map(self.dialect.string, plain))
        tests = [f"{self._lowered(text, plain) if any_case else text} IN ({listed})"] * bool(plain)
        tests += [self.dialect.spelled(text, _cases(form)) for form in forms if form not in plain]
        stems = [f"{form}." for form in forms if re.fullmatch(rf"-?\d+|{_DAY}.[\d:]{{8}}", form)]
        return any_of(tests + self._padded(stems) + self._equal(labels))

    def _lowered(self, text: str, forms: list[str]) -> str:
        """No database folds these two letters into plain ones as `fold` does."""
        for letter in "İß":
            if fold(letter) in " ".join(forms):
                text = f"REPLACE({text}, '{letter}', '{fold(letter)}')"
        return f"LOWER({text})"

    def _padded(self, stems: list[str]) -> list[str]:
        """Return a test for one of these followed by any zeros, as in 1.00 and 0.50."""
        stems = [stem.upper() for stem in stems]
        listed = ", ".join(map(self.dialect.string, dict.fromkeys(stems)))
        return [f"{self.dialect.unpadded.format(self._text)} IN ({listed})"] * bool(stems)

    def _equal(self, labels: Sequence[str]) -> list[str]:
        """Return a test for the labels that are floats which a database may print otherwise."""
        numbers = [float(each) for each in labels if re.fullmatch(NUMBER, each)]
        numbers = [each for each in numbers if np.isfinite(each) and spell(each) in labels]
        if self.name in self.rule.single:
            numbers += np.array(numbers, np.float32).tolist()
        else:
            numbers = [
                x for x in numbers if x % 1 and (len(repr(x)) > _SURE_DIGITS or abs(x) < 1e-4)
            ]
        listed, stored = ", ".join(map(number_literal, numbers)), f"NOT {self._is_text}"
        return [f"({stored} AND COALESCE({self._double} IN ({listed}), FALSE))"] * bool(numbers)

    @property
    def _double(self) -> str:
        text = self._text
        if unit := self.rule.units.get(self.name):
            if unit == "%" and self.rule.reading.format.percent == "fraction":
                text = f"REPLACE(REPLACE({text}, ' %', '%'), '%', 'e-2')"
            else:
                text = f"LOWER({text})"
                for spelling in [f"{unit}s"] * (len(unit) > 1) + [unit]:
                    text = f"REPLACE({text}, {self.dialect.string(spelling)}, '')"
                text = f"TRIM({text})"
        if self.rule.reading.format.decimal == ",":
            swapped = f"REPLACE(REPLACE({text}, '.', '!'), ',', '.')"
            text = f"CASE WHEN {self._is_text} THEN {swapped} ELSE {text} END"
        numeral, value = self.dialect.is_numeral, self.dialect.double.format(text, self._column)
        truths = " ".join(f"WHEN '{word}' THEN {truth}" for word, truth in TRUTH.items())
        words = f"CASE LOWER({self._text}) {truths} END"
        return f"CASE WHEN {numeral.format(text)} THEN {value} ELSE {words} END"

    @property
    def _any_case(self) -> bool:
        return self.rule.reading.key(self.name) is fold

    @property
    def _is_text(self) -> str:
        return self.dialect.is_text.format(self._column)

    @cached_property
    def _text(self) -> str:
        numeric = any(re.fullmatch(NUMBER, each) for each in self._known)
        return self.dialect.text.format(
            (self.dialect.precise if numeric else "{0}").format(self._column)
        )

    @cached_property
    def _known(self) -> list[str]:
        return self.rule.labels_of(self.name)

    @cached_property
    def _synonyms(self) -> dict[str, str]:
        meant = synonyms(self._known) if self._any_case else {}
        return {key: fold(label) for key, label in meant.items()}

    @property
    def _column(self) -> str:
        return self.dialect.column(self._header, self.table)

    @property
    def _header(self) -> str:
        return self.rule.headers.get(self.name, self.name)


def _forms(label: str, any_case: bool) -> Iterator[str]:
    """Yield what a cell with this label may hold, in lower case if case does not count."""
    cases = [label.replace("İ", "i").lower(), fold(label)] if any_case else [label]
    for case in cases:
        yield from (unicodedata.normalize(form, case) for form in ("NFC", "NFD"))
    if re.fullmatch(_DAY, label):
        yield from (f"{label}{mark}00:00:00" for mark in (" ", "t" if any_case else "T"))


def _cases(form: str) -> list[str]:
    """Return each letter in every case. Few databases can be relied on beyond A to Z."""
    cases = ([own, own.upper(), _OTHER_CASES.get(own, own)] for own in form)
    return [
        "".join(
            dict.fromkeys(case for case in own if len(case) == 1 and fold(case) == fold(own[0]))
        )
        for own in cases
    ]


def _for_single_precision(cut: float, upwards: bool) -> float:
    """Move a cut such as 0.1 past both the decimal and the single-precision number for it."""
    stored = np.float32(cut)
    if float(str(stored)) != cut or float(stored) == cut:
        return cut
    beyond = np.nextafter(stored, np.float32(np.inf if upwards else -np.inf))
    return (float(stored) + float(beyond)) / 2


def any_of(tests: Iterable[str]) -> str:
    """Join tests by OR."""
    first, *others = list(tests) or ["1 = 0"]
    return "(" + " OR ".join([first, *others]) + ")" if others else first


def number_literal(number: float) -> str:
    """An exponent makes a long number a double in databases that have exact decimals too."""
    short = spell(number)
    return short if len(short) <= 8 else np.format_float_scientific(number, trim="-")
