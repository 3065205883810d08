"""Between sparse and dense rows. Importing this loads no SciPy."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from proxim.data import Rows
from proxim.engine.memory import require_memory
from proxim.errors import InputError

WIDEST_FILL = 4096
"""The most columns in which the zeros of sparse rows are ever filled in."""


def known_width(rows: Rows) -> int:
    """The reference's number of columns. Texts and sets can bring more."""
    return int(rows.values.shape[1]) if rows.columns is None else len(rows.columns)


def allow_fill(rows: int, columns: int, what: str, remedy: str) -> None:
    """Refuse to fill in the zeros of too large a part of a sparse matrix."""
    if columns > WIDEST_FILL:
        raise InputError(
            f"{what} would fill in the zeros of {columns:,} sparse columns, and the limit is {WIDEST_FILL:,}. {remedy}"
        )
    require_memory(40 * rows * columns, f"{what}, which fills in the zeros of the sparse rows,", remedy)


def filled(matrix: Any, width: int, what: str, remedy: str) -> NDArray[Any]:
    """The rows as a dense array of the reference's width."""
    if isinstance(matrix, np.ndarray):
        return matrix
    allow_fill(matrix.shape[0], width, what, remedy)
    if matrix.shape[1] > width:
        raise InputError(f"{what} has no place for words or items that the reference lacks. {remedy}")
    return np.ascontiguousarray(matrix.toarray())


def owners(matrix: Any) -> NDArray[np.intp]:
    """The row of each stored entry."""
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def by_row(function: np.ufunc, entries: NDArray[Any], starts: NDArray[Any], empty: float) -> NDArray[np.float64]:
    """Reduce each row's entries. `empty` is the result for a row without any."""
    result, used = np.full(len(starts) - 1, empty), starts[1:] > starts[:-1]
    result[used] = function.reduceat(entries, starts[:-1][used])
    return result


def row_widths(matrix: Any, width: int, weights: NDArray[np.float64] | None = None) -> NDArray[np.float64]:
    """The number, or weight, of each row's columns: the reference's, and the further ones that it stores itself."""
    unseen = by_row(np.add, (matrix.indices >= width).astype(np.float64), matrix.indptr, 0.0)
    return unseen + float(width if weights is None else weights.sum())
