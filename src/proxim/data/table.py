"""A user's data with its labels and column names, before anything is learnt or encoded."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from proxim.data.blocks import Numbers
from proxim.data.collection import Collection
from proxim.data.exact import Array
from proxim.data.grid import Grid
from proxim.data.names import as_labels, as_list, by_position, locate, pick, show
from proxim.data.rows import row_positions
from proxim.data.sparse import transposed
from proxim.errors import InputError, suggestion
from proxim.files.conventions import is_id_name

Form = Literal["frame", "numbers", "booleans", "categories", "sparse", "texts", "sets"]


@dataclass(slots=True, eq=False, repr=False)
class Table:
    """Rows and columns as `as_table` read them.

    `form` is the kind of data. `single` marks a 1-D input, held as one row. `labels` and `columns` are None where
    positions are the only names. `id_column` was set aside as labels, and is in neither `columns` nor `shape`.
    """

    cells: Any  # a Grid, a canonical CSR array or a Collection
    form: Form
    labels: Sequence[Any] | None = None
    columns: Sequence[Any] | None = None
    single: bool = False
    id_column: Any = None
    with_id: Table | None = None  # this table before its id column was set aside
    upright: Table | None = None  # this table before it was transposed

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and columns."""
        shape: tuple[int, int] = self.cells.shape
        return shape

    @property
    def names(self) -> Sequence[Any]:
        """The column names, or else the column positions."""
        return range(self.shape[1]) if self.columns is None else self.columns

    @property
    def holds_float32(self) -> bool:
        """Whether every column is float32, which asks for a float32 result."""
        if isinstance(self.cells, Grid):
            return all(isinstance(block, Numbers) and block.values.dtype.char == "f" for block in self.cells.blocks)
        return not isinstance(self.cells, Collection) and self.cells.dtype.char == "f"

    def __len__(self) -> int:
        return len(self.cells) if isinstance(self.cells, Collection) else self.shape[0]

    def __repr__(self) -> str:
        return f"<Table: {self.form}, {len(self)} rows>"

    def take(self, positions: ArrayLike | slice) -> Table:
        """Return some of the rows. Unlabelled rows are labelled with the positions they had."""
        chosen = row_positions(positions, len(self))
        return replace(
            self,
            cells=self.cells[chosen],
            labels=pick(self.labels, chosen),
            single=self.single and len(chosen) == 1,
            with_id=None if self.with_id is None else self.with_id.take(chosen),
            upright=None,
        )

    def position(self, row: Any) -> int:
        """Find a row by its label (or that label as text), or by position unless the labels are integers too."""
        labels = range(len(self)) if self.labels is None else as_list(self.labels)
        found = [at for at, label in enumerate(labels) if label == row]
        found = found or [at for at, label in enumerate(labels) if str(label) == str(row)]
        if len(found) == 1:
            return found[0]
        if found:
            raise InputError(f"{len(found)} rows are labelled {show(row)}. Choose labels that all differ, with `id`.")
        numbered = self.labels is not None and any(isinstance(label, int | float) for label in labels)
        if isinstance(row, int | np.integer) and not numbered and -len(self) <= row < len(self):
            return int(row) % len(self)
        hint = " Rows count from 0." if self.labels is None else suggestion(row, labels[:10_000])
        raise InputError(f"There is no row {show(row)} among the {len(self)} rows.{hint}")

    def row(self, row: Any) -> Table:
        """Return the one row with this label or position."""
        return replace(self.take([self.position(row)]), single=True)

    def select(self, columns: Array) -> Table:
        """Return some of the columns. Unnamed columns are named after the positions they had."""
        cells = self.cells.select(columns) if isinstance(self.cells, Grid) else self.cells[:, columns]
        return replace(self, cells=cells, columns=as_list(pick(self.columns, columns)))

    def without(self, names: Sequence[Any]) -> Table:
        """Leave out those of the named columns that the table has."""
        found = [position for position in locate(names, self.names) if position >= 0]
        return self.select(np.delete(np.arange(self.shape[1]), found)) if found else self

    def labelled_by(self, name: Any, *, relabel: bool = True) -> Table:
        """Set a column aside as the labels of the rows."""
        if isinstance(self.cells, Collection):
            raise InputError("Texts and sets have no id column. Pass `labels` to from_texts or from_sets.")
        (position,) = by_position({name: None}, self.names, "id")
        labels: Any = self.labels
        if relabel or labels is None:
            dense = isinstance(self.cells, Grid)
            labels = (self.cells.column(position).cells() if dense else self.cells[:, [position]].toarray())[:, 0]
        rest = self.select(np.delete(np.arange(self.shape[1]), position))
        return replace(rest, labels=labels, id_column=self.names[position], with_id=self)

    def likely_id(self) -> Any:
        """Return the column that is named like an id and whose values all differ, or None."""
        if not isinstance(self.cells, Grid) or self.columns is None or len(self.columns) < 2:
            return None
        names = () if isinstance(self.columns, range) else self.columns
        candidates = [(position, names[position]) for position in id_candidates(names)]
        for position, name in sorted(candidates, key=lambda candidate: len(candidate[1].strip()) > 2):
            column = self.cells.column(position)
            known = np.sort((column.values if isinstance(column, Numbers) else column.codes)[~column.missing()])
            # One value always differs from the rest, but a fraction under a key such as "ID" (Idaho) is a measurement.
            measurement = len(known) == 1 and known.dtype.kind == "f" and not known[0].is_integer()
            if not measurement and (known[1:] != known[:-1]).all():
                return name
        return None

    def transpose(self) -> Table:
        """Swap rows and columns, with their names."""
        cells, names, form = self.cells, self.columns, self.form
        if isinstance(cells, Collection):
            cells, names = cells.weighted()
            form = "sets" if form == "sets" else "sparse"
        cells = cells.transpose() if isinstance(cells, Grid) else transposed(cells)
        labels = None if names is None else as_labels(names)
        return Table(cells, form, labels, None if self.labels is None else as_list(self.labels), upright=self)


def id_candidates(names: Sequence[Any]) -> list[int]:
    """The positions of the columns named like an id, and then of an index that pandas saved."""
    is_saved_index = len(names) > 0 and isinstance(names[0], str) and names[0] == "Unnamed: 0"
    return [position for position, name in enumerate(names) if is_id_name(name)] + [0] * is_saved_index
