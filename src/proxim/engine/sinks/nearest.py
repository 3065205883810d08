"""The sink that keeps each row's k nearest.

Each row has a heap with its worst entry on top, ordered by value and then by row, so the outcome does not depend on
the order of arrival. Threads share the heaps under a lock per row; reading a stale cut-off only lets more through.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from proxim.engine.hoisted import PADDING
from proxim.engine.schedule import Workers
from proxim.engine.sinks.base import Port, Sink
from proxim.jit.compiler import compile_kernel
from proxim.jit.function import Function
from proxim.jit.values import I8, I64, Pointer, Value

_VACANT = np.iinfo(np.int64).max


class NearestPort(Port):
    """With `half`, each pair is offered to both of its rows."""

    def row_cutoff(self, fn: Function, i: Value) -> Value:
        return (fn.array("cutoffs", self.type) + i).load(1, shared=True)

    def _column_cutoffs(self, j: Value, lanes: int) -> Value:
        return (j.fn.array("cutoffs", self.type) + j).load(lanes, shared=True)

    def cutoff(self, row_cutoff: Value, j: Value, lanes: int) -> Value:
        if not self.half:
            return row_cutoff
        cutoffs = self._column_cutoffs(j, lanes)
        return cutoffs.minimum(row_cutoff) if self.larger_is_closer else cutoffs.maximum(row_cutoff)

    def accept(self, i: Value, j: Value, values: Value, valid: Value) -> None:
        fn, lanes = i.fn, values.type.lanes
        with fn.each_lane(valid & self.within(values, self.row_cutoff(fn, i))) as lane:
            self.offer(i, j + lane, values.lane(lane))
        if self.half:
            with fn.each_lane(valid & self.within(values, self._column_cutoffs(j, lanes))) as lane:
                self.offer(j + lane, i, values.lane(lane))

    def offer(self, i: Value, j: Value, value: Value) -> None:
        """Put row j of Y among row i's nearest, if it belongs there."""
        i.fn.subroutine("offer", self._write_offer, i, j, value)

    def _write_offer(self, fn: Function, i: Value, j: Value, value: Value) -> None:
        values, rows, k = self.heap(fn, i)
        with fn.locked(fn.array("locks", I8) + i), fn.when(self.precedes(value, j, values[0], rows[0])):
            self.replace_top(values, rows, k, value, j)
            fn.array("cutoffs", self.type)[i] = values[0]

    def heap(self, fn: Function, i: Value) -> tuple[Pointer, Pointer, Value]:
        values, rows, k = fn.array("nearest_values", self.type), fn.array("nearest_rows", I64), fn.integer("k")
        return values + i * k, rows + i * k, k

    def precedes(self, value: Value, row: Value, other_value: Value, other_row: Value) -> Value:
        closer = value > other_value if self.larger_is_closer else value < other_value
        return closer | (value.eq(other_value) & (row < other_row))

    def replace_top(self, values: Pointer, rows: Pointer, size: Value, value: Value, row: Value) -> None:
        fn = size.fn
        hole = fn.variable(0)
        with fn.repeat() as only_while:
            first = hole.value * 2 + 1
            only_while(first < size)
            second = (first + 1).minimum(size - 1)
            child = self.precedes(values[first], rows[first], values[second], rows[second]).select(second, first)
            only_while(self.precedes(value, row, values[child], rows[child]))
            values[hole.value], rows[hole.value] = values[child], rows[child]
            hole.value = child
        values[hole.value], rows[hole.value] = value, row


class NearestSink(Sink):
    """Keeps k entries for each of `count` rows, and none beyond the rows' `cutoffs` if those are known ahead."""

    port: NearestPort

    def __init__(self, count: int, k: int, port: NearestPort, cutoffs: NDArray[Any] | None = None) -> None:
        dtype, farthest = np.float32 if port.single else np.float64, -np.inf if port.larger_is_closer else np.inf
        arguments = {
            "k": k,
            "nearest_values": np.full((count, k), farthest, dtype),
            "nearest_rows": np.full((count, k), _VACANT),
            "cutoffs": np.full(count + PADDING, farthest, dtype),
            "locks": np.zeros(count, np.uint8),
        }
        super().__init__(port, arguments)
        self.cutoffs: NDArray[Any] = self.arguments["cutoffs"][:count]
        """The farthest value that each row still wants."""
        if cutoffs is not None:
            self.cutoffs[:], self.arguments["nearest_values"][:] = cutoffs, cutoffs[:, None]

    def offer(self, left: NDArray[np.int64], right: NDArray[np.int64], values: NDArray[Any]) -> None:
        """Add pairs that were computed elsewhere; this is how partial results merge. Each may come only once."""
        offered = {"left": left, "right": right, "values": values, "stop": len(values)}
        compile_kernel(_write_offers, self.port)(self.arguments | offered)

    def result(self, workers: Workers) -> tuple[NDArray[np.int64], NDArray[Any]]:
        """Each row's entries, nearest first; -1 and NaN where there were too few. The sink is spent."""
        kernel, arguments = compile_kernel(_write_sort, self.port), self.arguments
        count, k = arguments["nearest_rows"].shape
        workers.over_rows(count, 60 * k, lambda start, stop: kernel({**arguments, "start": start, "stop": stop}))
        return arguments["nearest_rows"], arguments["nearest_values"]


def _write_offers(fn: Function, port: NearestPort) -> None:
    with fn.loop(0, fn.integer("stop")) as n:
        port.offer(fn.array("left", I64)[n], fn.array("right", I64)[n], fn.array("values", port.type)[n])


def _write_sort(fn: Function, port: NearestPort) -> None:
    with fn.loop(fn.integer("start"), fn.integer("stop")) as i:
        values, rows, k = port.heap(fn, i)
        with fn.loop(0, k) as taken:
            last = k - 1 - taken
            worst_value, worst_row = values[0], rows[0]
            port.replace_top(values, rows, last, values[last], rows[last])
            vacant = worst_row.eq(_VACANT)
            values[last], rows[last] = vacant.select(np.nan, worst_value), vacant.select(-1, worst_row)
