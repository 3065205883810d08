from datetime import date, datetime

import polars as pl
import pytest

from proxim.errors import InputError


@pytest.fixture
def column(read):
    def column(*cells, **options):
        return read("k\tx\n" + "".join(f"1\t{cell}\n" for cell in cells), **options)["x"]

    return column


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "+2", "N/A", "-", "None"], [1, 2, None, None, None]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["1,234.5", "2,000", "12,34,567"], [1234.5, 2000.0, 1234567.0]),
        (["1.234,5", "2.000"], [1234.5, 2000.0]),
        (["1\u00a0234,5", "1'000"], [1234.5, 1000.0]),
        (["1,234,567", "1,234"], [1234567, 1234]),
        (["−1.5", "(2.5)", "3.5-", "４"], [-1.5, -2.5, -3.5, 4.0]),
        (["12.3%", "5 %"], [0.123, 0.05]),
        (["$1,200.50", "-$3", "($4)", "5"], [1200.5, -3.0, -4.0, 5.0]),
        (["1,5 €", "20 €"], [1.5, 20.0]),
        (["70kg", "8.5 kg"], [70.0, 8.5]),
        (["USD 1,200.50", "USD 3"], [1200.5, 3.0]),
        (["12B", "14B"], ["12B", "14B"]),
        (["36 months", "60 months"], [36, 60]),
        (["1e-3", "NaN", "#DIV/0!", "inf"], [0.001, None, None, float("inf")]),
        (["9007199254740993", "1"], [9007199254740993, 1]),
        (["01", "12"], [1, 12]),
        (["007", "120", "007"], ["007", "120", "007"]),
        (["Yes", "n", "TRUE", "?"], [True, False, True, None]),
        (["T", "F"], [True, False]),
        (["F", "F"], ["F", "F"]),
        (["yes", "no", "maybe"], ["yes", "no", "maybe"]),
        (["DE", "NA", "US", ""], ["DE", "NA", "US", None]),
        (["male", "NA", "female"], ["male", None, "female"]),
        (["None", "Mild", "-", "Na"], ["None", "Mild", "-", "Na"]),
        (
            ["New York", " new  york", "İzmir", "izmir", "hayır", "HAYIR"],
            ["New York"] * 2 + ["İzmir"] * 2 + ["hayır"] * 2,
        ),
        (["e\u0301", "é"], ["é", "é"]),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
        (["03/04/2021", "25/04/2021"], [date(2021, 4, 3), date(2021, 4, 25)]),
        (["3/4/21", "4/25/2021"], [date(2021, 3, 4), date(2021, 4, 25)]),
        (["2024/01/31", "31.01.2024", "31 Jan 2024", "January 31, 2024", "31-JAN-24"], [date(2024, 1, 31)] * 5),
        (["2024-01", "Feb 2024"], [date(2024, 1, 1), date(2024, 2, 1)]),
        (["2024-01-31 13:05", "2024-01-31T14:05:00+01:00", "1/31/2024 1:05 PM"], [datetime(2024, 1, 31, 13, 5)] * 3),
        (["2024-01-31", "2024-01-31T01:02:03.5Z"], [datetime(2024, 1, 31), datetime(2024, 1, 31, 1, 2, 3, 500000)]),
    ],
)
def test_values(column, cells, values):
    read = column(*cells).to_list()
    assert read == values
    assert list(map(type, read)) == list(map(type, values))


