"""Real kills, real limits on file size and real concurrent processes."""

import multiprocessing
import os
import signal
import sqlite3
import sys
import time
from contextlib import closing

import pandas as pd
import pytest

from optpolicy import Experiment, InputError
from optpolicy.live.store import file as store

resource = pytest.importorskip("resource")
FORK = multiprocessing.get_context("fork")


def child(work, *arguments):
    """Start `work` in a process that ends as the command does: with 2 after an InputError."""

    def run():
        try:
            work(*arguments)
        except InputError:
            sys.exit(2)

    process = FORK.Process(target=run)
    process.start()
    return process


def ended(process):
    process.join()
    return process.exitcode


def contents(path):
    """Return all that a store holds but its clock times, once optpolicy has opened it."""
    status = Experiment(path).status()
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        units = [row[:-1] for row in database.execute("SELECT * FROM units")]
    waiting = [(each.batch, each.missing) for each in status.waiting]
    return units, waiting, status.samples, status.certified_epsilon


@pytest.fixture(params=["assign", "record"])
def command(request, shop, experiment):
    """A command on the experiment, with what the store holds before it and after it."""
    experiment.record(shop.play(experiment, 200))
    rewards, units, out = shop.play(experiment, 1500), shop.customers(1500), shop.folder / "out.csv"

    def work():
        if request.param == "assign":
            experiment.assign(units, out=out)
        else:
            experiment.record(rewards.assign(reward=rewards["reward"] / 2 + 0.1))

    saved, before, start = experiment.path.read_bytes(), contents(experiment.path), time.monotonic()
    assert ended(child(work)) == 0
    work.seconds, after = time.monotonic() - start, contents(experiment.path)
    work.bytes = experiment.path.stat().st_size

    def check_and_rewind():
        """Return whether the command took effect, which it does wholly or not at all."""
        found = contents(experiment.path)
        assert found in ([after] if out.exists() else [before, after])
        work()
        assert contents(experiment.path) == after != before
        experiment.path.write_bytes(saved)
        out.unlink(missing_ok=True)
        return found == after

    assert check_and_rewind()
    return work, check_and_rewind


def test_a_kill_at_any_moment_loses_nothing_and_counts_nothing_twice(command):
    work, check_and_rewind = command
    codes = set()
    for step in range(10):
        process = child(work)
        time.sleep(work.seconds * step / 9)
        process.kill()
        codes.add(ended(process))
        check_and_rewind()
    assert {-signal.SIGKILL} <= codes <= {-signal.SIGKILL, 0}


@pytest.mark.parametrize("fatal", [False, True])
def test_a_file_that_cannot_grow_loses_nothing(command, fatal):
    """If `fatal`, the kernel kills the process inside a write, the last time after its commit."""
    work, check_and_rewind = command

    def limited(size):
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if fatal else signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
        work()

    for size in (1000, 40_000):
        assert ended(child(limited, size)) == (-signal.SIGXFSZ if fatal else 2)
        assert not check_and_rewind()
    # The write-ahead log may now take the commit, while the file cannot take the log.
    code = ended(child(limited, work.bytes - 1))
    took_effect = check_and_rewind()
    assert code == (-signal.SIGXFSZ if fatal else 0 if took_effect else 2)


def test_commands_at_once_assign_and_count_each_unit_once(shop, experiment):
    units, gate = shop.customers(1000), FORK.Barrier(4)

    def work(number):
        gate.wait()
        for start in range(50 * number, 1000, 200):
            out = shop.folder / f"{start}.csv"
            assigned = experiment.assign(units[start : start + 200], out=out)
            experiment.record(assigned.assign(reward=assigned["action"] == "long"))

    assert [ended(each) for each in [child(work, number) for number in range(4)]] == [0] * 4
    log, status = experiment.export().set_index("id"), experiment.status()
    assert (status.assigned, status.samples, status.waiting) == (1000, 1000, [])
    told = pd.concat(pd.read_csv(out, dtype=str) for out in shop.folder.glob("*.csv"))
    assert len(told) == 3700
    assert told["action"].tolist() == log["action"][told["id"]].tolist()


