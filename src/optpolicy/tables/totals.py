"""Rows of totals or averages, and notes below a table. They are not people."""

import re

import numpy as np
import pandas as pd

from optpolicy.common.arrays import BoolArray
from optpolicy.common.errors import InputError
from optpolicy.tables.columns import Table
from optpolicy.tables.ids import ID
from optpolicy.tables.labels import fold, name_key
from optpolicy.tables.numerals import NUMBER

_TOTAL = (
    r"(?:grand |sub-? ?)?total(?:s|e|es)?|totaal|gesamt(?:summe|ergebnis)?|итого|合計|合计|总计"
)
_STATISTIC = (
    r"sum|summe|somme|suma|overall|count|averages?|avg|mean|median|sd|std|mittelwert|"
    r"durchschnitt|moyenne|promedio"
)
_TOTALS = rf"(?:.+ )?(?:{_TOTAL})(?: ?[:(].*)?"
_NOTE = r"```|\(\d+ rows?(?: affected)?\)|(?:source|notes?) ?:.*|(?:generated|exported) .*"
_PLAIN = rf"(?:{_TOTALS}|(?:{_STATISTIC})(?: ?[:(].*)?|{_NOTE})"
_SUMMARY = rf"(?:{_PLAIN}|(?:{_TOTAL}|{_STATISTIC}) .*)"  # "Total sales", but also "Total Recall"
_TAIL = 20  # rows; no footer is longer
_ROUNDING = 0.005  # of a mean, as people show it


def without_totals(table: Table) -> Table:
    """Refuse such rows, unless the table's layout says to drop them or to keep them."""
    if table.layout.totals == "keep" or len(table.frame) < 2:
        return table
    for position, (name, column) in enumerate(table.frame.items()):
        is_id = bool(ID.fullmatch(name_key(name)))
        if (position and not is_id) or not (found := _summaries(table, column, is_id)).any():
            continue
        if not table.layout.totals:
            raise InputError(
                f"{table.cite(column.astype(object).fillna(''), found)}, which looks like a total, "
                "an average or a note, and not a person. Pass --totals drop to leave such rows "
                "out, or --totals keep if they are people."
            )
        table.frame = table.frame[~found]
        return without_totals(table)
    return table


def _summaries(table: Table, column: pd.Series, is_id: bool) -> BoolArray:
    """Return the rows that this column marks.

    Among ids and numbers the word is enough. Among labels, "Total" and "Average" may be a kind of
    surgery and a rating, so the row's other cells must bear it out.
    """
    tail = [fold(cell) if _is_filled(cell) else "" for cell in column.iloc[-_TAIL:]]
    start = len(column)
    while start > 1 and tail and re.fullmatch(f"|{_SUMMARY}", tail.pop()):
        start -= 1
    footer = np.arange(len(column)) >= start
    text = _text(column)
    worded = text.str.fullmatch(_SUMMARY).to_numpy(bool)
    others = text[~worded & (text != "")] if worded.any() else text.iloc[:0]
    if len(others) and others.str.fullmatch(NUMBER).all():
        found = worded.copy()
    elif is_id and len(others):
        plain, total = (text.str.fullmatch(each).to_numpy(bool) for each in (_PLAIN, _TOTALS))
        found = total | (plain & footer)
    else:  # a spreadsheet's subtotals, such as "North Total"
        groups = text[worded].str.removesuffix(" total")
        found = worded.copy()
        found[worded] = groups.isin(others.unique())
    for row in np.flatnonzero(footer & ~found).tolist():
        if (text[~footer] != text.iloc[row]).all():
            found[row] = _borne_out(table, ~footer & ~found, row, column.name, worded[row])
    return found


def _text(column: pd.Series) -> pd.Series:
    """Return the cells in lower case, with any number as "0" and a missing value as ""."""
    if column.dtype.kind != "O":
        return pd.Series(np.where(column.isna(), "", "0"), dtype="string[pyarrow]")
    if not isinstance(column.dtype, pd.StringDtype):
        column = column.astype(object).map(str, na_action="ignore")
    return column.astype("string[pyarrow]").fillna("").str.strip().str.lower()


def _borne_out(table: Table, people: BoolArray, row: int, label: object, worded: bool) -> bool:
    """Whether a cell holds its column's sum or, beside a word, its mean or its only blank."""
    for name, column in table.frame.items():
        if name == label or ID.fullmatch(name_key(name)):
            continue
        if not _is_filled(column.iloc[row]):
            if worded and (_text(column[people]) != "").all():
                return True
            continue
        try:
            numbers = Table(column.to_frame("x"), layout=table.layout).numbers("x").to_numpy()
        except InputError:
            continue
        own, rest = numbers[row], pd.Series(numbers[people])
        if own > rest.max() and np.isclose(own, rest.sum()):
            return True
        if worded and own not in rest.array and np.isclose(own, rest.mean(), _ROUNDING):
            return True
    return False


def _is_filled(cell: object) -> bool:
    return pd.isna(cell) is not True and bool(str(cell).strip())
