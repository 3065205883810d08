"""Dates in their usual spellings, with or without a time of day."""

import re

import polars as pl

_TIME = (
    r"(?:(?P<at>T|,? )\d\d?:\d\d(?P<seconds>:\d\d(?:\.\d+)?)?"
    r"(?P<noon> ?[AaPp][Mm])?(?P<zone>Z| UTC| ?[-+]\d\d(?::?\d\d)?)?)?"
)
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]{0,6}"
_YEAR = r"(?P<year>\d{4}|\d\d)"
# Each shape with its format, in which {a} and {b} are the marks found and {order} is the order still to be settled.
_SHAPES = [
    (re.compile(shape + _TIME), format)
    for shape, format in [
        (r"\d{4}(?P<a>[-/]|\. ?)\d\d?(?P=a)\d\d?(?P<b>\.?)", "%Y{a}%m{a}%d{b}"),
        (r"(?!\d\.\d\d?\.\d\d$|\d\d\.\d\.\d\d$)\d\d?(?P<a>[-/.])\d\d?(?P=a)" + _YEAR, "{order}"),  # Not version 1.2.10.
        (rf"\d\d?(?P<a>[- /]?|\. ){_MONTH}(?P<b>[- /]?|, ){_YEAR}", "%d{a}%B{b}{year}"),
        (rf"{_MONTH}(?P<a>[- ])\d\d?(?P<b>[- ]|, ){_YEAR}", "%B{a}%d{b}{year}"),
        (r"(?:19|20)\d\d-(?:0[1-9]|1[0-2])", "%Y-%m"),
        (rf"{_MONTH}(?P<a>[- ])\d{{4}}", "%B{a}%Y"),
    ]
]
FIRST_SHORT_YEAR = 1940  # Polars' own 1970 would put half of a column of birth dates in the future.
_ORDERS = {"dmy": "%d{a}%m{a}{year}", "mdy": "%m{a}%d{a}{year}", "ymd": "%y{a}%m{a}%d"}


def looks_like_date(cell: str) -> bool:
    """Tell whether a single cell has the shape of a date."""
    return _format(cell, "dmy") is not None


def has_short_year(cell: str) -> bool:
    """Tell whether a cell is a date that leaves out the century."""
    return "%y" in (_format(cell, "dmy") or "")


def readings(cells: pl.Series, order: str | None) -> dict[str, pl.Series]:
    """Read cells under the given order of day and month, or under both, with null for what is no date."""
    found: dict[str, pl.Series] = {}
    parsed: dict[str, pl.Series] = {}
    for candidate in [order] if order else ["dmy", "mdy"]:
        dates = pl.Series(cells.name, [], pl.Date).extend_constant(None, len(cells))
        tried: set[str | None] = {None}
        # Each round learns formats from the first cells that are still unread.
        while formats := {_format(cell, candidate) for cell in _unread(cells, dates)} - tried:
            tried |= formats
            for format in sorted(filter(None, formats)):
                if format not in parsed:
                    parsed[format] = _parse(cells, format)
                dates = pl.select(pl.coalesce(dates, parsed[format])).to_series()
        midnight = dates.dtype != pl.Date and all((d.dt.truncate("1d") == d).all() for d in (dates.head(100), dates))
        found[candidate] = dates.cast(pl.Date) if midnight else dates
    return found


def _unread(cells: pl.Series, dates: pl.Series) -> pl.Series:
    return cells.filter(dates.is_null()).drop_nulls().head(100)


def _format(cell: str, order: str) -> str | None:
    for shape, format in _SHAPES:
        if match := shape.fullmatch(cell):
            part = match.groupdict("")
            part["year"] = "%y" if len(part.get("year", "")) == 2 else "%Y"
            date = format.replace("{order}", _ORDERS[order]).format(**part)
            if not part["at"]:
                return date
            hour, noon = ("%I", part["noon"][:-2] + "%p") if part["noon"] else ("%H", "")
            zone = re.sub(r"[-+].*", "%#z", part["zone"])
            return f"{date}{part['at']}{hour}:%M{':%S%.f' if part['seconds'] else ''}{noon}{zone}"
    return None


def _parse(cells: pl.Series, format: str) -> pl.Series:
    if "%M" in format:
        dates = cells.str.to_datetime(format, time_unit="us", strict=False, cache=False).dt.replace_time_zone(None)
    elif "%d" in format:
        dates = cells.str.to_date(format, strict=False, cache=False)
    else:
        dates = (cells + " 1").str.to_date(format + " %d", strict=False)
    if "%y" in format:
        late = dates.dt.year() >= FIRST_SHORT_YEAR + 100
        dates = dates.dt.offset_by("-100y").zip_with(late.fill_null(False), dates)
    # %Y also takes the 24 of a cell in another format for the year 24.
    earliest = dates.to_frame().min().to_series()
    return dates.scatter((dates.dt.year() < 100).arg_true(), None) if (earliest.dt.year() < 100).any() else dates
