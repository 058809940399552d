import datetime
import re
import tracemalloc
import zipfile

import numpy as np
import openpyxl
import pytest
from numpy.testing import assert_array_equal

from peakzoom.tables import delimited, reader, workbook
from peakzoom.tables.outline import read_outline
from peakzoom.tables.reader import read_table

CLEAN = "temp,yield\n150.5,80.25\n1600,-3\n170,82\n"
VALUES = [[150.5, 80.25], [1600, -3], [170, 82]]

SAVED_AS = {
    "clean": CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "aligned": "  temp \t yield\n 150.5   80.25\n1.6e+003  -3\n   170  82  \n",
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "spaces and decimal commas": CLEAN.replace(",", " ").replace(".", ","),
    "quoted decimal commas": 'temp,yield\n"150,5","80,25"\n1600,-3\n170,82\n',
    "thousands commas": CLEAN.replace("1600", '"1,600"'),
    "thousands points": "temp;yield\n150,5;80,25\n1.600;-3\n170;82\n",
    "thousands spaces": "temp;yield\n150,5;80,25\n1\xa0600;−3\n170;82\n",
    "both marks": "temp;yield\n150.5;80,25\n1600;-3\n170,0;82\n",
    "title": "Trial 7, second try\n\n" + CLEAN,
    "export details": "Instrument,GC\nSamples,3\n\n" + CLEAN,
    "separator line": "sep=,\n" + CLEAN,
    "units": CLEAN.replace("yield\n", "yield\n°C,%\n"),
    "units in names": CLEAN.replace("temp,yield", "Temp (°C),Yield [%]"),
    "groups": "Setting,Result\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,\n  \n"),
    "stray spaces and case": CLEAN.replace(",", " , ").upper(),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "notes": 'temp,yield,notes\n150.5,80.25,"a; 1\nb, 2"\n1600,-3\n170,82,5" tube\n',
    "note without a heading": CLEAN.replace("-3", "-3,spilled"),
    "comments": "# temp yield\n150.5 80.25\n#1 2\n1600 -3\n# 3 4\n170 82\n",
    "totals": "id,temp,yield\na,150.5,80.25\nb,1600,-3\nc,170,82\nMean,640,53\n",
    "commented header": "# " + CLEAN,
    "comment above the header": "# made by AB, v2\n" + CLEAN,
    "numbered labels": "id,temp,yield\n# 1,150.5,80.25\n# 2,1600,-3\n# 3,170,82\n",
    "notes first": "notes,temp,yield\n# 2 pump,150.5,80.25\n# a comment\n,1600,-3\ntotal,170,82\n",
    "footnote with a comma": CLEAN + "Measured twice, by AB\n",
    "footnote": CLEAN + "\nMeasured twice\n",
}


@pytest.fixture
def write_file(tmp_path):
    def save(content, encoding="utf-8"):
        path = tmp_path / "trial.csv"
        path.write_bytes(content.encode(encoding) if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def write_workbook(tmp_path):
    def save(**worksheets):
        document = openpyxl.Workbook(write_only=True)
        for title, rows in worksheets.items():
            worksheet = document.create_sheet(title)
            for row in rows:
                worksheet.append(row)
        document.save(tmp_path / "trial.xlsx")
        return tmp_path / "trial.xlsx"

    return save


@pytest.mark.parametrize("form", SAVED_AS)
def test_every_way_of_saving_gives_the_same_numbers(write_file, form):
    assert_array_equal(read_table(write_file(SAVED_AS[form])).matrix(["temp", "yield"]), VALUES)


@pytest.mark.parametrize(
    ("names", "encoding"),
    [(["Größe °C", "durée €"], e) for e in ("utf-8", "utf-8-sig", "utf-16", "cp1252")]
    + [(["Δt", "λ"], "utf-8"), (["温度", "収率"], "utf-16")],
)
def test_encodings(write_file, names, encoding):
    table = read_table(write_file(CLEAN.replace("temp,yield", ",".join(names)), encoding))
    assert table.names == names
    assert_array_equal(table.matrix(names), VALUES)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Title\n\n" + CLEAN.replace("82", "8z"), r"trial.csv, row 6, column 'yield': '8z' is not"),
        (CLEAN.replace("80.25", "about 80"), "row 2, column 'yield': 'about 80'"),
        (CLEAN.replace("82", "#DIV/0!"), "row 4, column 'yield': '#DIV/0!'"),
        (CLEAN.replace("82", "82%"), "'82%' is not a number"),
        (CLEAN.replace("82", "inf"), "row 4, column 'yield': 'inf' is not a number"),
        (CLEAN.replace("82", "1e999"), "not a finite"),
        (CLEAN.replace("-3", ""), "row 3, column 'yield': the cell has no value"),
        (CLEAN.replace("-3", "3,5"), "row 3: 3 cells in a table of 2 columns.*decimal comma"),
        ("temp,yield,notes\n1,2,ok\n2,3,5,ok\n", "row 3: 4 cells"),
        ("temp yield\n1 2\n3\n4 5\n", "row 3: 1 cells.*write NA"),
        ('temp,yield,notes\n1,2,"oops\n3,4,\n', "row 2: a quotation mark"),
        ("temp;yield\n1;1,234\n2;987\n", "'1,234' could mean 1.234 or 1234"),
        ("temp;yield\n1,5;1.234\n2;987\n", "'1.234' could mean"),
        ("temp,YIELD,Yield \n1,2,3\n", "2 columns 'yield'"),
        ("temp,purity\n1,2\n", "no column 'yield'. Its columns are: temp, purity"),
        ("temp,yield\n", "no rows of numbers"),
        (" \n", "is empty"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not a text table"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "old .xls"),
        (b"PK\x03\x04 cut short", "damaged"),
    ],
)
def test_mistakes_are_named(write_file, content, message):
    with pytest.raises(ValueError, match=message):
        read_table(write_file(content)).matrix(["temp", "yield"])


