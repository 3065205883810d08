"""Rows that are read in blocks give the bits that they give in memory."""

import pickle
from collections import Counter

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
import zarr
from scipy.spatial.distance import cdist

import proxim
from proxim.api import storage
from proxim.api.large import pieces
from proxim.api.large.sources.arrays import NpySource
from proxim.catalogue import standardizing


@pytest.fixture(autouse=True)
def tiny_chunks(monkeypatch):
    monkeypatch.setattr(standardizing, "CHUNK_CELLS", 1)


def stored_as(form, rows, folder):
    if form == "zarr":
        return zarr.create_array(folder / "rows.zarr", data=rows, chunks=(40, 4))
    if form == "dask":
        return da.from_array(rows, chunks=(40, 4))
    np.save(path := folder / "rows.npy", np.asfortranarray(rows) if form == "by column" else rows)
    return np.load(path, "r") if form == "map" else path


def compare_verbs(same, index, expected, X, threshold):
    same(lambda: index.neighbors(X, k=4), lambda: expected.neighbors(X, k=4))
    same(lambda: index.pairs(X, max_distance=threshold), lambda: expected.pairs(X, max_distance=threshold))
    same(lambda: index.distance_matrix(X), lambda: expected.distance_matrix(X))


@pytest.mark.parametrize("form", ["path", "by column", "map", "zarr", "dask"])
def test_every_source_as_reference_and_as_query(rows, tmp_path, same, form):
    source = stored_as(form, rows, tmp_path)
    index, expected = proxim.fit(source, "manhattan"), proxim.fit(rows, "manhattan")
    assert (len(index), type(index).__name__) == (150, "StoredIndex")
    for X in (None, rows[:7]):
        compare_verbs(same, index, expected, X, 9)
    same(lambda: expected.neighbors(source), lambda: expected.neighbors(rows))
    np.testing.assert_array_equal(index.distance_matrix(source), cdist(rows, rows, "cityblock"))


@pytest.mark.parametrize(
    "options",
    [
        {"measure": "euclidean", "standardize": "z", "missing": "drop"},
        {"measure": "euclidean", "standardize": "range", "missing": "skip", "min_overlap": 10},
        {"measure": "mahalanobis", "missing": "drop"},
        {"measure": "cosine", "missing": "drop"},
        {"measure": "jaccard", "missing": "skip", "absent": 0},
    ],
    ids=lambda options: options["measure"],
)
def test_what_is_learnt_and_what_is_undefined(rows, tmp_path, same, options):
    rows[[70, 149], 2], rows[[5, 80]], rows[140, 0] = np.nan, 0, 50
    index, expected = proxim.fit(stored_as("path", rows, tmp_path), **options), proxim.fit(rows, **options)
    compare_verbs(same, index, expected, None, 4)
    assert len(index) == len(expected)


def test_statistics_in_chunks_are_scipys(tmp_path, same, monkeypatch):
    monkeypatch.setattr(pieces, "BLOCK_CELLS", 2**15)
    rows = np.random.default_rng(2).normal(size=(5000, 4)) @ np.triu(np.ones((4, 4))) + np.arange(5000)[:, None] / 900
    source = stored_as("path", rows, tmp_path)
    for name, theirs, learnt in [
        ("mahalanobis", "mahalanobis", {"VI": np.linalg.inv(np.cov(rows.T))}),
        ("standardized_euclidean", "seuclidean", {"V": rows.var(0, ddof=1)}),
    ]:
        index, expected = proxim.fit(source, name), proxim.fit(rows, name)
        np.testing.assert_allclose(index.distance_matrix(rows[:3]), cdist(rows[:3], rows, theirs, **learnt), 1e-12)
        same(lambda: index.neighbors(rows[:3]), lambda: expected.neighbors(rows[:3]))  # noqa: B023


def test_one_block_sets_the_kernel_for_all(rows, tmp_path, same):
    exact = rows.astype(np.int64)
    exact[140:] += 2**60
    compare_verbs(same, proxim.fit(stored_as("path", exact, tmp_path)), proxim.fit(exact), None, 4)


