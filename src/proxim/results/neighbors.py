"""Each row's nearest reference rows."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from proxim.results.labels import or_positions
from proxim.results.result import LongTable, counted, quantity

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from scipy.sparse import csr_array


class Neighbors(LongTable):
    """The nearest reference rows of each row.

    `indices` (positions among the reference rows) and `values` are each rows x k, nearest first. Slots with no defined
    neighbor come last and hold -1 and NaN. Tables leave them out, and have the columns `row`, `neighbor`, `rank`
    (from 1) and `distance` or `similarity`.
    """

    def __init__(
        self,
        indices: NDArray[Any],
        values: NDArray[Any],
        row_labels: Any,
        reference_labels: Any,
        reference_count: int,
        kind: str,
        measure: str | None,
    ) -> None:
        self.indices = indices
        self.values = values
        self.row_labels = or_positions(row_labels, len(indices))
        self.reference_labels = or_positions(reference_labels, reference_count)
        self.kind = kind
        self.measure = measure

    def __len__(self) -> int:
        return len(self.indices)

    def to_sparse(self) -> csr_array[Any]:
        """Return the rows x reference rows graph, with each row's entries nearest first and zeros stored."""
        from scipy.sparse import csr_array

        found = self.indices >= 0
        entries = (self.values[found], self.indices[found], self._first_lines.copy())
        return csr_array(entries, shape=(len(self), len(self.reference_labels)))

    @cached_property
    def _first_lines(self) -> NDArray[np.int64]:
        """The line of the long table on which each row starts, then the number of lines."""
        return np.concatenate([[0], np.count_nonzero(self.indices >= 0, axis=1).cumsum()])

    def _title(self) -> str:
        k = self.indices.shape[1]
        return f"Neighbors: the {k:,} nearest for {counted(len(self), 'row')}, by {quantity(self.kind, self.measure)}"

    def _labels(self) -> dict[str, Any]:
        return {"row": self.row_labels, "neighbor": self.reference_labels}

    def _facts(self) -> dict[str, Any]:
        return {"kind": self.kind, "measure": self.measure}

    def _line_count(self) -> int:
        return int(self._first_lines[-1])

    def _columns(self, lines: slice) -> dict[str, NDArray[Any]]:
        wanted = np.arange(lines.start, lines.stop)
        rows = np.searchsorted(self._first_lines, wanted, side="right") - 1
        slots = wanted - self._first_lines[rows]
        return {
            "row": rows,
            "neighbor": self.indices[rows, slots],
            "rank": slots + 1,
            self.kind: self.values[rows, slots],
        }
