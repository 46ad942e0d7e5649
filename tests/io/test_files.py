import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from glmpy import GlmpyError, GlmpyWarning, dataset, lm, read_data

FILES = Path(__file__).parent / "files"
ROWS = ["who|dose|n|ok|day", "Zoë|0.5|3|TRUE|2024-01-31", "None|1200.25|NA|FALSE|2024-02-01", "Al|-2|7|TRUE|2024-12-25"]
CLEAN = "\n".join(ROWS).replace("|", ",") + "\n"
EUROPEAN = "\n".join(ROWS).replace("|", ";").replace(".", ",") + "\n"
WANT = pd.DataFrame(
    {
        "who": ["Zoë", "None", "Al"],
        "dose": [0.5, 1200.25, -2],
        "n": [3, np.nan, 7],
        "ok": [True, False, True],
        "day": pd.to_datetime(["2024-01-31", "2024-02-01", "2024-12-25"]),
    }
)


@pytest.fixture
def read(tmp_path):
    def read(content, file="table.csv", **options):
        (tmp_path / file).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_data(tmp_path / file, **options)

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        EUROPEAN,
        CLEAN.replace("1200.25", "１２００．２５"),
        EUROPEAN.replace("1200,25", "1.200,25"),
        CLEAN.replace("1200.25", '"1,200.25"'),
        *(CLEAN.replace(",", sep) for sep in ("\t", ";", "|", "   ", " , ")),
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", ",\n", "\n,,,,\n")),
        "Trial of May, 2024\n\n" + CLEAN,
        "Trial,,,,\n,,,,\n" + CLEAN + "\nSource: the lab\n",
        "sep=;\n" + EUROPEAN,
        "A trial of doses\n" + CLEAN.replace(",", " "),
        CLEAN.replace("NA", "").replace("TRUE", "true").replace("FALSE", "False"),
        CLEAN.replace("2024-01-31", "31/01/2024").replace("2024-02-01", "1/2/2024").replace("2024-12-25", "25/12/2024"),
        CLEAN.replace("2024-01-31", "1/31/24").replace("2024-02-01", "2/1/24").replace("2024-12-25", "12/25/24"),
        CLEAN.replace("2024-01-31", "31 Jan 2024").replace("2024-02-01", "1-Feb-2024"),
    ],
    ids=lambda _: "",
)
def test_every_spelling_gives_the_clean_table(read, content):
    assert_frame_equal(read(content), WANT)


@pytest.mark.parametrize(
    "text", ['"x" "y"\n"a b" 1 2\n"c" 3 4\n', '"","x","y"\n"a b",1,2\n"c",3,4\n', "x;y\na b;1;2\nc;3;4\n"]
)
def test_row_names(read, text):
    assert read(text).to_dict() == {"x": {"a b": 1, "c": 3}, "y": {"a b": 2, "c": 4}}


@pytest.mark.parametrize("name", dataset().index)
def test_the_plain_files_read_as_the_bundled_tables(name):
    assert read_data(FILES.parents[2] / "data" / f"{name}.csv").to_csv() == dataset(name).to_csv()


def test_narrow_tables(read):
    assert read("x\n1,5\n2,25\n").x.tolist() == [1.5, 2.25]
    assert read("city name\nNew York\nOslo\n")["city name"].tolist() == ["New York", "Oslo"]
    assert read("Title\nx,y\n1,2\n3,4\n").to_dict("list") == {"x": [1, 3], "y": [2, 4]}
    assert read("Sales, 2024\nx,y\n1,2\n3,4\n").to_dict("list") == {"x": [1, 3], "y": [2, 4]}
    assert read("a,b\nu;v,p\nw;x,q\n").a.tolist() == ["u;v", "w;x"]
    assert read("x,g\n?,a\n2,b\n3,b\n", na_strings="?").x.isna().tolist() == [True, False, False]


@pytest.mark.parametrize(
    ("text", "message", "options", "first"),
    [
        ('x,y\n"1,234",1\n"2,500",2\n', "decimals or thousands", {"decimal": "."}, 1234),
        ("1,2\n3,4\n5,6\n", "header=False", {"header": False}, 1),
        ("x,y\nkg,cm\n1,2\n3,4\n", "both look like a header", {"skip": 1}, 1),
        ("x;y\n1.234;0,5\n2.500;1,25\n", "", {}, 1234),
    ],
)
def test_what_is_ambiguous_is_asked(read, text, message, options, first):
    if message:
        with pytest.raises(GlmpyError, match=message):
            read(text)
    assert read(text, **options).iloc[0, 0] == first


