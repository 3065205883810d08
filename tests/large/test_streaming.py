"""A streamed result is the one that would have been computed in memory and saved."""

import io
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
import zarr
from scipy import sparse
from scipy.spatial.distance import cdist

import proxim
from proxim.api.large import matrices
from proxim.files.zarr_matrix import read_zarr


@pytest.mark.parametrize("name", ["m.npy", "m.zarr", "m.csv", "m.tsv", "m.parquet", "m.phy"])
def test_a_matrix_is_backed_by_its_file(rows, tmp_path, name):
    matrix, expected = proxim.distance_matrix(rows, out=tmp_path / name), cdist(rows, rows)
    assert type(matrix.values) is not np.ndarray
    np.testing.assert_array_equal(matrix, expected)
    np.testing.assert_array_equal(np.vstack([*matrix.bands()]), expected)
    np.testing.assert_array_equal(matrix[[149, 3, 4], [7, 0]], expected[np.ix_([149, 3, 4], [7, 0])])
    assert matrix.values[140, 2] == expected[140, 2]
    assert repr(matrix) == repr(proxim.distance_matrix(rows))
    assert [each.name for each in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("name", ["m.npy", "m.csv"])
@pytest.mark.parametrize("condensed", [False, True])
def test_the_bytes_are_those_of_save(mixed, tmp_path, name, condensed):
    mixed.loc[[5, 60], "id"] = "two\nlines, quoted", "=1+1"
    whole = proxim.distance_matrix(mixed, condensed=condensed)
    whole.save(saved := tmp_path / f"saved-{name}")
    streamed = proxim.distance_matrix(mixed, condensed=condensed, out=tmp_path / name)
    assert (tmp_path / name).read_bytes() == saved.read_bytes()
    np.testing.assert_array_equal(streamed.square(), whole.square())


@pytest.mark.parametrize("mirroring", [0, 100])
@pytest.mark.parametrize("name", ["m.npy", "m.zarr", "m.csv"])
def test_undefined_pairs_are_counted_once(rows, tmp_path, same, monkeypatch, name, mirroring):
    monkeypatch.setattr(matrices, "_DISK_CYCLES_PER_BYTE", mirroring)
    rows[[3, 100]] = 0
    index = proxim.fit(rows, "cosine")
    for X in (None, rows[:5]):
        same(lambda: index.similarity_matrix(X, out=tmp_path / name), lambda: index.similarity_matrix(X))  # noqa: B023


@pytest.mark.parametrize("name", ["m.npy", "m.zarr"])
def test_asymmetric_sparse_and_single_precision_matrices(rows, tmp_path, same, name):
    excess = proxim.define("excess_of", lambda x, y: np.maximum(x - y, 0).sum())
    for data, options in [(rows, {"measure": excess}), (sparse.csr_array(rows), {}), (rows.astype(np.float32), {})]:
        index = proxim.fit(data, **options)
        same(lambda: index.distance_matrix(out=tmp_path / name), index.distance_matrix)  # noqa: B023


@pytest.mark.parametrize("condensed", [False, True])
def test_a_memory_map_is_filled(rows, tmp_path, condensed):
    expected = proxim.distance_matrix(rows, condensed=condensed).values
    out = np.lib.format.open_memmap(tmp_path / "m.npy", "w+", float, expected.shape)
    assert proxim.distance_matrix(rows, condensed=condensed, out=out).values is out
    np.testing.assert_array_equal(np.load(tmp_path / "m.npy"), expected)


def test_the_zarr_layout(mixed, tmp_path):
    expected = proxim.similarity_matrix(mixed[:9], mixed)
    proxim.similarity_matrix(mixed[:9], mixed, out=tmp_path / "m.zarr")
    group = zarr.open_group(tmp_path / "m.zarr", mode="r")
    facts = group.attrs["proxim"]
    assert len(facts.pop("job")) == 64
    assert facts == {
        "format_version": 1,
        "kind": "similarity",
        "measure": "gower",
        "bounds": ["0.0", "1.0"],
        "symmetric": False,
        "complete": True,
    }
    assert group["row_labels"][:].tolist() == list(mixed.id[:9])
    np.testing.assert_array_equal(group["values"][:], expected)
    assert read_zarr(tmp_path / "m.zarr")[2:] == (list(mixed.id), "similarity", "gower", (0, 1))
    zarr.open_group(tmp_path / "m.zarr").attrs["proxim"] = facts | {"format_version": 2}
    with pytest.raises(proxim.InputError, match="Upgrade"):
        read_zarr(tmp_path / "m.zarr")


@pytest.mark.parametrize("name", ["r.csv", "r.parquet", "r.npy"])
@pytest.mark.parametrize(
    ("verb", "options"),
    [("neighbors", {"k": 9}), ("pairs", {"max_distance": 0.4}), ("pairs", {"max_distance": -1})],
)
@pytest.mark.filterwarnings("ignore:No pair can meet")
def test_searches_write_what_save_would(mixed, rows, tmp_path, name, verb, options):
    for index, X in [(proxim.fit(mixed, missing="drop"), None), (proxim.fit(rows, "gower"), rows[:100])]:
        search, saved = getattr(index, verb), tmp_path / f"saved-{name}"
        (whole := search(X, **options)).save(saved)
        receipt = search(X, **options, out=tmp_path / name)
        assert (receipt.path, len(receipt)) == (tmp_path / name, whole.to_polars().height)
        if name == "r.parquet":
            assert pl.read_parquet(receipt.path).equals(pl.read_parquet(saved))
        else:
            assert receipt.path.read_bytes() == saved.read_bytes()


def test_neighbors_fill_a_pair_of_arrays(mixed, tmp_path, same):
    out = np.zeros((200, 9), np.int64), np.memmap(tmp_path / "values", float, "w+", shape=(200, 9))
    index = proxim.fit(mixed, missing="drop")
    same(lambda: index.neighbors(k=9, out=out), lambda: index.neighbors(k=9))
    assert (out[0][100] == -1).all() and out[0].max() > 190


def test_a_stream_gets_csv(rows):
    for verb, options in [(proxim.distance_matrix, {}), (proxim.neighbors, {"k": 2})]:
        streamed, expected = io.BytesIO(), io.BytesIO()
        assert verb(rows, **options, out=streamed).path is None
        verb(rows, **options).write_csv(expected)
        assert streamed.getvalue() == expected.getvalue()


@pytest.mark.parametrize("name", ["m.npy", "m.zarr", "m.csv", "m.parquet"])
def test_a_matrix_without_rows(rows, tmp_path, name):
    assert np.asarray(proxim.distance_matrix(rows[:0], rows, out=tmp_path / name)).shape == (0, 150)


def test_bad_targets_are_refused(rows, tmp_path):
    np.save(source := tmp_path / "rows.npy", rows)
    for call, message in [
        (lambda: proxim.distance_matrix(rows, out=tmp_path / "m.txt"), r"one of .*\.zarr"),
        (lambda: proxim.neighbors(rows, out=tmp_path / "n.zarr"), "End the name"),
        (lambda: proxim.distance_matrix(rows, out=tmp_path / "no" / "m.zarr"), "folder that exists"),
        (lambda: proxim.distance_matrix(rows, out=tmp_path / "no" / "m.npy"), "folder that exists"),
        (lambda: proxim.distance_matrix(rows, out=5), "must be a path"),
        (lambda: proxim.neighbors(rows, out=np.empty((150, 10))), "pair of arrays"),
        (lambda: proxim.neighbors(rows, out=(np.empty((150, 10), int), rows)), "shares memory"),
        (lambda: proxim.pairs(rows, max_distance=1, out=np.empty(9)), "not known ahead"),
        (lambda: proxim.distance_matrix(source, out=source), "also an input"),
        (lambda: proxim.neighbors(np.load(source, "r"), rows, out=source), "also an input"),
    ]:
        with pytest.raises(proxim.InputError, match=message):
            call()
    assert list(tmp_path.iterdir()) == [source]


def test_ordinary_calls_import_none_of_this():
    script = (
        "import sys, numpy as np, proxim\n"
        "proxim.distance_matrix(np.eye(3), out=np.empty((3, 3)), standardize='z')\n"
        "print([name for name in sys.modules if any(w in name for w in ('large', 'moments', 'zarr', 'dask'))])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
