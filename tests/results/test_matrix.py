import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import zarr
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform
from sklearn.cluster import DBSCAN, HDBSCAN

from proxim.errors import InputError
from proxim.results import Matrix, condensed_position, layout

POINTS = np.random.default_rng(0).normal(size=(30, 2)) + np.repeat([[0, 0], [20, 0]], 15, axis=0)
CONDENSED = pdist(POINTS)
SQUARE = squareform(CONDENSED)
NAMES = [f"c{row:02}" for row in range(30)]


def test_condensed_positions_pass_32_bits():
    assert condensed_position(np.int32(50000), np.int32(60000), np.int32(70000)) == 2249984999
    assert condensed_position(69999, 69998, 70000) == 2449964999
    assert condensed_position(*np.triu_indices(9, 1), 9).tolist() == list(range(36))
    with pytest.raises(InputError):
        condensed_position(2, 2, 9)


@pytest.mark.parametrize("band_cells", [1, 100, 10**6])
@pytest.mark.parametrize("store", [np.asarray, zarr.array])
def test_both_forms_agree_with_scipy(monkeypatch, band_cells, store):
    monkeypatch.setattr(layout, "BAND_CELLS", band_cells)
    diagonal = np.arange(30.0)
    expected = SQUARE + np.diag(diagonal)
    for values in (CONDENSED, expected):
        matrix = Matrix.computed(store(values), NAMES, NAMES, "distance", "m", None, True, 30, diagonal)
        assert np.array_equal(matrix.square(), expected) and np.array_equal(matrix.condensed(), CONDENSED)
        assert np.array_equal(matrix.take([5, -1], [29, 0, 5]), expected[np.ix_([5, -1], [29, 0, 5])])
        assert np.array_equal(matrix, values) and matrix.value_range() == (0, 29)


@pytest.mark.parametrize("size", [0, 1])
def test_condensed_without_pairs(size):
    matrix = Matrix.computed(np.empty(0), None, None, "similarity", "m", None, True, size, np.full(size, 0.5))
    assert matrix.square().tolist() == [[0.5]] * size and matrix.row_labels == range(size)
    assert f"{size} x {size}" in repr(matrix) and matrix.to_polars().height == len(matrix.to_pandas()) == size


def test_a_huge_matrix_is_shown_but_never_built():
    values = np.broadcast_to(0.25, 10**6 * (10**6 - 1) // 2)
    matrix = Matrix.computed(values, None, None, "distance", "m", None, True, 10**6, 0)
    assert "999999" in repr(matrix) and matrix[999998, 999999] == 0.25
    with pytest.raises(InputError, match=r"8,000\.0 GB"):
        matrix.square()


def test_indexing_by_labels():
    matrix = pickle.loads(pickle.dumps(Matrix(CONDENSED, NAMES)))
    assert matrix["c03", "c01"] == SQUARE[3, 1] and np.array_equal(matrix["c03"], SQUARE[3])
    part = matrix[["c04", "c02"], :]
    assert part.row_labels == ["c04", "c02"] and np.array_equal(part, SQUARE[[4, 2]])
    with pytest.raises(InputError, match="Did you mean 'c03'"):
        matrix["C03", "c01"]
    with pytest.raises(InputError, match="2 rows are labelled"):
        Matrix([1], ["a", "a"])["a"]


def test_frames_in_and_out():
    matrix = Matrix(SQUARE, NAMES)
    frame = pd.DataFrame(SQUARE, NAMES, NAMES)
    assert matrix.to_pandas().equals(frame)
    for source in (frame, frame[NAMES[::-1]], frame.reset_index(), matrix.to_polars(), pa.table(matrix.to_polars())):
        again = Matrix(source)
        assert again.row_labels == again.column_labels == NAMES and np.array_equal(again, SQUARE)
    assert Matrix(Matrix(SQUARE[:2]).to_polars()).shape == (2, 30)
    assert np.isnan(Matrix(pl.DataFrame({"a": [0, None], "b": [1, 0]}))["b", "a"])
    assert Matrix([1, 2, 3], ["a", "a", "label"]).to_polars().columns == ["label_1", "a", "a_1", "label"]


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (([1, 2],), {}, "not a condensed"),
        (([[1, 2], [3]],), {}, "equal length"),
        (([["a"]],), {}, "real numbers"),
        (([[1j]],), {}, "real numbers"),
        ((3,), {}, "two dimensions"),
        (([1], ["a"]), {}, "2 rows but 1"),
        (([1], "ab"), {}, "sequence"),
        (([1], ["a", "b"], ["b", "a"]), {}, "same labels"),
        (([1],), {"kind": "similar"}, "Did you mean 'similarity'"),
        (([2],), {"bounds": (0, 1)}, "holds 2"),
        (([2],), {"diagonal": [0, 0, 0]}, "diagonal"),
        ((pl.DataFrame({"a": [1], "b": ["x"]}),), {}, "'b'"),
        ((pl.LazyFrame({"a": [1]}),), {}, "collect"),
    ],
)
def test_bad_input(arguments, options, message):
    with pytest.raises(InputError, match=message):
        Matrix(*arguments, **options)


@pytest.mark.parametrize("values", [SQUARE, CONDENSED])
def test_scipy_clusters_the_distances_and_not_the_rows(values):
    expected = hierarchy.linkage(POINTS, "average")
    assert np.array_equal(Matrix(values).linkage(), expected)
    assert np.array_equal(hierarchy.linkage(Matrix(values), "average"), expected)
    assert np.array_equal(hierarchy.ward(Matrix(values)), hierarchy.ward(POINTS))


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (Matrix(SQUARE, kind="similarity"), "to_distance"),
        (Matrix(np.triu(SQUARE)), "symmetric"),
        (Matrix([1, 2, 3, 4, np.nan, 6], list("abcd")), "'b' and 'd'"),
        (Matrix([[1, 0.2], [0.2, 1]]), "kind='similarity'"),
    ],
)
def test_what_cannot_be_clustered(matrix, message):
    for cluster in (Matrix.linkage, hierarchy.linkage):
        with pytest.raises(InputError, match=message):
            cluster(matrix)


def test_scikit_learn_accepts_it_and_leaves_it_alone():
    matrix = Matrix(SQUARE.copy())
    for model in (HDBSCAN(metric="precomputed", copy=False), DBSCAN(4, metric="precomputed")):
        labels = model.fit_predict(matrix)
        assert len(set(labels[:15])) == len(set(labels[15:])) == 1 and labels[0] != labels[-1]
    assert np.array_equal(matrix.values, SQUARE)


def test_importing_loads_no_heavy_library():
    code = "import sys, proxim.results; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"scipy", "polars", "pandas", "narwhals", "matplotlib", "rich"} & set(loaded)


@pytest.mark.parametrize(
    "call",
    [lambda m: m.save(None), lambda m: m[{"a": 1}], lambda m: m.rescale([1, 2, 3]), lambda m: m.plot(path=3)],
)
def test_arguments_of_the_wrong_type(call):
    with pytest.raises(InputError):
        call(Matrix([1.0]))


def test_a_matrix_made_from_another_keeps_its_kind():
    assert Matrix(Matrix(SQUARE, kind="similarity"), range(len(SQUARE))).kind == "similarity"
