"""Careless and demanding use. Every outcome is a right answer or an InputError."""

import gc
import pickle
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from samples import assert_same_bits
from scipy import sparse

import proxim
from proxim import InputError
from proxim.formula.graph import X
from proxim.jit import compiler

pytestmark = pytest.mark.filterwarnings("ignore::proxim.UndefinedWarning")

nan, Frame = np.nan, pd.DataFrame
ROWS = np.array([[0.0, 1], [3, 5], [6, 9]])

# Each with the distances from its first row, by the automatic measure.
ANSWERED = {
    "one cell": ([[1]], [0]),
    "one mixed row": (Frame({"a": [1.0], "b": ["x"]}), [0]),
    "all constant": (Frame({"a": [7, 7], "b": ["x", "x"]}), [0, 0]),
    "a constant column": (Frame({"a": [7, 7, 7], "b": [1, 2, 5]}), [0, 1 / 8, 1 / 2]),
    "a column of NaN": (Frame({"a": [nan] * 3, "b": [1, 2, 5]}), [0, 1 / 4, 1]),
    "a column of None": (Frame({"a": [None] * 3, "b": [1, 2, 5]}), [0, 1 / 4, 1]),
    "a column of null": (pl.DataFrame({"a": [None] * 3, "b": [1, 2, 5]}), [0, 1 / 4, 1]),
    "a column of NaT": (Frame({"a": [pd.NaT] * 3, "b": [1, 2, 5]}), [0, 1 / 4, 1]),
    "nullable booleans": (Frame({"b": pd.array([True, None, False]), "c": [1, 0, 1]}), [0, 1, 1 / 2]),
    "repeated labels": (Frame(ROWS, list("aab")), [0, 1 / 2, 1]),
    "odd labels": (Frame(ROWS, [nan, "a", (1, 2)]), [0, 1 / 2, 1]),
    "odd names": (Frame(ROWS, columns=[None, ("a", 1)]), [0, 1 / 2, 1]),
    "two levels of labels": (Frame(ROWS, pd.MultiIndex.from_arrays([list("aab"), range(3)])), [0, 1 / 2, 1]),
    "time zones": (Frame({"t": pd.date_range("2020", periods=3, tz="UTC")}), [0, 1 / 2, 1]),
    "long cells": (Frame({"t": ["x" * 10**6, "x" * 10**6 + "y", "x" * 10**6]}), [0, 1, 0]),
    "lazy": (pl.DataFrame(ROWS).lazy(), [0, 1 / 2, 1]),
    "huge": (ROWS * 1e299, [0, 5e299, 1e300]),
    "subnormal": (ROWS * 5e-324, np.array([0, 5, 10]) * 5e-324),
    "the ends of int64": (np.array([[-(2**63)], [2**63 - 1]]), [0, 2.0**64]),
    "long integers": ([[10**30], [10**30 + 1]], [0, 1]),
    "decimals and fractions": ([[Decimal("1.5"), Fraction(1, 2)], [4.5, 4.5]], [0, 5]),
    "float16": (ROWS.astype(np.float16), [0, 5, 10]),
    "long double": (ROWS.astype(np.longdouble), [0, 5, 10]),
    "broadcast": (np.broadcast_to(1.0, (3, 2)), [0, 0, 0]),
    "sparse zeros": (sparse.csr_array((2, 2)), [nan, nan]),
    "empty sets": ([set(), set()], [0, 0]),
    "empty texts": (proxim.from_texts(["", ""]), [nan, nan]),
}
# Each with words from its message.
REFUSED = {
    "nothing": (None, "got None"),
    "a number": (3, "got 3"),
    "an empty list": ([], "table of rows"),
    "bare texts": (["the cat", "the dog"], "from_texts"),
    "empty rows": ([[], []], "no column"),
    "three dimensions": (np.ones((2, 2, 2)), r"\(2, 2, 2\)"),
    "ragged": ([[1], [1, 2]], "Row 1 has 2 values"),
    "all missing": (np.full((3, 2), nan), "row 0, column 0 is missing"),
    "masked": (np.ma.masked_equal(ROWS, 5), "row 1, column 1 is missing"),
    "repeated names": (Frame(ROWS, columns=["a", "a"]), "2 columns are named 'a'"),
    "repeated Arrow names": (pa.table([[1, 2], [3, 5]], names=["a", "a"]), "2 columns are named 'a'"),
    "complex": (ROWS + 1j, "Complex"),
    "lists in cells": (pl.DataFrame({"v": [[1, 2], [3, 4]]}), "column 'v'"),
    "near overflow": (ROWS * 1e307, "limit is 1e300"),
    "beyond float64": ([[10**400], [1]], "row 0, column 0"),
    "infinity in a table": (Frame({"a": [np.inf, 1]}), "Row 0, column 'a'"),
}
EMPTY = {
    "pandas": Frame(),
    "polars": pl.DataFrame(),
    "typed": Frame({"a": [1.0], "b": ["x"]})[:0],
    "array": ROWS[:0],
    "sparse": sparse.csr_array((0, 2)),
}
EVERYTHING = {name: case[0] for name, case in (ANSWERED | REFUSED).items()} | EMPTY


