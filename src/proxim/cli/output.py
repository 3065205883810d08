"""Results to a terminal, a pipe or a file."""

from __future__ import annotations

import io
import os
import shutil
import stat
import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any, cast

from proxim.cli.messages import inert
from proxim.errors import import_extra
from proxim.files.atomic import atomic_file, refuse_overwriting
from proxim.files.writer import extension_of
from proxim.results import Matrix
from proxim.results.result import Result

_FEWEST_LINES = 60  # a result this short is worth scrolling for


class _Probed(Exception):
    """Leaves a file that was opened only to see that it can be."""


class _Terminal(io.TextIOBase):
    """Standard output for text that holds users' labels as they are."""

    def write(self, text: str) -> int:
        show("\n".join(map(inert, text.split("\n"))), end="")
        return len(text)


def check_targets(given: Namespace, sources: list[str]) -> None:
    """Refuse, before any work, an output that would replace an input or could not be written."""
    from proxim.files.long_writers import LONG_EXTENSIONS
    from proxim.files.matrix_writers import MATRIX_EXTENSIONS

    targets = [(given.out, MATRIX_EXTENSIONS if given.for_matrix else LONG_EXTENSIONS)]
    if given.plot is not None:
        formats = import_extra("matplotlib.backend_bases", "plot").FigureCanvasBase.get_supported_filetypes()
        targets.append((given.plot, tuple(f".{name}" for name in formats)))
    for path, allowed in targets:
        if path is not None:
            refuse_overwriting(path, sources)
            if extension_of(path, allowed) != ".zarr":  # a folder, which an earlier run may have begun
                with suppress(_Probed), atomic_file(path):
                    raise _Probed


def deliver(verb: Callable[..., Any], given: Namespace) -> None:
    """Run a verb that takes `out`. Its result is held in memory only where it must be looked at as a whole."""
    if given.out is not None:
        _draw(verb(out=given.out), given)
    elif given.plot is not None or wants_table(given):
        write(verb(), given)
    else:
        verb(out=_csv_stream())


def write(result: Result, given: Namespace) -> None:
    """Send a finished result where the flags say."""
    # The picture comes before standard output, whose reader may stop us early.
    _draw(result, given)
    if given.out is not None:
        result.save(given.out)
    elif wants_table(given):
        size = shutil.get_terminal_size()
        show(result.to_text(size.columns, max(size.lines - 2, _FEWEST_LINES)))
    else:
        result.write_csv(_csv_stream())


def _draw(result: Any, given: Namespace) -> None:
    if given.plot is not None:
        cast(Matrix, result).plot(given.plot_kind, given.plot)


def _csv_stream() -> IO[Any]:
    """Standard output, as UTF-8 whatever the locale unless it is a terminal."""
    return cast(IO[str], _Terminal()) if sys.stdout.isatty() else getattr(sys.stdout, "buffer", sys.stdout)


def wants_table(given: Namespace) -> bool:
    """Whether standard output gets a readable table, and not CSV."""
    return bool(given.format == "table" or (given.format is None and sys.stdout.isatty()))


def show(text: str, end: str = "\n") -> None:
    """Print text, spelling out what the terminal's encoding lacks."""
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), end=end)


def shares_terminal(given: Namespace) -> bool:
    """Whether lines may reach the terminal during the work, from here or from the program that reads a pipe."""
    if given.out is not None:
        return False
    if sys.stdout.isatty():
        return not wants_table(given)
    try:
        return stat.S_ISFIFO(os.fstat(sys.stdout.fileno()).st_mode)
    except OSError:
        return False
