"""The engine's front for sparse rows: it picks a kernel from the plan's properties, and cuts the work into blocks."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from proxim.engine.comparison import Comparison, Context
from proxim.engine.delivery import write_pair_by_pair
from proxim.engine.hoisted import PADDING
from proxim.engine.operand import Arrays, Operand
from proxim.engine.routine import DenseReader
from proxim.engine.schedule import LONGEST_BLOCK, ONE_BLOCK, Block, Workers
from proxim.engine.sinks.base import Sink
from proxim.engine.sparse import scanning
from proxim.engine.sparse.merging import SparseReader, write_hoisted
from proxim.engine.sparse.planning import sparse_plan
from proxim.engine.sparse.postings import SPARE, Columns, Postings
from proxim.engine.sparse.searching import pruned_search
from proxim.engine.sparse.splitting import LONGEST_RUN
from proxim.engine.sparse.storage import by_row, filled
from proxim.formula.graph import Expr
from proxim.formula.lowering import Formula
from proxim.jit.compiler import compile_kernel

# Work is estimated in processor cycles.
_MERGE_STEP, _POSTING, _PANEL_CELL, _CURSOR, _FINISH = 10, 3.0, 0.5, 25, 2.0
_INDEX, _INDEX_ENTRY = 1_000_000, 40
_DOUBTFUL_SHARE = 0.01  # even if all its pairs turn out doubtful, a block then takes about a second


def compare_sparse(formula: Formula, x: Operand, y: Operand, context: Context) -> Comparison:
    """The comparison for rows of which one side or both are sparse."""
    if formula.reranks and (x.survey.has_gaps or y.survey.has_gaps):
        reason = "Ranking each pair's shared columns afresh", 'Pass missing="drop", or use pearson.'
    elif x.remainder is not None or y.remainder is not None:
        reason = "Keeping the digits that float64 lacks", "Convert the dense rows to float64, or pass both sides dense."
    else:
        return SparseComparison(formula, _as_sparse(x), _as_sparse(y), context)

    def as_dense(rows: Operand) -> Operand:
        width = y.width if context.width is None else context.width
        return rows.derived("dense", lambda: Operand(filled(rows.values, width, *reason))) if rows.is_sparse else rows

    return Comparison(formula, as_dense(x), as_dense(y), context)


def _as_sparse(rows: Operand) -> Operand:
    dtype = np.promote_types(rows.values.dtype, np.float32)
    return rows if rows.is_sparse else rows.derived("sparse", lambda: Operand(csr_array(rows.values, dtype=dtype)))


class SparseComparison(Comparison):
    """Two sets of sparse rows. All arithmetic is in float64, whatever the result's type."""

    def __init__(self, formula: Formula, x: Operand, y: Operand, context: Context) -> None:
        super().__init__(formula, x, y, context)
        width = y.width if context.width is None else context.width
        unseen = max(x.width, y.width) - width
        long_rows = y.derived("longest", lambda: int(np.diff(y.values.indptr).max(initial=0))) > LONGEST_RUN
        self.sparse = sparse_plan(self.plan, formula.binary and not self.setting.weighted, unseen > 0, long_rows)
        self.arguments |= {"stride": width, "width": width, **_column_arrays(context, width, unseen)}
        self.pair_plan, hoisted = self.sparse.pair, self.sparse.hoisted
        self._add("x.", self.hoisted(x, hoisted.planes, hoisted.scalars))
        self._add("y.", self.hoisted(y, hoisted.planes, hoisted.scalars))
        self.narrow = y.values.dtype != np.float64

    def _choose_reader(self) -> type[DenseReader]:
        return SparseReader

    def row_arrays(self, rows: Operand) -> Arrays:
        def convert() -> Arrays:
            matrix = rows.values
            return {
                "starts": matrix.indptr.astype(np.int64),
                "columns": np.concatenate([matrix.indices, [0]], dtype=np.int64),
                "values": np.concatenate([matrix.data, [0]], dtype=np.float64),
            }

        return rows.derived("entries", convert)

    def compute_hoisted(
        self, rows: Operand, planes: tuple[Expr, ...], scalars: tuple[Expr, ...], threads: int | None
    ) -> Arrays:
        kernel, size = compile_kernel(write_hoisted, planes, scalars, self.layout), rows.values.nnz
        arrays = {f"plane{n}": np.zeros(size + 1) for n in range(len(planes))}
        arrays["scalars"] = np.zeros((len(scalars), rows.count + PADDING))
        arguments = self.arguments | {"x." + name: array for name, array in self.row_arrays(rows).items()} | arrays
        cycles = 4 * (len(planes) + len(scalars)) * _mean_length(rows) + 30
        Workers(threads).over_rows(rows.count, cycles, lambda a, b: kernel({**arguments, "start": a, "stop": b}))
        return arrays

    # Pair by pair

    def cycles_per_pair_routine(self) -> float:
        return self._merge_step() * (_mean_length(self.x) + _mean_length(self.y)) + 40

    def _merge_step(self) -> float:
        return _MERGE_STEP * self.sparse.merge_passes

    def merge_cycles(self) -> NDArray[np.float64]:
        """For each row of x, about what a merge join with a row of y takes."""
        cycles: NDArray[np.float64] = self._merge_step() * (np.diff(self.arguments["x.starts"]) + _mean_length(self.y))
        return cycles + 40

    # The inverted index

    def columns(self) -> Columns:
        return self.y.derived("columns", lambda: Columns(self.arguments["y.columns"][:-1], self.y.width))

    def slots(self, rows: Operand) -> NDArray[np.int64]:
        """The slot in y's index of each of the rows' entries."""
        return self.columns().own_slots if rows is self.y else self._query_slots

    @cached_property
    def _query_slots(self) -> NDArray[np.int64]:
        return self.columns().slots(self.arguments["x.columns"][:-1])

    def postings(self) -> Postings:
        hoisted, y = self.sparse.hoisted, self.y

        def build() -> Postings:
            names = [leaf.detail[1] for leaf in scanning.y_cells(self.sparse.sums or ())]
            cells = {name: self.arguments["y." + name] for name in names}
            cells["values"] = y.values.data.astype(np.float32 if self.narrow else np.float64, copy=False)
            return Postings(self.arguments["y.starts"], self.slots(y), self.columns().count, cells)

        return y.derived(("postings", hoisted.planes, self.sparse.sums), build)

    def index_arguments(self) -> dict[str, Any]:
        """The rows of x as queries, and the postings of y."""
        query = {"query." + name[2:]: array for name, array in self.arguments.items() if name.startswith("x.")}
        return query | {"query.slots": self.slots(self.x)} | self.postings().arguments

    def scan_cycles(self, lengths: NDArray[Any]) -> NDArray[np.float64]:
        """For each row of x, about what a scan of all of y takes, given how many of its rows store each entry."""
        count = self.y.count
        cycles = np.minimum(lengths * _POSTING, count * _PANEL_CELL) + _CURSOR * (count / scanning.STRIP + 1)
        return by_row(np.add, cycles, self.arguments["x.starts"], 0.0) + float(count * _FINISH)

    # All pairs

    def fill(self, sink: Sink, rows: range | None = None) -> int:
        rows = range(self.x.count) if rows is None else rows
        return self.scan(sink, Block(rows.start, rows.stop, 0, self.y.count))

    def search(self, sink: Sink) -> int:
        undefined = pruned_search(self, sink)
        return self.fill(sink) if undefined is None else undefined

    def scan(self, sink: Sink, whole: Block) -> int:
        """Send all the pairs of a block to a sink."""
        if whole.r0 >= whole.r1 or whole.c0 >= whole.c1:
            return 0
        sparse, cycles = self.sparse, self.merge_cycles() * self.y.count
        if sparse.sums is None or (not self.y.is_kept and cycles.sum() < _INDEX + _INDEX_ENTRY * self.y.values.nnz):
            kernel = compile_kernel(write_pair_by_pair, sparse.pair, self.layout, sink.port)
            return self.run(self.block_work(kernel, sink, {}, 0), whole, sink.port.half, cycles, 1)
        postings, starts = self.postings(), self.arguments["x.starts"]
        kernel = compile_kernel(scanning.write_scan, sparse, self.layout, sink.port, self.narrow)
        ends = starts[np.minimum(np.arange(self.x.count) + scanning.TILE_ROWS, self.x.count)]
        scratch = scanning.scratch_bytes(len(sparse.sums), int((ends - starts[:-1]).max()))
        work = self.block_work(kernel, sink, self.index_arguments() | postings.panels, scratch)
        cycles *= _DOUBTFUL_SHARE * (sparse.pair.careful is not None)
        cycles += self.scan_cycles(postings.lengths[self.slots(self.x)])
        return self.run(work, whole, sink.port.half, cycles, scanning.TILE_ROWS)

    def run(
        self, work: Callable[[Block], int], whole: Block, half: bool, cycles: NDArray[np.float64], tile_rows: int | None
    ) -> int:
        """Work through a block, given each row's cycles against all of y. Without `tile_rows`, rows are never cut."""
        if cycles.sum() < ONE_BLOCK:
            return work(whole)
        rows = np.arange(whole.r0, whole.r1)
        cycles = cycles[rows] * ((whole.c1 - np.clip(rows * half, whole.c0, whole.c1)) / self.y.count)
        workers = self.context.workers
        threads = workers.for_work(cycles.sum())
        longest = LONGEST_BLOCK if threads == 1 else min(LONGEST_BLOCK, cycles.sum() / threads / 8)
        blocks = list(_blocks(whole, half, cycles, longest, tile_rows))
        return workers.run(blocks, len(blocks), work, threads)


