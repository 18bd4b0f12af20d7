"""The SQLite file: its format, how it comes to exist, and the one transaction of a command."""

import json
import os
import sqlite3
import uuid
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from optpolicy.common.errors import InputError
from optpolicy.common.versions import check_version

Store = sqlite3.Connection

FORMAT = 4
APPLICATION_ID = 0x4F505450  # "OPTP"
SYNCHRONOUS = "EXTRA"  # a commit then survives a power cut too
PATIENCE_SECONDS = 600.0  # longer than a command takes on a table of the largest size

BATCH_TABLES = [
    """CREATE TABLE batches (
        batch INTEGER PRIMARY KEY,
        assigned_at TEXT NOT NULL,
        last_assigned_at TEXT NOT NULL,
        first_unit INTEGER NOT NULL,
        units INTEGER NOT NULL DEFAULT 0,
        floor REAL NOT NULL,
        capacity INTEGER,
        open INTEGER NOT NULL DEFAULT 0,
        defaults TEXT,
        missing INTEGER NOT NULL DEFAULT 0,
        defaulted INTEGER NOT NULL DEFAULT 0,
        unknown INTEGER NOT NULL DEFAULT 0,
        late INTEGER NOT NULL DEFAULT 0,
        shifted TEXT
    )""",
    "CREATE TABLE plans (batch INTEGER PRIMARY KEY, plan TEXT NOT NULL)",
    """CREATE TABLE counts (
        batch INTEGER PRIMARY KEY,
        samples INTEGER NOT NULL,
        unknown INTEGER NOT NULL,
        certified REAL,
        choices TEXT
    )""",
    """CREATE TABLE amendments (
        unit INTEGER NOT NULL,
        outcome TEXT NOT NULL,
        old REAL NOT NULL,
        new REAL NOT NULL,
        amended_at TEXT NOT NULL
    )""",
]
_SCHEMA = """
PRAGMA application_id = {application};
PRAGMA user_version = {format};
CREATE TABLE documents (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE units (
    unit INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    batch INTEGER NOT NULL,
    action INTEGER NOT NULL,
    {columns}
);
CREATE TABLE learner (form INTEGER NOT NULL, document TEXT NOT NULL, arrays BLOB NOT NULL);
"""
_STREAMS = [
    "ALTER TABLE units ADD COLUMN assigned_at REAL",
    """CREATE TABLE events (
        event TEXT NOT NULL UNIQUE,
        unit INTEGER NOT NULL,
        received_at REAL NOT NULL,
        late INTEGER NOT NULL,
        served REAL,
        {outcomes}
    )""",
    "CREATE INDEX events_by_unit ON events (unit)",
    "CREATE TABLE skipped (digest INTEGER PRIMARY KEY)",
    """CREATE TABLE deployed (
        unit INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        action INTEGER NOT NULL,
        assigned_at REAL NOT NULL
    )""",
]

_WRITE_AHEAD = "PRAGMA journal_mode = WAL"
_TAKEN = "exists already, and is never overwritten. Choose another name."
_FOREIGN = "is not an optpolicy experiment."
_TROUBLES = {
    sqlite3.SQLITE_NOTADB: _FOREIGN,
    sqlite3.SQLITE_CORRUPT: "is damaged. Restore it from a copy.",
    sqlite3.SQLITE_BUSY: "is held by another program. Nothing was changed; try again later.",
    sqlite3.SQLITE_FULL: "cannot grow, as the disk is full. Nothing was changed.",
    sqlite3.SQLITE_IOERR: "cannot be read or written. Is the disk full? It is safe to try again.",
    sqlite3.SQLITE_READONLY: "or its folder is read-only. Nothing was changed.",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened. Check its folder and the permissions of both.",
}


@contextmanager
def created(path: Path, outcomes: list[str], others: list[str]) -> Iterator[Store]:
    """Yield an empty store, which appears at `path` whole once the block has filled it.

    `others` are the units' columns of probabilities and covariates.
    """
    columns = [*(f"{late}{each} REAL" for each in outcomes for late in ("", "late_")), *others]
    schema = _SCHEMA.format(application=APPLICATION_ID, format=FORMAT, columns=", ".join(columns))
    with _new_file(path) as store:
        store.executescript(f"BEGIN; {schema} {';'.join(BATCH_TABLES)};")
        add_streams(store, outcomes)
        yield store
        store.execute("COMMIT")


def add_streams(store: Store, outcomes: list[str]) -> None:
    """Add what format 4 has over format 3: times, events, and units served after the stop."""
    for statement in _STREAMS:
        store.execute(statement.format(outcomes=", ".join(f"{each} REAL" for each in outcomes)))


def back_up(path: Path, copy: Path) -> None:
    """Copy the store as one transaction sees it, with what its write-ahead log still holds."""
    with transaction(path) as store, _new_file(copy) as target:
        store.backup(target)


