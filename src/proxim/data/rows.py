"""Rows of numbers with their labels: what every kind of input becomes before it is measured."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray


@dataclass(slots=True)
class Rows:
    """The things to compare, one per row.

    `values` is a C-contiguous 2-D array or a canonical SciPy CSR array (sorted, no repeats, no stored zeros).
    It holds float32 or float64 with NaN for a gap, or booleans. It may be the caller's own memory: never write to it.

    `remainder` holds what float64 could not (integers past 2**53, long doubles): the exact value is
    `values + remainder`. It is None when nothing was lost.

    `labels` and `columns` are None where positions are the only names.
    """

    values: Any
    labels: Sequence[Any] | None = None
    columns: Sequence[Any] | None = None
    remainder: NDArray[Any] | None = None
