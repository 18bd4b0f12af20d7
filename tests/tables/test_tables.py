import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from optpolicy.common.errors import InputError
from optpolicy.tables.columns import Table
from optpolicy.tables.files import read_table, write_csv
from optpolicy.tables.format import TableFormat

CLEAN = "id,arm,cost,cured\n007,None,1.5,1\n8,Drug,1200.25,0\n9,Drug,,1\n"
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
FRAME = pd.DataFrame(
    {
        "id": ["007", "8", "9"],
        "arm": ["None", "Drug", "Drug"],
        "cost": [1.5, 1200.25, np.nan],
        "cured": [True, False, True],
    }
)


@pytest.fixture
def read(tmp_path):
    def read(content, **layout):
        path = tmp_path / "trial.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, TableFormat(**layout))

    return read


def assert_clean(table):
    assert list(table.text("id")) == ["007", "8", "9"]
    assert list(table.labels("arm")) == ["None", "Drug", "Drug"]
    np.testing.assert_array_equal(table.numbers("cost"), [1.5, 1200.25, np.nan])
    np.testing.assert_array_equal(table.numbers("cured"), [1, 0, 1])


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace(",", "\t"),
        GERMAN,
        GERMAN.replace("1\n", "1;it's, 'ok', no\n").replace("cured", "cured;note"),
        GERMAN.replace("1200", "1.200"),
        GERMAN.replace("\n", ";a, b\n"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("1200.25", '"1,200.25"'),
        CLEAN.replace("1200.25", "1\u202f200.25"),
        CLEAN.replace("id,arm,cost", " ID,Arm ,COST"),
        CLEAN.replace(",1\n", ",Yes\n").replace(",0\n", ",no\n"),
        CLEAN.replace(",1\n", ",TRUE\n").replace(",0\n", ",FALSE\n"),
        CLEAN.replace("\n", ",\n").replace("cured,", "cured"),
        "\n,,,\n" + CLEAN.replace("\n8", "\n\n , ,,\n8") + "\n\n",
        '"",id,arm,cost,cured\n"1",007,None,1.5,1\n"2",8,Drug,1200.25,0\n"3",9,Drug,NA,1\n',
        'id,arm,cost,cured\n"1",007,None,1.5,1\n"2",8,Drug,1200.25,0\n"3",9,Drug,NA,1\n',
    ],
)
def test_files_as_people_save_them_read_like_the_clean_one(read, content):
    assert_clean(read(content))


@pytest.mark.parametrize(
    ("content", "advice", "layout"),
    [
        ("A note\n" * 60 + CLEAN, "--skip-rows 60", {"skip_rows": 60}),
        (CLEAN.encode("utf-16-le"), "--encoding", {"encoding": "utf-16-le"}),
        (CLEAN.replace(",", ":"), "--separator", {"separator": ":"}),
    ],
)
def test_the_option_that_a_message_names_mends_the_file(read, content, advice, layout):
    with pytest.raises(InputError, match=advice):
        assert_clean(read(content))
    assert_clean(read(content, **layout))


def test_a_later_sheet_with_a_title(tmp_path):
    path = tmp_path / "trial.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"notes": ["see over"]}).to_excel(book, sheet_name="About")
        FRAME.to_excel(book, sheet_name="Data", startrow=2, index=False)
        book.sheets["Data"]["A1"] = "My trial"
    with pytest.raises(InputError, match="--sheet"):
        read_table(path).column("arm")
    for skipped in 0, 2:
        assert_clean(read_table(path, TableFormat(sheet="Data", skip_rows=skipped)))


@pytest.mark.parametrize("cell", ["1,234", "1.234"])
def test_a_mark_that_may_set_off_thousands_is_not_guessed(read, cell):
    content = f"x;y\n{cell};1\n12;0\n"
    with pytest.raises(InputError, match=r"row 2.*--decimal"):
        read(content, separator=";").numbers("x")
    for mark in ".,":
        number = read(content, separator=";", decimal=mark).numbers("x").iloc[0]
        assert number == (1.234 if mark in cell else 1234)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("x,y\n", "no rows"),
        ("x,y\n1,2\n3,4,5\n", "Line 3"),
        ("x,y\n1,2\n3,4,,5\n", "Line 3"),
        ('x,y\n1,"2\n3\n', "Row 2 .* never closes"),
        ("x,x\n1,2\n", "2 columns"),
        ("xx,y\n1,2\n", "Did you mean 'xx'"),
        ("x,y\n1,2\n\nunknown,3\n4,5\n", "'unknown' in row 4.*--missing.*--categorical x"),
        ("x,y\n1,2\n-Inf,3\n", "row 3, which is infinite"),
        ('x,y\n1.5,2\n"2,5",3\n', "one decimal mark"),
    ],
)
def test_refusals_name_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content).covariate("x")


