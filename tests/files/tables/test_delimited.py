import csv
import gzip
import io
import random
from datetime import date

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from proxim.errors import InputError
from proxim.files.tables import delimited, read_table

CLEAN = """\
name,age,income,city,member,joined
c01,34,52000.5,Düsseldorf,yes,2021-03-04
c02,45,1200.25,München,no,2020-12-25
c03,,-75.5,Köln,yes,2019-07-14
c04,29,48000,München,no,2022-01-02
c05,51,0.5,Köln,no,2018-11-30
"""
EXPECTED = pl.DataFrame(
    {
        "name_id": ["c01", "c02", "c03", "c04", "c05"],
        "age": [34, 45, None, 29, 51],
        "income": [52000.5, 1200.25, -75.5, 48000, 0.5],
        "city": ["Düsseldorf", "München", "Köln", "München", "Köln"],
        "member": [True, False, True, False, False],
        "joined": [date(2021, 3, 4), date(2020, 12, 25), date(2019, 7, 14), date(2022, 1, 2), date(2018, 11, 30)],
    }
)
SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "gzip": gzip.compress(CLEAN.encode()),
    "title": "Members\n\n" + CLEAN,
    "padded title": "Members,,,,,\nExported,2024-01-31,,,,\n,,,,,\n" + CLEAN,
    "units": CLEAN.replace("c01", ",(years),(EUR),,,\nc01"),
    "empty rows": CLEAN.replace("c05", "\n,,,,,\nc05") + "\n\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator below the header": CLEAN.replace("\n", ",\n").replace("joined,", "joined"),
    "spaces": CLEAN.replace(",", " , "),
    "spaced quotes": CLEAN.replace(",München,", ', "München" ,'),
    "letter case": CLEAN.replace("München,no,2022", "MÜNCHEN,No,2022"),
    "NA": CLEAN.replace(",,", ",NA,"),
    "question mark": CLEAN.replace(",,", ",?,"),
    "row numbers": "".join(f"{at - 1 if at else ''},{line}\n" for at, line in enumerate(CLEAN.splitlines())),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_equals_the_clean_one(read, form):
    assert_frame_equal(read(SAVED[form]), EXPECTED)


def test_notes_name_only_what_is_not_the_default(read):
    read(CLEAN)
    assert read.notes == [labelled := "column 'name' holds unique text, so it is called 'name_id'"]
    read(("Members\n" + SAVED["decimal commas"]).encode("cp1252"))
    assert read.notes[0].startswith("encoding ")
    assert read.notes[1:] == [
        "separated by semicolons",
        "skipped the title above the header on line 2",
        labelled,
        "decimal comma",
    ]


@pytest.mark.parametrize("row", ["7,8", "7,8,9,10", "7"])
def test_a_ragged_row_is_named_and_can_be_left_out(read, row):
    content = f'a,b,c\n1,"two\nlines",3\n4,x,6\n1,x,5\n{row}\n'
    with pytest.raises(InputError, match=r"line 6 has \d field.*--skip-lines 6"):
        read(content)
    assert read(content, skip_lines=[6]).height == 3


def test_an_open_quote_swallows_no_rows(read):
    content = 'a,b\n1,x\n2,x\n3,"y\n4,z\n'
    with pytest.raises(InputError, match=r"line 4 opens a quote.*--quote none"):
        read(content)
    assert read(content, quote="none")["b"].to_list() == ["x", "x", '"y', "z"]


def test_inch_marks_swallow_no_rows(read):
    assert read('a,b\n1,x\n1,x\n1,x\n2,nail 5"\n3,y\n4,nail 6"\n')["a"].to_list() == [1, 1, 1, 2, 3, 4]


def test_a_row_of_gaps_is_kept(read):
    assert read("a,b\n1,2\n3,4\n5,6\nNA,NA\n").rows() == [(1, 2), (3, 4), (5, 6), (None, None)]


@pytest.mark.parametrize(
    "content", ["1,2,3\n4,5,6\n7,8,9\n", "left,y,n\nleft,n,?\nright,y,y\n", "c01,1.5\nc02,2.5\nc03,4\n"]
)
def test_a_first_row_of_data_is_never_taken_for_the_header(read, content):
    with pytest.raises(InputError, match=r"line 1 .*--no-header \(header=False\)"):
        read(content)
    table = read(content, header=False, id=False)
    assert (table.height, table.columns[:2]) == (3, ["v1", "v2"])