@pytest.mark.parametrize("name", ANSWERED)
def test_awkward_input_gets_the_right_answer(name):
    data, expected = ANSWERED[name]
    assert_allclose(proxim.distance_matrix(data).values[0], expected, rtol=1e-15)


@pytest.mark.parametrize("name", REFUSED)
def test_input_with_no_answer_says_why(name):
    data, message = REFUSED[name]
    with pytest.raises(InputError, match=message):
        proxim.distance_matrix(data)


@pytest.mark.parametrize("name", EMPTY)
def test_no_rows_give_empty_results(name):
    data = EMPTY[name]
    results = proxim.distance_matrix(data), proxim.neighbors(data), proxim.pairs(data, max_distance=1)
    assert [len(result.to_pandas()) for result in results] == [0, 0, 0]


@pytest.mark.parametrize("name", EVERYTHING)
def test_no_verb_or_option_ends_in_another_kind_of_error(name):
    data = EVERYTHING[name]
    for options in ({}, {"missing": "drop"}, {"between": "columns"}, {"measure": "manhattan", "standardize": "z"}):
        with suppress(InputError):
            found = proxim.neighbors(data, **options)
            assert len(found.to_polars()) == (found.indices >= 0).sum() == np.isfinite(found.values).sum()
        for tables in ((data, data), (data, ROWS), (ROWS, data)):
            with suppress(InputError):
                result = proxim.distance_matrix(*tables, **options)
                assert not (result.values < 0).any() and result.measure in repr(result)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (ROWS, {"weights": [1e40, 1]}, "largest weight"),
        (ROWS, {"weights": [1e-40, 0]}, "largest weight"),
        (ROWS * 1e-315, {"standardize": "z"}, "too close together"),
        (ROWS * 1e-315, {"measure": "standardized_euclidean"}, "too close together"),
    ],
)
def test_magnitudes_past_the_limits_are_refused(rows, options, message):
    with pytest.raises(InputError, match=message):
        proxim.distance_matrix(rows, **options)


@pytest.mark.parametrize(
    "call",
    [
        lambda: proxim.distance_matrix(ROWS, weights={1, 2}),
        lambda: proxim.from_texts(["a", "b"], labels={"x", "y"}),
        lambda: proxim.from_texts(["a", "b"], labels=0),
        lambda: proxim.distance_matrix(ROWS).save(None),
        lambda: proxim.distance_matrix(ROWS)[{"a": 1}],
    ],
    ids=["unordered weights", "unordered labels", "one label", "no path", "unhashable label"],
)
def test_an_argument_of_the_wrong_type_is_refused(call):
    with pytest.raises(InputError):
        call()


def test_two_empty_sets_can_be_explained():
    assert proxim.fit([set(), set()], "euclidean").explain(0, 1).value == 0


