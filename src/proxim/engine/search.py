"""Nearest neighbors and close pairs, without the matrix."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from proxim.engine.comparison import Comparison
from proxim.engine.schedule import Workers
from proxim.engine.sinks.nearest import NearestPort, NearestSink
from proxim.engine.sinks.within import WithinPort, WithinSink

Positions = NDArray[np.int64]


def nearest(comparison: Comparison, k: int) -> tuple[Positions, NDArray[Any], int]:
    """For each row of x, the rows and values of its k nearest in y; and how many pairs were undefined."""
    count, context = comparison.x.count, comparison.context
    if k == 0:
        return np.empty((count, 0), np.int64), np.empty((count, 0), context.dtype), 0
    sink = NearestSink(count, k, NearestPort(*_port_facts(comparison)))
    undefined = comparison.search(sink)
    return *sink.result(Workers(context.workers.threads)), undefined


def within(comparison: Comparison, threshold: float) -> tuple[Positions, Positions, NDArray[Any], int]:
    """The rows of x, rows of y and values of the pairs within a threshold; and how many pairs were undefined."""
    sink = WithinSink(threshold, comparison.y.count, WithinPort(*_port_facts(comparison)))
    undefined = comparison.search(sink)
    return *sink.result(), undefined


def _port_facts(comparison: Comparison) -> tuple[bool, bool, bool, bool]:
    same, formula = comparison.x is comparison.y, comparison.formula
    return comparison.context.single, same and formula.symmetric, same, formula.larger_is_closer
