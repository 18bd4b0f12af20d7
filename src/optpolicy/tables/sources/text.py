"""CSV and its kin, compressed or not."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes
from pandas.io.common import get_handle

from optpolicy.common.errors import EmptyTableError, InputError
from optpolicy.tables.columns import Table
from optpolicy.tables.format import TableFormat
from optpolicy.tables.header import Header, Wanted, is_wanted
from optpolicy.tables.limits import check_bytes, check_rows
from optpolicy.tables.sources.formulas import unguard
from optpolicy.tables.sources.rows import TOP_ROWS, below_header, gather, header_among

_SEPARATORS = "\t;|,"  # of two that fit equally, the comma is likelier to be part of a cell
_SNIFFED_LINES, _SNIFFED_CHARACTERS = 10, 20_000  # the sniffer's time can grow with the square
_LONGEST_LINE = 2**24  # bytes; a million columns fit
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\s]*', re.IGNORECASE)  # Excel's
# The library takes the first of these that fits every byte. Its guesses from how a sample looks
# are switched off, as they take some tables in UTF-8 for Windows-1252.
_DECODING: dict[str, Any] = {
    "cp_isolation": ["utf_8", "utf_16", "utf_32", "cp1252"],
    "preemptive_behaviour": False,
    "threshold": math.inf,
    "steps": 1,
    "chunk_size": 1,
}

Record = tuple[int, list[str]]


def read_text(path: Path, layout: TableFormat, wanted: Wanted) -> Table:
    """Read every cell as text, so that `007` keeps its zeros and `NA` can be a label."""
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_LINE))
    file, encoding = _decoded(path, layout.encoding)
    lines = list(islice(file, layout.skip_rows, layout.skip_rows + TOP_ROWS))
    stated = _SEPARATOR_LINE.fullmatch("".join(lines[:1]))
    separator = layout.separator or (stated and stated[1])
    start = _header_line(lines, int(bool(stated)), separator or _SEPARATORS, wanted)
    lines = [*lines[start:], *islice(file, _SNIFFED_LINES)]
    first = "".join(lines[:1])
    if "\0" in first:
        raise _not_text(path)
    separator = separator or _separator(lines[:_SNIFFED_LINES] or [""], path)
    above = layout.skip_rows + start
    records = _records(chain(lines, file), separator, above, path, first.startswith('"'))
    if not (top := next(records, None)):
        raise EmptyTableError(f"{path.name} is empty.")
    advice = " If they run together, pass --separator." * (len(top[1]) == 1)
    advice += " If they are garbled, pass --encoding." * (not first.isascii())
    header = Header(map(unguard, top[1]), path.name, advice)
    named = layout.row_names or _as_r_writes("".join(lines[1:2]), separator)
    rows = _fitting(top, below_header(records, top[1], layout, path.name), named, path)
    frame = gather(header, rows, wanted, "string[pyarrow]")
    for position, (_, column) in enumerate(frame.items()):
        if (guarded := column.str.startswith("'")).any():
            frame.isetitem(position, column.mask(guarded, column[guarded].map(unguard)))
    table = Table(frame, path.name, layout, header=header, separator=separator)
    for name, column in frame.items():
        if not is_wanted(name, wanted):
            continue
        if layout.encoding and column.str.contains("\ufffd", regex=False).any():
            raise _not_text(path)
        if encoding == "cp1252" and (odd := column.str.contains(r"[^\x00-\x7f]")).any():
            table.warn(
                f"{table.cite(column, odd.to_numpy(bool))}, read as Windows-1252. If that is "
                "garbled, name the file's encoding with --encoding."
            )
    return table


def _decoded(path: Path, named: str | None) -> tuple[io.TextIOWrapper, str | None]:
    """Return the file's lines, and its encoding if the user has named none."""
    _measure(path)
    with _unpacked(path) as stream:
        if named:
            text, encoding = stream.read().decode(named, "replace"), None
        elif found := from_bytes(stream.read(), **_DECODING).best():
            text, encoding = str(found), found.encoding
        else:
            raise _not_text(path)
    return io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8-sig"), encoding


@contextmanager
def _unpacked(path: Path) -> Iterator[Any]:
    with get_handle(path, "rb", compression="infer", is_text=False) as handles:
        yield handles.handle


