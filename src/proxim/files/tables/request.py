"""What the stages of reading hand to each other."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from proxim.errors import InputError
from proxim.files.tables.columns import Vocabularies
from proxim.files.tables.options import FileOptions


@dataclass
class Request:
    """What the caller asked for, and the notes on what was assumed so far."""

    options: FileOptions
    id: str | bool | None
    types: Mapping[str, Any]
    text: tuple[str, ...]
    columns: tuple[str, ...]
    like: Any
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if not isinstance(self.types, Mapping):
            raise InputError(f"types maps column names to types, as in {{'size': 'nominal'}}, not {self.types!r}.")
        self.types = {str(name): declared for name, declared in self.types.items()}

    @property
    def named(self) -> list[str]:
        """The columns whose reading the caller declared."""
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
    vocabularies: Vocabularies = field(default_factory=dict)
