"""The files of Stata, SPSS and SAS."""

import codecs
import mmap
from pathlib import Path
from typing import Any

import pyreadstat

from optpolicy.common.errors import InputError
from optpolicy.tables.columns import Table
from optpolicy.tables.format import TableFormat
from optpolicy.tables.header import Header, Wanted
from optpolicy.tables.labels import spell
from optpolicy.tables.limits import MAX_ROWS, check_rows
from optpolicy.tables.precision import untruncated
from optpolicy.tables.value_labels import ValueLabels

_READERS: dict[str, Any] = {
    ".dta": pyreadstat.read_dta,
    ".sav": pyreadstat.read_sav,
    ".zsav": pyreadstat.read_sav,
    ".xpt": pyreadstat.read_xport,
    ".sas7bdat": pyreadstat.read_sas7bdat,
}
_DATA_SET = b"HEADER RECORD*******MEMB"  # starts each one in a SAS transport file


def read_statistical(path: Path, layout: TableFormat, wanted: Wanted) -> Table:
    """Read a file with its codes and value labels apart. Declared missing values are missing."""
    ending = path.suffix.lower()
    read, encoding = _READERS[ending], layout.encoding and _for_iconv(layout.encoding)
    if ending == ".xpt":
        _check_one_data_set(path)
    _, about = read(str(path), metadataonly=True, encoding=encoding)
    check_rows(about.number_rows or 0, path.name)  # a SAS transport file does not say
    header = Header(about.column_names, path.name)
    chosen = [about.column_names[position] for position in header.choose(wanted)]
    frame, about = read(str(path), usecols=chosen, row_limit=MAX_ROWS + 1, encoding=encoding)
    frame = frame.infer_objects()  # whole numbers beside missing values come as objects
    for name in frame.select_dtypes("float"):
        width = about.variable_storage_width[name]
        if about.readstat_variable_types[name] == "float":
            frame[name] = frame[name].astype("float32")
        elif width < 8 and ending in (".xpt", ".sas7bdat"):
            frame[name] = untruncated(frame[name].to_numpy(), width, ibm=ending == ".xpt")
    labels = {
        spell(name): ValueLabels(own, ordered=about.variable_measure.get(name) != "nominal")
        for name, own in about.variable_value_labels.items()
    }
    frame.index += 1
    return Table(frame, path.name, layout, header=header, value_labels=labels)


def _for_iconv(encoding: str) -> str:
    return codecs.lookup(encoding).name.removesuffix("-sig").replace("euc_", "euc-")


def _check_one_data_set(path: Path) -> None:
    """The reader would take a second data set's bytes for further rows of the first."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if content.find(_DATA_SET) != content.rfind(_DATA_SET):
            raise InputError(
                f"{path.name} holds several data sets. Export the one that you mean to a file of "
                "its own."
            )
