"""Read a matrix from CSV, TSV, lsmat or text separated by spaces.

The header and the label column may each be absent, the header may lack its corner cell (as from R's `write.table`),
and one triangle may be left empty. Where the layout cannot be told, the remedy is always an empty corner cell.
"""

import csv
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from proxim.errors import InputError
from proxim.files.cells import unprotect
from proxim.files.conventions import is_id_name, is_total_label
from proxim.files.stored_matrix import StoredMatrix, from_triangle, number

AMBIGUOUS = (
    "Cannot tell whether the first {} holds labels or values. Give the matrix both a header and a label column, "
    "with the top left cell empty, or neither."
)


class _Line(NamedTuple):
    """One line. Only its first cell is kept as text, as the others would take eight times the memory."""

    at: int
    first: str
    rest: NDArray[np.float64]  # NaN for empty cells and text
    filled: range  # from the first to the last cell of `rest` that is not empty
    cells: int  # the number of cells of `rest` that are not empty
    text: str | None  # the first cell of `rest` that is not a number


def read_delimited(lines: list[str], *, quoted: bool = True) -> StoredMatrix:
    """Read the lines of a file, which have their line ends."""
    separator = _separator(lines) if quoted else "\t"
    records = _records(lines, separator, quoted)
    if lines[0].strip() == '""' and all(separator not in line for line in lines):  # a corner with no columns
        labels = [unprotect(cells[0]) for _, cells in records]
        return StoredMatrix(np.empty((len(labels), 0)), labels, [])
    top = next(records, None)
    if top is None:
        raise InputError("There is no matrix in it: it is empty.")
    marks: set[str] = set()
    body = [_parse(at, cells, marks) for at, cells in records]
    header, labelled = _layout(top[1], body)
    if header is None:
        body.insert(0, _parse(*top, marks))
    # Semicolons are how a decimal comma shows itself when every number could also be read as thousands.
    if ("point" in marks and len(marks) > 1) or (marks == {"grouped"} and separator != ";"):
        raise InputError("The commas in its numbers may mark thousands. Save it without thousands separators.")
    if not labelled:
        body = [_first_as_value(line) for line in body]
    for line in body:
        if line.text is not None:
            raise InputError(f"Line {line.at} has {line.text[:40]!r} where a number belongs. Mend it, or write NA.")
    rows = [line.first for line in body] if labelled else None
    if rows and header and rows != header and _trimmed(rows) == _trimmed(header):
        rows = header = _trimmed(rows)
    if rows and header:
        _refuse_margins(body, _trimmed(header), _trimmed(rows))
    values = _values(body, header, rows)
    if header is None and rows is None:
        for part, cells in (("column", values), ("line", values.T)):
            if _is_numbered_square(cells):
                raise InputError(AMBIGUOUS.format(part))
    return StoredMatrix(values, rows and list(map(unprotect, rows)), header and list(map(unprotect, header)))


def _trimmed(labels: list[str]) -> list[str]:
    """Drop stray spaces. A protected label's spaces are its own."""
    return [label if label.startswith("'") else label.strip() for label in labels]


def _refuse_margins(body: list[_Line], header: list[str], rows: list[str]) -> None:
    """Refuse a line of units or totals, which would turn a square into a rectangle."""
    columns = set(header)
    for line, label in zip(body, rows, strict=True):
        if label not in columns and (not label or is_total_label(label)) and columns <= set(rows):
            raise InputError(f"Line {line.at} looks like units or totals, not a row of the matrix. Delete it.")


def _records(lines: list[str], separator: str, quoted: bool) -> Iterator[tuple[int, list[str]]]:
    """Yield the line number and cells of each line of the table, leaving out empty lines, comments and titles."""
    if separator == " ":
        lines = [line.strip().replace("\t", " ") + "\n" for line in lines]
    start = _first_line_of_table(lines, separator)
    reader = csv.reader(
        lines[start:], delimiter=separator, skipinitialspace=True, quotechar='"' if quoted else None, strict=True
    )
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield start + reader.line_num, cells
    except csv.Error as error:
        raise InputError(
            f"Line {start + reader.line_num} cannot be split into cells ({error}). Check its quotes."
        ) from None


def _separator(lines: list[str]) -> str:
    """Return the first separator after which most of the last lines end in a number: labels may hold the others."""
    sample = [re.sub(r'"([^"]*)"', lambda cell: re.sub("[,;\t]", ".", cell[1]), line) for line in lines[-20:]]
    sample = [line for line in sample if line.strip()]
    last = next(line for line in reversed(lines) if line.strip())
    if (after_corner := lines[0][0]) in "\t;," and after_corner in last.lstrip():
        return after_corner
    for separator in "\t;,":
        fits = [line.rpartition(separator) for line in sample if separator in line]
        # In "0 0,5" the comma is a decimal mark.
        fits = [fit for fit in fits if separator != "," or not re.fullmatch(r"(\S+ +)?([\d,]+ +)+\d+", fit[0].strip())]
        if 3 * sum(number(cell) is not None for *_, cell in fits) >= max(1, len(sample)):
            return separator
    return " "


def _first_line_of_table(lines: list[str], separator: str) -> int:
    """Pass over comments, and over titles of one cell if a header with an empty corner follows them."""
    after_comments = 0
    for at, line in enumerate(lines):
        first, _, rest = line.partition(separator)
        if rest.strip(separator + " \r\n") and not (line.startswith("#") and (separator == " " or line[1:2] == " ")):
            return at if first in ("", '""') else after_comments
        if line.startswith("#") and at == after_comments:
            after_comments += 1
    return after_comments


