"""The inverted index: for each column, the rows that store it, in order."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from proxim.engine.operand import Arrays

SPARE = 16
"""Elements past the last posting, and the multiple that a panel's length is rounded up to."""

_PANEL_SHARE = 6  # a column that one row in this many stores is quicker to add as a dense vector


class Columns:
    """Numbers the columns of some rows with slots, so that no table is much longer than the rows' entries.

    The last slot is empty, and stands for all columns that have none.
    """

    def __init__(self, indices: NDArray[np.int64], width: int) -> None:
        self._used: NDArray[np.int64] | None = None
        self.own_slots = indices
        if width > 2 * len(indices) + 4096:
            self._used, self.own_slots = np.unique(indices, return_inverse=True)
        self.count = (width if self._used is None else len(self._used)) + 1

    def slots(self, indices: NDArray[np.int64]) -> NDArray[np.int64]:
        if self._used is None:
            return np.minimum(indices, self.count - 1)
        found = np.searchsorted(self._used, indices)
        return np.where(np.append(self._used, -1)[found] == indices, found, self.count - 1)


class Postings:
    """Rows given by their `starts`, their entries' `slots`, and arrays of `cells`, turned to lie by slot."""

    def __init__(self, starts: NDArray[np.int64], slots: NDArray[np.int64], slot_count: int, cells: Arrays) -> None:
        self.row_count, size = len(starts) - 1, len(slots)
        small = np.int32 if max(size, slot_count) < 2**31 else np.int64
        places, shape = (slots.astype(small), starts.astype(small)), (self.row_count, slot_count)
        self._turned: dict[str, Any] = {}
        for name, cell in cells.items():
            parts: Any = (cell[:size], *places)
            self._turned[name] = csr_array(parts, shape=shape).tocsc()
        layout = next(iter(self._turned.values()))
        self.lengths: NDArray[Any] = np.diff(layout.indptr)
        self.arguments = {
            "postings.starts": layout.indptr.astype(np.int64),
            "postings.rows": _with_spare(layout.indices.astype(np.int32, copy=False)),
        }
        for name, turned in self._turned.items():
            self.arguments["postings." + name] = _with_spare(turned.data)
            turned.data, turned.indices = (self.arguments["postings." + each][:size] for each in (name, "rows"))
        self.in_panel = self.lengths * _PANEL_SHARE >= max(self.row_count, 4 * SPARE)

    @cached_property
    def panels(self) -> Arrays:
        """The frequent columns as dense vectors, and for each slot its panel or -1."""
        frequent = np.flatnonzero(self.in_panel)
        length = -(-self.row_count // SPARE) * SPARE
        arrays: Arrays = {"panel_of": np.full(len(self.lengths), -1, np.int32)}
        arrays["panel_of"][frequent] = np.arange(len(frequent))
        for name, turned in self._turned.items():
            chosen = turned[:, frequent].T
            chosen.resize(len(frequent), length)
            arrays["panels." + name] = chosen.toarray(out=_aligned(chosen.shape, chosen.dtype))
        return arrays


def _with_spare(items: NDArray[Any]) -> NDArray[Any]:
    return np.concatenate([items, np.zeros(SPARE, items.dtype)])


def _aligned(shape: tuple[int, int], dtype: np.dtype[Any]) -> NDArray[Any]:
    room = np.empty(shape[0] * shape[1] + 64, dtype)
    return room[-room.ctypes.data % 64 // dtype.itemsize :][: shape[0] * shape[1]].reshape(shape)
