"""Read ids, covariates and rewards from a user's table."""

import numpy as np
import pandas as pd

from optpolicy.common.arrays import BoolArray, FloatArray
from optpolicy.common.errors import InputError
from optpolicy.live.layout import Layout
from optpolicy.live.settings import MAX_COVARIATES, RESERVED, RuleSettings, logged_columns
from optpolicy.policies.rare import MOST_LEVELS, pooled, pooling_notes, rare_labels
from optpolicy.tables.columns import Table
from optpolicy.tables.labels import ERROR_CELL, MISSING_WORDS, fold, name_key
from optpolicy.tables.options import EVERY_COLUMN
from optpolicy.tables.reader import Reader

MAX_ID_LENGTH = 200  # room for an e-mail address or a hash; a longer cell is some other text
CONTROL = r"[\x00-\x1f]"
_EXPORTED = ("probability:", "covariate:", "amended from:", "amended at:")
_ROWS_SHOWN = 10


def refuse(table: Table, *faults: tuple[BoolArray, str]) -> None:
    """Reject the table if any row has one of the faults, naming such rows and their ids."""
    lines = []
    for rows, fault in faults:
        if count := int(rows.sum()):
            ids = table.text("id")[rows].head(_ROWS_SHOWN)
            named = ", ".join(f"row {row} (id {text[:40]!r})" for row, text in ids.items())
            lines.append(
                f"{fault}: {named}" + f" and {count - len(ids):,} more" * (count > len(ids))
            )
    if lines:
        raise InputError("\n  ".join([f"Nothing was taken from {table.source}.", *lines]))


def read_ids(table: Table) -> pd.Series:
    """Return the ids as they are typed, indexed by position."""
    table.check_ids("id")
    ids = table.text("id").astype(str).reset_index(drop=True)
    refuse(
        table,
        ((ids == "").to_numpy(), "The id is empty"),
        ((ids.str.len() > MAX_ID_LENGTH).to_numpy(), f"The id is over {MAX_ID_LENGTH} characters"),
        (ids.str.contains(CONTROL).to_numpy(), "The id has a line break or control code"),
        (ids.str.fullmatch(ERROR_CELL.pattern).to_numpy(), "The id is a spreadsheet's error"),
    )
    return ids


def read_past(reader: Reader, settings: RuleSettings) -> pd.DataFrame:
    """Return the covariates, with those of `adjust`. Their cells decide which are numbers."""
    table, taken = reader.table, set(map(name_key, [*RESERVED, *settings.outcomes]))
    names = settings.covariates or [name for name in table.names if name_key(name) not in taken]
    names = list(dict.fromkeys(map(table.name, [*names, *settings.adjust])))
    if both := set(map(table.name, settings.covariates)) & set(map(table.name, settings.adjust)):
        raise InputError(f"No rule reads {min(both)!r}, as --adjust names it. Name it only once.")
    if len(names) > MAX_COVARIATES:
        raise InputError(
            f"An experiment takes at most {MAX_COVARIATES} covariates, and {table.source} gives "
            f"{len(names)}. Choose them with --covariates."
        )
    for name in names:
        if name_key(name) in taken:
            raise InputError(f"The column {name!r} has a role of its own, and is no covariate.")
    for name in [*settings.missing, *settings.categorical, *settings.as_typed]:
        if name != EVERY_COLUMN and name_key(name) not in taken:
            table.name(name)
    past = pd.DataFrame({name: reader.covariate(name).array for name in names})
    # A short list may show each region once, and many more people will share it.
    long = {name: column for name, column in past.items() if column.nunique() > MOST_LEVELS}
    common = past.assign(**{name: pooled(own, rare_labels(own)) for name, own in long.items()})
    reader.warnings.extend(pooling_notes(past, common))
    return common


def read_outcomes(reader: Reader, layout: Layout) -> FloatArray:
    """Return the outcomes [rows, outcomes], with NaN for those that the table does not give."""
    held = set(map(name_key, reader.table.names))
    given = [name for name in layout.outcomes if name_key(name) in held]
    columns = {name: _read_outcome(reader, name) for name in given or layout.outcomes}
    return pd.DataFrame(columns).reindex(columns=list(layout.outcomes)).to_numpy(float)


def strange_columns(table: Table, layout: Layout) -> list[str]:
    """Return the columns of a table of outcomes that the experiment knows nothing of."""
    known = [*logged_columns(layout.action, layout.outcomes), *layout.known.describe()]
    keys = set(map(name_key, known))
    return [
        name
        for name in table.names
        if name_key(name) not in keys and not name_key(name).startswith(_EXPORTED)
    ]


def _read_outcome(reader: Reader, name: str) -> FloatArray:
    table, codes = reader.table, reader.options.missing_codes(name)
    reader.check_answers(name)
    values, column = table.numbers(name, codes).to_numpy(), table.text(name)
    declared = {"", *map(fold, codes)}
    for word in column[np.isnan(values)].unique():
        if fold(word) in MISSING_WORDS - declared:
            raise InputError(
                f"{table.cite(column, (column == word).to_numpy())}, which is not a number. If it "
                f"marks an outcome that has not arrived, empty the cell or pass --missing {word!r}."
            )
    return values