def test_headers_of_years_and_of_numbers(read):
    assert read("country,2019,2020\nc01,1.5,2\nc02,3,4\n").columns == ["country_id", "2019", "2020"]
    assert read("400,410\n1,2\n3,4\n", header=True).columns == ["400", "410"]


def test_totals_are_not_taken_for_a_row(read):
    content = "name,x\nc01,1\nc02,2\nc03,4\nTotal,7\n"
    with pytest.raises(InputError, match=r"line 5 .*'Total'.*--skip-footer 1"):
        read(content)
    assert [read(content, skip_footer=n).height for n in (0, 1)] == [4, 3]


def test_single_columns(read):
    assert read("x\n1,5\n2,25\n3\n")["x"].to_list() == [1.5, 2.25, 3]
    assert read("line\nred fox\nblue jay\n").to_dict(as_series=False) == {"line": ["red fox", "blue jay"]}


def test_a_column_of_text_with_commas_is_not_taken_for_a_titled_table(read):
    content = "line\nred, fox\nblue, jay\ngrey, owl\n"
    with pytest.raises(InputError, match="--separator none"):
        read(content)
    assert read(content, separator="none").height == 3


def test_commas_in_every_line_of_a_semicolon_file(read):
    assert read("weight, kg;age\n70,5;30\n80,5;40\n").row(0, named=True) == {"weight, kg": 70.5, "age": 30}


def test_spaces_separate_only_on_request(read):
    content = "a  b\n 1 2.5\n 3 4.5 \n"
    with pytest.raises(InputError, match="--separator space"):
        read(content)
    assert read(content, separator="space").rows() == [(1, 2.5), (3, 4.5)]


def test_row_names_without_a_header_cell(read):
    assert read('"x"\t"y"\n"c01"\t1\t2\n"c02"\t3\t4\n').row(0, named=True) == {"id": "c01", "x": 1, "y": 2}


def test_repeated_names_are_both_kept(read):
    assert read("x,x\n1,2\n3,4\n").columns == ["x", "x_2"]


@pytest.mark.parametrize(("content", "message"), [("", "empty"), ("\n \n", "empty"), ("a,b\n", "no rows")])
def test_files_without_rows(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_wrong_encoding_is_named(read):
    with pytest.raises(InputError, match=r"line 2 is not utf-8.*--encoding"):
        read(CLEAN.encode("cp1252"), encoding="utf-8")


@pytest.fixture
def long_file(tmp_path):
    def write(last_line, encoding="utf-8"):
        path = tmp_path / "long.csv"
        rows = "".join(f"{n % 50},{n / 4},{20000 + n % 7},{'AB'[n % 2]}B\n" for n in range(6000))
        path.write_text(f"count,size,zip,code\n{rows}{last_line}\n", encoding)
        assert path.stat().st_size > delimited.SAMPLE_BYTES
        return path

    return write


def test_what_first_shows_after_the_sample(long_file):
    assert read_table(long_file("2.5,?,01234,NA")).row(-1) == (2.5, None, "01234", "NA")
    assert read_table(long_file("2,1,20000,Müller Straße", "cp1252"))["code"][-1] == "Müller Straße"
    with pytest.raises(InputError, match="line 6002, column 'size': 'tall'"):
        read_table(long_file("2,tall,20000,AB"))
    with pytest.raises(InputError, match="line 6002 has 3 fields"):
        read_table(long_file('2,1,"a,b"'))


def test_a_late_thousands_point_among_decimal_commas(read):
    assert read("a;b\n" + "0,5;1\n" * 9 + "1.234;2\n")["a"][-1] == 1234


def test_a_long_regular_file_is_not_parsed_row_by_row(long_file, monkeypatch):
    monkeypatch.delattr(delimited.layout, "body_of")
    assert read_table(long_file("2,1,20000,")).shape == (6001, 4)


@pytest.mark.parametrize("seed", range(12))
def test_what_the_csv_module_writes_reads_back(read, seed):
    rng = random.Random(seed)
    separator, decimal = rng.choice([(",", "."), (";", ","), (";", "."), ("\t", "."), ("\t", ",")])
    texts = ["plain", "a,b", "a;b", 'say "so"', "two\nlines", "it's", " spaced "]
    rows = [(rng.randint(-99, 99), rng.choice([None, rng.uniform(-9, 9)]), rng.choice(texts)) for _ in range(40)]
    file = io.StringIO()
    writer = csv.writer(file, delimiter=separator, quoting=rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]))
    writer.writerows([("n", "x", "t"), *((n, x and repr(x).replace(".", decimal), t) for n, x, t in rows)])
    assert read(file.getvalue(), text="t").rows() == rows
