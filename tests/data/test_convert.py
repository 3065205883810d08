import datetime as dt
import subprocess
import sys
from collections import namedtuple
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from proxim.data import as_table, describe_cell, learn, take
from proxim.errors import InputError

ROWS = [[1, 2, 3], [4, 6, 3]]
COLUMNS = {"a": [1, 4], "b": [2, 6], "c": [3, 3]}
Point = namedtuple("Point", "a b c")
NAN = np.nan


def numbers(data, **options):
    return learn(as_table(data, **options), "numbers")[1]


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@pytest.mark.parametrize(
    "make",
    [
        lambda: ROWS,
        lambda: iter(map(tuple, ROWS)),
        lambda: [np.array(row) for row in ROWS],
        lambda: [Point(*row) for row in ROWS],
        lambda: [{"a": 1, "b": 2, "c": 3}, {"c": 3, "b": 6, "a": 4}],
        lambda: [pd.Series(row, list("abc")) for row in ROWS],
        lambda: COLUMNS,
        lambda: {"a": np.array([1, 4]), "b": pl.Series([2, 6]), "c": pa.array([3, 3])},
        lambda: np.asfortranarray(ROWS, float),
        lambda: np.repeat(np.array(ROWS, float), 2, axis=1)[:, ::2],
        *[lambda t=t: np.array(ROWS, t) for t in (">f8", ">i8", "u1", "f2", np.longdouble, object, "m8[s]", "M8[s]")],
        lambda: np.matrix(ROWS),
        lambda: np.array([(1, 2, 3), (4, 6, 3)], [("a", "i1"), ("b", ">f8"), ("c", object)]),
        lambda: pd.DataFrame(ROWS),
        lambda: pd.DataFrame(COLUMNS).astype({"a": "Int64", "b": "Float32", "c": object}),
        lambda: pd.DataFrame(COLUMNS).astype({"a": "int64[pyarrow]", "b": "Sparse[float]"}),
        lambda: pd.DataFrame(ROWS, columns=pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)])),
        lambda: pl.DataFrame(COLUMNS).cast({"a": pl.Int128, "b": pl.Decimal(9, 2), "c": pl.Float32}),
        lambda: pl.LazyFrame(COLUMNS),
        lambda: pa.table(COLUMNS),
        lambda: pa.record_batch(COLUMNS),
    ],
)
def test_every_container_gives_the_same_rows(make):
    rows = numbers(make())
    assert rows.values.dtype == np.float64 and rows.values.flags.c_contiguous and rows.remainder is None
    assert rows.values.tolist() == ROWS


@pytest.mark.parametrize(
    "data",
    [
        [[1, None], [2, 3]],
        [[1, pd.NA], [2, 3]],
        [{"a": 1}, {"a": 2, "b": 3}],
        np.ma.masked_equal([[1, 9], [2, 3]], 9),
        list(np.ma.masked_equal([[1, 9], [2, 3]], 9)),
        np.ma.array(np.array([[1, "x"], [2, 3]], object), mask=[[0, 1], [0, 0]]),
        pd.DataFrame({"a": [1, 2], "b": pd.array([None, 3], "Int8")}),
        pl.DataFrame({"a": [1, 2], "b": [None, 3]}),
        pl.DataFrame({"a": [1, 2], "b": [None, dt.timedelta(seconds=3)]}),
        pa.table({"a": [1, 2], "b": [NAN, 3]}),
    ],
)
def test_gaps_become_nan(data):
    assert_array_equal(numbers(data).values, [[1, NAN], [2, 3]])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_plain_floats_are_not_copied(dtype, tmp_path):
    np.save(tmp_path / "rows.npy", np.array(ROWS, dtype))
    for array in (np.array(ROWS, dtype), np.load(tmp_path / "rows.npy", mmap_mode="r")):
        encoder, rows = learn(as_table(array), "numbers")
        assert np.shares_memory(rows.values, array) and rows.values.dtype == dtype
        assert np.shares_memory(encoder.encode(as_table(array)).values, array)