def _parse(at: int, cells: list[str], marks: set[str]) -> _Line:
    """Parse a line, and note in `marks` how its numbers use points and commas."""
    first, *rest = cells
    joined = " ".join(rest)
    if "." in joined:
        marks.add("point")
    try:
        if "_" not in joined:
            return _Line(at, first, np.fromiter(map(float, rest), float, len(rest)), range(len(rest)), len(rest), None)
    except ValueError:
        pass
    numbers = [number(cell) for cell in rest]
    for cell, value in zip(rest, numbers, strict=True):
        if value is not None and "," in cell:
            marks.add("grouped" if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cell.strip()) else "comma")
    filled = [place for place, cell in enumerate(rest) if cell.strip()]
    text = rest[numbers.index(None)] if None in numbers else None
    return _Line(
        at, first, np.array(numbers, float), range(filled[0], filled[-1] + 1) if filled else range(0), len(filled), text
    )


def _first_as_value(line: _Line) -> _Line:
    value = number(line.first)
    start = line.filled.start + 1 if not line.first.strip() else 0
    rest = np.concatenate([[np.nan if value is None else value], line.rest])
    text = line.first if value is None else line.text
    return line._replace(rest=rest, filled=range(start, line.filled.stop + 1), text=text)


def _mostly_text(cells: list[str]) -> bool:
    """Tell labels from values with a slip among them."""
    return 2 * sum(number(cell) is None for cell in cells) > len(cells)


def _layout(top: list[str], body: list[_Line]) -> tuple[list[str] | None, bool]:
    """Return the column labels, if the top line is a header, and whether the first column holds labels."""
    while not top[-1].strip():
        top = top[:-1]
    corner, *names = top
    firsts = [line.first for line in body]
    widest = max((line.filled.stop for line in body), default=0)
    if not corner.strip():
        hollow = len(body) == len(names) and all(_lacks_diagonal(line, at, len(names)) for at, line in enumerate(body))
        if hollow and not _mostly_text(names):
            raise InputError(AMBIGUOUS.format("line"))
        return names, True
    if len(top) <= 4 and top[-1] in ("distance", "similarity") and top[-1] not in firsts:
        raise InputError("It lists pairs or neighbors, one to a line, and is not a matrix. Read it as a table.")
    if (top == firsts and widest == len(top)) or (_mostly_text(top) and widest == len(top) > 1):
        return top, True
    fractional = any(number(name) is not None and not name.strip().isdecimal() for name in names)
    if body and number(corner) is None and ((names == firsts and not fractional) or is_id_name(corner)):
        return names, True
    if _mostly_text(firsts) or (not body and number(corner) is None):
        if names and _mostly_text(names):
            return names, True
        if _starts_square(names, body):
            return None, True
        raise InputError(AMBIGUOUS.format("line"))
    if _mostly_text(top):
        if len(top) == len(body):
            return top, False
        if len(names) == len(set(firsts)) == len(body) and all(first.isdecimal() for first in firsts):
            return names, True
        raise InputError(AMBIGUOUS.format("column"))
    if len(top) == len(body) and top == list(map(str, range(len(top)))):  # from pandas, with index=False
        return top, False
    return None, False


def _starts_square(cells: list[str], body: list[_Line]) -> bool:
    """Tell whether numbers on the top line are a square's first row, and not a header of years or the like."""
    if not body or len(cells) != len(body) + 1:
        return len(cells) <= 1 and len(body) + len(cells) == (body[-1].filled.stop if body else 1)
    top, second = [number(cell) for cell in cells[:2]], body[0].rest[:2].tolist()
    return bool(top[1:] == second[:1] or top[:1] == second[1:])


def _is_numbered_square(values: NDArray[Any]) -> bool:
    """Tell whether a column of different whole numbers stands before a symmetric square or a triangle."""
    if values.ndim != 2 or not 2 < values.shape[1] == len(values) + 1:
        return False
    first, square = values[:, 0], values[:, 1:]
    numbered = (first == first.round()).all() and len(np.unique(first)) == len(first)
    return bool(numbered and ((square == square.T) | np.isnan(square) | np.isnan(square.T)).all())


def _lacks_diagonal(line: _Line, at: int, width: int) -> bool:
    """Tell whether a line could belong to an unlabelled matrix whose diagonal is left empty."""
    return line.cells == width - 1 and bool(np.isnan(line.rest[at : at + 1]).all())


def _values(body: list[_Line], header: list[str] | None, rows: list[str] | None) -> NDArray[Any]:
    """Return the lines' values as a rectangle, or mirrored if they fill one triangle."""
    n = len(body)
    if n > 1 and (header is None or len(header) == n) and (not header or not rows or _same_order(header, rows)):
        for gap in (0, 1) if header or rows else (0,):
            for lower in (True, False):
                spans = [range(i + 1 - gap) if lower else range(i + gap, n) for i in range(n)]
                if all(line.filled == span for line, span in zip(body, spans, strict=True)):
                    parts = [line.rest[span.start : span.stop] for line, span in zip(body, spans, strict=True)]
                    return from_triangle(parts, lower=lower)
    width = len(header) if header is not None else max(line.filled.stop for line in body)
    for line in body:
        if len(line.rest) < width or line.filled.stop > width:
            count = len(line.rest) if len(line.rest) < width else line.filled.stop
            raise InputError(
                f"Line {line.at} has {count:,} values where {width:,} are expected. Mend it; NA marks a gap."
            )
    return np.array([line.rest[:width] for line in body]).reshape(n, width)


def _same_order(header: list[str], rows: list[str]) -> bool:
    """Tell whether columns may be the rows again: under the same names, or under others altogether."""
    return header == rows or set(header).isdisjoint(rows)
