"""What every result can do: be shown, be converted and be saved."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from proxim.results.labels import label_array, label_at, pandas_index
from proxim.results.layout import spans

if TYPE_CHECKING:
    from os import PathLike

    import polars as pl
    from numpy.typing import NDArray

    from proxim.results.display import Grid


class Result(ABC):
    """A labelled result."""

    __slots__ = ()

    @abstractmethod
    def _grid(self) -> Grid:
        """Return the result as a table whose cells are read on demand."""

    @abstractmethod
    def _write(self, target: str | PathLike[str] | IO[Any]) -> None:
        """Write to a path in the format that its extension names, or to a stream as CSV."""

    def save(self, path: str | PathLike[str]) -> None:
        """Write a .csv, .tsv, .parquet or .npy file, or for a matrix also .phy (PHYLIP), .lsmat or .zarr.

        The file appears whole or not at all, and an earlier file of that name stays until then.
        """
        self._write(path)

    def write_csv(self, stream: IO[Any]) -> None:
        """Write CSV at full precision to an open text or binary stream."""
        self._write(stream)

    def to_text(self, width: int = 100, height: int = 14) -> str:
        """Return a readable table, abbreviated to fit `width` characters and `height` lines."""
        return self._grid().text(width, height)

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return self._grid().html()


class LongTable(Result):
    """A result with one line per pair or member, described by its columns."""

    __slots__ = ()

    @abstractmethod
    def _title(self) -> str:
        """Return one line that says what the table holds."""

    @abstractmethod
    def _labels(self) -> dict[str, Any]:
        """Return the labels to which the positions in each label column refer."""

    @abstractmethod
    def _line_count(self) -> int:
        """Return the number of lines."""

    @abstractmethod
    def _columns(self, lines: slice) -> dict[str, NDArray[Any]]:
        """Return consecutive lines by column, with positions in place of labels."""

    def _facts(self) -> dict[str, Any]:
        """Return what a Parquet file records beside the table."""
        return {}

    def to_pandas(self) -> Any:
        """Return a pandas data frame in long form."""
        import pandas as pd

        columns = self._columns(slice(0, self._line_count()))
        labelled = {name: pandas_index(labels)[columns[name]] for name, labels in self._labels().items()}
        return pd.DataFrame(columns | labelled)

    def to_polars(self) -> pl.DataFrame:
        """Return a Polars data frame in long form."""
        from proxim.files.frames import label_series, long_frame

        labels = {name: label_series(labels) for name, labels in self._label_arrays().items()}
        return long_frame(self._columns(slice(0, self._line_count())), labels)

    def _label_arrays(self) -> dict[str, NDArray[Any]]:
        return {name: label_array(labels) for name, labels in self._labels().items()}

    def _write(self, target: str | PathLike[str] | IO[Any]) -> None:
        from proxim.files.long_writers import LongHeader, long_writer

        types = {name: column.dtype for name, column in self._columns(slice(0, 0)).items()}
        with long_writer(target, LongHeader(types, self._label_arrays(), self._facts())) as writer:
            for span in spans(self._line_count(), len(types)):
                writer.write(self._columns(span))

    def _grid(self) -> Grid:
        from proxim.results.display import Grid

        labels, names = self._labels(), list(self._columns(slice(0, 0)))

        def line(at: int, shown: list[int]) -> list[Any]:
            cells = self._columns(slice(at, at + 1))
            return [label_at(labels[name], cells[name][0]) if name in labels else cells[name][0] for name in names]

        return Grid(self._title(), np.array(names), self._line_count(), line)


def counted(count: int, noun: str) -> str:
    """Return "1 pair" or "2,000 pairs"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quantity(kind: str, measure: str | None) -> str:
    """Return what the values are, such as "cosine similarity"."""
    return f"{measure} {kind}" if measure else kind
