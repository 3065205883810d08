"""Read PHYLIP distance matrices.

The first line is the number of rows. Each row starts a line with its name, and its values may run on over further
lines. A name is one word (relaxed) or exactly ten characters (strict). The rows form a square, or the lower or upper
triangle with or without the diagonal. The file does not say which, so each layout is tried, and must fit exactly.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from proxim.errors import InputError
from proxim.files.stored_matrix import StoredMatrix, from_triangle, number


class _MisfitError(Exception):
    """The lines do not fit a layout. The arguments are the line reached and the reason."""


def read_phylip(lines: list[str]) -> StoredMatrix:
    """Read the lines of a PHYLIP file."""
    (_, first), *body = [(at, line) for at, line in enumerate(lines, 1) if line.strip()]
    if not first.strip().isdecimal() or len(first.strip()) > 12:
        raise InputError(f"A PHYLIP file starts with its number of rows, not {first.strip()[:40]!r}.")
    n = int(first.strip())
    if n > len(body):
        raise InputError(f"The first line promises {n:,} rows, but only {len(body):,} lines follow. Is it cut short?")
    layouts = [[n] * n, range(n), range(1, n + 1), range(n - 1, -1, -1), range(n, 0, -1)]
    misfits = []
    for strict in (False, True):
        for layout, counts in enumerate(layouts):
            try:
                names, rows = _rows(body, counts, strict)
            except _MisfitError as misfit:
                misfits.append(misfit.args)
                continue
            values = from_triangle(rows, lower=layout < 3) if layout else np.array(rows).reshape(n, n)
            # Otherwise the "1" of a strict name such as "Sample 1" would pass for a value.
            if not layout or values.ndim == 1 or not values.diagonal().any():
                return StoredMatrix(values, names, names, "distance")
    line, reason = max(misfits, key=lambda misfit: misfit[0])
    raise InputError(f"Line {line} does not fit a PHYLIP matrix of {n:,} rows: {reason}. Mend that line.")


def _rows(body: list[tuple[int, str]], counts: Sequence[int], strict: bool) -> tuple[list[str], list[NDArray[Any]]]:
    names, rows, lines, at = [], [], iter(body), 1
    for count in counts:
        at, line = next(lines, (at, ""))
        if not line or (strict and (line[0].isspace() or "\t" in line[:10])):
            raise _MisfitError(at, "a row is missing or has no name")
        name, *cells = [line[:10].strip(), *line[10:].split()] if strict else line.split()
        start = at
        while len(cells) < count and (more := next(lines, None)):
            at = more[0]
            cells += more[1].split()
        if len(cells) != count:
            raise _MisfitError(start, f"{name!r} should have {count:,} values")
        row = [number(cell) for cell in cells]
        if None in row:
            raise _MisfitError(start, f"{cells[row.index(None)]!r} is not a number")
        names.append(name)
        rows.append(np.array(row, float))
    if extra := next(lines, None):
        raise _MisfitError(extra[0], "it comes after the last row")
    return names, rows
