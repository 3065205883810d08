"""Blocks: columns of one kind, stored together so that a wide table costs no more than a tall one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from proxim.data.exact import Array, Split, split
from proxim.data.names import as_labels, as_list


class CellError(Exception):
    """A fault in the first marked cell of a block. The encoder, which knows the names, words the InputError."""

    def __init__(self, marked: Array, complaint: str) -> None:
        super().__init__(complaint)
        self.row, self.column = map(int, np.unravel_index(np.argmax(marked), marked.shape))


@dataclass(slots=True)
class Numbers:
    """A 2-D array of booleans, numbers, dates or durations. A gap is NaN, NaT or marked in `gaps`."""

    values: Array
    gaps: Array | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        """Rows and columns."""
        return self.values.shape

    def __getitem__(self, key: Any) -> Numbers:
        return Numbers(self.values[key], None if self.gaps is None else self.gaps[key])

    def missing(self) -> Array:
        """Mark every gap, however it is stored."""
        unequal: Array = self.values != self.values
        return unequal if self.gaps is None else unequal | self.gaps

    def floats(self) -> Split:
        """Return floats with NaN for a gap, and their remainder."""
        values, remainder = split(self.values)
        if self.gaps is None:
            return values, remainder
        return np.where(self.gaps, np.nan, values), None if remainder is None else np.where(self.gaps, 0, remainder)

    def categories(self) -> Categories:
        """Treat each distinct value as a category."""
        known = ~self.missing()
        levels, inverse = np.unique(self.values[known], return_inverse=True)
        codes = np.full(self.shape, -1)
        codes[known] = inverse
        return Categories(codes, as_list(levels), "categorical")

    def cells(self) -> Array:
        """Return the values as the user gave them."""
        return self.values if self.gaps is None else np.where(self.gaps, np.array(None), self.values.astype(object))


@dataclass(slots=True)
class Categories:
    """A 2-D array of positions in `levels`, -1 for a gap.

    `origin` tells loose "cells" from columns that the user typed as "categorical" or "ordered".
    "unreadable" cells (lists, complex numbers) are an error unless their column is ignored.
    """

    codes: Array
    levels: Sequence[Any]
    origin: Literal["cells", "categorical", "ordered", "unreadable"] = "cells"

    @property
    def shape(self) -> tuple[int, ...]:
        """Rows and columns."""
        return self.codes.shape

    def __getitem__(self, key: Any) -> Categories:
        return replace(self, codes=self.codes[key])

    def missing(self) -> Array:
        """Mark every gap."""
        return self.codes < 0

    def spread(self, per_level: Any, gap: Any = np.nan) -> Array:
        """Give each cell the entry of its level."""
        return np.append(np.asarray(per_level, type(gap)), gap).take(self.codes)

    def refuse(self, faulty_levels: Any, complaint: str) -> None:
        """Raise for the first cell whose level is faulty. A level that no cell holds is harmless."""
        if np.any(faulty_levels) and (marked := self.spread(faulty_levels, False)).any():
            raise CellError(marked, complaint)

    def categories(self) -> Categories:
        """Return the block itself."""
        return self

    def cells(self) -> Array:
        """Return the values as the user gave them."""
        cells: Array = as_labels([*self.levels, None])[self.codes]
        return cells


Block = Numbers | Categories


def renumber(keys: Array) -> tuple[Array, Array]:
    """Number the distinct non-negative integers from 0. Return each key's number and one position per number."""
    size = int(keys.max(initial=0)) + 1
    if size > 4 * len(keys) + 1024:
        _, examples, numbers = np.unique(keys, return_index=True, return_inverse=True)
        return numbers, examples
    holder = np.full(size, -1)
    holder[keys] = np.arange(len(keys))
    used = holder >= 0
    return (np.cumsum(used) - 1).take(keys), holder[used]