@pytest.mark.parametrize(
    ("content", "file", "message"),
    [
        ("", "a.csv", "no rows"),
        ("x,y\n1,2\n3,4\n5,6,7\n8,9\n1,1\n2,2\n", "a.csv", "line 4"),
        ("x,y,z\n1,2,3\n4,5\n6,7,8\n9,1,2\n3,4,5\n", "a.csv", "line 3"),
        ("g,y\na,1\nb,2\nTotal,3\n", "a.csv", "totals"),
        (b"\x89PNG\0\0\x01\x81", "a.csv", "not text"),
        *(("junk", name, "Cannot read") for name in ("a.xlsx", "a.parquet", "a.rds")),
    ],
)
def test_damaged_files(read, content, file, message):
    with pytest.raises(GlmpyError, match=message):
        read(content, file)


def test_levels_that_differ_only_in_case_warn(read):
    with pytest.warns(GlmpyWarning, match="'yes', 'Yes'"):
        read("a,x\nyes,1\nno,2\nYes,3\n")


def test_other_formats(read, tmp_path):
    assert_frame_equal(read(gzip.compress(CLEAN.encode()), "a.csv.gz"), WANT)
    WANT.to_parquet(tmp_path / "a.parquet")
    assert_frame_equal(read_data(tmp_path / "a.parquet"), WANT)
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        WANT.to_excel(book, sheet_name="May", startrow=2, startcol=1, index=False)
        book.sheets["May"]["A1"] = "A title"
    assert_frame_equal(read_data(tmp_path / "a.xlsx"), WANT)


def test_r_files():
    for table in (read_data(FILES / "doses.rds"), read_data(FILES / "two.rda", name="doses")):
        assert table["size"].cat.categories.tolist() == ["small", "large"]
        assert table.grade.cat.ordered
        assert (table.who[0], table.day[0]) == ("Zoë", pd.Timestamp("2024-01-31"))
        assert table.isna().sum().tolist() == [1, 0, 0, 1, 1, 1, 1]
    with pytest.raises(GlmpyError, match="'doses', 'other'"):
        read_data(FILES / "two.rda")


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ('a b\tname\n1  2\t"x y"\n3 4\t\t"z"\n', {"a": [1, 3], "b": [2, 4], "name": ["x y", "z"]}),
        ("n who\n1 'van Dyke'\n2 'Li'\n", {"n": [1, 2], "who": ["van Dyke", "Li"]}),
        ('"n" "say"\n1 "a \\"b\\" c"\n2 "d"\n', {"n": [1, 2], "say": ['a "b" c', "d"]}),
        ("# units: cm\nx y\n1 2\n# moved\n3 4\n", {"x": [1, 3], "y": [2, 4]}),
        ("#id,y\n1,2\n3,4\n", {"#id": [1, 3], "y": [2, 4]}),
        ("ok,y\nT,1\nF,2\n", {"ok": [True, False], "y": [1, 2]}),
        ('"","a","b"\n"1","u","p"\n"2","v","q"\n', {"a": ["u", "v"], "b": ["p", "q"]}),
        ("n;x\n1.234.567;0,5\n2.000;1,5\n", {"n": [1234567, 2000], "x": [0.5, 1.5]}),
        ("x,y\n0.30000000000000004,1\n1234567.1234567891,2\n", {"x": [0.1 + 0.2, 1234567.1234567891], "y": [1, 2]}),
        ("unit,y\n°C,1\n±µ,2\n", {"unit": ["°C", "±µ"], "y": [1, 2]}),
    ],
)
def test_text_as_read_table_takes_it(read, text, columns):
    assert read(text).to_dict("list") == columns


def test_two_digit_years_follow_rs_rule(read):
    assert read("day,y\n25/12/68,1\n25/12/69,2\n").day.dt.year.tolist() == [2068, 1969]


def test_a_guess_holds_for_the_whole_file(read):
    table = read("day,code,y\n" + "01/02/2024,7,1\n" * 5000 + "13/02/2024,A7,2\n")
    assert (table.day[0].month, table.code[0]) == (2, "7")


def test_an_ambiguous_date_stays_text_until_a_model_uses_it(read):
    with pytest.warns(GlmpyWarning, match="dayfirst"):
        table = read("day,x,y\n01/02/2024,1,1\n03/02/2024,2,3\n03/04/2024,3,2\n01/02/2024,5,5\n")
    assert lm("y ~ x", table).rank == 2
    with pytest.raises(GlmpyError, match="dayfirst"):
        lm("y ~ day", table)
