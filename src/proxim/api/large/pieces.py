"""Runs of rows, as arrays or data frames: how tall they are, and how they are cut and joined."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from proxim.api.large.tasks import Runner
from proxim.data import Table, as_table
from proxim.errors import import_extra

BLOCK_CELLS = 2**22
TILES_PER_SLOT = 8


def block_height(count: int, cells_per_row: float, runner: Runner, tiles_per_slot: int = TILES_PER_SLOT) -> int:
    """Rows in a block: few enough for memory, and on a cluster for the tiles of a half matrix to occupy every slot."""
    blocks = math.ceil(math.sqrt(2 * tiles_per_slot * runner.slots)) if runner.is_remote else 1
    return max(1, min(int(BLOCK_CELLS // max(16, cells_per_row)), -(-count // blocks)))


def table_of(rows: Any, id: Any, positions: Any) -> Table:
    """Some of a source's rows. Messages name them by their labels, or else by their positions in the source."""
    table = as_table(rows, id=id)
    return replace(table, labels=positions) if table.id_column is None else table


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


def joined_shares(shares: list[slice], *parts: Any) -> Any:
    """A share of each of some parts, one below the other."""
    return concatenated([rows_at(part, share) for part, share in zip(parts, shares, strict=True)])
