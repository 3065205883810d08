"""Write a file whole or not at all, and never over an input."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from proxim.errors import InputError

AnyPath = str | os.PathLike[str]


@contextmanager
def atomic_file(path: AnyPath) -> Iterator[BinaryIO]:
    """Open a hidden file beside `path`, which takes its place if the block ends normally and is removed otherwise."""
    target = Path(os.path.realpath(os.path.expanduser(path)))  # Write through a link, as `open` does.
    # A kill leaves this file behind, so its name is one that no reader takes for a result.
    partial = target.with_name(f".{target.name[:40]}.{os.urandom(6).hex()}.partial")
    try:
        if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
            raise InputError(f"Cannot write {path}: it is a folder, a device or read-only. Choose another name.")
        file = partial.open("xb")
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. Choose a folder that exists and is writable."
        ) from None
    try:
        with file:
            with suppress(FileNotFoundError):
                shutil.copymode(target, partial)  # A private file stays private.
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def refuse_overwriting(output: AnyPath | None, inputs: Iterable[AnyPath | None]) -> None:
    """Raise an InputError if `output` is one of the inputs under any name. "-" stands for standard input."""
    for source in inputs:
        if output is None or source is None:
            continue
        try:
            read = os.fstat(0) if source == "-" else os.stat(os.path.expanduser(source))
            same = os.path.samestat(read, os.stat(os.path.expanduser(output)))
        except OSError:
            continue
        if same:
            raise InputError(f"{output} is also an input, and writing would replace it. Choose another name.")


def source_name(path: AnyPath) -> str:
    """Name the file that is to be read, for messages."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f'Expected the path of a file, or "-" for standard input, but got {type(path).__name__}.')
    return "standard input" if path == "-" else os.fspath(path)
