"""From finished sums to a sink: the last step of the formula, the cut-off test, and the count of undefined pairs."""

from __future__ import annotations

from collections.abc import Callable

from proxim.engine.routine import PREFIX, Layout, pair_values, settle_doubts
from proxim.engine.sinks.base import Port
from proxim.formula.cutoffs import CUTOFF, certainly_beyond
from proxim.formula.graph import X_SIDE, Expr
from proxim.formula.hoisting import Hoisted
from proxim.formula.lowering import Plan
from proxim.jit.emit import Scope
from proxim.jit.function import Function
from proxim.jit.values import I64, Pointer, Type, Value


def row_scalar(fn: Function, leaf: Expr, work: Type, i: Value, j: Value) -> Value:
    """A hoisted scalar of row i of X, or those of the rows of Y from j on."""
    side, n = leaf.detail
    name = PREFIX[side] + "scalars"
    scalars: Pointer = fn.array(name, work.times(1)) + fn.extent(name, 1) * n
    return scalars[i] if side == X_SIDE else (scalars + j).load(work.lanes)


class Delivery:
    """Writes the code that takes one row of X against a run of rows of Y to a port."""

    def __init__(self, fn: Function, plan: Plan, layout: Layout, port: Port) -> None:
        self.fn, self.plan, self.layout, self.port = fn, plan, layout, port
        self.undefined = fn.variable(0)

    def first_column(self, i: Value, j0: Value) -> Value:
        """Where row i starts in a run that begins at j0."""
        return j0.maximum(i) if self.port.half else j0

    def from_totals(
        self, hoisted: Hoisted, i: Value, j0: Value, j1: Value, total: Callable[[Expr, Value], Value]
    ) -> None:
        """Finish row i from `total(reduction, j)`, which reads a vector of sums starting at row j of Y."""
        fn, port = self.fn, self.port
        work = self.layout.work.times(fn.lanes(self.layout.work))
        row_cutoff = port.row_cutoff(fn, i)
        with fn.loop(self.first_column(i, j0), j1, work.lanes) as j:

            def read(leaf: Expr) -> Value:
                return row_scalar(fn, leaf, work, i, j) if leaf.op == "row" else total(leaf, j).to(work)

            def finish(scope: Scope) -> None:
                valid = self.valid(i, j, j1, work.lanes)
                values = scope[hoisted.value].to(port.type)
                right = fn.vector(I64, range(work.lanes)) + j
                values = settle_doubts(self.plan, self.layout, values, scope[hoisted.doubtful] & valid, i, right)
                self.accept(i, j, values, valid)

            scope = Scope(fn, work, read)
            if row_cutoff is None:
                finish(scope)
            else:
                scope.values[CUTOFF] = port.cutoff(row_cutoff, j, work.lanes).to(work).spread(work.lanes)
                wanted = ~certainly_beyond(hoisted.value, port.larger_is_closer) | hoisted.doubtful
                with fn.when(scope[wanted].any(), rare=True):
                    finish(scope)

    def valid(self, i: Value, j: Value, j1: Value, lanes: int) -> Value:
        """Which of the lanes from j on are pairs that the port wants."""
        inside = self.fn.first_lanes(j1 - j, lanes)
        return inside & (self.fn.vector(I64, range(lanes)) + j).ne(i) if self.port.skips_self else inside

    def accept(self, i: Value, j: Value, values: Value, valid: Value) -> None:
        undefined = values.ne(values) & valid
        with self.fn.when(undefined.any(), rare=True):
            self.undefined.value += undefined.bitmask().intrinsic("ctpop")
        self.port.accept(i, j, values, valid)


def write_pair_by_pair(fn: Function, plan: Plan, layout: Layout, port: Port) -> Value:
    """The kernel for a block whose pairs share no work, so that each goes through the pair routine."""
    r0, r1, c0, c1 = map(fn.integer, ("r0", "r1", "c0", "c1"))
    delivery, lanes = Delivery(fn, plan, layout, port), layout.reader.lanes
    with fn.spans(r0, r1, 48) as (i0, i1), fn.spans(c0, c1, 48) as (j0, j1):
        with fn.loop(i0, i1) as i, fn.loop(delivery.first_column(i, j0), j1, lanes) as j:
            right = [(j + lane).minimum(j1 - 1) for lane in range(lanes)]
            values = pair_values(fn, plan, layout, [i] * lanes, right, port.type)
            delivery.accept(i, j, values, delivery.valid(i, j, j1, lanes))
        port.tile_done(i0, i1, j0, j1)
    return delivery.undefined.value
