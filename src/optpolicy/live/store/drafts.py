"""Count batches without the lock that writers wait for, and store the result afterwards."""

from dataclasses import dataclass
from typing import Any

from optpolicy.live.store.file import Store, first_cell

_DERIVED = ("counts", "learner", "documents")  # all that counting writes to

Revision = tuple[Any, ...]


def revision(store: Store, schema: str = "main") -> Revision:
    """Return a mark that changes whenever the log is counted further, or counted again."""
    query = (
        "SELECT max(batch), total(unknown), total(certified), "
        f"(SELECT max(rowid) FROM amendments) FROM {schema}.counts"
    )
    return store.execute(query).fetchone()


def shadow(store: Store) -> None:
    """Hide the derived tables behind private copies, which a reader may write to."""
    for table in _DERIVED:
        definition = first_cell(store, "SELECT sql FROM sqlite_master WHERE name = ?", table)
        store.execute(definition.replace("CREATE TABLE", "CREATE TEMP TABLE"))
        store.execute(f"INSERT INTO temp.{table} SELECT * FROM main.{table}")


@dataclass(frozen=True)
class Draft:
    """The `rows` that changed in the private copies of a store, which was at revision `basis`."""

    basis: Revision
    rows: dict[str, list[tuple[Any, ...]]]

    @classmethod
    def of(cls, store: Store) -> "Draft":
        """Return what was written since `shadow`."""
        query = "SELECT * FROM temp.{0} EXCEPT SELECT * FROM main.{0}"
        rows = {table: store.execute(query.format(table)).fetchall() for table in _DERIVED}
        return cls(revision(store), rows)

    def publish(self, store: Store) -> bool:
        """Write the rows, unless another has counted or amended since. Return whether it did."""
        if revision(store) != self.basis:
            return False
        if self.rows["learner"]:
            store.execute("DELETE FROM learner")
        for table, rows in self.rows.items():
            for row in rows:
                store.execute(f"REPLACE INTO {table} VALUES ({', '.join('?' * len(row))})", row)
        return True
