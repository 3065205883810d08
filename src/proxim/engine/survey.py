"""One scan of an array for all that validation and the choice of kernel need to know."""

from __future__ import annotations

import math
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from proxim.engine.schedule import Workers
from proxim.jit.compiler import compile_kernel
from proxim.jit.function import Function
from proxim.jit.values import BOOL, F64, Type, Value


class Survey(NamedTuple):
    """The sizes of the largest and the smallest nonzero value, and whether any is negative or NaN."""

    largest: float = 1.0
    smallest: float = 1.0
    has_negatives: bool = False
    has_gaps: bool = False

    def __or__(self, other: Survey) -> Survey:
        return Survey(
            max(self.largest, other.largest),
            min(self.smallest, other.smallest),
            self.has_negatives or other.has_negatives,
            self.has_gaps or other.has_gaps,
        )


def survey(values: NDArray[Any], workers: Workers) -> Survey:
    """Scan a contiguous array of floats. Booleans need no scan."""
    if values.dtype.kind != "f":
        return Survey()
    kernel = compile_kernel(_write_survey, values.itemsize * 8)
    parts: list[Survey] = []

    def scan(start: int, stop: int) -> None:
        found = np.empty(4)
        kernel({"values": values, "start": start, "stop": stop, "found": found})
        largest, smallest, lowest, gaps = found.tolist()
        parts.append(Survey(largest, smallest, lowest < 0, gaps > 0))

    workers.over_rows(values.size, values.itemsize / 8, scan)
    return reduce(Survey.__or__, parts)


def _write_survey(fn: Function, bits: int) -> None:
    element = Type(True, bits)
    type = element.times(fn.lanes(element))
    values, stop = fn.array("values", element), fn.integer("stop")
    largest, smallest, lowest = (fn.variable(fn.constant(type, start)) for start in (0, math.inf, 0))
    gaps = fn.variable(fn.constant(BOOL.times(type.lanes), 0))

    def note(vector: Value) -> None:
        largest.value = largest.value.maximum(abs(vector))
        smallest.value = smallest.value.minimum(vector.eq(0).select(math.inf, abs(vector)))
        lowest.value = lowest.value.minimum(vector)
        gaps.value |= vector.ne(vector)

    tail = stop - (stop - fn.integer("start")) % type.lanes
    with fn.loop(fn.integer("start"), tail, type.lanes) as position:
        note((values + position).load(type.lanes))
    note((values + tail).load(type.lanes, fn.first_lanes(stop - tail, type.lanes)))
    results = largest.value.fold(Value.maximum), smallest.value.fold(Value.minimum), lowest.value.fold(Value.minimum)
    for slot, result in enumerate((*results, gaps.value.any())):
        fn.array("found", F64)[slot] = result.to(F64)
