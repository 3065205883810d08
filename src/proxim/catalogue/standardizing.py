"""SPSS's six ways to put columns, or rows, on one scale."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from proxim.data import Rows
from proxim.data.sparse import with_data
from proxim.engine.memory import require_memory
from proxim.engine.sparse.storage import allow_fill, by_row, known_width, owners, row_widths
from proxim.errors import InputError

Floats = NDArray[np.float64]
METHODS = ("z", "range", "rescale", "max", "mean", "sd")
CHUNK_CELLS = 2**20

_BYTES_PER_COLUMN = 100  # at the peak of learning a scaling from sparse rows
_NARROWEST = 1e-290  # a smaller spread loses digits to underflow
_FAR_FROM_ZERO = 256  # in standardized units; beyond it, one float64 no longer holds differences to the accuracy rule


def chunk_height(width: int, products: bool) -> int:
    """The rows in a chunk of statistics: a power of two. Merging products costs width², which a tall chunk repays."""
    return max(1024 if products else 64, 1 << (CHUNK_CELLS // max(64, width)).bit_length() >> 1)


def measured_from(rows: Rows, origin: Floats) -> Floats:
    """rows - origin in float64, exact for values near the origin however large they are."""
    shifted: Floats = np.subtract(rows.values, origin, dtype=np.float64)
    if rows.remainder is not None:
        shifted += rows.remainder
    return shifted


class Statistics:
    """Of each column (axis 0) or row (axis 1), over its known values. All but `origin` are measured from it."""

    products: Any = None
    """The sums of products of the columns' z-scores, if those were gathered."""

    def __init__(self, rows: Rows, axis: int) -> None:
        self._axis = axis
        lowest = np.fmin.reduce(rows.values, axis, keepdims=True, initial=np.inf).astype(np.float64)
        self.origin: Floats = np.where(np.isinf(lowest), 0, lowest)
        self._shifted = measured_from(rows, self.origin)
        self._known = ~np.isnan(self._shifted)
        self.count = self._known.sum(axis, keepdims=True)
        self.low: Floats = np.where(self.count, np.fmin.reduce(self._shifted, axis, keepdims=True, initial=np.inf), 0)
        self.range: Floats = np.fmax.reduce(self._shifted - self.low, axis, keepdims=True, initial=0)
        self._unit = np.ldexp(0.5, np.frexp(self.range)[1])  # sums and squares of multiples of it cannot overflow

    def _sum_of_powers(self, centre: Floats, power: int) -> Floats:
        terms = ((self._shifted - centre) / self._unit) ** power
        # NumPy sums pairwise, and so accurately, only along the last axis of a contiguous array.
        lines = np.ascontiguousarray(np.moveaxis(np.where(self._known, terms, 0), self._axis, -1))
        return np.expand_dims(lines.sum(-1), self._axis)

    @cached_property
    def mean(self) -> Floats:
        mean: Floats = self.low + self._sum_of_powers(self.low, 1) / np.maximum(self.count, 1) * self._unit
        return mean

    @cached_property
    def sd(self) -> Floats:
        sd: Floats = np.sqrt(self._sum_of_powers(self.mean, 2) / np.maximum(self.count - 1, 1)) * self._unit
        return sd


class _SparseStatistics(Statistics):
    """The same from the stored entries and the number of zeros."""

    def __init__(self, rows: Rows, axis: int) -> None:
        if not axis:
            width, remedy = rows.values.shape[1], "Drop the empty columns, or use a measure that learns nothing."
            require_memory(_BYTES_PER_COLUMN * width, f"Learning the scales of {width:,} sparse columns", remedy)
        lines = rows.values if axis else rows.values.T.tocsr()
        self._axis, self._starts, self._owners = axis, lines.indptr, owners(lines)
        values = lines.data.astype(np.float64, copy=False)
        self._known = ~np.isnan(values)
        zeros = (row_widths(lines, known_width(rows)) if axis else lines.shape[1]) - np.diff(lines.indptr)
        self._zeros = self._shaped(zeros)
        self.count = self._zeros + self._shaped(by_row(np.add, self._known.astype(np.float64), lines.indptr, 0.0))
        lowest, highest = (
            self._shaped(np.nan_to_num(end(by_row(end, values, lines.indptr, np.nan), np.where(zeros, 0, np.nan))))
            for end in (np.fmin, np.fmax)
        )
        self.origin, self.low, self.range = lowest, np.zeros_like(lowest), highest - lowest
        self._shifted = values - self._each(lowest)
        self._unit = np.ldexp(0.5, np.frexp(self.range)[1])

    def _shaped(self, per_line: NDArray[Any]) -> NDArray[Any]:
        return np.expand_dims(per_line, self._axis)

    def _each(self, per_line: Floats) -> Floats:
        return per_line.ravel()[self._owners]

    def _sum_of_powers(self, centre: Floats, power: int) -> Floats:
        terms = np.where(self._known, ((self._shifted - self._each(centre)) / self._each(self._unit)) ** power, 0)
        at_zero = np.where(self._zeros, -self.origin - centre, 0) / self._unit
        total: Floats = self._shaped(by_row(np.add, terms, self._starts, 0.0)) + self._zeros * at_zero**power
        return total


