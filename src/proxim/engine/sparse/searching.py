"""Searches that pass over most pairs, where a filter applies and is estimated to beat a scan."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from proxim.engine.operand import Arrays, Operand
from proxim.engine.schedule import Block, Workers
from proxim.engine.sinks.base import Sink
from proxim.engine.sinks.nearest import NearestSink
from proxim.engine.sinks.within import WithinSink
from proxim.engine.sparse import filters
from proxim.engine.sparse.candidates import UNMET, write_prefixes, write_sharing
from proxim.engine.sparse.intervals import Interval
from proxim.engine.sparse.postings import SPARE, Postings
from proxim.engine.sparse.splitting import ONE, weighted_total
from proxim.engine.sparse.storage import by_row
from proxim.formula.functions import sqrt
from proxim.formula.graph import X_SIDE, Y_SIDE, Expr, X, swap_sides
from proxim.jit.compiler import Kernel, compile_kernel

if TYPE_CHECKING:
    from proxim.engine.sparse.comparison import SparseComparison

Marks = NDArray[np.bool_]

_SMALL_JOB = 2e8  # cycles; a scan this short is over before a filter would be ready
_MEETING = 15  # cycles for each posting or exposed row that a candidate kernel visits
_PREPARING = 60  # cycles for each entry, to cut prefixes
_REHEARSED_ROWS = 64


def pruned_search(comparison: SparseComparison, sink: Sink) -> int | None:
    """Run the search and return the number of undefined pairs; or do nothing and return None."""
    x, y, sums = comparison.x, comparison.y, comparison.sparse.sums
    if len(sums or ()) != 1 or comparison.setting.extreme or y.width > comparison.arguments["width"]:
        return None
    if not (x.values.nnz and y.values.nnz):
        return None
    small = _SMALL_JOB / (100 if y.is_kept else 1)
    if not _cheaper(small, x.count * (y.count * 3 + y.values.nnz / 4)):
        return None
    counts = y.derived("counts", lambda: np.bincount(comparison.slots(y), minlength=comparison.columns().count))
    lengths = counts[comparison.slots(x)]
    scan = comparison.scan_cycles(lengths).sum()
    sharing = by_row(np.add, lengths, comparison.arguments["x.starts"], 0.0) * _MEETING
    if not _cheaper(small, scan):
        return None
    if isinstance(sink, WithinSink) and comparison.sparse.product is not None:
        rival = min(scan, sharing.sum())
        worthwhile = _cheaper(_PREPARING * (x.values.nnz + y.values.nnz), rival)
        if worthwhile and (undefined := _by_prefixes(comparison, sink, counts, rival)) is not None:
            return undefined
    return _by_sharing(comparison, sink, sharing, scan) if _cheaper(sharing.sum(), scan) else None


def _cheaper(cycles: float, than: float) -> bool:
    """Every choice of kernel by cost is made here. None changes a result."""
    return cycles < than


def _is_beyond(sink: Sink, values: Any, limit: Any) -> Any:
    """Whether values, once rounded to the result's type, are farther than a limit. NaN is not."""
    with np.errstate(over="ignore"):
        values, limit = (np.asarray(each, np.float32 if sink.port.single else np.float64) for each in (values, limit))
    return values < limit if sink.port.larger_is_closer else values > limit