@pytest.mark.parametrize("encoding", ["cp1250", "shift_jis", "cp1251"])
def test_numbers_are_read_in_any_code_page(write_file, encoding):
    note = {"cp1250": "ťuk", "shift_jis": "温度、収率", "cp1251": "Выход"}[encoding]
    table = read_table(write_file(f"{note}\n\n{CLEAN}", encoding))
    assert_array_equal(table.matrix(["temp", "yield"]), VALUES)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["°C", "€", "#é", "±µ"])
def test_the_first_character_does_not_decide_the_encoding(write_file, name, encoding):
    assert read_table(write_file(CLEAN.replace("temp", name), encoding)).names[0] == name


@pytest.mark.parametrize("name", ["# cycles", "#"])
def test_a_first_heading_keeps_its_number_sign(write_file, name):
    table = read_table(write_file(CLEAN.replace("temp", name)))
    assert table.names == [name, "yield"]
    assert_array_equal(table.matrix(table.names), VALUES)


def test_each_skipped_row_is_named(write_file):
    content = "Trial\n\ntemp,yield\n°C,%\n1,5\n# 2,6\n3,9\nby AB\n"
    assert read_table(write_file(content)).skipped_rows == {
        1: "above the table",
        4: "units or group names",
        6: "comment",
        8: "text below the table",
    }


def test_a_small_file_allocates_little_memory(write_file):
    read_table(path := write_file(CLEAN))  # completes the lazy imports
    tracemalloc.start()
    read_table(path)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 5_000_000


def test_decimal_settles_an_ambiguous_file(write_file):
    path = write_file("x;y\n1;1,234\n2;987\n")
    assert_array_equal(read_table(path, decimal=",").numbers("y"), [1.234, 987])
    assert_array_equal(read_table(path, decimal=".").numbers("y"), [1234, 987])


def test_blanks_are_nan_on_request(write_file):
    table = read_table(write_file("x,y\n1,\n2,NA\n3,failed\n4,#N/A\n5,*\n6,.\n7,7\n"))
    assert_array_equal(table.numbers("y", missing=True), [np.nan] * 6 + [7])


def test_a_fault_below_the_rows_that_decide_the_layout_is_found(write_file):
    rows = "".join(f"{i},{i / 8}\n" for i in range(20_000))
    assert len(read_table(write_file(f"x,y\n{rows}"))) == 20_000
    with pytest.raises(ValueError, match="row 20002, column 'y'"):
        read_table(write_file(f"x,y\n{rows}1000,x\n1001,2\n")).numbers("y")


@pytest.mark.parametrize(
    "content", ["my signal\n1.5\n2\n", "1.5\n2\n", "Trial 7\n\nsignal\n1.5\n2\n", "y\n1,5\n2\n"]
)
def test_a_single_column(write_file, content):
    assert_array_equal(read_table(write_file(content)).numbers(0), [1.5, 2])


@pytest.mark.parametrize(
    "content",
    [
        " 2.0e+000 6.0e+000 -0.2\n 2.5e+000 7.0e+000 0.1\n",
        "Outline of subject one\n2 6\n2.5 7\n",
        "2;6\n2,5;7\n",
        "Y,k,X\n6,0,2\n7,0,2.5\n",
        "vertex,u,v\n1,2,6\n2,2.5,7\n",
    ],
)
def test_outlines(write_file, content):
    assert_array_equal(read_outline(write_file(content)), [[2, 6], [2.5, 7]])


@pytest.mark.parametrize("row", ["a,about 5", "a,#DIV/0!", "a,inf", "2026-03-01,lost"])
def test_a_bad_first_value_is_not_taken_for_a_unit(write_file, row):
    with pytest.raises(ValueError, match="row 2, column 'y'"):
        read_table(write_file(f"when,y\n{row}\nb,2\nc,3\n")).numbers("y")


def test_a_bad_first_row_is_not_taken_for_a_header(write_file):
    with pytest.raises(ValueError, match="row 1"):
        read_outline(write_file("1,x2\n3,4\n5,6\n7,8\n"))


