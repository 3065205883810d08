"""Keep a label such as `=1+1` from running as a formula when a spreadsheet opens a CSV or TSV file.

Such a label is written with one more leading apostrophe, and read back with one fewer. Labels that already
look protected get the extra apostrophe too, so every label reads back unchanged. Plain numbers are left alone.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

# Python and Polars read these patterns alike. Leading space counts because spreadsheets may trim it,
# and an empty label because readers take it for a stray separator.
_RISKY = r"'*(?:[=+\-@ \t\r\n]|$)"
_NUMBER = r"[+\-][0-9]+(\.[0-9]+)?([eE][+\-]?[0-9]+)?"


def protect(text: str) -> str:
    """Return the form of a label that a spreadsheet shows as text."""
    return "'" + text if re.match(_RISKY, text) and not re.fullmatch(_NUMBER, text) else text


def unprotect(text: str) -> str:
    """Undo `protect`."""
    return text[1:] if re.match("'" + _RISKY, text) else text


def protect_column(text: pl.Expr) -> pl.Expr:
    """Apply `protect` to a Polars column of strings."""
    return text.str.replace(f"^({_RISKY})", "'${1}").str.replace(f"^'({_NUMBER})$", "${1}")


def unprotect_column(text: pl.Expr) -> pl.Expr:
    """Undo `protect` on a Polars column of strings."""
    return text.str.replace(f"^'({_RISKY})", "${1}")
