"""The commands. They translate between a shell and the library, and have no logic of their own.

parser    what each command takes
commands  what each command calls
flags     flags generated from the library's declarations
values    the syntax of flags' values
inputs    from file names to what the verbs take
output    results to a terminal, a pipe or a file
messages  the summary, warnings and errors, in the words of the command line
"""

from __future__ import annotations

import signal
import sys
import warnings
from collections.abc import Sequence

from proxim.cli.messages import complain, discard
from proxim.cli.parser import parse
from proxim.errors import InputError, MissingExtraError, UndefinedWarning

__all__ = ["main"]

_FAILED, _INTERRUPTED = 2, 130


def main(words: Sequence[str] | None = None) -> int:
    """Run one command, by default the process's own, and return its exit status."""
    if words is None:
        _exit_on_signals()
    with warnings.catch_warnings():
        warnings.simplefilter("default", UndefinedWarning)
        warnings.showwarning = lambda message, *_: complain("warning", message)
        try:
            status = _run(sys.argv[1:] if words is None else list(words))
            sys.stdout.flush()
            return status
        except BrokenPipeError:
            discard(sys.stdout)  # The reader has all it wants.
            return 0
        except KeyboardInterrupt:
            return _INTERRUPTED
        except (InputError, MissingExtraError, OSError, MemoryError) as error:
            complain("error", str(error) or "There is not enough memory.")
            return _FAILED


def _exit_on_signals() -> None:
    """Leave by an exception, which removes a half-written file. A signal that is ignored, as under nohup, stays so."""
    for each in signal.Signals:
        if each.name in ("SIGTERM", "SIGHUP") and signal.getsignal(each) == signal.SIG_DFL:
            signal.signal(each, lambda number, _: sys.exit(128 + number))


def _let_ctrl_c_end_waiting() -> None:
    """Importing Polars makes the system resume a read or write after Ctrl-C, so a silent pipe would hold us forever."""
    import polars  # noqa: F401

    if hasattr(signal, "siginterrupt"):
        signal.siginterrupt(signal.SIGINT, True)


def _run(words: list[str]) -> int:
    try:
        given = parse(words)
    except SystemExit:  # Help or the version was printed.
        return 0
    if hasattr(given, "file"):
        _let_ctrl_c_end_waiting()
    return int(given.run(given) or 0)