def test_an_asymmetric_measure_with_itself(rows, tmp_path, same):
    excess = proxim.define("excess_of", lambda x, y: np.maximum(x - y, 0).sum())
    compare_verbs(same, proxim.fit(stored_as("path", rows, tmp_path), excess), proxim.fit(rows, excess), None, 2)


@pytest.mark.parametrize(
    "options",
    [{}, {"missing": "drop", "types": {"grade": "ordinal"}}, {"measure": "hamming", "missing": "skip", "id": "id"}],
)
def test_a_mixed_parquet_file(mixed, tmp_path, same, options):
    mixed.to_parquet(path := tmp_path / "rows.parquet", row_group_size=50)
    index, expected = pickle.loads(pickle.dumps(proxim.fit(path, **options))), proxim.fit(mixed, **options)
    assert index.types == expected.types
    compare_verbs(same, index, expected, None, 0.2)
    same(lambda: index.neighbors(path), lambda: expected.neighbors(mixed))
    assert repr(index.explain("r3", "r190")) == repr(expected.explain("r3", "r190"))


def test_small_files_and_columns_are_loaded(mixed, rows, tmp_path, same, monkeypatch):
    source = stored_as("path", rows, tmp_path)
    same(lambda: proxim.neighbors(source, between="columns"), lambda: proxim.neighbors(rows, between="columns"))
    monkeypatch.setattr(storage, "LOADED_CELLS", 10_000)
    mixed.to_parquet(path := tmp_path / "rows.parquet")
    assert type(proxim.fit(path)) is proxim.Index
    same(lambda: proxim.neighbors(path, path), lambda: proxim.neighbors(mixed, mixed))


@pytest.mark.parametrize("measure", ["euclidean", "mahalanobis", "standardized_euclidean", "gower"])
def test_fitting_reads_each_row_once(rows, tmp_path, monkeypatch, measure):
    reads, read = Counter(), NpySource._read
    monkeypatch.setattr(NpySource, "_read", lambda self, a, b: reads.update(range(a, b)) or read(self, a, b))
    proxim.fit(stored_as("path", rows, tmp_path), measure)
    assert [reads[row] for row in range(64, 150)] == [1] * 86


def test_faults_in_stored_rows_are_named(rows, tmp_path):
    index = proxim.fit(path := stored_as("path", rows, tmp_path))
    rows[133, 4] = np.nan
    np.save(path, rows[:-1])
    with pytest.raises(proxim.InputError, match="has changed"):
        index.neighbors()
    for options in ({}, {"standardize": "z"}):
        with pytest.raises(proxim.InputError, match="row 133, column 4 is missing"):
            proxim.fit(path, **options)
    path.write_bytes(path.read_bytes()[:-8])
    (tmp_path / "text.parquet").write_text("a,b\n1,2\n")
    np.save(tmp_path / "flat.npy", rows[0])
    for name, message in [("rows.npy", "cut short"), ("text.parquet", "readable"), ("flat.npy", "Reshape")]:
        with pytest.raises(proxim.InputError, match=message):
            proxim.fit(tmp_path / name)
    with pytest.raises(proxim.InputError, match="no such file"):
        proxim.fit(tmp_path / "absent.zarr")


def test_a_rare_code_for_yes_may_first_occur_past_the_head(tmp_path, same):
    answers = pl.DataFrame({"a": ["yok", "belki"] * 99 + ["var"] * 2, "b": ["yok"] * 199 + ["var"]})
    answers.write_parquet(path := tmp_path / "answers.parquet")
    options = {"measure": "jaccard", "present": "var"}
    same(lambda: proxim.distance_matrix(path, **options), lambda: proxim.distance_matrix(answers, **options))


@pytest.mark.parametrize(
    ("frame", "labels"),
    [
        (pd.DataFrame({"a": [1, 2, 5]}, pd.Index(["x", "y", "z"], name="name")), ["x", "y", "z"]),
        (pd.DataFrame({"Unnamed: 0": [3, 8, 9], "a": [1, 2, 5]}), [3, 8, 9]),
    ],
)
def test_an_index_that_pandas_saved_labels_stored_rows(tmp_path, frame, labels):
    frame.to_parquet(path := tmp_path / "rows.parquet")
    matrix = proxim.distance_matrix(path)
    assert list(matrix.row_labels) == labels and matrix.values[0].tolist() == [0, 0.25, 1]
