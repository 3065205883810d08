"""Check and convert what users hand to `Matrix`."""

from __future__ import annotations

from math import isqrt
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from proxim.errors import InputError, suggestion
from proxim.files.conventions import is_id_name
from proxim.results.labels import label_array
from proxim.results.layout import rounding

KINDS = ("distance", "similarity")


def kind(name: str) -> str:
    """Return a valid kind."""
    if name not in KINDS:
        raise InputError(f"kind is 'distance' or 'similarity', not {name!r}.{suggestion(name, KINDS)}")
    return name


def apparent_kind(values: NDArray[Any]) -> str:
    """Return "similarity" for a square whose diagonal is all 1, or lies above most of the other values."""
    if values.ndim == 1 or values.shape[0] != values.shape[1] or not values.size:
        return "distance"
    rows = np.arange(0, len(values), 1 + len(values) // 100)
    own, sample = values[rows, rows][:, None], values[rows]
    above, below = np.count_nonzero(own > sample), np.count_nonzero(own < sample)
    return "similarity" if own.any() and (above > 3 * below or (own == 1).all()) else "distance"


def labelled(source: Any, rows: Any, columns: Any) -> tuple[NDArray[Any], Any, Any]:
    """Return float values with their row and column labels. Labels that are passed win over the source's own."""
    own_rows = own_columns = None
    if hasattr(source, "row_labels"):
        source, own_rows, own_columns = source.values, source.row_labels, source.column_labels
    elif hasattr(source, "collect") or hasattr(source, "compute"):
        raise InputError("A matrix must be in memory, and this is lazy. Call its .collect() or .compute() first.")
    elif hasattr(source, "columns"):
        source, own_rows, own_columns = _from_frame(source)
    values = _floats(source)
    rows = own_rows if rows is None else _label_list(rows)
    columns = own_columns if columns is None else _label_list(columns)
    shape = values.shape if values.ndim == 2 else (_condensed_size(values, rows),) * 2
    if shape[0] == shape[1]:
        rows, columns = columns if rows is None else rows, rows if columns is None else columns
    for labels, count, axis in zip((rows, columns), shape, ("row", "column"), strict=True):
        if labels is not None and len(labels) != count:
            raise InputError(f"The matrix has {count:,} {axis}s but {len(labels):,} {axis} labels. Give one for each.")
    if values.ndim == 1 and rows is not columns and list(rows) != list(columns):
        raise InputError("A condensed matrix has the same labels on rows and columns. Give them once.")
    return values, rows, columns


def aligned(values: NDArray[Any], rows: Any, columns: Any) -> tuple[NDArray[Any], Any, Any]:
    """Put the columns in the rows' order where both carry the same labels, as after sorting a sheet."""
    if rows is None or columns is None or values.ndim != 2 or len(rows) != len(columns):
        return values, rows, columns
    places = {str(label): place for place, label in enumerate(columns)}
    order = [places.get(str(label), -1) for label in rows]
    if sorted(order) != list(range(len(order))):
        return values, rows, columns
    return values if order == sorted(order) else values[:, order], rows, rows


def diagonal(given: ArrayLike | None, values: NDArray[Any], labels: Any, kind: str) -> NDArray[Any] | None:
    """Return the diagonal that goes with condensed values, and None for others."""
    if values.ndim == 2:
        if given is not None:
            raise InputError("diagonal= is for condensed values. These have two dimensions, so leave it out.")
        return None
    size = _condensed_size(values, labels)
    try:
        return np.full(size, kind == "similarity" if given is None else given, values.dtype)
    except (TypeError, ValueError):
        raise InputError(f"diagonal must be one number, or one for each of the {size:,} rows.") from None


def bounds(given: Any, observed: tuple[float, float], dtype: DTypeLike) -> tuple[float, float]:
    """Return valid bounds, which hold every value up to rounding."""
    try:
        low, high = map(float, given)
    except (TypeError, ValueError):
        low = high = np.nan
    if not low < high:
        raise InputError(f"A range is two numbers, the lower first, such as 1 and 100; {given!r} is not.")
    if (value := outside(observed, (low, high), dtype)) is not None:
        raise InputError(f"The matrix holds {value:g}, outside the range from {low:g} to {high:g}. Give a wider one.")
    return low, high


def outside(span: tuple[float, float], limits: tuple[float, float], dtype: DTypeLike) -> float | None:
    """Return an end of the span that passes its limit by more than rounding, if one does."""
    slack = rounding(dtype) * max((abs(limit) for limit in limits if 0 < abs(limit) < np.inf), default=1)
    return span[0] if span[0] < limits[0] - slack else span[1] if span[1] > limits[1] + slack else None


def _label_list(labels: Any) -> Any:
    if isinstance(labels, str | set) or not hasattr(labels, "__len__"):
        raise InputError(f"Labels are a sequence with one for each row or column, not {labels!r}.")
    return (
        labels if isinstance(labels, range) else label_array(labels if hasattr(labels, "shape") else [*labels]).tolist()
    )


def _floats(source: Any) -> NDArray[Any]:
    if hasattr(source, "toarray"):
        raise InputError("A sparse array does not say whether an absent cell is 0 or unknown. Pass its .toarray().")
    try:
        values: NDArray[Any] = np.asarray(source)
        if values.dtype.kind not in "biufO":
            raise TypeError(f"these are of type {values.dtype}")
        if values.dtype not in (np.float32, np.float64):
            values = values.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"A matrix holds real numbers in rows of equal length: {error}") from None
    if values.ndim not in (1, 2):
        raise InputError(f"A matrix has two dimensions, or one when condensed. This has {values.ndim}.")
    return np.where(source.mask, np.nan, values) if np.ma.isMaskedArray(source) else values


