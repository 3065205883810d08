"""From the files and flags of a command to a fitted index and its query."""

from __future__ import annotations

import os
from argparse import ArgumentTypeError, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import proxim
from proxim.cli import flags, values
from proxim.data import as_table, baskets
from proxim.data.names import by_position, locate
from proxim.errors import InputError
from proxim.files.tables import read_with_notes

LARGE_PARQUET_BYTES = 100 * 2**20


class Loaded(NamedTuple):
    """What a command works on. `query` is None if the rows are compared with each other."""

    fitted: proxim.Index
    query: Any
    label_column: Any
    notes: list[str]


def paths(given: Namespace) -> list[str]:
    """Every file that a command may read."""
    arrays = [value for value in vars(given).values() if isinstance(value, flags.Array)]
    return [path for path in (given.file, getattr(given, "reference", None), *arrays) if path is not None]


def load(given: Namespace, client: Any) -> Loaded:
    """Read the tables, pick the part that is compared, and fit the reference."""
    _refuse_conflicts(given)
    options = flags.keywords(given, [*(each.name for each in flags.OPTIONS), *flags.parameters()])
    options |= {name: _array(name, value) for name, value in options.items() if isinstance(value, flags.Array)}
    tables, notes = _read(given, options.get("types", {}))
    label = None
    if given.text or given.items:
        options.pop("id", None)
        label = given.id if given.items else _label_column(tables[0], given)
        tables = [_collection(table, given) for table in tables]
    elif (given.columns or given.ignore) and all(map(_is_frame, tables)):
        types = {name: declared for name, declared in options.pop("types", {}).items() if _is_chosen(name, given)}
        options |= {"types": types or None}
        tables = [_chosen_columns(table, given) for table in tables]
    elif given.columns or given.ignore:
        # Arrays and stored tables are not copied, and their columns keep the numbers that other flags call them by.
        options["types"] = options.get("types", {}) | dict.fromkeys(_left_out(tables[0], given), "ignore")
    fitted = proxim.fit(tables[0], given.measure, client=client, **options)
    label = label or fitted._pipeline.encoder.layout.id_column
    return Loaded(fitted, tables[1] if given.reference else None, label, notes)


def _refuse_conflicts(given: Namespace) -> None:
    if paths(given).count("-") > 1:
        raise InputError("Standard input can be read only once. Give the other table as a file.")
    if given.items and not given.id:
        raise InputError("--items needs --id, the column that says whose item each line is.")
    if (given.ngrams or given.weighting) and not given.text:
        raise InputError("--ngrams and --weighting are for documents. Name their column with --text.")


def _read(given: Namespace, types: dict[str, Any]) -> tuple[list[Any], list[str]]:
    """The reference, then any query, which is read like it. A table that the verbs read in blocks stays a path."""
    overrides = flags.keywords(given, [each.name for each in flags.FILE_OPTIONS])
    types = types | ({given.items: "nominal"} if given.items else {})
    # The reader wants each named column in this table or in the one before, so only the last hears of ignored ones.
    readings = [(given.reference, types)] if given.reference else []
    readings.append((given.file, types | dict.fromkeys(given.ignore or (), "ignore")))
    tables: list[Any] = []
    notes: list[str] = []
    for name, declared in readings:
        path = Path(os.path.expanduser(name))
        needs_reader = overrides or given.text or given.items or given.run.__name__ == "compare"
        if path.suffix.lower() == ".zarr" or (_is_large_parquet(path) and not needs_reader):
            tables.append(path)
            continue
        like = tables[0] if tables else None
        table, more = read_with_notes(name, id=given.id, types=declared, text=given.text, like=like, **overrides)
        if not _is_frame(table) and table.ndim != 2:
            raise InputError(f"{name} holds an array of shape {table.shape}. Save it with rows and columns.")
        tables.append(table)
        notes += [note for note in more if note not in notes]
    return tables, notes


def _is_large_parquet(path: Path) -> bool:
    return path.suffix.lower() == ".parquet" and path.is_file() and path.stat().st_size > LARGE_PARQUET_BYTES


def _is_frame(table: Any) -> bool:
    return hasattr(table, "columns")


def _label_column(frame: Any, given: Namespace) -> Any:
    if not _is_frame(frame) or (given.id and given.id not in frame.columns):
        return None
    return as_table(frame, id=given.id).id_column


def _collection(frame: Any, given: Namespace) -> Any:
    """A table's documents, or its sets of items."""
    for column in [given.id, given.items] if given.items else [given.text]:
        if not _is_frame(frame) or column not in frame.columns:
            raise InputError(f"Each file must be a table with the column {column!r}.")
    if given.items:
        return baskets(frame, given.id, given.items)
    label, style = _label_column(frame, given), flags.keywords(given, ["weighting", "ngrams"])
    return proxim.from_texts(frame[given.text], labels=frame[label] if label else None, **style)


def _is_chosen(name: Any, given: Namespace) -> bool:
    return (locate([name], given.columns or given.ignore) != [-1]) == bool(given.columns)


def _chosen_columns(frame: Any, given: Namespace) -> Any:
    """The label column, and the compared ones in the order in which --columns names them."""
    names, label = frame.columns, _label_column(frame, given)
    if given.columns:
        kept = [names[at] for at in by_position(dict.fromkeys(given.columns), names, "columns", label)]
    else:
        kept = [name for name in names if _is_chosen(name, given)]
    if not (kept := [name for name in kept if name != label]):
        raise InputError("No column is left to compare. Ignore fewer, or name more with --columns.")
    return frame[kept if label is None else [label, *kept]]


def _left_out(table: Any, given: Namespace) -> Sequence[Any]:
    names = _column_names(table)
    option = "columns" if given.columns else "ignore"
    named = list(by_position(dict.fromkeys(getattr(given, option)), names, option))
    if given.columns and named != sorted(named):
        raise InputError("The columns of this file keep their order. List --columns in that order.")
    return [names[at] for at in sorted(set(range(len(names))).difference(named) if given.columns else named)]


def _column_names(table: Any) -> Sequence[Any]:
    if not isinstance(table, Path):
        return list(table.columns) if _is_frame(table) else range(table.shape[1])
    from proxim.api.large.sources import open_source
    from proxim.api.large.tasks import Runner

    source = open_source(table, Runner(None, lambda _: None), id=False)
    return source.names or range(source.width)


def _array(name: str, text: str) -> Any:
    """Numbers by column, or else the square table in a file, whose columns are matched by name if it has names."""
    try:
        return values.per_column(name, values.named(values.number)(text))
    except ArgumentTypeError:
        matrix = proxim.read_matrix(text)
    return matrix.square() if isinstance(matrix.column_labels, range) else matrix.to_polars()[:, 1:]
