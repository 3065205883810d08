"""Stream a matrix to CSV, TSV, Parquet, .npy, PHYLIP or lsmat. docs/results.md gives the layouts.

with matrix_writer(path, header) as writer:
    for band in bands:
        writer.write(band)
"""

from __future__ import annotations

import io
import re
from abc import ABC, abstractmethod
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from proxim.errors import InputError
from proxim.files.cells import protect
from proxim.files.frames import LABEL_COLUMN, label_series, label_text, wide_frame
from proxim.files.writer import GROUP_CELLS, ParquetBatches, Target, Writer, by_extension


class MatrixHeader(NamedTuple):
    """All about a matrix but its values. The labels, which may be positions, give its shape."""

    row_labels: NDArray[Any]
    column_labels: NDArray[Any]
    dtype: np.dtype[Any]
    kind: str
    measure: str | None = None
    bounds: tuple[float, float] | None = None
    condensed: bool = False


class MatrixWriter(Writer, ABC):
    """A matrix being written. It is committed only if every value has arrived.

    If `condensed` is true, the format keeps the header's condensed form, and bands are runs of condensed values.
    """

    condensed = False

    def __init__(self, target: Target, header: MatrixHeader) -> None:
        super().__init__(target)
        self._header = header
        self._shape: tuple[int, ...] = (len(header.row_labels), len(header.column_labels))
        self._done = 0

    def write(self, band: NDArray[Any]) -> None:
        """Append the next rows."""
        if band.shape[1:] != self._shape[1:] or self._done + len(band) > self._shape[0]:
            raise ValueError(f"A band of shape {band.shape} does not fit at row {self._done} of {self._shape}.")
        self._write(np.ascontiguousarray(band, self._header.dtype), slice(self._done, self._done + len(band)))
        self._done += len(band)

    @abstractmethod
    def _write(self, band: NDArray[Any], rows: slice) -> None: ...

    def _finish(self) -> None:
        if self._done != self._shape[0]:
            raise ValueError(f"Only {self._done} of {self._shape[0]} rows were written.")


class _Text(MatrixWriter):
    """A first line, then each row's label and values."""

    def __init__(self, target: Target, header: MatrixHeader, separator: str) -> None:
        super().__init__(target, header)
        self._separator = separator

    def _cell(self, label: object) -> str:
        text = "NA" if label is None else protect(label_text(label))  # An empty last cell passes for a separator.
        return '"' + text.replace('"', '""') + '"' if re.search(r'[",;\t\r\n]|^#|\s$', text) else text

    def _first_line(self) -> str:
        return self._separator.join(["", *map(self._cell, self._header.column_labels.tolist())]) or '""'

    def _start(self) -> None:
        self._put(f"{self._first_line()}\n".encode())

    def _write(self, band: NDArray[Any], rows: slice) -> None:
        # Formatted as one long column, which is as fast for 100,000 columns as for ten, then cut into lines.
        buffer, separator, width = io.BytesIO(), self._separator.encode(), band.shape[1]
        pl.DataFrame({"": band.ravel()}).write_csv(buffer, include_header=False, line_terminator=self._separator)
        text = memoryview(buffer.getvalue())
        ends = np.flatnonzero(np.frombuffer(text, np.uint8) == separator[0])[width - 1 :: width] if width else None
        pieces: list[bytes | memoryview] = []
        start = 0
        for at, label in enumerate(self._header.row_labels[rows].tolist()):
            pieces.append(self._cell(label).encode())
            if ends is not None:
                pieces += separator, text[start : ends[at]]
                start = ends[at] + 1
            pieces.append(b"\n")
        self._put(b"".join(pieces))


class _Unquoted(_Text):
    """A square format that has no way to quote a label."""

    name: str
    forbidden: str
    rule: str

    def __init__(self, target: Target, header: MatrixHeader, separator: str) -> None:
        super().__init__(target, header, separator)
        labels = header.row_labels.tolist()
        if labels != header.column_labels.tolist():
            raise InputError(f"{self.name} needs the same labels on rows and columns. Save this matrix as .csv.")
        for label in labels:
            if re.search(self.forbidden, str(label)):
                raise InputError(
                    f"{self.name} cannot hold the label {label!r}: {self.rule}. Rename it, or save as .csv."
                )


