"""Matrices a tile at a time, into an array or any other target that can be written in any order."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any

import numpy as np
from numpy.typing import NDArray

from proxim.api.large.blocks import Tile, Tiling
from proxim.api.large.disk import release_pages, require_disk_for_map
from proxim.api.large.tasks import Fold, Runner
from proxim.engine.comparison import compare
from proxim.engine.schedule import usable_cores
from proxim.engine.sinks.matrix import MatrixSink

TILE_SIDE = 2400
"""Not a power of two, which would make transposing a tile thrash the cache."""
_SHORTEST_BAND = 96  # below this, packing the reference for each band shows in the time
_STRIP_CELLS = 2**20
_DISK_CYCLES_PER_BYTE = 2  # about 1.5 GB/s
_GATHERED_BYTES = 2**31  # up to here, the page cache joins scattered writes before they reach the disk
_SCATTERING = 6  # how many times slower the disk is otherwise

Undefined = NDArray[np.int64]
"""The numbers of NaN cells off the diagonal and on it."""
Put = Callable[[int, int, NDArray[Any]], None]
"""Stores values whose first cell is at this row and column."""


def to_array(tiling: Tiling, runner: Runner, out: NDArray[Any], diagonal: NDArray[Any] | None) -> Undefined:
    """Fill an array or a memory map, which is condensed if it comes with a diagonal."""
    require_disk_for_map(out)
    flat = np.asarray(out).reshape(-1)

    def write(at: int, run: NDArray[Any]) -> None:
        flat[at : at + len(run)] = run

    return in_runs(tiling, runner, write, lambda _: release_pages(out), diagonal)


def tile_values(tile: Tile, *inputs: Any) -> tuple[Tile, NDArray[Any], Undefined]:
    """Compute a tile."""
    comparison = tile.compare(*inputs)
    values = np.empty((comparison.x.count, comparison.y.count), comparison.context.dtype)
    undefined = np.zeros(2, np.int64)
    if comparison.fill(MatrixSink(values, mirrored=comparison.x is comparison.y and comparison.formula.symmetric)):
        own = np.isnan(values.diagonal(tile.left - tile.right)).sum() if tile.same else 0
        undefined += (np.isnan(values).sum() - own) * (1 + tile.mirrored), own
    return tile, values, undefined


def put_with_mirror(put: Put, tile: Tile, values: NDArray[Any]) -> None:
    put(tile.left, tile.right, values)
    if tile.mirrored:
        put(tile.right, tile.left, values.T)


def row_major(values: NDArray[Any]) -> NDArray[Any]:
    """Transposing a mirror image in narrow pieces is five times as fast as NumPy's own copy."""
    if values.flags.c_contiguous:
        return values
    copy = np.empty(values.shape, values.dtype)
    for start in range(0, values.shape[1], 128):
        copy[:, start : start + 128] = values[:, start : start + 128]
    return copy


def store_tiles(runner: Runner, folds: Iterable[Fold], put: Put) -> Undefined:
    """Store each tile on a thread of its own while the next is computed."""
    undefined, storing = np.zeros(2, np.int64), None
    with closing(runner.run(folds)) as results, ThreadPoolExecutor(1) as pool:
        for tile, values, more in results:
            if storing:
                storing.result()
            storing = pool.submit(put_with_mirror, put, tile, values)
            undefined += more
        if storing:
            storing.result()
    return undefined


def tiled(tiling: Tiling, height: int) -> Tiling:
    """Cut both sides so that tiles are about this tall, or have the same area where a side is short."""
    x, y, area = tiling.x, tiling.y, TILE_SIDE**2
    width = max(1, min(y.length, y.tallest, area // max(1, min(x.length, height))))
    return tiling.cut(max(1, min(x.length, x.tallest, area // width)), width)


def _mirroring_pays(tiling: Tiling, runner: Runner, itemsize: int) -> bool:
    """Writing each tile twice scatters the writes, which is worth it only if the kernel is slower than a disk."""
    y = tiling.y
    if y.length <= TILE_SIDE:
        return True
    cycles = y.cells_per_row
    if not y.side.operand.is_sparse:
        nothing = y.side.operand.take(slice(0))
        comparison = compare(tiling.formula, nothing, nothing, tiling.context)
        cycles = comparison.plain_work(MatrixSink(np.empty((0, 0), tiling.context.dtype)))[1]
    scattering = 1 if y.length**2 * itemsize < _GATHERED_BYTES else _SCATTERING
    return cycles > _DISK_CYCLES_PER_BYTE * scattering * itemsize * runner.slots * (runner.threads or usable_cores())


def in_runs(
    tiling: Tiling,
    runner: Runner,
    write: Callable[[int, NDArray[Any]], None],
    settle: Callable[[int], None],
    diagonal: NDArray[Any] | None,
) -> Undefined:
    """Fill a flat target. `write` takes a position and the values from there on.

    `settle` is called after every few rows, with the position before which all is now written, or else with 0.
    """
    count, itemsize = tiling.y.length, np.dtype(tiling.context.dtype).itemsize
    half = tiling.symmetric and (diagonal is not None or _mirroring_pays(tiling, runner, itemsize))
    squares = half or runner.is_remote or len(tiling.y.tasks) > 1

    def position(row: int, column: int) -> int:
        return row * count + column if diagonal is None else row * (2 * count - row - 3) // 2 + column - 1

    def put(row: int, column: int, values: NDArray[Any]) -> None:
        if diagonal is not None and row > column:
            return
        if diagonal is not None and row == column:
            diagonal[row : row + len(values)] = values.diagonal()
        step = max(_SHORTEST_BAND, _STRIP_CELLS // max(1, count))
        for top in range(row, row + len(values), step):
            strip = row_major(values[top - row : top - row + step])
            if diagonal is None and strip.shape[1] == count:
                write(position(top, 0), strip.ravel())
            else:
                for i, run in enumerate(strip, top):
                    first = column if diagonal is None else max(column, i + 1)
                    write(position(i, first), run[first - column :])
            settle(position(top + len(strip) - 1, count) if column + strip.shape[1] == count else 0)

    return store_tiles(runner, tiled(tiling, TILE_SIDE if squares else _SHORTEST_BAND).tiles(tile_values, half), put)
