"""Rows in a memory map, a Zarr array or a .npy file."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from proxim.api.large.disk import release_pages
from proxim.api.large.pieces import joined_shares
from proxim.api.large.sources.base import Source, StampedFile, table_shape
from proxim.api.large.tasks import Constant, Task
from proxim.errors import InputError


class MappedSource(Source):
    def __init__(self, array: np.memmap[Any, Any]) -> None:
        self._array = array
        self.count, self.width = table_shape(array.shape)
        self._pieces: dict[tuple[int, int], Task] = {}

    def piece(self, start: int, stop: int, columns: list[Any] | None = None) -> Task:
        # Every pass gets the same task, so that a cluster is sent the rows once.
        return self._pieces.setdefault((start, stop), Task(partial(self._read, start, stop), homebound=True))

    def _read(self, start: int, stop: int) -> Any:
        rows = np.array(self._array[start:stop], order="C")
        release_pages(self._array)
        return rows


class ZarrSource(Source):
    def __init__(self, array: Any) -> None:
        if not hasattr(array, "shape"):
            raise InputError("This is a Zarr group. Pass the one array in it that holds the rows.")
        self._array = Constant(array)
        self.count, self.width = table_shape(array.shape)

    def piece(self, start: int, stop: int, columns: list[Any] | None = None) -> Task:
        return Task(partial(joined_shares, [slice(start, stop)]), self._array, passing=True)


class NpySource(Source):
    """Only the piece in use is mapped, so a limit on address space is kept too."""

    def __init__(self, path: Path) -> None:
        self._file = StampedFile.at(path)
        with path.open("rb") as file:
            newer = np.lib.format.read_magic(file) > (1, 0)
            read = np.lib.format.read_array_header_2_0 if newer else np.lib.format.read_array_header_1_0
            shape, self._by_column, self._dtype = read(file)
            self._offset = file.tell()
        self.count, self.width = table_shape(shape)
        if self._dtype.hasobject or path.stat().st_size < self._offset + self.count * self.width * self._dtype.itemsize:
            raise ValueError("it is cut short, or holds Python objects")

    def piece(self, start: int, stop: int, columns: list[Any] | None = None) -> Task:
        return Task(partial(self._read, start, stop), passing=True)

    def _read(self, start: int, stop: int) -> Any:
        path, dtype, height = self._file.unchanged(), self._dtype, stop - start
        if not height * self.width:
            return np.empty((height, self.width), dtype)
        if self._by_column:
            firsts = (self._offset + (column * self.count + start) * dtype.itemsize for column in range(self.width))
            return np.column_stack([np.fromfile(path, dtype, height, offset=first) for first in firsts])
        first = self._offset + start * self.width * dtype.itemsize
        return np.asarray(np.memmap(path, dtype, "r", first, (height, self.width)))