def _by_sharing(comparison: SparseComparison, sink: Sink, cycles: NDArray[np.float64], rival: float) -> int | None:
    """Pass over the pairs that share no column."""
    x, y, arguments, port = comparison.x, comparison.y, comparison.arguments, sink.port
    (x_exposed, x_ends), (y_exposed, y_ends) = (_empty_rows_and_ends(comparison, rows) for rows in (x, y))
    ends = {X_SIDE: x_ends, Y_SIDE: y_ends}
    closest = filters.closest_without_sharing(comparison.sparse, arguments, ends, port.larger_is_closer)
    whole, undefined = Block(0, x.count, 0, y.count), 0
    if np.isnan(closest):
        return None
    if isinstance(sink, NearestSink):
        # Ties go to the lower row. So once the first rows of y have given a row k neighbors that are no farther
        # than a pair that shares nothing, no later such pair can displace them.
        first = min(y.count, -(-(2 * sink.arguments["k"] + 16) // SPARE) * SPARE)
        undefined = comparison.scan(sink, Block(0, first, 0, y.count) if port.half else Block(0, x.count, 0, first))
        whole = Block(first if port.half else 0, x.count, first, y.count)
        x_exposed = x_exposed | _is_beyond(sink, sink.arguments["cutoffs"][: x.count], closest)
        y_exposed = x_exposed if port.half else y_exposed
    elif not _is_beyond(sink, closest, sink.arguments["threshold"]):
        return None
    if whole.c0 == whole.c1:
        return undefined
    cycles = cycles + _exposure_cycles(x_exposed, y_exposed)
    if not _cheaper(cycles.sum(), rival):
        return undefined + comparison.scan(sink, whole)
    kernel = compile_kernel(write_sharing, comparison.sparse, comparison.layout, port, comparison.narrow)
    work = _work(comparison, sink, kernel, comparison.index_arguments() | _exposure(x_exposed, y_exposed))
    return undefined + comparison.run(work, whole, port.half, cycles, None)


def _empty_rows_and_ends(comparison: SparseComparison, rows: Operand) -> tuple[Marks, list[Interval]]:
    """Marks the rows that store nothing, and gives the ends of each hoisted scalar over the others."""
    hoisted = comparison.sparse.hoisted

    def find() -> tuple[Marks, list[Interval]]:
        empty = np.diff(rows.values.indptr) == 0
        scalars = comparison.hoisted(rows, hoisted.planes, hoisted.scalars)["scalars"][:, np.flatnonzero(~empty)]
        return empty, [(values.min(), values.max()) for values in scalars]

    return rows.derived(("ends", hoisted.scalars), find)


def _by_prefixes(comparison: SparseComparison, sink: WithinSink, counts: NDArray[Any], rival: float) -> int | None:
    """Pass over the pairs whose dot product cannot reach what the threshold needs."""
    x, y, sparse, port = comparison.x, comparison.y, comparison.sparse, sink.port
    assert sparse.product is not None
    weight, u, v = sparse.product
    alike = x is y and u is swap_sides(v)
    units = {X_SIDE: _unit_rows(comparison, x, weight, u), Y_SIDE: _unit_rows(comparison, y, weight, swap_sides(v))}
    groups = {side: filters.Groups(rows["lengths"]) for side, rows in units.items()}
    if not all(each.of_row.any() for each in groups.values()):
        return None
    needed = filters.needed_cosines(
        sparse,
        comparison.arguments,
        groups,
        any((rows["values"] < 0).any() for rows in units.values()),
        lambda ends: _is_beyond(sink, ends[port.larger_is_closer], sink.arguments["threshold"]),
    )
    limits = filters.suffix_limits(needed, groups)
    x_exposed, y_exposed = (np.isinf(limits[side]) for side in (X_SIDE, Y_SIDE))
    if x_exposed.mean() > 0.5:
        return None
    classes, workers = filters.frequency_classes(counts), Workers(comparison.context.workers.threads)
    query = filters.prefixes(units[X_SIDE], classes, limits[X_SIDE], workers)
    alike = alike and np.array_equal(limits[X_SIDE], limits[Y_SIDE])
    indexed = query if alike else filters.prefixes(units[Y_SIDE], classes, limits[Y_SIDE], workers)
    postings = Postings(indexed.starts, indexed.slots, len(counts), {"values": indexed.values})
    arguments = postings.arguments | _exposure(x_exposed, y_exposed)
    arguments |= {"query.starts": query.starts, "query.slots": query.slots, "query.values": query.values}
    arguments |= {"x.suffix": query.suffix, "x.group": groups[X_SIDE].of_row, "needed": needed}
    arguments |= {"y.suffix": indexed.suffix, "y.group": groups[Y_SIDE].of_row}
    cycles = _MEETING * by_row(np.add, postings.lengths[query.slots], query.starts, 0.0)
    cycles += _exposure_cycles(x_exposed, y_exposed)
    if not _cheaper(cycles.sum(), rival):
        return None

    # How many pairs pass the filter depends on the data, so try some rows.
    kernel = compile_kernel(write_prefixes, sparse, comparison.layout, port)
    usual = np.flatnonzero(~x_exposed)
    sample = usual[:: -(-len(usual) // _REHEARSED_ROWS)].tolist()
    rehearsal = _work(comparison, WithinSink(0, 0, port), kernel, arguments | {"rehearse": 1})
    passed = sum(rehearsal(Block(row, row + 1, 0, y.count)) for row in sample) / len(sample) * (1 + port.half)
    empty = {side: np.diff(rows["starts"]) == 0 for side, rows in units.items()}  # their merge joins end at once
    merges = np.where(x_exposed, y.count, max(0, passed - empty[Y_SIDE].sum())) * ~empty[X_SIDE]
    cycles += merges * comparison.merge_cycles()
    if not _cheaper(cycles.sum(), rival):
        return None
    work = _work(comparison, sink, kernel, arguments | {"rehearse": 0})
    return comparison.run(work, Block(0, x.count, 0, y.count), port.half, cycles, None)


def _unit_rows(comparison: SparseComparison, rows: Operand, weight: Expr, factor: Expr) -> dict[str, Any]:
    """One factor of the dot product, written in X, as rows of length 1; and the lengths that they had."""
    length = sqrt(weighted_total(weight, factor * factor, X != 0))
    found = comparison.hoisted(rows, (factor * (ONE / length) * sqrt(weight),), (length,))
    entries = {"starts": comparison.row_arrays(rows)["starts"], "slots": comparison.slots(rows)}
    return entries | {"values": found["plane0"], "lengths": found["scalars"][0, : rows.count]}


def _exposure(x_exposed: Marks, y_exposed: Marks) -> dict[str, Any]:
    return {"is_exposed": x_exposed, "exposed_rows": np.flatnonzero(y_exposed).astype(np.int64)}


def _exposure_cycles(x_exposed: Marks, y_exposed: Marks) -> NDArray[Any]:
    return np.where(x_exposed, _MEETING * len(y_exposed), _MEETING * np.count_nonzero(y_exposed) + 50)


def _work(comparison: SparseComparison, sink: Sink, kernel: Kernel, extra: dict[str, Any]) -> Callable[[Block], int]:
    """Runs a candidate kernel. Each thread has its own sums, which the kernel leaves as clean as it found them."""
    size = comparison.y.count + SPARE
    spare: list[Arrays] = comparison.y.derived("spare sums", list)

    def work(block: Block) -> int:
        try:
            own = spare.pop()
        except IndexError:
            own = {"sums": np.full(size, UNMET), "met": np.empty(size, np.int32)}
        undefined = comparison.block_work(kernel, sink, extra | own, 0)(block)
        spare.append(own)
        return undefined

    return work
