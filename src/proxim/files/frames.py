"""Results as Polars data frames."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime
from typing import Any

import polars as pl
from numpy.typing import NDArray

LABEL_COLUMN = "label"


def label_text(label: object) -> str:
    """Return a label as text that UTF-8 can hold. A lone surrogate, as in an undecodable file name, is spelled out."""
    return str(label).encode(errors="backslashreplace").decode()


def label_series(labels: NDArray[Any]) -> pl.Series:
    """Return labels in their own type if they share one that Polars has, and otherwise as text."""
    if labels.dtype.kind in "biuf":
        return pl.Series(labels)
    items = labels.tolist()
    types = set(map(type, items)) - {type(None)}
    if types in ({str}, {float}, {bool}, {date}, {datetime}):
        with suppress(UnicodeEncodeError):
            return pl.Series(items)
    if types == {int} and all(item is None or abs(item) < 2**63 for item in items):
        return pl.Series(items)
    return pl.Series([None if item is None else label_text(item) for item in items], dtype=pl.String)


def long_frame(columns: Mapping[str, NDArray[Any]], labels: Mapping[str, pl.Series]) -> pl.DataFrame:
    """Return the columns, with the positions in those that have labels replaced by them."""
    return pl.DataFrame(
        {name: labels[name].gather(cells) if name in labels else cells for name, cells in columns.items()}
    )


def wide_frame(rows: pl.Series, columns: NDArray[Any], values: NDArray[Any]) -> pl.DataFrame:
    """Return a label column followed by the values. Names must differ, so a repeated one gets a number."""
    wanted = [label_text(label) for label in columns.tolist()] + [LABEL_COLUMN]
    taken, repeats, names = set(wanted), dict.fromkeys(wanted, 0), []
    for label in wanted:
        name = label
        while repeats[label] and name in taken:
            name = f"{label}_{repeats[label]}"
            repeats[label] += name in taken
        repeats[label] += 1
        taken.add(name)
        names.append(name)
    return pl.DataFrame([rows.alias(names.pop()), *map(pl.Series, names, values.T)])