def statistics(rows: Rows, axis: int) -> Statistics:
    """The statistics of dense or sparse rows."""
    return (Statistics if isinstance(rows.values, np.ndarray) else _SparseStatistics)(rows, axis)


@dataclass(frozen=True)
class Scaling:
    """(x - origin - centre) / divisor + addend. Without a centre, x / divisor + addend."""

    origin: Floats
    centre: Floats | None
    divisor: Floats
    addend: Floats | float = 0
    above: Floats | float = math.nan
    """How far the divisor lies above the origin, where it is a value among the data. The divisor itself is rounded."""

    @staticmethod
    def learn(method: str, stats: Statistics) -> Scaling:
        """The method's scaling. Where its divisor would be 0, it does as SPSS does."""
        origin = stats.origin
        if len(narrow := stats.range[(stats.range > 0) & (stats.range < _NARROWEST)]):
            raise InputError(
                f"Values that span only {narrow[0]:g} are too close together to standardize. Rescale them."
            )
        if method in ("z", "rescale"):
            centre, divisor = (stats.mean, stats.sd) if method == "z" else (stats.low, stats.range)
            flat = divisor == 0
            return Scaling(origin, centre, np.where(flat, np.inf, divisor), flat * (0.5 * (method == "rescale")))
        if method in ("range", "sd"):
            divisor = stats.range if method == "range" else stats.sd
            return Scaling(origin, None, np.where(divisor == 0, 1, divisor))
        above = stats.low + stats.range if method == "max" else stats.mean
        divisor = origin + above
        # A mean that is 0 but for rounding would blow the values up.
        flat = np.abs(divisor) <= (stats.range * 2**-50 if method == "mean" else 0)
        stand_in = np.where(stats.range == 0, 1, stats.range) if method == "max" else 1
        return Scaling(origin, None, np.where(flat, stand_in, divisor), flat.astype(np.float64), above)

    def up_to_a_shift(self) -> Scaling:
        """The same for a measure of differences, but leaving zeros at zero except in columns that lie far from it."""
        far = np.abs(self.origin / self.divisor) > _FAR_FROM_ZERO
        return Scaling(np.where(far, self.origin, 0), np.zeros_like(self.origin), self.divisor)

    def __call__(self, rows: Rows, axis: int = 0) -> Rows:
        """`axis` is that of the statistics: 0 scales each column, and 1 each row."""
        with np.errstate(over="ignore", under="ignore"):
            if not isinstance(rows.values, np.ndarray):
                return replace(rows, values=self._apply_sparse(rows.values, known_width(rows), axis))
            values, remainder = self._apply(rows)
        return replace(rows, values=values, remainder=remainder)

    def _apply_sparse(self, matrix: Any, width: int, axis: int) -> Any:
        """Scale the stored entries, and store the zeros that change. Columns that the reference lacks stay."""
        zero = self._apply(Rows(np.zeros(self.origin.shape)))[0].ravel()
        if len(changed := np.flatnonzero(zero)):
            remedy = 'standardize="sd" and "range" leave zeros as they are.'
            height, breadth = (len(changed), width) if axis else (matrix.shape[0], len(changed))
            allow_fill(height, breadth, "Standardizing this way", remedy)
            rows, columns = (changed, np.arange(width)) if axis else (np.arange(matrix.shape[0]), changed)
            matrix = _storing(matrix, rows, columns)
        lines = owners(matrix) if axis else matrix.indices
        parts: list[Any] = [
            part.take(lines, mode="clip") if isinstance(part, np.ndarray) else part
            for part in (self.origin, self.centre, self.divisor, self.addend, self.above)
        ]
        values = Scaling(*parts)._apply(Rows(matrix.data))[0]
        return with_data(matrix, values if axis else np.where(lines < width, values, matrix.data))

    def _apply(self, rows: Rows) -> tuple[Floats, NDArray[Any] | None]:
        if self.centre is not None:
            values = measured_from(rows, self.origin)
            values -= self.centre
            values /= self.divisor
            values += self.addend
            return values, None
        values, offset = rows.values / self.divisor + self.addend, self.origin / self.divisor + self.addend
        near_one = np.abs(self.origin) / _FAR_FROM_ZERO > self.above  # x / divisor is 1 and a little
        far = near_one | (np.abs(offset) > _FAR_FROM_ZERO)
        if not far.any():
            return values, None
        beyond = measured_from(rows, self.origin) - np.where(near_one, self.above, 0)
        lost = (np.where(near_one, 1, offset) - values) + beyond / self.divisor
        lost = np.where(far & (values != 0), np.nan_to_num(lost), 0)
        return values, lost if lost.any() else None


def _storing(matrix: Any, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> Any:
    """The same matrix, with an entry stored, be it 0, wherever these rows and columns cross."""
    entries = matrix.tocoo()
    added = np.repeat(rows, len(columns)), np.tile(columns, len(rows))
    places = tuple(np.concatenate(pair) for pair in zip(entries.coords, added, strict=True))
    return type(matrix)((np.pad(entries.data, (0, len(added[0]))), places), shape=matrix.shape)


@dataclass(frozen=True)
class RowScaling:
    """Standardizes each row by its own statistics."""

    method: str

    def __call__(self, rows: Rows) -> Rows:
        return Scaling.learn(self.method, statistics(rows, axis=1))(rows, axis=1)