def test_a_million_categories():
    table = pl.select(code="k" + pl.int_range(10**6).cast(pl.String), amount=0)
    found = proxim.neighbors(table[[999_999]], table, k=2, id=False)
    assert (found.indices.tolist(), found.values.tolist()) == ([[999_999, 0]], [[0, 0.5]])


def calls():
    """One call of each verb on each kind of data, giving an array."""
    random = np.random.default_rng(0)
    rows = random.random((60, 5))
    table, stored = pl.DataFrame(rows).with_columns(kind=np.tile(list("abc"), 20)), sparse.csr_array(rows.round())
    index = pickle.loads(pickle.dumps(proxim.fit(table)))
    return [
        lambda: proxim.distance(rows[0], rows[1]),
        lambda: proxim.distance_matrix(rows, measure="minkowski", p=3).values,
        lambda: proxim.pairs(rows > 0.5, min_similarity=0.5).values,
        lambda: proxim.neighbors(stored, k=3).values,
        lambda: index.neighbors(table[:2], k=3).values,
        lambda: proxim.scipy.pdist(rows, "cosine"),
    ]


def test_many_threads_calling_everything_at_once():
    work = calls()
    with ThreadPoolExecutor(16) as pool:
        answers = list(pool.map(lambda call: call(), work * 40))
    for found, expected in zip(answers, [call() for call in work] * 40, strict=True):
        assert_same_bits(found, expected)


def test_thousands_of_calls_compile_nothing_more_and_keep_no_memory():
    work = calls()

    def held_after(rounds):
        for call in work * rounds:
            call()
        gc.collect()
        return tracemalloc.get_traced_memory()[0], compiler._compiled.cache_info().misses

    held_after(1)
    tracemalloc.start()
    try:
        (before, compiled), (after, recompiled) = held_after(30), held_after(340)
    finally:
        tracemalloc.stop()
    assert after - before < 30_000  # under 16 bytes a call, which is less than any object
    assert recompiled == compiled


def test_a_range_too_narrow_to_standardize_is_refused():
    with pytest.raises(proxim.InputError, match="too close together"):
        proxim.distance_matrix([[0], [1e-300]], standardize="range")


WIDE = sparse.csr_array(([1.0, 2], ([0, 1], [5, 10**12 - 1])), shape=(2, 10**12))


@pytest.mark.parametrize(
    "options",
    [{"measure": "standardized_euclidean"}, {"standardize": "max"}, {"standardize": "z", "standardize_by": "row"}],
)
def test_more_sparse_columns_than_memory_can_describe_are_refused(options):
    with pytest.raises(InputError, match="1,000,000,000,000 sparse columns"):
        proxim.distance_matrix(WIDE, **options)


@pytest.mark.parametrize(("dtype", "measure"), [("float32", "canberra"), ("float64", "hellinger")])
def test_a_copy_of_the_rows_that_memory_cannot_hold_is_refused(monkeypatch, dtype, measure):
    monkeypatch.setattr("proxim.engine.memory._ALWAYS_FITS", 10_000)
    monkeypatch.setattr("proxim.engine.memory.available_bytes", lambda: 0)
    rows = np.ones((200, 50), dtype)
    with pytest.raises(InputError, match="in blocks"):
        proxim.distance_matrix(rows[:1], rows, measure=measure)


def test_pairs_that_exhaust_memory_between_two_checks_get_the_remedy(monkeypatch):
    def exhausted(*_):
        raise MemoryError

    monkeypatch.setattr("proxim.engine.sinks.within.WithinSink._keep", exhausted)
    with pytest.raises(InputError, match="Tighten the threshold"):
        proxim.pairs(ROWS, max_distance=9)


def test_threads_that_trace_one_formula_get_one_expression():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(6) as pool:
            traced = list(pool.map(lambda _: [X * float(k) for k in range(10_000)], range(6)))
    finally:
        sys.setswitchinterval(interval)
    assert len({id(expr) for exprs in traced for expr in exprs}) == 10_000
