"""Rows that are stored elsewhere, read a run at a time as an array or a data frame."""

from __future__ import annotations

import math
import mmap
import os
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from proxim.api import storage
from proxim.api.large.tasks import Constant, Fold, Runner, Task, joined
from proxim.api.pipeline import Pipeline
from proxim.data import Table, as_table
from proxim.data.names import locate
from proxim.engine.memory import require_memory
from proxim.errors import InputError, import_extra
from proxim.files.conventions import is_id_name

BLOCK_CELLS = 2**22
HEAD_ROWS = 64


def block_height(count: int, cells_per_row: float, runner: Runner) -> int:
    """Rows in a block: few enough for memory, and on a cluster for the tiles of a half matrix to occupy every slot."""
    blocks = math.ceil(math.sqrt(16 * runner.slots)) if runner.is_remote else 1
    return max(1, min(int(BLOCK_CELLS // max(16, cells_per_row)), -(-count // blocks)))


class Source:
    """`count` rows of `width` columns."""

    count: int
    width: int
    names: Sequence[Any] | None = None
    labels: Sequence[Any] | None = None
    id: Any = False

    def piece(self, start: int, stop: int, columns: list[Any] | None = None) -> Task:
        """The task that reads a run of rows. It may leave out all but the given columns."""
        raise NotImplementedError

    def height(self, runner: Runner) -> int:
        """The rows in a block: a power of two, so that blocks hold whole chunks of statistics."""
        return 1 << block_height(2 * self.count, self.width, runner).bit_length() >> 1

    def spans(self, height: int) -> list[tuple[int, int]]:
        return list(pairwise([*range(0, max(1, self.count), height), self.count]))

    def read(self, runner: Runner, start: int = 0, stop: int = HEAD_ROWS) -> Any:
        """A few rows, by default the first."""
        return runner.one(Fold([Task(_listed, self.piece(start, min(self.count, stop)))]))[0]

    def whole(self, runner: Runner, between: str) -> Table:
        """All the rows in memory."""
        remedy = "Store it with the things to compare as its rows, which can be read in blocks."
        require_memory(16 * self.count * self.width, "Loading this table to compare its columns", remedy)
        pieces = [Task(_listed, self.piece(*span)) for span in self.spans(self.height(runner))]
        table = as_table(concatenated(runner.one(Fold(pieces, joined))), id=self.id)
        return as_table(replace(table, labels=self.labels), between=between)

    def find_labels(self, runner: Runner, id: Any) -> None:
        """Settle which column labels the rows, as `as_table` would, from the few columns that could."""
        if self.names is None:
            if id is not None and id is not False:
                raise InputError("A stored array has no id column. Leave id out, or store the rows as Parquet.")
            return
        if id is False:
            return
        if id is not None:
            as_table(self.read(runner), id=id)  # refuses an unknown name
        found = (
            [at for at, name in enumerate(self.names) if is_id_name(name)] if id is None else locate([id], self.names)
        )
        columns = [self.names[at] for at in found if at >= 0 and len(self.names) > 1]
        table = self._labelled(runner, columns, id)
        self.labels, self.id = table.labels, False if table.id_column is None else table.id_column

    def _labelled(self, runner: Runner, columns: list[Any], id: Any) -> Table:
        spans = self.spans(self.height(runner))
        tasks = [Task(partial(_label_columns, columns), self.piece(*span, columns)) for span in spans]
        frame = concatenated(runner.one(Fold(tasks, joined)))
        index = getattr(frame, "index", None)
        if index is not None and index.name is None and index.dtype.kind == "i" and index.has_duplicates:
            frame = frame.reset_index(drop=True)  # Dask counts each partition's rows from 0
        return as_table(frame, id=id)


def table_of(rows: Any, id: Any, positions: Any) -> Table:
    """Some of a source's rows. Messages name them by their labels, or else by their positions in the source."""
    table = as_table(rows, id=id)
    return replace(table, labels=positions) if table.id_column is None else table


def _listed(_: Any, value: Any) -> list[Any]:
    return [value]


def _label_columns(columns: list[Any], _: Any, frame: Any) -> list[Any]:
    # One more column stands for the measured ones, since a table's only column is never its id.
    return [frame[columns].assign(_=False) if hasattr(frame, "iloc") else frame.with_columns(_=False)]


def rows_at(rows: Any, at: Any) -> Any:
    """Some rows of an array or a data frame, by a slice or by positions."""
    return rows.iloc[at] if hasattr(rows, "iloc") else rows[at]


def concatenated(parts: Sequence[Any]) -> Any:
    """Arrays, sparse arrays or data frames, one below the other."""
    first = parts[0]
    if len(parts) == 1:
        return first
    if isinstance(first, np.ndarray):
        return np.ma.concatenate(parts) if any(map(np.ma.isMaskedArray, parts)) else np.concatenate(parts)  # type: ignore[no-untyped-call]
    if hasattr(first, "tocsr"):
        from scipy.sparse import vstack

        return vstack(parts, format="csr")
    return import_extra("pandas" if hasattr(first, "iloc") else "polars", "dask").concat(parts)


def overlaps(edges: Sequence[int], start: int, stop: int) -> Iterator[tuple[int, slice]]:
    """The parts between these edges that hold rows start..stop, at least one, each with its share of them."""
    first = min(bisect_right(edges, start), len(edges) - 1) - 1
    for number in range(first, max(first + 1, bisect_left(edges, stop))):
        yield number, slice(max(0, start - edges[number]), min(stop, edges[number + 1]) - edges[number])


def release_pages(*arrays: Any) -> None:
    """Hand memory maps' pages back to the system, which otherwise counts them against this process."""
    for array in arrays:
        is_shared = getattr(array, "mode", None) in ("r", "r+", "w+")  # any other map would lose its changes
        while isinstance(array, np.ndarray):
            array = array.base
        if is_shared and isinstance(array, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
            array.madvise(mmap.MADV_DONTNEED)


def _table_shape(shape: tuple[int, ...]) -> tuple[int, int]:
    if len(shape) != 2:
        raise InputError(f"Expected a table of rows, but got an array of shape {shape}. Reshape it.")
    return shape[0], shape[1]


class _Mapped(Source):
    def __init__(self, array: np.memmap[Any, Any]) -> None:
        self._array = array
        self.count, self.width = _table_shape(array.shape)
        self._pieces: dict[tuple[int, int], Task] = {}

    def piece(self, start: int, stop: int, columns: list[Any] | None = None) -> Task:
        # Every pass gets the same task, so that a cluster is sent the rows once.
        return self._pieces.setdefault((start, stop), Task(partial(self._read, start, stop), homebound=True))

    def _read(self, start: int, stop: int) -> Any:
        rows = np.array(self._array[start:stop], order="C")
        release_pages(self._array)
        return rows


class _Zarr(Source):
    def __init__(self, array: Any) -> None:
        if not hasattr(array, "shape"):
            raise InputError("This is a Zarr group. Pass the one array in it that holds the rows.")
        self._array = Constant(array)
        self.count, self.width = _table_shape(array.shape)

    def piece(self, start: int, stop: int, columns: list[Any] | None = None) -> Task:
        return Task(partial(_rows_between, [slice(start, stop)]), self._array, passing=True)


def _rows_between(shares: list[slice], *parts: Any) -> Any:
    return concatenated([rows_at(part, share) for part, share in zip(parts, shares, strict=True)])


@dataclass(frozen=True)
class _File:
    """A file that is opened anew for each piece, by whichever machine needs that piece."""

    path: Path
    stamp: tuple[int, int]

    @staticmethod
    def at(path: Path) -> _File:
        return _File(path, (path.stat().st_size, path.stat().st_mtime_ns))

    def unchanged(self) -> Path:
        if not self.path.exists() or _File.at(self.path) != self:
            raise InputError(f"{self.path} has changed since it was first read, or is out of a worker's reach.")
        return self.path


class _Npy(Source):
    """Only the piece in use is mapped, so a limit on address space is kept too."""

    def __init__(self, path: Path) -> None:
        self._file = _File.at(path)
        with path.open("rb") as file:
            newer = np.lib.format.read_magic(file) > (1, 0)
            read = np.lib.format.read_array_header_2_0 if newer else np.lib.format.read_array_header_1_0
            shape, self._by_column, self._dtype = read(file)
            self._offset = file.tell()
        self.count, self.width = _table_shape(shape)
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


class _Parquet(Source):
    def __init__(self, path: Path) -> None:
        import polars as pl

        self._file = _File.at(path)
        frame = pl.scan_parquet(path, glob=False)
        schema = frame.collect_schema()
        self.names, self.width, self.count = schema.names(), len(schema), frame.select(pl.len()).collect().item()
        self._first_is_text = schema.dtypes()[:1] == [pl.String]

    def piece(self, start: int, stop: int, columns: list[Any] | None = None) -> Task:
        return Task(partial(_read_parquet, self._file, start, stop, columns), passing=True)

    def find_labels(self, runner: Runner, id: Any) -> None:
        """As in any file, pandas' index, or else text in first place that never repeats, also labels the rows."""
        assert self.names is not None
        super().find_labels(runner, "__index_level_0__" if id is None and "__index_level_0__" in self.names else id)
        if id is None and self.id is False and self._first_is_text and self.width > 1:
            first = self.names[0]
            if not self.read(runner)[first].is_duplicated().any():
                labels: Any = self._labelled(runner, [first], first).labels
                if len(set(labels) - {None}) == self.count:
                    self.labels, self.id = labels, first

    def _labelled(self, runner: Runner, columns: list[Any], id: Any) -> Table:
        return super()._labelled(runner, columns, id) if columns else as_table(np.empty((0, 0)))


def _read_parquet(file: _File, start: int, stop: int, columns: list[Any] | None) -> Any:
    import polars as pl

    try:
        return (
            pl.scan_parquet(file.unchanged(), glob=False)
            .slice(start, stop - start)
            .select(pl.all() if columns is None else pl.selectors.by_name(columns))
            .collect()
        )
    except pl.exceptions.PolarsError as error:
        raise InputError(f"Cannot read {file.path}: {error}") from error


class Partitions:
    """The partitions of a Dask collection, as delayed values."""

    def __init__(self, delayed: Iterable[Any]) -> None:
        self.delayed = list(delayed)


class Partition(Task):
    """One of them. A cluster computes them all at once, so that they share their graph."""

    def __init__(self, whole: Partitions, number: int) -> None:
        super().__init__(whole.delayed[number].compute)
        self.whole, self.number = whole, number


class _Dask(Source):
    def __init__(self, collection: Any, runner: Runner) -> None:
        self.width = _table_shape(collection.shape)[1]
        if hasattr(collection, "columns"):
            self.names, whole, lengths = list(collection.columns), Partitions(collection.to_delayed()), (np.nan,)
        else:
            whole, lengths = Partitions(collection.rechunk({1: -1}).to_delayed().ravel()), collection.chunks[0]
        self._parts = [Partition(whole, number) for number in range(len(whole.delayed))]
        if np.isnan(lengths).any():
            lengths = runner.one(Fold([Task(_length, part) for part in self._parts], joined))
        self._edges = [0, *accumulate(map(int, lengths))]
        self.count = self._edges[-1]

    def piece(self, start: int, stop: int, columns: list[Any] | None = None) -> Task:
        numbers, shares = zip(*overlaps(self._edges, start, stop), strict=True)
        return Task(partial(_rows_between, list(shares)), *(self._parts[n] for n in numbers), passing=True)


def _length(_: Any, part: Any) -> list[int]:
    return [part.shape[0]]


def open_source(data: Any, runner: Runner, id: Any, between: str, like: Pipeline | None = None) -> Source | Table:
    """Open what `is_stored` recognises, or load it if it is small. A query is labelled `like` the reference."""
    if isinstance(data, np.memmap):
        source: Source = _Mapped(data)
    elif isinstance(data, str | os.PathLike):
        source = _open_path(Path(data).expanduser().absolute())
    else:
        source = _Dask(data, runner) if hasattr(data, "to_delayed") else _Zarr(data)
    if like is not None and like.encoder.layout.id_column in (source.names or ()):
        id = like.encoder.layout.id_column
    source.find_labels(runner, id)
    is_small = source.count * source.width <= storage.LOADED_CELLS and not isinstance(source, _Dask)
    return source.whole(runner, between) if is_small or between == "columns" else source


def _open_path(path: Path) -> Source:
    from proxim.files.tables.stored import damaged

    if not path.exists():
        raise InputError(f"Cannot read {path}: there is no such file. Check the path.")
    with damaged(extension := path.suffix.lower()):
        if extension == ".zarr":
            return _Zarr(import_extra("zarr", "dask").open(path, mode="r"))
        return _Npy(path) if extension == ".npy" else _Parquet(path)