class _Lsmat(_Unquoted):
    name, forbidden, rule = (
        "lsmat",
        r"[\t\r\n]|\s$",
        "a label has no tab, line break or final space",
    )

    def _cell(self, label: object) -> str:
        return protect(label_text(label))


class _Phylip(_Unquoted):
    name, forbidden, rule = "PHYLIP", r"\s|^$", "a name is one word"

    def __init__(self, target: Target, header: MatrixHeader, separator: str) -> None:
        super().__init__(target, header, separator)
        if header.kind != "distance":
            raise InputError("PHYLIP holds distances, and these are similarities. Convert them, or save as .csv.")

    def _cell(self, label: object) -> str:
        return label_text(label).ljust(10)  # Strict readers take exactly ten characters as the name.

    def _first_line(self) -> str:
        return f"{self._shape[0]:5}"

    def _write(self, band: NDArray[Any], rows: slice) -> None:
        for i, j in np.argwhere(~np.isfinite(band))[:1]:
            first, second = self._header.row_labels[[rows.start + i, j]].tolist()
            raise InputError(f"PHYLIP cannot hold the {band[i, j]} between {first!r} and {second!r}. Save as .csv.")
        super()._write(band, rows)


class _Npy(MatrixWriter):
    def __init__(self, target: Target, header: MatrixHeader) -> None:
        super().__init__(target, header)
        if header.condensed:
            self.condensed, self._shape = True, (self._shape[0] * (self._shape[0] - 1) // 2,)

    def _start(self) -> None:
        header = {"descr": self._header.dtype.str, "fortran_order": False, "shape": self._shape}
        np.lib.format.write_array_header_1_0(self._file, header)

    def _write(self, band: NDArray[Any], rows: slice) -> None:
        self._file.write(band.ravel().data)


class _Parquet(MatrixWriter):
    # A Parquet writer keeps about 5 kB for each column of each row group until the end.
    MOST_COLUMN_CHUNKS = 60_000
    WIDE_GROUP_CELLS = 1 << 21

    def _start(self) -> None:
        rows, columns = self._shape
        self._wide = columns * -(-rows * columns // self.WIDE_GROUP_CELLS) <= self.MOST_COLUMN_CHUNKS
        self._labels = label_series(self._header.row_labels)
        group_cells = self.WIDE_GROUP_CELLS if self._wide else GROUP_CELLS
        self._batches = ParquetBatches(self._file, self._resources, columns, group_cells)
        if not rows:
            self._write(np.empty((0, columns), self._header.dtype), slice(0, 0))

    def _write(self, band: NDArray[Any], rows: slice) -> None:
        # The band is held until the next arrives, so it must not share the caller's buffer.
        if self._wide:
            self._batches.add(wide_frame(self._labels[rows], self._header.column_labels, band.copy("F")))
        else:
            self._batches.add(pl.DataFrame({LABEL_COLUMN: self._labels[rows], "values": band.copy()}))

    def _finish(self) -> None:
        super()._finish()
        header = self._header
        # JSON has no infinity, so the bounds are strings.
        bounds = header.bounds and [repr(float(end)) for end in header.bounds]
        labels = label_series(header.column_labels).to_list()
        self._batches.finish(
            {"kind": header.kind, "measure": header.measure, "bounds": bounds, "column_labels": labels}
        )


_WRITERS: dict[str, Any] = {
    ".csv": partial(_Text, separator=","),
    ".tsv": partial(_Text, separator="\t"),
    ".parquet": _Parquet,
    ".npy": _Npy,
    ".phy": partial(_Phylip, separator=" "),
    ".phylip": partial(_Phylip, separator=" "),
    ".lsmat": partial(_Lsmat, separator="\t"),
}
MATRIX_EXTENSIONS = (*_WRITERS, ".zarr")  # A Zarr group is a folder of tiles, which `zarr_matrix` writes.


def matrix_writer(target: Target, header: MatrixHeader) -> MatrixWriter:
    """Return the writer for a path's extension, or for CSV on a stream. Nothing is opened until it is entered."""
    writer: MatrixWriter = by_extension(target, _WRITERS)(target, header)
    return writer
