"""What text files and spreadsheets share: rows of cells, one of the first being the header."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from operator import itemgetter
from typing import Any, TypeVar

import pandas as pd

from optpolicy.tables.format import TableFormat
from optpolicy.tables.header import Header, Wanted
from optpolicy.tables.labels import name_key
from optpolicy.tables.limits import check_rows
from optpolicy.tables.numerals import NUMBER

Row = tuple[int, Sequence[Any]]
AnyRow = TypeVar("AnyRow", bound=Row)

TOP_ROWS = 50  # a title above the header is seldom longer
_CHUNK = 20_000  # rows held as Python objects at once: a megabyte or so for each column
_QUALTRICS = '{"ImportId":'  # starts each cell of the last row of its header


def header_among(rows: Sequence[AnyRow], wanted: Wanted) -> AnyRow:
    """Return the first of the rows that holds the most `wanted` names.

    If none is asked for, return the first below any title, which is a row that starts in the first
    column and fills at most half as many cells as the widest.
    """
    filled = [{name_key(cell) for cell in cells if cell is not None} - {""} for _, cells in rows]
    if wanted:
        found = [len(own.intersection(map(name_key, wanted))) for own in filled]
        return rows[found.index(max(found))]
    widest = max(map(len, filled))
    for row, own in zip(rows, filled, strict=True):
        if 2 * len(own) > widest or not row[1][0]:
            return rows[0] if any(re.fullmatch(NUMBER, cell) for cell in own) else row
    return rows[0]


def below_header(
    rows: Iterator[AnyRow], names: Sequence[Any], layout: TableFormat
) -> Iterator[AnyRow]:
    """Return the rows without the header's further ones, or its repeats in joined files."""
    top = list(islice(rows, 2))
    ends = (at for at, (_, cells) in enumerate(top, 1) if str(cells[0]).startswith(_QUALTRICS))
    rest = islice(chain(top, rows), max(layout.skip_below, next(ends, 0)), None)
    return rest if len(names) == 1 else (row for row in rest if row[1] != names)


def gather(header: Header, rows: Iterator[Row], wanted: Wanted, dtype: str) -> pd.DataFrame:
    """Return the wanted cells of the rows. A short row lacks its last cells."""
    positions = header.choose(wanted) or [0]
    pick, padding = itemgetter(*positions), [""] * len(header.names)
    parts, count = list[pd.DataFrame](), 0
    while not parts or len(parts[-1]) == _CHUNK:
        numbers, kept = [], []
        for number, cells in islice(rows, _CHUNK):
            numbers.append(number)
            kept.append(pick(cells if len(cells) > positions[-1] else [*cells, *padding]))
        check_rows(count := count + len(kept), header.source)
        parts.append(pd.DataFrame(kept, pd.Index(numbers, int), range(len(positions)), dtype))
    return pd.concat(parts).set_axis([header.names[at] for at in positions], axis=1)
