"""Where a matrix's cells lie, square or condensed, and how to read them a band at a time.

Stored values may be a memory map or a Zarr array larger than memory, so everything here reads only what it returns.
"""

from __future__ import annotations

from collections.abc import Iterator
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np

from proxim.errors import InputError

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike, NDArray

BAND_CELLS = 1 << 21


def condensed_position(i: ArrayLike, j: ArrayLike, n: int) -> Any:
    """Return the place of the pair of different rows (i, j) among the condensed values of n rows.

    Takes integers or arrays of them, in either order, and always computes in 64 bits.
    """
    low, high = np.minimum(i, j, dtype=np.int64), np.maximum(i, j, dtype=np.int64)
    if np.any((low == high) | (low < 0) | (high >= n)):
        raise InputError(f"A condensed matrix of {n} rows holds only pairs of different rows from 0 to {n - 1}.")
    position = low * (2 * int(n) - low - 1) // 2 + (high - low - 1)
    return position if position.ndim else int(position)


def spans(count: int, width: int = 1, *, cells: int | None = None) -> Iterator[slice]:
    """Cut `count` rows of `width` cells into bands of about `cells`, or else a few megabytes."""
    step = max(1, (cells or BAND_CELLS) // max(1, width))
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def stored_bands(values: Any) -> Iterator[tuple[slice, NDArray[Any]]]:
    """Yield the stored values, of one or two dimensions, in bands with their places."""
    for span in spans(values.shape[0], values.shape[1] if values.ndim == 2 else 1):
        yield span, np.asarray(values[span])


def cells(values: Any, diagonal: NDArray[Any] | None, rows: NDArray[Any], columns: NDArray[Any]) -> NDArray[Any]:
    """Return the given rows and columns. The values are condensed if they come with a diagonal."""
    if diagonal is None:
        return np.asarray(values.oindex[rows, columns] if hasattr(values, "oindex") else values[np.ix_(rows, columns)])
    i, j = np.broadcast_arrays(rows[:, None], columns)
    block, apart = np.take(diagonal, i), i != j
    block[apart] = values[condensed_position(i[apart], j[apart], len(diagonal))]
    return block


def expanded_band(values: Any, diagonal: NDArray[Any], span: slice) -> NDArray[Any]:
    """Return consecutive full rows of a condensed matrix."""
    n, start, stop = len(diagonal), span.start, span.stop
    earlier = np.arange(stop + 1, dtype=np.int64)
    offsets = earlier * (2 * n - earlier - 1) // 2
    band = np.empty((stop - start, n), diagonal.dtype)
    if start:  # Each earlier row holds one run of values: this band's part of that row's column.
        runs = offsets[:start] + (start - 1 - earlier[:start])
        band[:, :start] = values[runs[:, None] + np.arange(stop - start)].T
    own = np.asarray(values[offsets[start] : offsets[stop]])
    for at, i in enumerate(range(start, stop)):
        band[at, i] = diagonal[i]
        band[at, i + 1 :] = own[offsets[i] - offsets[start] : offsets[i + 1] - offsets[start]]
        band[at + 1 :, i] = band[at, i + 1 : stop]
    return band


def upper_triangle(values: Any) -> NDArray[Any]:
    """Return the cells above the diagonal of a square, row by row."""
    n = values.shape[0]
    condensed, filled = allocate((n * (n - 1) // 2,), values.dtype), 0
    for span, band in stored_bands(values):
        for i, row in enumerate(band, span.start):
            condensed[filled : filled + n - i - 1] = row[i + 1 :]
            filled += n - i - 1
    return condensed


def allocate(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Return an empty array, or refuse one that would not fit in memory."""
    from proxim.engine.memory import require_memory

    remedy = "Work through the matrix with .bands(), or select some rows and columns by label."
    require_memory(prod(shape) * np.dtype(dtype).itemsize, f"An array of {prod(shape):,} values", remedy)
    return np.empty(shape, dtype)


def rounding(dtype: DTypeLike) -> float:
    """Return the relative error that a computed value of this type may carry."""
    return 1e-5 if np.dtype(dtype).itemsize <= 4 else 1e-12
