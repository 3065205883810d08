"""The sink that keeps the pairs within a threshold."""

from __future__ import annotations

import math
import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from proxim.engine.memory import require_memory
from proxim.engine.sinks.base import Port, Sink
from proxim.errors import InputError
from proxim.jit.compiler import Kernel
from proxim.jit.function import Function
from proxim.jit.values import I64, Value

_BYTES_WHILE_SORTING = 48  # per pair, at the peak of `result`
_REMEDY = "Tighten the threshold, ask for neighbors instead, or stream the pairs to a file with out= (-o)."


class TooManyPairs(Exception):
    """A search found more pairs than its caller will take at once."""


class WithinPort(Port):
    """Appends to the block's own buffer, and counts on past its end so that the block can be run again."""

    def row_cutoff(self, fn: Function, i: Value) -> Value:
        return fn.real("threshold").to(self.type)

    def accept(self, i: Value, j: Value, values: Value, valid: Value) -> None:
        with i.fn.each_lane(valid & self.within(values, self.row_cutoff(i.fn, i))) as lane:
            self.keep(i, j + lane, values.lane(lane))

    def keep(self, i: Value, j: Value, value: Value) -> None:
        fn = i.fn
        count, cells = fn.array("found_count", I64), fn.array("found_cells", I64)
        n = count[0]
        with fn.when(n < fn.extent("found_cells", 0)):
            cells[n], fn.array("found_values", self.type)[n] = i * fn.integer("reference_count") + j, value
        count[0] = n + 1


class WithinSink(Sink):
    """Collects pairs among `reference_count` rows of Y, and raises TooManyPairs past `most` of them.

    The threshold is rounded to the result's type.
    """

    port: WithinPort

    def __init__(self, threshold: float, reference_count: int, port: WithinPort, most: float = math.inf) -> None:
        super().__init__(port, {"threshold": threshold, "reference_count": reference_count})
        self._dtype, self._most = np.float32 if port.single else np.float64, most
        self._cells, self._values = [np.empty(0, np.int64)], [np.empty(0, self._dtype)]
        self._capacity, self._count, self._checked, self._lock = 1 << 12, 0, 0, threading.Lock()

    def run(self, kernel: Kernel, arguments: dict[str, Any]) -> int:
        try:
            return self._run_until_it_fits(kernel, arguments)
        except MemoryError:  # Threads that each saw room can together pass a limit on address space.
            raise InputError(f"The pairs found so far have used up the memory. {_REMEDY}") from None

    def _run_until_it_fits(self, kernel: Kernel, arguments: dict[str, Any]) -> int:
        while True:
            capacity, count = self._capacity, np.zeros(1, np.int64)
            cells, values = np.empty(capacity, np.int64), np.empty(capacity, self._dtype)
            undefined = kernel(arguments | {"found_count": count, "found_cells": cells, "found_values": values})
            found = int(count[0])
            if found <= capacity:
                self._keep(cells[:found].copy(), values[:found].copy())
                return undefined
            self._require_room(found)
            self._capacity = max(self._capacity, 2 * found)

    def offer(self, left: NDArray[np.int64], right: NDArray[np.int64], values: NDArray[Any]) -> None:
        """Add those within the threshold of some pairs that were computed elsewhere. Each may come only once."""
        with np.errstate(over="ignore"):
            threshold = self._dtype(self.arguments["threshold"])
        kept = values >= threshold if self.port.larger_is_closer else values <= threshold
        self._keep(left[kept] * self.arguments["reference_count"] + right[kept], values[kept])

    def _keep(self, cells: NDArray[np.int64], values: NDArray[Any]) -> None:
        with self._lock:
            self._cells.append(cells)
            self._values.append(values)
            self._count += len(cells)
            if self._count > min(self._checked * 1.1, self._most):
                self._checked = self._count
                self._require_room(0)

    def _require_room(self, more: int) -> None:
        if self._count + more > self._most:
            raise TooManyPairs
        require_memory(
            (self._count + more) * _BYTES_WHILE_SORTING,
            f"Holding the {self._count + more:,} pairs found so far",
            _REMEDY,
        )

    def result(self) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[Any]]:
        """Left rows, right rows and values, sorted by left and then right. The sink is spent."""
        cells, values = np.concatenate(self._cells), np.concatenate(self._values)
        del self._cells, self._values
        order = np.argsort(cells, kind="stable")  # the cells come in long sorted runs, which this kind exploits
        cells, values = cells[order], values[order]
        del order
        return *np.divmod(cells, max(1, self.arguments["reference_count"])), values
