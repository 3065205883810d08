"""The syntax of flags' values. Lists are written as a line of CSV, so double quotes protect a comma."""

from __future__ import annotations

import csv
from argparse import ArgumentTypeError
from collections.abc import Callable
from typing import Any

from proxim.errors import InputError


def listed(text: str, separator: str = ",") -> list[str]:
    """a,b,c"""
    (entries,) = csv.reader([text.replace("\n", " ").replace("\r", " ")], delimiter=separator, skipinitialspace=True)
    return [entry.strip() for entry in entries] or [""]


def number(text: str) -> float:
    """2.5, 1e-3 or inf"""
    try:
        return float(text)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a number") from None


def whole(text: str) -> int:
    """3"""
    try:
        return int(text)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a whole number") from None


def each(read: Callable[[str], Any]) -> Callable[[str], list[Any]]:
    """The reader of a list of such values."""
    return lambda text: [read(entry) for entry in listed(text)]


def lengths(text: str) -> int | list[int]:
    """3, or the range 2,4"""
    ends = each(whole)(text)
    if len(ends) > 2 or not 1 <= ends[0] <= ends[-1]:
        raise ArgumentTypeError(f"{text!r} is not a length such as 3, or a range such as 2,4")
    return ends[0] if len(ends) == 1 else ends


def target(text: str) -> str | None:
    """A path, or - for standard output"""
    return None if text == "-" else text


def column_type(text: str) -> str | list[str]:
    """nominal, or low<medium<high"""
    return listed(text, "<") if "<" in text else text


def named(read: Callable[[str], Any]) -> Callable[[str], list[tuple[str | None, Any]]]:
    """The reader of age=2,income=0.5 or 2,0.5. Entries that name no column come with None."""

    def entry(text: str) -> tuple[str | None, Any]:
        name, equals, value = text.partition("=")
        return (name.strip(), read(value.strip())) if equals else (None, read(text))

    return each(entry)


def per_column(option: str, entries: list[tuple[str | None, Any]]) -> Any:
    """Named entries as the library takes them: a mapping, a list in column order, or one code for all columns."""
    names = [name for name, _ in entries]
    if names.count(None) == len(names) and option != "types":
        return entries[0][1] if len(entries) == 1 and isinstance(entries[0][1], str) else [v for _, v in entries]
    if None in names:
        raise InputError(f"`{option}` needs a column for {entries[names.index(None)][1]!r}. Write COLUMN=VALUE.")
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"`{option}` names the column {repeated[0]!r} twice. Give it once.")
    return dict(entries)
