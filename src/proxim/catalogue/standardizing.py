"""SPSS's six ways to put columns, or rows, on one scale."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from proxim.data import Rows

Floats = NDArray[np.float64]
METHODS = ("z", "range", "rescale", "max", "mean", "sd")

_FAR_FROM_ZERO = 256  # in standardized units; beyond it, one float64 no longer holds differences to the accuracy rule


def measured_from(rows: Rows, origin: Floats) -> Floats:
    """rows - origin in float64, exact for values near the origin however large they are."""
    shifted: Floats = np.subtract(rows.values, origin, dtype=np.float64)
    if rows.remainder is not None:
        shifted += rows.remainder
    return shifted


class Statistics:
    """Of each column (axis 0) or row (axis 1), over its known values. All but `origin` are measured from it."""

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

    def _sum(self, terms: Floats) -> Floats:
        # NumPy sums pairwise, and so accurately, only along the last axis of a contiguous array.
        lines = np.ascontiguousarray(np.moveaxis(np.where(self._known, terms, 0), self._axis, -1))
        return np.expand_dims(lines.sum(-1), self._axis)

    @cached_property
    def mean(self) -> Floats:
        return self.low + self._sum((self._shifted - self.low) / self._unit) / np.maximum(self.count, 1) * self._unit

    @cached_property
    def sd(self) -> Floats:
        squares = self._sum(np.square((self._shifted - self.mean) / self._unit))
        return np.sqrt(squares / np.maximum(self.count - 1, 1)) * self._unit


@dataclass(frozen=True)
class Scaling:
    """(x - origin - centre) / divisor + addend. Without a centre, x / divisor + addend."""

    origin: Floats
    centre: Floats | None
    divisor: Floats
    addend: Floats | float = 0

    @staticmethod
    def learn(method: str, stats: Statistics) -> Scaling:
        """The method's scaling. Where its divisor would be 0, it does as SPSS does."""
        origin = stats.origin
        if method in ("z", "rescale"):
            centre, divisor = (stats.mean, stats.sd) if method == "z" else (stats.low, stats.range)
            flat = divisor == 0
            return Scaling(origin, centre, np.where(flat, np.inf, divisor), flat * (0.5 * (method == "rescale")))
        if method in ("range", "sd"):
            divisor = stats.range if method == "range" else stats.sd
            return Scaling(origin, None, np.where(divisor == 0, 1, divisor))
        divisor = origin + (stats.low + stats.range if method == "max" else stats.mean)
        # A mean that is 0 but for rounding would blow the values up.
        flat = np.abs(divisor) <= (stats.range * 2**-50 if method == "mean" else 0)
        stand_in = np.where(stats.range == 0, 1, stats.range) if method == "max" else 1
        return Scaling(origin, None, np.where(flat, stand_in, divisor), flat * 1.0)

    def __call__(self, rows: Rows) -> Rows:
        with np.errstate(over="ignore", under="ignore"):
            values, remainder = self._apply(rows)
        return replace(rows, values=values, remainder=remainder)

    def _apply(self, rows: Rows) -> tuple[Floats, NDArray[Any] | None]:
        if self.centre is not None:
            values = measured_from(rows, self.origin)
            values -= self.centre
            values /= self.divisor
            values += self.addend
            return values, None
        values, offset = rows.values / self.divisor + self.addend, self.origin / self.divisor + self.addend
        far = np.abs(offset) > _FAR_FROM_ZERO
        if not far.any():
            return values, None
        lost = (offset - values) + measured_from(rows, self.origin) / self.divisor
        return values, np.where(far & (values != 0), np.nan_to_num(lost), 0)


@dataclass(frozen=True)
class RowScaling:
    """Standardizes each row by its own statistics."""

    method: str

    def __call__(self, rows: Rows) -> Rows:
        return Scaling.learn(self.method, Statistics(rows, axis=1))(rows)
