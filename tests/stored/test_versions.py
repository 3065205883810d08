"""Files as each released format version wrote them. They are never regenerated: a new version adds a folder."""

from pathlib import Path

import pytest

import proxim


@pytest.mark.parametrize("name", ["v1/matrix.zarr", "v1/matrix.parquet"])
def test_a_stored_matrix_opens_whole(name):
    matrix = proxim.read_matrix(Path(__file__).parent / name)
    assert (matrix.kind, matrix.measure, matrix.bounds) == ("similarity", "euclidean", (0, 1))
    assert list(matrix.row_labels) == list(matrix.column_labels) == ["007", "=b", "ç"]
    assert matrix.square().tolist() == [[1, 1 / 6, 1 / 11], [1 / 6, 1, 1 / 6], [1 / 11, 1 / 6, 1]]
