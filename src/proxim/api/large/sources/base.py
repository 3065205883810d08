"""What every source does, given a way to read a run of rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

from proxim.api.large.pieces import block_height, concatenated
from proxim.api.large.tasks import Fold, Runner, Task, joined
from proxim.data import Table, as_table
from proxim.data.names import locate
from proxim.data.table import id_candidates
from proxim.engine.memory import require_memory
from proxim.errors import InputError

HEAD_ROWS = 64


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
        found = sorted(id_candidates(self.names)) if id is None else locate([id], self.names)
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


def _listed(_: Any, value: Any) -> list[Any]:
    return [value]


def _label_columns(columns: list[Any], _: Any, frame: Any) -> list[Any]:
    # One more column stands for the measured ones, since a table's only column is never its id.
    return [frame[columns].assign(_=False) if hasattr(frame, "iloc") else frame.with_columns(_=False)]


def table_shape(shape: tuple[int, ...]) -> tuple[int, int]:
    if len(shape) != 2:
        raise InputError(f"Expected a table of rows, but got an array of shape {shape}. Reshape it.")
    return shape[0], shape[1]


@dataclass(frozen=True)
class StampedFile:
    """A file that is opened anew for each piece, by whichever machine needs that piece."""

    path: Path
    stamp: tuple[int, int]

    @staticmethod
    def at(path: Path) -> StampedFile:
        return StampedFile(path, (path.stat().st_size, path.stat().st_mtime_ns))

    def unchanged(self) -> Path:
        if not self.path.exists() or StampedFile.at(self.path) != self:
            raise InputError(f"{self.path} has changed since it was first read, or is out of a worker's reach.")
        return self.path