@pytest.mark.parametrize(
    ("data", "columns"),
    [
        ([1, 2], None),
        (np.array([1, 2]), None),
        (pl.Series([1, 2]), None),
        (pa.array([1, 2]), None),
        (range(1, 3), None),
        ({"h": 1, "w": 2}, ["h", "w"]),
        (pd.Series({"h": 1, "w": 2}), ["h", "w"]),
    ],
)
def test_flat_input_is_one_row(data, columns):
    table = as_table(data)
    assert (table.single, table.shape, table.columns, table.form) == (True, (1, 2), columns, "numbers")
    assert numbers(data).values.tolist() == [[1, 2]]


@pytest.mark.parametrize(
    ("data", "form"),
    [
        (COLUMNS, "frame"),
        ([[1.5, "a"], [2, "b"]], "frame"),
        ([[True, None], [False, True]], "booleans"),
        (np.array([["a", "b"]]), "categories"),
        (np.array(ROWS, object), "numbers"),
        ([{1}, {2}], "sets"),
    ],
)
def test_form(data, form):
    assert as_table(data).form == form


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (np.ones((2, 2), complex), "Complex"),
        ([[1j, 2]], "Complex"),
        (np.ones((2, 2, 2)), "shape"),
        ([[[1], [2]]], "lists of their own"),
        ([[1, 2], [3]], "Row 1 has 1 values"),
        ([[1, 2], 3], "Row 1 is the single value 3"),
        ({"a": [1, 2], "b": [1]}, "Column 'b' has 1"),
        (pd.DataFrame(ROWS, columns=list("aba")), "2 columns are named 'a'"),
        (pa.table([[1], [2]], names=["a", "a"]), "2 columns are named 'a'"),
        (pl.DataFrame({"tags": [[1], [2]]}), "column 'tags'.*'ignore'"),
        ({"name": ["x", "y"]}, "Row 0, column 'name': 'x' is not a number.*gower"),
        ("table.csv", "read_table"),
        (None, "Expected a row"),
    ],
)
def test_refusals(data, message):
    with pytest.raises(InputError, match=message):
        numbers(data)


@pytest.mark.parametrize(
    ("data", "step"),
    [
        (np.array([[2**62], [2**62 + 1]]), 1),
        (np.array([[-(2**63)], [-(2**63) + 1]]), 1),
        (np.array([[2**64 - 2], [2**64 - 1]], np.uint64), 1),
        ([[10**25, 0.5], [10**25 + 1, 0.5]], 1),
        (pl.DataFrame({"a": [2**62, 2**62 + 1, None]}), 1),
        (pd.DataFrame({"a": pd.array([2**62, 2**62 + 1, None], "Int64")}), 1),
        ([[Decimal("100000000000.00001")], [Decimal("100000000000.00002")]], 1e-5),
        (np.array([[1_700_000_000_123_456_789], [1_700_000_000_123_456_790]], "M8[ns]"), 1e-9),
        (np.array([[-999_999_999], [-999_999_998]], "m8[ns]"), 1e-9),
        (1 + np.array([[0], [1]]) * np.finfo(np.longdouble).eps, float(np.finfo(np.longdouble).eps)),
    ],
)
@pytest.mark.parametrize("between", ["rows", "columns"])
def test_small_steps_between_huge_values_survive(data, step, between):
    rows = numbers(data, between=between)
    parts = [rows.values, np.zeros_like(rows.values) if rows.remainder is None else rows.remainder]
    parts = [part if between == "rows" else part.T for part in parts]
    assert sum(part[1, 0] - part[0, 0] for part in parts) == pytest.approx(step, rel=1e-12, abs=0)


def test_dates_count_in_seconds_whatever_their_resolution_or_zone():
    day = dt.datetime(1970, 1, 2)
    east = dt.datetime(1970, 1, 2, 3, tzinfo=dt.timezone(dt.timedelta(hours=3)))
    encoder, rows = learn(as_table(pl.DataFrame({"when": [day.date()]})), "numbers")
    assert rows.values.tolist() == [[86400]]
    for cells in ([day], [east], ["1970-01-02"], np.array([day], "M8[ns]"), pd.Series([east]), pl.Series([east])):
        assert encoder.encode(as_table({"when": cells})).values.tolist() == [[86400]]
    with pytest.raises(InputError, match="column of dates"):
        encoder.encode(as_table({"when": [3]}))


