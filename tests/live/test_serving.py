"""`assign_one`, its open batch, and rewards that never come."""

import multiprocessing
import os
import signal
import time
import uuid
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from optpolicy import Experiment, InputError
from optpolicy.live.driver import opened
from optpolicy.live.store import batches as store_batches

FORK = multiprocessing.get_context("fork")


@pytest.fixture(autouse=True)
def _without_waiting_for_the_disk(monkeypatch):
    monkeypatch.setattr("optpolicy.live.store.file.SYNCHRONOUS", "OFF")


@pytest.fixture
def later(monkeypatch):
    """Set the store's clock so far ahead."""

    def travel(**span):
        ahead = timedelta(**span).total_seconds()
        monkeypatch.setattr(store_batches, "now", lambda: time.time() + ahead)

    return travel


def batches(experiment):
    return [(each.units, each.open) for each in experiment.status().waiting]


def test_a_batch_keeps_its_probabilities_whatever_is_learnt_meanwhile(shop):
    experiment, twin = (shop.start(batch_size=1000, epsilon=0.01) for _ in range(2))
    pending = shop.play(experiment, 1500)
    twin.assign(experiment.export())
    twin.record(pending)
    units = [{"id": number, "age": 30, "region": "north"} for number in range(300)]
    actions = [twin.assign_one(unit) for unit in units]
    chances = twin.export()[1500:].filter(like="probability:").drop_duplicates()
    assert len(chances) == 1 and chances.iloc[0].std() > 0.05
    for action, chance in zip(["short", "long", "none"], chances.iloc[0], strict=True):
        assert abs(actions.count(action) - 300 * chance) < 4 * np.sqrt(300 * chance * (1 - chance))
    experiment.assign_one(units[0])
    experiment.record(pending)
    experiment.assign_one(units[1])
    frozen = experiment.export()[1500:].filter(like="probability:").to_numpy()
    assert (frozen[0] == frozen[1]).all() and abs(frozen[0] - chances.to_numpy()).max() > 0.01


def test_a_batch_ends_by_count_time_or_request_and_never_by_its_rewards(shop, later):
    experiment = shop.start(batch_size=5, batch_hours=2)
    experiment.record(shop.serve(experiment, 4))
    assert batches(experiment) == [(4, True)]
    shop.serve(experiment, 3)
    assert batches(experiment) == [(5, False), (2, True)]
    later(hours=2)
    shop.serve(experiment, 1)
    experiment.end_batch()
    shop.serve(experiment, 3)
    shop.play(experiment, 9)
    assert batches(experiment) == [(5, False), (2, False), (1, False), (3, False), (9, False)]


@pytest.mark.parametrize("adjust", [["Spent", "region"], ["spent", "region", "age"]])
def test_the_learner_gets_times_and_adjust_columns_that_no_rule_reads(shop, later, adjust):
    experiment = shop.start(contexts=shop.past.assign(spent=1.5), adjust=adjust)
    assert list(experiment.status().splits) == ["age"] * (len(adjust) == 2)
    experiment.assign(pd.DataFrame([{"id": 1, "age": 30, "region": "south", "spent": 7}]))
    later(hours=1)
    experiment.assign_one({"id": 2, "age": 40, "region": "north", "spent": None})
    with opened(experiment.path) as driver:
        first, second = map(driver._units, driver.log.batches.after(0))
    np.testing.assert_equal([first.baseline[0, :2], second.baseline[0, :2]], [[7, 1], [np.nan, 0]])
    assert 3600 <= second.times[0] - first.times[0] < 3700
    assert experiment.export()["spent"].fillna(-1).tolist() == [7, -1]
    with pytest.raises(InputError, match="No rule reads 'age'"):
        shop.start(covariates=["age"], adjust=["Age"])


def test_old_batches_are_closed_by_their_last_unit(shop, later):
    experiment = shop.start(batch_size=10, batch_hours=100)
    shop.serve(experiment, 15)
    later(days=2)
    shop.serve(experiment, 1)
    later(days=8)
    experiment.record(close_after=7, default=0)
    assert experiment.status().samples == 10
    later(days=9)
    experiment.record(close_after=7, default=0)
    assert (experiment.status().samples, experiment.status().defaulted) == (16, 16)


