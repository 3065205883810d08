"""What the stages of reading hand to each other."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from proxim.files.tables.options import FileOptions


@dataclass
class Request:
    """What the caller asked for, and the notes on what was assumed so far."""

    options: FileOptions
    id: str | bool | None
    types: dict[str, Any]
    text: tuple[str, ...]
    like: Any
    notes: list[str] = field(default_factory=list)

    @property
    def named(self) -> list[str]:
        """The columns that the caller named."""
        return [*([self.id] if isinstance(self.id, str) else []), *self.types, *self.text]

    @property
    def reference(self) -> dict[str, pl.Series]:
        """The columns of the table that this one should be like."""
        return self.like.to_dict() if isinstance(self.like, pl.DataFrame) else {}


@dataclass
class Body:
    """A table's data rows. Columns are text, unless the format or a first look has given them a type."""

    names: list[str]
    """One for each column, empty where the file gives none."""
    columns: list[pl.Series]
    place: Callable[[int], str] = lambda row: f"row {row + 1}"
    """Where in the file a row is, in words."""
    typed: bool = False
    """Whether the format has types, so that text is meant as text."""
    usual_decimal: str | None = "."
    """The mark to assume for 1.234 when nothing else in the file tells."""
    parsed_decimal: str = "."
    """The mark of the columns that are numbers already."""