def _measure(path: Path) -> None:
    """Judge the unpacked bytes against the limits. Lines count as rows until a quote is seen."""
    size, line, rows, quoted = 0, 0, -TOP_ROWS, False
    with _unpacked(path) as stream:
        while block := stream.read(_LONGEST_LINE):
            size, rows = size + len(block), rows + block.count(b"\n")
            quoted |= b'"' in block
            check_bytes(size, path.name)
            check_rows(0 if quoted else rows, path.name)
            ends = [at for end in b"\r\n" for at in (block.find(end), block.rfind(end)) if at >= 0]
            if line + min(ends, default=len(block)) > _LONGEST_LINE:
                raise InputError(f"{path.name} has a line of over 16 MiB, the limit.")
            line = len(block) - 1 - max(ends) if ends else line + len(block)


def _header_line(lines: list[str], start: int, separators: str, wanted: Wanted) -> int:
    """Return the index of the header's first line, whichever of the separators it has."""
    rows = []
    for separator in separators:
        reader, at = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True), start
        for cells in reader:
            if lines[at].strip(" \t\n,;"):
                rows.append((at, cells))
            at = start + reader.line_num
    return header_among(sorted(rows, key=lambda row: row[0]), wanted)[0] if rows else start


def _separator(lines: list[str], path: Path) -> str:
    sniffer = csv.Sniffer()
    sniffer.preferred = [each for each in _SEPARATORS if each in lines[0]]
    try:
        sample = "".join(lines)[:_SNIFFED_CHARACTERS]
        return sniffer.sniff(sample, "".join(sniffer.preferred)).delimiter
    except csv.Error:  # one column, or rows of unequal length
        usual = "\t" if {".tsv", ".tab"} & set(map(str.lower, path.suffixes)) else ","
        return max(usual + _SEPARATORS, key=lines[0].count)


def _records(
    lines: Iterable[str], separator: str, above: int, path: Path, trusted: bool
) -> Iterator[Record]:
    """Yield the rows that are not blank. A program that quotes all its text is `trusted`."""
    reader = csv.reader(chain(lines, ["\n"]), delimiter=separator, skipinitialspace=True)
    line, cells = 0, list[str]()
    for number, cells in enumerate(reader, above + 1):
        if reader.line_num > line + 1 and not trusted and _holds_rows(cells, separator):
            raise InputError(
                f"Row {number} of {path.name} opens a quotation mark that closes on a later "
                "line, and takes in what look like other rows. Remove the stray marks. If "
                "that text really is one cell, put quotes round the first column's name."
            )
        line = reader.line_num
        if any(map(str.strip, cells)):
            yield number, cells
    if cells:  # it took in the empty line that was added
        raise InputError(f"Row {number} of {path.name} opens a quotation mark that never closes.")


def _holds_rows(cells: list[str], separator: str) -> bool:
    """Whether every line of a quoted cell would be a whole row if the quotes were text."""
    last = len(cells) - 1
    for position, cell in enumerate(cells):
        if last and "\n" in cell:
            lines = (separator * position + cell + separator * (last - position)).split("\n")
            if {line.count(separator) for line in lines if line} == {last}:
                return True
    return False


def _as_r_writes(line: str, separator: str) -> bool:
    """Whether a quoted row number precedes bare cells, no two of which could be one number."""
    numbered = re.match(rf'"\d+".*{re.escape(separator)}[^"\n]', line)
    return bool(numbered) and not re.search(r",-?\d+,\d", line)


def _fitting(top: Record, rows: Iterator[Record], named: bool, path: Path) -> Iterator[Record]:
    """Yield the rows, each without the name that it may have if they are `named`.

    Rows may be wider than the header only if all are, by names or by empty cells at their ends.
    """
    width, first, start = len(top[1]), 0, 0
    for number, cells in rows:
        if not first:
            first, start = len(cells), number
        if first > width or len(cells) > width:
            if len(cells) != first:
                raise _too_wide(path, number if len(cells) > first else start, top[0])
            if named and first == width + 1:
                del cells[0]
            elif any(map(str.strip, cells[width:])):
                raise _too_wide(path, number, top[0])
        yield number, cells


def _too_wide(path: Path, line: int, top: int) -> InputError:
    return InputError(
        f"Line {line} of {path.name} has more cells than the header on line {top}. Put quotes "
        "round the cells that hold the separator, such as decimal commas, or name it with "
        "--separator. If each row starts with a name that has no header, as R writes them, pass "
        f"--row-names. If line {line} is the real header, pass --skip-rows {line - 1}."
    )


def _not_text(path: Path) -> InputError:
    return InputError(
        f"{path.name} is not text in the encoding that --encoding names or, by default, in UTF-8, "
        "UTF-16 or Windows-1252. Save it as UTF-8, or name its own, as in --encoding shift_jis."
    )