def test_of_two_starts_at_once_one_succeeds(shop):
    gate = FORK.Barrier(4)

    def work(number):
        gate.wait()
        shop.start(shop.folder / "one.db", epsilon=(number + 1) / 8)

    codes = [ended(each) for each in [child(work, number) for number in range(4)]]
    assert sorted(codes) == [0, 2, 2, 2]
    assert Experiment(shop.folder / "one.db").status().epsilon == (codes.index(0) + 1) / 8
    assert os.listdir(shop.folder) == ["one.db"]  # noqa: PTH208


def test_a_killed_start_leaves_the_name_free(shop):
    def work():
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))
        shop.start(shop.folder / "one.db")

    assert ended(child(work)) == -signal.SIGXFSZ
    assert shop.start(shop.folder / "one.db").status().assigned == 0


@pytest.mark.parametrize("name", ["taken.db", "taken.db-journal", "taken.db-wal"])
def test_new_never_overwrites(shop, name):
    (shop.folder / name).write_text("mine")
    with pytest.raises(InputError, match=f"{name} exists already"):
        shop.start(shop.folder / "taken.db")
    assert [path.read_text() for path in shop.folder.iterdir()] == ["mine"]


def test_a_tilde_is_the_home_folder_in_every_path(shop, monkeypatch):
    monkeypatch.setenv("HOME", str(shop.folder))
    experiment = Experiment.new("~/home.db", actions=["a", "b"], reward_range=(0, 1), epsilon=0.1)
    shop.customers(10).to_csv(shop.folder / "units.csv", index=False)
    for _ in range(2):
        experiment.assign("~/units.csv", out="~/out.csv")
    assert (shop.folder / "out.csv").exists()
    with pytest.raises(InputError, match="would overwrite"):
        experiment.assign("~/units.csv", out=shop.folder / "units.csv")


def test_an_output_that_cannot_be_written_or_would_overwrite_assigns_no_one(shop):
    folder = shop.folder
    experiment = shop.start(folder / "store #1?.csv")
    shop.customers(10).to_csv(folder / "units.csv", index=False)
    (folder / "link.csv").symlink_to(experiment.path)
    (folder / "folder.csv").mkdir()
    files = {path: path.read_bytes() for path in folder.iterdir() if path.is_file()}
    for out, message in [
        ("store #1?.csv", "would overwrite"),
        ("link.csv", "would overwrite"),
        ("folder.csv/../units.csv", "would overwrite"),
        ("store #1?.csv-journal", "ends in .csv"),
        ("folder.csv", "must be a file"),
        ("absent/out.csv", "Cannot write .*absent/out.csv: .*directory"),
        ("units.csv/out.csv", "Cannot write"),
        ("x" * 300 + ".csv", "Cannot write"),
    ]:
        with pytest.raises(InputError, match=message):
            experiment.assign(folder / "units.csv", out=folder / out)
    with pytest.raises(InputError, match="would overwrite"):
        experiment.export(out=experiment.path)
    assert {path: path.read_bytes() for path in folder.iterdir() if path.is_file()} == files


def test_what_is_no_usable_store_is_named_and_left_alone(shop, experiment, monkeypatch):
    other, whole = shop.folder / "other.db", experiment.path.read_bytes()
    with pytest.raises(InputError, match="There is no experiment"):
        Experiment(other)
    for content, message in [
        (b"", "not an optpolicy experiment"),
        (b"id,reward\n" * 99, "not an optpolicy experiment"),
        (whole[:9000], "damaged"),
        (whole[:63] + b"\x05" + whole[64:], "has format version 5.*Upgrade"),
    ]:
        other.write_bytes(content)
        with pytest.raises(InputError, match=message):
            Experiment(other).assign(shop.customers(1))
        assert other.read_bytes() == content
    monkeypatch.setattr(store, "PATIENCE_SECONDS", 0.01)
    with store.transaction(experiment.path, write=True), pytest.raises(InputError, match="held by"):
        experiment.assign(shop.customers(1))
