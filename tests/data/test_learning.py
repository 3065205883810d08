import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from proxim.data import as_table, learn
from proxim.errors import InputError

ORACLE = Path(__file__).parents[1] / "oracle"
CASES = json.loads((ORACLE / "cases.json").read_text(encoding="utf-8"))
GOWER = [case for case in (CASES["cases"] if isinstance(CASES, dict) else CASES) if case["measure"] == "gower"]
R_TYPES = {"interval": "numeric", "symm": "binary", "asymm": "presence", "ordratio": "ordinal", "logratio": "log"}
NAN = np.nan
LIBRARIES = [dict, pd.DataFrame, pl.DataFrame, pa.table]


def gower(encoder, x, y, weights=1):
    x, y = x.values[:, None], y.values[None]
    terms = np.minimum(abs(x - y), 1)
    counted = ~np.isnan(terms)
    if encoder.presence is not None:
        counted &= ~(encoder.presence & (x + y == 0))
    with np.errstate(invalid="ignore"):
        return (np.nan_to_num(terms) * counted * weights).sum(2) / (counted * weights).sum(2)


def gower_pairs(data, **options):
    encoder, rows = learn(as_table(data), "mixed", **options)
    assert_array_equal(encoder.encode(as_table(data)).values, rows.values)
    return gower(encoder, rows, rows)[np.triu_indices(len(rows.values), 1)]


def gower_query(reference, query, **options):
    encoder, rows = learn(as_table(reference), "mixed", **options)
    return gower(encoder, encoder.encode(as_table(query)), rows)


def encoded(data, needs, **options):
    return learn(as_table(data), needs, **options)[1].values


@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv])
@pytest.mark.parametrize("case", GOWER, ids=lambda case: case["id"])
def test_gower_agrees_with_r(case, read):
    types = {name: R_TYPES.get(kind, kind) for name, kind in case["column_types"].items()}
    table = as_table(read(ORACLE / case["input"]))
    encoder, rows = learn(table, "mixed", types=types | case["params"].get("levels", {}))
    weights = encoder.per_column(case["params"].get("weights", {}), "weights")
    query = pickle.loads(pickle.dumps(encoder)).encode(table)
    others = ~np.eye(len(table), dtype=bool)
    expected = np.array(case["expected"], float)
    assert_allclose(gower(encoder, query, rows, weights)[others], expected[others], rtol=1e-12, atol=1e-14)


@pytest.mark.parametrize("t", ["int64", "Int64", "float32", object])
@pytest.mark.parametrize("c", [object, "string", "category", pd.ArrowDtype(pa.string())])
def test_storage_types_do_not_matter(t, c):
    frame = pd.DataFrame({"t": [1, 2, 5], "c": list("aba")}).astype({"t": t, "c": c})
    assert_allclose(gower_pairs(frame), [5 / 8, 1 / 2, 7 / 8])


@pytest.mark.parametrize("library", LIBRARIES)
def test_gaps_are_not_categories(library):
    data = library(
        {"x": [0, NAN, 10, 4.0] if library is not pl.DataFrame else [0, None, 10, 4], "c": ["a", "a", None, "b"]}
    )
    assert_allclose(gower_pairs(data), [0, 1, 0.7, NAN, 1, 0.6])


def test_levels_span_all_their_steps():
    levels, cells = ["S", "M", "L", "XL", "XXL"], ["S", "M", "L"]
    ordered = pd.DataFrame({"size": pd.Categorical(cells, levels, ordered=True)})
    for data in (ordered, pa.table(ordered), pl.DataFrame({"size": pl.Series(cells, dtype=pl.Enum(levels))})):
        assert_allclose(gower_pairs(data), [0.25, 0.5, 0.25])
        assert encoded(data, "numbers").tolist() == [[0], [1], [2]]
    assert_allclose(gower_query({"size": cells}, {"size": " xxl"}, types={"size": levels}), [[1, 0.75, 0.5]])
    with pytest.raises(InputError, match="column 'size': 'XS' is not among the levels"):
        gower_query(ordered, {"size": "XS"})