def test_one_unit_is_read_as_a_row_of_a_table_is(shop):
    ages = [30, 52.5, "61", " 7 ", "1e2", None, np.nan, "NA", -99, "-99.0", np.float32(50.1), True]
    regions = ["north", "NORTH ", " south", "moon", None, np.nan, "NA", "?", "", 3, 3.0, False]
    ids = [1, 2.0, " a ", "007", "NA", uuid.UUID(int=5), *np.arange(10, 16)]
    single, tabled = (shop.start(missing={"age": -99, "region": "?"}) for _ in range(2))
    for unit in zip(ids, ages, regions, strict=True):
        row = dict(zip(["ID", "Age", "region"], unit, strict=True))
        action = single.assign_one(row)
        tabled.assign(pd.DataFrame({name: [value] for name, value in row.items()}))
        assert single.assign(pd.DataFrame([row]))["action"][0] == action == single.assign_one(row)
    columns = ["id", "age", "region"]
    pd.testing.assert_frame_equal(single.export()[columns], tabled.export()[columns])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"id": None}, "An id has 1 to 200"),
        ({"id": "a\nb"}, "control code"),
        ({"age": "old"}, "'old'.*not a number"),
        ({"age": np.inf}, "infinite"),
        ({"age": [1, 2]}, "one number or text"),
    ],
)
def test_a_bad_unit_is_refused_and_changes_nothing(experiment, changes, message):
    stored = experiment.path.read_bytes()
    with pytest.raises(InputError, match=message):
        experiment.assign_one({"id": 1, "age": 30, "region": "north"} | changes)
    with pytest.raises(InputError, match=r"needs one 'age'.*Did you mean 'agee'"):
        experiment.assign_one({"id": 1, "agee": 30, "region": "north"})
    assert experiment.path.read_bytes() == stored


def test_processes_that_serve_at_once_and_are_killed_agree_with_the_log(shop):
    experiment = shop.start(batch_size=25)
    units, told, gate = shop.customers(120).to_dict("records"), FORK.SimpleQueue(), FORK.Barrier(4)

    def work(number):
        gate.wait()
        for unit in units[20 * number :][:60]:
            told.put((unit["id"], Experiment(experiment.path).assign_one(unit)))
        os.kill(os.getpid(), signal.SIGKILL)

    workers = [FORK.Process(target=work, args=[number]) for number in range(4)]
    for step in ("start", "join"):
        for worker in workers:
            getattr(worker, step)()
    assert [worker.exitcode for worker in workers] == [-signal.SIGKILL] * 4
    log = experiment.export()
    assert {told.get() for _ in range(240)} == set(zip(log["id"], log["action"], strict=True))
    assert batches(experiment) == [(25, False)] * 4 + [(20, True)]


def test_a_lost_reward_counts_at_its_worst_until_it_turns_up(shop):
    lost, told = shop.start(batch_size=80), shop.start(batch_size=80)
    rewards = shop.serve(lost, 240)
    for unit in lost.export().to_dict("records"):
        told.assign_one(unit)
    told.record(rewards)
    lost.record(rewards.drop([0, 90]))
    status = lost.status()
    assert (status.samples, status.unknown, status.defaulted) == (240, 2, 0)
    assert "counts at its worst: 2." in str(status)
    assert lost.record(rewards).recorded == 2
    assert lost.status().unknown == 0
    assert lost.status().arms != status.arms
    assert lost.export().equals(told.export())


def test_unknown_rewards_never_certify_more_than_any_values_of_theirs(shop):
    experiment = shop.start()
    rewards = shop.play(experiment, 3000)
    gaps = (rewards["reward"] == 0) & (rewards.index % 10 == 0)
    experiment.record(rewards[~gaps], close=1, default="worst")
    cautious, stored = experiment.status(), experiment.path.read_bytes()
    assert cautious.unknown == gaps.sum() > 20
    gains = []
    for value in (0, 1):
        experiment.path.write_bytes(stored)
        experiment.record(rewards[gaps].assign(reward=value))
        known = experiment.status()
        assert known.unknown == 0
        gains.append(cautious.certified_epsilon - known.certified_epsilon)
        low, high = cautious.arms["long"]["reward"].interval
        assert all(low <= end <= high for end in known.arms["long"]["reward"].interval)
    assert min(gains) > -1e-12 and max(gains) > 1e-4


def test_only_a_few_rewards_are_written_off_and_only_after_the_next_batch(shop):
    experiment = shop.start(batch_size=100)  # a tenth of ε is 1 unit in 100
    rewards = shop.serve(experiment, 199)
    experiment.record(rewards[4:100])
    shop.serve(experiment, 101)
    experiment.record(rewards[4:100])
    assert experiment.status().samples == 0
    experiment.record(rewards[3:100])
    assert (experiment.status().samples, experiment.status().unknown) == (100, 3)
    prompt = shop.start(batch_size=100)
    prompt.record(shop.serve(prompt, 199)[1:])
    assert prompt.status().samples == 0
