"""Value labels, orders, letter case and control characters."""

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest

from optpolicy.common.errors import InputError
from optpolicy.tables.options import ColumnOptions
from optpolicy.tables.reader import Reader

PAIN = {1: "none", 2: "mild", 3: "bad", 9: "Don't know"}


def read(source, **options):
    return Reader.open(source, ColumnOptions(**options))


@pytest.fixture(params=["dta", "sav"])
def labelled(request, tmp_path):
    def labelled(codes, labels, **options):
        path = tmp_path / f"t.{request.param}"
        write = getattr(pyreadstat, f"write_{request.param}")
        write(pd.DataFrame({"x": codes}), str(path), variable_value_labels={"x": labels})
        return read(path, **options)

    return labelled


def test_a_label_that_no_row_uses_leaves_numbers_alone(labelled):
    reader = labelled([45, 70], {-99: "Refused"})
    assert (list(reader.covariate("x")), reader.warnings) == ([45, 70], [])


def test_stata_s_whole_numbers_stay_numbers_beside_missing_values(tmp_path):
    frame = pd.DataFrame({"x": pd.array([45, None, -9], "Int16")})
    frame.to_stata(tmp_path / "t.dta", value_labels={"x": {-9: "Refused"}})
    ages = read(tmp_path / "t.dta", missing=-9).covariate("x")
    np.testing.assert_array_equal(ages, [45, np.nan, np.nan])


def test_a_labelled_id_is_its_label(labelled):
    assert list(labelled([2, 1], {1: "P1", 2: "p1"}).table.text("x")) == ["p1", "P1"]


def test_a_labelled_code_among_numbers_is_named(labelled):
    reader = labelled([45, -99], {-99: "Refused"})
    assert list(reader.covariate("x")) == [45, -99]
    assert "-99 is 'Refused'" in reader.warnings[0]
    reader = labelled([45, -99], {-99: "Refused"}, missing="refused")
    assert (reader.covariate("x").count(), reader.warnings) == (1, [])


@pytest.mark.parametrize("code", [9, "don't know"])
def test_labels_keep_the_order_of_their_codes_and_either_names_a_missing_value(labelled, code):
    reader = labelled([3, 1, 9, 2], PAIN, missing={"x": code})
    column = reader.covariate("x")
    assert (column.cat.ordered, list(column.cat.codes)) == (True, [2, 0, -1, 1])
    assert "'none', 'mild', 'bad'" in reader.warnings[0]
    assert not labelled([3, 1, 2], PAIN, categorical="x").covariate("x").cat.ordered


def test_spss_says_which_labels_have_no_order_and_which_codes_are_missing(tmp_path):
    about = {"variable_measure": {"x": "nominal"}, "missing_ranges": {"x": [9]}}
    frame, path = pd.DataFrame({"x": [1, 2, 3, 9]}), tmp_path / "t.sav"
    pyreadstat.write_sav(frame, str(path), variable_value_labels={"x": PAIN}, **about)
    column = read(path).covariate("x")
    assert (column.cat.ordered, list(column.cat.categories)) == (False, ["bad", "mild", "none"])


def test_two_codes_may_share_a_label(labelled):
    assert list(labelled([0, 1, 2], {0: "a", 1: "b", 2: "b"}).labels("x")) == ["a", "b", "b"]


def test_a_labelled_outcome_says_which_label_is_one(labelled):
    reader = labelled([0, 1], {0: "Ill", 1: "Recovered"})
    assert list(reader.numbers("x")) == [0, 1]
    assert "1 is 'Recovered'" in reader.warnings[0]


def test_labels_that_say_numbers_outrank_their_codes(labelled):
    assert list(labelled([1, 2], {1: "Yes", 2: "No"}).numbers("x")) == [1, 0]
    assert list(labelled([0, 1], {0: "10", 1: "25"}).numbers("x")) == [10, 25]
    assert list(labelled([1], {1: "No", 2: "A little", 3: "Much"}).numbers("x")) == [1]
    with pytest.raises(InputError, match="--missing 'Unsure'"):
        labelled([1, 2, 3], {1: "Yes", 2: "No", 3: "Unsure"}).numbers("x")


def test_an_event_may_list_codes_or_labels(labelled):
    event = {"columns": "x", "codes": [3], "otherwise": ["None", 2]}
    assert list(labelled([3, 1, 2], PAIN, events={"e": event}).numbers("e")) == [1, 0, 0]


def test_orders_come_from_pandas_polars_and_bands():
    order, cells = ["low", "mid", "high"], ["high", "low", "low"]
    bands = {"x": {"column": "age", "cuts": np.float32([0.7, 0.9]), "labels": order}}
    for reader in (
        read(pd.DataFrame({"x": pd.Categorical(cells, order, ordered=True)})),
        read(pl.DataFrame({"x": pl.Series(cells, dtype=pl.Enum(order))})),
        read(pd.DataFrame({"age": [1, 0.7, 0]}), bands=bands),
    ):
        column = reader.covariate("x")
        assert column.cat.ordered
        assert (list(column), list(column.cat.categories)) == (cells, order)


def test_labels_merged_by_case_are_named_and_as_typed_keeps_them_apart():
    frame = pd.DataFrame({"gene": ["BB", "Bb", "bb", "bb ", "NA", ""], "town": ["Ayr ", "Ayr"] * 3})
    reader = read(frame)
    assert list(reader.covariate("gene").cat.codes) == [0, 0, 0, 0, -1, -1]
    assert reader.categories("town").nunique() == 1
    (warning,) = reader.warnings
    assert "'BB', 'Bb', 'bb'" in warning and "--as-typed gene" in warning
    reader = read(frame, as_typed="Gene", missing="BB")
    for column in reader.covariate("gene"), reader.categories("gene"):
        assert list(column.dropna()) == ["Bb", "bb", "bb", "NA"]
    assert reader.warnings == []


def test_an_event_tells_letter_case_apart_in_a_column_read_as_typed():
    frame, events = (
        pd.DataFrame({"x": ["a", "A"]}),
        {"e": {"columns": "x", "codes": "A", "otherwise": "a"}},
    )
    assert list(read(frame, events=events, as_typed="x").numbers("e")) == [0, 1]
    with pytest.raises(ValueError, match="listed twice"):
        read(frame, events=events)


def test_control_characters_are_spelled_out():
    frame = pd.DataFrame({"x\x07": ["\x1b[2Jdrug", "a\u202eb", "می\u200cشود"]})
    column = read(frame).covariate("x\x07")
    assert (column.name, list(column)) == (r"x\x07", [r"\x1b[2Jdrug", r"a\u202eb", "می\u200cشود"])


@pytest.mark.parametrize(
    ("cells", "code"),
    [
        (np.float32([1, 99999999]), 99999999),
        (np.float32([1, 9999.9]).astype(float), 9999.9),
        (np.float16([1, 99.9]), 99.9),
        (pd.Series(np.float32([1, 9999.9]), dtype="category"), 9999.9),
        ([1, 9999.9], np.float32(9999.9)),
    ],
)
def test_a_missing_code_matches_at_any_precision(cells, code):
    np.testing.assert_array_equal(
        read(pd.DataFrame({"x": cells}), missing=code).numbers("x"), [1, np.nan]
    )
