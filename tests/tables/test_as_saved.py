"""Files as people save them give the values that those people see, or a cure that works."""

import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

from optpolicy import InputError
from optpolicy.tables import limits
from optpolicy.tables.options import ColumnOptions
from optpolicy.tables.precision import untruncated
from optpolicy.tables.reader import Reader

CLEAN = "id,town,age\n1,Zürich,60\n2,Genève,30\n3,Zürich,45\n"
ROWS = [["id", "town", "age"], [1, "Zürich", 60], [2, "Genève", 30], [3, "Zürich", 45]]
NAMES = ["id", "town", "age"]


def read(source, names=NAMES, missing=(), **layout):
    return Reader.open(source, ColumnOptions(format=layout, missing=missing), names)


def assert_clean(reader):
    columns = reader.table.text("id"), reader.covariate("town"), reader.covariate("age")
    assert [[int(id_), *rest] for id_, *rest in zip(*columns, strict=True)] == ROWS[1:]


@pytest.fixture
def saved(tmp_path):
    def saved(text, encoding="utf-8"):
        (tmp_path / "t.csv").write_bytes(text.encode(encoding))
        return tmp_path / "t.csv"

    return saved


@pytest.fixture
def workbook(tmp_path):
    """Save rows. `change` gets the sheet, and `edits` are made in the XML of every part."""

    def workbook(rows, change=lambda sheet: None, edits=()):
        book, path = openpyxl.Workbook(), tmp_path / "t.xlsx"
        for row in rows:
            book.active.append(row)
        change(book.active)
        book.save(path)
        with zipfile.ZipFile(path) as archive:
            parts = {name: archive.read(name).decode() for name in archive.namelist()}
        with zipfile.ZipFile(path, "w") as archive:
            for name, text in parts.items():
                for old, new in edits:
                    text = re.sub(old, new, text)
                archive.writestr(name, text)
        return path

    return workbook


@pytest.mark.parametrize("names", [NAMES, None])
@pytest.mark.parametrize(
    "text",
    [
        "Customers\n\n" + CLEAN,
        "Customers,,\nDecember,,\n" + CLEAN,
        "Customers\n" + CLEAN.replace(",", ";"),
        "sep=:\n" + CLEAN.replace(",", ":"),
        "sep=;\nCustomers\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("\n3", "\nid,town,age\n3"),
        CLEAN.replace("\n1", "\nResponse,Town?,Age?\n" + '"{""ImportId"":""Q""}",' * 2 + "x\n1"),
    ],
)
def test_what_stands_around_the_header_is_passed_over(saved, text, names):
    assert_clean(read(saved(text), names))


def test_a_row_of_units_is_noticed_though_only_labels_are_read(saved):
    path = saved(CLEAN.replace("\n1", "\n,,years\n1"))
    with pytest.raises(InputError, match="--skip-below 0"):
        read(path, ["town"])
    assert len(read(path, ["town"], skip_below=0).table.frame) == 4
    with pytest.raises(InputError, match="--skip-below 1"):
        read(saved("id,age\n,years\na,60\n"), ["age"]).numbers("age")


