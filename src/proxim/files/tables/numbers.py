"""Numbers as people write them: either decimal mark, grouped digits, accountants' signs, currencies and units."""

import re
from collections import Counter

import polars as pl

# Digits are grouped in threes or, in India, in twos above the last three.
_GROUPED = r"[1-9]\d{{0,2}}(?:(?:{0}\d{{3}})+|(?:{0}\d{{2}})+{0}\d{{3}})"
_GROUP_MARKS = {".": "[, '’]", ",": "[. '’]"}
_CURRENCY = r"(?:[A-Z]{0,2}[$£¥\u20a0-\u20bf]|\b(?:USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|TRY|KRW)\b)"
# Only these may touch the digits, since 12B is a seat, 4K a screen and 1990s a decade.
_SYMBOL = r"(?:%|°[CF]?|[mk]?g|lbs?|[mck]m|m[lLs]|min)"
_UNIT = re.compile(rf"^[-+(]?({_CURRENCY}|%)|\d ?({_CURRENCY}|{_SYMBOL})\)?$|^[-+]?[\d.,' ]*\d ([^\W\d_]+)$")
_LOOKS_NUMERIC = re.compile(rf"[-+−(]?{_CURRENCY}? ?[-+]?[.,]?\d[\d.,'’\s]*([eE][-+]?\d+)?\s?({_CURRENCY}|[%)-])?")

EITHER_MARK = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
"""A number such as 1,234, whose mark may be decimal or may group thousands."""


def looks_like_number(cell: str) -> bool:
    """Tell whether a single cell could be a number."""
    return _LOOKS_NUMERIC.fullmatch(cell) is not None


def readings(cells: pl.Series) -> tuple[dict[str, pl.Series], str]:
    """Read cells under each decimal mark that may apply, with null for what is no number. Also return their unit."""
    plain = _cast(cells)
    if plain.null_count() == cells.null_count() and (plain.dtype.is_integer() or not _may_be_grouped(cells)):
        return {".": plain} if plain.dtype.is_float() else {".": plain, ",": plain}, ""

    cells, unit = _without_unit(cells.str.normalize("NFKC").str.replace("^[−\N{EN DASH}]", "-"))
    cells = cells.str.replace(r"^\(([\d.,' ]+)\)$", "-${1}").str.replace(r"^([\d.,' ]+)-$", "-${1}")
    found = {}
    for decimal, group in _GROUP_MARKS.items():
        shape = rf"^[-+]?(?:(?:\d+|{_GROUPED.format(group)})(?:\{decimal}\d*)?|\{decimal}\d+)(?:[eE][-+]?\d+)?$"
        fits = cells.str.contains(shape.replace(r"\,", ",") + "|^(?i:[-+]?inf(?:inity)?)$").fill_null(False)
        digits = cells.set(~fits, None).str.replace_all(group, "").str.replace(",", ".", literal=True)
        found[decimal] = _cast(digits + "e-2" if unit == "%" else digits)
    return found, unit


def padded_code(cells: pl.Series) -> str | None:
    """Return a cell such as 007 if it shows the column to hold codes. Two digits are left to be months and hours."""
    padded = cells.filter(cells.str.starts_with("0"))
    padded = padded.filter(padded.str.contains(r"^0\d{2,}$"))
    return padded[0] if len(padded) and cells.str.contains(r"^[\w-]+$").all() else None


def too_long(cells: pl.Series, values: pl.Series) -> pl.Series | None:
    """Mark the cells past 64 bits in a column of integers, if there are any: rounding would make them equal."""
    if values.dtype.is_integer() or not (past := values.abs() >= 2.0**63).any():
        return None
    return past if cells.str.contains(r"^[-+]?\d+$").all() else None


def _cast(digits: pl.Series) -> pl.Series:
    integers = digits.cast(pl.Int64, strict=False)
    return integers if integers.null_count() == digits.null_count() else digits.cast(pl.Float64, strict=False)


def _may_be_grouped(cells: pl.Series) -> bool:
    return all(part.str.contains(EITHER_MARK + r"|^[-+]?\d+$").all() for part in (cells.head(100), cells))


def _without_unit(cells: pl.Series) -> tuple[pl.Series, str]:
    """Take off the column's usual unit. Cells with any other unit are left to fail."""
    matches = filter(None, map(_UNIT.search, cells.drop_nulls().head(200)))
    units = Counter(match[match.lastindex or 0] for match in matches)
    if not units:
        return cells, ""
    unit = units.most_common(1)[0][0]
    # A bare number among prices is a price, but among percentages or grams it could be on another scale.
    bare = ~cells.str.contains(unit, literal=True) & (cells != "0")
    if not re.fullmatch(_CURRENCY, unit) and bare.any():
        if not re.fullmatch(_SYMBOL, unit) or 2 * bare.sum() > cells.count():
            return cells, ""
        cells = cells.set(bare.fill_null(False), None)
    return cells.str.replace(f" ?{pl.escape_regex(unit)} ?", ""), unit