def _blocks(
    whole: Block, half: bool, cycles: NDArray[np.float64], longest: float, tile_rows: int | None
) -> Iterator[Block]:
    """Blocks of about equal work: whole tiles of rows, or pieces of one tile that is too much."""
    height = tile_rows or 1
    tiles = np.add.reduceat(cycles, np.arange(0, len(cycles), height))
    heavy = tiles > longest
    begins = (np.diff((np.cumsum(tiles) - tiles) // longest, prepend=-1) > 0) | heavy | np.roll(heavy, 1)
    for first, last in pairwise([*np.flatnonzero(begins).tolist(), len(tiles)]):
        r0, r1 = whole.r0 + first * height, min(whole.r0 + last * height, whole.r1)
        c0 = max(whole.c0, r0 - r0 % SPARE) if half and tile_rows else whole.c0
        pieces = math.ceil(tiles[first] / longest) if tile_rows and heavy[first] else 1
        # A piece is wider than a tile is tall, so that a tile on the diagonal lies within its first piece.
        width = max(math.ceil((whole.c1 - c0) / pieces / SPARE) * SPARE, height + SPARE)
        for start in range(c0, whole.c1, width):
            yield Block(r0, r1, start, min(start + width, whole.c1))


def _mean_length(rows: Operand) -> float:
    return float(rows.values.nnz / max(1, rows.count))


def _column_arrays(context: Context, width: int, unseen: int) -> dict[str, Any]:
    """What a sparse plan's `column` leaves name, and their totals over the reference's columns, each in two floats."""
    arrays: dict[str, Any] = {} if context.weights is None else {"weights": context.weights}
    if context.presence is not None:
        weights = arrays.get("weights", 1)
        arrays |= {"always": weights * (1 - context.presence), "if_present": weights * context.presence}
    for name, amounts in list(arrays.items()):
        total = amounts.sum(dtype=np.longdouble)
        arrays |= {name + ".sum": float(total), name + ".rest": float(total - float(total))}
        if unseen:
            arrays[name] = np.pad(amounts, (0, unseen), constant_values=name != "if_present")
    if unseen:
        arrays |= {"unseen": np.zeros(width + unseen), "unseen.sum": 0, "unseen.rest": 0}
        arrays["unseen"][width:] = 1
    return arrays
