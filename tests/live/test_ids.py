"""One person is one unit, and an outcome reaches the unit that it belongs to."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from optpolicy import Experiment, InputError

IDS = list(range(1, 41))


@pytest.fixture
def plain(shop):
    return shop.start(contexts=None)


def units(ids):
    return pd.DataFrame({"id": ids})


@pytest.mark.parametrize("forms", [("{}", "{}.0"), ("{}.0", "{}"), ("{}.00", "{}.0")])
def test_an_id_that_comes_back_as_a_float_is_the_same_unit(plain, forms):
    first, again = (units([*map(form.format, IDS)]) for form in forms)
    actions = plain.assign(first)["action"].tolist()
    assert plain.assign(again)["action"].tolist() == actions
    assert [plain.assign_one({"id": each}) for each in again["id"]] == actions
    assert plain.record(again.assign(reward=1)).recorded == plain.status().assigned == len(IDS)


def test_a_log_that_holds_decimal_points_keeps_its_units(plain):
    actions = plain.assign(units(IDS))["action"].tolist()
    with closing(sqlite3.connect(plain.path)) as store, store:
        store.execute("UPDATE units SET id = id || '.0'")
    assert plain.assign(units(IDS))["action"].tolist() == actions
    assert plain.status().assigned == len(IDS)


def test_ids_that_differ_as_text_stay_apart(plain):
    ids = ["5", "7", "7.0", "007", "1.1", "1.10", "12e45", str(2**64 + 1), str(2**64 + 2)]
    plain.assign(units(ids))
    assert sorted(plain.export()["id"]) == sorted(ids)
    with pytest.raises(InputError, match="both with and without"):
        plain.assign(units(["5", "5.0"]))


@pytest.mark.parametrize(
    "id_", ["1.23457E+11", "1,2E+11", "1e+16", "9007199254740992.0", 2.0**53, np.float32(2**24)]
)
def test_an_id_that_has_lost_digits_is_refused(plain, id_):
    for command in plain.assign, plain.record:
        with pytest.raises(InputError, match="lost digits"):
            command(units([id_]).assign(reward=1))
    with pytest.raises(InputError, match="lost digits"):
        plain.assign_one({"id": id_})


def test_a_workbook_keeps_fifteen_digits(plain, tmp_path):
    units([10**15 - 1]).to_excel(tmp_path / "t.xlsx", index=False)
    assert plain.assign(tmp_path / "t.xlsx")["id"].tolist() == ["9" * 15]
    units([10**15 + 10]).to_excel(tmp_path / "t.xlsx", index=False)
    with pytest.raises(InputError, match="lost digits"):
        plain.assign(tmp_path / "t.xlsx")


def test_a_total_is_no_unit(plain):
    table = units([1, 2, "Sum"])
    with pytest.raises(InputError, match="not a person"):
        plain.assign(table)
    assert plain.assign(table, format={"totals": "drop"})["id"].tolist() == [1, 2]


def test_a_table_without_any_known_id_is_refused(plain):
    plain.assign(units([1]))
    with pytest.raises(InputError, match="never assigned"):
        plain.record(units([8, 9]).assign(reward=1))


def test_an_action_that_contradicts_the_log_is_refused(plain):
    told = plain.assign(units(IDS)).assign(reward=1)
    for wrong in told["action"].to_numpy()[::-1], "another":
        with pytest.raises(InputError, match="action is not the one assigned"):
            plain.record(told.assign(action=wrong))
    retyped = told["action"].str.upper().mask(told["id"] == 3)
    assert plain.record(told.assign(action=retyped)).recorded == len(IDS)


def test_so_is_a_price(shop):
    test = Experiment.new(shop.folder / "p.db", prices=[5, 7.5, 10], epsilon=0.1)
    told = test.assign(units(IDS)).assign(bought=1)
    with pytest.raises(InputError, match="price is not the one assigned"):
        test.record(told.assign(price=told["price"] - 1))
    assert test.record(told.assign(price=told["price"].map("${:.2f}".format))).recorded == len(IDS)


def test_a_covariate_s_synonyms_reach_the_log_as_its_label(shop):
    experiment = shop.start(contexts=pd.DataFrame({"member": ["Yes", "No"]}))
    experiment.assign(pd.DataFrame({"id": [1, 2], "member": ["TRUE", "1"]}))
    experiment.assign_one({"id": 3, "member": True})
    assert experiment.export()["member"].tolist() == ["Yes"] * 3


def test_no_rule_can_name_an_address_among_the_past_covariates(shop):
    experiment = shop.start(contexts=shop.past.assign(mail=shop.past["id"] + "@example.org"))
    assert b"@example.org" not in experiment.path.read_bytes()
