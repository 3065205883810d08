"""Columns that are read by the rules, and yet are seldom meant to be measured as they stand."""

from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from proxim.files.conventions import is_id_name
from proxim.files.tables.options import setting

_FEWEST_ROWS = 8  # Fewer may all differ, or count up, by chance.
_SAMPLE_ROWS = 1000
_MOST_COLUMNS = 100  # Names and codes come first, and a wide table would pay for each column.


def doubts(frame: pl.DataFrame, types: Mapping[Any, str]) -> Iterator[str]:
    """Word a doubt for each suspect among the measured columns, given the type that each was taken for."""
    for name, type in list(types.items())[:_MOST_COLUMNS]:
        if type in ("numeric", "nominal", "binary") and (doubt := _doubt(frame[name], type)):
            yield f"column {name!r} {doubt}"


def _doubt(column: pl.Series, type: str) -> str | None:
    name, known = column.name, column.drop_nulls()
    leave_out = f"leave it out with {setting('ignore', [name])}"
    if known.is_empty():
        return f"is empty; {leave_out}"
    if type == "numeric" and is_id_name(name):
        codes = setting("types", {name: "nominal"})
        return f"is named like an identifier, but is measured as a number; {leave_out}, or match codes with {codes}"
    if len(column) < _FEWEST_ROWS or type == "binary":
        return None
    parts = known.head(_SAMPLE_ROWS), known  # The sample clears most columns at little cost.
    if len(known) >= _FEWEST_ROWS:
        if type == "numeric" and known.dtype.is_integer() and all((part.diff() == 1).all() for part in parts):
            return f"counts the rows, and is measured; make it the labels with {setting('id', name)}, or {leave_out}"
        if type == "nominal" and known.dtype == pl.String and all(p.n_unique() > 0.8 * len(p) for p in parts):
            return f"seldom repeats, so few rows agree on it; for documents use {setting('text', name)}, or {leave_out}"
    if column.has_nulls() and all(part.n_unique() == 1 for part in parts):
        ticks = setting("types", {name: "presence"})
        return f"holds only {known[0]!r} and gaps; if a gap means no, use {ticks} --absent ''"
    return None
