"""Events that add up, come twice, come late, or are of people outside the experiment."""

import math

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from optpolicy import Experiment, InputError
from optpolicy.cli.main import app
from optpolicy.live.events.tally import ALARM, ArmCounts


@pytest.fixture(autouse=True)
def _without_waiting_for_the_disk(monkeypatch):
    monkeypatch.setattr("optpolicy.live.store.file.SYNCHRONOUS", "OFF")


@pytest.fixture
def till(shop):
    """An experiment on revenue, with the units 0 to 9."""
    experiment = shop.start(contexts=None, actions=["a", "b"], reward_range=(0, 50), epsilon=5)
    experiment.assign(pd.DataFrame({"id": range(10)}))
    return experiment


def events(*rows, columns=("event", "id", "reward")):
    return pd.DataFrame(rows, columns=columns)


def counted(experiment, name="reward"):
    log = experiment.export()
    return log[f"default_{name}"].fillna(log[name]).tolist()


@pytest.mark.parametrize("listed", [False, True])
def test_a_messy_stream_gives_what_its_totals_give_when_cleaned_by_hand(shop, listed):
    options = {"reward_range": (0, 50), "epsilon": 5, "outcomes": {"calls": (0, 2)}}
    streamed, cleaned, rng = shop.start(**options), shop.start(**options), shop.rng
    units = shop.customers(300)
    for experiment in (streamed, cleaned):
        experiment.assign(units)
    stream = pd.DataFrame({"event": range(600), "id": rng.choice([*units["id"], *"xyz"], 600)})
    stream = stream.assign(reward=rng.integers(-10, 40, 600), calls=rng.choice([1, None], 600))
    sent = pd.concat([stream, stream.sample(200, random_state=0)]).sample(frac=1, random_state=1)
    for start in range(0, 800, 160):
        poll = sent[start : start + 200]
        streamed.record_events(poll.to_dict("records") if listed else poll)
    streamed.record_events(close=1)
    totals = stream.groupby("id")[["reward", "calls"]].sum().reindex(units["id"], fill_value=0)
    capped = totals.astype(float).clip([0, 0], [50, 2])
    cleaned.record(capped.reset_index())
    assert [counted(streamed, name) for name in capped] == capped.T.to_numpy().tolist()
    status, strangers = streamed.status(), stream["id"].isin([*"xyz"]).sum()
    assert status.samples == 300 and status.arms == cleaned.status().arms
    assert (status.events.recorded, status.events.unassigned) == (600 - strangers, strangers)
    assert status.events.capped == (totals != capped).sum().to_dict()
    assert f"For {status.events.capped['reward']} of 300 units" in str(status)
    assert "Every claim is about the capped reward" in str(status)


def test_no_total_is_counted_while_it_can_grow(shop):
    """Each unit of `fast` has 1 at once. Each of `slow` has 0.1 at once, and 3 in the end."""
    options = {"actions": ["fast", "slow"], "reward_range": (0, 3), "epsilon": 1, "batch_size": 20}
    experiment = shop.start(contexts=None, **options)
    actions = {id_: experiment.assign_one({"id": id_}) for id_ in range(200)}
    experiment.record_events(
        events(*((f"a{id_}", id_, 1 if own == "fast" else 0.1) for id_, own in actions.items()))
    )
    experiment.record(pd.DataFrame({"id": [0], "reward": [None]}))
    assert experiment.status().samples == 0 and "taking events" in str(experiment.status())
    rest = events(*((f"b{id_}", id_, 2.9) for id_, own in actions.items() if own == "slow"))
    experiment.record_events(rest, close_after=0)
    status = experiment.status()
    assert status.stopped and status.policy.rule == "slow for everyone" and not status.warnings


def test_a_small_batch_is_not_written_off_while_it_takes_events(shop):
    experiment = shop.start(contexts=None, batch_size=1)
    for id_ in range(3):
        experiment.assign_one({"id": id_})
    experiment.record_events(events(("e", 0, 0.5)))
    experiment.record(pd.DataFrame({"id": [2], "reward": [1]}))
    assert experiment.record_events(events(("f", 0, 0.25))).recorded == 1


def test_a_late_event_is_kept_and_told_but_changes_no_count(till):
    till.record_events(events(("e1", 0, 20)), close=1)
    before = till.status().arms
    receipt = till.record_events(events(("e1", 0, 20), ("e2", 0, 45), ("e3", 1, 5)))
    assert (receipt.recorded, receipt.repeated, receipt.late) == (0, 1, 2)
    assert counted(till)[:3] == [20, 0, 0] and till.status().arms == before
    assert till.export()["total:reward"][:2].tolist() == [65, 5]
    assert till.status().warnings[0].startswith("2 of 3 events came after")
    assert till.record(pd.DataFrame({"id": [0], "reward": [50]}), amend=True).amended == 1
    assert counted(till)[0] == 50


def test_events_and_recorded_outcomes_never_overwrite_each_other(till):
    till.record_events(events(("e1", 0, 20), ("e2", 0, 20), ("e3", 1, 60), ("e4", 2, 9)))
    assert till.export()["reward"][:2].tolist() == [40, 50]
    with pytest.raises(InputError, match="conflicts with the one recorded"):
        till.record(pd.DataFrame({"id": [0], "reward": [0]}))
    till.record(pd.DataFrame({"id": [2, 3], "reward": [8, 7]}), amend=True)
    assert till.record_events(events(("e5", 3, 1))).late == 1
    till.record(close=1, default=2)
    assert counted(till)[:5] == [40, 50, 8, 7, 2]