@contextmanager
def _new_file(path: Path) -> Iterator[Store]:
    """Yield a database that only its owner can read, and which gets its name once it is whole."""
    temporary = path.with_name(f".{uuid.uuid4().hex}.partial")
    logs = [f"{path}-journal", f"{path}-wal"]  # SQLite would play them into the new file
    if taken := next(filter(os.path.lexists, [str(path), *logs]), None):
        raise InputError(f"{taken} {_TAKEN}")
    try:
        temporary.touch(0o600, exist_ok=False)
        with _explained(path), closing(sqlite3.connect(temporary, isolation_level=None)) as store:
            yield store
            store.execute(_WRITE_AHEAD)
        os.link(temporary, path)  # unlike a rename, this fails if another has got there first
    except FileExistsError:
        raise InputError(f"{path} {_TAKEN}") from None
    except OSError as error:
        raise InputError(f"Cannot create {path}: {error.strerror}.") from error
    finally:
        if os.path.lexists(temporary):
            temporary.unlink()


@contextmanager
def transaction(path: Path, *, write: bool = False) -> Iterator[Store]:
    """Yield the store. All that the block changes is kept if it finishes, and nothing otherwise.

    Writers take the lock before they read, so that two of them run one after the other. Through
    the write-ahead log, a reader keeps the state that it began with, and holds up no writer.
    """
    with connected(path) as store:
        journal = first_cell(store, "PRAGMA journal_mode")
        with begun(store, path, write=write):
            yield store
    if write and journal != "wal":  # an earlier release's store, once no one else is using it
        with (
            suppress(sqlite3.OperationalError),
            closing(sqlite3.connect(_address(path), timeout=0, uri=True)) as store,
        ):
            store.execute(_WRITE_AHEAD)


@contextmanager
def connected(path: Path, patience: float | None = None) -> Iterator[Store]:
    """Yield a connection, which waits so many seconds for another writer."""
    if not os.path.lexists(path):
        raise InputError(f"There is no experiment {path}. Start one with `experiment new`.")
    options: Any = {"uri": True, "isolation_level": None, "check_same_thread": False}
    with (
        _explained(path),
        closing(sqlite3.connect(_address(path), patience or PATIENCE_SECONDS, **options)) as store,
    ):
        store.execute(f"PRAGMA synchronous = {SYNCHRONOUS}")
        store.execute("PRAGMA cache_size = -262144")  # KiB, so that the index of ids fits
        yield store


@contextmanager
def begun(store: Store, path: Path, *, write: bool) -> Iterator[None]:
    """Make the block one transaction of a connection."""
    with _explained(path), store:
        store.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        _check_format(store, path)
        yield


@contextmanager
def undoable(store: Store) -> Iterator[None]:
    """Undo the block if it meets a user's mistake, and keep the rest of the transaction."""
    store.execute("SAVEPOINT part")
    try:
        yield
    except InputError:
        store.execute("ROLLBACK TO part")
        store.execute("RELEASE part")
        raise
    store.execute("RELEASE part")


def defer_checkpoints(store: Store) -> None:
    """Keep this connection's commits from copying the write-ahead log into the file."""
    store.execute("PRAGMA wal_autocheckpoint = 0")


def checkpoint(store: Store) -> bool:
    """Copy what no reader still needs of that log, and return whether that was all of it."""
    with suppress(sqlite3.OperationalError):  # the log keeps it, and a commit tells the trouble
        busy, written, copied = store.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
        return not busy and written == copied
    return False


def _address(path: Path) -> str:
    return f"{path.absolute().as_uri()}?{'immutable=1' if _is_frozen(path) else 'mode=rw'}"


def _is_frozen(path: Path) -> bool:
    """Whether the store is read-only and at rest, so that SQLite can make no files beside it."""
    own = path.resolve()
    writable = os.access(own, os.W_OK) and os.access(own.parent, os.W_OK)
    return not (writable or any(os.path.lexists(f"{own}-{log}") for log in ("wal", "journal")))


def first_cell(store: Store, query: str, *values: Any) -> Any:
    """Return the first cell of a query's answer, or None."""
    return (store.execute(query, values).fetchone() or [None])[0]


def matching(
    store: Store, table: str, key: str, wanted: Iterable[Any], columns: Iterable[str]
) -> list[Any]:
    """Return the `key` and these columns of the rows whose key is wanted."""
    names = ", ".join(f"{table}.{each}" for each in (key, *columns))
    query = (
        f"SELECT {names} FROM json_each(?) AS wanted "
        f"CROSS JOIN {table} ON {table}.{key} = wanted.value"
    )
    return store.execute(query, [json.dumps(list(wanted))]).fetchall()


def parsed(name: str, text: Any) -> Any:
    """Return the JSON document of this name."""
    try:
        return json.loads(text)
    except (TypeError, ValueError):
        raise InputError(f"The experiment's {name} is damaged. Restore a copy.") from None


def format_of(store: Store) -> int:
    """Return the version of the store's format."""
    return first_cell(store, "PRAGMA user_version")


def _check_format(store: Store, path: Path) -> None:
    if first_cell(store, "PRAGMA application_id") != APPLICATION_ID:
        raise InputError(f"{path} {_FOREIGN}")
    check_version(format_of(store), FORMAT, str(path))


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        trouble = _TROUBLES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
        raise InputError(f"{path} {trouble or f'cannot be used: {error}.'}") from error
