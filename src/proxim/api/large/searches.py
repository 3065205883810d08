"""Neighbors and pairs, a band of rows at a time, in the order of the whole result."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import combinations, starmap
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from proxim.api.large.blocks import Band, Blocks, How, Tile, Tiling, stacked
from proxim.api.large.pieces import TILES_PER_SLOT, block_height
from proxim.api.large.tasks import Fold, Runner, Task
from proxim.engine import search
from proxim.engine.comparison import Comparison
from proxim.engine.operand import Operand
from proxim.engine.schedule import Block, Workers
from proxim.engine.sinks.nearest import NearestPort, NearestSink
from proxim.engine.sinks.within import TooManyPairs
from proxim.results.layout import spans

BAND_ENTRIES = 2**20
"""The most neighbors or pairs that a band holds, unless one row has more."""
_TALLEST_BLOCK = 2**16  # on a cluster, which keeps a task to seconds
_SHORT_TILES_PER_SLOT = 24  # the last tiles leave slots idle, so they should be short
_FEW_BLOCKS = 8  # times the usual size; each further block of the reference starts a row's search afresh
_TREE_WIDTH = 8


class Found(NamedTuple):
    """Pairs of prepared rows, by their places in their sides."""

    left: NDArray[np.int64]
    right: NDArray[np.int64]
    values: NDArray[Any]
    undefined: int


def _spread(tiling: Tiling, runner: Runner) -> tuple[Tiling, bool]:
    """Cut rows in memory into blocks for a cluster, and say if each tile had best stand for its mirror image too.

    That halves the work but takes many blocks, and a search tree does best with few.
    """
    x, y = tiling.x, tiling.y
    half = tiling.symmetric and not (tiling.formula.embedding and y.side.operand.width <= _TREE_WIDTH)
    if runner.is_remote:
        tiles = _SHORT_TILES_PER_SLOT if half else TILES_PER_SLOT
        height = min(block_height(x.length, x.cells_per_row, runner, tiles), _TALLEST_BLOCK)
        width = height if half else _FEW_BLOCKS * y.tallest
        tiling = tiling.cut(width if tiling.same else height, width, Blocks.spread)
    return tiling, half


def _tallest(tiling: Tiling, runner: Runner) -> int:
    """The most rows in a band: on a cluster, few enough for every slot to get several tiles."""
    tiles = tiling.x.length * len(tiling.y.tasks)
    return (
        min(_TALLEST_BLOCK, 1 + tiles // (_SHORT_TILES_PER_SLOT * runner.slots))
        if runner.is_remote
        else tiling.x.length
    )


def _undefined(tile: Tile, comparison: Comparison, counted: int) -> int:
    if comparison.x is comparison.y:
        return counted * (1 + comparison.formula.symmetric)
    if tile.own and counted:
        counted -= comparison.paired(np.arange(comparison.x.count), np.arange(tile.rows.start, tile.rows.stop))[1]
    return counted * (1 + tile.mirrored)


def nearest(tiling: Tiling, runner: Runner, k: int, *, streams: bool) -> Generator[Found]:
    """Yield each band's neighbors, by row and then nearest first."""
    if not k:
        return
    port = NearestPort(tiling.context.single, larger_is_closer=tiling.formula.larger_is_closer)
    tiling, half = _spread(tiling, runner)
    x, work = tiling.x, partial(_nearest_in_tile, k)
    # Offering each pair to both its rows means keeping every row's neighbors until the end.
    fits = not streams or x.length * k <= 8 * BAND_ENTRIES
    if half and fits and len(x.tasks) > 1 and not x.side.operand.is_sparse:
        indices, values, undefined = _nearest_by_halves(tiling, runner, k, port)
        for span in spans(x.length, k):
            yield _listed(span.start, indices[span], values[span], 0 if span.start else undefined)
        return
    height = min(_tallest(tiling, runner), BAND_ENTRIES // k)
    bands = tiling.bands(lambda: height)
    yield from runner.run(tiling.fold(band, work, partial(_merge_nearest, band, k, port)) for band in bands)


def _nearest_by_halves(
    tiling: Tiling, runner: Runner, k: int, port: NearestPort
) -> tuple[NDArray[Any], NDArray[Any], int]:
    """Search each block within itself, and then each two blocks, starting from the cut-offs found so far."""
    sink, bands = NearestSink(tiling.x.length, k, port), list(tiling.bands(lambda: tiling.x.length))

    def run(tasks: Iterable[Task], start: float, step: float) -> int:
        folds = (Fold([task], span=(start + n * step, start + (n + 1) * step)) for n, task in enumerate(tasks))
        with closing(runner.run(folds)) as parts:
            return _offer(sink, 0, parts)

    def between(first: Band, second: Band) -> Task:
        cutoffs = np.concatenate([sink.cutoffs[band.start : band.stop] for band in (first, second)])
        return tiling.task(first, second.block, partial(_nearest_both_ways, k, cutoffs), half=True)

    alone = (tiling.task(band, band.block, partial(_nearest_in_tile, k), half=True) for band in bands)
    undefined = run(alone, 0, 1 / len(bands) ** 2)
    undefined += run(starmap(between, combinations(bands, 2)), 1 / len(bands), 2 / len(bands) ** 2)
    return *sink.result(Workers(1)), undefined


def _nearest_in_tile(k: int, tile: Tile, *inputs: Any) -> Found:
    comparison = tile.compare(*inputs)
    itself = comparison.x is comparison.y
    meets_itself = tile.own and not itself
    indices, values, undefined = search.nearest(comparison, min(k + meets_itself, comparison.y.count - itself))
    found = _listed(tile.left, indices, values, _undefined(tile, comparison, undefined))
    found.right[:] += tile.right
    return _where(found, found.left != found.right) if meets_itself else found


def _nearest_both_ways(
    k: int, cutoffs: NDArray[Any], tile: Tile, workers: Workers, how: How, x: Operand, y: Operand
) -> Found:
    """Search the two blocks as one table, passing over the pairs within either where the engine lets us.

    Any that it finds all the same are left out. They can only have pushed out pairs that their own tile beats too.
    """
    split, both = x.count, stacked([x, y])

    class Across(Workers):
        def over_blocks(self, whole: Block, half: bool, cycles_each: float, work: Callable[[Block], int]) -> int:
            across = Block(whole.r0, max(whole.r0, min(whole.r1, split)), min(max(whole.c0, split), whole.c1), whole.c1)
            return super().over_blocks(across if half else whole, False, cycles_each, work)

    comparison = how.compare(Across(*workers), both, both)
    indices, values, undefined = search.nearest(comparison, min(k, both.count - 1), cutoffs)
    if undefined:
        undefined = 2 * search.nearest(how.compare(workers, x, y), min(1, y.count))[2]
    found = _listed(0, indices, values, undefined)
    found = _where(found, (found.left < split) != (found.right < split))
    for rows in (found.left, found.right):
        rows += np.where(rows < split, tile.left, tile.right - split)
    return found


def _listed(start: int, indices: NDArray[np.int64], values: NDArray[Any], undefined: int) -> Found:
    filled = indices >= 0
    return Found(np.nonzero(filled)[0] + start, indices[filled], values[filled], undefined)


def _where(found: Found, chosen: NDArray[Any]) -> Found:
    return Found(found.left[chosen], found.right[chosen], found.values[chosen], found.undefined)


def _merge_nearest(band: Band, k: int, port: NearestPort, parts: Iterable[Found]) -> Found:
    sink = NearestSink(band.stop - band.start, k, port)
    undefined = _offer(sink, band.start, parts)
    return _listed(band.start, *sink.result(Workers(1)), undefined)


def _offer(sink: NearestSink, start: int, parts: Iterable[Found]) -> int:
    """Fill a sink whose first row is `start`. Returns the number of undefined pairs."""
    undefined = 0
    for part in parts:
        sink.offer(part.left - start, part.right, part.values)
        undefined += part.undefined
    return undefined


def within(tiling: Tiling, runner: Runner, threshold: float) -> Generator[Found]:
    """Yield each band's pairs. Nobody knows ahead how many there are, so a band that overflows is cut up and redone."""
    tiling, half = _spread(tiling, runner)
    height = tallest = tiling.x.length if half else _tallest(tiling, runner)

    def folds(bands: Iterable[Band], started: deque[Band]) -> Iterator[Fold]:
        for band in bands:
            started.append(band)
            most = BAND_ENTRIES if band.stop - band.start > 1 else np.inf
            work = partial(_within_tile, threshold, most)
            yield tiling.fold(band, work, partial(_merge_within, most), half=tiling.symmetric)

    def between(start: int, stop: int) -> Generator[Found]:
        nonlocal height
        started: deque[Band] = deque()
        with closing(runner.run(folds(tiling.bands(lambda: height, start, stop), started))) as results:
            for found in results:
                band = started.popleft()
                if found is None:
                    height = min(height, (band.stop - band.start + 3) // 4)
                    yield from between(band.start, band.stop)
                    continue
                if len(found.left) * height < BAND_ENTRIES * (band.stop - band.start) / 4:
                    height = min(tallest, 2 * height)
                yield found

    return between(0, tiling.x.length)


def _within_tile(threshold: float, most: float, tile: Tile, *inputs: Any) -> Found | None:
    comparison = tile.compare(*inputs)
    try:
        left, right, values, undefined = search.within(comparison, threshold, most)
    except TooManyPairs:
        return None
    found = Found(left + tile.left, right + tile.right, values, _undefined(tile, comparison, undefined))
    if not tile.own:
        return found
    return _where(found, found.left < found.right if comparison.formula.symmetric else found.left != found.right)


def _merge_within(most: float, parts: Iterable[Found | None]) -> Found | None:
    kept, count = [], 0
    for part in parts:
        if part is None or (count := count + len(part.left)) > most:
            return None
        kept.append(part)
    if len(kept) == 1:
        return kept[0]
    left, right, values, undefined = zip(*kept, strict=True)
    found = Found(np.concatenate(left), np.concatenate(right), np.concatenate(values), sum(undefined))
    return _where(found, np.argsort(found.left, kind="stable"))
