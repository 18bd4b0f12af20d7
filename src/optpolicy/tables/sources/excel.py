"""Excel workbooks, as they look. openpyxl's own rows keep error cells, which pandas would drop."""

from collections.abc import Iterator
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import pandas as pd
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils.escape import unescape

from optpolicy.common.errors import InputError
from optpolicy.tables.columns import Table
from optpolicy.tables.format import TableFormat
from optpolicy.tables.header import Header, Wanted, is_wanted
from optpolicy.tables.labels import listing
from optpolicy.tables.limits import check_bytes
from optpolicy.tables.numerals import shifted
from optpolicy.tables.sources.rows import TOP_ROWS, Row, below_header, gather, header_among
from optpolicy.tables.sources.sheet_marks import Marks

_DIGITS = 15  # that a spreadsheet keeps of a number


class _Fraction(float):
    """A number that the sheet shows as a percentage."""


def read_excel(path: Path, layout: TableFormat, wanted: Wanted) -> Table:
    """Read one sheet, with the values that its formulas had when it was saved."""
    with ZipFile(path) as archive:
        check_bytes(sum(part.file_size for part in archive.infolist()), path.name)
    file = ExcelReader(path, read_only=True, data_only=True, keep_links=False)
    with closing(file.archive):
        file.read()
        sheet, advice = _chosen(file.wb.worksheets, layout.sheet, path.name)
        workbook = file.archive.open(file.parser.workbook_part_name)
        marks = Marks.read(sheet._get_source(), workbook, path.name)
        rows = (row for row in _rows(sheet, marks) if row[0] > layout.skip_rows)
        if not (top := list(islice(rows, TOP_ROWS))):
            raise InputError(f"{path.name} is empty.{advice}")
        line, names = header_among(top, wanted)
        header = Header(names, path.name, advice)
        ends = [end for row, own in marks.merged.items() if row <= line for _, end in own]
        last = max([line, *ends])
        below = (row for row in chain(top, rows) if row[0] > last)
        data = below_header(below, names, layout, path.name)
        frame = gather(header, data, wanted, "object")
    _refuse_uncalculated(marks, header, wanted)
    frame = _without_hidden(frame, marks, layout, path.name)
    for position, (name, column) in enumerate(frame.items()):
        if is_wanted(name, wanted) and _Fraction in set(map(type, column)):
            frame.isetitem(position, _percentages(column, layout, path.name))
    return Table(frame, path.name, layout, header=header, separator="")


def _chosen(sheets: list[Any], title: str | None, source: str) -> tuple[Any, str]:
    """Return the named sheet or else the first visible one, and a sentence on the others."""
    titles = [sheet.title for sheet in sheets]
    title = title or min(sheets, key=lambda sheet: sheet.sheet_state != "visible").title
    if title not in titles:
        raise InputError(f"{source} has no sheet {title!r}, only {listing(titles, 20)}.")
    advice = f" Sheet {title!r} was read; choose from {titles} with --sheet."
    return sheets[titles.index(title)], advice * (len(titles) > 1)


def _rows(sheet: Any, marks: Marks) -> Iterator[Row]:
    """Yield the rows that are not blank. Each cell of a merged range has the range's value."""
    sheet.reset_dimensions()
    spans: list[tuple[range, int, Any]] = []
    for number, row in enumerate(sheet.rows, 1):
        cells = list(map(_value, row))
        spans = [span for span in spans if span[1] >= number] + [
            (columns, last, cells[columns[0]])
            for columns, last in marks.merged.get(number, ())
            if columns[0] < len(cells)
        ]
        if any(cell is not None and str(cell).strip() for cell in cells):
            for columns, _, value in spans:
                cells += [None] * (columns.stop - len(cells))
                cells[columns.start : columns.stop] = [value] * len(columns)
            yield number, cells


def _value(cell: Any) -> Any:
    value = cell.value
    if isinstance(value, str):
        return unescape(value)
    if type(value) not in (int, float):
        return value
    if abs(value) >= 10**_DIGITS:  # written so that no one takes it for an id
        return f"{value:.{_DIGITS}E}"
    return _Fraction(value) if cell.number_format.split(";")[0].endswith(("0%", "#%")) else value


def _refuse_uncalculated(marks: Marks, header: Header, wanted: Wanted) -> None:
    for position, name in enumerate(header.names):
        if position in marks.uncalculated and name and is_wanted(name, wanted):
            raise InputError(
                f"Column {name!r} of {header.source} has formulas that no program has calculated, "
                f"as in row {marks.uncalculated[position]}. Open the file in a spreadsheet, "
                "recalculate it (in LibreOffice with Ctrl+Shift+F9), and save it."
            )


def _without_hidden(
    frame: pd.DataFrame, marks: Marks, layout: TableFormat, source: str
) -> pd.DataFrame:
    hidden = frame.index.isin(marks.hidden)
    if hidden.any() and not layout.hidden_rows:
        raise InputError(
            f"{source} hides or filters out {hidden.sum():,} of its {len(frame):,} rows, such as "
            f"row {frame.index[hidden][0]}. Pass --hidden-rows keep or --hidden-rows drop."
        )
    return frame[~hidden] if layout.hidden_rows == "drop" else frame


def _percentages(column: pd.Series, layout: TableFormat, source: str) -> pd.Series:
    if not layout.percent:
        row, cell = next(pair for pair in column.items() if isinstance(pair[1], _Fraction))
        raise InputError(
            f"Column {column.name!r} of {source} shows {shifted(cell, 2):g}% in row {row}, and "
            f"holds {cell:g}. Pass --percent shown for the first, or --percent fraction for the "
            "second."
        )
    places = 2 * (layout.percent == "shown")
    return column.map(lambda cell: shifted(cell, places) if isinstance(cell, _Fraction) else cell)
