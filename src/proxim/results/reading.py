"""Turn a file into a Matrix."""

from os import PathLike
from typing import Any

from proxim.errors import InputError
from proxim.files.atomic import source_name
from proxim.files.matrix_readers import read_stored
from proxim.results import supplied
from proxim.results.matrix import Matrix


def read_matrix(path: str | PathLike[str], *, kind: str | None = None, encoding: str | None = None) -> Matrix:
    """Read a matrix from CSV, TSV, Parquet, .npy, PHYLIP, lsmat or Zarr, or from standard input if `path` is "-".

    Without `kind`, it is the one that the file records. Failing that, a square matrix whose diagonal lies above its
    other values holds similarities, and any other holds distances. .npy and Zarr values stay on disk.
    `encoding` overrides the one that is detected for text.
    """
    source = source_name(path)
    try:
        stored = read_stored(path, encoding)
        values, rows, columns = stored.values, stored.row_labels, stored.column_labels
        if not hasattr(values, "oindex"):  # A Zarr array stays on disk.
            values, rows, columns = supplied.labelled(values, rows, columns)
        if stored.kind is None:
            values, rows, columns = supplied.aligned(values, rows, columns)
        kind = supplied.kind(kind or stored.kind or supplied.apparent_kind(values))
        bounds = stored.bounds if kind == stored.kind else None
        if hasattr(values, "oindex"):
            return Matrix.computed(values, _typed(rows), _typed(columns), kind, stored.measure, bounds, None)
        return Matrix(values, _typed(rows), _typed(columns), kind=kind, measure=stored.measure, bounds=bounds)
    except InputError as error:
        raise InputError(f"Cannot read {source}. {error}") from None


def _typed(labels: list[Any] | None) -> Any:
    """Return labels that only count the rows from 0 as positions. Others stay as they are, so 007 stays 007."""
    counting = labels is not None and all(label in (at, str(at)) for at, label in enumerate(labels))
    return range(len(labels)) if labels is not None and counting else labels