def test_queries_use_the_reference_range():
    assert_allclose(gower_query([[0], [10], [4]], [[2], [40], [12]]), [[0.2, 0.8, 0.2], [1, 1, 1], [1, 0.2, 0.8]])
    assert gower_query([[7], [7]], [[7], [7.001], [-1e300]]).tolist() == [[0, 0], [1, 1], [1, 1]]
    assert gower_query({"x": [0, 2], "c": [None, None]}, {"x": 1, "c": "a"}).tolist() == [[0.5, 0.5]]
    assert_allclose(gower_query([[1], [10], [100]], [[55], [145]], types={0: "ordinal"})[:, 2], [0.25, 0.25])


@pytest.mark.parametrize("kind", ["numeric", "ordinal"])
@pytest.mark.parametrize(
    "column",
    [
        np.array([0, 1, 2]) + 2**62,
        np.array([0, 1, 2]) + 1e15,
        np.array([-1.7e308, 0, 1.7e308]),
        np.array([0, 5e-324, 1e-323]),
        np.datetime64("2024-01-01", "ns") + np.arange(3).astype("m8[ns]"),
    ],
)
def test_ranges_survive_extremes(column, kind):
    assert_allclose(gower_pairs({"x": column}, types={"x": kind}), [0.5, 1, 0.5], rtol=1e-12)


def test_logs_survive_extremes():
    for column in ([1e15, 1e15 + 1, 1e15 + 2], [1e-300, 1, 1e300]):
        assert_allclose(gower_pairs({"x": column}, types={"x": "log"}), [0.5, 1, 0.5], rtol=1e-12)
    assert_allclose(encoded([[1], [np.e]], "numbers", types={0: "log"}), [[0], [1]])


@pytest.mark.parametrize(
    ("cells", "types", "message"),
    [
        ([170, "tall", 180], None, "Row 1, column 'height': 'tall' is among values that are mostly numbers"),
        (["170", "tall", "180"], None, "Row 1, column 'height': 'tall'"),
        (["1.7", "1.8"], None, "numbers or categories"),
        ([1, np.inf], None, "Row 1, column 'height': inf is infinite"),
        ([1, 0], {"height": "log"}, "Row 1.*no logarithm"),
        (["low", "high"], {"height": "ordinal"}, "levels"),
        ([1, 2], {"hieght": "log"}, "Did you mean 'height'"),
        ([1, 2], {"height": "nominl"}, "Did you mean 'nominal'"),
        ([1, 2], {"height": [1, 1, 2]}, "each value once"),
        ([1, 2], {"height": "ignore"}, "nothing to measure"),
    ],
)
def test_doubtful_columns_are_refused(cells, types, message):
    with pytest.raises(InputError, match=message):
        learn(as_table(pd.DataFrame({"height": cells})), "mixed", types=types)


def test_reported_types():
    data = {"n": [1, 2], "d": np.array([1, 2], "M8[D]"), "zip": ["01", "02"], "b": [True, False], "p": ["y", "n"]}
    encoder, _ = learn(as_table(data), "mixed", types={"p": "presence"})
    assert encoder.types == {"n": "numeric", "d": "date", "zip": "nominal", "b": "binary", "p": "presence"}
    assert encoder.presence.tolist() == [False, False, False, False, True]
    assert_array_equal(learn(as_table(data), "mixed", types=encoder.types)[0].types, encoder.types)


def test_columns_match_by_name():
    encoder, _ = learn(as_table({"h": [1], "note": ["x"], "w": [5]}), "numbers", types={"note": "ignore"})
    for query in ({"w": 5, "h": 1}, {" W": 5, "H": 1, "note": "y"}, [1, 5], [1, "z", 5], pd.DataFrame([[1, 5]])):
        assert encoder.encode(as_table(query)).values.tolist() == [[1, 5]]
    for query, message in [({"h": 1}, "'w' is in only one"), ({"h": 1, "w": 1, "z": 1}, "'z'"), ([1], "1 columns")]:
        with pytest.raises(InputError, match=message):
            encoder.encode(as_table(query))
    for weights in ([1, 3], [1, 9, 3], {"w": 3}, pd.Series({"w": 3, "note": 2})):
        assert encoder.per_column(weights, "weights").tolist() == [1, 3]
    for weights in ([1], {"z": 1}, ["a", "b"], 2):
        with pytest.raises(InputError, match="weights"):
            encoder.per_column(weights, "weights")