def test_a_label_that_equals_a_column_s_name_is_no_header(saved):
    reader = read(saved(",smoker\n1,smoker\n2,never\n"), ["smoker"])
    assert list(reader.covariate("smoker")) == ["smoker", "never"]
    assert list(read(saved("Age\nid,age\n1,60\n"), ["age"]).numbers("age")) == [60]
    assert read(saved(",town\na,Bern\nb,Oslo\n"), None).table.names == ["town"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("noise", ["", "$1.00 (2%) \x1b[0m ÉÉÉ aXbYcZ " * 40])
def test_usual_encodings_need_no_option(saved, encoding, noise):
    reader = read(saved(CLEAN.replace("\n", f",{noise}\n"), encoding))
    assert_clean(reader)
    assert ["Windows-1252" in each for each in reader.warnings] == [True] * (encoding == "cp1252")


def test_another_encoding_is_named(saved):
    path = saved("town\n東京、大阪\n", "shift_jis")
    for layout in {}, {"encoding": "utf-8"}:
        with pytest.raises(InputError, match="--encoding"):
            read(path, None, **layout)
    assert list(read(path, None, encoding="shift_jis").covariate("town")) == ["東京、大阪"]


@pytest.mark.parametrize(
    "text",
    [
        "id,age\n1,60,5\n2,30,5\n",
        '"id","age"\n"1",60,5\n"2",30,5\n',
        '"id","age"\n"1","60","x"\n',
        "id\tage\n1\t60\tx\n",
        "id,age,note\n1,60,5,\n2,30,\n",
        "id,age,note\n1,60,\n2,30,5,\n",
    ],
)
def test_a_cell_too_many_never_shifts_the_columns(saved, text):
    with pytest.raises(InputError, match="more cells than the header"):
        read(saved(text), ["age"])


@pytest.mark.parametrize(
    ("text", "flag", "layout"),
    [
        (re.sub(r"\n(\d)", r"\nr\1,\1", CLEAN), "--row-names", {"row_names": True}),
        (CLEAN.replace("\n1", "\n,,years\n1"), "--skip-below 1", {"skip_below": 1}),
        (CLEAN + "Total,,135\n", "--totals drop", {"totals": "drop"}),
    ],
)
def test_the_cure_that_is_named_works(saved, text, flag, layout):
    with pytest.raises(InputError, match=flag):
        read(saved(text)).covariate("age")
    assert_clean(read(saved(text), **layout))


@pytest.mark.parametrize(
    "footer",
    ["Totals,,9", "Sum,,9", "Average,Bern,45\nAverage,Oslo,45", "Gesamt:,,", ",,135", "(3 rows)"],
)
@pytest.mark.parametrize("form", ["text", "frame"])
def test_totals_and_notes_are_not_people(saved, footer, form):
    source = saved(f"{CLEAN}{footer}\n")
    source = source if form == "text" else pd.read_csv(source)
    with pytest.raises(InputError, match="not a person"):
        read(source)
    assert_clean(read(source, totals="drop"))
    assert len(read(source, totals="keep").table.frame) > 3


@pytest.mark.parametrize(
    ("text", "people"),
    [
        ("town,age\nBern,60\nOslo,30\nTotal,90\n", 2),
        ("town,age\nBern,60\nOslo,31\nAverage,45.5\n", 2),
        ("town,age\nBern,60\nBern Total,60\nOslo,30\n", 2),
        ("id,age\nann,60\nbob,30\nSum,1\n", 2),
        ("surgery,age\nPartial,60\nSubtotal,30\nTotal,50\n", 3),
        ("rating,age\nAverage,60\nGood,30\nAverage,45\n", 3),
        ("id,age\nann,60\nTotal Recall,30\nCount Dracula,500\n", 3),
        ("id,age\nann,60\nbob,30\nTotal years,90\n", 2),
        ("id,age\nann,60\nmean,30\nbob,45\n", 3),
        ("town,age\nBern,60\nOslo,30\n,45\n", 3),
    ],
)
def test_a_total_is_told_from_a_label_that_sounds_like_one(saved, text, people):
    assert len(read(saved(text), ["age"], totals="drop").table.frame) == people


@pytest.mark.parametrize(
    "form", ["CHF {}", "{} zł", "${}.00", "{}%", "{} €", "R$ {},00", "{}kg", "{} mg/dL", "{} kg/m²"]
)
def test_one_unit_throughout_a_column_is_taken_off(form):
    cells = [*map(form.format, [45, 7, 120, 999]), "0", "NA"]
    found = read(pd.DataFrame({"x": cells}), None, missing=999).covariate("x")
    np.testing.assert_array_equal(found, [45, 7, 120, np.nan, 0, np.nan])


def test_an_exponent_is_no_unit():
    assert list(read(pd.DataFrame({"x": ["1e3", "2E3"]}), None).numbers("x")) == [1000, 2000]


def test_an_accountant_s_brackets_are_a_minus():
    cells = ["$1,200.50", "($45.00)", "-$3.00", "$(2.00)"]
    assert list(read(pd.DataFrame({"x": cells}), None).numbers("x")) == [1200.5, -45, -3, -2]


@pytest.mark.parametrize(
    "forms", [["{} kg", "{} lb"], ["{}%", "0.{}"], ["({})"], ["${}k"], ["{}k"]]
)
def test_numbers_that_are_in_doubt_never_become_categories(forms):
    cells = [form.format(number) for number in range(40, 60) for form in forms]
    with pytest.raises(InputError, match="not a number"):
        read(pd.DataFrame({"x": cells}), None).covariate("x")


@pytest.mark.parametrize("cells", [["A1", "A2"], ["site 1", "site 2"], ["1st", "2nd"], ["0-9"]])
def test_labels_with_digits_stay_labels(cells):
    assert list(read(pd.DataFrame({"x": cells}), None).covariate("x")) == cells


@pytest.mark.parametrize("month", ["2001-09", "Sep 2001", "Sep-01", "09/2001"])
def test_a_month_is_a_date(month):
    with pytest.raises(InputError, match="dates or times"):
        read(pd.DataFrame({"x": [month]}), None).covariate("x")


def test_a_per_cent_is_one_number_in_text_and_in_a_workbook(saved, workbook):
    def as_percent(sheet):
        sheet["A2"].number_format = sheet["A3"].number_format = "0.0%"

    book = workbook([["x"], [0.07], [0.6]], as_percent)
    with pytest.raises(InputError, match=r"shows 7% .* holds 0.07.*--percent"):
        read(book, None)
    for source in book, saved("x\n7.0%\n60.0%\n"):
        assert list(read(source, None, percent="shown").numbers("x")) == [7, 60]
        assert list(read(source, None, percent="fraction").numbers("x")) == [0.07, 0.6]


def test_the_first_visible_sheet_is_read(workbook):
    def hide_an_older_one(sheet):
        old = sheet.parent.create_sheet("old", 0)
        for row in ROWS[0], [9, "Bern", 99]:
            old.append(row)
        old.sheet_state, sheet.parent.active = "hidden", 1

    path = workbook(ROWS, hide_an_older_one)
    assert_clean(read(path))
    assert list(read(path, sheet="old").numbers("age")) == [99]


def test_hidden_rows_are_kept_or_dropped_as_the_user_says(workbook):
    path = workbook([*ROWS, [4, "Bern", 9]], lambda s: setattr(s.row_dimensions[5], "hidden", True))
    with pytest.raises(InputError, match=r"row 5.*--hidden-rows"):
        read(path)
    assert_clean(read(path, hidden_rows="drop"))
    assert len(read(path, hidden_rows="keep").table.frame) == 4


def test_merged_cells_are_filled(workbook):
    rows = [
        ["Trial"],
        ["id", "About"],
        [None, "site", "age"],
        [1, "A", 5],
        [2, None, 6],
        [3, None, 7],
    ]
    path = workbook(rows, lambda s: [*map(s.merge_cells, ["A1:C1", "A2:A3", "B2:C2", "B4:B5"])])
    assert list(read(path, ["id", "site"]).table.text("site")) == ["A", "A", ""]
    assert list(read(path, ["id"]).table.text("id")) == ["1", "2", "3"]


STORED_ZERO, AS_EXCEL_SAVES = (r"</f><v ?/?>(</v>)?", "</f><v>0</v>"), (' fullCalcOnLoad="1"', "")


@pytest.mark.parametrize("edits", [[], [AS_EXCEL_SAVES], [STORED_ZERO]])
def test_formulas_that_no_program_calculated_are_refused_where_they_are_used(workbook, edits):
    path = workbook([[*ROWS[0], "harm"], *([*row, "=1"] for row in ROWS[1:])], edits=edits)
    with pytest.raises(InputError, match=r"'harm'.*no program has calculated"):
        read(path, ["harm"])
    assert_clean(read(path))


def test_a_calculated_zero_is_a_zero(workbook):
    path = workbook([["harm"], ["=0"]], edits=[STORED_ZERO, AS_EXCEL_SAVES])
    assert list(read(path, None).numbers("harm")) == [0]


def test_a_workbook_s_escaped_line_ends_are_spaces(workbook):
    assert_clean(read(workbook([*ROWS[:3], [3, "Zürich_x000D_\n", 45]])))


@pytest.fixture
def transport(tmp_path):
    def transport(frame):
        pyreadstat.write_xport(frame, str(tmp_path / "t.xpt"), file_format_version=5)
        return tmp_path / "t.xpt", (tmp_path / "t.xpt").read_bytes()

    return transport


def test_a_second_data_set_is_never_taken_for_rows(transport):
    path, content = transport(pd.DataFrame({"x": [1.0, 2.0]}))
    path.write_bytes(content + content[240:])
    with pytest.raises(InputError, match="several data sets"):
        read(path, None)


def test_a_short_sas_number_is_the_decimal_that_was_typed(transport):
    typed = [999.9, 13.1, -0.3, 0, 7] * 4
    path, content = transport(pd.DataFrame({"x": typed}))
    head, cells = bytearray(content[:-160]), content[-160:]
    head[645] = 4  # the variable's length
    path.write_bytes(head + b"".join(cells[at : at + 4] for at in range(0, 160, 8)))
    assert list(read(path, None).numbers("x")) == typed
    assert read(path, None, missing=999.9).numbers("x").count() == 16


@pytest.mark.parametrize("width", [4, 5, 6, 7])
def test_so_is_one_of_sas7bdat_which_drops_a_double_s_last_bytes(width):
    typed = np.random.default_rng(0).integers(-99_999, 99_999, 500) / 100
    stored = (typed.view(np.int64) >> 8 * (8 - width) << 8 * (8 - width)).view(float)
    assert (stored != typed).any()
    assert list(untruncated(stored, width, ibm=False)) == list(typed)


def test_the_zeros_of_pandas_read_sas_are_zeros(transport):
    frame = pd.read_sas(transport(pd.DataFrame({"x": [0.0, 1.0], "y": 2.0}))[0])
    reader = read(frame, None)
    assert (list(reader.numbers("x")), list(reader.labels("x"))) == ([0, 1], ["0", "1"])


def test_a_transport_file_takes_python_s_names_of_encodings(transport):
    path, content = transport(pd.DataFrame({"town": ["Z?rich"]}))
    path.write_bytes(content.replace(b"Z?rich", "Zürich".encode("latin-1")))
    assert list(read(path, None, encoding="latin-1").covariate("town")) == ["Zürich"]


def test_bytes_are_text_and_long_integers_stay_exact():
    clusters = pa.array([2**64 - 1, 2**64 - 2, None], pa.uint64())
    reader = read(pa.table({"id": [b"u0", b"\xff", b"\xfe"], "site": clusters}), None)
    assert list(reader.table.text("id")) == ["u0", r"b'\xff'", r"b'\xfe'"]
    assert reader.categories("site").nunique() == 2
    wide = pl.DataFrame({"id": pl.Series([2**100 + 1], dtype=pl.Int128), "x": [1]})
    assert list(read(wide, ["x"]).table.text("id")) == [str(2**100 + 1)]


def test_a_folder_of_parquet_files_is_one_table(tmp_path):
    frame = pd.DataFrame({"site": ["007", "007", "8"], "age": [60, 30, 45]})
    frame.to_parquet(tmp_path / "parts", partition_cols=["site"])
    (tmp_path / "parts" / "_SUCCESS").touch()
    reader = read(tmp_path / "parts", None)
    assert list(reader.table.text("site")) == list(frame.site)
    assert list(reader.numbers("age")) == list(frame.age)


def test_parquet_is_judged_by_what_it_unpacks_to(tmp_path, monkeypatch):
    pq.write_table(pa.table({"n": [1] * 3000, "text": ["x" * 500] * 3000}), tmp_path / "t.parquet")
    monkeypatch.setattr(limits, "MAX_BYTES", 100_000)
    with pytest.raises(InputError, match="the limit"):
        read(tmp_path / "t.parquet", ["text"])
    assert len(read(tmp_path / "t.parquet", ["n"]).numbers("n")) == 3000


def test_a_long_line_is_refused_wherever_it_starts(saved, monkeypatch):
    monkeypatch.setattr("optpolicy.tables.sources.text._LONGEST_LINE", 100)
    assert len(read(saved("x\n" + "a" * 100 + "\n"), None).table.frame) == 1
    with pytest.raises(InputError, match="a line of over"):
        read(saved("x\n" + "a" * 101 + "\n"), None)
