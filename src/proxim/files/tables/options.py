"""The options that settle how a file is laid out and spelled, declared once for Python and the command line."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from proxim.errors import InputError

_CHARACTERS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "point": ".", "none": ""}


def _option(help: str, default: object = None) -> Any:
    return field(default=default, metadata={"help": help})


@dataclass(frozen=True)
class FileOptions:
    """How to read a file. Whatever is None is worked out from the file; each field's metadata holds its help."""

    header: bool | None = _option("Whether the first row names the columns; if not, they are v1, v2, ...")
    encoding: str | None = _option("The text encoding, such as utf-8 or cp1254.")
    separator: str | None = _option("The character between fields, or tab, space or none.")
    quote: str | None = _option("The character around fields that hold a separator, or none.")
    decimal: str | None = _option("The decimal mark in numbers such as 1,234: point or comma.")
    date_order: str | None = _option("The order of dates such as 03/04/2021: dmy, mdy or ymd.")
    missing_values: Sequence[str] = _option("More spellings of a missing value, such as -999 or unknown.", ())
    skip_rows: int | None = _option("The number of lines above the table, empty ones included.")
    skip_footer: int | None = _option("The number of rows to leave out at the end, such as totals.")
    skip_lines: Sequence[int] = _option("The numbers of lines to leave out, counting from 1.", ())
    sheet: str | None = _option("The worksheet, by name or by number from 1.")

    def __post_init__(self) -> None:
        def store(name: str, value: object) -> None:
            object.__setattr__(self, name, value)

        def require(name: str, holds: bool, what: str) -> None:
            if not holds and getattr(self, name) is not None:
                raise InputError(f"--{name.replace('_', '-')} ({name}=) must be {what}, not {getattr(self, name)!r}.")

        for name in ("separator", "quote", "decimal"):
            value = getattr(self, name)
            require(name, isinstance(value, str), "text")
            store(name, value and _CHARACTERS.get(value.lower(), value))
        store("missing_values", tuple(str(value).strip() for value in several(self.missing_values)))
        store("skip_lines", several(self.skip_lines))
        for name in ("separator", "quote"):
            value = getattr(self, name) or ""
            require(name, len(value) <= 1 and value not in ("\r", "\n"), "one character, or none")
        for name in ("skip_rows", "skip_footer"):
            require(name, isinstance(getattr(self, name), int) and getattr(self, name) >= 0, "a count")
        require("header", isinstance(self.header, bool), "True or False")
        require("decimal", self.decimal in (".", ","), "point or comma")
        require("date_order", self.date_order in ("dmy", "mdy", "ymd"), "dmy, mdy or ymd")
        require("skip_lines", all(isinstance(line, int) and line > 0 for line in self.skip_lines), "line numbers")
        try:
            codecs.lookup(self.encoding or "utf-8")
        except (LookupError, TypeError):
            require("encoding", False, "an encoding such as utf-8 or cp1252")


def several(values: Any) -> tuple[Any, ...]:
    """Take None for no value, and a lone text or number for one."""
    return () if values is None else (values,) if isinstance(values, str | int | float) else tuple(values)


def setting(name: str, value: object) -> str:
    """Spell an option for a message, both as a flag and as a keyword."""
    flag = name.replace("_", "-")
    if isinstance(value, bool):
        return f"--{'' if value else 'no-'}{flag} ({name}={value})"
    if isinstance(value, dict):
        typed = ",".join(f"{column}={kind}" for column, kind in value.items())
    else:
        typed = ",".join(map(str, several(value)))
    plain = all(character.isalnum() or character in "_-=." for character in typed)
    return f"--{flag} {typed if plain else repr(typed)} ({name}={value!r})"
