"""Further outcomes, amendments, and what the status hands over."""

import json
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import optpolicy
from optpolicy import Experiment, InputError
from optpolicy.rules.rule import load_rule


def stored(experiment, query):
    with closing(sqlite3.connect(experiment.path)) as store:
        return store.execute(query).fetchall()


def test_a_batch_waits_for_every_outcome_from_whichever_table(shop):
    experiment = shop.start(outcomes={"left": (0, 1), "spend": (0, 50)})
    rewards = shop.play(experiment, 2000)
    long = experiment.export()["action"] == "long"
    experiment.record(rewards.assign(Spend=10 + 30 * long))
    assert experiment.status().waiting[0].missing == 2000
    left = rewards[["id"]][long & (rewards.index % 2 == 0)].assign(left=1)
    with pytest.raises(InputError, match="value of 'left' is outside the range 0 to 1"):
        experiment.record(left.assign(left=2))
    with pytest.raises(InputError, match="default for 'spend' too"):
        experiment.record(left, close=1, default={"left": 0, "reward": 0})
    experiment.record(left, close=1, default={"left": 0, "reward": "worst", "spend": "worst"})
    status = json.loads(json.dumps(experiment.status().to_dict(), allow_nan=False))
    assert (status["samples"], status["defaulted"], status["unknown"]) == (
        2000,
        2000 - len(left),
        0,
    )
    for arm, name, mean in [("long", "left", 0.5), ("long", "spend", 40), ("none", "spend", 10)]:
        low, high = status["arms"][arm][name]["interval"]
        assert 0.6 * mean < low < mean < high < 1.4 * mean
    low, high = status["policy"]["outcomes"]["reward"]["interval"]
    assert 0.5 < low < 0.7 < high < 0.9
    log = experiment.export()
    assert log["left"].fillna(log["default_left"]).sum() == len(left)
    assert experiment.record(log).ignored == ()


def test_an_outcome_that_is_all_defaults_is_pointed_out(shop):
    experiment = shop.start(outcomes={"left": (0, 1)})
    experiment.record(shop.play(experiment, 20), close=1, default=0)
    assert "No value of 'left'" in experiment.status().warnings[0]
    experiment.record(shop.play(experiment, 20).assign(left=0))
    assert experiment.status().warnings == []


def test_a_column_that_is_not_recorded_is_named(shop, experiment, caplog):
    receipt = experiment.record(shop.play(experiment, 10).assign(age=1, unsubscribed=0))
    assert (receipt.recorded, receipt.ignored) == (10, ("unsubscribed",))
    assert "no such outcome: 'unsubscribed'" in caplog.text


def test_under_a_cap_there_is_no_rule_until_one_is_certified_to_keep_it(shop):
    experiment = shop.start(outcomes={"left": (0, 1)}, at_most={"left": 0.1}, epsilon=0.15)
    assert experiment.status().policy is experiment.status().to_dict()["policy"] is None
    while not (status := experiment.status()).stopped:
        rewards = shop.play(experiment, 4000)
        experiment.record(
            rewards.assign(left=experiment.export()["action"][-4000:].eq("long").array)
        )
    assert (status.policy.predict(shop.past) == "long").mean() <= 0.1
    assert "is certified to keep" in str(status)


def test_an_experiment_needs_no_covariates(tmp_path):
    experiment = Experiment.new(
        tmp_path / "e.db", actions=["a", "b"], reward_range=(0, 1), epsilon=0.2
    )
    assigned = experiment.assign(pd.DataFrame({"id": range(1000)}))
    experiment.record(assigned.assign(reward=assigned["action"] == "b"))
    assert experiment.assign_one({"id": "x"}) in ("a", "b")
    status = experiment.status()
    assert status.stopped and status.policy.predict(assigned[:2]).tolist() == ["b", "b"]


def test_the_policy_is_a_rule_that_predicts_saves_and_gives_sql(shop):
    experiment = shop.start(missing={"age": 99})
    experiment.record(shop.play(experiment, 3000))
    rule, rows = experiment.status().policy, pd.DataFrame({"age": [25, 75, 99]})
    rule.save(shop.folder / "rule.json")
    for each in (rule, load_rule(shop.folder / "rule.json")):
        assert each.predict(rows).tolist() == ["short", "long", "short"]
    with closing(sqlite3.connect(":memory:")) as database:
        rows.to_sql("people", database)
        answers = database.execute(f"SELECT {rule.sql()} FROM people").fetchall()
    assert answers == [("short",), ("long",), ("short",)]