@pytest.mark.parametrize("name", ["id", "ID", " Id ", "customer_id", "customerId", "customerID", "Customer ID"])
def test_id_columns_label_the_rows(name):
    table = as_table({"x": [1, 2], name: [7, 8]})
    assert (table.id_column, table.columns, list(table.labels)) == (name, ["x"], [7, 8])


def test_what_is_not_an_id():
    for name, values in [("paid", [1, 2]), ("ACID", [1, 2]), ("store_id", [1, 1])]:
        assert as_table({"x": [1, 2], name: values}).shape == (2, 2)
    assert as_table({"x": [1, 2], "id": [1, 2]}, id=False).shape == (2, 2)
    assert as_table({"CA": 39.5, "ID": 1.9}).shape == (1, 2)
    with pytest.raises(InputError, match="Did you mean 'name'"):
        as_table({"x": [1], "name": ["c01"]}, id="nmae")


def test_an_id_column_is_never_measured_beside_an_index():
    frame = pd.DataFrame({"id": [5, 6, 7], "x": [1, 2, 3]})
    filtered, indexed = as_table(frame[1:]), as_table(frame.set_axis(["c01", "c02", "c03"]))
    assert (filtered.columns, list(filtered.labels)) == (["x"], [6, 7])
    assert (indexed.columns, list(indexed.labels)) == (["x"], ["c01", "c02", "c03"])


def test_rows_by_label_and_position():
    table = as_table({"id": ["c01", "c02", "c03"], "x": [1, 2, 3]})
    assert list(table.row("c02").labels) == list(table.row(1).labels) == ["c02"] and table.row(1).single
    rows = numbers(table.take([2, 0]))
    assert rows.values.tolist() == [[3], [1]]
    assert describe_cell(take(rows, [1]), 0, 0) == "row 'c01', column 'x'"
    assert describe_cell(take(numbers(ROWS), slice(1, 2)), 0, 2) == "row 1, column 2"
    numbered = as_table({"id": [7, 8], "x": [1, 2]})
    assert numbered.position("8") == 1
    with pytest.raises(InputError, match="no row 0"):
        numbered.row(0)


def test_between_columns_matches_row_labels():
    frame = pd.DataFrame({"a": [1, 2], "note": ["x", "y"], "b": [0.5, None]}, ["c01", "c02"])
    encoder, rows = learn(as_table(frame, between="columns"), "numbers", types={"note": "ignore"})
    assert (list(rows.labels), rows.columns) == (["a", "b"], ["c01", "c02"])
    assert_array_equal(rows.values, [[1, 2], [0.5, NAN]])
    assert_array_equal(encoder.encode(as_table(frame[::-1], between="columns")).values, rows.values)
    with pytest.raises(InputError, match=r"'note'.*'x' is not a number"):
        numbers(frame, between="columns")


@pytest.mark.parametrize("needs", ["numbers", "binary", "categories", "mixed"])
@pytest.mark.parametrize(
    "data", [np.empty((0, 2)), np.empty((2, 0)), pd.DataFrame({"a": [], "b": []}), pl.DataFrame(), [], [[], []]]
)
def test_empty_tables(data, needs):
    for between in ("rows", "columns"):
        table = as_table(data, between=between)
        encoder, rows = learn(table, needs)
        assert rows.values.shape == encoder.encode(table).values.shape == table.shape


def test_arrays_and_lists_load_no_heavy_library():
    script = (
        "import sys, numpy; from proxim.data import *; learn(as_table(numpy.eye(2)), 'numbers');"
        "learn(as_table([[1, 'a']]), 'mixed'); print({'scipy', 'pandas', 'polars', 'narwhals'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


@pytest.mark.parametrize("cells", [[{"a"}, {"a", "b"}], [np.ones(3), np.zeros(3)], [[1, 2, 3], [4, 5, 6]]])
def test_a_series_of_sets_or_vectors_is_labelled_by_its_index(cells):
    table = as_table(pd.Series(cells, ["x", "y"], name="things"))
    assert (len(table), list(table.labels), table.columns) == (2, ["x", "y"], None)
    assert as_table(pd.Series(cells, name="things")).labels is None


def test_an_index_that_pandas_saved_labels_the_rows():
    table = as_table(pd.DataFrame({"Unnamed: 0": [3, 8], "a": [1, 2]}))
    assert (list(table.labels), table.columns) == ([3, 8], ["a"])