def test_workbook_with_notes_an_offset_and_numbers_as_text(write_workbook):
    day = datetime.datetime(2026, 3, 1)
    rows = [[None, "Temp", "yield", "day"], [None, "150,5", 80.25, day], [None, 1600, -3, day]]
    path = write_workbook(Notes=[["Samples", 3]], Data=[["Trial"], [], *rows, [None, 170, 82, 2]])
    table = read_table(path)
    assert_array_equal(table.matrix(["temp", "yield"]), VALUES)
    assert table.describe_skipped()[0].endswith("worksheet 'Notes' (one is read).")
    assert table.labels("day") == ["2026-03-01", "2026-03-01", "2"]
    assert table.format_location(1, "temp").endswith("worksheet 'Data', row 5, column 'Temp'")


def write_column(path, values, formats):
    document = openpyxl.Workbook()
    document.active.append(["x", "y"])
    for index, (value, number_format) in enumerate(zip(values, formats, strict=True)):
        document.active.append([index, value])
        document.active.cell(index + 2, 2).number_format = number_format
    document.save(path)
    return path


@pytest.mark.parametrize(
    ("number_format", "expected"),
    [
        ("0.0%", [85.5, 7]),
        ("[Red]0%", [85.5, 7]),
        ('0.0"%"', [0.855, 0.07]),
        (r"0\%", [0.855, 0.07]),
    ],
)
def test_percentages_are_read_as_displayed(tmp_path, number_format, expected):
    path = write_column(tmp_path / "t.xlsx", [0.855, None, 0.07], [number_format] * 3)
    assert_array_equal(read_table(path).numbers("y", missing=True), np.insert(expected, 1, np.nan))


@pytest.mark.parametrize(
    ("values", "formats", "message"),
    [
        ([80, 0.855, 82], ["General", "0.0%", "General"], "row 3, column 'y'.*shows 85.5%"),
        ([0.8, 0.855, 82], ["0%", "0%", "General"], "row 4, column 'y'.*shows 82\\."),
        (["=A2*2", 5, "=A4*2"], ["General"] * 3, "rows 2, 4, column 'y'.*no saved value"),
    ],
)
def test_unclear_workbook_cells_are_named(tmp_path, values, formats, message):
    table = read_table(write_column(tmp_path / "t.xlsx", values, formats))
    assert_array_equal(table.numbers("x"), [0, 1, 2])
    with pytest.raises(ValueError, match=message):
        table.numbers("y", missing=True)


@pytest.mark.parametrize(
    ("attribute", "value", "recalculate", "expected"),
    [("", "6", 1, 6), ("", "0", 0, 0), (' t="str"', "", 0, np.nan), ("", "0", 1, None)],
)
def test_a_formula_gives_its_saved_value(tmp_path, attribute, value, recalculate, expected):
    original = write_column(tmp_path / "a.xlsx", [5, "=1", 9], ["General"] * 3)
    with zipfile.ZipFile(original) as old, zipfile.ZipFile(tmp_path / "b.xlsx", "w") as new:
        for name in old.namelist():
            cell = f'<c r="B3"{attribute}><f>1</f><v>{value}</v></c>'
            text = re.sub('<c r="B3".*?</c>', cell, old.read(name).decode())
            new.writestr(name, text.replace('OnLoad="1"', f'OnLoad="{recalculate}"'))
    table = read_table(tmp_path / "b.xlsx")
    if expected is None:
        with pytest.raises(ValueError, match=r"row 3.*no saved value"):
            table.numbers("y")
    else:
        assert_array_equal(table.numbers("y", missing=True), [5, expected, 9])


def test_several_worksheets_need_a_choice(write_workbook):
    path = write_workbook(March=[["a", "b"], *VALUES], April=[["a", "c"], *VALUES])
    with pytest.raises(ValueError, match="several worksheets: March, April"):
        read_table(path)
    assert read_table(path, sheet="april").names == read_table(path, expect=["c"]).names
    with pytest.raises(ValueError, match="no worksheet 'May'"):
        read_table(path, sheet="May")


def test_a_zip_that_is_no_workbook(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr("content.xml", "<a/>")
    with pytest.raises(ValueError, match=r"not an \.xlsx workbook"):
        read_table(tmp_path / "a.ods")


@pytest.mark.parametrize(
    ("module", "limit"),
    [(reader, "MAX_FILE_BYTES"), (delimited, "MAX_ROWS"), (delimited, "MAX_CELLS")],
)
def test_text_over_a_limit_is_rejected(write_file, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 2)
    with pytest.raises(ValueError, match="the limit is 2"):
        read_table(write_file(CLEAN))


def test_too_many_columns_and_too_large_a_workbook(write_file, write_workbook, monkeypatch):
    with pytest.raises(ValueError, match="1,001 columns"):
        read_table(write_file(",".join(["1"] * 1001)))
    monkeypatch.setattr(workbook, "MAX_WORKBOOK_BYTES", 100)
    with pytest.raises(ValueError, match="when unpacked"):
        read_table(write_workbook(Data=VALUES))
