"""The log of units and batches, which is the truth of an experiment. All else follows from it."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from optpolicy.common.arrays import BoolArray, FloatArray
from optpolicy.live.layout import Layout
from optpolicy.live.store import batches
from optpolicy.live.store.batches import Batches, clock
from optpolicy.live.store.counts import Counts
from optpolicy.live.store.deployed import DeployedUnits
from optpolicy.live.store.events import Events
from optpolicy.live.store.file import Store, first_cell, matching, parsed
from optpolicy.policies.covariates import Numeric

_ROWS_AT_ONCE = 50_000  # as tuples, rows take ten times the memory of a frame
_OUTCOME = re.compile(r"(late_)?(reward|y\d+)")


@dataclass(frozen=True)
class Columns:
    """The units' columns. Each outcome has a second one, with `late_` in front."""

    outcomes: list[str]
    probabilities: list[str]
    covariates: list[str]
    adjust: list[str]

    @classmethod
    def of(cls, layout: Layout) -> "Columns":
        """Number the columns, so that no user's name is ever part of a query."""
        return cls(
            ["reward", *(f"y{k}" for k in range(1, len(layout.outcomes)))],
            [f"p{k}" for k in range(len(layout.labels) if layout.labels else 1)],
            [f"x{k}" for k in range(len(layout.grid.covariates))],
            [f"z{k}" for k in range(len(layout.adjust.covariates))],
        )

    @property
    def assigned(self) -> list[str]:
        """The columns that are filled when a unit gets its action."""
        return [*self.probabilities, *self.covariates, *self.adjust]


class LoggedUnit(NamedTuple):
    """A row of the table of units. An outcome is None until it is final."""

    unit: int
    batch: int
    action: Any
    outcomes: Sequence[float | None]
    probabilities: Sequence[float]
    covariates: Sequence[Any]


def fixed_documents(store: Store) -> list[tuple[str, str]]:
    """Return the names and texts of the documents that fix the layout, in a store of any format."""
    query = "SELECT * FROM documents WHERE name IN ('settings', 'grid', 'adjust')"
    return store.execute(query).fetchall()


