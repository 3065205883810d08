"""Words in cells: gaps, yes and no, and categories that differ only in how they were typed."""

import unicodedata
from collections.abc import Iterable

import polars as pl

_SPREADSHEET_ERRORS = {"#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!"}
# Letter case matters here: Na is an element, and Nan and Null are names.
GAPS = frozenset(
    {"", "?", "NA", "na", "N/A", "n/a", "N/a", "N.A.", "n.a.", "<NA>", "NaN", "nan", "NAN", "NaT", "NULL", "null"}
    | {"\\N", *_SPREADSHEET_ERRORS}
)
# These can be real categories, so they are gaps only among numbers, dates or yes and no.
GAPS_AMONG_VALUES = GAPS | {".", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "Na", "Nan", "Null", "None", "none", "NONE"}

_ANSWERS = [{"yes": True, "y": True, "no": False, "n": False, "true": True, "false": False}, {"t": True, "f": False}]


def fold(text: str) -> str:
    """Return what is left of a name or category without its letter case, stray spaces and Unicode form."""
    # Going through upper case, and dropping the dot above, unites Turkish dotted and dotless i with their capitals.
    lower = " ".join(text.split()).upper().lower().replace("i\N{COMBINING DOT ABOVE}", "i")
    return unicodedata.normalize("NFC", lower)


def without(cells: pl.Series, gaps: Iterable[str]) -> pl.Series:
    """Return the cells with null in place of these spellings."""
    is_gap = cells.is_in(list(gaps))
    return cells.set(is_gap.fill_null(False), None) if is_gap.any() else cells


def answers(cells: pl.Series, *, expected: bool) -> pl.Series | None:
    """Read yes and no, with null for any other word. Unless they are expected, return None if there is such a word."""
    if not expected and fold(cells.drop_nulls()[0]) not in _ANSWERS[0] | _ANSWERS[1]:
        return None
    lower = cells.str.to_lowercase()
    words = set(lower.drop_nulls().unique())
    if expected:
        meanings = _ANSWERS[0] | _ANSWERS[1] | {"1": True, "0": False}
    elif words <= _ANSWERS[0].keys():
        meanings = _ANSWERS[0]
    elif words == _ANSWERS[1].keys():  # F alone is more often female.
        meanings = _ANSWERS[1]
    else:
        return None
    return lower.replace_strict(meanings, default=None, return_dtype=pl.Boolean)


def respellings(spellings: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """Map each spelling to the first one of its category, known categories before all. Leave out the unchanged."""
    chosen: dict[str, str] = {}
    exact = dict.fromkeys(known)
    for spelling in exact:
        chosen.setdefault(fold(spelling), spelling)
    changes = {}
    for spelling in spellings:
        if spelling not in exact:
            changes[spelling] = chosen.setdefault(fold(spelling), unicodedata.normalize("NFC", spelling))
    return {old: new for old, new in changes.items() if old != new}
