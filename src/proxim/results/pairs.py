"""The pairs within a threshold, and the groups that they link."""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from proxim.errors import InputError
from proxim.results.labels import label_array, or_positions
from proxim.results.result import LongTable, counted, quantity

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from scipy.sparse import csr_array


class Pairs(LongTable):
    """Close pairs of rows.

    `left` and `right` are row positions and `values` their distances or similarities, sorted by left then right.
    With `same_rows`, a table was joined with itself and each pair appears once. Tables have the columns `left`,
    `right` and `distance` or `similarity`.
    """

    def __init__(
        self,
        left: NDArray[Any],
        right: NDArray[Any],
        values: NDArray[Any],
        left_labels: Any,
        right_labels: Any,
        shape: tuple[int, int],
        same_rows: bool,
        kind: str,
        measure: str | None,
    ) -> None:
        self.left = left
        self.right = right
        self.values = values
        self.left_labels = or_positions(left_labels, shape[0])
        self.right_labels = or_positions(right_labels, shape[1])
        self.shape = shape
        self.same_rows = same_rows
        self.kind = kind
        self.measure = measure

    def __len__(self) -> int:
        return len(self.values)

    def to_sparse(self, *, symmetric: bool = False) -> csr_array[Any]:
        """Return a sparse array with one stored entry per pair, zeros included.

        `symmetric=True` stores each pair of a self-join in both directions, as graph clustering expects.
        """
        from scipy.sparse import csr_array

        left, right, values = self.left, self.right, self.values
        if symmetric:
            if not self.same_rows:
                raise InputError("Pairs between two tables have no symmetric form. Leave out symmetric=True.")
            left, right, values = np.r_[left, right], np.r_[right, left], np.r_[values, values]
        return csr_array((values, (left, right)), shape=self.shape)

    def groups(self) -> Groups:
        """Return the groups of rows that pairs link, directly or through other rows. Unpaired rows are in none."""
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        # Two tables become one graph, with the right table's rows numbered after the left's.
        offset = 0 if self.same_rows else self.shape[0]
        count = offset + self.shape[1]
        links = (np.ones(len(self), bool), (self.left, self.right.astype(np.int64) + offset))
        _, component = connected_components(coo_array(links, shape=(count, count)), directed=False)
        _, first_row, size = np.unique(component, return_index=True, return_counts=True)
        linked = size[component] > 1
        membership = np.full(count, -1)
        membership[linked] = np.unique(first_row[component[linked]], return_inverse=True)[1]
        if self.same_rows:
            return Groups(membership, label_array(self.left_labels))
        sides = [*label_array(self.left_labels).tolist(), *label_array(self.right_labels).tolist()]
        return Groups(membership, label_array(sides), offset)

    def _title(self) -> str:
        rows = counted(self.shape[1], "row")
        where = f"among {rows}" if self.same_rows else f"between {self.shape[0]:,} and {rows}"
        return f"Pairs: {len(self):,} {where}, by {quantity(self.kind, self.measure)}"

    def _labels(self) -> dict[str, Any]:
        return {"left": self.left_labels, "right": self.right_labels}

    def _facts(self) -> dict[str, Any]:
        return {"kind": self.kind, "measure": self.measure}

    def _line_count(self) -> int:
        return len(self)

    def _columns(self, lines: slice) -> dict[str, NDArray[Any]]:
        return {"left": self.left[lines], "right": self.right[lines], self.kind: self.values[lines]}


class Groups(LongTable, list[list[Any]]):
    """A list of groups in the order of their first rows, each a list of labels in row order.

    `membership` holds each row's group number, or -1. Tables have one line per member, with the columns `group` and
    `row`. After a join of two tables, the right table's rows follow the left's, and a column `table` says which it is.
    """

    def __init__(self, membership: NDArray[Any], labels: NDArray[Any], left_count: int | None = None) -> None:
        self.membership = membership
        self._row_labels = labels
        self._left_count = left_count
        members = np.flatnonzero(membership >= 0)
        self._members = members[np.argsort(membership[members], kind="stable")]
        named = labels[self._members].tolist()
        ends = np.bincount(membership[members]).cumsum().tolist()
        self.extend(named[start:stop] for start, stop in pairwise([0, *ends]))

    def _title(self) -> str:
        rows = len(self._members)
        return f"Groups: {len(self):,} holding {counted(rows, 'row')}, {rows - len(self):,} beyond the first of each"

    def _labels(self) -> dict[str, Any]:
        return {"row": self._row_labels}

    def _line_count(self) -> int:
        return len(self._members)

    def _columns(self, lines: slice) -> dict[str, NDArray[Any]]:
        rows = self._members[lines]
        side = {} if self._left_count is None else {"table": np.where(rows < self._left_count, "left", "right")}
        return {"group": self.membership[rows], **side, "row": rows}
