"""Results to a terminal, a pipe or a file."""

from __future__ import annotations

import os
import shutil
import stat
import sys
from argparse import Namespace
from collections.abc import Iterable
from contextlib import suppress

from proxim.errors import import_extra
from proxim.files.atomic import atomic_file, refuse_overwriting
from proxim.files.writer import by_extension
from proxim.results import Matrix
from proxim.results.result import Result

_FEWEST_LINES = 60  # a result this short is worth scrolling for


class _Probed(Exception):
    """Leaves a file that was opened only to see that it can be."""


def check_targets(given: Namespace, sources: list[str], extensions: Iterable[str]) -> None:
    """Refuse, before any work, an output that would replace an input or could not be written."""
    targets = [(given.out, extensions)]
    if getattr(given, "plot", None) is not None:
        formats = import_extra("matplotlib.backend_bases", "plot").FigureCanvasBase.get_supported_filetypes()
        targets.append((given.plot, [f".{name}" for name in formats]))
    for path, allowed in targets:
        if path is not None:
            refuse_overwriting(path, sources)
            by_extension(path, dict.fromkeys(allowed))
            with suppress(_Probed), atomic_file(path):
                raise _Probed


def write(result: Result, given: Namespace) -> None:
    """Send a result where the flags say."""
    if given.out is not None:
        result.save(given.out)
    # The picture comes before standard output, whose reader may stop us early.
    if isinstance(result, Matrix) and given.plot is not None:
        result.plot(given.plot_kind, given.plot)
    if given.out is None and wants_table(given):
        size = shutil.get_terminal_size()
        show(result.to_text(size.columns, max(size.lines - 2, _FEWEST_LINES)))
    elif given.out is None:
        result.write_csv(getattr(sys.stdout, "buffer", sys.stdout))


def wants_table(given: Namespace) -> bool:
    """Whether standard output gets a readable table, and not CSV."""
    return bool(given.format == "table" or (given.format is None and sys.stdout.isatty()))


def show(text: str) -> None:
    """Print text, spelling out what the terminal's encoding lacks."""
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))


def is_piped() -> bool:
    """Whether another program reads standard output, and so may be using the terminal."""
    try:
        return stat.S_ISFIFO(os.fstat(sys.stdout.fileno()).st_mode)
    except OSError:
        return False
