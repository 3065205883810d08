"""An index over rows that stay where they are stored."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from proxim.api.index import Index
from proxim.api.large.blocks import Blocks, stored
from proxim.api.large.learning import learn_pipeline
from proxim.api.large.pieces import table_of
from proxim.api.large.sources import Source, open_source
from proxim.api.large.tasks import Runner, runner_for
from proxim.api.options import Options
from proxim.api.storage import file_of
from proxim.data import Table
from proxim.data.grid import Grid

if TYPE_CHECKING:
    from proxim.results.explanation import Explanation


def open_reference(data: Any, measure: Any, options: Options) -> Index | Table:
    """An index over stored rows, or their table if they are to be loaded."""
    with closing(runner_for(options)) as runner:
        source = open_source(data, runner, options.id, options.between)
        if isinstance(source, Table):
            return source
        index = StoredIndex(source, measure, options, runner)
        index._file = file_of(data)
        return index


class StoredIndex(Index):
    """Holds what was learnt, and the labels. Each call reads the rows again, unless a cluster is holding them."""

    _in_memory = False

    def __init__(self, rows: Source, measure: Any, options: Options, runner: Runner) -> None:
        self._rows, self._refit, self._original = rows, None, None
        self._pipeline, has_read = learn_pipeline(rows, measure, options, runner)
        self._blocks: Blocks | None = None
        # Fitting reads the rows once. If that pass went to learning, the prepared rows are checked on first use.
        if not has_read:
            self.blocks(runner)

    def blocks(self, runner: Runner) -> Blocks:
        """The reference rows, checked."""
        if self._blocks is None:
            blocks = stored(self._rows, self._pipeline, runner)
            self._pipeline.reference, self._blocks = blocks.side, blocks
        return self._blocks

    def __len__(self) -> int:
        with closing(runner_for(self._pipeline.options)) as runner:
            return self.blocks(runner).length

    def explain(self, x: Any, y: Any, **options: Any) -> Explanation:
        """See `Index.explain`."""
        return super().explain(self._row(x), self._row(y), **options)

    def _row(self, given: Any) -> Any:
        if isinstance(given, Table) or (isinstance(given, Iterable) and not isinstance(given, str)):
            return given
        rows = self._rows
        at = Table(Grid([], (rows.count, 0)), "frame", rows.labels).position(given)
        with closing(runner_for(self._pipeline.options)) as runner:
            row = rows.read(runner, at, at + 1)
        return replace(table_of(row, rows.id, [at if rows.labels is None else rows.labels[at]]), single=True)
