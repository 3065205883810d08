"""Read whatever a user passes as a Table."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from proxim.data.blocks import Block, Numbers
from proxim.data.cells import from_array, from_cells, kind_of, numbers_of, plain_numbers
from proxim.data.collection import Collection, from_sets
from proxim.data.exact import Array
from proxim.data.grid import Grid, stacked
from proxim.data.names import as_labels, as_list, is_default_index, locate, show
from proxim.data.sparse import canonical
from proxim.data.table import Form, Table
from proxim.errors import InputError, suggestion

_TEXT = (str, bytes)
_BY_NAME = "Options go by name, as in measure='cosine'."


def as_table(data: Any, *, id: Any = None, between: str = "rows") -> Table:
    """Read lists, mappings, arrays, sparse matrices, data frames, texts or sets. A 1-D input is one row.

    `id` names the column that labels the rows. By default that is a column named like `id` or `customer_id` whose
    values all differ, or a pandas index; False means none. `between="columns"` makes the columns the things compared.
    """
    table = _read_array(data) if type(data) is np.ndarray else _read(data)
    if id is not None or (table.columns is not None and table is not data):
        table = _with_labels(table, id, data)
    if between == "rows":
        return table
    if between != "columns":
        raise InputError(
            f"between is 'rows' or 'columns', not {show(between)}.{suggestion(between, ['rows', 'columns'])}"
        )
    return table if table.single else table.transpose()


def _with_labels(table: Table, id: Any, data: Any) -> Table:
    if table.with_id is not None:
        table = table.with_id
    if id is False:
        return replace(table, labels=None) if table.columns is not None else table
    index = data.index if hasattr(data, "iloc") and not table.single else None
    if id is None:
        name = table.likely_id()
        # An unnamed integer index is a leftover of filtering, and makes worse labels than an id column.
        leftover = index is None or (index.name is None and index.dtype.kind == "i")
        return table if name is None else table.labelled_by(name, relabel=leftover)
    try:
        hash(id)
    except TypeError:
        raise InputError(f"id is the name of one column, not {show(id)}.") from None
    if (table.single or (index is not None and id in index.names)) and locate([id], table.names) == [-1]:
        return table
    return table.labelled_by(id)


def _read(data: Any) -> Table:
    if isinstance(data, list | tuple):
        return _read_rows(data)
    if isinstance(data, Table):
        return data
    if isinstance(data, np.ndarray | np.void):
        return _read_array(np.asanyarray(data))
    if isinstance(data, Collection):
        return Table(data, "sets" if data.style is None else "texts", data.labels, single=data.single)
    if isinstance(data, Set):
        return replace(_read(from_sets([data])), single=True)
    if "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(data):
        return Table(canonical(data), "sets" if data.dtype == bool else "sparse", single=data.ndim == 1)
    if isinstance(data, Mapping):
        return _read_mapping(data)
    if isinstance(data, (*_TEXT, os.PathLike)):
        raise InputError(
            f"Expected rows but got {show(data)}. Use read_table for a file, or from_texts for documents. {_BY_NAME}"
        )
    from proxim.data.frames import read_frame

    if (table := read_frame(data)) is not None:
        return table
    if hasattr(data, "iloc"):
        return _read_pandas_series(data)
    if hasattr(data, "__array__"):
        return _read_array(_series_values(data))
    if isinstance(data, Iterable):
        return _read_rows(list(data))
    raise InputError(
        f"Expected a row or a table, such as a list, an array or a data frame, but got {show(data)}. {_BY_NAME}"
    )


def _read_pandas_series(series: Any) -> Table:
    """A series of values is one row, whose columns the index names. A series of sets or vectors has a row in each."""
    table = _read_array(_series_values(series))
    index = None if is_default_index(series.index) else series.index.to_numpy()
    if not table.single:
        return replace(table, labels=index)
    names = range(len(series)) if index is None else as_list(index)
    return replace(table, columns=names, labels=None if series.name is None else as_labels([series.name]))


def _series_values(series: Any) -> Array:
    """Convert an array-like. Where gaps would turn its integers into floats, go through Python values instead."""
    values: Array = np.asanyarray(series)
    listed = getattr(series, "to_pylist", None) or getattr(series, "to_list", None)
    if listed and values.ndim == 1 and values.dtype == np.float64 and "int" in _type_name(series):
        return np.array(as_labels(listed()))
    return values


def _type_name(series: Any) -> str:
    return str(getattr(series, "dtype", None) or getattr(series, "type", "")).lower()


def _read_array(array: Array) -> Table:
    kind = array.dtype.kind
    if array.ndim == 2 and kind in "biufMm":
        block = Numbers(array) if type(array) is np.ndarray else numbers_of(array)
        return Table(Grid([block], array.shape), "booleans" if kind == "b" else "numbers")
    if array.dtype.names and array.ndim < 2:
        table = _read_columns({name: np.atleast_1d(array[name]) for name in array.dtype.names})
        return replace(table, single=array.ndim == 0)
    if kind == "c":
        raise InputError("Complex numbers cannot be measured. Pass their real and imaginary parts as separate columns.")
    if array.ndim not in (1, 2) or array.dtype.names:
        raise InputError(f"Expected one row or a table of rows, but got an array of shape {array.shape}. Reshape it.")
    if array.ndim == 1 and kind in "biufMm":
        table = _read_array(array[None])
        table.single = True
        return table
    return _read_rows(array.tolist()) if array.size or array.ndim == 1 else _read_array(np.empty(array.shape))


def _is_nested(cell_type: type) -> bool:
    if issubclass(cell_type, _TEXT) or kind_of(cell_type) == "gap":
        return False
    return issubclass(cell_type, Iterable | np.void)


def _read_rows(rows: Sequence[Any]) -> Table:
    types = set(map(type, rows))
    if (values := plain_numbers(rows, types)) is not None:
        return _read_array(values)
    nested = set(map(_is_nested, types))
    if nested == {False}:
        table = replace(_read_cells([rows]), single=True)
        return replace(table, columns=list(rows._fields)) if hasattr(rows, "_fields") else table
    if nested != {True}:
        at = next(at for at, row in enumerate(rows) if not _is_nested(type(row)))
        raise InputError(f"Row {at} is the single value {show(rows[at])}, while other rows hold several values.")
    if any(issubclass(row_type, Set) for row_type in types):
        return _read(from_sets(rows))
    if all(hasattr(row_type, "keys") or hasattr(row_type, "_asdict") for row_type in types):
        return _read_records([row._asdict() if hasattr(row, "_asdict") else row for row in rows])
    if any(issubclass(row_type, Mapping) for row_type in types):
        raise InputError("Some rows are mappings and some are not. Give every row in the same form.")
    if "scipy.sparse" in sys.modules and all(map(sys.modules["scipy.sparse"].issparse, rows)):
        return _read(sys.modules["scipy.sparse"].vstack([canonical(row) for row in rows]))
    if types == {np.ndarray} and len({(row.dtype, row.shape) for row in rows}) == 1:
        return replace(_read_array(np.array(rows)), single=False)
    return _read_cells(rows if types <= {list, tuple} else [list(row) for row in rows])


def _read_cells(rows: Sequence[Sequence[Any]]) -> Table:
    width = len(rows[0])
    if len(set(map(len, rows))) > 1:
        at = next(at for at, row in enumerate(rows) if len(row) != width)
        raise InputError(
            f"Row {at} has {len(rows[at])} values but row 0 has {width}. "
            "Fill gaps with None, or use from_sets for lists of items."
        )
    types = set(map(type, chain.from_iterable(rows)))
    if any(map(_is_nested, types)):
        raise InputError("Expected one row or a table of rows, but the cells hold lists of their own. Flatten them.")
    if any(issubclass(cell_type, complex | np.complexfloating) for cell_type in types):
        return _read_array(np.empty(0, complex))
    if (values := plain_numbers(rows, types)) is not None:
        return _read_array(values)
    blocks = [from_cells(column) for column in zip(*rows, strict=True)]
    return Table(Grid.of_parts(stacked(enumerate(blocks)), len(rows)), _form(blocks))


def _form(blocks: list[Block]) -> Form:
    """Cells of several kinds make a frame: its columns have their own units."""
    kinds = {b.values.dtype.kind if isinstance(b, Numbers) else "text" for b in blocks if not b.missing().all()}
    if kinds == {"b"}:
        return "booleans"
    if kinds == {"text"}:
        return "categories"
    return "numbers" if kinds <= set("biufO") or len(kinds) == 1 else "frame"


def _read_records(records: Sequence[Any]) -> Table:
    names = dict.fromkeys(chain.from_iterable(record.keys() for record in records))
    return _read_columns({name: [record.get(name) for record in records] for name in names}, len(records))


def _read_mapping(mapping: Mapping[Any, Any]) -> Table:
    values = list(mapping.values())
    types = set(map(type, values))
    if not any(map(_is_nested, types)):
        return replace(_read_rows(values), columns=list(mapping))
    if all(issubclass(value_type, Set) for value_type in types):
        return _read(from_sets(mapping))
    if any(issubclass(value_type, Mapping) for value_type in types):
        raise InputError("A mapping of mappings could hold rows or columns. Pass a list of rows, or a data frame.")
    if all(hasattr(value_type, "iloc") for value_type in types):  # pandas lines its Series up by their index
        return _read(sys.modules["pandas"].DataFrame(mapping))
    return _read_columns(mapping)


def _read_columns(columns: Mapping[Any, Any], height: int = 0) -> Table:
    blocks = [_read_column(name, column) for name, column in columns.items()]
    names = list(columns)
    height = blocks[0].shape[0] if blocks else height
    for name, block in zip(names, blocks, strict=True):
        if block.shape[0] != height:
            raise InputError(
                f"Column {show(name)} has {block.shape[0]} values but column {show(names[0])} has {height}. "
                "Fill gaps with None."
            )
    return Table(Grid.of_parts(stacked(enumerate(blocks)), height), "frame", columns=names)


def _read_column(name: Any, column: Any) -> Block:
    if not _is_nested(type(column)) or isinstance(column, Set) or getattr(column, "ndim", 1) != 1:
        raise InputError(f"Column {show(name)} is {show(column)}, but a column is a flat list with one value per row.")
    if isinstance(column, np.ndarray):
        return from_array(column)
    if isinstance(column, Sequence):
        return from_cells(column)
    from proxim.data.frames import read_series

    return read_series(column) or from_cells(list(column))
