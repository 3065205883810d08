"""Rows in a Dask array or data frame."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np

from proxim.api.large.pieces import joined_shares, overlaps
from proxim.api.large.sources.base import Source, table_shape
from proxim.api.large.tasks import Fold, Runner, Task, joined


class Partitions:
    """The partitions of a Dask collection, as delayed values."""

    def __init__(self, delayed: Iterable[Any]) -> None:
        self.delayed = list(delayed)


class Partition(Task):
    """One of them. A cluster computes them all at once, so that they share their graph."""

    def __init__(self, whole: Partitions, number: int) -> None:
        super().__init__(whole.delayed[number].compute)
        self.whole, self.number = whole, number


class DaskSource(Source):
    def __init__(self, collection: Any, runner: Runner) -> None:
        self.width = table_shape(collection.shape)[1]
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
        return Task(partial(joined_shares, list(shares)), *(self._parts[n] for n in numbers), passing=True)


def _length(_: Any, part: Any) -> list[int]:
    return [part.shape[0]]
