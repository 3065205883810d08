"""Ranks within rows: once per row, or, where rows have gaps, afresh for each pair over the columns they share."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from proxim.engine.routine import PREFIX, DenseReader, Layout
from proxim.engine.schedule import Workers
from proxim.formula.graph import BOTH_SIDES
from proxim.jit.compiler import compile_kernel
from proxim.jit.function import Function
from proxim.jit.values import F64, I8, I64, Pointer, Value


def sorted_positions(values: NDArray[Any]) -> NDArray[np.int64]:
    """Each row's columns from its lowest value to its highest, gaps last."""
    return np.argsort(values, axis=1).astype(np.int64, copy=False)


def ranks(values: NDArray[Any], weights: NDArray[np.float64] | None, workers: Workers) -> NDArray[np.float64]:
    """Ranks within each row, less 1/2. Ties share their mean, a column counts as its weight, and gaps stay."""
    values, out = values.astype(np.float64, copy=False), np.empty(values.shape)
    kernel = compile_kernel(_write_ranks, weights is not None)

    def rank(start: int, stop: int) -> None:
        rows = values[start:stop]
        arguments = {"values": rows, "order": sorted_positions(rows), "out": out[start:stop], "weights": weights}
        kernel(arguments | {"stride": values.shape[1], "count": stop - start})

    workers.over_rows(len(values), 60 * values.shape[1], rank)
    return out


def _write_ranks(fn: Function, weighted: bool) -> None:
    with fn.loop(0, fn.integer("count")) as row:
        start = row * fn.integer("stride")
        values = fn.array("values", F64) + start
        _rank_shared(fn, values, values, fn.array("order", I64) + start, fn.array("out", F64) + start, weighted)


def _rank_shared(fn: Function, own: Pointer, other: Pointer, order: Pointer, out: Pointer, weighted: bool) -> None:
    """out = the ranks of `own` among the columns that `other` has too, and NaN elsewhere.

    A rank is the mean of the weight below a value and the weight up to it: one sweep upward finds the first, and one
    downward the second, with no branch that depends on the data.
    """
    width = fn.integer("stride")
    passed, edge, previous = (fn.variable(fn.constant(F64, start)) for start in (0, 0, np.nan))

    def advance(k: Value, direction: int) -> Value:
        shared = own[k].neither_nan(other[k])
        edge.value = own[k].ne(previous.value).select(passed.value, edge.value)
        weight = fn.array("weights", F64)[k] if weighted else fn.constant(F64, 1)
        passed.value += shared.select(weight, 0) * direction
        previous.value = own[k]
        return shared

    with fn.loop(0, width) as n:
        advance(k := order[n], 1)
        out[k] = edge.value
    previous.value = np.nan
    with fn.loop(0, width) as n:
        shared = advance(k := order[width - 1 - n], -1)
        out[k] = shared.select((out[k] + edge.value) * 0.5, np.nan)


class RerankingReader(DenseReader):
    """Reads one pair's ranks among its shared columns, which it first writes to scratch memory."""

    lanes = 1
    scratch_per_column = 16
    weighted = False

    def __init__(self, fn: Function, layout: Layout, rows: dict[int, list[Value]]) -> None:
        super().__init__(fn, layout, rows)
        width = fn.integer("stride")
        stored = {side: DenseReader.row(self, side, "values", index) for side, (index,) in rows.items()}
        self._ranks = {side: fn.array("scratch", I8).cast(F64) + width * (side - 1) for side in rows}
        for side, (index,) in rows.items():
            order = fn.array(PREFIX[side] + "order", I64) + index * width
            _rank_shared(fn, stored[side], stored[BOTH_SIDES - side], order, self._ranks[side], self.weighted)

    def row(self, side: int, name: str, index: Value) -> Pointer:
        return self._ranks[side]


class WeightedRerankingReader(RerankingReader):
    """The same, with each column counted as its weight."""

    weighted = True
