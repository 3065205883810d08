"""The verbs as functions: each fits the reference rows, then asks the index."""

from __future__ import annotations

from typing import Any, overload

from proxim.api.index import Index
from proxim.api.job import refuse_sharing
from proxim.api.options import read_options
from proxim.api.shortcut import lone_pair
from proxim.api.storage import Saved, Target, file_of, is_stored
from proxim.catalogue.measure import Kind
from proxim.data import as_table
from proxim.errors import InputError
from proxim.results import Matrix, Neighbors, Pairs


def distance(x: Any, y: Any, measure: Any = "auto", **options: Any) -> Any:
    """The distance of two rows as a float, or of two tables' matching rows as an array.

    It takes the options of `fit`. A measure that learns from data, such as gower, learns from y and refuses a lone
    pair: use `fit(table).distance(x, y)`.
    """
    return _paired(x, y, measure, "distance", options)


def similarity(x: Any, y: Any, measure: Any = "auto", **options: Any) -> Any:
    """The similarity of two rows as a float, or of two tables' matching rows as an array. See `distance`."""
    return _paired(x, y, measure, "similarity", options)


def distance_matrix(
    X: Any, Y: Any = None, *, measure: Any = "auto", condensed: bool = False, out: Any = None, **options: Any
) -> Matrix:
    """The distance of each row of X to each row of Y, or without Y to each other. It takes the options of `fit`.

    `condensed` keeps only the pairs above the diagonal, in SciPy's order.

    `out` is an array or a memory map to fill, or a path ending in .npy, .zarr, .csv, .parquet or another format of
    `Matrix.save`. The values then never gather in memory, and the result reads them from the file. An open stream
    gets CSV, and the call returns only a receipt.
    """
    return _index(X, Y, measure, options, out).distance_matrix(None if Y is None else X, condensed=condensed, out=out)


def similarity_matrix(
    X: Any, Y: Any = None, *, measure: Any = "auto", condensed: bool = False, out: Any = None, **options: Any
) -> Matrix:
    """The similarity of each row of X to each row of Y, or without Y to each other. See `distance_matrix`."""
    return _index(X, Y, measure, options, out).similarity_matrix(None if Y is None else X, condensed=condensed, out=out)


@overload
def neighbors(X: Any, Y: Any = None, *, out: tuple[Any, Any] | None = None, **options: Any) -> Neighbors: ...
@overload
def neighbors(X: Any, Y: Any = None, *, out: Target, **options: Any) -> Saved: ...
def neighbors(
    X: Any,
    Y: Any = None,
    *,
    k: int = 10,
    measure: Any = "auto",
    kind: str | None = None,
    out: Any = None,
    **options: Any,
) -> Any:
    """The exact k nearest rows of Y for each row of X, or without Y the nearest other rows of X.

    Ties go to the lower row. Values are distances unless `kind="similarity"`. It takes the options of `fit`.

    `out` is a pair of arrays or memory maps to fill, (indices, values); or a path or stream to which the neighbors
    are written as they are found, and then the call returns only a receipt.
    """
    return _index(X, Y, measure, options, out).neighbors(None if Y is None else X, k=k, kind=kind, out=out)


@overload
def pairs(X: Any, Y: Any = None, *, out: None = None, **options: Any) -> Pairs: ...
@overload
def pairs(X: Any, Y: Any = None, *, out: Target, **options: Any) -> Saved: ...
def pairs(
    X: Any,
    Y: Any = None,
    *,
    measure: Any = "auto",
    max_distance: float | None = None,
    min_similarity: float | None = None,
    out: Any = None,
    **options: Any,
) -> Any:
    """All pairs of a row of X and a row of Y within one inclusive threshold; without Y, each pair of X once.

    It takes the options of `fit`. With `out`, a path or stream, the pairs are written as they are found, and the
    call returns only a receipt.
    """
    index = _index(X, Y, measure, options)
    return index.pairs(None if Y is None else X, max_distance=max_distance, min_similarity=min_similarity, out=out)


def fit(Y: Any, measure: Any = "auto", **options: Any) -> Index:
    """Learn from the reference rows Y once, and return an index that has every verb as a method.

    Y is a list, a NumPy array, a SciPy sparse matrix, a pandas, Polars or Arrow table, or the result of `from_texts`
    or `from_sets`. `measure` is a name from `proxim.measures()`; "auto" picks gower for tables, euclidean for
    numbers, jaccard for booleans and sets, and cosine for sparse rows and texts.

    Rows that memory cannot hold are read in blocks: pass the path of a .npy, .parquet or .zarr, a memory map, a Zarr
    array, or a Dask array or data frame.

    The options are `id`, `between`, `weights`, `standardize`, `standardize_by`, `missing`, `min_overlap`, `types`,
    `present`, `absent`, `dtype`, `threads`, `progress` and `client`, and the measure's own parameters, such as `p`.
    """
    return _index(Y, None, measure, options, keep=True)


def _index(X: Any, Y: Any, measure: Any, given: dict[str, Any], out: Any = None, *, keep: bool = False) -> Index:
    options, rows = read_options(given), X if Y is None else Y
    refuse_sharing(out, rows)
    if is_stored(rows):
        from proxim.api.large.index import open_reference

        table = open_reference(rows, measure, options)
        if isinstance(table, Index):
            return table
    else:
        table = as_table(rows, id=options.id, between=options.between)
    if table.single and table.form not in ("sets", "texts"):
        raise InputError(
            "A flat list is one row, and this needs a table of rows. Write [[1, 2, 3]] for one row, or "
            "[[1], [2], [3]] for one column. To compare two rows, use proxim.distance(x, y)."
            + " For documents, use proxim.from_texts."
            * (table.form == "categories")
        )
    index = Index(table, measure, options)
    index._file = file_of(rows)
    if keep:
        index._keep(None if isinstance(X, list | tuple) else table.cells)
    return index


def _paired(x: Any, y: Any, measure: Any, kind: Kind, given: dict[str, Any]) -> Any:
    if (value := lone_pair(x, y, measure, kind, given)) is not None:
        return value
    options = read_options(given)
    table = as_table(y, id=options.id, between=options.between)
    return Index(table, measure, options, lone=len(table) == 1)._paired(x, table, kind, {})
