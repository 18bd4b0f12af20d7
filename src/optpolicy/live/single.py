"""Read one unit as a row of a table would be read, without the milliseconds that a table costs."""

import math
import re
from collections.abc import Hashable, Mapping
from functools import lru_cache
from typing import Any
from uuid import UUID

import pandas as pd

from optpolicy.common.errors import InputError, suggestion
from optpolicy.live.inputs import CONTROL, MAX_ID_LENGTH
from optpolicy.policies.covariates import Covariate, Numeric
from optpolicy.policies.grid import Grid
from optpolicy.tables.ids import ROUNDED_ADVICE, is_rounded
from optpolicy.tables.labels import ERROR_CELL, name_key, spell
from optpolicy.tables.options import ColumnOptions
from optpolicy.tables.reader import Reader

Unit = tuple[str, list[Any]]
"""An id, and its values of the covariates."""

_PLAIN_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_LABELS_KEPT = 10_000  # a few megabytes


def read_unit(unit: Any, grid: Grid, options: ColumnOptions) -> Unit:
    """Return the unit's id, and its value of each covariate."""
    if not isinstance(unit, Mapping | pd.Series):
        raise InputError("Give one unit as a dictionary of its id and covariates.")
    values = []
    for each in grid.covariates:
        value = cell_of(unit, each.name)
        codes = tuple(options.missing_codes(each.name)) if options.missing else ()
        if (
            isinstance(each, Numeric)
            and _is_plain(value)
            and float(str(value)) not in _numbers(codes)
        ):
            values.append(float(str(value)))
        else:
            values.append(_as_in_a_table(each, value, codes))
    return read_id(cell_of(unit, "id")), values


def cell_of(unit: Any, name: str, what: str = "unit") -> Hashable:
    """Return one value of a mapping, whose keys are matched as the names of columns are."""
    keys = [name] if name in unit else [k for k in dict(unit) if name_key(k) == name_key(name)]
    if len(keys) != 1:
        hint = suggestion(name, list(map(str, dict(unit))))
        blank = ", which is None (in JSON, null) if it is missing" * (name not in ("id", "event"))
        raise InputError(f"The {what} needs one {name!r}{blank}.{hint}")
    if not pd.api.types.is_scalar(value := unit[keys[0]]) and not isinstance(value, UUID):
        raise InputError(f"The {what}'s {name!r} must be one number or text.")
    return None if pd.isna(value) else value


def read_id(value: Hashable, name: str = "id") -> str:
    """Return an id, or another key, as text."""
    if is_rounded(value):
        raise InputError(f"The {name} {value} is {ROUNDED_ADVICE}")
    text = "" if value is None else value.strip() if isinstance(value, str) else spell(value)
    if not 0 < len(text) <= MAX_ID_LENGTH or re.search(CONTROL, text) or ERROR_CELL.fullmatch(text):
        raise InputError(
            f"An {name} has 1 to {MAX_ID_LENGTH} characters, no control code and no cell error "
            f"(got {text[:40]!r})."
        )
    return text


def _is_plain(value: Any) -> bool:
    """Single precision is read through its decimal, as in a table."""
    is_number = isinstance(value, float) or _PLAIN_NUMBER.fullmatch(str(value))
    return bool(is_number) and math.isfinite(float(str(value)))


@lru_cache
def _numbers(codes: tuple[str, ...]) -> set[float]:
    return set(pd.to_numeric(pd.Series(codes, dtype=str), errors="coerce"))


@lru_cache(_LABELS_KEPT, typed=True)
def _as_in_a_table(covariate: Covariate, value: Hashable, codes: tuple[str, ...]) -> Any:
    name, numeric = covariate.name, isinstance(covariate, Numeric)
    as_typed = [name] * getattr(covariate, "as_typed", False)
    options = ColumnOptions.model_validate({"missing": codes, "as_typed": as_typed})
    huge = isinstance(value, int) and value.bit_length() > 64  # which pandas may fail to convert
    table = pd.DataFrame({name: [str(value) if huge else value]})
    cell = covariate.read(Reader.open(table, options, called="the unit"))
    return float(cell.iloc[0]) if numeric else next(iter(cell.dropna()), None)
