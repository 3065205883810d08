"""Telling rows and results that lie outside memory from the rest, without loading the code in `large`."""

from __future__ import annotations

import os
from typing import IO, Any

import numpy as np

Target = str | os.PathLike[str] | IO[Any]

LOADED_CELLS = 2**23
"""Stored rows with no more values than this are simply loaded."""


def is_stored(data: Any) -> bool:
    """Whether this is a file, a large memory map, a Zarr array or a Dask collection."""
    if data is None or type(data) is np.ndarray:
        return False
    if isinstance(data, np.memmap):
        return data.size > LOADED_CELLS
    if isinstance(data, str | os.PathLike):
        return os.fspath(data).lower().rstrip("/").endswith((".npy", ".parquet", ".zarr"))
    return type(data).__module__.startswith(("zarr.", "dask.array.", "dask.dataframe."))


def file_of(data: Any) -> Any:
    """The path that this is, or that it maps; otherwise None."""
    if isinstance(data, np.memmap):
        return data.filename
    return data if isinstance(data, str | os.PathLike) else None


class Saved:
    """The receipt for a result that was written as it was found. Its length is the number of lines or rows."""

    def __init__(self, target: Target, count: int, what: str) -> None:
        self.path = file_of(target)
        """None for a stream."""
        self._count, self._what = count, what

    def __len__(self) -> int:
        return self._count

    def __repr__(self) -> str:
        return f"<Saved: {self._count:,} {self._what} to {self.path or 'a stream'}>"
