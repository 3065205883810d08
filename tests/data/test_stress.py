"""Tables at the edges: every outcome is a right answer or a clear error."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.sparse import csr_array

import proxim
from proxim.data import as_table, describe_cell, from_texts, learn
from proxim.errors import InputError

FRAME = pd.DataFrame({"size": [1.0, 2, 5], "kind": ["x", "y", "x"]})
each_library = pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.table])


def mixed(data):
    return learn(as_table(data), "mixed")[1]


@each_library
def test_no_row_and_one_row(convert):
    assert mixed(convert(FRAME[:0])).values.shape == (0, 2)
    assert mixed(convert(FRAME[:1])).values.tolist() == [[0, 0]]


@each_library
def test_columns_that_are_empty_or_constant(convert):
    values = mixed(convert(FRAME.assign(a=np.nan, b=pd.array([None] * 3, "string"), c=None, d=7, e="q"))).values
    assert values[:, 0].tolist() == [0, 0.25, 1] and np.isnan(values[:, 2:5]).all() and not values[:, 5:].any()


@each_library
def test_many_categories_and_long_cells(convert):
    words = ["x" * 10**6, *map("k{}".format, range(50_000)), "x" * 10**6]
    table = as_table(convert(pd.DataFrame({"kind": words})))
    codes = learn(table, "mixed")[1].values[:, 0]
    assert len(np.unique(codes)) == 50_001 and codes[0] == codes[-1]
    with pytest.raises(InputError, match="not a number") as error:
        learn(table, "numbers")
    assert len(str(error.value)) < 400


def test_id_may_come_first_in_a_name_as_it_may_in_a_file():
    assert list(as_table(FRAME.assign(id_client=["p", "q", "r"])).labels) == ["p", "q", "r"]


@pytest.mark.parametrize("id", [["size"], {}, ([1],)])
def test_id_is_one_name(id):
    with pytest.raises(InputError, match="one column"):
        as_table(FRAME, id=id)


def test_between_columns_a_cell_is_named_as_in_the_users_table():
    frame = pd.DataFrame({"orders": [1, 2], "member": [True, False], "region": ["north", "south"]}, ["p", "q"])
    with pytest.raises(InputError, match="Row 'p', column 'region': 'north'"):
        learn(as_table(frame, between="columns"), "numbers")
    rows = learn(as_table(frame[["orders"]], between="columns"), "numbers")[1]
    assert describe_cell(rows, 0, 1) == "row 'q', column 'orders'"


def test_hashed_sparse_rows_cost_nothing_for_their_width():
    table = as_table(csr_array((3, 2**40)))
    assert learn(table, "numbers")[1].values.shape == learn(table, "binary")[1].values.shape == (3, 2**40)
    with pytest.raises(InputError, match="at most 50,000,000 columns"):
        learn(table, "mixed")


def test_pandas_text_in_several_chunks_or_none():
    parts = [pd.DataFrame({"kind": pd.array(words, "string[pyarrow]")}) for words in (["x", None], ["y", "x"])]
    frame = pd.concat(parts, ignore_index=True)
    assert np.array_equal(mixed(frame).values[:, 0], [0, np.nan, 1, 0], equal_nan=True)
    nothing = pd.arrays.ArrowStringArray(pa.chunked_array([], pa.large_string()))
    assert mixed(pd.DataFrame({"kind": nothing})).values.shape == (0, 1)


def test_a_set_has_no_order_to_line_up():
    encoder = learn(as_table(FRAME), "mixed")[0]
    with pytest.raises(InputError, match="in order or by name"):
        encoder.per_column({1, 2}, "weights")
    with pytest.raises(InputError, match="in order"):
        from_texts(["a", "b"], labels={"p", "q"})


def test_billions_of_empty_columns_are_refused_without_being_counted_out():
    hashed = csr_array(([1.0, 2], ([0, 1], [5, 7])), shape=(2, 10**12))
    with pytest.raises(InputError, match="columns are empty"):
        proxim.distance_matrix(hashed, between="columns")
    with pytest.raises(InputError, match="The rows have 3 columns"):
        proxim.distance_matrix(np.ones((2, 3)), hashed)