def test_the_reference_decides_which_column_is_the_id():
    frame = pd.DataFrame({"store_id": [1, 1, 2], "user_id": [7, 8, 9], "c": list("aba"), "ok": [True, False, True]})
    encoder, rows = learn(as_table(frame), "mixed")
    for query, at in [(frame.iloc[2], [2]), (frame[1:], [1, 2]), (frame.iloc[[0, 0]], [0, 0])]:
        result = encoder.encode(as_table(query))
        assert_array_equal(result.values, rows.values[at])
        assert list(result.labels) == [7 + position for position in at]
    assert_array_equal(encoder.encode(as_table(frame.to_numpy())).values, rows.values)
    assert_array_equal(encoder.encode(as_table(frame.drop(columns="user_id").iloc[1])).values, rows.values[[1]])


@pytest.mark.parametrize("needs", ["mixed", "categories"])
def test_unseen_values_equal_only_themselves(needs):
    encoder, rows = learn(as_table({"c": ["a", "b"], "k": [7, 7]}), needs)
    x, y = encoder.encode_pair(as_table({"c": ["p", "q"], "k": [8, 9]}), as_table({"c": ["q", "q"], "k": [9, 9]}))
    assert (x.values == y.values).tolist() == [[False, False], [True, True]]
    assert not (x.values[:, None] == rows.values).any()


@pytest.mark.parametrize("seed", range(20))
def test_category_codes_are_equal_exactly_where_values_are(seed):
    rng = np.random.default_rng(seed)
    pool = np.array([0, 1, 1.5, 2**60, 2**60 + 1, "a", "A", "b"], object)
    reference, query = (rng.choice(pool[: rng.integers(2, 9)], (6, 3)) for _ in range(2))
    encoder, rows = learn(as_table(reference), "categories")
    assert_array_equal(encoder.encode(as_table(query)).values[:, None] == rows.values, query[:, None] == reference)


@pytest.mark.parametrize(
    ("cells", "codes"),
    [
        ([1, 0], {}),
        ([" Yes", "n "], {}),
        (["TRUE", 0], {}),
        (["1", "0.0"], {}),
        ([1, 2], {"present": "1", "absent": "2"}),
        (["2", "1"], {"present": 2}),
        ([3, 0], {"absent": 0}),
        (["EVET", "HAYIR"], {"present": "evet", "absent": "hayır"}),
        (["İYİ", "kötü"], {"present": "iyi"}),
        ([True, False], {"present": "evet", "absent": "hayır"}),
        ([False, True], {"present": "no"}),
        ([2**60 + 1, 2**60], {"present": 2**60 + 1}),
    ],
)
def test_binary_codes(cells, codes):
    whole, gappy = encoded(cells, "binary", **codes), encoded({"q": [*cells, None]}, "binary", **codes)
    assert whole.dtype == bool and whole.tolist() == [[True, False]]
    assert gappy.dtype == np.float32
    assert_array_equal(gappy[:, 0], [1, 0, NAN])


