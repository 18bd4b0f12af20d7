"""What was kept of each batch's counting, and the learner's state after the last."""

import io
import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from optpolicy.live.store.batches import LoggedBatch
from optpolicy.live.store.file import Store, first_cell


class Counts:
    """A row for each counted batch, with the learner's journal and the bound that it gave."""

    def __init__(self, store: Store) -> None:
        self._store = store

    @property
    def last(self) -> int:
        """The number of the latest batch that is counted, or 0."""
        return first_cell(self._store, "SELECT max(batch) FROM counts") or 0

    @property
    def samples(self) -> int:
        """The number of counted units."""
        return first_cell(self._store, "SELECT max(samples) FROM counts") or 0

    @property
    def unknown(self) -> int:
        """The number of units that were counted with an unknown outcome."""
        return first_cell(self._store, "SELECT sum(unknown) FROM counts") or 0

    @property
    def outdated(self) -> bool:
        """Whether one of those outcomes has since turned up."""
        query = (
            "SELECT 1 FROM counts JOIN batches USING (batch) WHERE counts.unknown > batches.unknown"
        )
        return bool(first_cell(self._store, query))

    def looks(self, most: int) -> list[tuple[int, int, float]]:
        """Return the batch, samples and bound of evenly spaced rows, the last among them."""
        query = (
            "SELECT batch, samples, certified FROM counts WHERE (? - batch) % ? = 0 ORDER BY batch"
        )
        return self._store.execute(query, [self.last, self.last // most + 1]).fetchall()

    def last_rise(self, level: float) -> tuple[int, int] | None:
        """Return the samples before and after the bound last rose above `level`, if it ever did."""
        query = (
            "SELECT before.samples, after.samples FROM counts AS before JOIN counts AS after "
            "ON after.batch = before.batch + 1 WHERE before.certified <= ?1 "
            "AND after.certified > ?1 ORDER BY after.batch DESC LIMIT 1"
        )
        return self._store.execute(query, [level]).fetchone()

    def journal(self, batch: int) -> Any:
        """Return the choices that a batch was counted with, or None."""
        text = first_cell(self._store, "SELECT choices FROM counts WHERE batch = ?", batch)
        return text and json.loads(text)

    def put(self, batch: LoggedBatch, certified: float, journal: Any) -> None:
        """Keep a batch's row, in the place of any earlier one."""
        row = [batch.batch, batch.last_unit, batch.unknown, float(certified), json.dumps(journal)]
        self._store.execute("REPLACE INTO counts VALUES (?, ?, ?, ?, ?)", row)

    def state(self, form: int) -> tuple[Any, dict[str, Any]] | None:
        """Return the learner's document and arrays, if they are of this form."""
        query = "SELECT document, arrays FROM learner WHERE form = ?"
        for document, packed in self._store.execute(query, [form]).fetchall():
            with np.load(io.BytesIO(packed), allow_pickle=False) as arrays:
                return json.loads(document), dict(arrays)
        return None

    def put_state(self, form: int, document: Any, arrays: Mapping[str, Any]) -> None:
        """Keep the learner's state, in the place of any earlier one."""
        np.savez(packed := io.BytesIO(), **arrays)
        self._store.execute("DELETE FROM learner")
        row = [form, json.dumps(document), packed.getvalue()]
        self._store.execute("INSERT INTO learner VALUES (?, ?, ?)", row)
