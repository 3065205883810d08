"""Matrices written to a file or a stream as they are computed."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from proxim.api.large import matrices
from proxim.api.large.backing import parquet_rows, text_rows
from proxim.api.large.blocks import Tile, Tiling
from proxim.api.large.disk import require_disk
from proxim.api.large.matrices import (
    Put,
    Undefined,
    in_runs,
    put_with_mirror,
    row_major,
    store_tiles,
    tile_values,
    tiled,
)
from proxim.api.large.tasks import Fold, Runner, Task, joined
from proxim.api.storage import file_of
from proxim.engine.operand import Operand
from proxim.files.atomic import atomic_file
from proxim.files.matrix_writers import MATRIX_EXTENSIONS, MatrixHeader, matrix_writer
from proxim.files.writer import extension_of
from proxim.results.layout import spans

_ADVISES = hasattr(os, "posix_fadvise")


def to_file(
    tiling: Tiling, runner: Runner, out: Any, header: MatrixHeader, diagonal: NDArray[Any] | None
) -> tuple[Any, Undefined]:
    """Write to a path or a stream. Returns the values as read from the path, or None."""
    extension = extension_of(out, MATRIX_EXTENSIONS)
    if extension == ".zarr":
        return _to_zarr(tiling, runner, out, header)
    if extension == ".npy":
        return _to_npy(tiling, runner, out, header.dtype, diagonal)
    return _in_bands(tiling, runner, out, header, is_text=extension != ".parquet")


def _in_bands(
    tiling: Tiling, runner: Runner, out: Any, header: MatrixHeader, *, is_text: bool
) -> tuple[Any, Undefined]:
    """Text and Parquet must be written from the first row to the last."""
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

    bands = list(tiling.bands(lambda: matrices.TILE_SIDE**2 // 2 // max(1, shape[1])))
    with writer:
        folds = (tiling.fold(band, tile_values, _side_by_side) for band in bands)
        undefined = store_tiles(runner, folds, put)
    if path is None:
        return None, undefined
    path = Path(path).expanduser().absolute()
    return text_rows(path, header, starts, offsets) if is_text else parquet_rows(path, header), undefined


def _side_by_side(parts: Iterable[tuple[Tile, NDArray[Any], Undefined]]) -> tuple[Tile, NDArray[Any], Undefined]:
    tiles, values, undefined = zip(*parts, strict=True)
    return tiles[0], np.hstack(values) if len(values) > 1 else values[0], np.sum(undefined, 0)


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
        undefined = in_runs(tiling, runner, write, settle, diagonal)
        file.seek(0)
        np.lib.format.write_array_header_1_0(file, header)
    return np.load(os.path.expanduser(path), "r"), undefined


def _to_zarr(tiling: Tiling, runner: Runner, path: Any, header: MatrixHeader) -> tuple[Any, Undefined]:
    """Whoever computes a tile writes it, so on a cluster no value passes through the client."""
    from proxim.files.zarr_matrix import ZarrJob

    tiling = tiled(tiling, matrices.TILE_SIDE)
    shard = tiling.x.edges[1], tiling.y.edges[1]
    job = ZarrJob(path, header, tiling.symmetric, shard, _fingerprint(tiling, runner))
    require_disk(path, job.bytes_to_write())
    folds = islice(tiling.tiles(partial(_written, job.open()), tiling.symmetric), job.tiles_done, None)
    with closing(runner.run(folds)) as results:
        for undefined in results:
            job.record_tile(undefined.tolist())
    return job.finish(), np.array(job.undefined)


def _written(put: Put, tile: Tile, *inputs: Any) -> Undefined:
    _, values, undefined = tile_values(tile, *inputs)
    put_with_mirror(lambda row, column, part: put(row, column, row_major(part)), tile, values)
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
