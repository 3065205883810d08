"""Ranks within sparse rows, less the rank of zero, so that zeros stay zeros. A correlation ignores the shift."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from proxim.data.sparse import with_data
from proxim.engine.schedule import Workers
from proxim.engine.sparse.storage import by_row, row_widths
from proxim.jit.compiler import compile_kernel
from proxim.jit.function import Function
from proxim.jit.values import F64, I64


def sparse_ranks(matrix: Any, width: int, weights: NDArray[np.float64] | None, workers: Workers) -> Any:
    """Ties share their mean rank, a column counts as its weight, and gaps stay."""
    values, starts = matrix.data.astype(np.float64), matrix.indptr.astype(np.int64)
    amounts = np.ones(matrix.nnz) if weights is None else np.append(weights, 1).take(matrix.indices, mode="clip")
    zeros = np.maximum(row_widths(matrix, width, weights) - by_row(np.add, amounts, starts, 0.0), 0)
    out, kernel = values.copy(), compile_kernel(_write_ranks)

    def rank(start: int, stop: int) -> None:
        first, last = starts[start], starts[stop]
        rows = np.repeat(np.arange(start, stop), np.diff(starts[start : stop + 1]))
        order = np.lexsort((np.abs(values[first:last]), rows)) + first
        arrays = {"values": values, "amounts": amounts, "zeros": zeros, "starts": starts, "order": order, "out": out}
        kernel(arrays | {"start": start, "stop": stop})

    workers.over_rows(len(zeros), 400 * matrix.nnz / max(1, len(zeros)), rank)
    return with_data(matrix, out)


def _write_ranks(fn: Function) -> None:
    """Walks each row's entries outward from zero, one run of equal sizes at a time."""
    values, amounts, starts = fn.array("values", F64), fn.array("amounts", F64), fn.array("starts", I64)
    order = fn.array("order", I64) + -starts[fn.integer("start")]
    with fn.loop(fn.integer("start"), fn.integer("stop")) as row:
        above, below = (fn.variable(fn.array("zeros", F64)[row] * 0.5) for _ in range(2))
        at = fn.variable(starts[row])
        with fn.repeat() as next_run:
            first = at.value
            next_run(first < starts[row + 1])
            size, inner = abs(values[order[first]]), (above.value, below.value)
            next_run(size.eq(size))
            with fn.repeat() as only_while:
                entry = order[at.value]
                above.value += (values[entry] > 0).select(amounts[entry], 0)
                below.value += (values[entry] < 0).select(amounts[entry], 0)
                at.value += 1
                only_while(at.value < starts[row + 1])
                only_while(abs(values[order[at.value]]).eq(size))
            with fn.loop(first, at.value) as n:
                rank = (values[order[n]] > 0).select(inner[0] + above.value, -(inner[1] + below.value))
                fn.array("out", F64)[order[n]] = rank * 0.5
