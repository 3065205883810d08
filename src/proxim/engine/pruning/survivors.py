"""The pairs that a search could not rule out, computed exactly a few at a time and given to the sink."""

from __future__ import annotations

from collections.abc import Callable

from proxim.engine.delivery import Delivery
from proxim.engine.routine import Layout, pair_values
from proxim.engine.sinks.base import Port
from proxim.formula.lowering import Plan
from proxim.jit.function import Function
from proxim.jit.values import BOOL, I64, Pointer, Value


class Survivors:
    """Writes the code for a short queue of pairs. `after(i, j)` writes what follows each pair's delivery.

    A queue of more `lanes` is computed faster, and leaves the cut-offs stale for longer.
    """

    def __init__(
        self,
        fn: Function,
        plan: Plan,
        layout: Layout,
        port: Port,
        lanes: int,
        after: Callable[[Value, Value], None] | None = None,
    ) -> None:
        self.fn, self.plan, self.layout, self.port, self.after = fn, plan, layout, port, after
        self.lanes = lanes
        self._left, self._right = fn.stack(I64, self.lanes), fn.stack(I64, self.lanes)
        self._waiting, self.undefined, self.count = fn.variable(0), fn.variable(0), fn.variable(0)

    def add(self, i: Value, j: Value) -> None:
        """Queue row i of X with row j of Y, if the port wants that pair."""
        port = self.port
        with self.fn.when(j > i if port.half else j.ne(i) if port.skips_self else self.fn.constant(BOOL, 1)):
            self._left[self._waiting.value], self._right[self._waiting.value] = i, j
            self._waiting.value += 1
            self.count.value += 1
            with self.fn.when(self._waiting.value.eq(self.lanes)):
                self.flush()

    def flush(self) -> None:
        with self.fn.when(self._waiting.value > 0):
            self.undefined.value += self.fn.subroutine(
                "flush", self._write, self._left, self._right, self._waiting.value
            )
            self._waiting.value = 0

    def _write(self, fn: Function, left: Pointer, right: Pointer, count: Value) -> Value:
        slots = [(count - 1).minimum(lane) for lane in range(self.lanes)]
        rows = [left[slot] for slot in slots], [right[slot] for slot in slots]
        values = pair_values(fn, self.plan, self.layout, *rows, self.port.type)
        delivery = Delivery(fn, self.plan, self.layout, self.port)
        with fn.loop(0, count) as n:
            delivery.accept(left[n], right[n], values.lane(n), fn.constant(BOOL, 1))
            if self.after:
                self.after(left[n], right[n])
        return delivery.undefined.value
