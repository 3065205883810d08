"""Encoders: what was learnt from the reference rows, applied to queries."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from proxim.data.binary import Binary
from proxim.data.blocks import Block, Categories, CellError, Numbers
from proxim.data.cells import kind_of
from proxim.data.coders import Coder, Identity, Quantity, Unseen
from proxim.data.collection import Collection, Vocabulary
from proxim.data.exact import Array, Split, split
from proxim.data.grid import Grid, run_of
from proxim.data.layout import Layout
from proxim.data.names import show
from proxim.data.rows import Rows, describe_cell
from proxim.data.sparse import SparseCoder, canonical, refuse_remainder
from proxim.data.table import Table
from proxim.errors import InputError


@dataclass(slots=True, eq=False)
class Group:
    """Measured columns that share a type and a coder. `slots` are their positions; None stands for all."""

    slots: Array | None
    type: str
    coder: Coder


_BAND = 2048


def plain_rows(table: Table, needs: str, columns: Sequence[Any] | None) -> Rows | None:
    """The short way for the commonest input: one array that already is what the measure needs."""
    values = table.cells.plain() if isinstance(table.cells, Grid) else None
    if values is None or not (needs == "numbers" or (needs == "binary" and values.dtype == bool)):
        return None
    values = np.ascontiguousarray(values)
    values, remainder = split(values) if needs == "numbers" else (values, None)
    return Rows(values, table.labels, columns, remainder, table.upright is not None)


@dataclass(slots=True, eq=False, repr=False)
class Encoder:
    """Encodes queries as the reference was encoded. It never changes, and holds none of the reference rows.

    `whole` encodes a sparse reference or a collection in one step; otherwise each of `groups` does its columns.
    """

    needs: str
    layout: Layout
    groups: list[Group]
    whole: SparseCoder | Vocabulary | None = None
    plain: bool = False  # the reference was read by `plain_rows`

    @property
    def columns(self) -> Sequence[Any] | None:
        """The names of the measured columns, or None."""
        return self.layout.measured

    @property
    def width(self) -> int:
        """The number of measured columns."""
        return self.layout.width

    @property
    def types(self) -> dict[Any, str]:
        """How each named column was read."""
        if self.columns is None or isinstance(self.whole, Vocabulary):
            return {}
        return dict(zip(self.columns, self._types().tolist(), strict=True))

    @property
    def presence(self) -> Array | None:
        """Marks the columns of type "presence", or None if there is none."""
        return self._types() == "presence" if any(group.type == "presence" for group in self.groups) else None

    def _types(self) -> Array:
        types = np.empty(self.width, object)
        for group in self.groups:
            types[... if group.slots is None else group.slots] = group.type
        return types

    def per_column(self, values: Any, what: str) -> Array:
        """Line up numbers, given in order or by column name, with the measured columns. Unnamed columns get 1."""
        lined_up = self.layout.line_up(values, what, 1.0)
        try:
            numbers = np.array(lined_up, np.float64)
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"{what} must hold one number per column: {error}.") from None
        if numbers.ndim != 1:
            raise InputError(f"{what} must hold one number per column, but has shape {numbers.shape}.")
        return numbers

    def encode(self, table: Table) -> Rows:
        """Encode query rows. Columns are matched by name, or by position where either table has no names."""
        return self._encode([table])[0]

    def encode_pair(self, x: Table, y: Table) -> tuple[Rows, Rows]:
        """Encode two tables so that a category or item that the reference lacks is the same in both."""
        x_rows, y_rows = self._encode([x, y])
        return x_rows, y_rows

    def _encode(self, tables: list[Table]) -> list[Rows]:
        if isinstance(self.whole, Vocabulary):
            matrices = self.whole.encode([table.cells for table in tables])
            return [Rows(matrix, table.labels, self.columns) for matrix, table in zip(matrices, tables, strict=True)]
        if any(isinstance(table.cells, Collection) for table in tables):
            raise InputError("Texts and sets compare only with texts and sets. Build both sides the same way.")
        unseen: dict[int, Unseen] = defaultdict(dict)
        return [self._encode_matched(self.layout.match(table), unseen) for table in tables]

    def _encode_matched(self, table: Table, unseen: dict[int, Unseen]) -> Rows:
        columns = table.columns if self.columns is None else self.columns
        if self.plain and (rows := plain_rows(table, self.needs, columns)) is not None:
            return rows
        cells = table.cells
        if isinstance(self.whole, SparseCoder):
            if isinstance(cells, Grid):
                answers, remainder = self._encode_grid(table, self.groups, unseen)
                refuse_remainder(remainder)
                coder = replace(self.whole, codes=[])  # the groups have applied the codes
                cells = canonical(answers.astype(np.float32) if answers.dtype == bool else answers)
                return Rows(coder.encode(cells, table.labels, columns), table.labels, columns)
            return Rows(self.whole.encode(cells, table.labels, columns), table.labels, columns)
        if not isinstance(cells, Grid):
            keep_zeros = (Quantity(), Identity(), Binary(), Binary(absent=0))
            if self.needs != "mixed" and all(group.coder in keep_zeros for group in self.groups):
                coder = SparseCoder(binary_codes(self.groups))
                return Rows(coder.encode(cells, table.labels, columns), table.labels, columns)
            # Zeros change under the other coders, so the rows become as dense as the reference's.
            table = Table(Grid([Numbers(cells.toarray())], cells.shape), table.form, table.labels, table.columns)
        values, remainder = self._encode_grid(table, self.groups, unseen)
        return Rows(values, table.labels, columns, remainder, table.upright is not None)

    def _encode_grid(self, table: Table, groups: list[Group], unseen: dict[int, Unseen]) -> Split:
        pieces = []
        for index, group in enumerate(groups):
            slots = np.arange(self.width) if group.slots is None else group.slots
            for within, block in table.cells.parts(slots):
                with naming_cells(table, slots[within], block):
                    pieces.append((slots[within], group.coder.of_columns(within)(block, unseen[index])))
        return assemble(pieces, table.shape, self.needs)


@contextmanager
def naming_cells(table: Table, slots: Array, block: Block) -> Iterator[None]:
    """Report a fault in a block, which holds the table's columns `slots`, by row, column and value."""
    try:
        if isinstance(block, Categories) and block.origin == "unreadable":
            faulty = [kind_of(type(level)) == "unreadable" or isinstance(level, tuple) for level in block.levels]
            block.refuse(faulty, "cannot be measured. Mend it, or give the column the type 'ignore' in `types`.")
        yield
    except CellError as error:
        i, j = error.row, error.column
        place = describe_cell(Rows(None, table.labels, table.columns, None, table.upright is not None), i, slots[j])
        raise InputError(f"R{place[1:]}: {show(block[i : i + 1, j : j + 1].cells()[0, 0])} {error}") from None


