"""Open a path, a pipe or standard input, and hand it to the reader of its format."""

from __future__ import annotations

import io
import mmap
import os
import sys
from dataclasses import fields
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from proxim.errors import InputError, suggestion
from proxim.files.atomic import source_name
from proxim.files.tables.options import FileOptions, several

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from proxim.files.tables.request import Request

_COMPRESSED = {b"\x1f\x8b": "gzip", b"BZh91AY": "bz2", b"\xfd7zXZ": "lzma"}
_NPY, _ZIP, _XLS = b"\x93NUMPY", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_PARQUET, _SPSS = b"PAR1", (b"$FL2", b"$FL3")


def read_table(
    path: str | os.PathLike[str],
    *,
    id: str | bool | None = None,
    types: Mapping[str, Any] | None = None,
    text: str | Sequence[str] = (),
    columns: str | Sequence[str] = (),
    like: Any = None,
    **options: Any,
) -> Any:
    """Read CSV, TSV, xlsx, Parquet or SPSS as a Polars frame, .npy as a mapped array, or .npz as a sparse array.

    `path` may be a pipe, or "-" for standard input. What is ambiguous raises an `InputError` that names the
    place and the option that settles it.

    id: the column that labels the rows, kept as text, or False for none. By default an unnamed index comes back
        as `id`, and unique text in first place as `<name>_id`, so that every verb takes them for labels.
    types: what columns hold, by name, as in the verbs.
    text: the columns to keep exactly as they are written.
    columns: the only columns to read, in this order, after the one that labels the rows. Arrays are read whole.
    like: a table read earlier, whose column names, types and spellings of categories this one takes.
    options: `header`, `encoding`, `separator`, `quote`, `decimal`, `date_order`, `missing_values`, `skip_rows`,
        `skip_footer`, `skip_lines` and `sheet`; see `FileOptions`.
    """
    return read_with_notes(path, id=id, types=types, text=text, columns=columns, like=like, **options)[0]


def read_with_notes(
    path: str | os.PathLike[str],
    *,
    id: str | bool | None = None,
    types: Mapping[str, Any] | None = None,
    text: str | Sequence[str] = (),
    columns: str | Sequence[str] = (),
    like: Any = None,
    **options: Any,
) -> tuple[Any, list[str]]:
    """Return what `read_table` returns, and a short note for each assumption that is not the plain default."""
    from proxim.files.tables.request import Request

    known = [option.name for option in fields(FileOptions)]
    for name in options:
        if name not in known:
            hint = suggestion(name, [*known, "id", "types", "text", "columns", "like"])
            raise InputError(f"There is no option {name!r}.{hint}")
    text, columns = (tuple(map(str, several(names))) for names in (text, columns))
    request = Request(FileOptions(**options), id, types or {}, text, columns, like)
    source = source_name(path)
    try:
        return _read(None if path == "-" else Path(os.path.expanduser(path)), request), request.notes
    except OSError as error:
        raise InputError(f"Cannot read {source}: {error.strerror or error}.") from error
    except InputError as error:
        raise InputError(f"{source}: {error}") from error.__cause__


def _read(path: Path | None, request: Request) -> Any:
    from proxim.files.tables import delimited, stored, table, workbook

    if path and path.is_file() and path.stat().st_size:
        with path.open("rb") as file:
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        if mapped[:8].startswith(_NPY):
            return stored.read_npy(path)
        if not mapped[:8].startswith((*_COMPRESSED, _ZIP, _XLS, _PARQUET, *_SPSS)):
            return table.build(delimited.read(mapped, request, path), request)
    data = path.read_bytes() if path else sys.stdin.buffer.read()
    for magic, module in _COMPRESSED.items():
        if data.startswith(magic):
            with stored.damaged(module):
                data = import_module(module).decompress(data)

    if data.startswith(_NPY):
        return stored.read_npy(io.BytesIO(data))
    if data.startswith(_ZIP) and b".npy" in data[-256:]:
        return stored.read_npz(data)
    if data.startswith((_ZIP, _XLS)):
        body = workbook.read(data, request)
    elif data.startswith(_PARQUET) and b"\0" in data[:1024]:  # A CSV header may start with PAR1 too.
        body = stored.read_parquet(data)
    elif data.startswith(_SPSS):
        body = stored.read_spss(data, request)
    else:
        body = delimited.read(data, request)
    return table.build(body, request)
