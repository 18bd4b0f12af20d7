"""Open a store of any format as one of the newest."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from optpolicy.bandits.stopping.arms import asks_anything
from optpolicy.live.learning import revise
from optpolicy.live.store.file import BATCH_TABLES, FORMAT, format_of, transaction
from optpolicy.live.store.log import Log


@contextmanager
def opened(path: Path, *, write: bool = False) -> Iterator[Log]:
    """Yield the log, inside one transaction.

    A writer migrates the file in that same transaction. A reader migrates a temporary copy.
    """
    with transaction(path, write=write) as store:
        if format_of(store) == FORMAT:
            yield Log(store, writable=write)
        elif write:
            yield _migrated(store)
        else:
            with closing(sqlite3.connect("")) as copy:
                store.backup(copy)
                yield _migrated(copy)


def _migrated(store: sqlite3.Connection) -> Log:
    """Count the log again under today's certificates, and withdraw a stop that they do not give."""
    log = Log(store, writable=True)
    was_stopped = _from_format_1(log) if format_of(store) == 1 else _from_format_2(log)
    store.execute("DELETE FROM documents WHERE name IN ('verdict', 'certificate')")
    store.execute(f"PRAGMA user_version = {FORMAT}")
    revise(log, was_stopped, recounted=True)
    return log


def _from_format_2(log: Log) -> bool:
    """Keep the choices that were made for a certificate that remains, and return the verdict."""
    nominees = log.value("SELECT value = '2' FROM documents WHERE name = 'certificate'")
    kept = {"monitor", "learner"} if nominees and asks_anything(log.layout.grid) else {"monitor"}
    for batch, made in log.store.execute("SELECT batch, choices FROM counts").fetchall():
        choices = json.dumps({key: each for key, each in json.loads(made).items() if key in kept})
        log.store.execute("UPDATE counts SET choices = ? WHERE batch = ?", [choices, batch])
    last = "SELECT certified <= ? FROM counts ORDER BY batch DESC"
    return bool(log.value(last, log.settings.epsilon))


def _from_format_1(log: Log) -> bool:
    """Make today's tables of batches, and return the verdict. The units stay as they are."""
    store, verdict = log.store, log.read("verdict")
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
