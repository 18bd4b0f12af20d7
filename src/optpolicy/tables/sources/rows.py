"""What text files and spreadsheets share: rows of cells, one of the first being the header."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from operator import itemgetter
from typing import Any, TypeVar

import pandas as pd

from optpolicy.common.errors import InputError
from optpolicy.tables.format import TableFormat
from optpolicy.tables.header import Header, Wanted
from optpolicy.tables.labels import MISSING_WORDS, fold, name_key
from optpolicy.tables.limits import check_rows

Row = tuple[int, Sequence[Any]]
AnyRow = TypeVar("AnyRow", bound=Row)

TOP_ROWS = 50  # a title above the header is seldom longer
_SAMPLE = 6  # rows that show which columns hold numbers
_NUMERAL = re.compile(r"[+-]?\d[\d.,]*")
_CHUNK = 20_000  # rows held as Python objects at once: a megabyte or so for each column
_QUALTRICS = '{"ImportId":'  # starts each cell of the last row of its header


def header_among(rows: Sequence[AnyRow], wanted: Wanted) -> AnyRow:
    """Return the first of the rows that holds the most `wanted` names.

    If none is asked for, or that row has one cell, pass over any title. That is a row which starts
    in the first column, and fills at most half as many cells as the widest.
    """
    filled = [{name_key(cell) for cell in cells if cell is not None} - {""} for _, cells in rows]
    if wanted:
        found = [len(own.intersection(map(name_key, wanted))) for own in filled]
        best = [at for at, count in enumerate(found) if count == max(found)]
        rows, filled = [rows[at] for at in best], [filled[at] for at in best]
        if not max(found) or len(filled[0]) > 1:
            return rows[0]
    widest = max(map(len, filled))
    for row, own in zip(rows, filled, strict=True):
        if 2 * len(own) > widest or not row[1][0]:
            return rows[0] if any(map(_NUMERAL.fullmatch, own)) else row
    return rows[0]


def below_header(
    rows: Iterator[AnyRow], names: Sequence[Any], layout: TableFormat, source: str
) -> Iterator[AnyRow]:
    """Return the rows without the header's further ones, or its repeats in joined files."""
    top, skipped = list(islice(rows, _SAMPLE)), layout.skip_below
    if skipped is None:
        starts = [str(cells[0]).startswith(_QUALTRICS) for _, cells in top[:2]]
        skipped = starts.index(True) + 1 if any(starts) else 0
        if not skipped and _starts_with_units([cells for _, cells in top]):
            raise InputError(
                f"Row {top[0][0]} of {source} has words where the next rows have numbers, as a row "
                "of units does. Pass --skip-below 1 to leave it out, or --skip-below 0 to keep it."
            )
    rest = islice(chain(top, rows), skipped, None)
    return rest if len(names) == 1 else (row for row in rest if row[1] != names)


def _starts_with_units(rows: list[Sequence[Any]]) -> bool:
    """Whether the first row has words, and no number, in two or more columns of numbers."""
    columns = (
        [fold("" if cell is None else cell) for cell in own] for own in zip(*rows, strict=False)
    )
    heads = [head for head, *rest in columns if rest and all(map(_NUMERAL.fullmatch, rest))]
    worded = set(heads) - {"", *MISSING_WORDS}
    return len(heads) > 1 and bool(worded) and not any(re.match(r"\W*\d", head) for head in heads)


def gather(header: Header, rows: Iterator[Row], wanted: Wanted, dtype: str) -> pd.DataFrame:
    """Return the wanted cells of the rows. A short row lacks its last cells."""
    positions = header.choose(wanted) or [0]
    alone = slice(positions[0], positions[0] + 1)  # so that one cell comes as a row too
    pick = itemgetter(*positions) if len(positions) > 1 else itemgetter(alone)
    padding = [""] * len(header.names)
    parts, count = list[pd.DataFrame](), 0
    while not parts or len(parts[-1]) == _CHUNK:
        numbers, kept = [], []
        for number, cells in islice(rows, _CHUNK):
            numbers.append(number)
            kept.append(pick(cells if len(cells) > positions[-1] else [*cells, *padding]))
        check_rows(count := count + len(kept), header.source)
        parts.append(pd.DataFrame(kept, pd.Index(numbers, int), range(len(positions)), dtype))
    return pd.concat(parts).set_axis([header.names[at] for at in positions], axis=1)
