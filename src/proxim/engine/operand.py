"""One set of rows in the layouts that kernels read."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from proxim.engine.memory import require_room_for_copy
from proxim.engine.schedule import Workers
from proxim.engine.survey import Survey, survey
from proxim.formula.lowering import Setting

T = TypeVar("T")
Arrays = dict[str, NDArray[Any]]

_WORD_GROUP = 128  # bit-packed rows are padded to this many bits, so that words of either size come in pairs


class Operand:
    """Rows as `data.Rows` holds them, with everything derived from them kept for the next call.

    Nothing here depends on the processor, and only the rows themselves are pickled.
    """

    __slots__ = ("_derived", "count", "is_kept", "is_sparse", "remainder", "survey", "values", "width")

    def __init__(self, values: Any, remainder: NDArray[Any] | None = None, threads: int | None = None) -> None:
        self.values, self.remainder = values, remainder
        self.count: int = values.shape[0]
        self.width: int = values.shape[1]
        self.is_sparse = not isinstance(values, np.ndarray)
        stored = np.ascontiguousarray(values.data) if self.is_sparse else values
        self.survey: Survey = survey(stored, Workers(threads))
        self.is_kept = False
        """The rows will serve many calls, so what speeds up searches among them is worth building."""
        self._derived: dict[Hashable, Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Operand, (self.values, self.remainder, 1), (None, {"is_kept": self.is_kept})

    def own_memory(self) -> None:
        """Hold the rows in a copy that the caller cannot change. A memory map stays where it is."""
        if not _is_mapped(self.values):
            self.values = self.values.copy()

    def take(self, rows: slice | NDArray[np.intp]) -> Operand:
        """Some of the rows. They keep the survey of the whole, so that they run on the same kernel."""
        part = Operand.__new__(Operand)
        part.values = self.values[rows]
        part.remainder = None if self.remainder is None else self.remainder[rows]
        part.count, part.width = part.values.shape
        part.is_sparse, part.is_kept, part.survey, part._derived = self.is_sparse, False, self.survey, {}
        return part

    def derived(self, key: Hashable, make: Callable[[], T]) -> T:
        """What `make` gives, made once for these rows."""
        found: T | None = self._derived.get(key)
        if found is None:
            found = self._derived[key] = make()
        return found

    def arrays(self, setting: Setting) -> Arrays:
        """The dense rows as the arrays that a plan's cells name."""
        if setting.packed:
            return self.derived((setting.single, setting.gaps), lambda: self._bits(setting))
        values = self.values
        if not setting.single and values.itemsize != 8:
            values = self.derived("float64", self._widened)
        if not setting.remainder:
            return {"values": values}
        remainder = np.zeros(values.shape) if self.remainder is None else self.remainder
        return {"values": values, "remainder": np.ascontiguousarray(remainder, np.float64)}

    def _widened(self) -> Any:
        require_room_for_copy(8 * self.values.size)
        return self.values.astype(np.float64)

    def _bits(self, setting: Setting) -> Arrays:
        def pack(bits: NDArray[np.bool_]) -> NDArray[Any]:
            words = np.zeros((self.count, -(-self.width // _WORD_GROUP) * _WORD_GROUP // 8), np.uint8)
            words[:, : -(-self.width // 8)] = np.packbits(bits, axis=1, bitorder="little")
            return words.view(np.uint32 if setting.single else np.uint64)

        arrays = {"values": pack(self.values if self.values.dtype == bool else self.values == 1)}
        if setting.gaps:
            arrays["known"] = pack(self.values == self.values)
        return arrays


def _is_mapped(values: Any) -> bool:
    """Whether an array is a view of a file."""
    while isinstance(values, np.ndarray) and not isinstance(values, np.memmap):
        values = values.base
    return isinstance(values, np.memmap)
