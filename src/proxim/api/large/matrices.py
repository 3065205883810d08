"""Matrices: in tiles where the target can be written in any order, and otherwise in bands of whole rows."""

from __future__ import annotations

import hashlib
import os
import shutil
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from proxim.api.large.backing import parquet_rows, text_rows
from proxim.api.large.blocks import Tile, Tiling
from proxim.api.large.sources import release_pages
from proxim.api.large.tasks import Fold, Runner, Task, joined
from proxim.api.storage import file_of
from proxim.engine.comparison import compare
from proxim.engine.operand import Operand
from proxim.engine.schedule import usable_cores
from proxim.engine.sinks.matrix import MatrixSink
from proxim.errors import InputError
from proxim.files.atomic import atomic_file
from proxim.files.matrix_writers import MATRIX_EXTENSIONS, MatrixHeader, matrix_writer
from proxim.files.writer import by_extension
from proxim.results.layout import spans

TILE_SIDE = 2400
"""Not a power of two, which would make transposing a tile thrash the cache."""
_SHORTEST_BAND = 96  # below this, packing the reference for each band shows in the time
_STRIP_CELLS = 2**20
_DISK_CYCLES_PER_BYTE = 2  # about 1.5 GB/s
_GATHERED_BYTES = 2**31  # up to here, the page cache joins scattered writes before they reach the disk
_SCATTERING = 6  # how many times slower the disk is otherwise
_ADVISES = hasattr(os, "posix_fadvise")

Undefined = NDArray[np.int64]
"""The numbers of NaN cells off the diagonal and on it."""
Put = Callable[[int, int, NDArray[Any]], None]
"""Stores values whose first cell is at this row and column."""


def require_disk(path: Any, size: int) -> None:
    """Raise an InputError if about `size` bytes are not free beside a path. None is a stream."""
    folder = None if path is None else Path(os.path.realpath(os.path.expanduser(path))).parent
    if folder and folder.is_dir() and size > (free := shutil.disk_usage(folder).free):
        raise InputError(
            f"Writing {path} needs about {size / 1e9:,.1f} GB of disk space, and {free / 1e9:,.1f} GB is free. "
            'Choose another disk, or ask for less: fewer neighbors, pairs, condensed or dtype="float32".'
        )


def require_disk_for_map(array: NDArray[Any]) -> None:
    """A new memory map has no space on disk yet, and the system ends a process that then finds none."""
    if (path := file_of(array)) and os.path.exists(path):
        require_disk(path, array.nbytes - 512 * getattr(os.stat(path), "st_blocks", array.nbytes))


def to_array(tiling: Tiling, runner: Runner, out: NDArray[Any], diagonal: NDArray[Any] | None) -> Undefined:
    """Fill an array or a memory map, which is condensed if it comes with a diagonal."""
    require_disk_for_map(out)
    flat = np.asarray(out).reshape(-1)

    def write(at: int, run: NDArray[Any]) -> None:
        flat[at : at + len(run)] = run

    return _in_runs(tiling, runner, write, lambda _: release_pages(out), diagonal)


