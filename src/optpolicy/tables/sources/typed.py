"""Tables whose columns have types: data frames and Parquet."""

from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from optpolicy.common.errors import InputError
from optpolicy.tables.columns import Table
from optpolicy.tables.format import TableFormat
from optpolicy.tables.header import Header, Wanted
from optpolicy.tables.limits import check_bytes, check_rows

_MEASURED_ROWS = 1024  # at once, so that even cells of a megabyte fit in memory
_EXACT = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}


def read_frame(frame: Any, source: str, layout: TableFormat, wanted: Wanted) -> Table:
    """Read a frame of pandas or Polars, or an Arrow table."""
    if isinstance(frame, pd.DataFrame):
        header = Header(frame.columns, source)
        return Table(frame.iloc[:, header.choose(wanted)], source, layout, header=header)
    if not (hasattr(frame, "__arrow_c_stream__") and hasattr(frame, "columns")):
        raise InputError(
            "Give a table as a file's path, or as a data frame of pandas, Polars or Arrow (got "
            f"{type(frame).__name__})."
        )
    if hasattr(frame, "collect_schema"):  # Arrow lacks the longest integers of Polars
        frame = frame.cast({n: str for n, kind in frame.schema.items() if "Int128" in str(kind)})
    table = pa.table(frame)  # which copies no cells
    check_rows(len(table), source)
    header = Header(table.column_names, source)
    return Table(_from_arrow(table.select(header.choose(wanted))), source, layout, header=header)


def read_parquet(path: Path, layout: TableFormat, wanted: Wanted) -> Table:
    """Read a file, or a folder of them. An index that pandas stored under a name is a column."""
    files = _dataset(path)
    check_rows(files.count_rows(), path.name)
    indexes = (files.schema.pandas_metadata or {}).get("index_columns", ())
    ranges = {
        index["name"]: range(index["start"], index["stop"], index["step"])
        for index in indexes
        if isinstance(index, dict) and index["name"] not in (None, *files.schema.names)
    }
    names = [*ranges, *files.schema.names]
    header = Header(["" if str(n).startswith("__index_level_") else n for n in names], path.name)
    chosen = [names[at] for at in header.choose(wanted) if names[at] not in ranges]
    _measure(files, chosen, path.name)
    frame = _from_arrow(files.to_table(chosen))
    for name, numbers in ranges.items():
        if len(numbers) == len(frame):
            frame[name] = numbers
    return Table(frame.set_axis(frame.index + 1), path.name, layout, header=header)


def _dataset(path: Path) -> Any:
    """Folders named like `site=007` give a column of text, and each file may add columns."""
    from pyarrow import dataset

    if not path.is_dir():
        return dataset.dataset(path)
    files = [part.as_posix() for part in sorted(path.rglob("[!._]*.parquet")) if part.is_file()]
    if not files:
        raise InputError(f"{path} is a folder, and holds no .parquet file.")
    folders = (folder for file in files for folder in Path(file).relative_to(path).parts[:-1])
    keys = pa.schema({folder.split("=")[0]: pa.string() for folder in folders if "=" in folder})
    own = [part.physical_schema for part in dataset.dataset(files).get_fragments()]
    schema = pa.unify_schemas([*own, keys], promote_options="permissive")
    partitioning = dataset.partitioning(keys, flavor="hive")
    return dataset.dataset(files, schema, partitioning=partitioning, partition_base_dir=str(path))


def _measure(files: Any, names: list[str], source: str) -> None:
    """Judge the size that the columns unpack to, of which a file's own figures tell nothing."""
    from pyarrow.parquet import ParquetFile

    size = 0
    for part in files.files:
        with ParquetFile(part) as file:
            for batch in file.iter_batches(_MEASURED_ROWS, columns=names, use_threads=False):
                check_bytes(size := size + batch.get_total_buffer_size(), source)


def _from_arrow(table: pa.Table) -> pd.DataFrame:
    """Long whole numbers, such as ids, stay exact beside missing values."""
    return table.to_pandas(ignore_metadata=True, types_mapper=_EXACT.get)
