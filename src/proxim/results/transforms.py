"""Cell-by-cell transforms of a matrix. Each result knows its new kind and bounds."""

from __future__ import annotations

from collections.abc import Callable
from math import inf, isfinite
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from proxim.errors import InputError, suggestion
from proxim.results import layout, supplied
from proxim.results.matrix import Bounds, Matrix


class Transform(NamedTuple):
    """A function of each value, and the values for which it has a meaning. It turns at most at 0."""

    function: Callable[[NDArray[Any]], NDArray[Any]]
    domain: Bounds = (-inf, inf)


NEGATE = Transform(lambda v: 0 - v)  # Unlike -v, this leaves no negative zero.
EXPONENT = Transform(lambda v: np.exp(-v))

TO_DISTANCE = {
    "subtract": Transform(lambda s: 1 - s, (-inf, 1)),
    "reciprocal": Transform(lambda s: (1 - s) / (1 + s), (-1, 1)),  # 2 / (s + 1) - 1, without its cancellation
    "exponent": EXPONENT,
    "sqrt": Transform(lambda s: np.sqrt(1 - s), (-inf, 1)),
}
TO_SIMILARITY = {
    "subtract": Transform(lambda d: 1 - d),
    "reciprocal": Transform(lambda d: 1 / (1 + d), (0, inf)),
    "exponent": EXPONENT,
    "negate": NEGATE,
}


def to_distance(matrix: Matrix, method: str) -> Matrix:
    """Turn similarities into distances."""
    return _convert(matrix, "distance", method, TO_DISTANCE)


def to_similarity(matrix: Matrix, method: str | None) -> Matrix:
    """Turn distances into similarities."""
    if method is None:
        method = "subtract" if matrix.bounds and matrix.bounds[1] <= 1 else "reciprocal"
    if method == "minmax" and matrix.kind == "distance":
        matrix = rescale(matrix, None, None)
    return _convert(matrix, "similarity", method, TO_SIMILARITY | {"minmax": TO_SIMILARITY["subtract"]})


def rescale(matrix: Matrix, low: float | None, high: float | None) -> Matrix:
    """Map a given or the observed range onto [0, 1]."""
    observed = matrix.value_range()
    given = (observed[0] if low is None else low, observed[1] if high is None else high)
    if low is None and high is None and not observed[0] < observed[1]:
        raise InputError("The values do not vary, so they have no range to rescale from. Give the low and high ends.")
    start, end = supplied.bounds(given, observed, matrix.values.dtype)
    if not isfinite(end - start):
        raise InputError(f"A range from {start:g} to {end:g} cannot be rescaled. Transform the infinite values first.")
    return _apply(matrix, Transform(lambda v: (v - start) / (end - start), (start, end)), matrix.kind, (start, end))


def absolute(matrix: Matrix) -> Matrix:
    """Drop the signs."""
    return _apply(matrix, Transform(np.abs), matrix.kind, matrix.bounds)


def reverse(matrix: Matrix) -> Matrix:
    """Negate the values and swap the kind."""
    return _apply(matrix, NEGATE, "similarity" if matrix.kind == "distance" else "distance", matrix.bounds)


def _convert(matrix: Matrix, kind: str, method: str, methods: dict[str, Transform]) -> Matrix:
    if matrix.kind == kind:
        raise InputError(
            f"This is already a {kind} matrix. If it is not, say which kind it is when making or reading it."
        )
    if not isinstance(method, str) or method not in methods:
        raise InputError(f"The methods that give a {kind} are {', '.join(methods)}.{suggestion(method, methods)}")
    transform = methods[method]
    stray = supplied.outside(matrix.bounds or matrix.value_range(), transform.domain, matrix.values.dtype)
    if stray is not None:
        low, high = transform.domain
        raise InputError(
            f"{method!r} needs a {matrix.kind} from {low:g} to {high:g}, and this one reaches {stray:g}. "
            "Rescale it first, or use the method 'exponent'."
        )
    return _apply(matrix, transform, kind, matrix.bounds)


def _apply(matrix: Matrix, transform: Transform, kind: str, bounds: Bounds | None) -> Matrix:
    def mapped(values: NDArray[Any]) -> NDArray[Any]:
        with np.errstate(divide="ignore", over="ignore"):  # Clipping removes only rounding: the domain was checked.
            return transform.function(np.clip(values.astype(np.float64, copy=False), *transform.domain))

    values = layout.allocate(matrix.values.shape, matrix.values.dtype)
    for span, band in layout.stored_bands(matrix.values):
        values[span] = mapped(band)
    diagonal = None if matrix._diagonal is None else mapped(matrix._diagonal)
    if bounds is not None:
        ends = mapped(np.array([*bounds, np.clip(0, *bounds)]))
        bounds = float(ends.min()), float(ends.max())
    labels = matrix.row_labels, matrix.column_labels
    return Matrix.computed(values, *labels, kind, matrix.measure, bounds, matrix._symmetric, len(matrix), diagonal)
