"""From the files and flags of a command to a fitted index and its query."""

from __future__ import annotations

import os
from argparse import ArgumentTypeError, Namespace
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import proxim
from proxim.api.options import DEFAULTS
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
    elif given.columns and all(map(_is_frame, tables)):  # The reader has chosen.
        types = options.pop("types", {})
        options["types"] = {name: types[name] for name in types if locate([name], given.columns) != [-1]} or None
    elif given.columns or given.ignore:
        # Nothing is copied, and an array's columns keep the numbers that other flags call them by.
        names = _column_names(tables[0])
        if given.ignore and _is_frame(tables[-1]):
            query_only = [name for name in given.ignore if locate([name], names) == [-1]]
            given.ignore = [name for name in given.ignore if name not in query_only]
            tables[-1] = tables[-1].drop(query_only)
        options["types"] = options.get("types", {}) | dict.fromkeys(_left_out(names, given), "ignore")
    fitted = proxim.fit(tables[0], given.measure, client=client, **options)
    if _is_frame(tables[0]) and str(given.between).casefold() != "columns":
        from proxim.files.tables.doubts import doubts

        declared = options.get("types") or {}
        notes += doubts(tables[0], {name: type for name, type in fitted.types.items() if name not in declared})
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
    reading = flags.keywords(given, [each.name for each in flags.FILE_OPTIONS])
    files = [given.reference, given.file] if given.reference else [given.file]
    stored = [_is_stored(name, needs_reader=bool(reading or given.text or given.items)) for name in files]
    reading |= {"id": given.id, "text": given.text, "columns": None if any(stored) else given.columns}
    types = types | ({given.items: "nominal"} if given.items else {})
    tables: list[Any] = []
    notes: list[str] = []
    for name, is_stored in zip(files, stored, strict=True):
        if is_stored:
            tables.append(Path(os.path.expanduser(name)))
            continue
        # The reader wants each named column in this table or its reference, so only the query hears of ignored ones.
        ignored = dict.fromkeys(given.ignore or (), "ignore") if name == given.file else {}
        table, more = read_with_notes(name, types=types | ignored, like=tables[0] if tables else None, **reading)
        if not _is_frame(table) and table.ndim != 2:
            raise InputError(f"{name} holds an array of shape {table.shape}. Save it with rows and columns.")
        tables.append(table)
        notes += [note for note in more if note not in notes]
    return tables, notes


def _is_stored(name: str, *, needs_reader: bool) -> bool:
    path = Path(os.path.expanduser(name))
    if path.suffix.lower() == ".parquet" and not needs_reader:
        return path.is_file() and path.stat().st_size > LARGE_PARQUET_BYTES
    return path.suffix.lower() == ".zarr"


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


def _left_out(names: Sequence[Any], given: Namespace) -> list[Any]:
    option = "columns" if given.columns else "ignore"
    named = list(by_position(dict.fromkeys(getattr(given, option)), names, option))
    if given.columns and named != sorted(named):
        raise InputError("The columns of this file keep their order. List --columns in that order.")
    return [names[at] for at in sorted(set(range(len(names))).difference(named) if given.columns else named)]


def _column_names(table: Any) -> Sequence[Any]:
    if not isinstance(table, Path):
        return list(table.columns) if _is_frame(table) else range(table.shape[1])
    from proxim.api.large.sources import Source, open_source
    from proxim.api.large.tasks import runner_for

    with closing(runner_for(DEFAULTS)) as runner:
        source = open_source(table, runner, False, "rows")
    return (source.names or range(source.width)) if isinstance(source, Source) else source.names


def _array(name: str, text: str) -> Any:
    """Numbers by column, or else the square table in a file, whose columns are matched by name if it has names."""
    try:
        return values.per_column(name, values.named(values.number)(text))
    except ArgumentTypeError:
        matrix = proxim.read_matrix(text)
    return matrix.square() if isinstance(matrix.column_labels, range) else matrix.to_polars()[:, 1:]
