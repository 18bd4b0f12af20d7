"""The units that got the certified answer after the stop. They are no part of the experiment."""

from collections.abc import Iterable
from typing import Any

from optpolicy.live.store import batches
from optpolicy.live.store.file import Store, first_cell, matching


class DeployedUnits:
    """They are kept only so that each id goes on getting the same action."""

    def __init__(self, store: Store) -> None:
        self._store = store

    @property
    def size(self) -> int:
        """Their number."""
        return first_cell(self._store, "SELECT max(unit) FROM deployed") or 0

    def actions(self, ids: Iterable[str]) -> dict[str, Any]:
        """Return what those of them with these ids were given."""
        if not self.size:
            return {}
        return dict(matching(self._store, "deployed", "id", ids, ["action"]))

    def add(self, rows: Iterable[tuple[str, Any]]) -> None:
        """Keep each id with its action."""
        query = f"INSERT INTO deployed VALUES (NULL, ?, ?, {batches.now():.3f})"
        self._store.executemany(query, rows)