class Log:
    """An experiment's tables, inside one transaction."""

    def __init__(self, store: Store, layout: Layout) -> None:
        self._store, self.layout, self.columns = store, layout, Columns.of(layout)
        self.batches, self.counts = Batches(store, self.columns.outcomes), Counts(store)
        self.events, self.deployed = (
            Events(store, layout, self.columns.outcomes),
            DeployedUnits(store),
        )

    def read(self, name: str, default: Any = None) -> Any:
        """Return a JSON document. One that need not exist has a `default`."""
        text = first_cell(self._store, "SELECT value FROM documents WHERE name = ?", name)
        return default if text is None and default is not None else parsed(name, text)

    def write(self, name: str, document: Any) -> None:
        """Store a JSON document."""
        self._store.execute("REPLACE INTO documents VALUES (?, ?)", [name, json.dumps(document)])

    @property
    def size(self) -> int:
        """The number of units."""
        return first_cell(self._store, "SELECT max(unit) FROM units") or 0

    def actions(self, ids: Sequence[str]) -> dict[str, Any]:
        """Return what these ids were given, in the experiment or after its stop."""
        logged = matching(self._store, "units", "id", ids, ["action"])
        return self.deployed.actions(ids) | dict(logged)

    def lookup(self, ids: Iterable[str]) -> dict[str, LoggedUnit]:
        """Return the units with these ids, without the milliseconds that a frame costs."""
        own = self.columns
        names = ["unit", "batch", "action", *own.outcomes, *own.probabilities, *own.covariates]
        first = 4 + len(own.outcomes)
        second = first + len(own.probabilities)
        return {
            row[0]: LoggedUnit._make((*row[1:4], row[4:first], row[first:second], row[second:]))
            for row in matching(self._store, "units", "id", ids, names)
        }

    def totals(self, units: pd.Series, *, late: bool = False) -> pd.DataFrame:
        """Return the totals of these units' events, and NaN where they have none."""
        numbers = units.dropna().astype(int).tolist() if self.events.exist else []
        sums = self.events.totals(numbers, late=late)
        table = pd.DataFrame(list(sums.values()), list(sums), self.columns.outcomes, float)
        return table.reindex(units).set_axis(units.index)

    def ever_recorded(self, column: str) -> bool:
        """Return whether any unit has a value of this outcome."""
        return bool(first_cell(self._store, f"SELECT 1 FROM units WHERE {column} NOT NULL LIMIT 1"))

    def find(self, ids: Sequence[str], columns: list[str]) -> pd.DataFrame:
        """Return these columns of the units with these ids, indexed by their position in `ids`."""
        names = ", ".join(f"units.{each}" for each in columns)
        query = (
            f"SELECT wanted.key, {names} FROM json_each(?) AS wanted "
            "CROSS JOIN units ON units.id = wanted.value"
        )
        return self._frame(query, json.dumps(ids)).set_index("key")

    def units(self, first: int, last: int) -> pd.DataFrame:
        """Return a range of units."""
        query = "SELECT * FROM units WHERE unit BETWEEN ? AND ? ORDER BY unit"
        return self._frame(query, first, last)

    def sample(self, last: int, most: int) -> pd.DataFrame:
        """Return units spread evenly over the log, up to the unit `last`."""
        numbers = np.linspace(1, last, min(most, last)).astype(int).tolist()
        query = "SELECT * FROM units WHERE unit IN (SELECT value FROM json_each(?))"
        return self._frame(query, json.dumps(numbers))

    def covariates(self, units: pd.DataFrame) -> pd.DataFrame:
        """Return the covariates of `units` under the user's names, those of `adjust` included."""
        own = [*self.columns.covariates, *self.columns.adjust]
        pairs = zip(self.layout.known.covariates, own, strict=True)
        columns = {
            each.name: units[column].astype(float if isinstance(each, Numeric) else object)
            for each, column in pairs
        }
        return pd.DataFrame(columns, units.index)

    def baseline(self, units: pd.DataFrame) -> FloatArray:
        """Return the columns of `adjust`: numbers as they are, and labels as their bins."""
        values = self.covariates(units)
        columns = [
            values[each.name] if isinstance(each, Numeric) else each.encode(values[each.name])
            for each in self.layout.adjust.covariates
        ]
        return np.array(columns, float).T

    def defaults(self, units: pd.DataFrame) -> pd.DataFrame:
        """Return the default of each of these units' outcomes, and NaN where it has none."""
        own = self.batches.numbered(units["batch"].dropna().unique())
        closed = [each for each in own if each.defaults]
        table = pd.DataFrame(
            [each.stand_ins for each in closed],
            [each.batch for each in closed],
            self.columns.outcomes,
        )
        return table.astype(float).reindex(units["batch"]).set_axis(units.index)

    def add_units(self, batch: int, rows: Iterable[Sequence[Any]]) -> None:
        """Append units to the latest batch. A row has id, action, probabilities, covariates."""
        names = ["id", "action", *self.columns.assigned]
        added = self._store.executemany(  # SQLite makes NaN NULL
            f"INSERT INTO units (batch, assigned_at, {', '.join(names)}) "
            f"VALUES ({batch:d}, {batches.now():.3f}{', ?' * len(names)})",
            rows,
        ).rowcount
        self._store.execute(
            "UPDATE batches SET units = units + ?, missing = missing + ?, last_assigned_at = ? "
            "WHERE batch = ?",
            [added, added, clock(), batch],
        )

    def fill(self, column: str, units: pd.Series, values: FloatArray, where: BoolArray) -> None:
        """Set a column of the units with these numbers, at the rows `where`."""
        numbers = units.to_numpy()[where]
        order = numbers.argsort()  # SQLite then visits each page once
        rows = zip(values[where][order].tolist(), numbers[order].tolist(), strict=True)
        self._store.executemany(f"UPDATE units SET {column} = ? WHERE unit = ?", rows)

    def add_amendments(self, rows: Iterable[Sequence[Any]]) -> None:
        """Keep corrections. A row has the unit, the outcome's name, and its old and new value."""
        now, query = clock(), "INSERT INTO amendments VALUES (?, ?, ?, ?, ?)"
        self._store.executemany(query, ((*row, now) for row in rows))

    def amendments(self) -> pd.DataFrame:
        """Return every correction, in the order of time."""
        return self._frame("SELECT * FROM amendments ORDER BY rowid")

    def amended(self) -> tuple[int, str | None]:
        """Return the number of units with a correction, and the time of the last."""
        query = "SELECT count(DISTINCT unit), max(amended_at) FROM amendments"
        return self._store.execute(query).fetchone()

    def _frame(self, query: str, *values: Any) -> pd.DataFrame:
        cursor = self._store.execute(query, values)
        names = [column[0] for column in cursor.description]
        numbers = dict.fromkeys(filter(_OUTCOME.fullmatch, names), float)
        parts = [
            pd.DataFrame.from_records(rows, columns=names).astype(numbers)
            for rows in iter(lambda: cursor.fetchmany(_ROWS_AT_ONCE), [])
        ]
        empty = np.zeros((0, len(names)), int)
        parts = parts or [pd.DataFrame(empty, columns=names).astype(numbers)]
        return pd.concat(parts, ignore_index=True)
