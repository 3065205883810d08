"""What a matrix reader returns, and the numbers in its text."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from proxim.files.conventions import GAPS_AMONG_VALUES


class StoredMatrix(NamedTuple):
    """A file's contents, with None for what it does not say. Values are condensed if it has no diagonal."""

    values: Any
    row_labels: list[Any] | None = None
    column_labels: list[Any] | None = None
    kind: str | None = None
    measure: str | None = None
    bounds: tuple[float, float] | None = None


def number(cell: str) -> float | None:
    """Return a cell's value, NaN if it is missing, or None if it is text. A comma is a decimal mark."""
    cell = cell.strip().replace("\N{FULLWIDTH FULL STOP}", ".").replace("\N{MINUS SIGN}", "-")
    if cell in GAPS_AMONG_VALUES:
        return np.nan
    try:
        return None if "_" in cell else float(cell.replace(",", "."))
    except ValueError:
        return None


def from_triangle(rows: list[NDArray[Any]], *, lower: bool) -> NDArray[Any]:
    """Return the symmetric square whose triangle has these rows, or its condensed form if they lack the diagonal."""
    n, has_diagonal = len(rows), len(rows[0 if lower else -1]) == 1
    square = np.empty((n, n))
    for i, row in enumerate(rows):
        place = slice(0, len(row)) if lower else slice(n - len(row), n)
        square[i, place] = square[place, i] = row
    return square if has_diagonal else square[~np.tri(n, dtype=bool)]
