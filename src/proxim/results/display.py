"""Abbreviated tables for terminals and notebooks, in which every label stays text."""

from __future__ import annotations

import html
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from proxim.results.labels import label_at

GAP = "..."
LONGEST_LABEL = 40


def plain(label: object, limit: int = LONGEST_LABEL) -> str:
    """Return a label as one short line, with control characters spelled out so that no terminal obeys them."""
    text = str(label)
    text = text if len(text) <= 4 * limit else text[: 2 * limit] + text[-2 * limit :]
    text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
    if _width(text) <= limit:
        return text
    # Labels often share their beginning, so the end is kept too.
    tail = limit // 3
    return _cut(text, limit - tail - len(GAP)) + GAP + _cut(text[::-1], tail)[::-1]


def _width(text: str) -> int:
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


def _cut(text: str, limit: int) -> str:
    while text and _width(text) > limit:
        text = text[:-1]
    return text


def _ends(count: int, room: int) -> list[int | None]:
    """Return at most `room` places: all of them, or the first and last with None between."""
    if count <= room:
        return list(range(count))
    return [*range(room // 2), None, *range(count - (room - 1) // 2, count)]


def _numbers(values: Sequence[Any]) -> list[str]:
    """Format values with the same decimals, showing about four digits, and never a small value as 0."""
    sizes = [abs(value) for value in values if np.isfinite(value)]
    whole = all(size == int(size) for size in sizes)
    decimals = 0 if whole else int(np.clip(3 - np.floor(np.log10(max(sizes))), 1, 4))

    def text(value: float) -> str:
        if np.isnan(value):
            return "NaN"
        return f"{value:.{decimals}f}" if value == 0 or 10.0**-decimals <= abs(value) < 1e9 else f"{value:.2e}"

    return [text(float(value)) for value in values]


class Grid(NamedTuple):
    """A table whose lines are read on demand.

    `line(at, shown)` returns one line's cells: NumPy floats for values, anything else for labels. With `row_heads`,
    that is a row label and then the cells of the `shown` columns. Without, all columns are always shown.
    """

    title: str
    names: Any
    line_count: int
    line: Callable[[int, list[int]], list[Any]]
    row_heads: bool = False

    def text(self, width: int, height: int) -> str:
        """Return the table within a terminal's width and height, where the smallest useful one fits."""
        lines = _ends(self.line_count, max(3, height - 2))
        columns = max(3, width // 3) if self.row_heads else len(self.names)
        limit = max(8, min(LONGEST_LABEL, width // 5)) if self.row_heads else max(8, width // 2)
        while True:
            cells = self._cells(lines, columns, limit)
            widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
            needed = sum(widths) + 2 * len(widths) - 2
            if needed > width and self.row_heads and columns > 3:
                columns = max(3, min(len(widths) - 2, len(widths) * width // needed))
            elif needed > width and limit > 6:
                limit = max(6, min(limit, max(widths)) - max(1, (needed - width) // 2))
            else:
                break
        padded = [[" " * (room - _width(cell)) + cell for cell, room in zip(row, widths, strict=True)] for row in cells]
        return "\n".join([plain(self.title, max(width, 20)), *("  ".join(row).rstrip() for row in padded)])

    def html(self) -> str:
        """Return a short HTML table."""
        header, *body = self._cells(_ends(self.line_count, 11), 11, LONGEST_LABEL)
        head = _html_row(header, len(header))
        rows = "".join(_html_row(row, self.row_heads) for row in body)
        return (
            f'<table class="tex2jax_ignore mathjax_ignore"><caption>{escape(self.title)}</caption>'
            f"<thead>{head}</thead><tbody>{rows}</tbody></table>"
        )

    def _cells(self, lines: list[int | None], columns: int, limit: int) -> list[list[str]]:
        """Return the header and the chosen lines as text, with marks where something is left out."""
        places = _ends(len(self.names), columns)
        shown = [place for place in places if place is not None]
        rows = [self.line(at, shown) for at in lines if at is not None]
        numbers = iter(_numbers([cell for row in rows for cell in row if isinstance(cell, np.floating)]))
        names = [label_at(self.names, place) for place in shown]
        cells = [["", *(plain(name, limit) for name in names)] if self.row_heads else names]
        cells += [[next(numbers) if isinstance(c, np.floating) else plain(c, limit) for c in row] for row in rows]
        if None in places:
            for row in cells:
                row.insert(places.index(None) + self.row_heads, GAP)
        if None in lines:
            cells.insert(lines.index(None) + 1, [GAP] * len(cells[0]))
        return cells


def escape(text: str) -> str:
    """Return text that HTML and a notebook show as it is."""
    # A dollar sign in an element of its own cannot open a formula, even where the table's classes are stripped.
    return html.escape(text).replace("$", "<span>$</span>")


def _html_row(cells: list[str], heads: int) -> str:
    tags = ["th"] * heads + ["td"] * (len(cells) - heads)
    return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for tag, cell in zip(tags, cells, strict=True)) + "</tr>"
