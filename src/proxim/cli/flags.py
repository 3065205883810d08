"""Flags generated from the declarations of the options, the file options and the measures' parameters."""

from __future__ import annotations

from argparse import BooleanOptionalAction, Namespace
from collections.abc import Callable, Iterable
from dataclasses import Field, fields
from typing import Any

from proxim.api.options import Options
from proxim.catalogue import all_measures
from proxim.catalogue.measure import REQUIRED
from proxim.cli import values
from proxim.files.tables import FileOptions

_PYTHON_ONLY = ("client",)
OPTIONS = [each for each in fields(Options) if each.metadata and each.name not in _PYTHON_ONLY]
FILE_OPTIONS = list(fields(FileOptions))

_PER_COLUMN: dict[str, tuple[str, Callable[[str], Any]]] = {
    "weights": ("COLUMN=W,...", values.number),
    "types": ("COLUMN=TYPE,...", values.column_type),
    "present": ("[COLUMN=]CODE,...", str),
    "absent": ("[COLUMN=]CODE,...", str),
}
_BY_TYPE: dict[str, dict[str, Any]] = {
    "Sequence[int]": {"metavar": "N,...", "type": values.each(values.whole), "action": "extend"},
    "Sequence[str]": {"metavar": "TEXT,...", "type": values.listed, "action": "extend"},
    "bool": {"action": BooleanOptionalAction},
    "int": {"metavar": "N", "type": values.whole},
    "float": {"metavar": "NUMBER", "type": values.number},
    "str": {"metavar": "TEXT"},
}


def flag(name: str) -> str:
    """The flag of a keyword."""
    return "--" + name.replace("_", "-")


def _syntax(annotation: object) -> dict[str, Any] | None:
    return next((syntax for name, syntax in _BY_TYPE.items() if name in str(annotation)), None)


def add_declared(group: Any, declared: Iterable[Field[Any]]) -> None:
    """Add a flag for each field of an options class. The library checks the values."""
    for each in declared:
        syntax = _syntax(each.type) or {"metavar": "COLUMN"}
        if each.name in _PER_COLUMN:
            metavar, read = _PER_COLUMN[each.name]
            syntax = {"metavar": metavar, "type": values.named(read), "action": "extend"}
        elif choices := each.metadata.get("choices"):
            syntax = {"metavar": "|".join(choices)}
        group.add_argument(flag(each.name), help=each.metadata["help"].replace("%", "%%"), **syntax)


def parameters() -> dict[str, dict[str, Any]]:
    """Each parameter of any measure, with its flag's help and, if it is one number or word, its syntax."""
    users: dict[str, list[str]] = {}
    syntaxes = {}
    for measure in all_measures():
        annotations = getattr(measure.prepare, "__annotations__", {}) | measure.function.__annotations__
        for name, default in measure.parameters.items():
            remark = "" if default is None else " (required)" if default is REQUIRED else f" (default {default})"
            users.setdefault(name, []).append(measure.name + remark)
            syntaxes[name] = _syntax(annotations.get(name, "float")) or {"metavar": "FILE|LIST", "type": Array}
    taken = {each.name for each in OPTIONS + FILE_OPTIONS}
    return {name: syntaxes[name] | {"help": f"For {' and '.join(users[name])}."} for name in users if name not in taken}


class Array(str):
    """A parameter that holds many numbers: the name of a file, or a number for each column."""


def keywords(given: Namespace, names: Iterable[str]) -> dict[str, Any]:
    """The named flags that were given, as the library's keywords."""
    chosen = {name: getattr(given, name) for name in names if getattr(given, name) is not None}
    return {name: values.per_column(name, value) if name in _PER_COLUMN else value for name, value in chosen.items()}
