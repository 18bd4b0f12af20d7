"""The table of batches, with the proposal by which each is played."""

import json
import time
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from optpolicy.live.store.file import Store, first_cell

ROUNDING = 1e-14  # a spreadsheet keeps 15 digits


def now() -> float:
    """Return the time in seconds since 1970."""
    return time.time()


def clock(ago: timedelta = timedelta()) -> str:
    """Return the time, or an earlier one, as text that sorts in the order of time."""
    return (datetime.fromtimestamp(now(), UTC) - ago).isoformat(timespec="seconds")


@dataclass(frozen=True)
class LoggedBatch:
    """A row of the table of batches. Its units are numbered on from `first_unit`.

    `floor` is the least probability that any unit could have had. A batch of `assign_one` has a
    `capacity`, and is `open` while it takes units. `missing` units still await an outcome. Once it
    is closed, `defaults` (JSON) stand for those of `defaulted` units, `late` of which came with
    another value afterwards, and the worst case for those of `unknown` units. `shifted` names a
    covariate in which it is unlike the batches before or, for the first, the past covariates.
    """

    batch: int
    assigned_at: str
    last_assigned_at: str
    first_unit: int
    units: int
    floor: float
    capacity: int | None
    open: bool
    defaults: str | None
    missing: int
    defaulted: int
    unknown: int
    late: int
    shifted: str | None

    @property
    def last_unit(self) -> int:
        """The number of its last unit, which is also the size of the log up to there."""
        return self.first_unit + self.units - 1

    @property
    def begun(self) -> float:
        """The time of its first unit, in seconds since 1970."""
        return datetime.fromisoformat(self.assigned_at).timestamp()

    @property
    def served(self) -> bool:
        """Whether its units came one at a time."""
        return self.capacity is not None

    @property
    def stand_ins(self) -> list[float | None]:
        """Each outcome's default, or None for the worst case. Empty until the batch is closed."""
        return json.loads(self.defaults or "[]")


class Batches:
    """Each list of batches is in the order of their assignment."""

    def __init__(self, store: Store, outcomes: list[str]) -> None:
        self._store, self._outcomes = store, outcomes

    @property
    def last(self) -> int:
        """The number of the latest batch, or 0."""
        return first_cell(self._store, "SELECT max(batch) FROM batches") or 0

    def open(self) -> LoggedBatch | None:
        """Return the batch that takes single units, if there is one."""
        return next(iter(self._where("batch = (SELECT max(batch) FROM batches) AND open")), None)

    def numbered(self, numbers: Iterable[float]) -> list[LoggedBatch]:
        """Return the batches with these numbers."""
        listed = json.dumps([int(each) for each in numbers])
        return self._where("batch IN (SELECT value FROM json_each(?))", listed)

    def after(self, batch: int) -> list[LoggedBatch]:
        """Return the later batches."""
        return self._where("batch > ?", batch)

    def overtaken(self, after: int) -> list[LoggedBatch]:
        """Return the later batches that miss outcomes, although the next one has ended."""
        ended = "(SELECT max(batch) FROM batches WHERE NOT open)"
        return self._where(f"batch > ? AND batch < {ended} AND missing", after)

    def incomplete(self, since: str) -> list[LoggedBatch]:
        """Return the batches that are open or lack an outcome, and have no unit after `since`."""
        return self._where("(open OR missing OR unknown) AND last_assigned_at <= ?", since)

    def overdue(self, after: int, since: str) -> LoggedBatch | None:
        """Return the first later batch that has ended, waits, and has no unit from `since` on."""
        first = "SELECT min(batch) FROM batches WHERE batch > ? AND missing AND NOT open"
        return next(
            iter(self._where(f"batch = ({first}) AND last_assigned_at < ?", after, since)), None
        )

    def defaulted(self) -> list[LoggedBatch]:
        """Return the batches in which a default stands for an outcome."""
        return self._where("defaulted")

    def shifted(self) -> list[LoggedBatch]:
        """Return the batches that are unlike the units before them."""
        return self._where("shifted NOT NULL")

    def proposal(self, batch: int) -> str | None:
        """Return the JSON text of a batch's proposal. Batches of format 1 have none."""
        return first_cell(self._store, "SELECT plan FROM plans WHERE batch = ?", batch)

    def begin(self, proposal: dict[str, Any], floor: float, capacity: int | None) -> LoggedBatch:
        """Append an empty batch, which stays open if it has a `capacity`."""
        batch, now = self.last + 1, clock()
        self._store.execute(
            "INSERT INTO batches (batch, assigned_at, last_assigned_at, floor, capacity, open, "
            "first_unit) SELECT ?, ?, ?, ?, ?, ?, coalesce(max(unit), 0) + 1 FROM units",
            [batch, now, now, float(floor), capacity, capacity is not None],
        )
        self._store.execute("INSERT INTO plans VALUES (?, ?)", [batch, json.dumps(proposal)])
        return self.numbered([batch])[0]

    def update(self, batch: int, **fields: Any) -> None:
        """Set fields of a batch."""
        changes = ", ".join(f"{name} = ?" for name in fields)
        query = f"UPDATE batches SET {changes} WHERE batch = ?"
        self._store.execute(query, [*fields.values(), batch])

    def count_missing(self, numbers: Iterable[float]) -> None:
        """Count anew what these batches lack, after a change to their outcomes or defaults."""
        for batch in self.numbered(numbers):
            tests = {fate: list[str]() for fate in ("missing", "defaulted", "unknown", "late")}
            values: dict[str, Any] = dict(zip(self._outcomes, batch.stand_ins, strict=False))
            values |= {"first": batch.first_unit, "last": batch.last_unit, "rounding": ROUNDING}
            for name in self._outcomes:
                fate = "unknown" if values.get(name) is None else "defaulted"
                tests[fate if batch.stand_ins else "missing"].append(f"{name} IS NULL")
                if fate == "defaulted":
                    tests["late"].append(f"abs(late_{name} - :{name}) > :rounding * abs(:{name})")
            totals = ", ".join(f"total({' OR '.join(each) or 0})" for each in tests.values())
            query = f"SELECT {totals} FROM units WHERE unit BETWEEN :first AND :last"
            counts = self._store.execute(query, values).fetchone()
            self.update(batch.batch, **dict(zip(tests, counts, strict=True)))

    def _where(self, condition: str, *values: Any) -> list[LoggedBatch]:
        query = f"SELECT * FROM batches WHERE {condition} ORDER BY batch"
        return [LoggedBatch(*row) for row in self._store.execute(query, values)]
