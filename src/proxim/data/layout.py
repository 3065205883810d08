"""Which columns of the reference are measured, and how to find them in a query or in an option."""

from __future__ import annotations

from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from proxim.data.exact import Array
from proxim.data.names import by_position, is_by_name, locate, refuse_repeats, show, show_some
from proxim.data.table import Table
from proxim.errors import InputError, suggestion


@dataclass(slots=True, eq=False)
class Layout:
    """The reference's columns. `names` and `full_width` count the ignored columns but not the id column."""

    names: Sequence[Any] | None
    full_width: int
    measured: Sequence[Any] | None
    kept: Array | None = None  # positions of the measured columns, if some are ignored
    id_column: Any = None
    id_position: int | None = None
    ignored_rows: Sequence[Any] = ()  # columns that were ignored before the table was transposed

    @property
    def width(self) -> int:
        """The number of measured columns."""
        return self.full_width if self.kept is None else len(self.kept)

    def line_up(self, option: Any, what: str, default: Any) -> Any:
        """Return one entry per measured column from a mapping, or a sequence with or without the unmeasured columns."""
        if is_by_name(option):
            names = range(self.full_width) if self.names is None else self.names
            given = by_position(option, names, what, self.id_column)
            return [given.get(at, default) for at in (range(self.width) if self.kept is None else self.kept.tolist())]
        if isinstance(option, str | Set) or not isinstance(option, Iterable) or getattr(option, "ndim", 1) == 0:
            raise InputError(f"{what} takes one value per column, in order or by name, not {show(option)}.")
        entries = option if isinstance(option, np.ndarray) else list(option)
        if len(entries) == self.width:
            return entries
        if (positions := self._positions(len(entries))) is None:
            raise InputError(f"{what} has {len(entries)} values, but {self._described()} are measured.")
        return [entries[position] for position in positions]

    def _positions(self, count: int) -> Array | None:
        """Find the measured columns among `count` unnamed ones that include the ignored ones, and perhaps the id."""
        if count not in (self.full_width, self.full_width + (self.id_position is not None)):
            return None
        positions = np.arange(self.full_width) if self.kept is None else self.kept
        return positions if count == self.full_width else positions + (positions >= cast(int, self.id_position))

    def _described(self) -> str:
        return f"{self.width} columns" + ("" if self.measured is None else f" ({show_some(self.measured)})")

    def match(self, table: Table) -> Table:
        """Reduce a query to the measured columns, in the reference's order."""
        if self.ignored_rows and table.upright is not None:
            table = table.upright.without(self.ignored_rows).transpose()
        if self.names is None or table.columns is None or _only_counted(self.names, table.columns):
            return self._match_positions(table)
        if self.kept is None and _same(self.names, table.columns):
            return table
        if table.with_id is not None and locate([table.id_column], self.names) != [-1]:
            table = replace(table.with_id, single=table.single)
        if self.id_column is not None and table.id_column is None:
            position = locate([*self.names, self.id_column], table.names)[-1]
            table = table if position < 0 else table.labelled_by(table.names[position])
        return self._match_names(table, self.names)

    def _match_positions(self, table: Table) -> Table:
        if table.shape[1] == self.width:
            return table
        if table.with_id is not None and table.with_id.shape[1] == self.width:
            return table.with_id
        if (positions := self._positions(table.shape[1])) is None:
            hint = " A flat list is one row; write [[1], [2]] for rows of one column." if table.single else ""
            raise InputError(
                f"The rows have {table.shape[1]} columns, but the reference has {self._described()}.{hint}"
            )
        return table.select(positions)

    def _match_names(self, table: Table, names: Sequence[Any]) -> Table:
        refuse_repeats(names)
        refuse_repeats(table.names)
        found = np.array(locate([*names, self.id_column], table.names), np.intp)
        extra = [table.names[at] for at in np.setdiff1d(np.arange(table.shape[1]), found)]
        found = found[:-1] if self.kept is None else found[self.kept]
        noun = "Column" if table.upright is None else "Row"
        if (found < 0).any():
            name = (self.measured or names)[int(np.argmin(found))]
            raise InputError(
                f"{noun} {show(name)} is in only one of the two tables (the reference). "
                f"Add it to the other, or give it the type 'ignore' in `types`.{suggestion(name, extra[:1000])}"
            )
        if extra:
            raise InputError(f"{noun} {show(extra[0])} is in only one of the two tables (the query). Leave it out.")
        return table.select(found)


def _same(first: Sequence[Any], second: Sequence[Any]) -> bool:
    return first is second or first == second


def _only_counted(first: Sequence[Any], second: Sequence[Any]) -> bool:
    """pandas numbers the columns that have no names. Against real names, those numbers are only positions."""
    return isinstance(first, range) != isinstance(second, range) and set(first).isdisjoint(second)
