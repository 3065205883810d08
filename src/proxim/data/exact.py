"""Numbers of any type as floats, plus the remainder that float64 cannot hold."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Split = tuple[Array, Array | None]

EXACT_INTEGERS = 2**53
FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
_TICKS_PER_SECOND = {"ms": 10**3, "us": 10**6, "ns": 10**9, "ps": 10**12, "fs": 10**15, "as": 10**18}


def split(values: Array) -> Split:
    """Return float32 as float32 and all else as float64, with the remainder or None. Times count in seconds."""
    kind, size = values.dtype.kind, values.dtype.itemsize
    if values.dtype in FLOATS:
        return values, None
    if kind in "Mm":
        return _split_times(values)
    if kind == "O":
        parts = np.array([_split_number(number) for number in values.flat]).reshape(*values.shape, 2)
        return _trimmed(parts[..., 0], parts[..., 1])
    with np.errstate(over="ignore", invalid="ignore"):
        rounded = values.astype(np.float32 if (kind, size) == ("f", 4) else np.float64)
        if kind == "f" and size > 8:
            return _trimmed(rounded, np.where(np.isfinite(rounded), values - rounded, 0).astype(np.float64))
    if kind in "iu" and size == 8 and max(int(values.max(initial=0)), -int(values.min(initial=0))) > EXACT_INTEGERS:
        low = values & 0xFFFFFFFF
        return _trimmed(rounded, ((values - low).astype(np.float64) - rounded) + low)
    return rounded, None


def _trimmed(rounded: Array, remainder: Array) -> Split:
    return rounded, remainder if remainder.any() else None


def _split_number(number: Any) -> tuple[float, float]:
    try:
        rounded = float(number)
    except OverflowError:
        rounded = math.inf if number > 0 else -math.inf
    if not math.isfinite(rounded):
        return rounded, 0.0
    top, bottom = (int(number), 1) if isinstance(number, np.integer | np.bool_) else number.as_integer_ratio()
    rounded_top, rounded_bottom = rounded.as_integer_ratio()
    return rounded, (top * rounded_bottom - rounded_top * bottom) / (bottom * rounded_bottom)


def _split_times(values: Array) -> Split:
    unit = np.datetime_data(values.dtype)[0]
    per_second = _TICKS_PER_SECOND.get(unit, 1)
    values = values.astype(f"{values.dtype.kind}8[{unit if per_second > 1 else 's'}]", copy=False)
    gaps = np.isnat(values)
    ticks = np.where(gaps, 0, values.view(np.int64))
    part = np.fmod(ticks, per_second)
    whole = (ticks - part) // per_second
    seconds = np.where(gaps, np.nan, whole + part / per_second)
    if not part.any():
        return seconds, None
    # Cut into halves, the fraction that was kept converts back to ticks without rounding.
    kept = np.where(gaps, 0, seconds - whole)
    head = kept.astype(np.float32).astype(np.float64)
    return _trimmed(seconds, (part - head * per_second - (kept - head) * per_second) / per_second)
