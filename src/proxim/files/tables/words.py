"""Words in cells: gaps, yes and no, and categories that differ only in how they were typed."""

import re
import unicodedata
from collections.abc import Iterable

import polars as pl

from proxim.files.conventions import fold

_ANSWERS = [{"yes": True, "y": True, "no": False, "n": False, "true": True, "false": False}, {"t": True, "f": False}]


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
        chosen.setdefault(_category(spelling), spelling)
    changes = {}
    for spelling in spellings:
        if spelling not in exact:
            changes[spelling] = chosen.setdefault(_category(spelling), unicodedata.normalize("NFC", spelling))
    return {old: new for old, new in changes.items() if old != new}


def _category(spelling: str) -> str:
    """A full stop after a word makes no new category."""
    return re.sub(r"(?<=[^\W\d_]{2})\.$", "", fold(spelling))
