"""Decide what kind of column a list of Python values or a NumPy array is."""

from __future__ import annotations

import datetime as dt
from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache
from numbers import Number
from types import NoneType
from typing import Any

import numpy as np

from proxim.data.blocks import Block, Categories, Numbers
from proxim.data.exact import EXACT_INTEGERS, Array
from proxim.data.names import as_labels

_GAP_TYPES = {"NoneType", "NAType", "NaTType", "MaskedConstant"}
# The first match wins: a bool is also an int, and so is NumPy's timedelta.
_KINDS: list[tuple[Any, str]] = [
    (bool | np.bool_, "boolean"),
    (dt.timedelta | dt.time | np.timedelta64, "duration"),
    (dt.date | np.datetime64, "date"),
    (complex | np.complexfloating, "unreadable"),
    (Number, "number"),
    (Hashable, "category"),
    (object, "unreadable"),
]


def _kind_of(cell_type: type) -> str:
    """Classify a type as "gap", "boolean", "duration", "date", "number", "category" or "unreadable"."""
    if cell_type.__name__ in _GAP_TYPES:
        return "gap"
    if hasattr(cell_type, "to_timestamp"):  # a pandas Period
        return "date"
    return next(kind for types, kind in _KINDS if issubclass(cell_type, types))


kind_of: Callable[[type], str] = lru_cache(maxsize=256)(_kind_of)


def is_gap(cell: Any) -> bool:
    """Recognise None, NaN, NaT and pandas' NA."""
    kind = kind_of(type(cell))
    return kind == "gap" or (kind in ("number", "date", "duration") and bool(cell != cell))


def factorize(cells: Sequence[Any]) -> tuple[Array, list[Any]]:
    """Return each cell's position among the distinct values, and those values."""
    levels = list(dict.fromkeys(cells))
    position = dict(zip(levels, range(len(levels)), strict=True))
    return np.fromiter(map(position.__getitem__, cells), np.intp, len(cells)), levels


def from_array(array: Array) -> Block:
    """Read a 1-D array, which may be masked, as one column."""
    if array.dtype.kind in "biufMm":
        return numbers_of(array[:, None])
    return from_cells(array.tolist())


def numbers_of(array: Array) -> Numbers:
    """Wrap a 2-D array of numbers, which may be masked, without copying it."""
    mask = getattr(array, "mask", None)
    return Numbers(np.asarray(array), np.asarray(mask) if mask is not None and mask.any() else None)


def plain_numbers(cells: Sequence[Any], types: set[type]) -> Array | None:
    """Convert cells of the given types in one step, if they are ordinary numbers and nothing is lost."""
    if types == {bool} or types == {np.bool_} or types == {np.float32}:
        return np.array(cells)
    if not types <= {float, int, NoneType, np.float64, np.int64}:
        return None
    try:
        if types and types <= {int, np.int64}:
            return np.array(cells, np.int64)
        values = np.array(cells, np.float64)
    except OverflowError:
        return None
    return None if types & {int, np.int64} and (np.abs(values) >= EXACT_INTEGERS).any() else values


def from_cells(cells: Sequence[Any]) -> Block:
    """Read Python values as one column."""
    types = set(map(type, cells))
    if (values := plain_numbers(cells, types)) is not None:
        return Numbers(values[:, None])
    kinds = set(map(kind_of, types))
    if "unreadable" in kinds:
        return _unreadable(cells)
    if "category" not in kinds:
        gaps = np.fromiter(map(is_gap, cells), bool, len(cells))
        if (known := _typed(as_labels(cells)[~gaps].tolist())) is not None:
            values = np.zeros(len(cells), known.dtype)
            values[~gaps] = known
            return Numbers(values[:, None], gaps[:, None] if gaps.any() else None)
    try:
        codes, levels = factorize(cells)
    except TypeError:
        return _unreadable(cells)
    if types != {str}:
        kept = ~np.fromiter(map(is_gap, levels), bool, len(levels))
        codes, levels = np.where(kept, np.cumsum(kept) - 1, -1)[codes], as_labels(levels)[kept].tolist()
    return Categories(codes[:, None], levels)


def _unreadable(cells: Sequence[Any]) -> Categories:
    return Categories(np.arange(len(cells))[:, None], cells, "unreadable")


def _typed(known: list[Any]) -> Array | None:
    types = set(map(type, known))
    kinds = set(map(kind_of, types))
    if kinds == {"boolean"}:
        return np.array(known, bool)
    if kinds == {"date"} or kinds == {"duration"}:
        return np.array([_time(cell) for cell in known])
    if kinds <= {"number", "boolean"}:
        exact = [cell.item() if isinstance(cell, np.generic) else cell for cell in known]
        values = plain_numbers(exact, set(map(type, exact)))
        return as_labels(exact) if values is None else values
    return None


def _time(cell: Any) -> Any:
    if hasattr(cell, "to_timestamp"):
        cell = cell.to_timestamp()
    if hasattr(cell, "asm8"):  # pandas keeps nanoseconds here
        return cell.asm8
    if isinstance(cell, dt.time):
        cell = dt.datetime.combine(dt.date.min, cell, tzinfo=None) - dt.datetime.min
    if isinstance(cell, dt.datetime) and (offset := cell.utcoffset()) is not None:
        return np.datetime64(cell.replace(tzinfo=None)) - np.timedelta64(offset)
    return np.timedelta64(cell) if isinstance(cell, dt.timedelta | np.timedelta64) else np.datetime64(cell)
