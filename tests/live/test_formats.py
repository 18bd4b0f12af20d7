"""Stores of each format. The kept files are never made again: every release must pass with them.

Release 623f55a wrote format_1. Its outstanding.json has that release's status of outstanding.db,
before and after it was given the remaining rewards. Release 60c90ff wrote format_2, whose
migrated.db is format_1/experiment.db as that release left it. Release 65d957d wrote format_3.
"""

import json
import os
import shutil
import signal
import sqlite3
from contextlib import closing
from itertools import count

import numpy as np
import pandas as pd
import pytest

from optpolicy import Experiment, InputError


@pytest.fixture
def kept(root, tmp_path):
    return lambda name: Experiment(shutil.copy(root / "tests/live" / name, tmp_path))


def query(experiment, text):
    with closing(sqlite3.connect(experiment.path)) as store, store:
        return store.execute(text).fetchall()


def agrees(now, then):
    """Later releases may add keys."""
    if isinstance(then, dict):
        return all(agrees(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(agrees, now, then))
    return now == (pytest.approx(then, rel=1e-9) if isinstance(then, float) else then)


@pytest.fixture
def outstanding(root, kept):
    """The store, its remaining rewards, and a test of its status."""
    notes = json.loads((root / "tests/live/format_1/outstanding.json").read_text())
    experiment = kept("format_1/outstanding.db")

    def stands(moment):
        then = notes[moment].copy()
        del then["warnings"], then["remaining_samples"]  # words and estimates may improve
        del then["certified_epsilon"], then["stopped"]  # today's certificate counts anew
        then["policy"] = {"splits": then["policy"]["splits"]}
        return agrees(experiment.status().to_dict(), then)

    return experiment, pd.DataFrame(notes["rewards"].items(), columns=["id", "reward"]), stands


@pytest.mark.parametrize("name", ["format_1/experiment.db", "format_2/migrated.db"])
def test_a_store_of_format_1_opens_whole_and_goes_on(root, shop, kept, name):
    experiment = kept(name)
    status = experiment.status()
    assert (status.stopped, status.samples, status.assigned, status.defaulted) == (0, 420, 480, 20)
    assert [(each.batch, each.missing) for each in status.waiting] == [(3, 10), (4, 0)]
    assert status.policy.rule == "if age > 51 (not missing) then long, otherwise short"
    assert status.history[-1].certified_epsilon == status.certified_epsilon < 0.3  # it was 0.39
    experiment.export(out=shop.folder / "log.csv")
    log, now = (
        pd.read_csv(
            folder / "log.csv",
            dtype={"id": str},
            keep_default_na=False,
            na_values=[""],
            converters={"probability": float},
        )
        for folder in (root / "tests/live/format_1", shop.folder)
    )
    pd.testing.assert_frame_equal(now, log, check_exact=True)
    assert experiment.assign(log).equals(log[["id", "action", "probability"]])
    assert experiment.record(log.fillna({"reward": 0})).recorded == 10
    shop.served = 1000
    experiment.record(shop.play(experiment, 5000))
    status = experiment.status()
    assert status.stopped and status.samples == 5480
    assert status.policy.rule.startswith("if age > ")
    assert status.policy.rule.endswith("then long, otherwise short")


@pytest.mark.parametrize("with_sums", [True, False])
def test_a_store_of_format_2_opens_whole_and_goes_on(root, kept, tmp_path, with_sums):
    experiment = kept("format_2/experiment.db")
    if not with_sums:
        query(experiment, "DELETE FROM learner")
    status = experiment.status()
    assert (status.samples, status.defaulted, status.unknown, status.amended) == (520, 5, 1, 2)
    assert status.policy.rule == "if age > 40 then long, otherwise short"
    assert status.certified_epsilon == pytest.approx(0.06426447654857327, rel=1e-9)
    experiment.export(out=tmp_path / "log.csv")
    log = pd.read_csv(root / "tests/live/format_2/log.csv")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "log.csv")[log.columns], log)
    experiment.assign_one({"id": "new", "age": 30})
    experiment.record(close=4, default=0)
    assert (experiment.status().samples, experiment.status().batches) == (551, 4)


@pytest.mark.parametrize(
    ("name", "samples", "answer", "warning"),
    [
        ("list", 400, "Stopped: charge 20.", None),
        (
            "range",
            1600,
            "Running: so far, 19.99.",
            "The stop that an earlier release gave at 1,600",
        ),
        ("arms", 400, "Deploy: b for everyone", None),
        ("capped", 1200, "Deploy: none for everyone", "“mail for everyone” was withdrawn at 900"),
    ],
)
def test_a_stop_of_format_2_is_judged_by_todays_certificate(kept, name, samples, answer, warning):
    """Each had stopped, and has an open batch of one unit. The capped one had deployed mail."""
    experiment = kept(f"format_2/{name}.db")
    status, log = experiment.status(), experiment.export()
    assert (status.samples, len(log)) == (samples, samples + 1) and answer in str(status)
    assert warning in status.warnings[0] if warning else not status.warnings
    experiment.assign_one({"id": "new"})
    assert experiment.status().warnings == status.warnings
    experiment.record(close=status.batches, default=0)
    assert experiment.status().samples == samples + 2
    assert experiment.export()[:samples].equals(log[:samples])


