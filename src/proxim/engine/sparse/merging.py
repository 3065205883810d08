"""Any formula for one pair of sparse rows: a merge join over their entries, and a closed form for the other columns."""

from __future__ import annotations

from proxim.engine.routine import PREFIX, DenseReader, Layout, evaluate
from proxim.engine.sparse.splitting import LONGEST_RUN, ONE, SHARED, weight_and_term
from proxim.formula.graph import X_SIDE, Expr
from proxim.formula.hoisting import loop_parts
from proxim.jit import emit
from proxim.jit.emit import Scope
from proxim.jit.function import Function
from proxim.jit.values import F64, I64, Pointer, Value

_PAST_THE_END = 2**63 - 1


def first_at_least(items: Pointer, start: Value, stop: Value, wanted: Value) -> Value:
    """The first position in start..stop of sorted items that holds `wanted` or more; else stop."""
    fn = start.fn
    low, high = fn.variable(start), fn.variable(stop)
    with fn.repeat() as only_while:
        only_while(low.value < high.value)
        middle = (low.value + high.value) >> 1
        before = items[middle].to(I64) < wanted
        low.value, high.value = before.select(middle + 1, low.value), before.select(high.value, middle)
    return low.value


def hoisted_scalars(fn: Function, leaf: Expr) -> Pointer:
    """The values of a `row` leaf for all the rows of its side."""
    name = PREFIX[leaf.sides] + "scalars"
    return fn.array(name, F64) + fn.extent(name, 1) * int(leaf.detail[1])


class SparseReader(DenseReader):
    """Reads "starts", "columns" and an array for each kind of cell. The last two have a spare element at the end."""

    lanes = 1

    def _span(self, side: int) -> tuple[Value, Value]:
        starts = self.fn.array(PREFIX[side] + "starts", I64) + self.rows[side][0]
        return starts[0], starts[1]

    def item(self, expr: Expr) -> Value:
        """x[k], y[k] or a hoisted scalar."""
        fn, side = self.fn, expr.sides
        if expr.op == "row":
            return hoisted_scalars(fn, expr)[self.rows[side][0]]
        columns, wanted, (start, stop) = fn.array(PREFIX[side] + "columns", I64), expr.detail[2], self._span(side)
        at = first_at_least(columns, start, stop, fn.index(wanted))
        return ((at < stop) & columns[at].eq(wanted)).select(fn.array(PREFIX[side] + "values", F64)[at], 0)

    def reduce(self, reductions: list[Expr], scope: Scope) -> list[Value]:
        fn = self.fn
        # Shared sums are added in one run, as the inverted index adds them, and end with the shorter row.
        only_shared = all(each.args[-1] is SHARED for each in reductions)
        spans = {side: self._span(side) for side in self.rows}
        cursors = {side: fn.variable(start) for side, (start, _) in spans.items()}
        totals = [fn.variable(emit.start(fn, each, F64)) for each in reductions]
        rest = _Rest(fn, [] if only_shared else reductions)

        def unfinished() -> Value:
            more = [cursors[side].value < stop for side, (_, stop) in spans.items()]
            return more[0] & more[-1] if only_shared else more[0] | more[-1]

        with fn.repeat() as next_run:
            next_run(unfinished())
            sums, length = [fn.variable(emit.start(fn, each, F64)) for each in reductions], fn.variable(0)
            with fn.repeat() as only_while:
                at = {side: cursor.value for side, cursor in cursors.items()}
                heads = {side: fn.array(PREFIX[side] + "columns", I64)[at[side]] for side in at}
                if len(heads) > 1 and not only_shared:
                    heads = {side: (at[side] < spans[side][1]).select(heads[side], _PAST_THE_END) for side in at}
                k = heads[min(heads)].minimum(heads[max(heads)])
                stored = {side: heads[side] <= heads[max(heads) + min(heads) - side] for side in at}

                def read(leaf: Expr) -> Value:
                    if leaf.op == "column":
                        return fn.array(leaf.detail, F64)[k]
                    side, name = leaf.detail
                    # By a mask, since a choice between floats would become a branch that cannot be predicted.
                    bits = fn.array(PREFIX[side] + name, F64)[at[side]].view(I64)
                    return (bits & -stored[side].to(I64)).view(F64)

                column = scope.inner(read)
                for reduction, so_far in zip(reductions, sums, strict=True):
                    so_far.value = emit.step(reduction, so_far.value, column)
                rest.take_off(k)
                for side, cursor in cursors.items():
                    cursor.value = at[side] + stored[side].to(I64)
                length.value += 1
                only_while(unfinished() if only_shared else unfinished() & (length.value < LONGEST_RUN))
            for reduction, total, so_far in zip(reductions, totals, sums, strict=True):
                total.value = emit.combine(reduction, total.value, so_far.value)
        if only_shared:
            return [total.value for total in totals]
        zeros = scope.inner(lambda _: fn.constant(F64, 0))
        return [rest.add(each, total.value, zeros) for each, total in zip(reductions, totals, strict=True)]


class _Rest:
    """The columns that neither row stores: their number, and their total under each kind of weight."""

    def __init__(self, fn: Function, reductions: list[Expr]) -> None:
        self.fn = fn
        self.count = fn.variable(fn.integer("stride"))
        weights = dict.fromkeys(weight_and_term(each)[0] for each in reductions if each.op == "total")
        # Each total is kept in two floats, since what is left may be a tiny part of it.
        self.weights = {
            weight: [fn.variable(fn.real(weight.detail + part)) for part in (".sum", ".rest")]
            for weight in weights
            if weight is not ONE
        }

    def take_off(self, k: Value) -> None:
        counted = k < self.fn.integer("stride")
        self.count.value -= counted.to(I64)
        for weight, (high, low) in self.weights.items():
            amount, before = counted.select(self.fn.array(weight.detail, F64)[k], 0), high.value
            high.value = after = before - amount
            low.value += (before - after) - amount

    def add(self, reduction: Expr, so_far: Value, zeros: Scope) -> Value:
        if reduction.op == "total":
            weight, term = weight_and_term(reduction)
            amount = self.count.value.to(F64)
            if weight is not ONE:
                amount = (self.weights[weight][0].value + self.weights[weight][1].value).maximum(0)
            whole = so_far + zeros[term] * amount
        else:
            whole = emit.step(reduction, so_far, zeros)
        return (self.count.value > 0).select(whole, so_far)


def write_hoisted(fn: Function, planes: tuple[Expr, ...], scalars: tuple[Expr, ...], layout: Layout) -> None:
    """For rows start..stop of X: each scalar, and each plane at the row's stored entries."""
    starts = fn.array("x.starts", I64)
    with fn.loop(fn.integer("start"), fn.integer("stop")) as row:
        scope = evaluate(SparseReader(fn, layout, {X_SIDE: [row]}), planes + scalars, F64)
        for n, scalar in enumerate(scalars):
            fn.array("scalars", F64)[fn.extent("scalars", 1) * n + row] = scope[scalar]
        for invariant in loop_parts(plane.sum() for plane in planes)[1]:
            scope[invariant]
        with fn.loop(starts[row], starts[row + 1] if planes else 0) as at:

            def read(leaf: Expr) -> Value:
                if leaf.op == "column":
                    return fn.array(leaf.detail, F64)[fn.array("x.columns", I64)[at]]
                return fn.array("x.values", F64)[at]

            entry = scope.inner(read)
            for n, plane in enumerate(planes):
                fn.array(f"plane{n}", F64)[at] = entry[plane]
