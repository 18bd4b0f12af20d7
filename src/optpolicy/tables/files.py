"""Read a user's table file, and write a CSV that is safe to open in a spreadsheet."""

import csv
import re
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from optpolicy.common.errors import InputError
from optpolicy.common.user_files import written
from optpolicy.tables.columns import Table
from optpolicy.tables.format import TableFormat
from optpolicy.tables.header import Wanted
from optpolicy.tables.labels import harmless
from optpolicy.tables.limits import check_bytes
from optpolicy.tables.sources.formulas import guard
from optpolicy.tables.sources.text import read_text
from optpolicy.tables.sources.typed import read_parquet

# With .html among these, a report can never replace the table that it was made from.
_UNREAD = re.compile(r"\.(xls|xlsb|ods|numbers|por|rds|rda|rdata|feather|json|html?)")


def read_table(path: Path, layout: TableFormat | None = None, wanted: Wanted = None) -> Table:
    """Read the `wanted` columns of a file, or all. Its ending chooses the format."""
    try:
        ending = ".parquet" if path.is_dir() else path.suffix.lower()
        if not (path.is_file() or path.is_dir()):
            raise InputError(f"There is no file {harmless(str(path))}.")
        if _UNREAD.fullmatch(ending):
            raise InputError(f"Cannot read {ending} files. Save {path.name} as CSV or .xlsx.")
        check_bytes(path.stat().st_size, path.name)
        return _reader(ending)(path, layout or TableFormat(), wanted)
    except InputError:
        raise
    except Exception as error:  # each library has its own errors for a damaged file
        raise InputError(harmless(f"Cannot read {path.name}: {error}".strip())) from error


def _reader(ending: str) -> Callable[[Path, TableFormat, Wanted], Table]:
    """Import only the library that this format needs."""
    if ending in (".xlsx", ".xlsm"):
        from optpolicy.tables.sources.excel import read_excel

        return read_excel
    if ending in (".dta", ".sav", ".zsav", ".xpt", ".sas7bdat"):
        from optpolicy.tables.sources.statistical import read_statistical

        return read_statistical
    return read_parquet if ending == ".parquet" else read_text


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Write `frame` whole or not at all, as `draft_csv` does."""
    with written(path) as draft:
        draft_csv(frame, draft)


def draft_csv(frame: pd.DataFrame, draft: Path) -> None:
    """Write `frame` so that no text runs as a formula. `read_table` reads it back."""
    safe = frame.rename(columns=guard)
    multiline = False
    for position, dtype in enumerate(safe.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            column = safe.iloc[:, position].astype(object).map(guard)
            multiline |= any(isinstance(cell, str) and "\n" in cell for cell in column)
            safe.isetitem(position, column)
    safe.to_csv(
        draft,
        index=False,
        lineterminator="\n",
        quoting=csv.QUOTE_NONNUMERIC if multiline else csv.QUOTE_MINIMAL,
    )
