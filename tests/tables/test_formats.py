"""One table, however it is saved, gives one result."""

import datetime
import gzip
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from optpolicy import infer
from optpolicy.common.errors import InputError
from optpolicy.tables import limits
from optpolicy.tables.options import ColumnOptions
from optpolicy.tables.reader import Reader

WRITERS = {
    "t.csv": lambda frame, path: frame.to_csv(path, index=False),
    "t.tsv": lambda frame, path: frame.to_csv(path, sep="\t"),
    "bars.txt": lambda frame, path: frame.to_csv(path, sep="|", index=False),
    "german.csv": lambda frame, path: frame.to_csv(path, sep=";", decimal=",", index=False),
    "t.csv.gz": lambda frame, path: frame.to_csv(path, index=False),
    "t.tsv.xz": lambda frame, path: frame.to_csv(path, sep="\t", index=False),
    "t.zip": lambda frame, path: frame.to_csv(path, index=False),
    "t.xlsx": lambda frame, path: frame.to_excel(path),
    "t.parquet": lambda frame, path: frame.to_parquet(path),
    "single.parquet": lambda frame, path: single(frame).to_parquet(path),
    "t.dta": lambda frame, path: frame.to_stata(path, version=118),
    "single.dta": lambda frame, path: single(frame).to_stata(path, version=118),
    "t.sav": pyreadstat.write_sav,
    "t.zsav": lambda frame, path: pyreadstat.write_sav(frame, path, compress=True),
    "t.xpt": pyreadstat.write_xport,
}
FRAMES = {
    "polars": pl.from_pandas,
    "single polars": lambda frame: pl.from_pandas(single(frame)),
    "arrow": pa.Table.from_pandas,
    "single": lambda frame: single(frame),
    "nullable": lambda frame: single(frame).convert_dtypes(),
    "arrow types": lambda frame: single(frame).convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda frame: frame.astype(object),
}


def single(frame):
    return frame.astype(dict.fromkeys(frame.select_dtypes("float"), "float32"))


def forms(frame, folder):
    for name, write in WRITERS.items():
        write(frame, str(folder / name))
        yield name, folder / name
    for name, convert in FRAMES.items():
        yield name, convert(frame)


def read(source, names=None, **options):
    return Reader.open(source, ColumnOptions(**options), names)


ROW = st.tuples(
    st.sampled_from([0.1, 0.2, 0.3]),
    st.integers(-99_999, 99_999).map(lambda cents: cents / 100) | st.sampled_from([9999.9, None]),
    st.sampled_from(["Zürich", "east side", "a, b", "c; d", 'the "e"', "l'eau", "None", "NA", ""]),
)


@settings(max_examples=6, phases=[Phase.generate])  # shrinking would take minutes
@given(st.lists(ROW, max_size=12))
def test_every_format_gives_the_values_that_were_typed(tmp_path_factory, rows):
    rows = [*rows, (0.3, 1.5, "Oslo"), (0.1, 9999.9, "Oslo")]
    frame = pd.DataFrame(rows, columns=["dose", "cost", "town"])
    doses, costs, towns = zip(*rows, strict=True)
    for name, source in forms(frame, tmp_path_factory.mktemp("forms")):
        reader = read(source, frame.columns, missing={"cost": 9999.9})
        found = [
            [None if pd.isna(cell) else cell for cell in column]
            for column in (reader.labels("dose"), reader.numbers("cost"), reader.covariate("town"))
        ]
        assert [label.replace(",", ".") for label in found[0]] == list(map(str, doses)), name
        assert found[1] == [None if cost == 9999.9 else cost for cost in costs], name
        assert found[2] == [None if town in ("NA", "") else town for town in towns], name
        assert reader.warnings == [], name


def test_every_format_gives_one_analysis(tmp_path):
    rng = np.random.default_rng(0)
    dose, score = rng.choice([0.1, 0.3], 200), rng.integers(7, size=200) / 10
    gain = (dose > 0.2) * np.where(score > 0.3, 1, -1) + rng.normal(0, 0.3, 200)
    frame = pd.DataFrame({"dose": dose, "score": score, "gain": gain.round(2)})
    frame["cost"] = np.where(np.arange(200) < 5, 9999.9, rng.uniform(0, 99, 200).round(2))
    roles = {"treatment": "dose", "primary": "gain", "subsidiary": "cost", "covariates": "score"}
    options = roles | {"probabilities": {0.1: 0.5, 0.3: 0.5}, "missing": 9999.9, "draws": 100}
    expected = infer(frame, **options).to_dict()
    assert sum(expected["exclusions"]["missing"]["cost"].values()) == 5
    assert expected["policy"]["rule"].startswith("if score > 0.3 then")
    for name, source in forms(frame, tmp_path):
        if name != "german.csv":  # whose arms are called 0,1 and 0,3
            assert infer(source, **options).to_dict() == expected, name


def test_dates_are_refused_as_covariates_and_serve_as_labels_in_every_format(tmp_path):
    days = [datetime.datetime(2024, 1, day) for day in (29, 30, 29)]
    frame = pd.DataFrame({"x": [1.5, 2.5, 3.5], "visit": days})
    for name, source in forms(frame, tmp_path):
        reader = read(source)
        with pytest.raises(InputError, match="dates or times"):
            reader.covariate("visit")
        assert list(reader.categories("visit")) == ["2024-01-29", "2024-01-30", "2024-01-29"], name


