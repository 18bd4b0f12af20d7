"""The table of events, and the totals that they make for each unit."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from optpolicy.live.layout import Layout
from optpolicy.live.store import batches
from optpolicy.live.store.file import Store, first_cell, matching


class Events:
    """An event is `late` if it came once its unit's outcomes were final. It then adds nothing."""

    def __init__(self, store: Store, layout: Layout, outcomes: list[str]) -> None:
        self._store, self._outcomes = store, outcomes
        self._ranges = dict(zip(outcomes, layout.outcomes.values(), strict=True))

    @property
    def exist(self) -> bool:
        """Whether any is kept."""
        return bool(first_cell(self._store, "SELECT 1 FROM events LIMIT 1"))

    def find(self, keys: Iterable[str]) -> dict[str, Sequence[Any]]:
        """Return the unit and then the outcomes of the events with these keys."""
        rows = matching(self._store, "events", "event", keys, ["unit", *self._outcomes])
        return {row[0]: row[1:] for row in rows}

    def add(self, rows: Iterable[Sequence[Any]]) -> None:
        """Keep events. A row has the key, the unit, `late`, what was served, and the outcomes."""
        cells = f"?, ?, {batches.now():.3f}, ?, ?{', ?' * len(self._outcomes)}"
        self._store.executemany(f"INSERT INTO events VALUES ({cells})", rows)

    def skipped(self, digests: Iterable[int]) -> set[int]:
        """Return those digests whose events were skipped before."""
        return {row[0] for row in matching(self._store, "skipped", "digest", digests, [])}

    def skip(self, digests: Iterable[int]) -> None:
        """Remember the events of people outside the experiment, though not who they were."""
        self._store.executemany("INSERT INTO skipped VALUES (?)", zip(digests))

    def totals(self, units: Iterable[int], *, late: bool = False) -> dict[int, Sequence[Any]]:
        """Return each outcome's total, or None, for those units that have events."""
        sums = ", ".join(f"sum({each})" for each in self._outcomes)
        query = (
            f"SELECT unit, {sums} FROM events WHERE unit IN (SELECT value FROM json_each(?)) "
            "AND late <= ? GROUP BY unit"
        )
        rows = self._store.execute(query, [json.dumps(list(units)), late]).fetchall()
        return {row[0]: row[1:] for row in rows}

    def reports(self, units: Iterable[int]) -> list[Sequence[Any]]:
        """Return the unit, what was served and the outcomes, of their events that say so."""
        rows = matching(self._store, "events", "unit", units, ["served", *self._outcomes])
        return [row for row in rows if row[1] is not None]

    def settle(self, first: int, last: int) -> None:
        """Make the totals of a run of units their outcomes, within the ranges."""
        for name, (low, high) in self._ranges.items():
            self._store.execute(
                f"UPDATE units SET {name} = (SELECT max(?1, min(?2, sum({name}))) FROM events "
                f"WHERE unit = units.unit AND NOT late) WHERE {name} IS NULL AND unit IN "
                "(SELECT unit FROM events WHERE unit BETWEEN ?3 AND ?4)",
                [low, high, first, last],
            )
