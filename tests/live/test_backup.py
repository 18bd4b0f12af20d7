"""Readers, copies and permissions of a store."""

import sqlite3
import stat
from contextlib import closing

import pytest
from typer.testing import CliRunner

from optpolicy import Experiment, InputError
from optpolicy.cli.main import app
from optpolicy.live.store import file as store


@pytest.mark.parametrize("earlier_release", [False, True])
def test_a_reader_keeps_its_view_and_holds_up_no_writer(shop, monkeypatch, earlier_release):
    monkeypatch.setattr(store, "PATIENCE_SECONDS", 0)
    experiment = shop.start()
    if earlier_release:
        with closing(sqlite3.connect(experiment.path)) as database:
            database.execute("PRAGMA journal_mode = DELETE")
        experiment.end_batch()
    with store.transaction(experiment.path) as reading:
        experiment.record(shop.serve(experiment, 3))
        assert reading.execute("SELECT count(*) FROM units").fetchone() == (0,)
    assert experiment.status().assigned == 3


def test_a_backup_holds_what_a_copy_of_the_file_lacks(shop, experiment):
    copied, backup = shop.folder / "copied.db", shop.folder / "backup.db"
    with store.transaction(experiment.path):
        experiment.record(shop.play(experiment, 100))
        copied.write_bytes(experiment.path.read_bytes())
        arguments = ["experiment", "backup", str(experiment.path), str(backup)]
        CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert Experiment(copied).status().assigned == 0
    assert Experiment(backup).export().equals(experiment.export())
    later = shop.customers(50)
    assert Experiment(backup).assign(later).equals(experiment.assign(later))


def test_a_backup_never_overwrites(shop, experiment):
    other = shop.start()
    for taken in experiment.path, other.path:
        before = taken.read_bytes()
        with pytest.raises(InputError, match="exists already"):
            experiment.backup(taken)
        assert taken.read_bytes() == before


def test_only_the_owner_can_read_a_store_its_log_and_its_backup(shop, experiment):
    experiment.backup(shop.folder / "backup.db")
    with store.transaction(experiment.path):
        modes = [stat.S_IMODE(path.stat().st_mode) for path in shop.folder.iterdir()]
    assert modes == [0o600] * 4


def test_a_store_in_a_read_only_folder_is_read_without_files_beside_it(shop, monkeypatch):
    experiment = shop.start()
    shop.play(experiment, 5)
    monkeypatch.setattr("os.access", lambda *_: False)  # permissions do not bind root
    with store.transaction(experiment.path):
        assert list(shop.folder.iterdir()) == [experiment.path]
    assert len(experiment.export()) == 5
    with pytest.raises(InputError, match="read-only"):
        shop.play(experiment, 1)
