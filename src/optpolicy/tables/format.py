"""How a user's table file is laid out, where the file cannot say so itself."""

import codecs
from functools import partial
from typing import Annotated, Literal

from pydantic import Field, field_validator

from optpolicy.common.flags import Flag
from optpolicy.common.validation import Strict

_flag = partial(Flag, panel="Reading the file")


class TableFormat(Strict):
    """Options of the table reader. Messages name them as `--skip-rows`, `--decimal` and so on."""

    separator: Annotated[
        str | None, _flag('Between cells, such as ";" or tab. Default: detected.', "TEXT")
    ] = Field(default=None, pattern=r'^[^"\r\n]$')
    decimal: Annotated[
        Literal[".", ","] | None,
        _flag("The decimal mark, . or , where a column leaves doubt.", "MARK"),
    ] = None
    percent: Annotated[
        Literal["shown", "fraction"] | None, _flag("Read 60% as 60, or as 0.6.", "shown|fraction")
    ] = None
    encoding: Annotated[
        str | None, _flag("Of text that is not UTF-8, UTF-16 or Windows-1252.", "NAME")
    ] = None
    skip_rows: Annotated[int, _flag("The number of rows above the header.", "N")] = Field(
        default=0, ge=0, le=10_000
    )
    skip_below: Annotated[
        int | None, _flag("The number of rows, such as units, between header and data.", "N")
    ] = Field(default=None, ge=0, le=10_000)
    row_names: Annotated[bool, _flag("Each row starts with a name that has no header.")] = False
    totals: Annotated[
        Literal["drop", "keep"] | None, _flag("Rows that look like totals or notes.", "drop|keep")
    ] = None
    hidden_rows: Annotated[
        Literal["drop", "keep"] | None, _flag("Rows that a sheet hides or filters.", "drop|keep")
    ] = None
    sheet: Annotated[
        str | None, _flag("The sheet of an Excel file. Default: the first visible.", "NAME")
    ] = Field(default=None, coerce_numbers_to_str=True)

    @field_validator("separator", mode="before")
    @classmethod
    def _spelled_tab(cls, separator: object) -> object:
        return "\t" if separator in ("tab", r"\t") else separator

    @field_validator("encoding")
    @classmethod
    def _known(cls, encoding: str | None) -> str | None:
        try:
            codecs.lookup(encoding or "utf-8")
        except LookupError:
            raise ValueError("unknown encoding; usual ones are utf-8, cp1252 and utf-16") from None
        return encoding

    @property
    def of_numbers(self) -> dict[str, str]:
        """What is stated of how numbers are written, which a rule keeps for later tables."""
        return self.model_dump(include={"decimal", "percent"}, exclude_none=True)
