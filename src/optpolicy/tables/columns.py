"""Read a table's cells as text, labels or numbers."""

import re
from collections.abc import Collection, Mapping
from decimal import Decimal

import numpy as np
import pandas as pd

from optpolicy.common.arrays import BoolArray, FloatArray, IntArray
from optpolicy.common.errors import EmptyTableError, InputError
from optpolicy.tables import ids, numerals, units
from optpolicy.tables.format import TableFormat
from optpolicy.tables.header import Header
from optpolicy.tables.labels import (
    ERROR_CELL,
    MISSING_WORDS,
    Key,
    as_text,
    exact,
    fold,
    listing,
    spell,
)
from optpolicy.tables.limits import check_rows
from optpolicy.tables.precision import SAS_ZERO, is_narrow, widen
from optpolicy.tables.value_labels import ValueLabels

Codes = Collection[object]

_FEW_DOSES = 10  # so few values with mixed units may well be categories


class Table:
    """The loaded columns of a user's table. The frame's index holds the rows that messages cite.

    `layout` is what the user has stated of the file, and `separator` stood between its cells. Each
    method's `missing` lists the user's own codes for a missing value. `warnings` gathers what the
    user should know of how the columns were read, and `units` the units that were taken off.
    """

    def __init__(
        self,
        frame: pd.DataFrame,
        source: str = "the table",
        layout: TableFormat | None = None,
        *,
        header: Header | None = None,
        separator: str = ",",
        value_labels: Mapping[str, ValueLabels] | None = None,
    ) -> None:
        self.frame, self.source, self.separator = frame, source, separator
        self.layout = layout or TableFormat()
        self.header = header or Header(frame.columns, source)
        self.value_labels = value_labels or {}
        self.warnings: list[str] = []
        self.units: dict[str, str] = {}
        self._loaded = {spell(name): position for position, name in enumerate(frame.columns)}
        check_rows(len(frame), source)
        if not len(frame):
            raise EmptyTableError(f"There are no rows in {source}.{self.header.advice}")

    @property
    def names(self) -> list[str]:
        """The names of the columns that have one, loaded or not."""
        return [name for name in self.header.names if name]

    def name(self, name: str) -> str:
        """Return the table's own spelling of a column's name, or refuse an unknown one."""
        return self.header.find(name)

    def column(self, name: str) -> pd.Series:
        """Return a loaded column as it is stored."""
        own = self.name(name)
        return self.frame.iloc[:, self._loaded[own]].rename(own)

    def text(self, name: str) -> pd.Series:
        """Return the cells as typed, without outer spaces; an empty cell is ""."""
        column = self._worded(self.column(name), (), exact)
        rows, cells = self._distinct(column)
        texts = [cell.strip() if isinstance(cell, str) else spell(cell) for cell in cells]
        return pd.Series(np.array([*texts, ""], object)[rows], column.index, name=column.name)

    def check_ids(self, name: str) -> None:
        """Refuse ids that a float has rounded."""
        column = self.column(name)
        if (damaged := ids.rounded(column)).any():
            raise InputError(f"{self.cite(column, damaged)}, {ids.ROUNDED_ADVICE}")

    def labels(
        self, name: str, missing: Codes = (), key: Key = fold, keep_order: bool = False
    ) -> pd.Series:
        """Return the cells as categories. Only empty cells and `missing` are missing.

        Spellings with one `key` are one category, which takes the commonest. Categories are
        sorted, unless the column has an order of its own and `keep_order` asks for it.
        """
        column = self._worded(self.column(name), missing, key)
        ordered = keep_order and getattr(column.dtype, "ordered", False)
        rows, cells = self._distinct(column, declared=ordered)
        spellings, keys = list(map(spell, cells)), list(map(key, cells))
        counts = np.bincount(rows[rows >= 0], minlength=len(cells))
        absent = {"", *map(key, missing)}
        variants: dict[str, list[str]] = {own: [] for own in keys if own not in absent}
        for _, label, own in sorted(zip(counts.tolist(), spellings, keys, strict=True)):
            if own not in absent:
                variants[own].append(label)
        ordered = ordered and len(variants) > 2  # two labels part in one way, whatever their order
        order = list(variants) if ordered else sorted(variants, key=numerals.natural)
        position = {own: i for i, own in enumerate(order)}
        recoded = np.array([*(position.get(own, -1) for own in keys), -1])[rows]
        labels = pd.Categorical.from_codes(recoded, [variants[own][-1] for own in order], ordered)
        found = pd.Series(labels, column.index, name=column.name)
        if key is fold:
            self._check_labels(found, variants.values())
        if ordered and column.name in self.value_labels:
            self.warn(
                f"The labels of {column.name!r} are cut along the order of their codes: "
                f"{listing(list(labels.categories))}. If they have no order, pass --categorical "
                f"{column.name}."
            )
        return found

    def numbers(
        self, name: str, missing: Codes = (), coded: str = "", *, outcome: bool = True
    ) -> pd.Series:
        """Return finite numbers, NaN where missing. Yes/No and TRUE/FALSE are 1 and 0.

        `coded` ends the message for a column that holds words and no number. Only in an `outcome`
        do the value labels Yes and No outrank their codes.
        """
        column = self._numbered(self.column(name), missing, outcome)
        rows, values, words = self._parse(column, missing)
        truth = words.map(numerals.TRUTH)
        if truth.notna().all() and np.isin(values[~np.isnan(values)], (0, 1)).all():
            values[words.index] = truth
        elif len(words):
            stray = words[truth.isna()] if truth.isna().any() else words
            only_words = truth.nunique() < 2 and np.isnan(values).all()
            raise self._not_a_number(column, np.isin(rows, stray.index), coded * bool(only_words))
        return self._finite(column, values[rows])

    def covariate(self, name: str, missing: Codes = ()) -> pd.Series:
        """Return numbers if all cells are numbers, and categories if the column is one of words.

        Codes are categories if all that are in use have a label.
        """
        column, absent = self.column(name), [*missing, *MISSING_WORDS]
        if (coding := self.value_labels.get(str(column.name))) and column.dtype.kind in "iuf":
            if not coding.in_use(column, absent, fold).keys() <= coding.labels.keys():
                return self.numbers(name, missing, outcome=False)
        elif not (coding or _holds_categories(column)):
            rows, values, words = self._parse(column, missing)
            if words.empty:
                return self._finite(column, values[rows])
            self._check_words(column, rows, values, words)
        return self.labels(name, absent, keep_order=True)

    def cite(self, column: pd.Series, rows: BoolArray) -> str:
        """Return the start of a message that shows the first of `rows`, and counts the others."""
        first, others = int(np.argmax(rows)), int(rows.sum()) - 1
        return (
            f"Column {column.name!r} of {self.source} has {spell(column.iloc[first])[:60]!r} "
            f"in row {column.index[first]}" + f" (and {others:,} more such rows)" * (others > 0)
        )

    def warn(self, sentence: str) -> None:
        """Add to the warnings."""
        if sentence not in self.warnings:
            self.warnings.append(sentence)

    def _distinct(self, column: pd.Series, declared: bool = False) -> tuple[IntArray, pd.Index]:
        """Return each row's index into the distinct cells, or into the `declared` categories."""
        if declared:
            return column.cat.codes.to_numpy(), pd.Index(widen(column.cat.categories))
        try:
            rows, cells = pd.factorize(widen(column))
        except (TypeError, NotImplementedError):
            raise InputError(
                f"Column {column.name!r} of {self.source} holds lists or records, where each cell "
                "must be one value."
            ) from None
        return rows, cells.map(as_text) if cells.inferred_type == "bytes" else cells

    def _worded(self, column: pd.Series, missing: Codes, key: Key) -> pd.Series:
        """Put value labels in the place of their codes."""
        if not (coding := self.value_labels.get(str(column.name))):
            return column
        used = coding.in_use(column, missing, key)
        order = list(dict.fromkeys(used.values()))
        return column.map(used).astype(pd.CategoricalDtype(order, coding.ordered))

    def _numbered(self, column: pd.Series, missing: Codes, yes_no: bool) -> pd.Series:
        """Return a labelled column's codes, unless its labels say other numbers."""
        if not (coding := self.value_labels.get(str(column.name))):
            return column
        absent = [*missing, *MISSING_WORDS]
        used = coding.in_use(column, absent, fold)
        named = [f"{spell(code)} is {used[code][:40]!r}" for code in used if code in coding.labels]
        if named and coding.say_numbers(absent, yes_no=yes_no):
            return column.map(used)
        if named:
            self.warn(
                f"The codes of {column.name!r} are read as numbers: {', '.join(named[:8])}"
                f"{' and so on' * (len(named) > 8)}. Pass any that means no value to --missing."
            )
        return column.where(column.isin(used))

    def _parse(self, column: pd.Series, missing: Codes) -> tuple[IntArray, FloatArray, pd.Series]:
        """Return each row's index into the distinct cells, their numbers, and the other words.

        The numbers end with a NaN, which the index −1 of an empty cell picks.
        """
        rows, cells = self._distinct(column)
        if cells.inferred_type.startswith(("date", "time", "period")):
            raise self._dates(column)
        if pd.api.types.is_numeric_dtype(cells):
            values, words = np.array(cells, dtype=float), pd.Series([], dtype=str)
        else:
            values, words = self._read_numerals(column, rows, cells, missing)
        values[values == SAS_ZERO] = 0
        values[np.isin(values, numerals.code_values(missing, is_narrow(column.dtype)))] = np.nan
        return rows, np.append(values, np.nan), words

    def _read_numerals(
        self, column: pd.Series, rows: IntArray, cells: pd.Index, missing: Codes
    ) -> tuple[FloatArray, pd.Series]:
        written = numerals.in_plain_letters(pd.Series(cells.astype(str)))
        written = written.mask(written.isin([*MISSING_WORDS, *map(fold, missing)]), "")
        text, unit = units.without_unit(written)
        typed = np.zeros(len(cells), bool)
        if not pd.api.types.is_string_dtype(cells):  # a spreadsheet's numbers need no mark
            typed = np.array([isinstance(c, float | np.floating | Decimal) for c in cells], bool)
        mark = self.layout.decimal or self._decimal_mark(column, rows, text.mask(typed, ""))
        plain = numerals.with_point(text, mark).mask(typed, text)
        is_number = plain.str.fullmatch(numerals.NUMBER)
        values = np.array(plain.where(is_number, "nan").astype(float))
        words = written[~is_number & (text != "")]
        if 2 * words.str.fullmatch(numerals.DATE).sum() > (text != "").sum():
            raise self._dates(column)
        if unit:
            self.units[str(column.name)] = unit
        if unit == "%" and self.layout.percent == "fraction":
            values = np.array([numerals.shifted(value, -2) for value in values])
        return values, words

    def _decimal_mark(self, column: pd.Series, rows: IntArray, text: pd.Series) -> str:
        mark, doubtful = numerals.decimal_mark(text, self.separator)
        if len(doubtful):
            raise InputError(
                f"{self.cite(column, np.isin(rows, doubtful))}, where the mark may set off "
                "decimals or thousands. Name the decimal mark: --decimal , or --decimal ."
            )
        return mark

    def _check_words(
        self, column: pd.Series, rows: IntArray, values: FloatArray, words: pd.Series
    ) -> None:
        """Refuse to make categories of numbers that have stray words among them, or units."""
        is_word, is_number = np.isin(rows, words.index), ~np.isnan(values)
        numeric = is_number.sum() >= words.nunique() or is_number[rows].sum() >= is_word.sum()
        if numeric or sum(map(units.has_unit, words.unique())) > _FEW_DOSES:
            cure = f" If the column holds categories, pass --categorical {column.name}."
            raise self._not_a_number(column, is_word, cure)

    def _check_labels(self, column: pd.Series, variants: Collection[list[str]]) -> None:
        """Refuse a spreadsheet's errors, and name the spellings that became one label."""
        if errors := list(filter(ERROR_CELL.fullmatch, column.cat.categories)):
            raise InputError(
                f"{self.cite(column, (column == errors[0]).to_numpy())}, a spreadsheet's error. "
                f"Correct it or, if it means a missing value, pass --missing {errors[0]!r}."
            )
        merged = [own for own in variants if len(own) > 1 and len(set(map(exact, own))) > 1]
        if merged:
            shown = "; ".join(listing(sorted(set(own))) for own in sorted(merged)[:3])
            shown += f"; and {len(merged) - 3:,} more such sets" * (len(merged) > 3)
            self.warn(
                f"In {column.name!r}, labels that differ only in letter case are read as one: "
                f"{shown}. To keep them apart, pass --as-typed {column.name}."
            )

    def _finite(self, column: pd.Series, values: FloatArray) -> pd.Series:
        if np.isinf(values).any():
            raise InputError(
                f"{self.cite(column, np.isinf(values))}, which is infinite. Correct it, or empty "
                "the cell."
            )
        return pd.Series(values, column.index, name=column.name)

    def _dates(self, column: pd.Series) -> InputError:
        return InputError(
            f"Column {column.name!r} of {self.source} holds dates or times. Turn them into "
            f"numbers, such as days since the start, or pass --categorical {column.name}."
        )

    def _not_a_number(self, column: pd.Series, rows: BoolArray, cure: str) -> InputError:
        word = spell(column.iloc[int(np.argmax(rows))])[:60]
        if re.fullmatch(r"[+-]?[\d.,]*\d[\d.,]*", word):
            cure = " A column must keep to one decimal mark, which --decimal names." + cure
        else:
            has_units = re.search(r"\d", word) and not ERROR_CELL.fullmatch(word)
            mend = (
                "Remove its units or signs, unless the whole column has the same,"
                if has_units
                else "Correct it"
            )
            cure = f" {mend} or, if it means a missing value, pass --missing {word!r}." + cure
        if 0 < (top := int(np.argmin(rows))) == rows.sum():
            below = (self.layout.skip_below or 0) + top
            cure += f" If it belongs to the header, as units do, pass --skip-below {below}."
        return InputError(f"{self.cite(column, rows)}, which is not a number.{cure}")


def _holds_categories(column: pd.Series) -> bool:
    """Whether the type says so. Mixed categories are Stata's partly labelled numbers."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return not column.cat.categories.inferred_type.startswith("mixed")
    return pd.api.types.is_bool_dtype(column)
