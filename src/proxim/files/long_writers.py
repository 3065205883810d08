"""Stream a long table (neighbors, pairs or groups) to CSV, TSV, Parquet or .npy.

    with long_writer(path, header) as writer:
        writer.write({"left": ..., "right": ..., "distance": ...})

Label columns are passed as positions. A .npy file keeps those positions, in a structured array with one field per
column; the other formats hold the labels.
"""

from __future__ import annotations

import io
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from proxim.files.cells import protect_column
from proxim.files.frames import label_series, long_frame
from proxim.files.writer import ParquetBatches, Target, Writer, by_extension

Columns = Mapping[str, NDArray[Any]]


class LongHeader(NamedTuple):
    """Each column's type, in order; the labels of those columns that hold positions; and facts for Parquet."""

    types: Mapping[str, np.dtype[Any]]
    labels: Columns
    facts: Mapping[str, Any]


class LongWriter(Writer, ABC):
    """A long table being written, whose length need not be known."""

    def __init__(self, target: Target, header: LongHeader) -> None:
        super().__init__(target)
        self._header = header

    @abstractmethod
    def write(self, columns: Columns) -> None:
        """Append a batch of lines, given by column in the header's order."""


class _Delimited(LongWriter):
    def __init__(self, target: Target, header: LongHeader, separator: str) -> None:
        super().__init__(target, header)
        self._separator = separator

    def _start(self) -> None:
        self._labels = {name: _protected(label_series(labels)) for name, labels in self._header.labels.items()}
        self._put(f"{self._separator.join(self._header.types)}\n".encode())

    def write(self, columns: Columns) -> None:
        text = io.BytesIO()  # Python does the writing, so a closed pipe or full disk raises its usual error.
        long_frame(columns, self._labels).write_csv(text, include_header=False, separator=self._separator)
        self._put(text.getvalue())


def _protected(labels: pl.Series) -> pl.Series:
    return pl.select(protect_column(pl.lit(labels))).to_series() if labels.dtype == pl.String else labels


class _Parquet(LongWriter):
    def _start(self) -> None:
        self._labels = {name: label_series(labels) for name, labels in self._header.labels.items()}
        self._batches = ParquetBatches(self._file, self._resources, len(self._header.types))
        self.write({name: np.empty(0, dtype) for name, dtype in self._header.types.items()})

    def write(self, columns: Columns) -> None:
        # The batch is held until the next arrives, so it must not share the caller's buffers.
        owned = {name: columns[name].astype(dtype) for name, dtype in self._header.types.items()}
        self._batches.add(long_frame(owned, self._labels))

    def _finish(self) -> None:
        self._batches.finish(self._header.facts)


class _Npy(LongWriter):
    def _start(self) -> None:
        self._dtype, self._count = np.dtype(list(self._header.types.items())), 0
        self._put_header()

    def write(self, columns: Columns) -> None:
        records = np.rec.fromarrays(list(columns.values()), dtype=self._dtype)
        self._file.write(records.tobytes())
        self._count += len(records)

    def _finish(self) -> None:
        self._file.seek(0)
        self._put_header()  # NumPy pads a header so that the length can grow in place.

    def _put_header(self) -> None:
        header = {"descr": self._dtype.descr, "fortran_order": False, "shape": (self._count,)}
        np.lib.format.write_array_header_1_0(self._file, header)


_WRITERS: dict[str, Any] = {
    ".csv": partial(_Delimited, separator=","),
    ".tsv": partial(_Delimited, separator="\t"),
    ".parquet": _Parquet,
    ".npy": _Npy,
}
LONG_EXTENSIONS = tuple(_WRITERS)


def long_writer(target: Target, header: LongHeader) -> LongWriter:
    """Return the writer for a path's extension, or for CSV on a stream. Nothing is opened until it is entered."""
    writer: LongWriter = by_extension(target, _WRITERS)(target, header)
    return writer