def to_file(
    tiling: Tiling, runner: Runner, out: Any, header: MatrixHeader, diagonal: NDArray[Any] | None
) -> tuple[Any, Undefined]:
    """Write to a path or a stream. Returns the values as read from the path, or None."""
    extension = by_extension(out, {name: name for name in (*MATRIX_EXTENSIONS, ".zarr")})
    if extension == ".zarr":
        return _to_zarr(tiling, runner, out, header)
    if extension == ".npy":
        return _to_npy(tiling, runner, out, header.dtype, diagonal)
    path, shape = file_of(out), (tiling.x.length, tiling.y.length)
    writer, starts, offsets = matrix_writer(out, header), [], []
    # Text takes about 2.5 times a value's bytes, and Parquet is on disk twice until it is finished.
    require_disk(path, int(shape[0] * shape[1] * header.dtype.itemsize * 2.5))

    def put(row: int, _: int, band: NDArray[Any]) -> None:
        for span in spans(len(band), 2 * shape[1]):
            if path is not None:
                starts.append(row + span.start)
                offsets.append(writer._file.tell())
            writer.write(band[span])

    bands = list(tiling.bands(lambda: TILE_SIDE**2 // 2 // max(1, shape[1])))
    with writer:
        folds = (tiling.fold(band, _values, _side_by_side) for band in bands)
        undefined = _store(runner, folds, put)
    if path is None:
        return None, undefined
    path = Path(path).expanduser().absolute()
    return parquet_rows(path, header) if extension == ".parquet" else text_rows(
        path, header, starts, offsets
    ), undefined


def _values(tile: Tile, *inputs: Any) -> tuple[Tile, NDArray[Any], Undefined]:
    comparison = tile.compare(*inputs)
    values = np.empty((comparison.x.count, comparison.y.count), comparison.context.dtype)
    undefined = np.zeros(2, np.int64)
    if comparison.fill(MatrixSink(values, mirrored=comparison.x is comparison.y and comparison.formula.symmetric)):
        own = np.isnan(values.diagonal(tile.left - tile.right)).sum() if tile.same else 0
        undefined += (np.isnan(values).sum() - own) * (1 + tile.mirrored), own
    return tile, values, undefined


def _side_by_side(parts: Iterable[tuple[Tile, NDArray[Any], Undefined]]) -> tuple[Tile, NDArray[Any], Undefined]:
    tiles, values, undefined = zip(*parts, strict=True)
    return tiles[0], np.hstack(values) if len(values) > 1 else values[0], np.sum(undefined, 0)


def _put_with_mirror(put: Put, tile: Tile, values: NDArray[Any]) -> None:
    put(tile.left, tile.right, values)
    if tile.mirrored:
        put(tile.right, tile.left, values.T)


def _row_major(values: NDArray[Any]) -> NDArray[Any]:
    """Transposing a mirror image in narrow pieces is five times as fast as NumPy's own copy."""
    if values.flags.c_contiguous:
        return values
    copy = np.empty(values.shape, values.dtype)
    for start in range(0, values.shape[1], 128):
        copy[:, start : start + 128] = values[:, start : start + 128]
    return copy


def _store(runner: Runner, folds: Iterable[Fold], put: Put) -> Undefined:
    """Store each tile on a thread of its own while the next is computed."""
    undefined, storing = np.zeros(2, np.int64), None
    with closing(runner.run(folds)) as results, ThreadPoolExecutor(1) as pool:
        for tile, values, more in results:
            if storing:
                storing.result()
            storing = pool.submit(_put_with_mirror, put, tile, values)
            undefined += more
        if storing:
            storing.result()
    return undefined


def _tiled(tiling: Tiling, height: int) -> Tiling:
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


def _in_runs(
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
            strip = _row_major(values[top - row : top - row + step])
            if diagonal is None and strip.shape[1] == count:
                write(position(top, 0), strip.ravel())
            else:
                for i, run in enumerate(strip, top):
                    first = column if diagonal is None else max(column, i + 1)
                    write(position(i, first), run[first - column :])
            settle(position(top + len(strip) - 1, count) if column + strip.shape[1] == count else 0)

    return _store(runner, _tiled(tiling, TILE_SIDE if squares else _SHORTEST_BAND).tiles(_values, half), put)


def _to_npy(
    tiling: Tiling, runner: Runner, path: Any, dtype: np.dtype[Any], diagonal: NDArray[Any] | None
) -> tuple[Any, Undefined]:
    rows, columns = tiling.x.length, tiling.y.length
    shape = (rows, columns) if diagonal is None else (rows * (rows - 1) // 2,)
    size = int(np.prod(shape)) * dtype.itemsize
    require_disk(path, size)
    advice: Future[None] | None = None
    with atomic_file(path) as file, ThreadPoolExecutor(1) as disk:
        header = {"descr": dtype.str, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        start = file.tell()
        # Until the header is put back, what a kill leaves behind is no array, whatever its length.
        file.seek(0)
        file.write(bytes(start))

        def write(at: int, run: NDArray[Any]) -> None:
            file.seek(start + at * dtype.itemsize)
            file.write(run.data)

        def settle(done: int) -> None:
            """Start the disk on what is complete, where the system would wait for gigabytes."""
            nonlocal advice
            if done and _ADVISES and (advice is None or advice.done()):
                advice = disk.submit(os.posix_fadvise, file.fileno(), 0, done * dtype.itemsize, os.POSIX_FADV_DONTNEED)

        if _ADVISES:
            with suppress(OSError):  # not every file system can, and a write would report a full disk anyway
                os.posix_fallocate(file.fileno(), 0, start + size)
        undefined = _in_runs(tiling, runner, write, settle, diagonal)
        file.seek(0)
        np.lib.format.write_array_header_1_0(file, header)
    return np.load(os.path.expanduser(path), "r"), undefined


def _to_zarr(tiling: Tiling, runner: Runner, path: Any, header: MatrixHeader) -> tuple[Any, Undefined]:
    """Whoever computes a tile writes it, so on a cluster no value passes through the client."""
    from proxim.files.zarr_matrix import ZarrJob

    tiling = _tiled(tiling, TILE_SIDE)
    shard = tiling.x.edges[1], tiling.y.edges[1]
    job = ZarrJob(path, header, tiling.symmetric, shard, _fingerprint(tiling, runner))
    require_disk(path, job.bytes_to_write())
    folds = islice(tiling.tiles(partial(_written, job.open()), tiling.symmetric), job.tiles_done, None)
    with closing(runner.run(folds)) as results:
        for undefined in results:
            job.record_tile(undefined.tolist())
    return job.finish(), np.array(job.undefined)


def _written(put: Put, tile: Tile, *inputs: Any) -> Undefined:
    _, values, undefined = _values(tile, *inputs)
    _put_with_mirror(lambda row, column, part: put(row, column, _row_major(part)), tile, values)
    return undefined


def _fingerprint(tiling: Tiling, runner: Runner) -> str:
    """A digest of everything that the values depend on. The options have had their effect on the rows by now."""
    context, sides = tiling.context, [tiling.x] if tiling.x is tiling.y else [tiling.x, tiling.y]
    columns = [None if each is None else each.tolist() for each in (context.weights, context.presence)]
    rows = [runner.one(Fold([Task(_digest, block) for block in side.tasks], joined)) for side in sides]
    return hashlib.sha256(repr((tiling.formula.value, context.min_overlap, columns, rows)).encode()).hexdigest()


def _digest(_: Any, block: Operand) -> list[str]:
    values, digest = block.values, hashlib.sha256(repr(block.values.shape).encode())
    for array in (values.indptr, values.indices, values.data) if block.is_sparse else (values, block.remainder):
        if array is not None:
            digest.update(np.ascontiguousarray(array, np.float64).ravel().data)
    return [digest.hexdigest()]
