"""What the streaming writers share: their life cycle, the choice by extension, and Parquet in batches."""

from __future__ import annotations

import json
import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, TYPE_CHECKING, Any, Self, TypeVar

from proxim.errors import InputError
from proxim.files.atomic import AnyPath, atomic_file

if TYPE_CHECKING:
    import polars as pl

Target = AnyPath | IO[Any]
Choice = TypeVar("Choice")

PARQUET_KEY = "proxim"
FORMAT_VERSION = 1
GROUP_CELLS = 1 << 18  # Each of Polars' threads holds a few row groups.


def by_extension(target: Target, choices: Mapping[str, Choice]) -> Choice:
    """Return the choice for a target's extension."""
    return choices[extension_of(target, choices)]


def extension_of(target: Target, choices: Collection[str]) -> str:
    """Return a path's extension, which must be one of the choices, or .csv for a stream."""
    if not (isinstance(target, str | os.PathLike) or hasattr(target, "write")):
        raise InputError(f"A result is saved to a path or an open stream, not to {type(target).__name__}.")
    extension = Path(target).suffix.lower() if isinstance(target, str | os.PathLike) else ".csv"
    if extension not in choices:
        raise InputError(f"Cannot save this result as {target}. End the name with one of {', '.join(choices)}.")
    return extension


class Writer:
    """A result being written in pieces, inside a `with` block.

    Entering opens the target. Leaving normally commits it; leaving by an exception discards all that went to a path.
    """

    def __init__(self, target: Target) -> None:
        self._target = target

    def __enter__(self) -> Self:
        self._session = self._open()
        self._session.__enter__()
        return self

    def __exit__(self, *exception: Any) -> None:
        self._session.__exit__(*exception)

    @contextmanager
    def _open(self) -> Iterator[None]:
        target = self._target
        opening = atomic_file(target) if isinstance(target, str | os.PathLike) else nullcontext(target)
        with opening as file, ExitStack() as resources:
            self._file: IO[Any] = file
            self._resources = resources
            self._start()
            yield
            self._finish()

    def _start(self) -> None:
        """Write what comes before the first piece."""

    def _finish(self) -> None:
        """Write what comes after the last piece."""

    def _put(self, text: bytes) -> None:
        """Write UTF-8 text, whether the stream takes bytes or strings."""
        self._file.write(text.decode() if hasattr(self._file, "encoding") else text)


class ParquetBatches:
    """Frames that become one Parquet file.

    Polars cannot append to Parquet, so all but the last wait on disk beside the file and are then streamed into it.
    """

    def __init__(self, file: IO[bytes], resources: ExitStack, row_cells: int, group_cells: int = GROUP_CELLS) -> None:
        self._file, self._resources = file, resources
        self._group_rows = max(1, group_cells // max(1, row_cells))
        self._folder: Path | None = None
        self._parts: list[Path] = []
        self._last: pl.DataFrame | None = None

    def add(self, frame: pl.DataFrame) -> None:
        """Append a frame's rows."""
        if self._last is not None and self._last.height:
            if self._folder is None:
                spool = TemporaryDirectory(".partial", ".", os.path.dirname(self._file.name))
                self._folder = Path(self._resources.enter_context(spool))
            self._parts.append(self._folder / f"{len(self._parts)}.arrow")
            self._last.write_ipc(self._parts[-1])
        self._last = frame

    def finish(self, facts: Mapping[str, Any]) -> None:
        """Write the file, with the facts as JSON in its metadata. At least one frame, even empty, must be added."""
        import polars as pl
        from polars.io.plugins import register_io_source

        last = self._last
        assert last is not None

        def groups(*_: object) -> Iterator[pl.DataFrame]:  # A scan of the parts would read far ahead.
            for part in self._parts:
                yield from pl.read_ipc(part.read_bytes()).iter_slices(self._group_rows)
            yield from last.iter_slices(self._group_rows)

        whole = register_io_source(groups, schema=last.schema) if self._parts else last.lazy()
        whole.sink_parquet(
            self._file,
            row_group_size=self._group_rows,
            metadata={PARQUET_KEY: json.dumps({"format_version": FORMAT_VERSION, **facts}, default=str)},
        )
