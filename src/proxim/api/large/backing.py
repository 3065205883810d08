"""The values of a matrix that was streamed to text or Parquet, read back a few rows at a time."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from proxim.api.large.pieces import overlaps
from proxim.files.matrix_writers import MatrixHeader
from proxim.results.layout import allocate, spans

_SEPARATORS = bytes.maketrans(b",\t", b"  ")


class FileRows:
    """A read-only array in a file. Rows and columns are selected independently, as by Zarr's `oindex`."""

    ndim = 2

    def __init__(self, header: MatrixHeader, read: Callable[[int, int], NDArray[Any]]) -> None:
        self.shape, self.dtype = (len(header.row_labels), len(header.column_labels)), header.dtype
        self._read = read

    @property
    def oindex(self) -> FileRows:
        return self

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> Any:
        rows, columns = key if isinstance(key, tuple) else (key, slice(None))
        rows, columns = np.arange(self.shape[0])[rows], np.arange(self.shape[1])[columns]
        wanted, found = rows.ravel(), allocate((rows.size, columns.size), self.dtype)
        for span in spans(len(found), self.shape[1]):
            at = span.start
            for run in np.split(wanted[span], np.flatnonzero(np.diff(wanted[span]) != 1) + 1):
                found[at : at + len(run)] = self._read(int(run[0]), int(run[-1]) + 1)[:, columns.ravel()]
                at += len(run)
        return found.reshape(rows.shape + columns.shape)[()]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self[:], dtype)


def parquet_rows(path: Path, header: MatrixHeader) -> FileRows:
    return FileRows(header, partial(_read_parquet, path))


def _read_parquet(path: Path, start: int, stop: int) -> NDArray[Any]:
    cells = pl.scan_parquet(path, glob=False).slice(start, stop - start).collect()[:, 1:]
    is_nested = cells.width == 1 and cells.dtypes[0].is_nested()
    return (cells.to_series() if is_nested else cells).to_numpy().reshape(stop - start, -1)


def text_rows(path: Path, header: MatrixHeader, starts: list[int], offsets: list[int]) -> FileRows:
    """Row `starts[n]` begins at byte `offsets[n]`."""
    return FileRows(header, partial(_read_text, path, header, [*starts, len(header.row_labels)], [*offsets, None]))


def _read_text(path: Path, header: MatrixHeader, edges: list[int], offsets: list[Any], start: int, stop: int) -> Any:
    width, rows = len(header.column_labels), []
    with path.open("rb") as file:
        for number, share in overlaps(edges, start, stop):
            file.seek(offsets[number])
            for at, label in enumerate(header.row_labels[edges[number] : edges[number] + share.stop].tolist()):
                for _ in range(1 + str(label).count("\n")):
                    line = file.readline()
                if at >= share.start:
                    rows.append(np.array(line.translate(_SEPARATORS).split()[-width:][:width], header.dtype))
    return np.stack(rows)
