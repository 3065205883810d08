"""The kernel for all pairs of a block of dense or bit-packed rows.

    for each strip of Y, sized to the second-level cache:
        pack it into panels, with vector lanes across rows
        for each tile of rows of X:
            for each pass that the formula needs:
                for each register block: run down the columns, then store the sums
            finish the tile's values and hand them to the sink

X is read where it lies. Rows too long for one strip are packed again for each tile, a depth at a time.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from proxim.engine.delivery import Delivery, row_scalar
from proxim.engine.routine import Layout
from proxim.engine.sinks.base import Port
from proxim.formula.graph import BOTH_SIDES, X_SIDE, Y_SIDE, Expr, walk
from proxim.formula.hoisting import hoist, loop_parts, passes
from proxim.formula.lowering import Plan
from proxim.jit import emit
from proxim.jit.emit import Scope
from proxim.jit.function import Function
from proxim.jit.target import Target
from proxim.jit.transpose import transpose
from proxim.jit.values import F64, I8, Pointer, Value

_STRIP_BYTES = 384 * 1024
_DEEPEST_BYTES = 6144  # of one row, in a strip
_WIDEST_STRIP = 1024
_TALLEST_TILE = 240
_LONGEST_LOOP = 220  # instructions; more would only take longer to compile
_CACHE_LINE = 64


class Blocking(NamedTuple):
    """A register block of `rows` of X by `vectors` of Y, and what the formula asks of it."""

    rows: int
    vectors: int
    lanes: int
    panels: tuple[Expr, ...]
    """The arrays of Y that are packed."""
    reductions: tuple[Expr, ...]
    cycles_per_column: float
    cycles_to_finish: float

    @property
    def width(self) -> int:
        return self.vectors * self.lanes


@lru_cache(maxsize=256)
def blocking(plan: Plan, layout: Layout, target: Target) -> Blocking:
    """The largest block whose sums stay in registers beside the values that feed them."""
    hoisted = hoist(plan)
    groups = passes([hoisted.value, hoisted.doubtful])
    panels: dict[Expr, None] = {}
    live, longest, total = 1, 1, 0
    bare = not layout.packed  # its loops need no constant and only one temporary
    for reductions in groups:
        varying, invariant = loop_parts(reductions)
        panels |= dict.fromkeys(leaf for leaf in varying if leaf.op == "cell" and leaf.sides == Y_SIDE)
        live = max(live, len(reductions) + sum(part.sides == BOTH_SIDES for part in invariant))
        cost = sum(map(emit.cost, varying)) + sum(3 if each.op == "common" else 1 for each in reductions)
        longest, total = max(longest, cost), total + cost
        bare &= cost <= 2 and all(part.op != "abs" for part in varying)
    vectors = 4 if target.registers == 32 and live == 1 and len(panels) == 1 and longest <= 6 else 2
    spare = target.registers - (vectors + 1) * len(panels) - (1 if bare else 3)
    pairs = min(spare // live, _LONGEST_LOOP // longest + 1)
    vectors = max(1, min(vectors, pairs))
    rows = next((height for height in (6, 4, 3, 2) if height * vectors <= pairs), 1)
    lanes = target.vector_bits // layout.work.bits
    last_step = sum(emit.cost(part) for part in walk(hoisted.value) if not part.per_column)
    sums = tuple(each for group in groups for each in group)
    return Blocking(rows, vectors, lanes, tuple(panels), sums, total / 2 / lanes, (last_step + 20) / lanes)


@lru_cache(maxsize=256)
def tile_sizes(block: Blocking, layout: Layout, columns: int, sink_rows: int) -> tuple[dict[str, int], int]:
    """The sizes that the kernel takes as arguments, and the bytes of scratch memory that they need."""
    item = layout.work.bits // 8
    depth = max(1, min(columns, _DEEPEST_BYTES // item))
    row_bytes = depth * item * max(1, len(block.panels))
    strip = max(1, min(_WIDEST_STRIP, _STRIP_BYTES // row_bytes) // block.width) * block.width
    tile_rows = -(-(_TALLEST_TILE if columns > depth else sink_rows) // block.rows) * block.rows
    totals = len(block.reductions) * tile_rows * (strip + block.lanes) * 8
    return {"depth": depth, "strip": strip, "tile_rows": tile_rows}, strip * row_bytes + totals + _CACHE_LINE


_spare_scratch: list[NDArray[np.uint8]] = []


def with_scratch(size: int, arguments: dict[str, Any], run: Callable[[dict[str, Any]], int]) -> int:
    """Run a kernel with scratch memory, which is kept for the next one since fresh pages are slow to touch."""
    try:
        scratch = _spare_scratch.pop()
    except IndexError:
        scratch = np.zeros(size, np.uint8)
    arguments["scratch"] = scratch = scratch if len(scratch) >= size else np.zeros(size, np.uint8)
    result = run(arguments)
    _spare_scratch.append(scratch)
    return result


def aligned_scratch(fn: Function) -> Pointer:
    """The scratch memory that `with_scratch` passes, from its first whole cache line."""
    return fn.array("scratch", I8).aligned(_CACHE_LINE)


def write_tiles(fn: Function, plan: Plan, layout: Layout, port: Port) -> Value:
    """Send the block r0..r1 x c0..c1 to the port, and return the number of undefined pairs."""
    return _TileWriter(fn, plan, layout, port).write()


class _Tile(NamedTuple):
    i0: Value
    i1: Value
    j0: Value
    j1: Value


class _TileWriter:
    def __init__(self, fn: Function, plan: Plan, layout: Layout, port: Port) -> None:
        self.fn, self.layout, self.port, self.hoisted = fn, layout, port, hoist(plan)
        self.block = block = blocking(plan, layout, fn.target)
        self.work = layout.work.times(block.lanes)
        self.delivery = Delivery(fn, plan, layout, port)
        self.columns, self.depth, self.strip, self.tile_rows = map(
            fn.integer, ("stride", "depth", "strip", "tile_rows")
        )
        # One vector more than a strip: room for the last, ragged read, and rows that do not share a cache set.
        self.totals_stride = self.strip + block.lanes
        free = aligned_scratch(fn)
        self.regions: dict[Expr, Pointer] = {}
        for leaf in block.panels:
            self.regions[leaf] = free.cast(layout.stored)
            free += self.strip * self.depth * (layout.stored.bits // 8)
        for reduction in block.reductions:
            self.regions[reduction] = free.cast(layout.total_type(reduction, layout.work))
            free += self.tile_rows * self.totals_stride * 8

    def write(self) -> Value:
        fn, hoisted = self.fn, self.hoisted
        r0, r1, c0, c1 = map(fn.integer, ("r0", "r1", "c0", "c1"))
        with fn.spans(c0, c1, self.strip) as (j0, j1):
            with fn.spans(r0, r1.minimum(j1) if self.port.half else r1, self.tile_rows) as (i0, i1):
                tile = _Tile(i0, i1, j0, j1)
                for number, reductions in enumerate(passes([hoisted.value, hoisted.doubtful])):
                    with fn.spans(0, self.columns, self.depth) as (k0, k1):
                        with fn.when((self.columns > self.depth) | (i0.eq(r0) & (number == 0))):
                            self._pack(j0, j1, k0, k1)
                        self._accumulate(reductions, tile, k0, k1)
                with fn.loop(i0, i1) as i:
                    self.delivery.from_totals(
                        hoisted, i, j0, j1, lambda each, j: self._total(each, tile, i, j).load(self.block.lanes)
                    )
                self.port.tile_done(*tile)
        return self.delivery.undefined.value

    def _total(self, reduction: Expr, tile: _Tile, i: Value, j: Value) -> Pointer:
        return self.regions[reduction] + ((i - tile.i0) * self.totals_stride + (j - tile.j0))

    def _pack(self, j0: Value, j1: Value, k0: Value, k1: Value) -> None:
        fn, width = self.fn, self.block.width
        with fn.spans(j0, j1, width) as (first, last):
            for leaf in self.block.panels:
                panel = self.regions[leaf] + (first - j0) * self.depth
                # Spare lanes are never delivered, but stale bits in them could be slow subnormal numbers.
                with fn.when(last - first < width), fn.loop(0, k1 - k0) as k:
                    (panel + k * width).store(fn.constant(self.layout.stored.times(width), 0))
                rows = fn.array("y." + leaf.detail[1], self.layout.stored) + (first * self.columns + k0)
                transpose(rows, self.columns, panel, width, last - first, k1 - k0)

    def _accumulate(self, reductions: list[Expr], tile: _Tile, k0: Value, k1: Value) -> None:
        fn, block = self.fn, self.block
        with fn.loop(tile.i0, tile.i1, block.rows) as i:
            first = self.delivery.first_column(i, tile.j0)
            with fn.loop(first - (first - tile.j0) % block.width, tile.j1, block.width) as j:
                with fn.spans(k0, k1, emit.chunk_length(fn, reductions, self.work)) as (start, stop):
                    self._register_block(reductions, tile, i, j, k0, start, stop)

    def _register_block(
        self, reductions: list[Expr], tile: _Tile, i: Value, j: Value, k0: Value, start: Value, stop: Value
    ) -> None:
        fn, block, work = self.fn, self.block, self.work
        varying, invariants = loop_parts(reductions)
        # A ragged block repeats the last row of X, into rows of totals that are never delivered.
        rows = [(i + r).minimum(tile.i1 - 1) for r in range(block.rows)]
        places = [(r, v) for r in range(block.rows) for v in range(block.vectors)]
        corners = {each: self._total(each, tile, i, j) for each in block.reductions}
        row_offsets = [self.totals_stride * r for r in range(block.rows)]

        def total(reduction: Expr, r: int, v: int) -> Pointer:
            return corners[reduction] + row_offsets[r] + v * block.lanes

        def scope_before_loop(r: int, v: int) -> Scope:
            def read(leaf: Expr) -> Value:
                if leaf.op == "row":
                    return row_scalar(fn, leaf, work, rows[r], j + v * block.lanes)
                return total(leaf, r, v).load(block.lanes).to(work)

            scope = Scope(fn, work, read)
            for invariant in invariants:
                scope[invariant]
            return scope

        scopes = {place: scope_before_loop(*place) for place in places}
        sums = {(each, *place): fn.variable(emit.start(fn, each, work)) for place in places for each in reductions}
        x_rows = {
            leaf: [fn.array("x." + leaf.detail[1], self.layout.stored) + row * self.columns for row in rows]
            for leaf in varying
            if leaf.op == "cell" and leaf.sides == X_SIDE
        }
        panel_start = (j - tile.j0) * self.depth - k0 * block.width
        with fn.loop(start, stop) as k:

            @cache
            def load(leaf: Expr, position: int) -> Value:
                if leaf.op == "column":
                    return fn.array(leaf.detail, F64)[k].to(work).spread(block.lanes)
                if leaf.sides == X_SIDE:
                    return x_rows[leaf][position][k].spread(block.lanes)
                return (self.regions[leaf] + panel_start + k * block.width + position * block.lanes).load(block.lanes)

            for r, v in places:
                scope = scopes[r, v].inner(lambda leaf, at=(0, r, v): load(leaf, at[leaf.sides]))  # type: ignore[misc]
                for reduction in reductions:
                    so_far = sums[reduction, r, v]
                    so_far.value = emit.chunk_step(reduction, so_far.value, scope)

        chunks = {key: emit.chunk_total(key[0], so_far.value) for key, so_far in sums.items()}
        with fn.either(start.eq(0)) as (first_chunk, later_chunk):
            with first_chunk:
                for key, chunk in chunks.items():
                    place = total(*key)
                    place.store(chunk.to(place.element))
            with later_chunk:
                for key, chunk in chunks.items():
                    place = total(*key)
                    place.store(emit.combine(key[0], place.load(block.lanes), chunk.to(place.element)))