def test_infer_knows_an_export(shop, experiment):
    experiment.record(shop.play(experiment, 300))
    log = experiment.export().assign(cost=np.arange(300))
    options = {
        "treatment": "action",
        "primary": "reward",
        "subsidiary": "cost",
        "covariates": "age",
    }
    assert any("approximate" in each for each in optpolicy.infer(log, **options).warnings)


def test_an_amendment_is_replayed_with_the_same_choices_and_can_withdraw_a_stop(shop, experiment):
    played = []
    while not (stopped := experiment.status()).stopped:
        played.append(shop.play(experiment, 800))
        experiment.record(played[-1])
    choices, rewards = stored(experiment, "SELECT choices FROM counts"), pd.concat(played)
    mistaken = rewards.assign(reward=rewards["reward"].sample(frac=1, random_state=0).array)
    with pytest.raises(InputError, match="--amend corrects"):
        experiment.record(mistaken)
    receipt, status = experiment.record(mistaken, amend=True), experiment.status()
    changed = mistaken["reward"].to_numpy() != rewards["reward"].to_numpy()
    assert receipt.withdrawn and receipt.amended == status.amended == changed.sum()
    assert not status.stopped and f"stop at {status.samples:,} units was withdrawn" in str(status)
    assert stored(experiment, "SELECT choices FROM counts") == choices
    log = experiment.export()
    assert log["reward"].tolist() == mistaken["reward"].tolist()
    assert log["amended_from:reward"].dropna().tolist() == rewards["reward"][changed].tolist()
    assert pd.to_datetime(log["amended_at:reward"]).notna().tolist() == changed.tolist()
    assert not experiment.record(rewards, amend=True).withdrawn
    again = experiment.status()
    assert (again.history, again.policy, again.arms, again.best_rule, again.outcomes) == (
        stopped.history,
        stopped.policy,
        stopped.arms,
        stopped.best_rule,
        stopped.outcomes,
    )
    assert stored(experiment, "SELECT count(*) FROM amendments") == [(2 * changed.sum(),)]


def test_an_amendment_takes_the_place_of_a_default_and_repeats_change_nothing(shop, experiment):
    rewards = shop.play(experiment, 600)
    experiment.record(close=1, default=0)
    assert experiment.record(rewards[:300]).late == 300
    before = experiment.status()
    assert experiment.record(rewards, amend=True).amended == rewards["reward"].sum()
    status, content = experiment.status(), experiment.path.read_bytes()
    assert status.defaulted == 600 - rewards["reward"].sum()
    assert status.arms["long"]["reward"].estimate > 0.3
    assert "came after" in str(before) and "came after" not in str(status)
    assert experiment.record(rewards, amend=True).repeated == 600
    assert experiment.path.read_bytes() == content


def test_single_precision_means_what_was_typed(shop):
    experiment = shop.start(reward_range=np.float32([0.1, 0.7]))
    rewards = shop.play(experiment, 3)
    experiment.record(
        rewards[:2].assign(reward=np.float32([0.1, 0.7])), close=1, default=np.float32(0.1)
    )
    assert experiment.record(rewards[:2].assign(reward=[0.1, 0.7])).repeated == 2
    assert experiment.export()["default_reward"][2] == 0.1


def test_an_error_cell_is_no_missing_reward(shop, experiment):
    rewards = shop.play(experiment, 3).assign(reward=[1, "#DIV/0!", 0])
    rewards.to_excel(shop.folder / "rewards.xlsx", index=False)
    with pytest.raises(InputError, match="#DIV/0!"):
        experiment.record(shop.folder / "rewards.xlsx", close=1, default=0)


def test_control_characters_stay_text(shop):
    experiment = shop.start(actions=["short\x1b[2J", "long"])
    experiment.record(shop.play(experiment, 300))
    text = str(experiment.status(report=shop.folder / "status.html"))
    for shown in (text, (shop.folder / "status.html").read_text()):
        assert "\x1b" not in shown and r"short\x1b[2J" in shown
