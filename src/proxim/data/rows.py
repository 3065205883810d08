"""Rows of numbers with their labels: what every kind of input becomes before it is measured."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from proxim.data.names import name_at, pick


@dataclass(slots=True)
class Rows:
    """The things to compare, one per row.

    `values` is a C-contiguous 2-D array or a canonical SciPy CSR array (sorted, no repeats, no stored zeros).
    It holds float32 or float64 with NaN for a gap, or booleans. It may be the caller's own memory: never write to it.

    `remainder` holds what float64 could not (integers past 2**53, long doubles): the exact value is
    `values + remainder`. It is None when nothing was lost.

    `labels` and `columns` are None where positions are the only names. `transposed` rows were the user's columns.
    """

    values: Any
    labels: Sequence[Any] | None = None
    columns: Sequence[Any] | None = None
    remainder: NDArray[Any] | None = None
    transposed: bool = False


def describe_cell(rows: Rows, i: int, j: int) -> str:
    """Name a cell for a message, as in "row 'c07', column 'height'"; positions stand in for missing names."""
    row, column = name_at(rows.labels, i), name_at(rows.columns, j)
    return f"row {column}, column {row}" if rows.transposed else f"row {row}, column {column}"


def take(rows: Rows, positions: ArrayLike | slice) -> Rows:
    """Return some of the rows. Unlabelled rows are labelled with the positions they had."""
    chosen = row_positions(positions, rows.values.shape[0])
    remainder = None if rows.remainder is None else rows.remainder[chosen]
    return Rows(rows.values[chosen], pick(rows.labels, chosen), rows.columns, remainder, rows.transposed)


def row_positions(positions: ArrayLike | slice, count: int) -> NDArray[np.intp]:
    """Turn positions, a mask or a slice into an array of positions."""
    if isinstance(positions, slice):
        return np.arange(*positions.indices(count))
    chosen = np.atleast_1d(positions)
    if chosen.dtype == bool:
        return np.flatnonzero(chosen)
    return np.where(chosen < 0, chosen + count, chosen).astype(np.intp)
