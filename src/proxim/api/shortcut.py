"""A lone pair of plain rows, measured without making a table or an index. Anything unusual takes the general way."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from proxim.api.pipeline import AUTOMATIC
from proxim.catalogue import Measure, find
from proxim.catalogue.measure import Kind
from proxim.engine.lone import LonePair
from proxim.formula.analysis import columns_addressed
from proxim.formula.graph import TRUE, X

_PLAIN = (float, int, bool)


def lone_pair(x: Any, y: Any, measure: Any, kind: Kind, parameters: dict[str, Any]) -> float | None:
    """The pair's value, or None if it takes more than numbers and a formula to find it or to refuse it."""
    x, y = _numbers(x), _numbers(y)
    if x is None or y is None or len(x) != len(y) or (x.dtype == bool) != (y.dtype == bool):
        return None
    if parameters and not all(type(value) in _PLAIN for value in parameters.values()):
        return None
    if type(measure) is str and measure == "auto":
        measure = AUTOMATIC["booleans" if y.dtype == bool else "numbers"]
    routine = _routine(find(measure), kind, x.dtype.char == y.dtype.char == "f", **parameters)
    value = routine(x, y) if routine else np.nan
    return value if value == value else None


def _numbers(row: Any) -> NDArray[Any] | None:
    if type(row) in (list, tuple) and row and set(map(type, row)).issubset(_PLAIN):
        row = np.array(row)
    return row if type(row) is np.ndarray and row.ndim == 1 and row.size and row.dtype.char in "dflqiB?" else None


@lru_cache(maxsize=128, typed=True)
def _routine(measure: Measure, kind: Kind, single: bool, /, **parameters: float) -> LonePair | None:
    if measure.prepare or measure.needs == "mixed" or not parameters.keys() <= measure.parameters.keys():
        return None
    formula = measure.bind(parameters).formula(kind)
    allowed = (X == 0) | (X == 1) if formula.binary else X >= 0 if measure.non_negative else TRUE
    return None if columns_addressed(formula.value) else LonePair(formula, allowed, single)
