"""Take outcomes into the log, all of a table or none."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from optpolicy.common.arrays import BoolArray, FloatArray
from optpolicy.live.driver import Driver
from optpolicy.live.ids import logged_ids
from optpolicy.live.inputs import (
    HALF_A_CENT,
    read_actions,
    read_ids,
    read_outcomes,
    refuse,
    strange_columns,
)
from optpolicy.live.store.batches import ROUNDING
from optpolicy.live.store.log import Log
from optpolicy.tables.labels import listing, name_key
from optpolicy.tables.reader import Reader

_MANGLED = " (a spreadsheet rewrites ids such as 007 or 1e5 unless the column is imported as text)"
_CONTRADICTED = (
    "The {0} is not the one assigned (check the ids; if they are right, remove the column {0!r}, "
    "and each outcome counts for what was assigned)"
)


@dataclass(frozen=True)
class Receipt:
    """What became of a table's rows.

    `recorded` rows hold a new outcome, `amended` ones a correction, and `repeated` ones only what
    was known. `empty` rows hold no outcome yet. `late` ones came after their batch was closed: they
    are kept, and the default counts in their place. `deployed` ones are of people who got the
    certified answer from the service. The columns `ignored` were not read, and `withdrawn` says
    that the amendments undid a stop. `str` gives the counts in words.

    Examples
    --------
    >>> print(Receipt(recorded=2, repeated=1))
    New rewards: 2. Rows recorded before: 1.
    """

    recorded: int = 0
    repeated: int = 0
    empty: int = 0
    late: int = 0
    amended: int = 0
    deployed: int = 0
    ignored: tuple[str, ...] = ()
    withdrawn: bool = False

    def __str__(self) -> str:
        fates = {
            "amended": self.amended,
            "recorded before": self.repeated,
            "with no reward yet": self.empty,
            "too late for a closed batch, kept but not counted": self.late,
            "of people who were served after the stop, and skipped": self.deployed,
        }
        others = [f" Rows {fate}: {count:,}." for fate, count in fates.items() if count]
        withdrawal = " The stop no longer holds, and is withdrawn." * self.withdrawn
        return f"New rewards: {self.recorded:,}." + "".join(others) + withdrawal


def record_outcomes(driver: Driver, reader: Reader, amend: bool) -> Receipt:
    """Add the table's outcomes, unless one of its rows is wrong.

    With `amend`, each of them counts in the place of whatever did before.
    """
    log = driver.log
    ids = logged_ids(log, reader.table, read_ids(reader.table))
    given = read_outcomes(reader, log.layout)
    columns = log.columns.outcomes
    late_columns = [f"late_{each}" for each in columns]
    rows = log.find(ids.tolist(), ["unit", "batch", "action", *columns, *late_columns])
    rows = rows.reindex(ids.index)
    timely, defaults = rows[columns].to_numpy(), log.defaults(rows).to_numpy()
    known, counted = _either(timely, rows[late_columns].to_numpy()), _either(timely, defaults)
    so_far = _either(known, log.layout.capped(log.totals(rows["unit"])))
    deployed = ids.isin(log.deployed.actions(ids[rows["unit"].isna()])).to_numpy()
    given, conflicts = np.where(deployed[:, None], np.nan, given), _differ(given, so_far)
    _check(log, reader, rows, ids[rows["unit"].isna() & ~deployed], given, conflicts & (not amend))
    first = _first_mentions(rows["unit"], given)
    amended = first & (conflicts | _differ(given, counted)) & amend
    new = first & np.isnan(known) & ~amended
    late = new & ~np.isnan(defaults)
    # Asked before the log changes, so that a rebuilt learner chooses as it first did.
    revising = bool((rows["batch"][amended.any(axis=1)] <= log.counts.last).any())
    was_stopped = revising and driver.stopped(driver.resume())
    _keep_amendments(log, rows["unit"], amended, np.where(conflicts, so_far, counted), given)
    counting, set_aside = new & ~late | amended, np.where(late, given, np.nan)
    for k, column in enumerate(columns):
        log.fill(column, rows["unit"], given[:, k], counting[:, k])
        log.fill(late_columns[k], rows["unit"], set_aside[:, k], (late | amended)[:, k])
    log.batches.count_missing(rows["batch"][(new | amended).any(axis=1)].unique())
    if ignored := strange_columns(reader.table, log.layout):
        reader.table.warn(f"Not recorded, as `new` declared no such outcome: {listing(ignored)}.")
    fates = {"amended": amended, "recorded": counting, "late": late, "repeated": ~np.isnan(given)}
    return Receipt(
        **_rows_by_fate(**fates, deployed=deployed[:, None]),
        ignored=tuple(ignored),
        withdrawn=revising and driver.revise(was_stopped),
    )


def _rows_by_fate(**cells: BoolArray) -> dict[str, int]:
    """Count each row under the first fate that one of its cells has, or else as empty."""
    fates = np.select([each.any(axis=1) for each in cells.values()], range(len(cells)), len(cells))
    counts = np.bincount(fates, minlength=len(cells) + 1).tolist()
    return dict(zip([*cells, "empty"], counts, strict=True))


def _check(
    log: Log,
    reader: Reader,
    rows: pd.DataFrame,
    unknown_ids: pd.Series,
    given: FloatArray,
    conflicts: BoolArray,
) -> None:
    unknown = rows.index.isin(unknown_ids.index)
    numeric = unknown_ids.str.fullmatch(r"[\d.,eE+-]+").any()
    faults = [(unknown, "The id was never assigned" + _MANGLED * bool(numeric))]
    if log.layout.action in map(name_key, reader.table.names):
        fault = _CONTRADICTED.format(log.layout.action)
        apart = np.abs(read_actions(reader, log.layout) - rows["action"].to_numpy(float))
        faults.append((apart > HALF_A_CENT, fault))
    by_unit = pd.DataFrame(given).groupby(rows["unit"].fillna(0))
    clashes = _differ(by_unit.transform("min").to_numpy(), by_unit.transform("max").to_numpy())
    clashes[unknown] = False
    for k, name in enumerate(log.layout.outcomes):
        what = name if name == "reward" else f"value of {name!r}"
        faults += [
            (
                log.layout.impossible(name, given[:, k]),
                f"The {what} is {log.layout.why_impossible(name)}",
            ),
            (
                conflicts[:, k],
                f"The {what} conflicts with the one recorded (--amend corrects that)",
            ),
            (clashes[:, k], f"The id is listed again with a conflicting {what}"),
        ]
    refuse(reader.table, *faults)


def _keep_amendments(
    log: Log, units: pd.Series, amended: BoolArray, old: FloatArray, new: FloatArray
) -> None:
    rows, outcomes = np.nonzero(amended)
    names = np.array(list(log.layout.outcomes))[outcomes]
    columns = units.to_numpy()[rows], names, old[amended], new[amended]
    log.add_amendments(zip(*(each.tolist() for each in columns), strict=True))


def _first_mentions(units: pd.Series, given: FloatArray) -> BoolArray:
    """Return the cells that give an outcome of a unit for the first time in the table."""
    filled = ~np.isnan(given)
    return filled & np.column_stack([~units.where(each).duplicated() for each in filled.T])


def _either(first: FloatArray, otherwise: FloatArray) -> FloatArray:
    return np.where(np.isnan(first), otherwise, first)


def _differ(first: FloatArray, second: FloatArray) -> BoolArray:
    """Return where both are numbers, and not the same one."""
    return np.abs(first - second) > ROUNDING * np.abs(second)
