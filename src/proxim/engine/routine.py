"""The formula for a few chosen pairs, read straight from the rows. It gives the same bits as the tile kernel."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from proxim.formula.graph import FALSE, X_SIDE, Y_SIDE, Expr
from proxim.formula.hoisting import loop_parts, passes
from proxim.formula.lowering import Plan
from proxim.jit import emit
from proxim.jit.emit import Scope
from proxim.jit.function import Function
from proxim.jit.transpose import interleave
from proxim.jit.values import F32, F64, I64, Pointer, Type, Value

PREFIX = {X_SIDE: "x.", Y_SIDE: "y."}
"""How the names of each side's arguments begin."""

FEW_LANES = 4
"""Up to this many pairs are read a value at a time, which suits short rows. More are interleaved first."""
_PANEL_DEPTH = 32

LONGEST_SINGLE_SUM = 4096
"""The most columns whose chunks can be added up in float32 and stay within the accuracy rule."""


@dataclass(frozen=True)
class Layout:
    """How rows are stored and summed."""

    reader: type[DenseReader]
    work: Type
    packed: bool
    long_rows: bool

    @property
    def stored(self) -> Type:
        return self.work.integer if self.packed else self.work

    def total_type(self, reduction: Expr, work: Type) -> Type:
        """The type that a reduction's chunks are added up in."""
        return work.integer if reduction.op == "common" else F64.times(work.lanes) if self.long_rows else work


class DenseReader:
    """Walks the columns of a few pairs of row-major rows at once, a pair to a lane.

    Other kinds of storage are subclasses.
    """

    lanes = 8  # enough pairs in flight to cover an addition's latency
    scratch_per_column = 0  # bytes

    def __init__(self, fn: Function, layout: Layout, rows: dict[int, list[Value]]) -> None:
        self.fn, self.layout, self.rows = fn, layout, rows

    def row(self, side: int, name: str, index: Value) -> Pointer:
        return self.fn.array(PREFIX[side] + name, self.layout.stored) + index * self.fn.integer("stride")

    def _cells(self, side: int, name: str) -> list[Pointer]:
        return [self.row(side, name, index) for index in self.rows[side]]

    def item(self, expr: Expr) -> Value:
        """x[k] or y[k]."""
        side, name, position = expr.detail
        return self.fn.join([row[position] for row in self._cells(side, name)])

    @contextmanager
    def _columns(
        self, cells: dict[Expr, list[Pointer]], k0: Value, k1: Value
    ) -> Iterator[tuple[Value, Callable[[Expr], Value]]]:
        """A loop over columns. It gives the column, and a function for the vector of a cell's values in it."""
        fn, lanes = self.fn, len(self.rows[X_SIDE])
        if lanes <= FEW_LANES:
            with fn.loop(k0, k1) as k:
                yield k, lambda leaf: fn.join([row[k] for row in cells[leaf]])
            return
        panels = {leaf: fn.stack(self.layout.stored, lanes * _PANEL_DEPTH) for leaf in cells}
        with fn.spans(k0, k1, _PANEL_DEPTH) as (start, stop):
            for leaf, rows in cells.items():
                interleave(rows, start, stop, panels[leaf])
            with fn.loop(start, stop) as k:
                yield k, lambda leaf: (panels[leaf] + (k - start) * lanes).load(lanes)

    def reduce(self, reductions: list[Expr], scope: Scope) -> list[Value]:
        """One pass over the columns."""
        fn, work = self.fn, scope.type
        cells = {leaf: self._cells(*leaf.detail) for leaf in loop_parts(reductions)[0] if leaf.op == "cell"}
        totals = [fn.variable(emit.start(fn, each, self.layout.total_type(each, work))) for each in reductions]
        with fn.spans(0, fn.integer("stride"), emit.chunk_length(fn, reductions, work)) as (k0, k1):
            sums = [fn.variable(emit.start(fn, each, work)) for each in reductions]
            with self._columns(cells, k0, k1) as (k, cell):

                def read(leaf: Expr) -> Value:
                    if leaf.op == "column":
                        return fn.array(leaf.detail, F64)[k].to(work)
                    value = cell(leaf)
                    return value if self.layout.packed else value.to(work)

                column = scope.inner(read)
                for reduction, so_far in zip(reductions, sums, strict=True):
                    so_far.value = emit.chunk_step(reduction, so_far.value, column)
            for reduction, total, so_far in zip(reductions, totals, sums, strict=True):
                chunk = emit.chunk_total(reduction, so_far.value)
                total.value = emit.combine(reduction, total.value, chunk.to(total.value.type))
        return [total.value for total in totals]


def evaluate(reader: DenseReader, roots: Iterable[Expr], work: Type) -> Scope:
    """Make every pass that these expressions need, and return a scope that can give their values."""
    scope = Scope(reader.fn, work, lambda leaf: reader.item(leaf).to(work))
    for reductions in passes(roots):
        for invariant in loop_parts(reductions)[1]:
            scope[invariant]
        for reduction, total in zip(reductions, reader.reduce(reductions, scope), strict=True):
            scope.values[reduction] = total.to(work)
    return scope


def settle_doubts(plan: Plan, layout: Layout, values: Value, doubtful: Value, left: Value, right: Value) -> Value:
    """The values, with each doubtful lane recomputed by the plan's careful form. `left` and `right` hold the rows."""
    fn, careful = values.fn, plan.careful
    if careful is None:
        return values

    def recompute(fn: Function, i: Value, j: Value) -> Value:
        return evaluate(layout.reader(fn, layout, {X_SIDE: [i], Y_SIDE: [j]}), [careful], F64)[careful]

    settled = fn.variable(values)
    with fn.when(doubtful.any(), rare=True), fn.each_lane(doubtful) as lane:
        exact = fn.subroutine("careful", recompute, left.lane(lane), right.lane(lane))
        settled.value = settled.value.with_lane(lane, exact.to(values.type))
    return settled.value


def pair_values(fn: Function, plan: Plan, layout: Layout, left: list[Value], right: list[Value], out: Type) -> Value:
    """The finished values of these pairs of rows, in the result's type."""
    reader = layout.reader(fn, layout, {X_SIDE: left, Y_SIDE: right})
    scope = evaluate(reader, [plan.value, plan.doubtful], layout.work.times(len(left)))
    values = scope[plan.value].to(out)
    if plan.doubtful is FALSE:
        return values
    return settle_doubts(plan, layout, values, scope[plan.doubtful], fn.join(left), fn.join(right))


def write_paired(fn: Function, plan: Plan, layout: Layout, single: bool) -> Value:
    """out[n] = the value of row left[n] of X and row right[n] of Y, for n in start..stop. Counts the NaNs."""
    lanes, stop, out = layout.reader.lanes, fn.integer("stop"), fn.array("out", F32 if single else F64)
    undefined = fn.variable(0)
    with fn.loop(fn.integer("start"), stop, lanes) as n:
        positions = [(n + lane).minimum(stop - 1) for lane in range(lanes)]
        left, right = ([fn.array(name, I64)[position] for position in positions] for name in ("left", "right"))
        values = pair_values(fn, plan, layout, left, right, out.element)
        valid = fn.first_lanes(stop - n, lanes)
        (out + n).store(values, valid)
        undefined.value += (values.ne(values) & valid).bitmask().intrinsic("ctpop")
    return undefined.value
