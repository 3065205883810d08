"""The engine's front: a formula and two sets of rows, sent to any sink or evaluated for chosen pairs."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from proxim.engine import reranking
from proxim.engine.delivery import write_pair_by_pair
from proxim.engine.hoisted import compute_hoisted
from proxim.engine.operand import Arrays, Operand
from proxim.engine.routine import LONGEST_SINGLE_SUM, DenseReader, Layout, write_paired
from proxim.engine.schedule import Block, Workers
from proxim.engine.sinks.base import Sink
from proxim.engine.tiles import blocking, tile_sizes, with_scratch, write_tiles
from proxim.formula.graph import Expr
from proxim.formula.hoisting import hoist
from proxim.formula.lowering import Formula, Setting, lower
from proxim.jit import target
from proxim.jit.compiler import Kernel, compile_kernel
from proxim.jit.values import F32, F64

ORDINARY = 2.0**120  # within this size, and its inverse, fourth powers stay far inside float64
ORDINARY_SINGLE = 2.0**24


class Context(NamedTuple):
    """What a call brings besides the rows and the formula."""

    single: bool = False
    """The result is float32."""
    weights: NDArray[np.float64] | None = None
    """Positive, one per column. An operand must always be compared under the same ones."""
    presence: NDArray[np.float64] | None = None
    min_overlap: int = 1
    workers: Workers = Workers()
    width: int | None = None
    """The reference's number of columns, if it is not y's. Texts and sets can bring more."""

    @property
    def dtype(self) -> type[np.floating[Any]]:
        return np.float32 if self.single else np.float64


class Comparison:
    """The rows of x against those of y under one formula. `x is y` says that a row can meet itself.

    This class handles dense rows, and a subclass sparse ones; `compare` chooses.
    """

    def __init__(self, formula: Formula, x: Operand, y: Operand, context: Context) -> None:
        self.formula, self.x, self.y, self.context = formula, x, y, context
        self.survey = x.survey if x is y else x.survey | y.survey
        self.setting = setting = self._choose_setting()
        self.plan = self.pair_plan = lower(formula, setting)
        long_rows = setting.single and not setting.packed and y.width > LONGEST_SINGLE_SUM
        self.layout = Layout(self._choose_reader(), F32 if setting.single else F64, setting.packed, long_rows)
        finest = math.log2(self.survey.smallest) - (24 if setting.single else 53)
        if context.weights is not None:
            finest += math.log2(context.weights.min(initial=1))
        self.arguments: dict[str, Any] = {
            "width": y.width,
            "min_overlap": context.min_overlap,
            "finest": finest,
            "one": 1,
            "weights": context.weights,
            "presence": context.presence,
        }
        self._add("x.", self.row_arrays(x))
        self._add("y.", self.row_arrays(y))
        self.arguments["stride"] = self.arguments["y.values"].shape[-1]

    def _choose_setting(self) -> Setting:
        formula, context, survey, x, y = self.formula, self.context, self.survey, self.x, self.y
        weighted, gaps = context.weights is not None, survey.has_gaps
        packed = formula.binary and not weighted and not y.is_sparse
        remainder = x.remainder is not None or y.remainder is not None
        if not context.single or y.is_sparse:
            single = False
        elif packed:
            single = y.width < 2**24
        else:
            single = (
                formula.single_precision
                and x.values.dtype == y.values.dtype == np.float32
                and not (weighted or gaps or remainder)
                and 1 / ORDINARY_SINGLE < y.survey.largest < ORDINARY_SINGLE
            )
        extreme = not single and (survey.largest > ORDINARY or survey.smallest < 1 / ORDINARY)
        return Setting(single, gaps, weighted, packed, remainder, extreme, context.presence is not None)

    def _choose_reader(self) -> type[DenseReader]:
        if self.formula.reranks and self.setting.gaps:
            return reranking.WeightedRerankingReader if self.setting.weighted else reranking.RerankingReader
        return DenseReader

    def row_arrays(self, rows: Operand) -> Arrays:
        """The arrays that the pair routine reads."""
        arrays = rows.arrays(self.setting)
        if self.layout.reader is DenseReader:
            return arrays
        return arrays | {"order": rows.derived("order", lambda: reranking.sorted_positions(rows.values))}

    def _add(self, prefix: str, arrays: Arrays) -> None:
        for name, array in arrays.items():
            self.arguments[prefix + name] = array

    def hoisted(self, rows: Operand, planes: tuple[Expr, ...], scalars: tuple[Expr, ...]) -> Arrays:
        """These expressions' values for each row, as "plane0", "plane1", ... and "scalars"; computed once."""
        threads = self.context.workers.threads
        return rows.derived(
            (self.layout, planes, scalars), lambda: self.compute_hoisted(rows, planes, scalars, threads)
        )

    def compute_hoisted(
        self, rows: Operand, planes: tuple[Expr, ...], scalars: tuple[Expr, ...], threads: int | None
    ) -> Arrays:
        arguments = self.arguments | {"x." + name: array for name, array in self.row_arrays(rows).items()}
        return compute_hoisted(planes, scalars, self.layout, arguments, rows.count, Workers(threads))

    def fill(self, sink: Sink, rows: range | None = None) -> int:
        """Send all pairs, or those of a range of rows of x, to a sink. Returns how many were undefined."""
        whole = Block(*((0, self.x.count) if rows is None else (rows.start, rows.stop)), 0, self.y.count)
        work, cycles = self.plain_work(sink)
        return self.context.workers.over_blocks(whole, sink.port.half, cycles, work)

    def search(self, sink: Sink) -> int:
        """Like `fill`, for a sink with a cut-off, so pairs that are sure to lie beyond it may be passed over."""
        return self.fill(sink)

    def plain_work(self, sink: Sink) -> tuple[Callable[[Block], int], float]:
        """The function that sends every pair of a block to a sink, and about how many cycles a pair takes."""
        columns = self.arguments["stride"]
        if self.layout.reader is not DenseReader:
            kernel = compile_kernel(write_pair_by_pair, self.plan, self.layout, sink.port)
            return self.block_work(kernel, sink, {}, self.layout.reader.scratch_per_column * columns), 40 * columns
        hoisted = hoist(self.plan)
        if hoisted.planes or hoisted.scalars:
            self._add("x.", self.hoisted(self.x, hoisted.planes, hoisted.scalars))
            self._add("y.", self.hoisted(self.y, hoisted.planes, hoisted.scalars))
        block = blocking(self.plan, self.layout, target.host())
        sizes, scratch = tile_sizes(block, self.layout, columns, sink.tile_rows)
        kernel = compile_kernel(write_tiles, self.plan, self.layout, sink.port)
        cycles = block.cycles_per_column * columns + block.cycles_to_finish
        return self.block_work(kernel, sink, sizes, scratch), cycles

    def block_work(self, kernel: Kernel, sink: Sink, extra: dict[str, Any], scratch: int) -> Callable[[Block], int]:
        """The function that runs a kernel, which takes r0, r1, c0 and c1, on one block."""

        def work(block: Block) -> int:
            arguments = {**self.arguments, **sink.arguments, **extra}
            arguments["r0"], arguments["r1"], arguments["c0"], arguments["c1"] = block
            return with_scratch(scratch, arguments, lambda arguments: sink.run(kernel, arguments))

        return work

    def paired(self, left: NDArray[np.int64], right: NDArray[np.int64]) -> tuple[NDArray[Any], int]:
        """The value of row left[n] of x and row right[n] of y for each n, and how many were undefined."""
        out = np.empty(len(left), self.context.dtype)
        kernel = compile_kernel(write_paired, self.pair_plan, self.layout, self.context.single)
        scratch = self.layout.reader.scratch_per_column * self.y.width

        def work(start: int, stop: int) -> int:
            arguments = {**self.arguments, "left": left, "right": right, "out": out, "start": start, "stop": stop}
            return with_scratch(scratch, arguments, kernel)

        return out, self.context.workers.over_rows(len(left), self.cycles_per_pair_routine(), work)

    def cycles_per_pair_routine(self) -> float:
        return 3 * int(self.arguments["stride"]) + 30


def compare(formula: Formula, x: Operand, y: Operand, context: Context) -> Comparison:
    """The comparison that suits how the rows are stored."""
    if x.is_sparse or y.is_sparse:
        from proxim.engine.sparse.comparison import compare_sparse

        return compare_sparse(formula, x, y, context)
    return Comparison(formula, x, y, context)
