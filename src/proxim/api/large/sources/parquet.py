"""Rows in a Parquet file."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from proxim.api.large.sources.base import Source, StampedFile
from proxim.api.large.tasks import Runner, Task
from proxim.data import Table, as_table
from proxim.errors import InputError


class ParquetSource(Source):
    def __init__(self, path: Path) -> None:
        import polars as pl

        from proxim.files.tables.stored import index_first

        self._file = StampedFile.at(path)
        frame = pl.scan_parquet(path, glob=False)
        schema = frame.collect_schema()
        self.names, self.width, self.count = schema.names(), len(schema), frame.select(pl.len()).collect().item()
        with path.open("rb") as file:
            first = index_first(schema.names(), file)[:1]
        self._leading_text = next((name for name in first if schema[name] == pl.String), None)

    def piece(self, start: int, stop: int, columns: list[Any] | None = None) -> Task:
        return Task(partial(_read_parquet, self._file, start, stop, columns), passing=True)

    def find_labels(self, runner: Runner, id: Any) -> None:
        """As in any file, pandas' index, or else text in first place that never repeats, also labels the rows."""
        assert self.names is not None
        super().find_labels(runner, "__index_level_0__" if id is None and "__index_level_0__" in self.names else id)
        first = self._leading_text if id is None and self.id is False and self.width > 1 else None
        if first is not None and not self.read(runner)[first].is_duplicated().any():
            labels: Any = self._labelled(runner, [first], first).labels
            if len(set(labels) - {None}) == self.count:
                self.labels, self.id = labels, first

    def _labelled(self, runner: Runner, columns: list[Any], id: Any) -> Table:
        return super()._labelled(runner, columns, id) if columns else as_table(np.empty((0, 0)))


def _read_parquet(file: StampedFile, start: int, stop: int, columns: list[Any] | None) -> Any:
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
