"""Weights, gaps, standardizing and comparing columns, each against the plain call that it stands for."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import ONE_OF_EACH_LOOP, assert_same_bits, assert_verbs_agree, matrix, options_for, rows_for

import proxim
from proxim import InputError, UndefinedWarning

nan = np.nan
may_be_undefined = pytest.mark.filterwarnings("ignore::proxim.UndefinedWarning")


@may_be_undefined
@pytest.mark.parametrize("name", [*ONE_OF_EACH_LOOP, "standardized_euclidean"])
def test_weights_count_as_repeated_columns(name):
    rows, weights = rows_for(name, gaps=True), [2, 0, 1, 3, 1, 1, 0, 5, 1, 2, 1]
    options = options_for(name, missing="skip")
    repeated = matrix(rows.repeat(weights, axis=1), **options)
    assert_allclose(matrix(rows, weights=weights, **options), repeated, rtol=1e-12, atol=1e-12)


@may_be_undefined
@pytest.mark.parametrize(
    ("name", "kind", "weighted", "dtype"),
    [
        ("euclidean", "distance", True, "float64"),
        ("pearson", "similarity", False, "float64"),
        ("spearman", "distance", False, "float64"),
        ("jaccard", "distance", False, "float32"),
        ("gower", "distance", True, "float32"),
    ],
)
def test_every_verb_agrees_with_gaps(name, kind, weighted, dtype):
    weights = np.linspace(0.1, 3, 11) if weighted else None
    assert_verbs_agree(rows_for(name, gaps=True), kind, measure=name, missing="skip", weights=weights, dtype=dtype)


def test_weights_by_name_and_a_gap_of_weight_zero():
    table = pd.DataFrame({"a": [0, 3], "b": [0, 1], "c": [nan, 9]})
    assert matrix(table, measure="manhattan", weights={"c": 0, "b": 10, "a": 2})[0, 1] == 16


@pytest.mark.parametrize("scale", [1e-31, 1e28])
@pytest.mark.parametrize("name", ["cosine", "pearson", "phi", "phi_square", "gower"])
def test_the_scale_of_the_weights_is_irrelevant_to_a_unitless_measure(name, scale):
    rows, weights = rows_for(name)[4:9], np.arange(1.0, 12)
    assert_allclose(
        matrix(rows, measure=name, weights=weights * scale), matrix(rows, measure=name, weights=weights), atol=1e-12
    )


@may_be_undefined
@pytest.mark.parametrize(
    ("name", "dtype"),
    [(name, np.float32) for name in ("euclidean", "cosine", "pearson")]
    + [(name, np.float64) for name in ("euclidean", "pearson", "jensen_shannon")],
)
def test_one_query_never_changes_anothers_result(name, dtype):
    random = np.random.default_rng(0)
    index, queries = proxim.fit(random.random((20, 11), dtype), name), random.random((3, 11), dtype)
    alone = index.distance_matrix(queries).values
    for odd in (0, np.finfo(dtype).tiny, 1e300 if dtype is np.float64 else 1e38):
        together = np.vstack([queries, queries[0] * odd])
        assert_same_bits(index.distance_matrix(together).values[:3], alone)


@may_be_undefined
def test_min_overlap_defaults_to_one_column_for_values_and_half_for_searches():
    rows = np.array([[1, 2, 3, 4], [1, nan, nan, nan], [2, 3, nan, nan]])
    options = {"measure": "manhattan", "missing": "skip"}
    assert matrix(rows, **options)[0].tolist() == [0, 0, 4]
    assert_array_equal(matrix(rows, min_overlap=2, **options)[0], [0, nan, 4])
    assert proxim.neighbors(rows, **options).indices[0].tolist() == [2, -1]
    assert proxim.neighbors(rows, min_overlap=1, **options).indices[0].tolist() == [1, 2]
    assert len(proxim.pairs(rows, max_distance=9, **options)) == 1


def test_identical_rows_are_at_gower_distance_zero_even_with_nothing_to_compare():
    table = pd.DataFrame({"x": [nan, nan, 1, 2], "rare": [None, None, False, True]})
    with pytest.warns(UndefinedWarning, match="4 pairs"):
        assert_array_equal(matrix(table, measure="gower", types={"rare": "presence"})[0], [0, 0, nan, nan])
    absent = pd.DataFrame({"rare": [False, False, True]})
    assert matrix(absent, measure="gower", types={"rare": "presence"})[0].tolist() == [0, 0, 1]


@pytest.mark.parametrize("name", ["euclidean", "mahalanobis", "gower"])
def test_dropping_is_the_same_as_leaving_the_rows_out(name):
    table = pd.DataFrame(rows_for(name, 12, 3), index=[f"c{n:02}" for n in range(12)], columns=list("xyz"))
    table.iloc[[0, 7], 1], table.iloc[7, 0] = nan, 1000
    dropped, plain = proxim.fit(table, name, missing="drop"), proxim.fit(table.dropna(), name)
    for query, complete in ((None, None), (table[5:], table[5:].dropna())):
        for ask in (
            lambda index, X: index.distance_matrix(X),
            lambda index, X: index.neighbors(X, k=3),
            lambda index, X: index.pairs(X, max_distance=0.9),
        ):
            pd.testing.assert_frame_equal(ask(dropped, query).to_pandas(), ask(plain, complete).to_pandas())


def test_dropped_rows_keep_their_positions():
    rows = [[nan], [0], [nan], [5], [6]]
    assert list(proxim.distance_matrix(rows, missing="drop").row_labels) == [1, 3, 4]
    assert proxim.neighbors(rows, k=1, missing="drop").indices.ravel().tolist() == [-1, 3, -1, 4, 3]
    with pytest.warns(UndefinedWarning, match="incomplete"):
        assert_array_equal(proxim.distance(rows, [[1]] * 5, missing="drop"), [nan, 1, nan, 4, 5])


@pytest.mark.parametrize(
    ("method", "column", "expected"),
    [
        ("z", [1, 2, 3], [-1, 0, 1]),
        ("range", [1, 2, 5], [0.25, 0.5, 1.25]),
        ("rescale", [1, 2, 5], [0, 0.25, 1]),
        ("max", [-8, 2, 4], [-2, 0.5, 1]),
        ("max", [-8, -2, -4], [4, 1, 2]),
        ("mean", [1, 2, 9], [0.25, 0.5, 2.25]),
        ("sd", [2, 4, 6], [1, 2, 3]),
        ("z", [0.1, 0.1, 0.1], [0, 0, 0]),
        ("range", [0.1, 0.1, 0.1], [0.1, 0.1, 0.1]),
        ("rescale", [0.1, 0.1, 0.1], [0.5, 0.5, 0.5]),
        ("max", [-4, -1, 0], [0, 0.75, 1]),
        ("mean", [-0.3, 0.1, 0.2], [0.7, 1.1, 1.2]),
        ("sd", [0.1, 0.1, 0.1], [0.1, 0.1, 0.1]),
    ],
)
def test_standardized_values_also_where_the_divisor_is_zero(method, column, expected):
    first = proxim.define("first_value", lambda x, y: x[0])
    by_column = matrix(np.c_[column], measure=first, standardize=method)[:, 0]
    turns = [np.roll(column, -n) for n in range(3)]
    by_row = matrix(turns, measure=first, standardize=method, standardize_by="row")[:, 0]
    assert_allclose([by_column, by_row], [expected] * 2, atol=1e-15)


def test_standardizing_learns_from_the_known_reference_values():
    found = matrix([[10, 0]], [[1, 0], [nan, 0], [2, 0], [3, 0]], measure="manhattan", standardize="z", missing="skip")
    assert_allclose(found, [[9, 0, 8, 7]])


def test_columns_are_compared_as_the_rows_of_the_transpose():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 4)), columns=list("wxyz"))
    correlations = proxim.similarity_matrix(table, between="columns")
    assert (correlations.measure, list(correlations.row_labels)) == ("pearson", list("wxyz"))
    assert_allclose(correlations.values, table.corr(), atol=1e-14)
    for by, scaled in (("column", table / table.std()), ("row", table.div(table.std(axis=1), axis=0))):
        found = matrix(table, measure="euclidean", between="columns", standardize="sd", standardize_by=by)
        assert_allclose(found, matrix(scaled.to_numpy().T, measure="euclidean"), rtol=1e-12)


def test_columns_with_gaps_are_compared_pairwise_or_listwise():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(60, 4)), columns=list("wxyz")).mask(random.random((60, 4)) < 0.1)
    options = {"measure": "pearson", "between": "columns"}
    assert_allclose(matrix(table, missing="skip", **options), table.corr(), atol=1e-14)
    listwise = table.dropna().corr().to_numpy()
    assert_allclose(matrix(table, missing="drop", **options), listwise, atol=1e-14)
    assert_allclose(matrix(table[["w"]], table[["x", "y", "z"]], missing="drop", **options), listwise[:1, 1:])


@pytest.mark.parametrize(
    "options",
    [{"measure": "gower"}, {"measure": "mahalanobis"}, {"measure": "standardized_euclidean"}, {"standardize": "z"}],
)
def test_a_lone_pair_is_too_little_to_learn_from(options):
    with pytest.raises(InputError, match=r"proxim\.fit"):
        proxim.distance([1, 2], [3, 5], **options)


def test_given_variances_or_covariance_need_no_learning():
    assert proxim.distance([0, 0], [6, 12], "standardized_euclidean", variances=[4, 9]) == 5
    assert proxim.distance([0, 0], [1, 1], "squared_mahalanobis", covariance=[[2, 1], [1, 2]]) == pytest.approx(2 / 3)


def test_standardized_euclidean_ignores_a_constant_column():
    found = matrix([[1, 50]], [[1, 0.1], [2, 0.1], [3, 0.1]], measure="standardized_euclidean")
    assert_allclose(found, [[0, 1, 2]])


def test_haversine_finds_its_columns_by_name_and_checks_them():
    table = pd.DataFrame({"Longitude": [0, 120], "lat": [0, 0]})
    assert matrix(table, measure="haversine", unit="degrees", radius=3)[0, 1] == pytest.approx(2 * np.pi)
    with pytest.raises(InputError, match="needs the parameter unit"):
        matrix(table, measure="haversine")
    with pytest.raises(InputError, match="latitude comes before longitude"):
        matrix(table.to_numpy(), measure="haversine", unit="degrees")
