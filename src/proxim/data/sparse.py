"""Sparse rows: only the stored values are encoded, so zeros stay zeros."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from proxim.data.binary import Binary
from proxim.data.blocks import CellError, Numbers
from proxim.data.coders import bounded, finite, shrink_factors
from proxim.data.exact import Array, split
from proxim.data.rows import Rows, describe_cell
from proxim.errors import InputError

Names = Sequence[Any] | None

MOST_RANGES = 50_000_000  # Learning them takes about 60 bytes each, however few values are stored.


def canonical(matrix: Any) -> Any:
    """Return a CSR array that is sorted and has no repeats or stored zeros. The caller's arrays are never changed."""
    from scipy.sparse import csr_array

    if matrix.ndim > 2 or matrix.dtype.kind == "c":
        raise InputError(f"A sparse matrix must be real and 2-D, but this is {matrix.ndim}-D {matrix.dtype}.")
    if matrix.ndim == 1:
        matrix = matrix.reshape((1, -1))
    may_wrap_around = matrix.dtype.kind in "iu" and matrix.dtype.itemsize < 8  # when repeats are summed
    if may_wrap_around and not isinstance(matrix, np.ndarray):
        matrix = matrix.tocoo(copy=True)
        matrix.data = matrix.data.astype(np.int64)
    rows = csr_array(matrix)
    if not (rows.has_canonical_format and rows.data.all()):
        rows = rows.copy()
        rows.sum_duplicates()
        rows.eliminate_zeros()
    return rows


def transposed(matrix: Any) -> Any:
    """Swap a canonical matrix's rows and columns. A row takes memory even when it is empty, unlike a column."""
    if matrix.shape[1] > MOST_RANGES + matrix.nnz:
        raise InputError(f"Nearly all of these {matrix.shape[1]:,} columns are empty. Drop those to compare the rest.")
    return matrix.T.tocsr()


def with_data(matrix: Any, data: Array) -> Any:
    """Put other values in a canonical matrix's places."""
    if data is matrix.data and data.flags.c_contiguous:
        return matrix
    return canonical(type(matrix)((np.ascontiguousarray(data), matrix.indices, matrix.indptr), shape=matrix.shape))


def refuse_remainder(remainder: Array | None) -> None:
    """Sparse rows have no place for a remainder, and rounding would make different values equal."""
    if remainder is not None:
        raise InputError("Sparse rows must fit float64 exactly, and these do not. Convert them, or use dense arrays.")


@dataclass(frozen=True, slots=True, eq=False)
class SparseCoder:
    """Applies binary `codes` to their columns (None is all), then Gower's ranges if they were learnt."""

    codes: list[tuple[Array | None, Binary]]
    shrink: Array | None = None
    span: Array | None = None
    shift: Any = None

    def encode(self, matrix: Any, labels: Names, columns: Names) -> Any:
        """Encode a canonical matrix. The names are for messages."""
        if self.codes and sum(matrix.shape[1] if at is None else len(at) for at, _ in self.codes) == matrix.shape[1]:
            data = np.empty(matrix.nnz, np.float32)
        else:
            data, remainder = split(matrix.data)
            refuse_remainder(remainder)
            data = data.copy() if self.codes else data
        for slots, binary in self.codes:
            stored: Any = slice(None) if slots is None else np.flatnonzero(np.isin(matrix.indices, slots))
            _refuse_present_zeros(binary)
            try:
                data[stored] = binary(Numbers(matrix.data[stored, None]), {})[0][:, 0]
            except CellError as error:
                entry = np.arange(matrix.nnz)[stored][error.row]
                raise _named(error, Rows(matrix, labels, columns), entry) from None
        matrix = with_data(matrix, data)
        return matrix if self.span is None else self._scaled(Rows(matrix, labels, columns))

    def with_ranges(self, matrix: Any, labels: Names, columns: Names) -> tuple[SparseCoder, Any]:
        """Learn each column's range, zeros included. Return the new coder and the scaled matrix."""
        if matrix.shape[1] > MOST_RANGES:
            raise InputError(
                f"gower learns a range for at most {MOST_RANGES:,} columns, and these rows have {matrix.shape[1]:,}. "
                "Drop the empty columns, or use a measure such as cosine or manhattan."
            )
        rows = Rows(matrix, labels, columns)
        data = _finite_data(rows)
        full = np.bincount(matrix.indices, minlength=matrix.shape[1]) == matrix.shape[0]
        low = np.where(full, np.nan, 0.0)
        high = low.copy()
        np.fmin.at(low, matrix.indices, data)
        np.fmax.at(high, matrix.indices, data)
        shrink = shrink_factors(low, high)
        span = high * shrink - low * shrink
        # Scaling alone would lose digits under a large offset. Such a column has no zeros, so it can be shifted.
        shift = np.where(np.abs(low) / 1024 > span, low, 0)
        for slots, _ in self.codes:
            span[... if slots is None else slots], shift[... if slots is None else slots] = 1, 0
        coder = replace(self, shrink=shrink, span=span, shift=canonical(shift * shrink))
        return coder, coder._scaled(rows)

    def _scaled(self, rows: Rows) -> Any:
        assert self.shrink is not None and self.span is not None
        matrix = with_data(rows.values, _finite_data(rows) * self.shrink[rows.values.indices])
        if self.shift.nnz:
            matrix = canonical(matrix - self.shift[np.zeros(matrix.shape[0], np.intp)])
        span = self.span[matrix.indices]
        with np.errstate(over="ignore", divide="ignore"):
            return with_data(matrix, np.where(span == 0, np.sign(matrix.data), bounded(matrix.data / span)))


def _finite_data(rows: Rows) -> Array:
    try:
        return finite(rows.values.data[:, None])[:, 0].astype(np.float64, copy=False)
    except CellError as error:
        raise _named(error, rows, error.row) from None


def _refuse_present_zeros(binary: Binary) -> None:
    try:
        absent = not binary(Numbers(np.zeros((1, 1))), {})[0].any()
    except CellError:
        absent = False
    if not absent:
        raise InputError("In a sparse matrix 0 must mean absent. Change `present` and `absent`, or pass a dense array.")


def _named(error: CellError, rows: Rows, entry: int) -> InputError:
    matrix = rows.values
    place = describe_cell(rows, int(np.searchsorted(matrix.indptr, entry, "right")) - 1, matrix.indices[entry])
    return InputError(f"R{place[1:]}: {matrix.data[entry]} {error}")
