"""From the files and flags of a command to a fitted index and its query."""

from __future__ import annotations

from argparse import ArgumentTypeError, Namespace
from typing import Any, NamedTuple

import proxim
from proxim.cli import flags, values
from proxim.data import as_table, baskets
from proxim.data.names import by_position, locate
from proxim.errors import InputError
from proxim.files.tables import read_with_notes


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
    """Read the reference, which is the only file if there is one, then the query in the same way, and fit."""
    _refuse_conflicts(given)
    options = flags.keywords(given, [*(each.name for each in flags.OPTIONS), *flags.parameters()])
    options |= {name: _array(name, value) for name, value in options.items() if isinstance(value, flags.Array)}
    id, types = options.get("id"), options.get("types", {})
    ignored = dict.fromkeys(given.ignore or (), "ignore")
    reading = flags.keywords(given, [each.name for each in flags.FILE_OPTIONS])
    reading |= {"id": id, "text": given.text, "types": types | ({given.items: "nominal"} if given.items else {})}
    unread = reading | {"types": reading["types"] | ignored}
    if given.reference is None:
        reference, notes = read_with_notes(given.file, **unread)
        query = None
    else:
        # An ignored column may be in either file alone, which the second reading allows for.
        reference, notes = read_with_notes(given.reference, **reading)
        query, more = read_with_notes(given.file, like=reference, **unread)
        notes = list(dict.fromkeys(notes + more))

    label = id if given.items else as_table(reference, id=id).id_column
    if given.text or given.items:
        options.pop("id", None)
    elif given.columns or given.ignore:
        left_out = {name for name in types if not _is_chosen(name, given)}
        options["types"] = {name: declared for name, declared in types.items() if name not in left_out} or None
    rows = [None if table is None else _rows(table, label, given) for table in (reference, query)]
    return Loaded(proxim.fit(rows[0], given.measure, client=client, **options), rows[1], label, notes)


def _refuse_conflicts(given: Namespace) -> None:
    if paths(given).count("-") > 1:
        raise InputError("Standard input can be read only once. Give the other table as a file.")
    if given.items and not given.id:
        raise InputError("--items needs --id, the column that says whose item each line is.")
    if (given.ngrams or given.weighting) and not given.text:
        raise InputError("--ngrams and --weighting are for documents. Name their column with --text.")


def _is_chosen(name: Any, given: Namespace) -> bool:
    return (locate([name], given.columns or given.ignore) != [-1]) == bool(given.columns)


def _rows(table: Any, label: Any, given: Namespace) -> Any:
    """The part of a table that is compared."""
    is_frame = hasattr(table, "columns")
    if given.text or given.items:
        if not is_frame or not {given.text or given.items, label or None} <= {None, *table.columns}:
            raise InputError(f"Each file must have the columns {given.text or given.items!r} and {label!r}.")
        if given.items:
            return baskets(table, label, given.items)
        style = flags.keywords(given, ["weighting", "ngrams"])
        return proxim.from_texts(table[given.text], labels=table[label] if label else None, **style)
    if not (given.columns or given.ignore):
        return table
    names = table.columns if is_frame else range(table.shape[-1])
    if given.columns:
        kept = list(by_position(dict.fromkeys(given.columns), names, "columns", label))
    else:
        found = locate(given.ignore, names) if is_frame else by_position(dict.fromkeys(given.ignore), names, "ignore")
        kept = sorted(set(range(len(names))).difference(found))
    labels = [at for at in locate([label], names) if at >= 0] if label is not None else []
    if not (kept := [at for at in kept if at not in labels]):
        raise InputError("No column is left to compare. Ignore fewer, or name more with --columns.")
    return table[:, labels + kept]


def _array(name: str, text: str) -> Any:
    """Numbers by column, or else the square table in a file, whose columns are matched by name if it has names."""
    try:
        return values.per_column(name, values.named(values.number)(text))
    except ArgumentTypeError:
        matrix = proxim.read_matrix(text)
    return matrix.square() if isinstance(matrix.column_labels, range) else matrix.to_polars()[:, 1:]