@pytest.mark.parametrize(
    ("data", "codes", "message"),
    [
        ({"a": ["var", "yok"]}, {"present": "vra"}, "`present` is 'vra'.*'var', 'yok'. Did you mean 'var'"),
        ({"a": ["var", "var"], "b": ["yok", None]}, {"absent": "yk"}, "`absent` is 'yk'.*'var', 'yok'"),
        ({"a": ["var", "yok"], "b": ["evet", "hayır"]}, {"present": ["var", "evt"]}, "'evt'.*of 'evet', 'hayır'"),
        ({"a": ["var", "yok"], "b": [True, False]}, {"present": "vra"}, "of 'var', 'yok'"),
        ({"a": ["var", "yok"]}, {"present": "yes"}, "'yes'"),
        ({"a": [True, False]}, {"present": "noo"}, "False, True"),
        ({"a": ["m", "f"]}, {"present": 1}, "'m', 'f'"),
        ({"a": [1, 0]}, {"present": "yse"}, "0, 1"),
    ],
)
def test_a_lone_code_that_no_cell_holds_is_refused(data, codes, message):
    with pytest.raises(InputError, match=message):
        encoded(data, "binary", **codes)


@pytest.mark.parametrize(
    ("data", "present", "answers"),
    [
        (["yok", "belki"], "var", [[0, 0]]),
        ({"a": ["yok", "yok"]}, "var", [[0], [0]]),
        ({"a": [3, 4]}, 5, [[0], [0]]),
        ({"a": ["yok", "belki"], "b": ["yok", "VAR"]}, "var", [[0, 0], [0, 1]]),
        ({"a": ["yok", "yok"], "b": [True, False]}, "var", [[0, 1], [0, 0]]),
        ({"a": ["no", "maybe"], "b": [True, False]}, "yes", [[0, 1], [0, 0]]),
        ({"a": ["hayır", "hayır"], "b": ["var", "yok"]}, {"a": "evet", "b": "var"}, [[0, 1], [0, 0]]),
    ],
)
def test_a_lone_code_may_be_missing_from_a_row_or_a_column(data, present, answers):
    assert encoded(data, "binary", present=present).tolist() == answers


def test_an_empty_code_takes_gaps_for_an_answer():
    ticks = {"a": ["x", "no", " "], "b": [NAN, 1, 0], "c": [None, False, True]}
    assert encoded(ticks, "binary", absent="").tolist() == [[1, 0, 0], [0, 1, 0], [0, 0, 1]]


def test_binary_codes_per_column_and_refusals():
    data = {"a": [1, 2], "b": ["yok", "var"], "c": [0, 1]}
    for present in ([1, "var", 1], {"a": 1, "b": "var"}):
        assert encoded(data, "binary", present=present).tolist() == [[1, 0, 0], [0, 1, 1]]
    with pytest.raises(InputError, match="Row 0, column 0: 3 is not 1/0"):
        encoded([[3, 1, 0]], "binary")
    with pytest.raises(InputError, match="'belki' is neither"):
        encoded(["var", "belki"], "binary", present="var", absent="yok")
    with pytest.raises(InputError, match="must differ"):
        encoded([1], "binary", present=1, absent="1")
    with pytest.raises(InputError, match="'presence'"):
        encoded(data, "mixed", present=1)
    flags = np.eye(3, dtype=bool)
    assert np.shares_memory(encoded(flags, "binary"), flags)


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "bsr", "dia"])
def test_sparse_is_made_canonical_in_a_copy(form):
    arrays = [np.array([4.0, 1, 2, 3, 4]), np.array([1, 0, 0, 0, 1]), np.array([0, 3, 5])]
    matrix = sparse.csr_matrix(tuple(arrays), shape=(2, 2))
    matrix = matrix if form == "csr" else matrix.copy().asformat(form)
    for array in arrays:
        array.flags.writeable = False
    values = encoded(matrix, "numbers")
    assert (values.data.tolist(), values.indices.tolist()) == ([3, 4, 3, 4], [0, 1, 0, 1])
    assert matrix.nnz == 5 or form != "csr"


@pytest.mark.parametrize("seed", range(5))
def test_sparse_gower_equals_dense(seed):
    rng = np.random.default_rng(seed)
    reference, query = rng.integers(-3, 4, (2, 9, 6)) * (rng.random((2, 9, 6)) < 0.5) * 1.0
    reference[:, 0], reference[:, 1], reference[:, 2], reference[0, 3] = 0, 2, 1e15 + np.arange(9), NAN
    query[1:, 2] += 1e15
    options = {"types": {5: "presence", 4: "ignore"}, "absent": 0}
    encoder, rows = learn(as_table(sparse.csr_array(reference)), "mixed", **options)
    rows.values = rows.values.toarray()
    for data in (query, sparse.coo_array(query)):
        result = encoder.encode(as_table(data))
        result.values = result.values.toarray()
        assert_allclose(gower(encoder, result, rows), gower_query(reference, query, **options), atol=1e-13)


