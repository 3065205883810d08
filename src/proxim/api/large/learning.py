"""Learn from a source, block by block, exactly what would be learnt from the whole of it in memory.

Ranges, categories and ranks depend on a few rows only: those that hold an extreme or the first of a value. The
ordinary pipeline is given that summary in place of the table, and moments that were gathered from all the rows.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial, reduce
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from proxim.api.large.pieces import concatenated, rows_at, table_of
from proxim.api.large.sources import Source
from proxim.api.large.tasks import Constant, Fold, Runner, Task
from proxim.api.options import Options
from proxim.api.pipeline import Pipeline, choose_measure
from proxim.catalogue.moments import Moments, merged, moments_of
from proxim.catalogue.preparation import Depth, Reference
from proxim.catalogue.standardizing import Statistics, chunk_height
from proxim.data import Rows, Table
from proxim.data.blocks import Block, Numbers
from proxim.data.exact import FLOATS
from proxim.data.grid import Grid
from proxim.data.names import by_position
from proxim.engine.schedule import Workers
from proxim.errors import InputError


class _Summary(NamedTuple):
    rows: Any
    positions: NDArray[np.intp]


@dataclass(frozen=True)
class _Summarizer:
    id: Any
    declared: dict[int, Any]
    by_value: bool
    """Numbers are categories."""

    def of_piece(self, start: int, _: Workers, rows: Any, pipeline: Pipeline | None = None) -> _Summary:
        """With a pipeline, only the rows that it keeps count."""
        positions = np.arange(start, start + rows.shape[0])
        if pipeline and (kept := pipeline.side(table_of(rows, self.id, positions)).kept) is not None:
            rows, positions = rows_at(rows, kept), positions[kept]
        return self._shortened(_Summary(rows, positions))

    def merge(self, parts: Iterable[_Summary]) -> _Summary:
        def both(a: _Summary, b: _Summary) -> _Summary:
            return self._shortened(_Summary(concatenated([a.rows, b.rows]), np.append(a.positions, b.positions)))

        return reduce(both, parts)

    def _shortened(self, summary: _Summary) -> _Summary:
        cells = table_of(summary.rows, self.id, summary.positions).cells
        telling = np.zeros(len(summary.positions), bool)
        for at in range(cells.shape[1] if len(telling) else 0):
            if (declared := self.declared.get(at)) != "ignore":
                telling[self._telling(cells.column(at), declared)] = True
        chosen = np.flatnonzero(telling)
        return _Summary(rows_at(summary.rows, chosen), summary.positions[chosen])

    def _telling(self, column: Block, declared: Any) -> Any:
        """The rows from which a column's coder can be learnt, and its first gap."""
        gaps = column.missing()[:, 0]
        known = np.flatnonzero(~gaps)
        values = (column.values if isinstance(column, Numbers) else column.codes)[known, 0]
        counted = declared in ("nominal", "ordinal") or (self.by_value and values.dtype not in FLOATS)
        if counted or not isinstance(column, Numbers) or not len(known):
            return [gaps.argmax(), *known[np.unique(values, return_index=True)[1]]]
        return [gaps.argmax(), *known[[values.argmin(), values.argmax()]]]


class _Learner(Pipeline):
    """Stands in for a pipeline while it learns, and turns to the source wherever the summary is not enough."""

    def __init__(self, source: Source, measure: Any, options: Options, runner: Runner) -> None:
        self._source, self._runner, self.passes = source, runner, 0
        head = source.read(runner)
        table = table_of(head, source.id, range(head.shape[0]))
        self._is_dense = isinstance(table.cells, Grid)
        needs = choose_measure(measure, table, options).needs
        types = options.types if hasattr(options.types, "items") else {}
        given = by_position(types, table.names, "types", table.id_column)
        declared = {at: name.strip().lower() for at, name in given.items() if isinstance(name, str)}
        self._summarizer = _Summarizer(source.id, declared, needs == "categories")
        # A code that is a word is checked against the cells, and may first occur past the head.
        has_words = any(not isinstance(code, Real | None) for code in (options.present, options.absent))
        by_cells = self._is_dense and (needs == "categories" or has_words)
        if needs == "mixed" or by_cells or "ordinal" in declared.values():
            table = self._summary()
        self._first = table
        super().__init__(table, measure, options)

    def _pass(self, function: Callable[..., Any], merge: Any, height: int, *more: Task) -> Any:
        if not self._is_dense:
            raise InputError("Nothing can be learnt from sparse rows in blocks. Pass them as one SciPy sparse array.")
        self.passes += 1
        source = self._source
        spans = source.spans(max(height, source.height(self._runner)))
        tasks = [Task(partial(function, start), source.piece(start, stop), *more) for start, stop in spans]
        return self._runner.one(Fold(tasks, merge))

    def _summary(self, *pipeline: Task) -> Table:
        rows, positions = self._pass(self._summarizer.of_piece, self._summarizer.merge, 1, *pipeline)
        return table_of(rows, self._source.id, positions)

    def _learn(self, table: Table) -> Rows:
        if table is not self._first:  # Gower learns again once incomplete rows are dropped
            table = self._summary(Constant(portable(self, self._runner)))
        return super()._learn(table)

    def _reference(self, rows: Rows, lone: bool, total: int, kept: NDArray[np.intp] | None) -> Reference:
        return _StoredReference(**vars(super()._reference(rows, lone, self._source.count, None)), learner=self)

    def moments(self, width: int, products: bool) -> Moments:
        of_piece, learnt = partial(_moments_of_piece, self._source.id, products), Constant(portable(self, self._runner))
        found: Moments = self._pass(of_piece, merged, chunk_height(width, products), learnt)
        return found


@dataclass(frozen=True)
class _StoredReference(Reference):
    """Its rows are only the first few."""

    learner: _Learner

    def gather(self, depth: Depth) -> Statistics:
        return self.learner.moments(self.rows.values.shape[1], depth == "products")


def _moments_of_piece(id: Any, products: bool, start: int, workers: Workers, piece: Any, pipeline: Pipeline) -> Moments:
    table = table_of(piece, id, range(start, start + piece.shape[0]))
    rows, kept = pipeline._complete(pipeline._used_columns(pipeline.encoder.encode(table)))
    pipeline._checked(rows)
    rows = pipeline._standardize(rows) if pipeline._standardize else rows
    return moments_of(rows, kept, len(table), products, workers.threads)


def learn_pipeline(source: Source, measure: Any, options: Options, runner: Runner) -> tuple[Pipeline, bool]:
    """The pipeline of a source, whose own reference has no rows; and whether learning read the source."""
    learner = _Learner(source, measure, replace(options, threads=runner.threads), runner)
    pipeline = portable(learner, runner)
    pipeline.options = options
    return pipeline, learner.passes > 0


def portable(pipeline: Pipeline, runner: Runner) -> Pipeline:
    """What a pipeline has learnt so far, without its rows, to travel with tasks."""
    copy = object.__new__(Pipeline)
    state = {"_standardize": None, "_prepare": None} | vars(pipeline)
    vars(copy).update((name, value) for name, value in state.items() if name not in ("_source", "_runner", "_first"))
    copy.options = replace(pipeline.options, threads=runner.threads)
    if side := state.get("reference"):
        copy.reference = side._replace(operand=side.operand.take(np.arange(0)), labels=None, total=0, kept=None)
    return copy