def _condensed_size(values: NDArray[Any], labels: Any) -> int:
    if not len(values) and labels is not None and not len(labels):
        return 0
    size = (1 + isqrt(1 + 8 * len(values))) // 2
    if (count := size * (size - 1) // 2) != len(values):
        raise InputError(
            f"{len(values):,} values are not a condensed matrix: {size:,} rows have {count:,} pairs and "
            f"{size + 1:,} rows have {count + size:,}. Give one value for each pair, or a 2-D array."
        )
    return size


def _from_frame(source: Any) -> tuple[NDArray[Any], Any, Any]:
    import narwhals.stable.v2 as nw

    if nw.dependencies.is_pandas_dataframe(source):  # Its labels may repeat or be numbers, which Narwhals refuses.
        names = source.columns.tolist()
        rows = source.index.tolist()
        rows = None if rows == list(range(len(rows))) and names[:1] != [0] else rows
        source = source.set_axis([str(place) for place in range(len(names))], axis=1)
        frame = nw.from_native(source, eager_only=True)
    else:
        frame = nw.from_native(source, eager_only=True)
        names, rows = frame.columns, None
    series = list(frame.iter_columns())
    if rows is None and series and _holds_labels(names, series[0]):
        rows, names, series = series[0].to_list(), names[1:], series[1:]
    for name, column in zip(names, series, strict=True):
        if not (column.dtype.is_numeric() or column.dtype == nw.Boolean):
            raise InputError(f"Column {name!r} holds {column.dtype}, not numbers. Only the first may hold labels.")
    narrow = all(column.dtype == nw.Float32 for column in series)
    values = np.empty((len(frame), len(series)), np.float32 if narrow else np.float64)
    for place, column in enumerate(series):
        values[:, place] = column.cast(nw.Float64).to_numpy()
    return aligned(values, rows, names)


def _holds_labels(names: list[Any], first: Any) -> bool:
    """Tell whether a frame's first column labels the rows."""
    if not first.dtype.is_numeric():
        return not first.dtype.is_boolean()
    named = names[0] in ("", "label", "Unnamed: 0") or is_id_name(names[0])
    return (named and first.dtype.is_integer()) or list(map(str, first.to_list())) == list(map(str, names[1:]))