@pytest.mark.parametrize("content", ["x\ty\n1.525\t1\n950\t0\n", "x,y\n1.520,1\n950,0\n"])
def test_a_point_beside_whole_hundreds_may_set_off_thousands(read, content):
    with pytest.raises(InputError, match=r"row 2.*--decimal"):
        read(content).numbers("x")
    assert read(content, decimal=",").numbers("x").min() == 950


@pytest.mark.parametrize(
    "cells", [["1.520", "950.000"], ["1.520", "0"], ["1.525", "950"], ["1.520", "0.950", "2"]]
)
def test_three_decimals_as_programs_write_them_need_no_option(read, cells):
    assert list(read("\n".join(["x", *cells])).numbers("x")) == list(map(float, cells))


def test_missing_codes_match_numbers_and_words(read):
    table = read("x,y\n1,a\n-99.0,A \nUnknown,NA\n2,b\n3,a\n")
    np.testing.assert_array_equal(table.covariate("x", [-99, "unknown"]), [1, np.nan, np.nan, 2, 3])
    assert list(table.covariate("y").cat.codes) == [0, 0, -1, 1, 0]
    assert list(table.labels("y").cat.categories) == ["a", "b", "NA"]


@given(st.lists(st.text("=+-@'\",; \n07aé", max_size=6).map(str.strip), min_size=1, max_size=8))
def test_written_text_never_runs_and_reads_back(tmp_path_factory, texts):
    path = tmp_path_factory.mktemp("written") / "out.csv"
    texts = [*texts, "=1+1", "'=1", "-3", "007"]
    numbers = np.linspace(-1, 1 / 3, len(texts))
    write_csv(pd.DataFrame({"=id": texts, "value": numbers}), path)
    for cell in pd.read_csv(path, header=None, dtype=str, na_filter=False)[0]:
        assert not cell.startswith(tuple("=+-@")) or cell[1:].isdigit()
    table = read_table(path)
    assert list(table.text("=id")) == texts
    assert list(table.numbers("value")) == list(numbers)


@given(st.text('xy,;"\n\t 1.e-', max_size=30))
def test_malformed_text_never_gives_a_traceback(tmp_path_factory, content):
    path = tmp_path_factory.mktemp("malformed") / "in.csv"
    path.write_text("x,y\n" + content)
    try:
        table = read_table(path)
        assert len(table.covariate("x")) == len(table.numbers("y")) == len(table.frame)
    except InputError as error:
        assert "in.csv" in str(error)


def test_a_name_may_run_over_two_lines(read):
    table = read('"weight\n(kg)",arm,age\n70,a,1\n80,b,2\n')
    assert list(table.numbers("weight (kg)")) == [70, 80]


def test_arabic_and_persian_digits_are_numbers_and_not_categories():
    arabic, persian = "\u0664\u0665\u066b\u0665", "\u06f3\u06f0"
    assert list(Table(pd.DataFrame({"age": [arabic, persian]})).covariate("age")) == [45.5, 30]


@pytest.mark.parametrize(
    "rows",
    [
        '2,a,"\n3,b,"\n',  # ditto marks
        '2,a,"tall\n3,b,\n\n4,a,6ft 2"\n',
        '2,"a,x\n3,b",y\n',
    ],
)
def test_stray_quotes_never_swallow_rows(read, rows):
    with pytest.raises(InputError, match=r"Row 3 .*quot"):
        read("id,arm,note\n1,b,fine\n" + rows)


def test_a_quoted_note_may_run_over_several_lines(read):
    table = read('id,arm,note\n1,a,"tired, dizzy,\nbetter now"\n2,b,"seen\nwell, home"\n')
    assert list(table.text("id")) == ["1", "2"]


def test_a_cell_that_looks_like_rows_is_kept_under_a_quoted_header(read, tmp_path):
    frame = pd.DataFrame({"id": [1], "arm": ["a"], "note": ["x\n2,b,y"]})
    write_csv(frame, tmp_path / "out.csv")
    for table in read_table(tmp_path / "out.csv"), read('"id",arm,note\n1,a,"x\n2,b,y"\n'):
        assert list(table.text("id")) == ["1"]
