"""A progress bar that appears only once work has proved long."""

from __future__ import annotations

import sys
import time
from typing import Any

_PATIENCE_SECONDS = 1.0


class ProgressBar:
    """Call it with the fraction done, and close it at the end. `wanted=None` shows it to a terminal or notebook."""

    __slots__ = ("_bar", "_due", "_wanted")

    def __init__(self, wanted: bool | None) -> None:
        self._wanted, self._due = wanted, time.monotonic() + _PATIENCE_SECONDS
        self._bar: Any = None

    def __call__(self, done: float) -> None:
        if self._bar is None and self._wanted is not False and time.monotonic() > self._due:
            self._open(done)
        if self._bar is not None:
            self._bar.update(self._bar.task_ids[0], completed=done)

    def _open(self, done: float) -> None:
        if not (self._wanted or "ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty())):
            self._wanted = False
            return
        from rich import progress
        from rich.console import Console

        columns = progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeRemainingColumn(), "left"
        console = Console(stderr=True)
        # The result may be streaming to standard output meanwhile, so Rich must leave that alone.
        self._bar = progress.Progress(*columns, console=console, transient=not self._wanted, redirect_stdout=False)
        self._bar.add_task("", total=1, completed=done)
        self._bar.start()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.stop()
