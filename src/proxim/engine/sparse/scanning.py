"""The kernel for all pairs of a block of sparse rows.

    for each tile of rows of X:
        for each strip of Y, whose sums stay in cache:
            for each row of the tile:
                for each of its entries, in column order: add to the sums of the strip's rows that store the column
                finish the row's values and hand them to the sink

Each entry of the tile keeps a cursor into its column's postings from one strip to the next.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial, reduce

from proxim.engine.delivery import Delivery, row_scalar
from proxim.engine.routine import Layout
from proxim.engine.sinks.base import Port
from proxim.engine.sparse.filters import may_be_wanted
from proxim.engine.sparse.merging import first_at_least, hoisted_scalars
from proxim.engine.sparse.planning import SparsePlan
from proxim.engine.sparse.postings import SPARE
from proxim.engine.sparse.splitting import SHARED
from proxim.engine.tiles import aligned_scratch
from proxim.formula.cutoffs import CUTOFF
from proxim.formula.graph import X_SIDE, Y_SIDE, Expr, X, Y, walk
from proxim.jit import emit
from proxim.jit.emit import Scope
from proxim.jit.function import Function
from proxim.jit.values import BOOL, F32, F64, I32, I64, Pointer, Type, Value

TILE_ROWS, STRIP = 48, 4096
_SUMS_STRIDE = STRIP + 2 * SPARE
_FRESH_CUTOFF = 256  # pairs between readings of a row's cut-off
_AHEAD, _LINES = 2, 2  # how many entries ahead, and how many cache lines, postings are fetched
_GROUP = 4  # postings added at once


def scratch_bytes(sums: int, tile_entries: int) -> int:
    return 8 * (sums * _SUMS_STRIDE + 2 * (tile_entries + _AHEAD)) + 64


def cell_type(leaf: Expr, narrow: bool) -> Type:
    """How the index holds a kind of cell. `narrow` says that the values came as float32."""
    return F32 if narrow and leaf is Y else F64


def entry_scope(
    sums: tuple[Expr, ...], i: Value, entry: Value, lanes: int, read_y: Callable[[Expr], Value]
) -> Callable[[], Scope]:
    """Reads what one entry of row i of X gives to these sums. Returns a maker of scopes for rows of Y."""
    fn = i.fn
    known = {SHARED: fn.constant(BOOL.times(lanes), 1)}
    for leaf in walk(*sums):
        if leaf.op == "column":
            known[leaf] = fn.array(leaf.detail, F64)[fn.array("x.columns", I64)[entry]].spread(lanes)
        elif leaf.op == "cell" and leaf.sides == X_SIDE:
            known[leaf] = fn.array("query." + leaf.detail[1], F64)[entry].spread(lanes)
        elif leaf.op == "row" and leaf.sides == X_SIDE:
            known[leaf] = hoisted_scalars(fn, leaf)[i].spread(lanes)

    def make() -> Scope:
        scope = Scope(fn, F64.times(lanes), lambda leaf: read_y(leaf).to(F64))
        scope.values = dict(known)
        return scope

    return make


def y_cells(sums: tuple[Expr, ...]) -> list[Expr]:
    """The cells of Y that these sums read."""
    return [leaf for leaf in walk(Y, *sums) if leaf.op == "cell" and leaf.sides == Y_SIDE]


def write_scan(fn: Function, plan: SparsePlan, layout: Layout, port: Port, narrow: bool) -> Value:
    """Send the block r0..r1 x c0..c1 to the port, and return the number of undefined pairs."""
    return _ScanWriter(fn, plan, layout, port, narrow).write()


def _clear(sums: dict[Expr, Pointer], first: Value) -> None:
    for row in sums.values():
        (row + first).store(first.fn.constant(F64.times(SPARE), 0))


class _ScanWriter:
    def __init__(self, fn: Function, plan: SparsePlan, layout: Layout, port: Port, narrow: bool) -> None:
        self.fn, self.plan, self.port, self.narrow, self.sums = fn, plan, port, narrow, plan.sums or ()
        self.delivery = Delivery(fn, plan.pair, layout, port)
        self.lanes = fn.lanes(F64)
        scratch = aligned_scratch(fn).cast(F64)
        self.regions = {each: scratch + n * _SUMS_STRIDE for n, each in enumerate(self.sums)}
        self.cursors = (scratch + len(self.sums) * _SUMS_STRIDE).cast(I64)

    def write(self) -> Value:
        fn, port = self.fn, self.port
        r0, r1, c0, c1 = map(fn.integer, ("r0", "r1", "c0", "c1"))
        starts = fn.array("query.starts", I64)
        with fn.loop(0, (c1 - c0).minimum(STRIP), SPARE) as j:
            _clear(self.regions, j)
        with fn.spans(r0, r1, TILE_ROWS) as (i0, i1):
            first = c0.maximum(i0 - i0 % SPARE) if port.half else c0
            cursors = self.cursors + starts[i0] * -2
            with fn.loop(starts[i0], starts[i1]) as entry:
                self._place_cursor(cursors + entry * 2, fn.array("query.slots", I64)[entry], first)
            with fn.spans(first, c1, STRIP) as (j0, j1):
                last = i1.minimum(j1) if port.half else i1
                with fn.loop(i0, last) as i:
                    self._row(i, j0, j1, cursors)
                with fn.when(i0 < last):
                    port.tile_done(i0, last, j0, j1)
        return self.delivery.undefined.value

    def _place_cursor(self, cursor: Pointer, slot: Value, first: Value) -> None:
        """A cursor is the next posting and the end of the postings; or -1 and a panel."""
        fn = self.fn
        panel, starts = fn.array("panel_of", I32)[slot].to(I64), fn.array("postings.starts", I64) + slot
        in_panel = panel >= 0
        cursor[0], cursor[1] = in_panel.select(-1, starts[0]), in_panel.select(panel, starts[1])
        with fn.when(~in_panel & (first > 0)):
            cursor[0] = first_at_least(fn.array("postings.rows", I32), starts[0], starts[1], first)

    def _row(self, i: Value, j0: Value, j1: Value, cursors: Pointer) -> None:
        fn, starts = self.fn, self.fn.array("query.starts", I64)
        sums = {each: region + -j0 for each, region in self.regions.items()}
        with fn.loop(starts[i], starts[i + 1]) as entry:
            cursor = cursors + entry * 2
            self._prefetch(cursor[2 * _AHEAD])
            with fn.either(cursor[0] < 0) as (frequent, rare):
                with frequent:
                    self._add_panel(sums, i, entry, cursor[1], j0, j1)
                with rare:
                    self._add_postings(sums, i, entry, cursor, j0, j1)
        with fn.spans(j0, j1, _FRESH_CUTOFF) as (start, stop):
            self._finish(sums, i, start, stop)

    def _prefetch(self, at: Value) -> None:
        """A column's postings in one strip are too few for the processor to start fetching them by itself."""
        types = {leaf.detail[1]: cell_type(leaf, self.narrow) for leaf in y_cells(self.sums)}
        for name, type in (types | {"rows": I32}).items():
            for line in range(_LINES):
                (self.fn.array("postings." + name, type) + (at + line * 512 // type.bits)).prefetch()

    def _finish(self, sums: dict[Expr, Pointer], i: Value, j0: Value, j1: Value) -> None:
        """Deliver the sums and clear them. A search passes over most runs of them with one test."""
        fn, port, work = self.fn, self.port, F64.times(self.lanes)

        def read(leaf: Expr, j: Value) -> Value:
            return (sums[leaf] + j).load(self.lanes) if leaf in sums else row_scalar(fn, leaf, work, i, j)

        def deliver(start: Value, stop: Value) -> None:
            self.delivery.from_totals(self.plan.hoisted, i, start, stop, read)

        row_cutoff = port.row_cutoff(fn, i)
        if row_cutoff is None:
            deliver(j0, j1)
            with fn.loop(j0, j1, SPARE) as first:
                _clear(sums, first)
            return
        wanted, own = may_be_wanted(self.plan, port.larger_is_closer), Scope(fn, work, partial(read, j=j0))
        for part in walk(wanted):
            if part.op == "row" and part.sides == X_SIDE:
                own[part]
        with fn.loop(j0, j1, SPARE) as first:
            marks = []
            for j in (first + n for n in range(0, SPARE, self.lanes)):
                scope = own.inner(partial(read, j=j))
                scope.values[CUTOFF] = port.cutoff(row_cutoff, j, self.lanes).to(F64).spread(self.lanes)
                marks.append(scope[wanted])
            with fn.when(reduce(operator.or_, marks).any(), rare=True):
                deliver(first, (first + SPARE).minimum(j1))
            _clear(sums, first)

    def _add_panel(self, sums: dict[Expr, Pointer], i: Value, entry: Value, panel: Value, j0: Value, j1: Value) -> None:
        fn, lanes = self.fn, self.lanes
        panels = {
            leaf: fn.array("panels." + leaf.detail[1], cell_type(leaf, self.narrow)) for leaf in y_cells(self.sums)
        }
        offset = panel * fn.extent("panels.values", 1)

        def read(leaf: Expr) -> Value:
            return ((hoisted_scalars(fn, leaf) if leaf.op == "row" else panels[leaf] + offset) + j).load(lanes)

        make_scope = entry_scope(self.sums, i, entry, lanes, read)
        with fn.loop(j0, j1, SPARE) as first:
            for j in (first + n for n in range(0, SPARE, lanes)):
                scope = make_scope()
                # A plain product with 0 adds nothing by itself.
                if any({*each.args[:2]} != {X, Y} for each in sums):
                    scope.values[SHARED] = scope[Y != 0]
                for each, row in sums.items():
                    (row + j).store(emit.step(each, (row + j).load(lanes), scope))

    def _add_postings(
        self, sums: dict[Expr, Pointer], i: Value, entry: Value, cursor: Pointer, j0: Value, j1: Value
    ) -> None:
        """Adds whole groups, with the lanes past the strip sent to spare sums: most columns then take no branch."""
        fn, rows = self.fn, self.fn.array("postings.rows", I32)
        at, stop = fn.variable(cursor[0]), cursor[1]

        def read(leaf: Expr) -> Value:
            if leaf.op == "row":
                return fn.join([hoisted_scalars(fn, leaf)[rows[at.value + n]] for n in range(_GROUP)])
            return (fn.array("postings." + leaf.detail[1], cell_type(leaf, self.narrow)) + at.value).load(_GROUP)

        def add(places: list[Value]) -> None:
            scope = make_scope()
            for each, row in sums.items():
                updated = emit.step(each, fn.join([row[place] for place in places]), scope)
                for n, place in enumerate(places):
                    row[place] = updated.lane(n)

        make_scope = entry_scope(self.sums, i, entry, _GROUP, read)
        with fn.repeat() as only_while:
            only_while((at.value + _GROUP <= stop) & (rows[at.value + (_GROUP - 1)].to(I64) < j1))
            add([rows[at.value + n].to(I64) for n in range(_GROUP)])
            at.value += _GROUP
        tail = [rows[at.value + n].to(I64) for n in range(_GROUP)]
        inside = [(at.value + n < stop) & (j < j1) for n, j in enumerate(tail[:-1])]
        spare = [j0 + (STRIP + SPARE + n) for n in range(_GROUP)]
        add([*(ok.select(j, other) for ok, j, other in zip(inside, tail, spare, strict=False)), spare[-1]])
        cursor[0] = sum((ok.to(I64) for ok in inside), at.value)