def assemble(pieces: list[tuple[Array, Split]], shape: tuple[int, int], needs: str) -> Split:
    """Put encoded blocks side by side in one C-contiguous array."""
    dtypes = {values.dtype for _, (values, _) in pieces}
    dtype: Any = np.float64
    if needs == "binary":
        dtype = bool if dtypes <= {np.dtype(bool)} else np.float32
    elif needs != "mixed" and dtypes == {np.dtype(np.float32)}:
        dtype = np.float32
    if len(pieces) == 1 and isinstance(run_of(pieces[0][0]), slice):
        values, remainder = pieces[0][1]
        return np.ascontiguousarray(values, dtype), None if remainder is None else np.ascontiguousarray(remainder)
    whole = np.empty(shape, dtype)
    rest = np.zeros(shape) if any(remainder is not None for _, (_, remainder) in pieces) else None
    runs = [(run_of(slots), values) for slots, (values, _) in pieces]
    for start in range(0, shape[0], _BAND):  # a band of rows stays in cache while its columns are filled
        for run, values in runs:
            whole[start : start + _BAND, run] = values[start : start + _BAND]
    for slots, (_, remainder) in pieces:
        if rest is not None and remainder is not None:
            rest[:, slots] = remainder
    return whole, rest


def binary_codes(groups: list[Group]) -> list[tuple[Array | None, Binary]]:
    """List the columns that hold binary answers, with their codes."""
    return [(group.slots, group.coder) for group in groups if isinstance(group.coder, Binary)]
