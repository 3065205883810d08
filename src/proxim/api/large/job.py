"""A call that runs in blocks, because its rows are stored, its result is streamed or a cluster does the work."""

from __future__ import annotations

from collections.abc import Callable, Generator
from contextlib import closing
from typing import Any

import numpy as np
from numpy.typing import NDArray

from proxim.api.index import Index
from proxim.api.job import Job
from proxim.api.large import matrices, searches
from proxim.api.large.blocks import Blocks, Tiling, in_memory, stored
from proxim.api.large.disk import release_pages, require_disk, require_disk_for_map
from proxim.api.large.index import StoredIndex
from proxim.api.large.matrix_files import to_file
from proxim.api.large.searches import Found
from proxim.api.large.sources import open_source
from proxim.api.large.tasks import Runner, runner_for
from proxim.api.options import Options
from proxim.api.pipeline import Pipeline
from proxim.api.storage import Saved, file_of, is_stored
from proxim.catalogue.measure import Kind
from proxim.data import Table
from proxim.engine.sinks.within import WithinPort, WithinSink
from proxim.errors import InputError
from proxim.files.long_writers import LongHeader, long_writer
from proxim.files.matrix_writers import MatrixHeader
from proxim.results import Neighbors
from proxim.results.labels import label_array, or_positions
from proxim.results.layout import spans


def block_job(index: Index, X: Any, kind: Kind, options: Options, is_search: bool) -> BlockJob:
    """Make both sides ready, checking every row."""
    pipeline = index._pipeline
    with closing(runner_for(options)) as runner:
        y = index.blocks(runner) if isinstance(index, StoredIndex) else None
        query = open_source(X, runner, None, options.between, pipeline) if is_stored(X) else X
        if is_stored(X) and not isinstance(query, Table):
            x = stored(query, pipeline, runner)
        else:
            pipeline, side = index._query(query)
            x = in_memory(side) if X is not None or y is None else y
    return BlockJob(pipeline, x, x if X is None else y or in_memory(pipeline.reference), kind, options, is_search)


def _is_file(out: Any) -> bool:
    return not isinstance(out, np.ndarray) and (file_of(out) is not None or hasattr(out, "write"))


class BlockJob(Job):
    """It gives the same bits as a job in one piece."""

    def __init__(self, pipeline: Pipeline, x: Blocks, y: Blocks, kind: Kind, options: Options, is_search: bool) -> None:
        super().__init__(pipeline, x.side, y.side, kind, options, is_search)
        self._runner: Runner = runner_for(options)
        self._tiling = Tiling(x, y, self.formula, self.context)

    def __exit__(self, *_: object) -> None:
        self._runner.close()

    def matrix(self, condensed: bool, out: Any) -> Any:
        shape, tiling, runner = self._shape(condensed), self._tiling, self._runner
        diagonal = np.empty(self.x.length, self.context.dtype) if condensed else None
        if _is_file(out):
            rows, columns = (label_array(or_positions(side.kept_labels, side.length)) for side in (self.x, self.y))
            facts = np.dtype(self.context.dtype), self.kind, self.measure.name, self.formula.bounds, condensed
            values, undefined = to_file(tiling, runner, out, MatrixHeader(rows, columns, *facts), diagonal)
        else:
            values = self._room(shape, out)
            undefined = matrices.to_array(tiling, runner, values, diagonal)
        self.warn(tiling.pair_count(undefined[0]) or undefined[1], "NaN")
        return Saved(out, self.x.length, "rows") if values is None else self._labelled(values, diagonal)

    def neighbors(self, k: int, out: Any = None) -> Any:
        x, y, k = self.x, self.y, self.possible_neighbors(k)
        bands = searches.nearest(self._tiling, self._runner, k, streams=out is not None)
        if _is_file(out):
            return self._write(out, bands, "neighbors", ("row", "neighbor"), x.length * k)
        if out is None:
            self._require_room_for_neighbors(k)
            out = np.empty((x.total, k), np.int64), np.empty((x.total, k), self.context.dtype)
        if not isinstance(out, tuple) or len(out) != 2:
            raise InputError("For neighbors, out is a path, or a pair of arrays: (indices, values).")
        for array, dtype in zip(out, (np.int64, self.context.dtype), strict=True):
            require_disk_for_map(self._fillable(array, (x.total, k), dtype))
        indices, values = out
        if np.may_share_memory(indices, values):
            raise InputError("The two arrays in out overlap. Pass one for the indices and another for the values.")
        for span in spans(x.total, k):
            indices[span], values[span] = -1, np.nan
            release_pages(indices, values)

        def put(left: NDArray[Any], right: NDArray[Any], found: NDArray[Any]) -> None:
            places = left, _slots(left)
            indices[places], values[places] = right, found
            release_pages(indices, values)

        self.warn(self._drain(bands, put), "left out")
        return Neighbors(indices, values, x.labels, y.labels, y.total, self.kind, self.measure.name)

    def pairs(self, threshold: float, out: Any = None) -> Any:
        bands = searches.within(self._tiling, self._runner, threshold)
        if _is_file(out):
            return self._write(out, bands, "pairs", ("left", "right"), 0)
        if out is not None:
            raise InputError("The number of pairs is not known ahead, so out cannot be an array. Pass a path.")
        port = WithinPort(self.context.single, larger_is_closer=self.formula.larger_is_closer)
        sink = WithinSink(threshold, self.y.total, port)
        self.warn(self._drain(bands, sink.offer), "left out")
        return self._pairs(*sink.result())

    def _drain(self, bands: Generator[Found], put: Callable[[Any, Any, Any], None]) -> int:
        """Hand on what is found, by positions in the tables. Returns the number of undefined pairs."""
        undefined, x, y = 0, self.x.kept, self.y.kept
        with closing(bands):
            for left, right, values, more in bands:
                put(left if x is None else x[left], right if y is None else y[right], values)
                undefined += more
        return self._tiling.pair_count(undefined)

    def _write(self, out: Any, bands: Generator[Found], what: str, names: tuple[str, str], expected: int) -> Saved:
        ranked, count = what == "neighbors", 0
        types = dict.fromkeys([*names, "rank"] if ranked else names, np.dtype(np.int64))
        sides = zip(names, (self.x, self.y), strict=True)
        header = LongHeader(
            types | {self.kind: np.dtype(self.context.dtype)},
            {name: label_array(side.labels) for name, side in sides if side.labels is not None},
            {"kind": self.kind, "measure": self.measure.name},
        )
        writer = long_writer(out, header)
        require_disk(file_of(out), 32 * expected)

        def put(left: NDArray[Any], right: NDArray[Any], values: NDArray[Any]) -> None:
            nonlocal count
            columns = (left, right, _slots(left) + 1, values) if ranked else (left, right, values)
            for span in spans(len(left), 2 * len(columns)):
                writer.write({name: column[span] for name, column in zip(header.types, columns, strict=True)})
            count += len(left)

        with writer:
            undefined = self._drain(bands, put)
        self.warn(undefined, "left out")
        return Saved(out, count, what)


def _slots(rows: NDArray[Any]) -> NDArray[Any]:
    """Count from 0 within each run of equal rows."""
    starts = np.flatnonzero(np.diff(rows, prepend=-1))
    return np.arange(len(rows)) - np.repeat(starts, np.diff(starts, append=len(rows)))
