"""Kernels for searches that visit only the pairs which share a column, and those of rows marked as exposed."""

from __future__ import annotations

from proxim.engine.delivery import Delivery
from proxim.engine.routine import Layout, pair_values, settle_doubts
from proxim.engine.sinks.base import Port
from proxim.engine.sparse.filters import may_be_wanted
from proxim.engine.sparse.merging import first_at_least, hoisted_scalars
from proxim.engine.sparse.planning import SparsePlan
from proxim.engine.sparse.scanning import cell_type, entry_scope
from proxim.engine.sparse.splitting import SHARED
from proxim.formula.cutoffs import CUTOFF
from proxim.formula.graph import X_SIDE, Expr, X, Y, node
from proxim.jit import emit
from proxim.jit.emit import Scope
from proxim.jit.function import Function
from proxim.jit.values import BOOL, F64, I8, I32, I64, Value

UNMET = -0.0
"""The sum of a row that has not been met. No sum keeps this value once 0.0 is added to it."""

_LANES = 4
_DOT = node("total", X, Y, SHARED)


def _collect(i: Value, first: Value, total: Expr, narrow: bool) -> Value:
    """Add row i into "sums", and list in "met" the rows of Y from `first` on that it meets. Returns how many.

    "sums" holds UNMET, and `_take` puts that back.
    """
    fn = i.fn
    sums, met, count = fn.array("sums", F64), fn.array("met", I32), fn.variable(0)

    def meet(j: Value, scope: Scope | None = None) -> None:
        before = sums[j]
        met[count.value] = j.to(I32)
        count.value += before.view(I64).eq(fn.constant(F64, UNMET).view(I64)).to(I64)
        sums[j] = (before if scope is None else emit.step(total, before, scope)) + 0.0

    def read(leaf: Expr) -> Value:
        if leaf.op == "row":
            return hoisted_scalars(fn, leaf)[j]
        return fn.array("postings." + leaf.detail[1], cell_type(leaf, narrow))[at.value]

    starts, rows = fn.array("query.starts", I64), fn.array("postings.rows", I32)
    with fn.loop(starts[i], starts[i + 1]) as entry:
        span = fn.array("postings.starts", I64) + fn.array("query.slots", I64)[entry]
        make_scope, start, at = entry_scope((total,), i, entry, 1, read), span[0], fn.variable(span[1])
        with fn.repeat() as only_while:  # from the last row down, so that `first` needs no search
            only_while(at.value > start)
            at.value -= 1
            j = rows[at.value].to(I64)
            only_while(j >= first)
            meet(j, make_scope())
    exposed = fn.array("exposed_rows", I64)
    with fn.either(fn.array("is_exposed", I8)[i].ne(0)) as (to_all, to_exposed):
        with to_all, fn.loop(first, fn.integer("c1")) as j:
            meet(j)
        stop = fn.extent("exposed_rows", 0)
        with to_exposed, fn.loop(first_at_least(exposed, fn.index(0), stop, first), stop) as n:
            meet(exposed[n])
    return count.value


def _take(j: Value) -> Value:
    sums = j.fn.array("sums", F64)
    total, sums[j] = sums[j], UNMET
    return total


def _first(port: Port, i: Value) -> Value:
    return i.fn.integer("c0").maximum(i) if port.half else i.fn.integer("c0")


def _is_pair(port: Port, i: Value, j: Value) -> Value:
    return j.ne(i) if port.skips_self else i.fn.constant(BOOL, 1)


def write_sharing(fn: Function, plan: SparsePlan, layout: Layout, port: Port, narrow: bool) -> Value:
    """Send the pairs that rows r0..r1 meet from row c0 of Y on to the port. For a plan with one sum."""
    delivery, hoisted, (total,) = Delivery(fn, plan.pair, layout, port), plan.hoisted, plan.sums or ()
    met, nobody = fn.array("met", I32), fn.integer("c1")

    def scope_of(rows: list[Value], totals: Value) -> Scope:
        def read(leaf: Expr) -> Value:
            if leaf is total:
                return totals
            scalars = hoisted_scalars(fn, leaf)
            return scalars[i] if leaf.sides == X_SIDE else fn.join([scalars[j] for j in rows])

        return Scope(fn, totals.type, read)

    with fn.loop(fn.integer("r0"), fn.integer("r1")) as i:
        count = _collect(i, _first(port, i), total, narrow)
        (met + count).store(nobody.to(I32).spread(_LANES))
        with fn.loop(0, count, _LANES) as n:
            rows = [met[n + lane].to(I64) for lane in range(_LANES)]
            totals, row_cutoff = fn.join([_take(j) for j in rows]), port.row_cutoff(fn, i)
            assert row_cutoff is not None
            scope = scope_of(rows, totals)
            scope.values[CUTOFF] = fn.join([port.cutoff(row_cutoff, j, 1) for j in rows]).to(F64)
            wanted = scope[may_be_wanted(plan, port.larger_is_closer)]
            with fn.each_lane(wanted & fn.first_lanes(count - n, _LANES)) as lane:
                j = met[n + lane].to(I64)
                pair, valid = scope_of([j], totals.lane(lane)), _is_pair(port, i, j)
                value = pair[hoisted.value].to(port.type)
                delivery.accept(
                    i, j, settle_doubts(plan.pair, layout, value, pair[hoisted.doubtful] & valid, i, j), valid
                )
    return delivery.undefined.value


def write_prefixes(fn: Function, plan: SparsePlan, layout: Layout, port: Port) -> Value:
    """The same, where query and postings hold only prefixes: pairs that pass the filter go through the merge join.

    With "rehearse" set, it only counts those pairs.
    """
    delivery, passed = Delivery(fn, plan.pair, layout, port), fn.variable(0)
    rehearse = fn.integer("rehearse").ne(0)
    with fn.loop(fn.integer("r0"), fn.integer("r1")) as i:
        needed = fn.array("needed", F64) + fn.array("x.group", I8)[i].to(I64) * fn.extent("needed", 1)
        suffix = fn.array("x.suffix", F64)[i]
        with fn.loop(0, _collect(i, _first(port, i), _DOT, False)) as n:
            j = fn.array("met", I32)[n].to(I64)
            at_most = _take(j) + suffix.maximum(fn.array("y.suffix", F64)[j])
            with fn.when((at_most >= needed[fn.array("y.group", I8)[j]]) & _is_pair(port, i, j), rare=True):
                passed.value += 1
                with fn.when(~rehearse):
                    value = pair_values(fn, plan.pair, layout, [i], [j], port.type)
                    delivery.accept(i, j, value, fn.constant(BOOL, 1))
    return rehearse.select(passed.value, delivery.undefined.value)
