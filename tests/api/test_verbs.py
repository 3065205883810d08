"""What the verbs take, return, warn about and refuse."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from samples import MEASURES, ONE_OF_EACH_LOOP, assert_same_bits, matrix, options_for, rows_for

import proxim
from proxim import InputError, UndefinedWarning

ROWS = np.array([[1.0, 2, 3], [4, 6, 3], [0, 1, 1], [2, 2, 7], [5, 1, 1]])
may_be_undefined = pytest.mark.filterwarnings("ignore::proxim.UndefinedWarning")


def test_importing_compiles_nothing_and_a_first_call_loads_no_heavy_library():
    script = """
import sys, proxim
assert proxim.jit.compiler._compiled.cache_info().currsize == 0
proxim.distance_matrix([[1, 2], [3, 4]]), proxim.neighbors([[1, 2], [3, 4]]), proxim.distance([1, 2], [3, 4])
proxim.scipy.pdist([[1, 2], [3, 4]])
heavy = "scipy polars pandas narwhals rich typer psutil matplotlib sklearn dask".split()
print(*sys.modules.keys() & heavy)
"""
    assert subprocess.run([sys.executable, "-c", script], stdout=subprocess.PIPE, check=True).stdout.split() == []


def test_the_automatic_measure_follows_the_kind_of_data():
    columns = {"x": [1, 2], "y": [3, 5]}
    for table in (pd.DataFrame(columns), pl.DataFrame(columns), pa.table(columns)):
        assert proxim.fit(table).measure == "gower"
    assert [proxim.fit(rows).measure for rows in (ROWS, ROWS > 2)] == ["euclidean", "jaccard"]


def test_a_pair_gives_a_float_and_tables_give_one_value_per_row():
    assert type(proxim.distance(ROWS[0], ROWS[1])) is float
    assert proxim.distance(ROWS[:2], ROWS[1::-1]).tolist() == [5, 5]
    assert proxim.distance(ROWS[0], ROWS[:2]).tolist() == proxim.distance(ROWS[:2], ROWS[0]).tolist() == [0, 5]
    with pytest.raises(InputError, match="distance_matrix"):
        proxim.distance(ROWS[:2], ROWS)


@pytest.mark.parametrize(
    ("first", "second", "asked", "expected"),
    [("f4", "f4", None, "f4"), ("f4", "f8", None, "f8"), ("f2", "i1", None, "f8"), ("f8", "f8", "float32", "f4")],
)
def test_only_float32_input_gives_float32(first, second, asked, expected):
    values = proxim.distance_matrix(ROWS.astype(first), ROWS.astype(second), dtype=asked).values
    assert (values.dtype, values[0, 1]) == (expected, 5)


def test_float64_rows_are_not_rounded_for_a_float32_result():
    assert proxim.distance([1e9, 0], [1e9 + 3, 4], dtype="float32") == 5


def test_a_threshold_is_rounded_to_the_results_dtype():
    rows = np.array([[0], [0.1]], np.float32)
    assert len(proxim.pairs(rows, max_distance=0.1)) == 1
    assert len(proxim.pairs(rows, max_distance=0.1, dtype="float64")) == 0


@pytest.mark.parametrize("threshold", [np.inf, 1e300, 10**400], ids=["inf", "float", "int"])
def test_a_boundless_threshold_gives_every_pair(threshold):
    assert len(proxim.pairs(ROWS.astype(np.float32), max_distance=threshold)) == 10
    with pytest.warns(UserWarning, match="No pair can meet"):
        assert len(proxim.pairs(ROWS, max_distance=-threshold)) == 0


def test_one_warning_counts_the_pairs_and_points_at_the_caller():
    rows = np.r_[np.zeros((2, 3)), np.ones((300, 3))]
    for call, count in (
        (lambda: proxim.distance_matrix(rows, measure="cosine"), 601),
        (lambda: proxim.distance_matrix(rows, rows[2:9], measure="cosine"), 14),
        (lambda: proxim.neighbors(rows, measure="cosine"), 601),
        (lambda: proxim.pairs(rows, measure="cosine", min_similarity=1), 601),
    ):
        with pytest.warns(UndefinedWarning, match=f"cosine is undefined for {count} pairs") as caught:
            call()
        assert [warning.filename for warning in caught] == [__file__]


@may_be_undefined
@pytest.mark.parametrize("name", [name for name in MEASURES if name in ONE_OF_EACH_LOOP or MEASURES[name].prepare])
def test_an_index_owns_its_rows_changes_no_input_and_pickles(name):
    rows = rows_for(name)
    index = proxim.fit(rows, **options_for(name))
    before = matrix(rows, **options_for(name))
    assert_same_bits(rows, rows_for(name))
    rows[:] = 0
    for each in (index, pickle.loads(pickle.dumps(index))):
        assert_same_bits(getattr(each, f"{MEASURES[name].kind}_matrix")().values, before)


def test_an_index_keeps_the_weights_it_was_given():
    weights = np.ones(3)
    index = proxim.fit(ROWS, weights=weights)
    weights[:] = 4
    assert index.distance(ROWS[0], ROWS[1]) == 5


@may_be_undefined
@pytest.mark.parametrize("name", ["euclidean", "spearman", "jaccard", "gower", "standardized_euclidean"])
@pytest.mark.parametrize("count", [0, 1])
def test_no_rows_and_one_row(name, count):
    rows, few = rows_for(name), rows_for(name)[:count]
    assert proxim.distance_matrix(few, rows, measure=name).values.shape == (count, 37)
    assert proxim.neighbors(few, rows, measure=name, k=99).indices.shape == (count, 37)
    if name != "standardized_euclidean":
        assert proxim.distance_matrix(rows, few, measure=name).values.shape == (37, count)
        assert proxim.distance_matrix(few, measure=name, condensed=True).values.shape == (0,)
        assert proxim.neighbors(rows, few, measure=name).indices.shape == (37, count)
        assert proxim.neighbors(few, measure=name).indices.shape == (count, 0)
        assert len(proxim.pairs(few, measure=name, max_distance=9)) == 0


@pytest.mark.parametrize("name", ONE_OF_EACH_LOOP)
def test_rows_with_no_columns_are_refused(name):
    with pytest.raises(InputError, match="column"):
        proxim.distance_matrix(np.empty((3, 0)), measure=name)


def test_out_is_filled_in_place_or_refused():
    out = np.empty((5, 5))
    assert proxim.distance_matrix(ROWS, out=out).values is out
    assert_same_bits(out, proxim.distance_matrix(ROWS).values)
    frozen = np.empty((5, 5))
    frozen.flags.writeable = False
    for wrong in (np.empty((5, 4)), np.empty((5, 5), int), np.empty((5, 5), ">f8"), out.T, frozen, out.tolist()):
        with pytest.raises(InputError, match="out"):
            proxim.distance_matrix(ROWS, out=wrong)


@pytest.mark.parametrize("options", [{}, {"standardize": "z"}, {"measure": "spearman"}])
def test_out_may_not_be_the_input(options):
    square = ROWS[:3].copy()
    for tables in ((square,), (square.T,), (square, ROWS[:3]), (ROWS[:3], square)):
        with pytest.raises(InputError, match="shares memory"):
            proxim.distance_matrix(*tables, out=square, **options)


NONSENSE = [object(), "many", -1, np.nan, 1j, [[1], [2, 3]], np.full((2, 2), -1), {"no_such": "thing"}, b"z"]


@pytest.mark.parametrize(
    ("option", "others"),
    [
        *((name, {}) for name in ("measure", "between", "weights", "standardize", "standardize_by", "missing")),
        *((name, {}) for name in ("min_overlap", "types", "dtype", "threads", "progress", "k", "kind", "client")),
        ("id", {}),
        ("present", {}),
        ("p", {"measure": "minkowski"}),
        ("r", {"measure": "power", "p": 2}),
        ("pseudocount", {"measure": "aitchison"}),
        ("unit", {"measure": "haversine"}),
        ("radius", {"measure": "haversine", "unit": "degrees"}),
        ("variances", {"measure": "standardized_euclidean"}),
        ("covariance", {"measure": "mahalanobis"}),
    ],
)
def test_nonsense_in_any_option_is_an_input_error(option, others):
    for value in NONSENSE:
        with pytest.raises(InputError):
            proxim.neighbors(pd.DataFrame(ROWS[:, :2] + 1, columns=["lat", "lon"]), **{option: value}, **others)
            pytest.fail(f"{option}={value!r} was accepted")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: proxim.distance_matrix(ROWS, wieghts=[1, 1, 1]), "Did you mean 'weights'"),
        (lambda: proxim.distance_matrix(ROWS, metric="cosine"), "Did you mean measure"),
        (lambda: proxim.distance_matrix(ROWS, p=3), "belongs to minkowski"),
        (lambda: proxim.distance_matrix(ROWS, k=3), "takes no k"),
        (lambda: proxim.distance_matrix(ROWS, condensed="yes"), "True or False"),
        (lambda: proxim.distance_matrix(ROWS, ROWS, condensed=True), "two tables"),
        (lambda: proxim.distance_matrix(ROWS, ROWS[:, :2]), "columns"),
        (lambda: proxim.distance_matrix(ROWS, weights=[0, 0, 0]), "weight 0"),
        (lambda: proxim.distance_matrix(ROWS, min_overlap=4), "only 3 columns"),
        (lambda: proxim.distance_matrix([1, 2, 3]), "flat list"),
        (lambda: proxim.distance_matrix(ROWS, measure=lambda x, y: 0), r"proxim\.define"),
        (lambda: proxim.distance_matrix(ROWS, measure="minkowski", p=10**400), "p "),
        (lambda: proxim.pairs(ROWS), "one threshold"),
        (lambda: proxim.pairs(ROWS, max_distance=1, min_similarity=1), "one threshold"),
        (lambda: proxim.pairs(ROWS, max_distance=np.nan), "must be a number"),
        (lambda: proxim.pairs(ROWS, max_distance="1"), "must be a number"),
        (lambda: proxim.neighbors(ROWS, k=2.5), "whole number"),
        (lambda: proxim.fit(ROWS).neighbors(weights=[1, 1, 1]), r"proxim\.fit"),
    ],
)
def test_a_mistake_names_its_remedy(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_a_2x2_table_warns_once():
    with pytest.warns(UndefinedWarning, match="1 pair") as caught:
        table = proxim.contingency([[1, np.nan], [1, 0]], [[1, 1], [1, 1]], missing="drop")
    assert len(caught) == 1
    np.testing.assert_array_equal(table.a, [np.nan, 1])


def test_an_index_that_fits_again_for_each_query_keeps_what_it_was_given():
    rows, weights = ROWS.copy(), np.ones(5)
    measure = proxim.define("cubes", lambda x, y, *, p: (abs(x - y) ** p).sum())
    index = proxim.fit(rows, measure, p=3, weights=weights, between="columns", missing="drop")
    rows[1], weights[2] = 9, 9
    query = np.array([[np.nan], [0], [0], [0], [0]])
    assert pickle.loads(pickle.dumps(index)).distance_matrix(query).values.tolist() == [[197, 226, 372]]


@pytest.mark.parametrize("threshold", [{"min_similarity": 90}, {"max_distance": -1}])
def test_a_threshold_that_no_pair_can_meet_is_pointed_out(threshold):
    with pytest.warns(UserWarning, match="No pair can meet .* from 0 to 1") as caught:
        assert len(proxim.pairs(ROWS, measure="gower", **threshold)) == 0
    assert caught[0].filename == __file__