def test_a_skipped_event_does_not_count_once_its_person_is_assigned(till):
    early = events(("e1", "ada", 20))
    assert till.record_events(early).unassigned == 1
    assert "Check that both use the same ids" in till.status().warnings[0]
    till.assign_one({"id": "ada"})
    assert till.record_events(early).repeated == 1
    assert till.record_events(events(("e1", "3.0", 20))).recorded == 1
    assert till.export()["reward"].dropna().to_dict() == {3: 20}


def test_a_key_that_has_been_through_a_float_is_a_repeat(till):
    till.record_events([{"event": 7, "id": 1, "reward": 5}])
    assert till.record_events(events(("7.0", "1.0", "5"))).repeated == 1


def test_an_empty_poll_is_no_error(till, tmp_path):
    (header := tmp_path / "header.csv").write_text("event,id,reward\n")
    (blank := tmp_path / "blank.csv").touch()
    for poll in ([], events(), pd.DataFrame(), header, blank):
        assert str(till.record_events(poll)) == "New events: 0."
    arguments = ["experiment", "record-events", str(till.path), str(header), "--close", "1"]
    assert "10 of 10 assigned units are counted" in CliRunner().invoke(app, arguments).stdout


@pytest.mark.parametrize("listed", [False, True])
@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (events(("old", 0, 21)), "used for another id or value.*'old'"),
        (events(("old", 1, 20)), "used for another id or value"),
        (events(("new", 2, 1), ("new", 2, 2)), "used for another id or value.*'new'"),
        (events(("", 1, 1)), "event (is empty|has 1 to 200)"),
        (events(("new", 1, "lots")), "lots"),
        (events(("new", 1, math.inf)), "finite"),
        (events((1, 1), columns=["id", "reward"]), "'event'"),
        (events(("new", 1, 1), columns=["event", "id", "rewrad"]), "'reward'"),
    ],
)
def test_a_wrong_event_is_named_and_nothing_is_taken(till, wrong, message, listed):
    till.record_events(events(("old", 0, 20)))
    stored = till.path.read_bytes()
    with pytest.raises(InputError, match=message):
        till.record_events(wrong.to_dict("records") if listed else wrong)
    assert till.path.read_bytes() == stored


def test_purchases_count_once_and_prices_are_checked_against_the_log(tmp_path):
    test = Experiment.new(tmp_path / "p.db", prices=[10, 20], segments=["x", "y"], epsilon=0.1)
    offers = test.assign(pd.DataFrame({"id": range(300), "segment": ["x", "y", "y"] * 100}))
    with pytest.raises(InputError, match="'bought' is 1 for a purchase"):
        test.record_events([{"event": "e", "id": 0, "bought": 19.99}])
    test.record_events([{"event": key, "id": 0, "bought": True} for key in "ab"])
    test.record_events(offers[["id"]].assign(event=offers["id"], price=10), close=1)
    status = test.status()
    assert (status.sales, status.events.capped) == (1, {"bought": 1})
    served = status.events.served
    assert served.mismatched == (offers["price"] == 20).sum() and served.p_value < 1e-9
    assert served.counts == {"10": 300, "20": 0}
    assert served.expected["10"] == pytest.approx(
        300 * offers.query("price == 10")["probability"].mean()
    )


@pytest.mark.parametrize(
    ("fault", "warning"),
    [
        ("none", None),
        ("only buyers say", None),
        ("lost exposures", "Sample ratio mismatch.*served 'b'"),
        ("lost rows", "Sample ratio mismatch.*served 'b'"),
        ("cached page", "that 30 of 2,000 units were served something other"),
    ],
)
def test_what_was_served_is_checked_against_the_log(shop, fault, warning):
    experiment = shop.start(contexts=None, actions=["a", "b"])
    units = experiment.assign(pd.DataFrame({"id": range(2000)}))[["id", "action"]]
    is_b, draws = units["action"] == "b", shop.rng.random((2, 2000))
    shown = units.assign(event=units["id"].astype(str) + " shown")
    rows = units.assign(event=units["id"], reward=draws[0] < np.where(is_b, 0.5, 0.1))
    kept, buyers = ~is_b | (draws[1] < 0.7), rows[rows["reward"]]
    streams = {
        "none": [buyers, shown, shown.assign(event=shown["event"] + " again")],
        "only buyers say": [buyers],
        "lost exposures": [shown[kept], buyers],
        "lost rows": [rows[kept]],
        "cached page": [
            shown.assign(action=shown["action"].mask(is_b & (is_b.cumsum() <= 30), "A"))
        ],
    }
    for stream in streams[fault]:
        experiment.record_events(stream)
    status = experiment.status()
    assert len(status.warnings) == bool(warning)
    assert not warning or pd.Series(status.warnings).str.contains(warning).all()
    if fault == "none":
        assert status.events.served.counts == units["action"].value_counts().to_dict()


def test_the_test_of_the_arms_counts_is_its_formula_and_holds_at_all_looks():
    counts = ArmCounts(arms={"a": (60, 30.0, 21.0), "b": (40, 70.0, 21.0)})
    wealth = [
        math.exp(sign * bet * 30 - (math.exp(bet) - 1 - bet) * 21)
        for sign in (1, -1)
        for bet in (2.0**-k for k in range(12))
    ]
    assert counts.p_value() == pytest.approx(1 / np.mean(wealth)) and counts.p_value() < ALARM
    rng, chances, alarms = np.random.default_rng(0), np.linspace(0.5, 0.02, 2000), 0
    means, variances = chances.cumsum(), (chances * (1 - chances)).cumsum()
    for served in (rng.random((100, 2000)) < chances).cumsum(axis=1):
        looks = zip(served[::50], means[::50], variances[::50], strict=True)
        alarms += min(ArmCounts(arms={"a": look}).p_value() for look in looks) <= 0.2
    assert 0 < alarms <= 20
