"""Open a store of any format as one of the newest."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from optpolicy.live.store.file import (
    BATCH_TABLES,
    FORMAT,
    Store,
    add_streams,
    first_cell,
    format_of,
    transaction,
)
from optpolicy.live.store.log import Log


@contextmanager
def upgradable(path: Path, *, write: bool = False) -> Iterator[tuple[Store, bool]]:
    """Yield the store inside one transaction, and whether it must be migrated.

    A writer migrates the file in that same transaction. A reader migrates a temporary copy.
    """
    with transaction(path, write=write) as store:
        old = format_of(store) != FORMAT
        if write or not old:
            yield store, old
        else:
            with closing(sqlite3.connect("")) as copy:
                store.backup(copy)
                yield copy, old


def migrate(store: Store, log: Log, epsilon: float, *, nominees: bool) -> bool:
    """Make the tables those of today, and return whether the experiment had stopped.

    `nominees` says that today's certificate for it names nominees. The log must be counted again.
    """
    if format_of(store) == 1:
        stopped = _from_format_1(store, log)
    else:
        last = "SELECT certified <= ? FROM counts ORDER BY batch DESC"
        stopped = bool(first_cell(store, last, epsilon))
    if format_of(store) == 2:
        _from_format_2(store, nominees)
    add_streams(store, log.columns.outcomes)
    store.execute("DELETE FROM documents WHERE name IN ('verdict', 'certificate')")
    store.execute(f"PRAGMA user_version = {FORMAT}")
    return stopped


def _from_format_2(store: Store, nominees: bool) -> None:
    """Keep the choices that were made for a certificate that remains."""
    named = first_cell(store, "SELECT value = '2' FROM documents WHERE name = 'certificate'")
    kept = {"monitor", "learner"} if named and nominees else {"monitor"}
    for batch, made in store.execute("SELECT batch, choices FROM counts").fetchall():
        choices = json.dumps({key: each for key, each in json.loads(made).items() if key in kept})
        store.execute("UPDATE counts SET choices = ? WHERE batch = ?", [choices, batch])


def _from_format_1(store: Store, log: Log) -> bool:
    """Make today's tables of batches, and return the verdict. The units stay as they are."""
    verdict = log.read("verdict")
    store.execute("ALTER TABLE batches RENAME TO old")
    for table in BATCH_TABLES:
        store.execute(table)
    kept = "batch, assigned_at, first_unit, units, floor, missing, defaulted, late, shifted"
    store.execute(
        f"INSERT INTO batches ({kept}, last_assigned_at) SELECT {kept}, assigned_at FROM old"
    )
    closed = store.execute("SELECT default_reward, batch FROM old WHERE default_reward NOT NULL")
    store.executemany(  # SQLite's own JSON would round the default
        "UPDATE batches SET defaults = ? WHERE batch = ?",
        [(json.dumps([default]), batch) for default, batch in closed],
    )
    store.execute(
        "INSERT INTO counts (batch, samples, unknown) "
        "SELECT batch, first_unit + units - 1, 0 FROM old WHERE batch <= ?",
        [verdict["batches"]],
    )
    store.execute("DROP TABLE old")
    log.write("replays", {"samples": 0, "withdrawn": []})
    return verdict["stopped"]