def test_a_price_test_whose_stop_was_withdrawn_stops_again_on_the_ladder(kept):
    experiment, rng = kept("format_2/range.db"), np.random.default_rng(0)
    experiment.record(close=5, default=0)
    offers = experiment.assign(pd.DataFrame({"id": np.arange(10_000, 12_000)}))
    chances = 1 / (1 + np.exp((offers["price"] - 22) / 2))
    experiment.record(offers[["id"]].assign(bought=rng.binomial(1, chances)))
    assert str(experiment.status()).startswith("Stopped: charge 19.99.")


def test_outstanding_batches_are_counted_once_they_are_complete(outstanding, experiment):
    old, rewards, stands = outstanding
    log = old.export()
    assert stands("before") and "5 rewards came after" in old.status().warnings[0]
    old.record(rewards)
    assert stands("after") and old.status().policy.rule.startswith("if spend > 97 (not missing)")
    assert old.export()[:250].equals(log[:250]) and log["default_reward"].max() == 0.1 + 0.2
    assert old.assign_one({"id": "new", "spend": -99, "zip": "02"}) in ("0.5", "1.0")
    tables = "SELECT sql FROM sqlite_master WHERE tbl_name != 'units' ORDER BY name"
    assert query(old, tables) == query(experiment, tables)


def test_reading_and_refused_commands_do_not_migrate(outstanding, tmp_path):
    experiment, rewards, _ = outstanding
    stored = experiment.path.read_bytes()
    low, high = experiment.status().policy.outcomes["reward"].interval
    assert -2 < low < 6.075 < high <= 8  # the mean under the planted rule
    experiment.export()
    with pytest.raises(InputError, match="outside the range"):
        experiment.record(rewards.assign(reward=9))
    assert experiment.path.read_bytes() == stored


def test_a_reward_of_format_1_is_amended_under_the_bets_that_were_used(outstanding):
    experiment, rewards, stands = outstanding
    first = experiment.export().query("default_reward.isna()")[["id", "reward"]][:200]
    before = experiment.status().policy.outcomes
    assert experiment.record(first.assign(reward=0), amend=True).amended == 200
    assert experiment.status().policy.outcomes != before
    experiment.record(first, amend=True)
    assert experiment.status().policy.outcomes == before
    experiment.record(rewards)
    assert stands("after")


@pytest.mark.parametrize(
    ("name", "answer", "unit"),
    [
        ("experiment", "Deploy: if age > 51 then long, otherwise short", {"age": 30, "region": ""}),
        ("prices", "new: 10 (loses at most 100%)", {"segment": "new"}),
    ],
)
def test_a_store_of_format_3_opens_whole_and_goes_on(root, kept, tmp_path, name, answer, unit):
    experiment, log = kept(f"format_3/{name}.db"), root / f"tests/live/format_3/{name}.csv"
    experiment.export(out=tmp_path / "log.csv")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "log.csv"), pd.read_csv(log))
    before = experiment.status()
    experiment.assign_one({"id": "new", **unit})
    experiment.record(close=before.batches, default=0)
    after = experiment.status()
    assert answer in str(before) and answer in str(after) and after.samples == before.assigned + 1


@pytest.mark.parametrize("name", ["1/outstanding.db", "2/experiment.db", "3/experiment.db"])
def test_a_kill_at_any_statement_of_a_migration_leaves_the_old_format(kept, monkeypatch, name):
    experiment, connect = kept(f"format_{name}"), sqlite3.connect

    def dump():
        with closing(connect(experiment.path)) as store:
            return [*store.execute("PRAGMA user_version"), *store.iterdump()]

    old, log, samples = dump(), experiment.export(), experiment.status().samples

    def doomed(last, *arguments, **options):
        """Return a connection that dies at a writer's `last` change, its commit included."""
        store, changes = connect(*arguments, **options), count(1)

        def trace(statement):
            if statement.startswith("BEGIN IMMEDIATE"):
                store.set_trace_callback(die)

        def die(statement):
            if not statement.startswith(("SELECT", "-")) and next(changes) == last:
                os.kill(os.getpid(), signal.SIGKILL)

        store.set_trace_callback(trace)
        return store

    for last in count(1):
        if not (child := os.fork()):
            try:
                monkeypatch.setattr(sqlite3, "connect", lambda *a, n=last, **k: doomed(n, *a, **k))
                experiment.end_batch()
            finally:
                os._exit(0)
        if not os.WIFSIGNALED(os.waitpid(child, 0)[1]):
            break
        assert dump() == old
    assert last > 10 and (old[0], dump()[0]) == ((int(name[0]),), (4,))
    assert experiment.export().equals(log) and experiment.status().samples == samples