@pytest.mark.parametrize(
    ("cells", "message", "options", "values"),
    [
        (["12", "1,234"], "line 3, column 'x': '1,234'.*--decimal comma", {"decimal": "comma"}, [12, 1.234]),
        (["12", "1,234"], r"--decimal point \(decimal='point'\)", {"decimal": "."}, [12, 1234]),
        (["03/04/2021"], "line 2.*'03/04/2021'.*--date-order mdy", {"date_order": "mdy"}, [date(2021, 3, 4)]),
        (["1", "2", "tall"], "line 4.*'tall'.*--missing-values tall", {"missing_values": ["tall"]}, [1, 2, None]),
        (["1", "2", "3+"], "--types x=nominal", {"types": {"x": "nominal"}}, ["1", "2", "3+"]),
        (["1", "2", "3+"], "'3\\+'", {"types": {"x": "ordinal"}}, ["1", "2", "3+"]),
        (["1", "2", "3+"], "'3\\+'", {"types": {"x": ["1", "2", "3+"]}}, ["1", "2", "3+"]),
        (["1.5", "2,5"], "another way", {"text": "x"}, ["1.5", "2,5"]),
        (["5%", "6", "7"], "'5%'", {"types": {"x": "ignore"}}, ["5%", "6", "7"]),
        (["5%", "6%", "0.07"], "line 4.*'0.07'", {"text": "x"}, ["5%", "6%", "0.07"]),
        (["5 kg", "6 kg", "tbd"], "line 4.*'tbd'", {"missing_values": "tbd"}, [5, 6, None]),
        (["$5", "$6", "€7"], "'€7'", {"text": "x"}, ["$5", "$6", "€7"]),
        (["1", "9" * 20], "too many digits", {"types": {"x": "numeric"}}, [1, 1e20]),
        (["2021-01-05", "2021-02-30"], "not a date", {"missing_values": "2021-02-30"}, [date(2021, 1, 5), None]),
    ],
)
def test_doubt_is_refused_and_an_option_settles_it(column, cells, message, options, values):
    with pytest.raises(InputError, match=message):
        column(*cells)
    assert column(*cells, **options).to_list() == values


def test_dates_that_contradict_the_given_order_are_refused(column):
    with pytest.raises(InputError, match="not a date in dmy order"):
        column("1/31/2024", "2/28/2024", date_order="dmy")


def test_other_columns_settle_the_decimal_mark_and_the_date_order(read):
    table = read("a;b;c;d\n1.234;0,5;03/04/2021;25/04/2021\n2.000;1,5;05/04/2021;26/04/2021\n")
    assert table.row(0) == (1234, 0.5, date(2021, 4, 3), date(2021, 4, 25))
    with pytest.raises(InputError, match="--decimal"):
        read("a;b\n1.234;1\n2.000;2\n")


def test_numbers_among_categories_are_noted(column, read):
    assert column("a", "b", "c", "4").dtype == pl.String
    assert "column 'x' is read as categories, though it holds '4'" in read.notes


def test_declared_gaps(column):
    assert column("1.5", "-999", "2.5", "-999.0", missing_values=[-999]).to_list() == [1.5, None, 2.5, None]
    assert column("DE", "NA", missing_values=["NA"]).to_list() == ["DE", None]


def test_levels(column):
    levels = ["None", "low", "high"]
    read = column("High", "none", "", types={"x": levels})
    assert (read.dtype, read.to_list()) == (pl.Enum(levels), ["high", "None", None])
    with pytest.raises(InputError, match=r"line 3.*'mid' is not one of the levels"):
        column("low", "mid", types={"x": levels})


def test_columns_with_the_same_words_in_another_order(read):
    table = read("a,b,c,d,e,f\nyes,NA,red,?,Big,big\nno,no,blue,blue,big,Big\nNA,yes,?,red,small,small\n")
    assert table.to_dict(as_series=False) == {
        "a": [True, False, None],
        "b": [None, False, True],
        "c": ["red", "blue", None],
        "d": [None, "blue", "red"],
        "e": ["Big", "Big", "small"],
        "f": ["big", "big", "small"],
    }


def test_two_digit_years_fall_in_one_stated_century(column, read):
    years = column("12/25/55", "12/25/72", "25-Dec-40", "12/25/39 10:00", "12/25/2055").dt.year()
    assert years.to_list() == [1955, 1972, 1940, 2039, 2055]
    assert "two-digit years in column 'x' are read as 1940 to 2039" in read.notes
