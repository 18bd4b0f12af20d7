"""What a sheet's XML says beside its values, which openpyxl drops when it streams the rows."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import IO, Self
from xml.etree.ElementTree import iterparse

from openpyxl.utils import coordinate_to_tuple, range_boundaries

from optpolicy.tables.limits import check_rows

_TRUE = ("1", "true")


@dataclass
class Marks:
    """Rows count from 1, and columns from 0.

    `merged` lists each range's columns and last row under its first row. `uncalculated` gives each
    column's first row with a formula that no program has worked out.
    """

    hidden: set[int] = field(default_factory=set)
    merged: dict[int, list[tuple[range, int]]] = field(default_factory=lambda: defaultdict(list))
    uncalculated: dict[int, int] = field(default_factory=dict)

    @classmethod
    def read(cls, sheet: IO[bytes], workbook: IO[bytes], source: str) -> Self:
        """Read the XML of a sheet and of its workbook.

        A library that writes a formula stores no value or a 0, and asks for a calculation when the
        file is opened. A spreadsheet program withdraws that request as it saves.
        """
        pending = any(part.get("fullCalcOnLoad") in _TRUE for _, part in iterparse(workbook))
        marks, row, zeros, calculated = cls(), 0, dict[int, int](), set()
        for _, element in iterparse(sheet):
            space, _, tag = element.tag.rpartition("}")
            if tag == "mergeCell":
                left, top, right, bottom = range_boundaries(element.get("ref"))
                marks.merged[top].append((range(left - 1, right), bottom))
            elif tag == "row":
                check_rows(row := int(element.get("r", row + 1)), source)
                if element.get("hidden") in _TRUE:
                    marks.hidden.add(row)
                for at, cell in enumerate(element):
                    if cell.find(space + "}f") is None:
                        continue
                    column = coordinate_to_tuple(cell.get("r"))[1] - 1 if cell.get("r") else at
                    value = cell.findtext(space + "}v")
                    if not value and cell.get("t") not in ("str", "inlineStr"):
                        marks.uncalculated.setdefault(column, row)
                    elif pending and value in ("0", "", None):
                        zeros.setdefault(column, row)
                    else:
                        calculated.add(column)
                element.clear()
        marks.uncalculated |= {at: row for at, row in zeros.items() if at not in calculated}
        return marks