def test_sparse_binary():
    matrix = sparse.csr_array([[3, 0, NAN], [0, 1, 0]])
    assert_array_equal(encoded(matrix, "binary", absent=0).data, [1, NAN, 1])
    assert as_table(matrix.astype(bool)).form == "sets"
    encoder, _ = learn(as_table(matrix.astype(bool)), "binary")
    assert encoder.encode(as_table(["yes", "no", "no"])).values.toarray().tolist() == [[1, 0, 0]]
    assert sparse.issparse(learn(as_table(np.eye(3)), "binary")[0].encode(as_table(matrix[[1]])).values)
    with pytest.raises(InputError, match=r"Row 0, column 0: 3\.0"):
        encoded(matrix, "binary")
    with pytest.raises(InputError, match="0 must mean absent"):
        encoded(matrix, "binary", present=0)


@pytest.mark.parametrize("library", LIBRARIES)
def test_tall_tables_keep_every_row_in_place(library):
    steps = np.arange(5001)
    values = encoded(library({"a": steps, "c": steps.astype("U4").astype(object) + "x", "b": -steps / 2}), "mixed")
    assert_allclose(values[:, [0, 2]], np.c_[steps, steps[::-1]] / 5000)
    assert len(set(values[:, 1])) == 5001


@pytest.mark.parametrize("needs", ["mixed", "categories"])
def test_a_row_of_a_frame_is_encoded_as_it_was_in_the_frame(needs):
    frame = pd.DataFrame(
        {
            "id": ["c01", "c02", "c03"],
            "month": pd.period_range("2020-01", periods=3, freq="M"),
            "band": pd.cut([1, 2, 3], 2),
            "ok": pd.array([True, None, False]),
            "wait": pd.to_timedelta([1, 2, None]),
            "seen": pd.to_datetime(["2020", None, "2021"], utc=True),
        }
    )
    encoder, rows = learn(as_table(frame), needs, types={"id": "nominal"})
    assert encoder.width == 5
    for position in range(3):
        assert_array_equal(encoder.encode(as_table(frame.iloc[position])).values, rows.values[[position]])


@pytest.mark.parametrize("library", LIBRARIES)
def test_iso_dates_in_text_are_dates(library):
    data = library({"day": ["2024-01-01", "2024-01-02 12:00", None, "2024-01-05T01:00:00+01:00"]})
    assert_array_equal(encoded(data, "mixed")[:, 0], [0, 0.375, NAN, 1])
    assert learn(as_table(data), "mixed", types={"day": "nominal"})[0].types == {"day": "nominal"}


@pytest.mark.parametrize(
    "cells", [["$5", "$12"], ["5%", "7.5 %"], ["1,5", "2"], ["1,234.5", "950"], ["2024-01-01", "2024-01-02", "soon"]]
)
def test_amounts_and_dates_in_text_never_become_categories_unasked(cells):
    with pytest.raises(InputError, match="declare the column 'nominal'"):
        encoded({"a": cells}, "mixed")
    assert encoded({"a": cells}, "mixed", types={"a": "nominal"})[:, 0].tolist() == list(range(len(cells)))


@pytest.mark.parametrize("forms", [(["Yes", "no"], [True, False]), ([True, False], ["Yes", "no"])])
@pytest.mark.parametrize("needs", ["mixed", "categories"])
def test_yes_in_one_table_is_true_in_the_other(forms, needs):
    reference, query = (as_table({"member": cells}) for cells in forms)
    encoder, rows = learn(reference, needs, types={"member": "nominal"})
    assert_array_equal(encoder.encode(query).values, rows.values)
