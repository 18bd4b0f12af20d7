"""The options of every command that reads a table."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from optpolicy.common.table_format import TableFormat


def _option(description: str) -> Any:
    return typer.Option(help=description, rich_help_panel="Reading the file", show_default=False)


Separator = Annotated[str | None, _option('Between cells, such as ";" or tab. Default: a comma.')]
Decimal = Annotated[str | None, _option("The decimal mark, . or , where a column leaves doubt.")]
Encoding = Annotated[str | None, _option("Of a text file, such as cp1252. Default: UTF-8.")]
SkipRows = Annotated[int | None, _option("The number of rows above the header.")]
Sheet = Annotated[str | None, _option("The sheet of an Excel file. Default: the first.")]


def table_format(
    separator: Separator, decimal: Decimal, encoding: Encoding, skip_rows: SkipRows, sheet: Sheet
) -> "TableFormat":
    """Return the layout that the options describe. Those left out keep their defaults."""
    from optpolicy.common.table_format import TableFormat
    from optpolicy.common.validation import validate

    options = {
        "separator": separator,
        "decimal": decimal,
        "encoding": encoding,
        "skip_rows": skip_rows,
        "sheet": sheet,
    }
    given = {name: value for name, value in options.items() if value is not None}
    return validate(TableFormat, given, "The table's format")