@pytest.mark.parametrize(
    "cell",
    [
        "1/29/24",
        "29.01.2024",
        "29jan2024",
        "29-Jan-24",
        "Jan 29, 2024",
        "2024-01-29T09:30Z",
        "09:30",
    ],
)
def test_dates_as_people_type_them(cell):
    with pytest.raises(InputError, match="dates or times"):
        read(pd.DataFrame({"x": [cell, "NA"]})).covariate("x")


@pytest.mark.parametrize("cell", ["1.2.10", "1:20", "May", "18-24", "2024-Q1"])
def test_labels_that_only_resemble_dates(cell):
    assert list(read(pd.DataFrame({"x": [cell]})).covariate("x")) == [cell]


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx"])
def test_error_cells_are_no_gaps_and_no_labels(tmp_path, name):
    frame = pd.DataFrame({"x": [1, "#DIV/0!", 3], "town": ["Ayr", "Ayr", "#REF!"]})
    WRITERS[name](frame, tmp_path / name)
    with pytest.raises(InputError, match=r"'#DIV/0!' in row 3.*Correct it"):
        read(tmp_path / name).numbers("x")
    with pytest.raises(InputError, match=r"'#REF!' in row 4.*spreadsheet's error"):
        read(tmp_path / name).covariate("town")
    declared = read(tmp_path / name, missing=["#DIV/0!", "#REF!"])
    assert declared.numbers("x").count() == declared.covariate("town").count() == 2


def test_unused_columns_are_not_loaded_and_refuse_nothing(tmp_path):
    long = "x" * 200_000
    (tmp_path / "t.csv").write_bytes(f"n,é,d,d,x\nü,{long},#REF!,,1\né,,,,2\n".encode("cp1252"))
    pq.write_table(
        pa.table({"n": [[1], [2]], "d": [{"a": 1}] * 2, "x": [1, 2]}), tmp_path / "t.parquet"
    )
    objects = pl.DataFrame({"n": [1, 2], "d": [object(), object()], "x": [1, 2]})
    for source in tmp_path / "t.csv", tmp_path / "t.parquet", objects:
        reader = read(source, ["X"])
        assert list(reader.table.frame.columns) == ["n", "x"]
        assert list(reader.numbers("x")) == [1, 2]
    assert read(tmp_path / "t.csv", ["x"], format={"encoding": "utf-8"}).warnings == []
    with pytest.raises(InputError, match=r"no column 'é'.*--encoding"):
        read(tmp_path / "t.csv", ["é"], format={"encoding": "utf-8"})


@pytest.mark.parametrize("ids", [range(7, 9), [2**60 + 1, 5]])
def test_a_named_index_in_parquet_is_a_column(tmp_path, ids):
    pd.DataFrame({"x": [1, 2]}, pd.Index(ids, name="id")).to_parquet(tmp_path / "t.parquet")
    assert list(read(tmp_path / "t.parquet").table.text("id")) == list(map(str, ids))


def test_a_stray_cell_far_from_a_sheet_s_table_changes_nothing(tmp_path):
    book = openpyxl.Workbook()
    for row in (["x", "y"], [1, 2], [3]):
        book.active.append(row)
    book.active["XFD20000"] = " "
    book.save(tmp_path / "t.xlsx")
    reader = read(tmp_path / "t.xlsx")
    assert reader.table.frame.shape == (2, 2)
    np.testing.assert_array_equal(reader.numbers("y"), [2, np.nan])


def test_too_many_rows_are_refused_in_every_format(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 4)
    for _, source in forms(pd.DataFrame({"x": [0.5] * 5, "y": "a"}), tmp_path):
        with pytest.raises(InputError, match="more than 4 rows"):
            read(source)


def test_limits_are_judged_before_cells_are_read(tmp_path, monkeypatch):
    """Reading the cells of these files would end in another message."""
    pd.DataFrame({"x": np.arange(5000)}).to_parquet(tmp_path / "t.parquet")
    whole = (tmp_path / "t.parquet").read_bytes()
    (tmp_path / "t.parquet").write_bytes(whole[:4] + b"\xff" * 500 + whole[504:])
    (tmp_path / "t.csv").write_text("x\n" + "1,2,3\n" * 5000)
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(b"\0" * 200_000))
    with zipfile.ZipFile(tmp_path / "t.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet", " " * 200_000)
    monkeypatch.setattr(limits, "MAX_ROWS", 100)
    monkeypatch.setattr(limits, "MAX_BYTES", 100_000)
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match="the limit"):
            read(path)


def test_a_damaged_file_is_refused(tmp_path):
    frame = pd.DataFrame({"x": np.arange(300) / 7, "y": "a"})
    for name in ("t.csv.gz", "t.zip", "t.xlsx", "t.parquet", "t.dta", "t.sav", "t.zsav"):
        path = tmp_path / name
        WRITERS[name](frame, str(path))
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
        with pytest.raises(InputError, match="Cannot read"):
            read(path)


def test_what_is_no_table_is_refused():
    for thing in pl.LazyFrame({"x": [1]}), pd.Series([1]):
        with pytest.raises(InputError, match=f"got {type(thing).__name__}"):
            read(thing)
    with pytest.raises(InputError, match="There is no file"):
        read("~nobody-at-all/t.csv")
