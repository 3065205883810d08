import io

import numpy as np
import pandas as pd
import pytest

import proxim
from proxim.errors import InputError
from proxim.results import Neighbors, Pairs, layout, read_matrix

NEIGHBORS = Neighbors(
    np.array([[1, 0, -1], [-1, -1, -1], [0, -1, -1]]),
    np.array([[0, 0.1, np.nan], [np.nan] * 3, [4, np.nan, np.nan]]),
    ["=q", "r", "s"],
    ["a", "b", "last"],
    3,
    "distance",
    "euclidean",
)
LINES = [("=q", "b", 1, 0), ("=q", "a", 2, 0.1), ("s", "a", 1, 4)]


def pairs(left, right, labels=None, shape=(7, 7), same_rows=True):
    left, right = np.array(left, np.int64), np.array(right, np.int64)
    return Pairs(left, right, np.zeros(len(left)), labels, labels, shape, same_rows, "distance", "euclidean")


def test_empty_slots_never_become_labels():
    assert NEIGHBORS.to_polars().rows() == list(NEIGHBORS.to_pandas().itertuples(index=False)) == LINES
    assert "last" not in repr(NEIGHBORS) + NEIGHBORS._repr_html_()
    NEIGHBORS.write_csv(stream := io.StringIO())
    assert stream.getvalue() == "row,neighbor,rank,distance\n'=q,b,1,0.0\n'=q,a,2,0.1\ns,a,1,4.0\n"


def test_files_written_in_many_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(layout, "BAND_CELLS", 1)
    for extension in ("parquet", "npy", "tsv"):
        NEIGHBORS.save(tmp_path / f"n.{extension}")
    assert list(pd.read_parquet(tmp_path / "n.parquet").itertuples(index=False)) == LINES
    assert np.load(tmp_path / "n.npy").tolist() == [(0, 1, 1, 0), (0, 0, 2, 0.1), (2, 0, 1, 4)]
    assert pd.read_csv(tmp_path / "n.tsv", sep="\t")["distance"].tolist() == [0, 0.1, 4]
    assert len(list(tmp_path.iterdir())) == 3
    with pytest.raises(InputError, match="not a matrix"):
        read_matrix(tmp_path / "n.parquet")


def test_sparse_graphs_keep_zero_distances():
    graph = NEIGHBORS.to_sparse()
    assert (graph.shape, graph.indices.tolist(), graph.data.tolist()) == ((3, 3), [1, 0, 0], [0, 0.1, 4])
    equal_rows = pairs(*np.triu_indices(4, 1))
    assert len(equal_rows) == equal_rows.to_sparse().nnz == 6 and equal_rows.to_sparse(symmetric=True).nnz == 12


def test_groups_follow_chains_and_skip_single_rows():
    groups = pairs([0, 1, 2], [6, 4, 6], list("abcdefg")).groups()
    assert groups == [["a", "c", "g"], ["b", "e"]] and groups.membership.tolist() == [0, 1, 0, -1, 1, -1, 0]
    assert groups.to_polars().rows() == [(0, "a"), (0, "c"), (0, "g"), (1, "b"), (1, "e")]
    assert "3 beyond the first" in repr(groups)


def test_groups_keep_two_tables_apart():
    groups = pairs([0, 1], [1, 0], shape=(2, 3), same_rows=False).groups()
    assert groups.to_polars().rows() == [(0, "left", 0), (0, "right", 1), (1, "left", 1), (1, "right", 0)]


@pytest.mark.parametrize("extension", ["csv", "parquet", "npy"])
def test_no_pairs(tmp_path, extension):
    read = {"csv": pd.read_csv, "parquet": pd.read_parquet, "npy": np.load}[extension]
    for result in (pairs([], [], list("abcdefg")), pairs([], [], shape=(0, 0)).groups()):
        result.save(tmp_path / f"p.{extension}")
        assert len(read(tmp_path / f"p.{extension}")) == len(result.to_pandas()) == 0
        assert len(repr(result).splitlines()) == 2


def test_labels_keep_their_types():
    days = np.arange("2020-01-01", "2020-01-08", dtype="datetime64[D]").astype("datetime64[ns]")
    assert pairs([0], [1], days).to_polars()["right"][0].day == 2
    assert "2020-01-02" in repr(pairs([0], [1], days))
    assert pairs([0], [1], [1, "b", (1, 2), *"defg"]).to_pandas().iloc[0].tolist() == [1, "b", 0]


def test_a_label_that_is_not_unicode_reaches_pandas_unchanged():
    rows = pd.DataFrame({"a": [1, 2]}, pd.Index(["caf\udce9", "b"], object))
    assert proxim.neighbors(rows).to_pandas()["row"].tolist() == ["caf\udce9", "b"]
    assert proxim.distance_matrix(rows).to_pandas().index.tolist() == ["caf\udce9", "b"]
