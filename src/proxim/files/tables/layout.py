"""Find the table among rows of text: titles above it, its header, rows that do not fit, and totals below it."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest

import polars as pl

from proxim.errors import InputError
from proxim.files.cells import unprotect
from proxim.files.conventions import GAPS_AMONG_VALUES, fold, is_total_label
from proxim.files.tables.dates import looks_like_date
from proxim.files.tables.numbers import looks_like_number
from proxim.files.tables.options import setting
from proxim.files.tables.request import Body, Request

Row = tuple[int, Sequence[str]]
"""The number of the line that a row starts on, and its cells."""

_LOOK_AHEAD = 100
# Alone, these may be a state or a name. They are a footer only beside totals or a mean.
_STATISTIC = re.compile(
    r"s\.?d\.?|st(an)?d(ard)?\.? ?(dev(iation)?\.?)?|stdev|se|variance|median|m(in|ax)(imum)?|count|n"
)
_UNITS = re.compile(r"-|\([^\d].*\)|\[[^\d].*\]")


@dataclass
class Head:
    """The top of a table."""

    names: list[str]
    rows: list[Row]
    """The rows below the header, without the empty ones."""
    notes: list[str]


def find_head(rows: list[Row], request: Request, unit: str) -> Head:
    """Split rows into the header and those below it, leaving out titles and empty rows."""
    options = request.options
    notes: list[str] = []
    skipped, skip_rows = set(options.skip_lines), options.skip_rows or 0
    rows = [row for row in rows if row[0] > skip_rows and row[0] not in skipped and "".join(row[1]).strip()]
    if rows and rows[0][1][0].startswith("```") and "".join(rows[-1][1]).strip() == "```":
        rows = rows[1:-1]
    if not rows:
        raise InputError("No rows are left to read." if skip_rows or skipped else "The file is empty.")
    if options.header is False:
        return Head([""] * Counter(len(cells) for _, cells in rows[:_LOOK_AHEAD]).most_common(1)[0][0], rows, notes)

    if options.skip_rows is None and (titles := _count_titles(rows[:_LOOK_AHEAD])):
        _refuse_single_column(rows[:_LOOK_AHEAD], unit)
        notes.append(f"skipped the title above the header on {unit} {rows[titles][0]}")
        rows = rows[titles:]
    (line, header), rows = rows[0], rows[1:]
    names = [unprotect(name.strip()) for name in header]
    known = options.header or {*map(fold, names)} <= {*map(fold, request.reference)}
    if not known and (value := _value_among(names, rows[:_LOOK_AHEAD])) is not None:
        raise InputError(
            f"{unit} {line} looks like data, not column names: it holds {value[:60]!r}. If the file has no header,"
            f" use {setting('header', False)}; if these are the names, {setting('header', True)}."
        )
    if not rows:
        raise InputError(f"There are no rows below the header on {unit} {line}.")
    if len(rows) > 1 and all(_UNITS.fullmatch(cell) for cell in _filled(rows[0][1])) and not options.header:
        notes.append(f"skipped the units on {unit} {rows[0][0]}")
        rows = rows[1:]
    return Head(names, rows, notes)


def body_of(head: Head, request: Request, unit: str) -> Body:
    """Return the rows as columns of text, once each row is known to have a cell for every column."""
    rows = head.rows[: max(0, len(head.rows) - (request.options.skip_footer or 0))]
    if not rows:
        raise InputError("No rows are left above the footer.")
    width = len(head.names)
    # Fields past the last name may be there or not, so long as it is the same in all rows or they are empty.
    least = max((at + 1 for at, name in enumerate(head.names) if name), default=width)
    for line, cells in rows:
        if len(cells) < least or (len(cells) > width and _filled(cells[width:])):
            raise InputError(
                f"{unit} {line} has {len(cells)} field{'s' * (len(cells) > 1)}, but the table has {width}:"
                f" {' | '.join(cells)[:60]!r}. Mend it, leave it out with {setting('skip_lines', [line])}, or give the"
                f" right separator, such as {setting('separator', 'semicolon' if width > 1 else 'none')}."
                + (f" If it is the header, use {setting('skip_rows', line - 1)}." if line == rows[0][0] > 1 else "")
            )
    if empty := _count_empty(rows, request):
        head.notes.append(f"skipped {empty} empty {unit}{'s' * (empty > 1)}")
    columns = [pl.Series(cells, dtype=pl.String) for cells in zip_longest(*(cells for _, cells in rows), fillvalue="")]
    columns += [pl.Series([""] * len(rows))] * (width - len(columns))
    return finish(head, columns[:width], lambda row: f"{unit} {rows[row][0]}", request)


def finish(head: Head, columns: list[pl.Series], place: Callable[[int], str], request: Request) -> Body:
    """Drop the columns that have neither name nor values, and refuse last rows that sum up the others."""
    request.notes += head.notes
    kept = [at for at, name in enumerate(head.names) if name or not blank(columns[at]).all()]
    body = Body([head.names[at] for at in kept], [columns[at] for at in kept], place)
    if request.options.skip_footer is None and (footer := _footer(body.columns)):
        count, word = footer
        raise InputError(
            f"{place(len(columns[0]) - count)} looks like totals or a footnote, not data: it starts with {word[:60]!r}."
            f" Leave it out with {setting('skip_footer', count)}, or keep it with {setting('skip_footer', 0)}."
        )
    return body


def blank(column: pl.Series) -> pl.Series:
    """Mark the cells that hold nothing."""
    has_text = column.dtype == pl.String and column.count()
    return (column.str.strip_chars() == "").fill_null(True) if has_text else column.is_null()


def _filled(cells: Sequence[str]) -> list[str]:
    return [text for cell in cells if (text := cell.strip())]


def is_value(cell: str) -> bool:
    """Tell whether a cell looks like a number or a date."""
    return looks_like_number(cell) or looks_like_date(cell)


def _count_empty(rows: list[Row], request: Request) -> int:
    """Count the empty lines between the rows."""
    if rows[-1][0] - rows[0][0] < len(rows):
        return 0
    gaps = sum(after - line - 1 - "".join(cells).count("\n") for (line, cells), (after, _) in pairwise(rows))
    return gaps - sum(rows[0][0] < line < rows[-1][0] for line in set(request.options.skip_lines))


def _count_titles(rows: list[Row]) -> int:
    """Count the first rows that are too narrow to be the header of what follows."""
    filled = [len(_filled(cells)) for _, cells in rows]
    width = sorted(filled)[len(filled) * 3 // 4]  # Not the widest row, which may be a ragged one.
    titles = 0
    for at, ((line, cells), (after, _)) in enumerate(pairwise(rows[:-1])):
        if filled[at] >= width or (filled[at] == width - 1 and not cells[0].strip()):  # The second: an unnamed index.
            break
        if 2 * filled[at] <= width or after > line + 1:
            titles = at + 1
    # A header with few names is still the header when nothing better follows.
    is_header = titles and _value_among([cell.strip() for cell in rows[titles][1]], rows[titles + 1 :]) is None
    return titles if is_header or all(count == 1 for count in filled[:titles]) else 0


def _refuse_single_column(rows: list[Row], unit: str) -> None:
    """Refuse a title that may as well be the name of one column of text with separators in it."""
    (line, title), (after, _) = rows[:2]
    lone = len(title) == 1 and after == line + 1 and not title[0].startswith("sep=")
    if lone and not any(is_value(cell.strip()) for _, cells in rows for cell in cells):
        raise InputError(
            f"{unit} {line} has one field, {title[0][:60]!r}, and later ones have more. If it is a title, use"
            f" {setting('skip_rows', line)}; if the file is one column, {setting('separator', 'none')}."
        )


def _value_among(names: list[str], rows: list[Row]) -> str | None:
    """Return a cell that shows a supposed header to be data, if there is one."""
    values, recurring, word_over_values = {}, [], False
    for at, name in enumerate(names):
        below = [cell for _, cells in rows if at < len(cells) and (cell := cells[at].strip()) not in GAPS_AMONG_VALUES]
        if is_value(name):
            values[name] = below
        elif name not in GAPS_AMONG_VALUES and below and 2 * sum(map(is_value, below[:10])) > len(below[:10]):
            word_over_values = True
        elif name in below or name in ("?", "N/A"):
            recurring.append(name)
    if word_over_values and (len(values) < 2 or not any("." in value for value in values)):
        return None
    if values and _are_headings(values, names):
        return None
    return next(iter([*values, *recurring]), None)


def _are_headings(values: dict[str, list[str]], names: list[str]) -> bool:
    """Tell whether numbers or dates in a header run in order over columns of something else, as years do."""
    if len(values) < 2 or len(values) < sum(map(is_value, names)):
        return False
    if all(map(looks_like_date, values)):
        return not any(looks_like_date(cell) for below in values.values() for cell in below[:10])
    if not names[0] and list(values) == [str(n) for n in range(len(names) - 1)]:
        return True  # As pandas writes an array.
    is_year = re.compile(r"(1[89]|20)\d\d").fullmatch
    cells = [cell for below in values.values() for cell in below]
    in_order = list(values) in (sorted(values), sorted(values, reverse=True))
    return in_order and all(map(is_year, values)) and 4 * sum(map(bool, map(is_year, cells))) < len(cells)


def _footer(columns: list[pl.Series]) -> tuple[int, str] | None:
    """Count the last rows that hold totals, statistics or a sentence alone, and return their first cell."""
    found, is_sure = None, False
    for count in range(1, min(len(columns[0]) - 1, 10) if len(columns) > 1 else 0):
        filled = [column for column in columns if (cell := column[-count]) is not None and str(cell).strip()]
        if not filled or filled[0].dtype != pl.String:
            break
        word: str = filled[0][-count].strip()
        is_total = is_total_label(word) and any(is_value(str(c[-count]).strip()) for c in filled[1:])
        is_note = len(filled) == 1 and len(columns) > 2 and re.match(r"\*|#|[\w ]+: ", word) is not None
        is_footer = is_total or is_note or _STATISTIC.fullmatch(fold(word).rstrip(" :"))
        if not is_footer or (filled[0] == filled[0][-count]).sum() > 1:
            break
        found, is_sure = (count, word), is_sure or is_total or is_note
    return found if is_sure else None
