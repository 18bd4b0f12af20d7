"""Read ids, covariates and rewards from a user's table."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from optpolicy.common.arrays import BoolArray, FloatArray
from optpolicy.common.errors import InputError
from optpolicy.live.layout import Layout
from optpolicy.live.settings import MAX_COVARIATES, RESERVED, RuleSettings, logged_columns
from optpolicy.policies.rare import MOST_LEVELS, pooled, pooling_notes, rare_labels
from optpolicy.rules.document import position
from optpolicy.tables.columns import Table
from optpolicy.tables.labels import ERROR_CELL, MISSING_WORDS, fold, name_key
from optpolicy.tables.options import EVERY_COLUMN
from optpolicy.tables.reader import Reader
from optpolicy.tables.synonyms import synonyms, unpadded

MAX_ID_LENGTH = 200  # room for an e-mail address or a hash; a longer cell is some other text
CONTROL = r"[\x00-\x1f]"
HALF_A_CENT = 0.00501  # by which a price may have been rounded for the customer
_EXPORTED = ("probability:", "total:", "covariate:", "amended from:", "amended at:")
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


def read_ids(table: Table, name: str = "id") -> pd.Series:
    """Return the ids, or another column of keys, as they are typed and indexed by position."""
    table.check_ids(name)
    ids = table.text(name).astype(str).reset_index(drop=True)
    faults = {
        "is empty": ids == "",
        f"is over {MAX_ID_LENGTH} characters": ids.str.len() > MAX_ID_LENGTH,
        "has a line break or control code": ids.str.contains(CONTROL),
        "is a spreadsheet's error": ids.str.fullmatch(ERROR_CELL.pattern),
    }
    refuse(table, *((rows.to_numpy(), f"The {name} {fault}") for fault, rows in faults.items()))
    return ids


def read_actions(reader: Reader, layout: Layout) -> FloatArray:
    """Return the prices that a table states, or the actions as `stated_action` reads them."""
    if layout.labels is None:
        return reader.measurements(layout.action).to_numpy()
    cells, codes = reader.table.text(layout.action), reader.options.missing_codes(layout.action)
    named = {cell: stated_action(cell, layout.labels, codes) for cell in cells.unique()}
    return cells.map(named).to_numpy(float)


def stated_action(cell: str, labels: Sequence[str], missing: Iterable[str]) -> int | None:
    """Return the position of the action that a cell names, −1 for none, and None if it is blank."""
    for spelling in (cell, synonyms(labels).get(unpadded(fold(cell)), "")):
        if (found := position(spelling, labels)) is not None:
            return found
    return None if fold(cell) in {"", *MISSING_WORDS, *map(fold, missing)} else -1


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
